use std::collections::HashMap;

use beat_core::{Activation, Anchor, Beat, Decoder, Hints, Level, Lookahead, Scale, Spec, Tap};
use fearless_simd::dispatch;
use proptest::prelude::*;

use super::{
    Forward, Particles,
    evidence::Evidence,
    filter::Filter,
    model::{LANES, Model},
    search::Search,
    smoother::Smoother,
};

const FPS: f64 = 50.0;

fn spec(fps: f64) -> Spec {
    Spec {
        downbeats: true,
        ..Spec::new(fps)
    }
}

/// The times of beats at `bpm`, from `start` to before `end`.
fn grid(bpm: f64, start: f64, end: f64) -> Vec<f64> {
    let times = (0..).map(|beat| start + f64::from(beat) * 60.0 / bpm);
    times.take_while(|&time| time < end).collect()
}

/// What a good network gives for these beats, the first of which starts a bar.
fn activations(times: &[f64], bar: usize, fps: f64, seconds: f64) -> Vec<Activation> {
    let mut frames = vec![Activation::from(0.002); (seconds * fps) as usize];
    for (index, time) in times.iter().enumerate() {
        let near = ((time - 0.1) * fps) as usize..((time + 0.1) * fps) as usize + 1;
        for frame in near.start..near.end.min(frames.len()) {
            let beat = 0.9 * (-0.5 * ((frame as f64 / fps - time) / 0.02).powi(2)).exp() as f32;
            let downbeat = beat * if index % bar == 0 { 0.9 } else { 0.05 };
            frames[frame] = Activation::from([beat.max(0.002), downbeat]);
        }
    }
    frames
}

fn decode(decoder: &mut dyn Decoder, frames: &[Activation], spec: &Spec) -> Vec<Beat> {
    decoder
        .decode(frames, spec, &Hints::default())
        .unwrap()
        .beats
}

/// Checks that the beats from `start` on are `truth`, to within `tolerance`.
#[track_caller]
fn assert_follows(beats: &[Beat], truth: &[f64], start: f64, tolerance: f64) {
    let truth: Vec<f64> = truth.iter().copied().filter(|&t| t >= start).collect();
    let found = beats.iter().map(|beat| beat.time);
    let found: Vec<f64> = found.filter(|&t| t > truth[0] - 0.15).collect();
    let close = found
        .iter()
        .zip(&truth)
        .all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(
        close && found.len() == truth.len(),
        "{found:.3?} against {truth:.3?}"
    );
}

fn noise(seed: u64, frames: usize) -> Vec<Activation> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut value = || match random.u8(..20) {
        0 => 1.0,
        1..8 => 0.0,
        _ => random.f32().powi(6),
    };
    (0..frames).map(|_| [value(), value()].into()).collect()
}

fn decoders() -> [Box<dyn Decoder>; 4] {
    [
        Box::new(Forward::default()),
        Box::new(Forward::with_latency(0.0)),
        Box::new(Forward::with_latency(1.0)),
        Box::new(Particles::new(7)),
    ]
}

/// The probability of a beat in each frame, by following every path through the model.
///
/// A state is `None` without music, else the frames left to the next beat, the tempo and the slot.
/// Each carries its mass, and how much of that mass had a beat in each frame.
fn plain_beat_chances(model: &Model, evidence: &[Evidence]) -> Vec<f64> {
    type State = Option<(usize, usize, usize)>;
    let (tempi, slots) = (model.tempi.len(), model.slots.len());
    // The transitions, read off the kernels one state at a time.
    let successors = |tempo: usize, slot: usize| {
        let mut rows = [(); 2].map(|()| vec![[0.0; LANES]; model.width()]);
        let [first, second] = &mut rows;
        first[slot / LANES * tempi + tempo][slot % LANES] = 1.0;
        dispatch!(fearless_simd::Level::new(), simd => {
            model.change_tempo(simd, first, second);
            model.change_slot(simd, &model.onward, second, first);
        });
        let sum: f32 = first.as_flattened().iter().sum();
        assert!((sum + model.stop - 1.0).abs() < 1e-5, "{sum}");
        first.clone()
    };

    let mut start = vec![0.0; evidence.len() + 1];
    start[evidence.len()] = 1.0;
    let mut states: HashMap<State, Vec<f64>> = HashMap::from([(None, start)]);
    for (frame, &seen) in evidence.iter().enumerate() {
        let mut next: HashMap<State, Vec<f64>> = HashMap::new();
        for (state, masses) in &states {
            let mut add = |state: State, weight: f32, is_beat: bool| {
                let sums = next.entry(state).or_insert(vec![0.0; masses.len()]);
                for (sum, mass) in sums.iter_mut().zip(masses) {
                    *sum += f64::from(weight) * mass;
                }
                sums[frame] += f64::from(weight * f32::from(is_beat)) * masses[evidence.len()];
            };
            let moves = match *state {
                Some((left @ 2.., tempo, slot)) => {
                    add(Some((left - 1, tempo, slot)), 1.0, false);
                    continue;
                }
                Some((_, tempo, slot)) => Some(successors(tempo, slot)),
                None => None,
            };
            let rest = if state.is_some() {
                model.stop
            } else {
                model.keep_resting
            };
            add(None, rest * seen.no_music, false);
            for (index, (tempo, taps)) in model.intervals().enumerate() {
                for slot in 0..slots {
                    let (group, lane) = (slot / LANES, slot % LANES);
                    let chance = match &moves {
                        Some(moves) => moves[group * tempi + index][lane],
                        None => tempo.start * model.slot_prior[group][lane],
                    };
                    let weight = chance * tempo.bias * model.likelihoods(seen, group)[lane];
                    for (left, tap) in (tempo.first..).zip(taps) {
                        add(Some((left, index, slot)), weight * tap, true);
                    }
                }
            }
        }
        states = next;
    }
    let total = |index: usize| states.values().map(|masses| masses[index]).sum::<f64>();
    (0..evidence.len())
        .map(|frame| total(frame) / total(evidence.len()))
        .collect()
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(8))]

    #[test]
    fn filter_and_smoother_equal_the_plain_recursion(
        seed: u64,
        metres in prop::sample::select(vec![vec![], vec![3, 4], vec![4, 5]]),
    ) {
        let search = Search { min_bpm: 110.0, max_bpm: 120.0, bpm: None, metres };
        let model = Model::new(&search, 14.0);
        let mut random = fastrand::Rng::with_seed(seed);
        let mut ratio = || (6.0 * random.f32() - 3.0).exp();
        let evidence: Vec<_> = (0..30)
            .map(|_| Evidence { downbeat: ratio(), other_beat: ratio(), no_music: ratio().powf(0.1) })
            .collect();
        let plain = plain_beat_chances(&model, &evidence);
        let worst = |filter: &Filter, depth: usize| {
            let error = |(age, plain): (usize, &f64)| f64::from(filter.beat_chance(&model, age)) - plain;
            plain.iter().rev().take(depth).enumerate().map(error).map(f64::abs).fold(0.0, f64::max)
        };

        let (level, mut filter) = (fearless_simd::Level::new(), Filter::new(&model, 25));
        for &seen in &evidence {
            dispatch!(level, simd => filter.step(simd, &model, seen));
        }
        prop_assert!(worst(&filter, model.shortest) < 1e-4);
        dispatch!(level, simd => Smoother::new(&model, 25).revise(simd, &model, &mut filter, 25));
        prop_assert!(worst(&filter, 25) < 1e-4);
    }

    #[test]
    fn chunks_and_resets_change_nothing_and_beats_are_never_late(
        seed: u64,
        chunk in 1usize..40,
        fps in prop::sample::select(vec![5.0, 29.97, 50.0, 86.13]),
        scale in prop::sample::select(vec![Scale::Probability, Scale::Salience]),
    ) {
        let (frames, spec) = (noise(seed, 400), Spec { scale, origin: 0.013, ..spec(fps) });
        for mut decoder in decoders() {
            let whole = decoder.decode(&frames, &spec, &Hints::default()).unwrap();
            prop_assert!(whole.beats.is_sorted_by(|a, b| a.time < b.time));
            let Lookahead::Seconds(lag) = decoder.lookahead() else { panic!("not causal") };
            decoder.reset();
            let mut beats = Vec::new();
            for (index, frames) in frames.chunks(chunk).enumerate() {
                let before = beats.len();
                decoder.push(frames, &mut beats).unwrap();
                let earliest = spec.time_of((index * chunk) as f64) - lag - 1e-9;
                prop_assert!(beats[before..].iter().all(|beat| beat.time >= earliest));
                if let Some(pulse) = decoder.pulse() {
                    prop_assert!((0.0..1.0).contains(&pulse.phase) && pulse.next.time > pulse.time);
                }
            }
            let summary = decoder.finish(&mut beats).unwrap();
            prop_assert_eq!((beats, summary), (whole.beats, whole.summary));
        }
    }

    #[test]
    fn any_range_and_frame_rate_gives_beats_or_an_error(
        seed: u64,
        slowest in 10.0..600.0f64,
        fps in prop::sample::select(vec![5.0, 12.0, 300.0]),
    ) {
        for (min, max) in [(slowest, slowest), (slowest, 600.0), (10.0, slowest)] {
            let hints = Hints { min_bpm: Some(min), max_bpm: Some(max), ..Hints::default() };
            for mut decoder in decoders() {
                match decoder.decode(&noise(seed, 150), &spec(fps), &hints) {
                    Ok(track) => prop_assert!(track.times().iter().all(|time| time.is_finite())),
                    Err(error) => prop_assert!(error.to_string().contains("too fast")),
                }
            }
        }
    }
}

#[test]
fn each_tempo_is_found_at_each_frame_rate() {
    for fps in [29.97, 50.0, 100.0] {
        for bpm in [60.0, 75.0, 94.0, 123.5, 175.0, 200.0] {
            let truth = grid(bpm, 0.3, 29.9);
            let frames = activations(&truth, 4, fps, 30.0);
            let track = Forward::default()
                .decode(&frames, &spec(fps), &Hints::default())
                .unwrap();
            assert_follows(&track.beats, &truth, 4.0, 0.012);
            assert!(
                (track.summary.bpm.unwrap() - bpm).abs() < 0.15,
                "{bpm} at {fps}"
            );
        }
    }
}

#[test]
fn bars_are_counted_and_recounted_after_a_short_one() {
    let truth = grid(120.0, 0.5, 30.0);
    for bar in [3, 4, 6] {
        let hints = Hints {
            beats_per_bar: vec![3, 4, 6],
            ..Hints::default()
        };
        let mut frames = activations(&truth[..26], bar, FPS, 13.3);
        frames.extend(&activations(&truth[26..], bar, FPS, 30.0)[frames.len()..]);
        let beats = Forward::default()
            .decode(&frames, &spec(FPS), &hints)
            .unwrap()
            .beats;
        for beat in beats.iter().filter(|beat| beat.time > 13.4 + bar as f64) {
            let index = (beat.time / 0.5).round() as usize - 27;
            assert_eq!(beat.position.unwrap().get() as usize, index % bar + 1);
            assert_eq!(beat.beats_per_bar.unwrap().get() as usize, bar);
        }
    }
}

#[test]
fn beats_stop_in_silence_and_follow_the_next_song() {
    let truth = [
        grid(120.0, 3.0, 15.0),
        grid(100.0, 25.0, 40.0),
        grid(141.0, 40.1, 50.0),
    ]
    .concat();
    let frames = activations(&truth, 4, FPS, 55.0);
    let beats = decode(&mut Forward::default(), &frames, &spec(FPS));
    let silences = [0.0..2.9, 14.6..24.9, 50.0..55.0];
    assert!(
        beats
            .iter()
            .all(|beat| !silences.iter().any(|silence| silence.contains(&beat.time)))
    );
    assert_follows(&beats, &truth, 42.0, 0.012);
    let second: Vec<_> = beats.into_iter().filter(|beat| beat.time < 40.0).collect();
    assert_follows(&second, &grid(100.0, 25.0, 40.0), 27.0, 0.012);
}

#[test]
fn steady_activations_hold_no_beats() {
    for level in [0.0, 0.01, 0.1, 0.35] {
        for mut decoder in decoders() {
            assert_eq!(decode(&mut decoder, &[level.into(); 1000], &spec(FPS)), []);
            assert_eq!(decoder.pulse(), None);
        }
    }
}

#[test]
fn one_sound_alone_is_no_beat() {
    let frames = activations(&[3.0], 4, FPS, 6.0);
    assert_eq!(decode(&mut Forward::default(), &frames, &spec(FPS)), []);
}

#[test]
fn a_longer_latency_finds_the_first_beats_too() {
    let truth = grid(110.0, 1.0, 10.0);
    let mut frames = activations(&truth, 4, FPS, 10.0);
    frames.iter_mut().for_each(|frame| frame.beat *= 0.4);
    let spec = Spec::new(FPS);
    assert!(decode(&mut Forward::default(), &frames, &spec).len() < truth.len());
    assert_follows(
        &decode(&mut Forward::with_latency(3.0), &frames, &spec),
        &truth,
        0.0,
        0.012,
    );
}

#[test]
fn a_tempo_hint_settles_the_level() {
    let frames = activations(&grid(140.0, 0.3, 20.0), 4, FPS, 20.0);
    for bpm in [70.0, 140.0] {
        let hints = Hints {
            bpm: Some(bpm),
            ..Hints::default()
        };
        let track = Forward::default()
            .decode(&frames, &spec(FPS), &hints)
            .unwrap();
        assert!((track.summary.bpm.unwrap() - bpm).abs() < 0.5);
    }
}

#[test]
fn hints_that_cannot_be_honoured_are_refused() {
    let anchors = vec![Anchor {
        time: 1.0,
        downbeat: false,
    }];
    let refused = [
        Hints {
            anchors,
            ..Hints::default()
        },
        Hints {
            level: Some(Level::Half),
            ..Hints::default()
        },
        Hints {
            beats_per_bar: vec![4],
            ..Hints::default()
        },
    ];
    for mut decoder in decoders() {
        for hints in &refused {
            assert!(decoder.prepare(&Spec::new(FPS), hints).is_err());
            assert!(decoder.push(&[], &mut Vec::new()).is_err());
        }
    }
    assert!(
        Forward::with_latency(f64::NAN)
            .prepare(&spec(FPS), &Hints::default())
            .is_err()
    );
}

/// Decodes 120 BPM from 0.5 s with weaker off-beats, tapping at the given times.
fn tapped(taps: &[(f64, Tap)]) -> Vec<Beat> {
    let mut frames = activations(&grid(120.0, 0.5, 40.0), 4, FPS, 40.0);
    let off_beats = activations(&grid(120.0, 0.75, 40.0), 4, FPS, 40.0);
    for (frame, off_beat) in frames.iter_mut().zip(off_beats) {
        frame.beat = frame.beat.max(0.15 * off_beat.beat);
    }
    let (mut decoder, mut beats) = (Forward::default(), Vec::new());
    decoder.prepare(&spec(FPS), &Hints::default()).unwrap();
    for (index, frame) in frames.chunks(1).enumerate() {
        decoder.push(frame, &mut beats).unwrap();
        for &(_, tap) in taps
            .iter()
            .filter(|(time, _)| (time * FPS).round() == index as f64)
        {
            decoder.tap(tap).unwrap();
            assert!(decoder.pulse().unwrap().phase < 0.01);
        }
    }
    beats
}

#[test]
fn taps_move_the_beat_the_bar_and_the_tempo_for_good() {
    assert_follows(&tapped(&[]), &grid(120.0, 0.5, 39.9), 5.0, 0.012);
    let moved = tapped(&[(10.26, Tap::Beat)]);
    assert_follows(&moved, &grid(120.0, 10.25, 39.9), 10.0, 0.02);
    let halved = tapped(&[(10.0, Tap::Beat), (11.0, Tap::Beat)]);
    assert_follows(&halved, &grid(60.0, 11.0, 39.9), 11.0, 0.02);
    let mut downbeats = tapped(&[(11.0, Tap::Downbeat)]);
    downbeats.retain(Beat::is_downbeat);
    assert_follows(&downbeats, &grid(30.0, 11.0, 39.9), 11.0, 0.02);
}

#[test]
fn particles_follow_a_clear_beat_and_their_seed() {
    let truth = grid(120.0, 0.5, 30.0);
    let frames = activations(&truth, 4, FPS, 30.0);
    let beats = decode(&mut Particles::new(1), &frames, &spec(FPS));
    assert_follows(&beats, &truth, 10.0, 0.045);
    let downbeats: Vec<_> = beats.iter().copied().filter(Beat::is_downbeat).collect();
    assert_follows(&downbeats, &grid(30.0, 0.5, 30.0), 10.0, 0.045);
    assert_eq!(beats, decode(&mut Particles::new(1), &frames, &spec(FPS)));
    assert_ne!(beats, decode(&mut Particles::new(2), &frames, &spec(FPS)));
}

#[test]
fn the_last_beat_of_a_day_is_as_exact_as_the_first() {
    // A narrow range keeps 4.3 million frames quick.
    let hints = Hints {
        min_bpm: Some(125.0),
        max_bpm: Some(130.0),
        ..Hints::default()
    };
    let minute = activations(&grid(127.0, 0.2, 60.0), 4, FPS, 60.0);
    let (mut decoder, mut beats) = (Forward::default(), Vec::new());
    decoder.prepare(&Spec::new(FPS), &hints).unwrap();
    for _ in 0..24 * 60 {
        beats.clear();
        decoder.push(&minute, &mut beats).unwrap();
    }
    assert_follows(&beats, &grid(127.0, 86_340.2, 86_400.0), 0.0, 0.005);
    let bpm = decoder.finish(&mut beats).unwrap().bpm.unwrap();
    assert!((bpm - 127.0).abs() < 1e-3, "{bpm}");
}

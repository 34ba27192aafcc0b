//! What every classic decoder must do.

use beat_core::{Activation, Decoder, Hints, Level, Scale, Spec, Track};
use proptest::prelude::*;

use super::*;

/// Those that follow a change of tempo come first.
fn decoders() -> [(&'static str, Box<dyn Decoder>); 8] {
    [
        ("degara", Box::new(Degara::default())),
        ("comb tracker", Box::new(CombTracker::default())),
        ("recovering", Box::new(Agents::default().with_recovery())),
        (
            "causal recovering",
            Box::new(CausalAgents::default().with_recovery()),
        ),
        ("comb detector", Box::new(CombDetector::default())),
        ("crf", Box::new(Crf::default())),
        ("agents", Box::new(Agents::default())),
        ("causal", Box::new(CausalAgents::default())),
    ]
}

fn grid(start: f64, end: f64, bpm: f64) -> Vec<f64> {
    (0..)
        .map(|n| start + f64::from(n) * 60.0 / bpm)
        .take_while(|&time| time < end)
        .collect()
}

fn peaks_at(times: &[f64], seconds: f64, fps: f64) -> Vec<Activation> {
    let mut frames = vec![Activation::default(); (seconds * fps) as usize];
    times
        .iter()
        .for_each(|time| frames[(time * fps).round() as usize].beat = 1.0);
    frames
}

fn decode(decoder: &mut dyn Decoder, frames: &[Activation], fps: f64) -> Track {
    decoder
        .decode(frames, &Spec::new(fps), &Hints::default())
        .unwrap()
}

/// Whether the beats within `span` are the true ones, one for one.
fn agree(found: &Track, truth: &[f64], span: std::ops::Range<f64>) -> bool {
    let covered = |by: &[f64], times: &[f64]| {
        times
            .iter()
            .filter(|time| span.contains(time))
            .all(|time| by.iter().any(|other| (other - time).abs() < 0.05))
    };
    covered(&found.times(), truth) && covered(truth, &found.times())
}

#[test]
fn a_steady_beat_is_found_at_any_frame_rate_and_length() {
    for (fps, seconds) in [(50.0, 20.0), (86.13, 20.0), (100.0, 130.0)] {
        let truth = grid(0.3, seconds - 0.1, 120.0);
        for (name, mut decoder) in decoders() {
            let track = decode(&mut decoder, &peaks_at(&truth, seconds, fps), fps);
            let start = if name.starts_with("causal") { 5.5 } else { 0.0 };
            assert!(
                agree(&track, &truth, start..seconds),
                "{name} at {fps}: {:?}",
                track.times()
            );
            assert!(
                (track.summary.bpm.unwrap() - 120.0).abs() < 0.2,
                "{name} at {fps}"
            );
        }
    }
}

#[test]
fn trackers_follow_a_new_piece() {
    let truth = [grid(0.3, 20.0, 100.0), grid(20.3, 59.9, 136.0)].concat();
    for (name, mut decoder) in decoders().into_iter().take(4) {
        let track = decode(&mut decoder, &peaks_at(&truth, 60.0, 100.0), 100.0);
        assert!(
            agree(&track, &truth, 6.0..12.0) && agree(&track, &truth, 32.0..59.0),
            "{name}: {:?}",
            track.times()
        );
    }
}

#[test]
fn silence_and_a_lone_peak_have_no_beats() {
    for (name, mut decoder) in decoders() {
        for frames in [
            Vec::new(),
            peaks_at(&[], 12.0, 100.0),
            peaks_at(&[1.0], 12.0, 100.0),
        ] {
            assert_eq!(
                decode(&mut decoder, &frames, 100.0),
                Track::default(),
                "{name}"
            );
        }
        let played = [grid(0.3, 15.0, 120.0), grid(25.3, 39.9, 120.0)].concat();
        let times = decode(&mut decoder, &peaks_at(&played, 40.0, 100.0), 100.0).times();
        assert!(
            times.len() > 40 && !times.iter().any(|time| (16.5..25.0).contains(time)),
            "{name}"
        );
    }
}

#[test]
fn hints_are_honoured_or_refused() {
    let (mut frames, spec) = (
        peaks_at(&grid(0.3, 29.9, 140.0), 30.0, 100.0),
        Spec::new(100.0),
    );
    frames
        .iter_mut()
        .filter(|frame| frame.beat > 0.0)
        .step_by(2)
        .for_each(|frame| frame.beat = 0.6);
    for (name, mut decoder) in decoders() {
        for bpm in [70.0, 140.0] {
            let track = decoder
                .decode(
                    &frames,
                    &spec,
                    &Hints {
                        bpm: Some(bpm),
                        ..Hints::default()
                    },
                )
                .unwrap();
            assert!(
                (track.summary.bpm.unwrap() - bpm).abs() < 1.0,
                "{name} at {bpm}: {:?}",
                track.times()
            );
        }
        assert!(
            decoder
                .decode(&[f32::NAN.into()], &spec, &Hints::default())
                .is_err(),
            "{name}"
        );
        assert!(
            decoder
                .prepare(
                    &spec,
                    &Hints {
                        level: Some(Level::Half),
                        ..Hints::default()
                    }
                )
                .is_err()
        );
        assert!(decoder.push(&frames, &mut Vec::new()).is_err(), "{name}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(96))]
    #[test]
    fn any_input_gives_rising_beats_whatever_the_chunks(
        seed: u64, length in 0usize..900, chunk in 1usize..99, fps in prop_oneof![5.0..12.0, 12.0..120.0],
        bpm in proptest::option::of(prop_oneof![10.0..60.0, 60.0..150.0]), narrow: bool,
        power in -30i32..38, sparse in 1u8..60,
    ) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut value = || rng.f32() * f32::from(rng.u8(..sparse) == 0) * 10f32.powi(power);
        let frames: Vec<Activation> = (0..length).map(|_| value().into()).collect();
        let spec = Spec { scale: Scale::Salience, ..Spec::new(fps) };
        let hints = Hints { min_bpm: bpm, max_bpm: bpm.filter(|_| narrow), ..Hints::default() };
        for (name, mut decoder) in decoders() {
            let whole = decoder.decode(&frames, &spec, &hints).unwrap();
            prop_assert!(whole.times().is_sorted_by(|a, b| a < b), "{}", name);
            prop_assert!(whole.times().iter().all(|&time| (0.0..length as f64 / fps).contains(&time)), "{}", name);
            decoder.reset();
            let mut beats = Vec::new();
            frames.chunks(chunk).for_each(|chunk| decoder.push(chunk, &mut beats).unwrap());
            let summary = decoder.finish(&mut beats).unwrap();
            prop_assert_eq!(whole, Track { beats, summary }, "{}", name);
        }
    }
}

//! The live tracker on audio: causality, allocation, and the streams that trip live trackers.

use std::f64::consts::TAU;

use beat_core::{Beat, Hints, Lookahead, Tap, Tracker};
use beat_track::{
    live::LiveTracker,
    presets::{DecoderPreset, SourcePreset},
};

const RATE: u32 = 44_100;

/// A sound's value at an age in seconds, given a sample of noise.
type Sound = fn(f64, f64) -> f64;

const CLICK: Sound = |age, _| (TAU * 1000.0 * age).sin() * (-age * 300.0).exp();
const KICK: Sound = |age, noise| {
    let body = (TAU * (50.0 * age + 3.0 * (1.0 - (-age * 30.0).exp()))).sin();
    body * (-age * 20.0).exp() + 0.3 * noise * (-age * 400.0).exp()
};
const SNARE: Sound =
    |age, noise| (0.6 * noise + 0.4 * (TAU * 190.0 * age).sin()) * (-age * 25.0).exp();
const HAT: Sound = |age, noise| 0.5 * noise * (TAU * 9000.0 * age).sin() * (-age * 70.0).exp();

struct Audio {
    rate: u32,
    samples: Vec<f32>,
    noise: fastrand::Rng,
}

impl Audio {
    fn silent(seconds: f64, rate: u32) -> Self {
        Self {
            rate,
            samples: vec![0.0; (seconds * f64::from(rate)) as usize],
            noise: fastrand::Rng::with_seed(1),
        }
    }

    fn add(&mut self, time: f64, seconds: f64, gain: f64, sound: Sound) {
        let rate = f64::from(self.rate);
        let samples = self.samples.iter_mut().skip((time * rate).round() as usize);
        for (index, sample) in samples.take((seconds * rate) as usize).enumerate() {
            let noise = 2.0 * self.noise.f64() - 1.0;
            *sample += (0.5 * gain * sound(index as f64 / rate, noise)) as f32;
        }
    }

    /// Plays `sounds` in turn at `bpm`, and returns their times.
    fn play(&mut self, sounds: &[Sound], bpm: f64, start: f64, end: f64) -> Vec<f64> {
        let times = (0..).map(|beat| start + f64::from(beat) * 60.0 / bpm);
        let times: Vec<f64> = times.take_while(|&time| time < end).collect();
        for (&time, &sound) in times.iter().zip(sounds.iter().cycle()) {
            self.add(time, 0.25, 1.0, sound);
        }
        times
    }

    fn tracker(&self) -> LiveTracker {
        LiveTracker::new(self.rate, 1, &Hints::default()).unwrap()
    }

    fn beats(&self) -> Vec<Beat> {
        self.tracker().track(&self.samples).unwrap().beats
    }
}

fn drums(seconds: f64, rate: u32) -> Audio {
    let mut audio = Audio::silent(seconds, rate);
    audio.play(&[KICK, SNARE], 113.0, 0.3, seconds);
    audio.play(&[HAT], 226.0, 0.3, seconds);
    audio
}

/// Checks that between `start` and `end` the beats are those of `truth`.
#[track_caller]
fn assert_follows(beats: &[Beat], truth: &[f64], start: f64, end: f64) {
    let truth: Vec<f64> = truth
        .iter()
        .copied()
        .filter(|t| (start..end).contains(t))
        .collect();
    let span = truth[0] - 0.1..truth[truth.len() - 1] + 0.1;
    let found: Vec<f64> = beats
        .iter()
        .map(|beat| beat.time)
        .filter(|t| span.contains(t))
        .collect();
    let close = found.iter().zip(&truth).all(|(a, b)| (a - b).abs() < 0.03);
    assert!(
        close && found.len() == truth.len(),
        "{found:.3?} against {truth:.3?}"
    );
}

#[test]
fn no_beat_depends_on_audio_more_than_a_tenth_of_a_second_after_it() {
    for rate in [16_000, 22_050, 44_100, 48_000] {
        let audio = drums(6.0, rate);
        let (whole, mut tracker) = (audio.beats(), audio.tracker());
        assert!(matches!(tracker.lookahead(), Lookahead::Seconds(s) if s <= 0.1 + 1e-9));
        assert!(whole.len() >= 5);
        for (index, beat) in whole.iter().enumerate() {
            // No `finish`: the beat must be out, and final, before anything later is known.
            let cut = ((beat.time + 0.1) * f64::from(rate)).ceil() as usize;
            let Some(truncated) = audio.samples.get(..cut) else {
                continue;
            };
            let mut beats = Vec::new();
            tracker.reset();
            tracker.push(truncated, &mut beats).unwrap();
            assert_eq!(beats, whole[..=index], "{rate} Hz");
        }
    }
}

#[test]
fn blocks_of_any_size_give_the_same_beats_and_never_allocate() {
    for (rate, channels, decoder) in [
        (48_000, 2, DecoderPreset::Forward),
        (44_101, 3, DecoderPreset::Forward),
        (22_050, 1, DecoderPreset::Particles),
    ] {
        let mono = drums(8.0, rate).samples;
        let audio: Vec<f32> = mono
            .iter()
            .flat_map(|&s| std::iter::repeat_n(s, channels))
            .collect();
        let build = || {
            let source = LiveTracker::default_source(rate).unwrap();
            LiveTracker::with_stages(source, decoder.build(), rate, channels, &Hints::default())
                .unwrap()
        };
        let whole = build().track(&audio).unwrap().beats;
        assert!(whole.len() >= 5, "{decoder}");

        let (mut tracker, mut sizes) = (build(), fastrand::Rng::with_seed(2));
        let mut beats = Vec::with_capacity(tracker.max_output(audio.len()));
        let counted = allocation_counter::measure(|| {
            let mut rest = &audio[..];
            while !rest.is_empty() {
                let (size, block);
                size = (sizes.usize(..100_000) >> sizes.usize(..20)).min(rest.len());
                (block, rest) = rest.split_at(size);
                tracker.push(block, &mut beats).unwrap();
                std::hint::black_box(tracker.pulse());
            }
            tracker.finish(&mut beats).unwrap();
            assert!(beats == whole);
            tracker.reset();
            if decoder == DecoderPreset::Forward {
                tracker.tap(Tap::Downbeat).unwrap();
            }
            tracker.push(&audio[..audio.len() / 8], &mut beats).unwrap();
        });
        assert_eq!(counted.count_total, 0, "{rate} Hz");
    }
}

#[test]
fn a_tap_marks_the_latest_sample() {
    let (audio, mut beats) = (drums(16.0, RATE), Vec::new());
    let (period, mut tracker) = (60.0 / 113.0, audio.tracker());
    let tap = 0.3 + 13.0 * period;
    let (before, after) = audio.samples.split_at((tap * f64::from(RATE)) as usize);
    tracker.push(before, &mut beats).unwrap();
    tracker.tap(Tap::Downbeat).unwrap();
    tracker.push(after, &mut beats).unwrap();

    let bar = f64::from(beats[beats.len() - 1].beats_per_bar.unwrap().get()) * period;
    beats.retain(Beat::is_downbeat);
    assert_follows(
        &beats,
        &[0.0, 1.0, 2.0, 3.0].map(|bars| tap + bars * bar),
        0.0,
        16.0,
    );
    let pulse = tracker.pulse().unwrap();
    let phase = ((16.0 - tap) / period).fract();
    assert!(
        pulse.time == 16.0 && (f64::from(pulse.phase) - phase).abs() < 0.04,
        "{pulse:?}"
    );
}

#[test]
fn a_decoder_that_needs_the_whole_input_is_refused() {
    let source = SourcePreset::SpectralFlux.build(RATE).unwrap();
    let decoder = DecoderPreset::MadmomBeats.build();
    let refused = LiveTracker::with_stages(source, decoder, RATE, 1, &Hints::default());
    assert!(refused.unwrap_err().to_string().contains("cannot run live"));
}

#[test]
fn beats_stop_in_a_gap_and_lock_to_the_next_tempo() {
    let mut audio = Audio::silent(40.0, RATE);
    let first = audio.play(&[CLICK], 120.0, 0.0, 15.0);
    let second = audio.play(&[CLICK], 100.0, 25.0, 40.0);
    let beats = audio.beats();
    assert_follows(&beats, &first, 3.0, 15.0);
    assert!(
        beats.iter().all(|beat| !(14.6..24.9).contains(&beat.time)),
        "{beats:?}"
    );
    assert_follows(&beats, &second, 28.0, 40.0);
}

#[test]
fn beats_stop_with_the_drums_above_a_noise_floor_and_an_offset() {
    let mut audio = Audio::silent(14.0, RATE);
    let truth = audio.play(&[KICK, SNARE], 120.0, 0.0, 10.0);
    audio.add(0.0, 14.0, 0.002, |_, noise| noise + 100.0);
    let (mut tracker, mut beats) = (audio.tracker(), Vec::new());
    let (playing, stopped) = audio.samples.split_at(RATE as usize * 102 / 10);
    tracker.push(playing, &mut beats).unwrap();
    assert_eq!(tracker.pulse(), None);
    tracker.push(stopped, &mut beats).unwrap();
    assert_follows(&beats, &truth, 3.0, 10.0);
    assert!(beats.iter().all(|beat| beat.time < 9.6), "{beats:?}");
}

#[test]
fn a_change_of_tempo_is_followed_within_four_seconds() {
    for (before, after) in [(120.0, 100.0), (90.0, 132.0), (140.0, 128.0)] {
        let mut audio = Audio::silent(20.0, RATE);
        audio.play(&[KICK, SNARE], before, 0.2, 9.8);
        let truth = audio.play(&[KICK, SNARE], after, 10.0, 19.8);
        assert_follows(&audio.beats(), &truth, 14.0, 20.0);
    }
}

#[test]
fn swelling_off_beats_do_not_take_the_beat() {
    let mut audio = Audio::silent(60.0, RATE);
    let kicks = audio.play(&[KICK], 120.0, 0.0, 60.0);
    for kick in &kicks {
        audio.add(kick + 0.25, 0.1, 1.0 - (TAU * kick / 15.0).cos(), HAT);
    }
    assert_follows(&audio.beats(), &kicks, 3.0, 60.0);
}

#[test]
fn noise_and_held_chords_hold_no_beats_before_the_drums() {
    let chord: Sound = |age, _| {
        let notes = [220.0, 277.2, 329.6].map(|hz| (TAU * hz * age).sin());
        notes.iter().sum::<f64>() * (age / 0.5).min(1.0).min((4.0 - age) / 0.5)
    };
    let mut audio = Audio::silent(38.0, RATE);
    audio.add(0.0, 8.0, 0.02, |_, noise| noise);
    audio.add(0.0, 4.0, 0.1, chord);
    audio.add(4.0, 4.0, 0.1, chord);
    let truth = audio.play(&[KICK, SNARE], 94.0, 8.0, 37.8);
    audio.play(&[HAT], 188.0, 8.0, 37.8);
    let track = audio.tracker().track(&audio.samples).unwrap();
    assert!(track.beats[0].time > 7.9, "{:?}", track.beats[0]);
    assert_follows(&track.beats, &truth, 12.0, 38.0);
    assert!((track.summary.bpm.unwrap() - 94.0).abs() < 0.1);
}

#[test]
fn silence_and_noise_hold_no_beats() {
    for gain in [0.0, 1e-4, 0.5] {
        let mut audio = Audio::silent(20.0, RATE);
        audio.add(0.0, 20.0, gain, |_, noise| noise);
        assert_eq!(audio.beats(), [], "{gain}");
    }
}

#[test]
#[ignore = "takes a few minutes"]
fn a_day_of_audio_needs_no_memory_and_does_not_drift() {
    let mut minute = Audio::silent(60.0, 48_000);
    let truth = minute.play(&[KICK, SNARE], 128.0, 0.1, 60.0);
    let mut tracker = minute.tracker();
    let mut beats = Vec::with_capacity(tracker.max_output(minute.samples.len()));
    let counted = allocation_counter::measure(|| {
        for _ in 0..24 * 60 {
            beats.clear();
            tracker.push(&minute.samples, &mut beats).unwrap();
        }
    });
    assert_eq!(counted.count_total, 0);
    assert_eq!(beats.len(), truth.len());
    let errors = (beats.iter().zip(&truth)).map(|(beat, time)| beat.time - 86_340.0 - time);
    assert!(errors.clone().all(|error| error.abs() < 3e-3));
    assert!((errors.sum::<f64>() / truth.len() as f64).abs() < 5e-4);
}

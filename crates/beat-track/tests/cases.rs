//! Inputs that trouble other beat trackers, through the default tracker.

use std::f32::consts::TAU;

use beat_track::{Hints, Options, Track, Tracker, track_samples};

const RATE: u32 = 22_050;

/// A sound's length in seconds, and its sample at a time, given a sample of noise.
type Sound = (f32, fn(f32, f32) -> f32);

const CLICK: Sound = (0.03, |t, _| (TAU * 1000.0 * t).cos() * (-t / 0.005).exp());
const KICK: Sound = (0.3, |t, noise| {
    (TAU * (50.0 * t + 2.5 * (1.0 - (-t / 0.025).exp()))).sin() * (-t / 0.07).exp()
        + 0.2 * noise * (-t / 0.003).exp()
});
const SNARE: Sound = (0.25, |t, noise| {
    (0.5 * noise + 0.4 * (TAU * 190.0 * t).sin()) * (-t / 0.04).exp()
});
const HAT: Sound = (0.08, |t, noise| 0.3 * noise * (-t / 0.012).exp());
const CHORD: Sound = (0.3, |t, _| {
    [262.0, 330.0, 392.0]
        .map(|hertz| tone(hertz, t))
        .iter()
        .sum::<f32>()
        * 0.4
        * (-t / 0.06).exp()
});
const BASS: Sound = (0.45, |t, _| {
    tone(55.0, t) * (t / 0.005).min(1.0) * (-t / 0.1).exp()
});

fn tone(hertz: f32, t: f32) -> f32 {
    [1.0, 2.0, 3.0, 4.0]
        .map(|harmonic| (TAU * hertz * harmonic * t).sin() / harmonic)
        .iter()
        .sum()
}

/// Music being written, on a grid of beats.
struct Score {
    samples: Vec<f32>,
    rate: u32,
    beats: Vec<f64>,
    period: f64,
}

impl Score {
    fn new(rate: u32, seconds: f64, bpm: f64, first: f64) -> Self {
        let period = 60.0 / bpm;
        let beats = (0..)
            .map(|beat| first + f64::from(beat) * period)
            .take_while(|&time| time < seconds - 0.1)
            .collect();
        Self {
            samples: vec![0.0; (seconds * f64::from(rate)) as usize],
            rate,
            beats,
            period,
        }
    }

    /// Plays a sound `offset` beats after each beat, as loud as `gain` says for the beat's number.
    fn play(mut self, (seconds, sample): Sound, offset: f64, gain: impl Fn(usize) -> f32) -> Self {
        let (rate, mut noise) = (self.rate as f32, fastrand::Rng::with_seed(1));
        let sound: Vec<f32> = (0..(seconds * rate) as usize)
            .map(|n| sample(n as f32 / rate, 2.0 * noise.f32() - 1.0))
            .collect();
        for (number, time) in self.beats.iter().enumerate() {
            let (start, gain) = (
                ((time + offset * self.period) * f64::from(self.rate)).round() as usize,
                0.4 * gain(number),
            );
            self.samples
                .iter_mut()
                .skip(start)
                .zip(&sound)
                .for_each(|(out, sample)| *out += gain * sample);
        }
        self
    }

    fn clicks(seconds: f64, bpm: f64) -> Self {
        Self::new(RATE, seconds, bpm, 0.3).play(CLICK, 0.0, |_| 1.0)
    }

    fn backbeat(self) -> Self {
        self.play(KICK, 0.0, |n| [1.0, 0.0, 0.8, 0.0][n % 4])
            .play(SNARE, 0.0, |n| [0.0, 1.0][n % 2])
    }

    fn drums(rate: u32, seconds: f64, bpm: f64) -> Self {
        Self::new(rate, seconds, bpm, 0.3)
            .backbeat()
            .play(HAT, 0.0, |_| 0.7)
            .play(HAT, 0.5, |_| 0.5)
    }

    /// A tick on every beat, with a kick and a bass note where `is_downbeat` says.
    fn accented(self, is_downbeat: impl Fn(usize) -> bool) -> Self {
        let accent = |n| f32::from(is_downbeat(n));
        self.play(KICK, 0.0, accent)
            .play(BASS, 0.0, accent)
            .play(SNARE, 0.0, |n| 0.5 - 0.5 * accent(n))
            .play(HAT, 0.0, |_| 1.0)
    }

    fn track_with(&self, hints: Hints) -> Track {
        track_samples(
            &self.samples,
            self.rate,
            1,
            &Options {
                hints,
                ..Options::default()
            },
        )
        .unwrap()
    }

    fn track(&self) -> Track {
        self.track_with(Hints::default())
    }

    /// The F-measure of a track against the grid.
    fn score(&self, track: &Track) -> f64 {
        beat_track::eval::f_measure(&self.beats, &track.times()).unwrap()
    }

    fn assert_found(&self, track: &Track) {
        let (score, bpm) = (self.score(track), 60.0 / self.period);
        assert!(
            score > 0.97,
            "F is {score:.2} at {bpm:.1} BPM and {} Hz, with {:?} BPM",
            self.rate,
            track.summary.bpm
        );
    }

    /// The positions found for the grid's beats; 0 where there is none.
    fn positions(&self, track: &Track) -> Vec<usize> {
        let position = |time: &f64| {
            track
                .beats
                .iter()
                .find(|beat| (beat.time - time).abs() < 0.07)?
                .position
        };
        self.beats
            .iter()
            .map(|time| position(time).map_or(0, |position| position.get().into()))
            .collect()
    }
}

fn bpm_error(score: &Score) -> f64 {
    score.track().summary.bpm.unwrap_or(0.0) - 60.0 / score.period
}

fn assert_same_beats(one: &Track, other: &Track, seconds: f64) {
    let close = one
        .beats
        .iter()
        .zip(&other.beats)
        .all(|(one, other)| (one.time - other.time).abs() < seconds);
    assert!(
        close && one.beats.len() == other.beats.len() && !one.beats.is_empty(),
        "{:.3?}\n{:.3?}",
        one.times(),
        other.times()
    );
}

#[test]
fn loud_off_beat_chords_move_neither_beats_nor_downbeats() {
    let score = Score::new(RATE, 30.0, 90.0, 0.3)
        .backbeat()
        .play(CHORD, 0.5, |_| 1.3);
    let track = score.track();
    score.assert_found(&track);
    let positions = score.positions(&track);
    assert!(
        positions.iter().step_by(4).all(|&position| position == 1),
        "{positions:?}"
    );
}

#[test]
fn click_tracks_keep_their_own_tempo() {
    for bpm in [60.0, 75.0, 175.0, 200.0] {
        let score = Score::clicks(30.0, bpm);
        score.assert_found(&score.track());
    }
}

#[test]
fn a_backbeat_sets_the_level_from_60_to_200_bpm() {
    for bpm in [60.0, 66.0, 190.0, 200.0] {
        assert!(
            bpm_error(&Score::drums(RATE, 30.0, bpm)).abs() < 0.02,
            "{bpm}"
        );
    }
}

#[test]
fn a_dotted_bass_line_does_not_slow_the_tempo() {
    let score = Score::new(RATE, 60.0, 126.0, 0.3).play(KICK, 0.0, |_| 1.0);
    let score = score
        .play(BASS, 0.0, |n| f32::from(n % 3 == 0))
        .play(BASS, 0.5, |n| f32::from(n % 3 == 1));
    score.assert_found(&score.track());
}

#[test]
fn a_tempo_or_a_range_settles_the_level() {
    let score = Score::new(RATE, 30.0, 70.0, 0.3)
        .backbeat()
        .play(HAT, 0.0, |_| 1.0)
        .play(HAT, 0.5, |_| 1.0)
        .play(KICK, 0.5, |_| 0.4);
    for bpm in [70.0, 140.0] {
        let range = Hints {
            min_bpm: Some(0.8 * bpm),
            max_bpm: Some(1.2 * bpm),
            ..Hints::default()
        };
        for hints in [
            Hints {
                bpm: Some(bpm),
                ..Hints::default()
            },
            range,
        ] {
            let found = score.track_with(hints).summary.bpm.unwrap();
            assert!((found - bpm).abs() < 0.5, "{found} for {bpm}");
        }
    }
}

#[test]
fn the_tempo_is_exact() {
    let clicks = [123.5, 124.0, 124.5].map(|bpm| bpm_error(&Score::clicks(60.0, bpm)));
    let drums = [170.0, 175.0, 180.0].map(|bpm| bpm_error(&Score::drums(RATE, 60.0, bpm)));
    assert!(
        clicks.iter().chain(&drums).all(|error| error.abs() < 0.02),
        "{clicks:?} {drums:?}"
    );
}

#[test]
fn the_tempo_has_no_bias() {
    let errors: Vec<f64> = (90..=150)
        .step_by(5)
        .map(|bpm| bpm_error(&Score::clicks(30.0, bpm.into())))
        .collect();
    assert!(
        (errors.iter().sum::<f64>() / errors.len() as f64).abs() < 0.01,
        "{errors:?}"
    );
}

#[test]
fn beats_are_neither_early_nor_late() {
    for rate in [22_050, 44_100] {
        let score = Score::new(rate, 30.0, 120.0, 0.3).play(CLICK, 0.0, |_| 1.0);
        let times = score.track().times();
        let offset = times
            .iter()
            .map(|time| (time - 0.05).rem_euclid(0.5) - 0.25)
            .sum::<f64>()
            / times.len() as f64;
        assert!(offset.abs() < 0.01, "{offset} s at {rate} Hz");
    }
}

#[test]
fn the_first_and_last_beats_are_kept_and_none_is_added() {
    let mut score = Score::new(RATE, 9.5, 50.0, 0.6).play(CLICK, 0.0, |_| 1.0);
    score.samples.resize(12 * RATE as usize, 0.0);
    let track = score.track_with(Hints {
        min_bpm: Some(40.0),
        ..Hints::default()
    });
    assert!(
        score.beats.len() == 8 && score.score(&track) == 1.0,
        "{:.3?}",
        track.times()
    );
}

#[test]
fn a_held_chord_before_and_after_the_music_has_no_beats() {
    for bpm in [94.0, 126.0, 160.0] {
        let mut score = Score::new(RATE, 20.0, bpm, 8.0)
            .backbeat()
            .play(HAT, 0.0, |_| 0.7);
        score.samples.resize(26 * RATE as usize, 0.0);
        let mut noise = fastrand::Rng::with_seed(4);
        for (n, sample) in score.samples.iter_mut().enumerate() {
            let time = (n % RATE as usize) as f32 / RATE as f32;
            let chord: f32 = [220.0, 277.0, 330.0]
                .iter()
                .map(|&hertz| tone(hertz, time))
                .sum();
            *sample += 0.02 * chord + 0.02 * (noise.f32() - 0.5);
        }
        let track = score.track();
        assert_eq!(score.score(&track), 1.0, "{bpm}: {:.2?}", track.times());
    }
}

#[test]
fn silence_a_single_click_and_no_samples_have_no_beats() {
    let single = Score::new(RATE, 10.0, 120.0, 0.3).play(CLICK, 0.0, |n| f32::from(n == 8));
    for samples in [&single.samples[..], &vec![0.0; 220_500], &[0.5; 3], &[]] {
        let track = track_samples(samples, RATE, 1, &Options::default()).unwrap();
        assert_eq!((track.beats.len(), track.summary.bpm), (0, None));
    }
}

#[test]
fn loudness_and_dither_change_no_beat() {
    let (score, mut noise) = (Score::drums(RATE, 20.0, 100.0), fastrand::Rng::with_seed(2));
    let loud = score.track();
    for (gain, dither) in [
        (1.0, 3e-6),
        (1e-2, 0.0),
        (1e-2, 3e-6),
        (1e-3, 0.0),
        (1e-3, 3e-6),
    ] {
        let samples: Vec<f32> = score
            .samples
            .iter()
            .map(|sample| gain * sample + dither * (noise.f32() - noise.f32()))
            .collect();
        assert_same_beats(
            &track_samples(&samples, RATE, 1, &Options::default()).unwrap(),
            &loud,
            0.02,
        );
    }
}

#[test]
fn confidence_is_clearly_highest_for_music() {
    let mut noise = fastrand::Rng::with_seed(3);
    let confidence = |samples: Vec<f32>| {
        track_samples(&samples, RATE, 1, &Options::default())
            .unwrap()
            .summary
            .confidence
            .unwrap_or(0.0)
    };
    let music = confidence(Score::drums(RATE, 30.0, 120.0).samples);
    let hiss = confidence((0..30 * RATE).map(|_| noise.f32() - 0.5).collect());
    let hum = confidence(
        (0..30 * RATE)
            .map(|n| 0.5 * (TAU * (n % 50) as f32 / 50.0).sin())
            .collect(),
    );
    assert!(
        music <= 1.0 && music > hiss.max(hum) + 0.4,
        "{music} {hiss} {hum}"
    );
}

#[test]
fn every_sample_rate_gives_the_same_beats() {
    let score = Score::drums(44_100, 30.0, 144.0);
    let usual = score.track();
    score.assert_found(&usual);
    for rate in [8_000, 11_025, 22_050, 48_000, 96_000] {
        assert_same_beats(&Score::drums(rate, 30.0, 144.0).track(), &usual, 0.02);
    }
}

#[test]
fn an_inverted_channel_changes_no_beat() {
    let score = Score::clicks(30.0, 120.0);
    let stereo: Vec<f32> = score
        .samples
        .iter()
        .flat_map(|&left| [left, -left])
        .collect();
    assert_same_beats(
        &track_samples(&stereo, RATE, 2, &Options::default()).unwrap(),
        &score.track(),
        1e-4,
    );
}

#[test]
fn after_two_hours_beats_are_as_exact_as_at_first() {
    let (two_beats, mut beats) = (Score::clicks(1.0, 120.0).samples, Vec::new());
    let mut tracker = Options::default().tracker(RATE).unwrap();
    (0..7200).for_each(|_| tracker.push(&two_beats, &mut beats).unwrap());
    assert!(beats.len() > 14_000, "beats should come out before the end");
    tracker.finish(&mut beats).unwrap();
    assert_eq!(beats.len(), 14_400);
    let error = |beat: usize| beats[beat].time - 0.3 - 0.5 * beat as f64;
    assert!(error(14_399).abs() < error(0).abs().max(0.01));
    // Away from the ends, where the network hears both sides, any difference is drift.
    assert!((error(14_300) - error(100)).abs() < 0.002);
}

#[test]
fn a_used_tracker_equals_a_fresh_one() {
    let (first, second) = (
        Score::drums(RATE, 10.0, 100.0),
        Score::drums(RATE, 10.0, 140.0),
    );
    let mut tracker = Options::default().tracker(RATE).unwrap();
    tracker.track(&first.samples).unwrap();
    assert_eq!(tracker.track(&second.samples).unwrap(), second.track());
}

fn assert_bars_of(length: usize) {
    let score = Score::new(RATE, 30.0, 130.0, 0.3).accented(|n| n % length == 0);
    let positions = score.positions(&score.track_with(Hints {
        beats_per_bar: vec![3, 4, 6],
        ..Hints::default()
    }));
    assert!(
        positions
            .iter()
            .enumerate()
            .all(|(n, &position)| position == n % length + 1),
        "{length}: {positions:?}"
    );
}

#[test]
fn bars_of_three_and_four_are_told_apart() {
    assert_bars_of(3);
    assert_bars_of(4);
}

#[test]
fn loud_and_soft_clicks_make_bars_of_two() {
    let score = Score::new(RATE, 20.0, 120.0, 0.3).play(CLICK, 0.0, |n| [1.0, 0.4][n % 2]);
    let positions = score.positions(&score.track());
    assert!(
        positions.chunks_exact(2).all(|bar| bar == [1, 2]),
        "{positions:?}"
    );
}

#[test]
fn a_bar_of_six_is_not_halved() {
    assert_bars_of(6);
}

#[test]
fn downbeats_recover_from_a_short_bar() {
    let position = |n: usize| if n < 34 { n % 4 + 1 } else { (n - 34) % 4 + 1 };
    let score = Score::new(RATE, 33.2, 120.0, 0.3).accented(|n| position(n) == 1);
    let positions = score.positions(&score.track());
    assert!(
        (0..24).chain(42..66).all(|n| positions[n] == position(n)),
        "{positions:?}"
    );
}

#[test]
fn an_upbeat_is_the_last_beat_of_its_bar() {
    let score = Score::new(RATE, 15.0, 120.0, 0.3).accented(|n| n % 4 == 1);
    assert_eq!(score.positions(&score.track())[..5], [4, 1, 2, 3, 4]);
}

//! The bundled models, on music that is synthesised here.

use std::f64::consts::TAU;

use beat_track::{
    Beat, Hints, Track, Tracker, eval::f_measure, live::LiveTracker, presets::TrackerPreset,
};

const RATE: u32 = 22_050;
const SECONDS: f64 = 20.0;
/// The time of every song's first beat.
const START: f64 = 0.31;

#[derive(Clone, Copy)]
enum Sound {
    Kick,
    Snare,
    Hat,
    Bass,
    Chord,
}
use Sound::*;

/// A sound, its gain, and the beats of each bar on which it is played.
type Layer<'a> = (Sound, f64, &'a [f64]);

const BAND: [Layer; 5] = [
    (Kick, 1.0, &[0.0, 2.0]),
    (Snare, 0.6, &[1.0, 3.0]),
    (Hat, 0.2, &[0.0, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 3.5]),
    (Bass, 0.5, &[0.0, 1.5, 2.0]),
    (Chord, 0.4, &[0.0, 2.0]),
];

struct Song<'a> {
    bpm: f64,
    metre: usize,
    layers: &'a [Layer<'a>],
}

impl<'a> Song<'a> {
    fn new(bpm: f64, metre: usize, layers: &'a [Layer<'a>]) -> Self {
        Self { bpm, metre, layers }
    }

    fn audio(&self) -> Vec<f32> {
        let (rate, mut rng) = (f64::from(RATE), fastrand::Rng::with_seed(1));
        let mut audio = vec![0.0; (SECONDS * rate) as usize];
        for bar in 0..self.downbeats().len() {
            let root = [55.0, 73.42, 82.41, 73.42][bar % 4];
            for &(sound, gain, places) in self.layers {
                for place in places {
                    let start = START + ((bar * self.metre) as f64 + place) * 60.0 / self.bpm;
                    let decay = [0.05, 0.04, 0.015, 0.1, 0.12][sound as usize];
                    let rest = audio.iter_mut().skip((start * rate).round() as usize);
                    for (n, to) in rest.take((6.0 * decay * rate) as usize).enumerate() {
                        let age = n as f64 / rate;
                        let tone = |hz: f64| (TAU * hz * age).sin();
                        let wave = match sound {
                            Kick => (TAU * (55.0 * age + 2.0 * (1.0 - (-40.0 * age).exp()))).sin(),
                            Snare => 1.4 * rng.f64() - 0.7 + 0.4 * tone(190.0),
                            Hat => 2.0 * rng.f64() - 1.0,
                            Bass => tone(root) + 0.5 * tone(2.0 * root),
                            Chord => {
                                [4.0, 5.04, 6.0, 8.0]
                                    .map(|ratio| tone(ratio * root))
                                    .iter()
                                    .sum::<f64>()
                                    / 2.0
                            }
                        };
                        *to += (0.3 * gain * wave * (-age / decay).exp()) as f32;
                    }
                }
            }
        }
        audio
    }

    fn beats(&self) -> Vec<f64> {
        let times = (0..).map(|beat| START + f64::from(beat) * 60.0 / self.bpm);
        times.take_while(|&time| time < SECONDS).collect()
    }

    fn downbeats(&self) -> Vec<f64> {
        self.beats().into_iter().step_by(self.metre).collect()
    }

    /// Beat and downbeat F from `from` seconds on.
    fn scores(&self, found: &[Beat], from: f64) -> [f64; 2] {
        [(self.beats(), false), (self.downbeats(), true)].map(|(mut truth, bars)| {
            let found = found
                .iter()
                .filter(|beat| beat.time > from && (!bars || beat.is_downbeat()));
            truth.retain(|&time| time > from);
            f_measure(&truth, &found.map(|beat| beat.time).collect::<Vec<_>>()).unwrap()
        })
    }
}

fn track(audio: &[f32]) -> Track {
    TrackerPreset::default()
        .build(RATE, &Hints::default())
        .unwrap()
        .track(audio)
        .unwrap()
}

fn track_live(audio: &[f32]) -> Track {
    LiveTracker::new(RATE, 1, &Hints::default())
        .unwrap()
        .track(audio)
        .unwrap()
}

fn noise(seconds: usize, level: f32) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(2);
    (0..seconds * RATE as usize)
        .map(|_| level * (2.0 * rng.f32() - 1.0))
        .collect()
}

#[test]
fn both_models_find_beats_and_downbeats() {
    let waltz = [
        (Kick, 1.0, &[0.0][..]),
        (Bass, 0.6, &[0.0]),
        (Chord, 0.4, &[1.0, 2.0]),
        (Hat, 0.2, &[1.0, 2.0]),
    ];
    for song in [
        Song::new(96.0, 4, &BAND),
        Song::new(132.0, 4, &BAND),
        Song::new(150.0, 3, &waltz),
    ] {
        let audio = song.audio();
        for (name, track, from) in [
            ("default", track(&audio), 0.0),
            ("live", track_live(&audio), 6.0),
        ] {
            let scores = song.scores(&track.beats, from);
            assert!(
                scores.iter().all(|&f| f > 0.9),
                "{name} at {} BPM: {scores:?}",
                song.bpm
            );
        }
    }
}

#[test]
fn silence_noise_and_a_held_tone_have_no_beats() {
    let tone = (0..12 * RATE)
        .map(|n| (TAU * 440.0 * f64::from(n) / f64::from(RATE)).sin() as f32)
        .collect();
    for (name, audio) in [
        ("silence", noise(12, 0.0)),
        ("dither", noise(12, 3e-5)),
        ("noise", noise(12, 0.5)),
        ("tone", tone),
    ] {
        assert_eq!(track(&audio).beats, [], "{name}");
        assert_eq!(track_live(&audio).beats, [], "{name}, live");
    }
}

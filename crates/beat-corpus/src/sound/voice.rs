//! A source-filter voice, for the consonants, glides and vibrato that soundfonts lack.

use std::f64::consts::{PI, TAU};

use fastrand::Rng;

use super::{RATE, sample_at};
use crate::{
    music::{Part, RAPPER},
    random::Draw,
};

/// Samples between updates of pitch and formants.
const STEP: usize = 44;
/// The first three formants of eight vowels.
const VOWELS: [[f64; 3]; 8] = [
    [730.0, 1100.0, 2450.0],
    [530.0, 1850.0, 2500.0],
    [280.0, 2250.0, 3000.0],
    [570.0, 850.0, 2400.0],
    [310.0, 870.0, 2250.0],
    [660.0, 1700.0, 2400.0],
    [400.0, 2000.0, 2550.0],
    [500.0, 1400.0, 2300.0],
];
const NASAL: [f64; 3] = [250.0, 1100.0, 2300.0];

/// What the voice is moving towards.
#[derive(Clone, Copy, Default)]
struct Gesture {
    key: f64,
    voicing: f64,
    vibrato: f64,
    formants: [f64; 3],
    hiss: f64,
    hiss_hz: f64,
}

#[derive(Clone, Copy, Default)]
struct Resonator {
    feedback: [f32; 2],
    gain: f32,
    past: [f32; 2],
}

impl Resonator {
    fn tune(&mut self, hz: f64, bandwidth: f64) {
        let (radius, angle) = ((-PI * bandwidth / RATE).exp(), TAU * hz / RATE);
        self.feedback = [
            (2.0 * radius * angle.cos()) as f32,
            (-radius * radius) as f32,
        ];
        self.gain = ((1.0 - radius * radius) * angle.sin()) as f32;
    }

    fn ring(&mut self, input: f32) -> f32 {
        let out =
            self.gain * input + self.feedback[1] * self.past[1] + self.feedback[0] * self.past[0];
        self.past = [out, self.past[0]];
        out
    }
}

/// Adds a sung or spoken part to `out`.
pub fn sing(part: &Part, tuning: f64, out: &mut [f32], rng: &mut Rng) {
    let gestures = articulate(part, out.len().div_ceil(STEP), rng);
    let (size, agility) = (rng.between(0.9, 1.2), rng.ratio_between(0.03, 0.12));
    let (vibrato_hz, breath, brightness) = (
        rng.between(4.8, 6.5),
        rng.ratio_between(0.02, 0.25) as f32,
        rng.between(0.3, 0.9) as f32,
    );
    let mut now = Gesture {
        key: 55.0,
        formants: NASAL,
        ..Gesture::default()
    };
    let (mut resonators, mut phase, mut wander) = ([Resonator::default(); 5], 0.0f32, 0.0);
    for (index, (block, goal)) in out.chunks_mut(STEP).zip(&gestures).enumerate() {
        if goal.voicing > 0.0 {
            now.key += (goal.key - now.key) * if now.voicing < 0.02 { 1.0 } else { agility };
            now.formants = std::array::from_fn(|n| {
                now.formants[n] + 0.07 * (goal.formants[n] - now.formants[n])
            });
        }
        now.voicing += 1.6 * agility * (goal.voicing + 1e-6 - now.voicing);
        now.vibrato += 0.02 * (goal.vibrato - now.vibrato);
        now.hiss += 0.3 * (goal.hiss + 1e-6 - now.hiss);
        wander = 0.98 * wander + rng.spread(0.025);
        let vibrato = now.vibrato * (TAU * vibrato_hz * (index * STEP) as f64 / RATE).sin();
        let step =
            (440.0 / RATE * ((now.key + tuning + vibrato + wander - 69.0) / 12.0).exp2()) as f32;
        let centres = [
            now.formants[0] * size,
            now.formants[1] * size,
            now.formants[2] * size,
            3600.0 * size,
            goal.hiss_hz.max(2e3),
        ];
        for ((resonator, hz), bandwidth) in resonators
            .iter_mut()
            .zip(centres)
            .zip([130.0, 150.0, 200.0, 350.0, 2500.0])
        {
            resonator.tune(hz, bandwidth);
        }
        let (voicing, hiss) = ((now.voicing * (1.0 + wander)) as f32, now.hiss as f32);
        for to in block {
            phase += step - if phase + step >= 1.0 { 1.0 } else { 0.0 };
            let noise = rng.noise();
            let source = voicing * (sawtooth(phase, step) + breath * noise);
            let [a, b, c, d, e] = &mut resonators;
            *to += 0.12 * source + a.ring(source) - b.ring(source)
                + brightness * 2.0 * (c.ring(source) - d.ring(source))
                + e.ring(hiss * noise);
        }
    }
}

/// A sawtooth whose jump is rounded, against aliasing.
fn sawtooth(phase: f32, step: f32) -> f32 {
    let (after, before) = (
        (1.0 - phase / step).max(0.0),
        (1.0 - (1.0 - phase) / step).max(0.0),
    );
    2.0 * phase - 1.0 + after * after - before * before
}

/// Gives each note a syllable, with its vowel on the note's start.
fn articulate(part: &Part, steps: usize, rng: &mut Rng) -> Vec<Gesture> {
    let spoken = part.program == RAPPER;
    let mean = part
        .notes
        .iter()
        .map(|note| f64::from(note.key))
        .sum::<f64>()
        / part.notes.len() as f64;
    let octaves = 12.0 * ((rng.between(53.0, 68.0) - mean) / 12.0).round();
    let (speaking_key, vibrato, sibilance) = (
        rng.between(44.0, 57.0),
        rng.between(0.0, 0.7),
        rng.ratio_between(0.15, 0.7),
    );
    let mut gestures = vec![Gesture::default(); steps];
    let mut during = |from: f64, to: f64, shape: &dyn Fn(&mut Gesture, f64)| {
        let span = gestures
            .iter_mut()
            .skip(sample_at(from) / STEP)
            .take(sample_at(to).saturating_sub(sample_at(from)) / STEP);
        span.enumerate()
            .for_each(|(step, gesture)| shape(gesture, (step * STEP) as f64 / RATE));
    };
    for note in &part.notes {
        let key = if spoken {
            speaking_key + rng.spread(2.0)
        } else {
            f64::from(note.key) + octaves + rng.spread(0.15)
        };
        let (scoop, slope) = if spoken {
            (0.0, rng.spread(10.0) - 5.0)
        } else {
            (rng.between(-2.0, 2.0).max(0.0), 0.0)
        };
        let end = if spoken {
            note.end.min(note.start + 0.3)
        } else {
            note.end
        };
        let (vowels, fade) = (
            [*rng.pick(&VOWELS), *rng.pick(&VOWELS)],
            rng.between(-0.3, if spoken { 5.0 } else { 1.2 }),
        );
        let loudness = f64::from(note.velocity) / 100.0 * rng.spread(0.25).exp();
        let start = note.start - 0.015;
        during(start, end, &|gesture, age| {
            *gesture = Gesture {
                key: key + slope * age - scoop * (-age / 0.07).exp(),
                voicing: loudness * (-fade * age.min(2.0)).exp(),
                vibrato: if age > 0.2 { vibrato } else { 0.0 },
                formants: vowels[usize::from(age > 0.7 * (end - start))],
                ..Gesture::default()
            };
        });
        let (length, hiss_hz) = (rng.between(0.04, 0.11), rng.ratio_between(2_500.0, 8_000.0));
        let hiss = sibilance * rng.ratio_between(0.3, 1.5);
        let unvoiced = |hiss: f64| Gesture {
            hiss,
            hiss_hz,
            ..Gesture::default()
        };
        match rng.u8(0..10) {
            0..2 => during(start - length, start, &|gesture, _| {
                *gesture = unvoiced(hiss)
            }),
            2..5 => during(start - length, start, &|gesture, age| {
                *gesture = unvoiced(if age > 0.65 * length { hiss } else { 0.0 })
            }),
            5..8 => during(start - length, start, &|gesture, _| {
                *gesture = Gesture {
                    key: key - scoop,
                    voicing: 0.4 * loudness,
                    formants: NASAL,
                    ..Gesture::default()
                };
            }),
            _ => {}
        }
        if rng.chance(0.15) {
            during(end - length / 2.0, end + length / 2.0, &|gesture, _| {
                *gesture = unvoiced(hiss)
            });
        }
    }
    gestures
}

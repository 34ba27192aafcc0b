//! Clicks, drum machines and plain tones, as test signals and simple synthesisers make them.

use std::f32::consts::TAU;

use fastrand::Rng;

use super::{RATE, sample_at};
use crate::{
    music::{Part, Role},
    random::Draw,
};

/// A gliding tone and noise under one envelope.
#[derive(Clone, Copy)]
struct Patch {
    hz: f64,
    /// How many times higher the tone starts.
    glide: f64,
    harmonics: u8,
    /// The share of noise, from 0 to 1.
    noise: f64,
    /// How much of the previous noise sample is taken off the next, which brightens it.
    brightness: f32,
    decay: f64,
    length: f64,
    gain: f64,
}

impl Patch {
    fn drum(key: u8, rng: &mut Rng) -> Self {
        let (hz, noise, decay, gain) = match key {
            35 | 36 | 41 | 43 => (
                [45.0, 90.0],
                *rng.pick(&[0.0, 0.0, 0.0, 0.03]),
                [0.025, 0.16],
                1.0,
            ),
            37..=40 => (
                [160.0, 260.0],
                rng.between(0.5, 1.3).min(1.0),
                [0.015, 0.08],
                0.6,
            ),
            42 | 44 | 54 | 69 | 70 => ([5e3, 9e3], 1.0, [0.005, 0.03], 0.25),
            46 | 49 | 51..=53 | 55 | 57 | 59 => ([5e3, 9e3], 1.0, [0.02, 0.1], 0.25),
            76 => (
                [400.0, 3500.0],
                *rng.pick(&[0.0, 0.0, 1.0]),
                [0.001, 0.04],
                0.8,
            ),
            _ => ([120.0, 700.0], 0.1, [0.02, 0.1], 0.4),
        };
        let (click, decay) = (key == 76, rng.ratio_between(decay[0], decay[1]));
        let mut patch = Self {
            hz: rng.ratio_between(hz[0], hz[1]),
            glide: if key <= 43 && rng.chance(0.7) {
                rng.between(1.5, 3.5)
            } else {
                1.0
            },
            harmonics: 1,
            noise,
            brightness: if hz[0] > 4e3 {
                *rng.pick(&[0.0, 1.0, 1.0])
            } else {
                0.0
            },
            decay,
            length: decay * rng.between(3.0, 7.0),
            gain: gain * rng.spread(0.4).exp(),
        };
        if click && rng.chance(0.2) {
            (patch.noise, patch.length) = (1.0, rng.ratio_between(1.0, 20.0) / RATE);
        } else if click && rng.chance(0.15) {
            (patch.decay, patch.length) = (10.0, rng.ratio_between(0.005, 0.1));
        }
        patch
    }

    fn tone(rng: &mut Rng) -> Self {
        let (harmonics, decay) = (*rng.pick(&[1, 1, 3, 6]), rng.ratio_between(0.05, 1.5));
        Self {
            hz: 0.0,
            glide: 1.0,
            harmonics,
            noise: 0.0,
            brightness: 0.0,
            decay,
            length: 0.0,
            gain: 1.0,
        }
    }

    fn sound(self, out: &mut [f32], rng: &mut Rng) {
        let per_sample = |seconds: f64| (-1.0 / (seconds * RATE)).exp() as f32;
        let (fading, settling) = (per_sample(self.decay), per_sample(0.025));
        let (step, noise) = (TAU * (self.hz / RATE) as f32, self.noise as f32);
        let (mut level, mut excess, mut phase, mut last) =
            (self.gain as f32, self.glide as f32 - 1.0, 0.0f32, 0.0);
        let samples = (self.length.min(9.0 * self.decay) * RATE).ceil() as usize;
        for to in out.iter_mut().take(samples) {
            let tone: f32 = (1..=self.harmonics)
                .map(f32::from)
                .map(|n| (n * phase).sin() / n)
                .sum();
            let hiss = rng.noise();
            *to += level * ((1.0 - noise) * tone + noise * (hiss - self.brightness * last));
            phase += step * (1.0 + excess) - if phase > TAU { TAU } else { 0.0 };
            (level, excess, last) = (level * fading, excess * settling + 1e-9, hiss);
        }
    }
}

/// Adds a part to `out`. Parts with the same `kit` have the same drums.
pub fn play(part: &Part, kit: u32, out: &mut [f32], rng: &mut Rng) {
    let (tone, dynamics) = (Patch::tone(rng), rng.between(0.6, 2.0));
    let sampled = rng.bool();
    for note in part.notes.iter().filter(|note| sample_at(note.start) > 0) {
        // A metronome's accent is its click at another pitch.
        let key = if note.key == 77 { 76 } else { note.key };
        let mut drum = Rng::with_seed(u64::from(kit) + u64::from(key));
        let mut patch = match part.role {
            Role::Drums => Patch::drum(key, &mut drum),
            _ => Patch {
                hz: 440.0 * ((f64::from(note.key) - 69.0) / 12.0).exp2(),
                length: note.end - note.start,
                ..tone
            },
        };
        if part.role == Role::Drums && note.key == 77 {
            patch.hz *= drum.pick(&[0.5, 0.7, 1.25, 1.5, 1.5, 2.0]);
        }
        patch.gain *= (f64::from(note.velocity) / 100.0).powf(dynamics);
        let rest = out.get_mut(sample_at(note.start)..).unwrap_or_default();
        patch.sound(
            rest,
            if sampled || patch.length < 0.002 {
                &mut drum
            } else {
                rng
            },
        );
    }
}

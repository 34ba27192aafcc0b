//! Sound with no beat: noise, held tones, babble and stray knocks.

use std::f64::consts::TAU;

use anyhow::Result;
use fastrand::Rng;

use super::{RATE, Soundfonts, Stem, render};
use crate::{
    music::{Feel, Note, Part, RAPPER, Role, perform::Performance},
    random::Draw,
};

/// One kind of such sound.
pub fn generate(seconds: f64, fonts: &Soundfonts, rng: &mut Rng) -> Result<Vec<Stem>> {
    let length = (seconds * RATE) as usize;
    let alone = |samples| {
        Ok(vec![Stem {
            role: Role::Chords,
            samples,
        }])
    };
    let (part, feel) = match rng.u8(0..10) {
        0..2 => return alone(noise(length, rng)),
        2..5 => return alone(tones(length, rng)),
        5..7 => (
            held_chords(seconds, rng),
            *rng.pick(&[Feel::Exact, Feel::Free]),
        ),
        7 => (
            scattered(Role::Lead, RAPPER, seconds, [0.09, 0.45], rng),
            Feel::Steady,
        ),
        _ => (
            scattered(Role::Drums, 0, seconds, [2.5, 15.0], rng),
            Feel::Exact,
        ),
    };
    render(
        &Performance {
            parts: vec![part],
            beats: Vec::new(),
            feel,
            seconds,
        },
        fonts,
        rng,
    )
}

/// White to brown, steady or swelling.
fn noise(length: usize, rng: &mut Rng) -> Vec<f32> {
    let (smoothing, swell) = (
        rng.ratio_between(0.01, 10.0).min(1.0) as f32,
        rng.between(-0.1, 0.1).max(0.0),
    );
    let (mut smoothed, mut loudness, mut samples) = (0.0, 0.0, vec![0.0; length]);
    for block in samples.chunks_mut(200) {
        loudness = 0.995 * loudness + rng.spread(swell);
        let gain = f64::exp(loudness) as f32;
        for sample in block {
            smoothed += smoothing * (rng.noise() - smoothed);
            *sample = gain * smoothed;
        }
    }
    samples
}

/// A hum, a test tone, a steady chord or a sweep.
fn tones(length: usize, rng: &mut Rng) -> Vec<f32> {
    let (root, sweep) = (
        rng.ratio_between(40.0, 1_200.0),
        if rng.chance(0.2) {
            rng.between(0.0, 0.2)
        } else {
            0.0
        },
    );
    let ratios = *rng.pick(&[
        &[1.0][..],
        &[1.0],
        &[1.0, 1.25, 1.5],
        &[1.0, 1.26, 1.498],
        &[1.0, 1.189, 1.498, 2.0],
    ]);
    // The overtones of a chord's notes beat against each other.
    let (harmonics, hiss) = (*rng.pick(&[1, 2, 3, 5]), *rng.pick(&[0.0, 0.0, 0.05, 0.4]));
    let partials: Vec<(f64, f64)> = (1..=harmonics)
        .map(f64::from)
        .flat_map(|n| ratios.iter().map(move |ratio| (root * ratio * n, 1.0 / n)))
        .filter(|&(hz, _)| hz < RATE / 2.0)
        .collect();
    let sample = |time: f64| {
        let partial =
            |(hz, gain): &(f64, f64)| gain * (TAU * hz * time * (1.0 + sweep * time)).sin();
        partials.iter().map(partial).sum::<f64>()
    };
    (0..length)
        .map(|n| sample(n as f64 / RATE) as f32 + hiss * rng.noise())
        .collect()
}

fn held_chords(seconds: f64, rng: &mut Rng) -> Part {
    let mut part = scattered(
        Role::Chords,
        *rng.pick(&[16, 19, 48, 49, 50, 52, 88, 89, 91, 94]),
        seconds,
        [2.0, 12.0],
        rng,
    );
    let chord = |note: &Note| {
        [0, 3 + note.key % 2, 7].map(|interval| Note {
            key: note.key + interval,
            ..*note
        })
    };
    part.notes = part.notes.iter().flat_map(chord).collect();
    part
}

/// Notes with random gaps in this range of seconds.
fn scattered(
    role: Role,
    program: u8,
    seconds: f64,
    [shortest, longest]: [f64; 2],
    rng: &mut Rng,
) -> Part {
    let mut notes = Vec::new();
    let mut start = rng.between(-0.5, shortest);
    while start < seconds {
        let end = start + rng.ratio_between(shortest, longest);
        let key = if role == Role::Drums {
            *rng.pick(&[36, 38, 76])
        } else {
            rng.u8(48..66)
        };
        notes.push(Note {
            start,
            end,
            key,
            velocity: rng.u8(60..110),
        });
        start = end
            + if role == Role::Lead && rng.chance(0.15) {
                rng.between(0.1, 1.0)
            } else {
                0.0
            };
    }
    Part::new(role, program, notes)
}

//! What amplifiers, studios and rooms do to a stem.

use std::sync::{Arc, LazyLock};

use fastrand::Rng;
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex, num_complex::Complex32};

use super::RATE;
use crate::{
    music::{Feel, Part, Role},
    random::Draw,
};

const FFT_SIZE: usize = 1 << 17;
const LONGEST_RESPONSE: usize = 40_000;

type Transforms = (Arc<dyn RealToComplex<f32>>, Arc<dyn ComplexToReal<f32>>);
static TRANSFORMS: LazyLock<Transforms> = LazyLock::new(|| {
    let mut planner = RealFftPlanner::new();
    (
        planner.plan_fft_forward(FFT_SIZE),
        planner.plan_fft_inverse(FFT_SIZE),
    )
});

/// The root mean square of the loudest half of the tenths of a second, so that rests do not count.
pub fn level(samples: &[f32]) -> f32 {
    let power = |block: &[f32]| block.iter().map(|sample| sample * sample).sum::<f32>() / 2205.0;
    let mut powers: Vec<f32> = samples.chunks(2205).map(power).collect();
    powers.sort_by(f32::total_cmp);
    let loud = &powers[powers.len() / 2..];
    (loud.iter().sum::<f32>() / loud.len() as f32).sqrt()
}

/// Overdrives, compresses and echoes a stem of level 1, each only sometimes.
pub fn produce(role: Role, parts: &[&Part], samples: &mut [f32], rng: &mut Rng) {
    let overdriven = parts
        .iter()
        .any(|part| role == Role::Chords && matches!(part.program, 29 | 30));
    if rng.chance(if overdriven { 0.55 } else { 0.12 }) {
        let drive = rng.ratio_between(0.3, if overdriven { 8.0 } else { 1.2 }) as f32;
        let mut speaker = 0.0;
        for sample in samples.iter_mut() {
            speaker +=
                0.7 * (*sample / (1.0 + (*sample * drive).abs()) * (1.0 + drive) + 1e-9 - speaker);
            *sample = speaker;
        }
    }
    if rng.chance(0.35) {
        let [attack, release] = [
            rng.ratio_between(0.001, 0.02),
            rng.ratio_between(0.04, 0.25),
        ]
        .map(|s| (1.0 / (s * RATE)) as f32);
        let (knee, mut envelope) = (rng.ratio_between(0.2, 1.5) as f32, 1.0);
        for sample in samples.iter_mut() {
            let size = sample.abs() + 1e-9;
            envelope += (size - envelope) * if size > envelope { attack } else { release };
            *sample /= knee + envelope;
        }
    }
    if role != Role::Bass && rng.chance(0.1) {
        let (delay, feedback) = (
            (rng.ratio_between(0.07, 0.45) * RATE) as usize,
            rng.between(0.1, 0.3) as f32,
        );
        for n in delay..samples.len() {
            samples[n] += feedback * samples[n - delay];
        }
    }
}

/// Reverberation, as decaying noise whose treble dies first.
pub struct Room {
    /// Of a response with unit energy; empty for no room.
    spectrum: Vec<Complex32>,
    wetness: f64,
}

impl Room {
    pub fn new(feel: Feel, rng: &mut Rng) -> Self {
        let (seconds, wetness) = match feel {
            Feel::Free => (rng.between(0.9, 2.6), rng.ratio_between(0.4, 2.0)),
            Feel::Steady if rng.chance(0.9) => {
                (rng.ratio_between(0.25, 2.0), rng.ratio_between(0.12, 0.8))
            }
            _ => {
                return Self {
                    spectrum: Vec::new(),
                    wetness: 0.0,
                };
            }
        };
        let (fading, gap) = ((-6.9 / (seconds * RATE)).exp() as f32, rng.usize(50..600));
        let (mut level, mut smoothed) = (1.0f32, 0.0);
        let mut response = vec![0.0; FFT_SIZE];
        for sample in &mut response[gap..LONGEST_RESPONSE.min(gap + (seconds * RATE) as usize)] {
            smoothed += (0.25 + 0.5 * level.sqrt()) * (rng.noise() - smoothed);
            *sample = level * smoothed;
            level *= fading;
        }
        let norm = response
            .iter()
            .map(|sample| sample * sample)
            .sum::<f32>()
            .sqrt()
            * FFT_SIZE as f32;
        let spectrum = transform(&mut response)
            .iter()
            .map(|bin| bin / norm)
            .collect();
        Self { spectrum, wetness }
    }

    pub fn surround(&self, role: Role, samples: &mut [f32], rng: &mut Rng) {
        let share = if role == Role::Bass && self.wetness < 0.6 {
            0.0
        } else {
            rng.spread(0.3).exp()
        };
        let wetness = (0.7 * self.wetness * share) as f32;
        if wetness == 0.0 {
            return;
        }
        let hop = FFT_SIZE - LONGEST_RESPONSE;
        // From the end, so that each block is still dry when it is read.
        for start in (0..samples.len()).step_by(hop).rev() {
            let mut block = samples[start..samples.len().min(start + hop)].to_vec();
            block.resize(FFT_SIZE, 0.0);
            let mut spectrum = transform(&mut block);
            spectrum
                .iter_mut()
                .zip(&self.spectrum)
                .for_each(|(bin, room)| *bin *= room);
            TRANSFORMS
                .1
                .process(&mut spectrum, &mut block)
                .expect("real signals multiply to a real signal");
            samples[start..]
                .iter_mut()
                .zip(&block)
                .for_each(|(to, wet)| *to += wetness * wet);
        }
    }
}

fn transform(block: &mut [f32]) -> Vec<Complex32> {
    let mut spectrum = TRANSFORMS.0.make_output_vec();
    TRANSFORMS
        .0
        .process(block, &mut spectrum)
        .expect("the block has the planned size");
    spectrum
}

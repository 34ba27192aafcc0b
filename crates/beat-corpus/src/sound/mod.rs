//! Turns a performance into stems of audio.

pub mod beatless;
mod effects;
mod electronic;
mod sampler;
mod voice;

use fastrand::Rng;
pub use sampler::Soundfonts;

use crate::{
    music::{Feel, Part, Role, SINGER, perform::Performance},
    random::Draw,
};

pub const SAMPLE_RATE: u32 = 22_050;
const RATE: f64 = SAMPLE_RATE as f64;
/// Seconds rendered before the excerpt and then dropped, so that it opens with notes ringing.
const RUN_UP: f64 = 0.7;

/// One role's audio.
pub struct Stem {
    pub role: Role,
    pub samples: Vec<f32>,
}

/// The index of a time in a stem that still has its run-up.
fn sample_at(time: f64) -> usize {
    ((time + RUN_UP) * RATE).round() as usize
}

/// Plays every role, in one room and roughly in balance.
pub fn render(
    performance: &Performance,
    fonts: &Soundfonts,
    rng: &mut Rng,
) -> anyhow::Result<Vec<Stem>> {
    let feel = performance.feel;
    let electronic = feel == Feel::Exact && rng.chance(0.8);
    let tuning = if feel == Feel::Exact {
        0.0
    } else {
        rng.spread(0.15)
    };
    let room = effects::Room::new(feel, rng);
    let mut stems = Vec::new();
    for role in Role::ALL {
        let parts = performance.parts.iter().filter(|part| part.role == role);
        let (sung, played): (Vec<&Part>, Vec<&Part>) =
            parts.partition(|part| part.program >= SINGER);
        let mut samples = vec![0.0; sample_at(performance.seconds)];
        if electronic || feel == Feel::Steady && role == Role::Drums && rng.chance(0.06) {
            let kit = rng.u32(..);
            played
                .iter()
                .for_each(|part| electronic::play(part, kit, &mut samples, rng));
        } else if !played.is_empty() {
            fonts.play(&played, tuning, &mut samples, rng)?;
        }
        sung.iter()
            .for_each(|part| voice::sing(part, tuning, &mut samples, rng));
        let level = effects::level(&samples);
        if level < 1e-6 {
            continue;
        }
        // Sequenced mixes stay partly as written; exact ones have no written balance.
        let usual = [0.8, 0.9, 0.9, 1.1][role as usize] * rng.spread(0.25).exp() as f32;
        let written = if feel == Feel::Exact || !sung.is_empty() {
            1.0
        } else {
            (level / 0.02).powf(0.3)
        };
        samples.iter_mut().for_each(|sample| *sample /= level);
        if feel == Feel::Steady {
            effects::produce(role, &played, &mut samples, rng);
        }
        room.surround(role, &mut samples, rng);
        let gain = usual * written / effects::level(&samples);
        let samples = samples[sample_at(0.0)..]
            .iter()
            .map(|sample| sample * gain)
            .collect();
        stems.push(Stem { role, samples });
    }
    anyhow::ensure!(!stems.is_empty(), "it is silent");
    Ok(stems)
}

/// The sum of the stems, with its peak just below full scale.
pub fn mix(stems: &[Stem]) -> Vec<f32> {
    let sum = |n: usize| stems.iter().map(|stem| stem.samples[n]).sum();
    let samples: Vec<f32> = (0..stems[0].samples.len()).map(sum).collect();
    let peak = samples
        .iter()
        .fold(f32::MIN_POSITIVE, |peak, sample| peak.max(sample.abs()));
    samples.iter().map(|sample| 0.9 * sample / peak).collect()
}

//! What every stage asks of the audio that it takes in.

use std::ops::RangeInclusive;

use beat_core::{Error, Result};
use fearless_simd::{Level, dispatch};

/// The sample rates accepted, in hertz.
pub const SAMPLE_RATES: RangeInclusive<u32> = 1_000..=3_072_000;

/// -200 dBFS. Squares of anything much quieter are denormal, which is very slow on many CPUs.
const QUIETEST: f32 = 1e-10;
/// Far above 32-bit integer scale, yet a spectrum's powers stay finite.
const LOUDEST: f32 = 1e12;

pub(crate) fn check_rate(rate: u32) -> Result<()> {
    if SAMPLE_RATES.contains(&rate) {
        return Ok(());
    }
    Err(Error::Setting(format!(
        "cannot work at a sample rate of {rate} Hz; give one from {} to {}",
        SAMPLE_RATES.start(),
        SAMPLE_RATES.end()
    )))
}

#[inline(always)]
pub(crate) fn flush(sample: f32) -> f32 {
    if sample.abs() < QUIETEST { 0.0 } else { sample }
}

/// Copies samples into the range that is safe to compute with, and refuses any that is not finite.
/// `first` numbers the first, for the message.
pub(crate) fn admit(input: &[f32], out: &mut [f32], first: u64) -> Result<()> {
    if dispatch!(Level::new(), _ => copy_tamed(input, out)) {
        return Ok(());
    }
    let good = input.iter().take_while(|sample| sample.is_finite()).count();
    Err(Error::Sample {
        index: first + good as u64,
    })
}

#[inline(always)]
fn copy_tamed(input: &[f32], out: &mut [f32]) -> bool {
    let mut finite = true;
    for (to, &sample) in out.iter_mut().zip(input) {
        finite &= sample.is_finite();
        *to = flush(sample).clamp(-LOUDEST, LOUDEST);
    }
    finite
}

#[cfg(test)]
pub(crate) fn noise(length: usize, seed: u64) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..length).map(|_| rng.f32() * 2.0 - 1.0).collect()
}

//! Vectorised arithmetic on spectra.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG10_E};

use fearless_simd::{Level, dispatch, f32x16, i32x16, prelude::*};

use crate::Complex32;

pub(crate) const LANES: usize = 16;

/// Writes the magnitude of each bin, as far as the shorter slice goes.
pub fn magnitudes(bins: &[Complex32], out: &mut [f32]) {
    dispatch!(Level::new(), _ => {
        for (to, bin) in out.iter_mut().zip(bins) {
            *to = bin.norm_sqr().sqrt();
        }
    });
}

/// Writes the squared magnitude of each bin, as far as the shorter slice goes.
pub fn powers(bins: &[Complex32], out: &mut [f32]) {
    dispatch!(Level::new(), _ => {
        for (to, bin) in out.iter_mut().zip(bins) {
            *to = bin.norm_sqr();
        }
    });
}

/// The compression `factor * ln(offset + gain * x)`.
///
/// The logarithm is off by at most 2e-7 times the larger of 1 and its value, and is exactly 0 at 1.
/// Arguments below the smallest normal `f32` count as that.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct LogScale {
    /// Multiplies each value first.
    pub gain: f32,
    /// Added before the logarithm.
    pub offset: f32,
    /// Multiplies the natural logarithm.
    pub factor: f32,
}

impl LogScale {
    /// `log10(1 + x)`, as madmom's recurrent networks and BeatNet take.
    pub const LOG10_1P: Self = Self {
        gain: 1.0,
        offset: 1.0,
        factor: LOG10_E,
    };

    /// `ln(offset + x)`.
    pub const fn ln(offset: f32) -> Self {
        Self {
            gain: 1.0,
            offset,
            factor: 1.0,
        }
    }

    /// Compresses values in place.
    pub fn apply(self, values: &mut [f32]) {
        dispatch!(Level::new(), simd => self.apply_with(simd, values));
    }

    #[inline(always)]
    fn apply_with<S: Simd>(self, simd: S, values: &mut [f32]) {
        let (blocks, rest) = values.as_chunks_mut::<LANES>();
        for block in blocks {
            self.apply_to_block(simd, block);
        }
        if !rest.is_empty() {
            let mut block = [1.0; LANES];
            block[..rest.len()].copy_from_slice(rest);
            self.apply_to_block(simd, &mut block);
            rest.copy_from_slice(&block[..rest.len()]);
        }
    }

    #[inline(always)]
    fn apply_to_block<S: Simd>(self, simd: S, block: &mut [f32; LANES]) {
        let argument = f32x16::from_slice(simd, block) * self.gain + self.offset;
        (ln(simd, argument) * self.factor).store_slice(block);
    }
}

#[inline(always)]
fn ln<S: Simd>(simd: S, x: f32x16<S>) -> f32x16<S> {
    // Split x into 2^exponent * m with m in [sqrt(1/2), sqrt(2)), where the series is short.
    let bits: i32x16<S> = x.max(f32::MIN_POSITIVE).bitcast();
    let exponent = (bits - FRAC_1_SQRT_2.to_bits() as i32) >> 23;
    let m: f32x16<S> = (bits - (exponent << 23)).bitcast();
    let z = (m - 1.0) / (m + 1.0);
    let z2 = z * z;
    let series = f32x16::splat(simd, 2.0 / 7.0)
        .mul_add(z2, 2.0 / 5.0)
        .mul_add(z2, 2.0 / 3.0)
        .mul_add(z2, 2.0);
    exponent.to_float::<f32x16<S>>().mul_add(LN_2, series * z)
}

/// The sum of `term(a, b)` over two slices, in an order that vectorises.
#[inline(always)]
pub(crate) fn sum_pairs(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    let length = a.len().min(b.len());
    let (a_blocks, a_rest) = a[..length].as_chunks::<LANES>();
    let (b_blocks, b_rest) = b[..length].as_chunks::<LANES>();
    let mut sums = [0.0; LANES];
    for (a, b) in a_blocks.iter().zip(b_blocks) {
        for lane in 0..LANES {
            sums[lane] += term(a[lane], b[lane]);
        }
    }
    for ((sum, &a), &b) in sums.iter_mut().zip(a_rest).zip(b_rest) {
        *sum += term(a, b);
    }
    sums.iter().sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_logarithm_keeps_its_stated_error() {
        let wide = (0..20_001).map(|step| 10f32.powf(step as f32 * 0.0035 - 35.0));
        let inputs: Vec<f32> = wide
            .chain((1..4000).map(|step| step as f32 / 1000.0))
            .collect();
        let mut fast = inputs.clone();
        LogScale::ln(0.0).apply(&mut fast);
        for (x, fast) in inputs.into_iter().zip(fast) {
            let exact = f64::from(x).ln();
            assert!(
                (f64::from(fast) - exact).abs() <= 2e-7 * exact.abs().max(1.0),
                "ln {x}"
            );
        }
    }

    #[test]
    fn silence_stays_zero_and_finite() {
        let mut values = [0.0, 9.0];
        LogScale::LOG10_1P.apply(&mut values);
        assert!(values[0] == 0.0 && (values[1] - 1.0).abs() < 1e-6);
        LogScale::ln(0.0).apply(&mut values);
        assert!(values[0].is_finite());
    }
}

//! Lowers the sample rate by a whole factor, roughly but many times faster than resampling.

use std::f64::consts::PI;

use beat_core::Result;
use fearless_simd::{Level, dispatch, f32x16, prelude::*};

use crate::{kernels::LANES, samples::admit};

/// The most samples that one push takes.
pub(super) const BLOCK: usize = 4096;

/// Keeps what lies below 0.4 of the new rate, half a millisecond late at 5 kHz.
#[derive(Debug, Clone)]
pub(super) struct Decimator {
    factor: usize,
    taps: Vec<f32>,
    /// The last `taps.len()` samples, then room for a block.
    buffer: Vec<f32>,
    taken: u64,
    out: Vec<f32>,
}

impl Decimator {
    pub fn new(factor: usize) -> Self {
        let reach = 3 * factor;
        let tap = |n: usize| {
            let x = PI * (n as f64 - reach as f64) / factor as f64;
            let sinc = if n == reach { 1.0 } else { x.sin() / x };
            (sinc * (0.5 + 0.5 * (x / 3.0).cos()) / factor as f64) as f32
        };
        let mut taps = vec![0.0; (2 * reach).next_multiple_of(LANES) - 2 * reach];
        taps.extend((1..=2 * reach).map(tap));
        let buffer = vec![0.0; taps.len() + BLOCK];
        Self {
            factor,
            taps,
            buffer,
            taken: 0,
            out: Vec::with_capacity(BLOCK),
        }
    }

    /// The samples that a block of at most [`BLOCK`] completes. Refuses one that is not finite.
    pub fn push(&mut self, block: &[f32]) -> Result<&[f32]> {
        let length = self.taps.len();
        admit(block, &mut self.buffer[length..], self.taken)?;
        let first = (self.taken.next_multiple_of(self.factor as u64) - self.taken) as usize;
        self.out.clear();
        dispatch!(Level::new(), simd => {
            for start in (first..block.len()).step_by(self.factor) {
                self.out.push(dot(simd, &self.buffer[start + 1..], &self.taps));
            }
        });
        self.buffer
            .copy_within(block.len()..block.len() + length, 0);
        self.taken += block.len() as u64;
        Ok(&self.out)
    }

    pub fn reset(&mut self) {
        self.buffer.fill(0.0);
        self.taken = 0;
    }
}

/// The dot product, as far as whole vectors of the shorter slice go.
#[inline(always)]
pub(super) fn dot<S: Simd>(simd: S, a: &[f32], b: &[f32]) -> f32 {
    let mut sum = f32x16::splat(simd, 0.0);
    for (a, b) in a.chunks_exact(LANES).zip(b.chunks_exact(LANES)) {
        sum = f32x16::from_slice(simd, a).mul_add(f32x16::from_slice(simd, b), sum);
    }
    sum.reduce_sum()
}

//! The rectified complex spectral difference (Bello et al. 2004; Dixon 2006).

use std::collections::VecDeque;

use fearless_simd::{Level, dispatch, f32x16, prelude::*};

use super::{function::Detector, spectrum::Spectrum};
use crate::{
    Complex32,
    kernels::{LANES, sum_pairs},
};

/// Keeps the phase of an empty bin from being 0 / 0.
const TINY: f32 = 1e-18;

/// The state of a vector of bins, as real and imaginary parts.
#[derive(Debug, Clone, Copy, Default)]
struct Block {
    expected: [[f32; LANES]; 2],
    phase: [[f32; LANES]; 2],
}

/// Expects each bin to keep its magnitude and the rate at which its phase turns.
///
/// Phases are unit vectors, so there is no trigonometry.
#[derive(Debug)]
pub(super) struct Prediction {
    blocks: Vec<Block>,
    distances: Vec<f32>,
}

impl Prediction {
    /// Bins past the last whole vector are left out.
    pub fn new(bins: usize) -> Self {
        Self {
            blocks: vec![Block::default(); bins / LANES],
            distances: vec![0.0; bins],
        }
    }

    pub fn update(&mut self, bins: &[Complex32], magnitudes: &[f32]) {
        let inputs = bins
            .as_chunks::<LANES>()
            .0
            .iter()
            .zip(magnitudes.chunks_exact(LANES));
        let states = self
            .blocks
            .iter_mut()
            .zip(self.distances.chunks_exact_mut(LANES));
        dispatch!(Level::new(), simd => {
            for ((bins, magnitudes), (block, distances)) in inputs.zip(states) {
                block.update(simd, bins, magnitudes).store_slice(distances);
            }
        });
    }

    pub fn distances(&self) -> &[f32] {
        &self.distances
    }

    pub fn reset(&mut self) {
        self.blocks.fill(Block::default());
    }
}

impl Block {
    #[inline(always)]
    fn update<S: Simd>(
        &mut self,
        simd: S,
        bins: &[Complex32; LANES],
        magnitudes: &[f32],
    ) -> f32x16<S> {
        let re = f32x16::from_fn(simd, |lane| bins[lane].re);
        let im = f32x16::from_fn(simd, |lane| bins[lane].im);
        let off_re = re - f32x16::from_slice(simd, &self.expected[0]);
        let off_im = im - f32x16::from_slice(simd, &self.expected[1]);
        let inverse = (f32x16::from_slice(simd, magnitudes) + TINY).recip();
        let (cos, sin) = (re * inverse, im * inverse);
        let (old_cos, old_sin) = (
            f32x16::from_slice(simd, &self.phase[0]),
            f32x16::from_slice(simd, &self.phase[1]),
        );
        let (turn_cos, turn_sin) = (cos * old_cos + sin * old_sin, sin * old_cos - cos * old_sin);
        (re * turn_cos - im * turn_sin).store_slice(&mut self.expected[0]);
        (re * turn_sin + im * turn_cos).store_slice(&mut self.expected[1]);
        cos.store_slice(&mut self.phase[0]);
        sin.store_slice(&mut self.phase[1]);
        (off_re * off_re + off_im * off_im).sqrt()
    }
}

/// Sums the distances of the rising bins. A sound that leaves the window surprises as much as one
/// that enters, and would make beats late.
#[derive(Debug)]
pub(super) struct ComplexDifference {
    earlier: Vec<f32>,
}

impl ComplexDifference {
    pub fn new(bins: usize) -> Self {
        Self {
            earlier: vec![0.0; bins],
        }
    }
}

impl Detector for ComplexDifference {
    fn push(&mut self, spectrum: &Spectrum, out: &mut VecDeque<f32>) {
        // The earlier magnitudes are spent, so their room holds the mask.
        for (earlier, now) in self.earlier.iter_mut().zip(&spectrum.magnitudes) {
            *earlier = if *now >= *earlier { 1.0 } else { 0.0 };
        }
        out.push_back(sum_pairs(
            spectrum.surprises(),
            &self.earlier,
            |distance, rising| distance * rising,
        ));
        self.earlier.copy_from_slice(&spectrum.magnitudes);
    }

    fn reset(&mut self) {
        self.earlier.fill(0.0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::noise;

    #[test]
    fn distances_match_the_formula_with_angles() {
        let frames: Vec<Vec<Complex32>> = (0..3)
            .map(|seed| {
                noise(64, seed)
                    .chunks(2)
                    .map(|pair| Complex32::new(pair[0], pair[1]))
                    .collect()
            })
            .collect();
        let mut prediction = Prediction::new(32);
        for frame in &frames {
            prediction.update(
                frame,
                &frame.iter().map(|bin| bin.norm()).collect::<Vec<_>>(),
            );
        }
        for (bin, distance) in prediction.distances().iter().enumerate() {
            let [first, second, third] = [0, 1, 2].map(|frame| frames[frame][bin]);
            let expected = Complex32::from_polar(second.norm(), 2.0 * second.arg() - first.arg());
            assert!(((third - expected).norm() - distance).abs() < 1e-5);
        }
    }
}

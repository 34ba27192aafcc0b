//! The FFT of a windowed real frame.
//!
//! As in realfft, a frame of even length goes through a complex FFT of half that length. realfft's
//! scalar pass to separate the result takes longer than the FFT itself, so here it is vectorised.

use std::{f64::consts::TAU, sync::Arc};

use fearless_simd::{Level, dispatch, f32x8, prelude::*};
use rustfft::{Fft, FftPlanner};

use crate::Complex32;

const LANES: usize = 8;

#[derive(Clone)]
pub(crate) struct RealFft {
    size: usize,
    fft: Arc<dyn Fft<f32>>,
    /// Real and imaginary parts of `-i/2 * exp(-2 pi i k / size)`.
    twiddles: [Vec<f32>; 2],
    input: Vec<Complex32>,
    output: Vec<Complex32>,
    scratch: Vec<Complex32>,
}

impl RealFft {
    pub fn new(size: usize) -> Self {
        let points = if size.is_multiple_of(2) {
            size / 2
        } else {
            size
        };
        let fft = FftPlanner::new().plan_fft_forward(points);
        let twiddles = [f64::sin, f64::cos].map(|part| {
            (0..=size / 4)
                .map(|k| (-0.5 * part(TAU * k as f64 / size as f64)) as f32)
                .collect()
        });
        Self {
            size,
            twiddles,
            input: vec![Complex32::ZERO; points],
            output: vec![Complex32::ZERO; points + 1],
            scratch: vec![Complex32::ZERO; fft.get_outofplace_scratch_len()],
            fft,
        }
    }

    pub fn bins(&self) -> usize {
        self.size / 2 + 1
    }

    /// The bins of `samples` times `window`, padded with zeros from the end of the shorter.
    pub fn transform(&mut self, samples: &[f32], window: &[f32]) -> &[Complex32] {
        let (points, length) = (self.input.len(), samples.len().min(window.len()));
        let (samples, window) = (&samples[..length], &window[..length]);
        let paired = points < self.size;
        if paired {
            dispatch!(Level::new(), simd => pack_pairs(simd, samples, window, &mut self.input));
        } else {
            for ((to, sample), weight) in self.input.iter_mut().zip(samples).zip(window) {
                *to = (sample * weight).into();
            }
            self.input[length..].fill(Complex32::ZERO);
        }
        self.fft.process_outofplace_with_scratch(
            &mut self.input,
            &mut self.output[..points],
            &mut self.scratch,
        );
        if paired {
            self.output[points] = self.output[0];
            dispatch!(Level::new(), simd => separate(simd, &mut self.output, &self.twiddles));
        }
        &self.output[..self.bins()]
    }
}

#[inline(always)]
fn pack_pairs<S: Simd>(simd: S, samples: &[f32], window: &[f32], out: &mut [Complex32]) {
    let ((blocks, rest), (weights, rest_weights)) =
        (samples.as_chunks::<LANES>(), window.as_chunks::<LANES>());
    let (packed, tail) = out.split_at_mut(blocks.len() * LANES / 2);
    for ((to, block), weights) in packed.as_chunks_mut().0.iter_mut().zip(blocks).zip(weights) {
        *to = to_complex(f32x8::from_slice(simd, block) * f32x8::from_slice(simd, weights));
    }
    tail.fill(Complex32::ZERO);
    for ((to, pair), weights) in tail
        .iter_mut()
        .zip(rest.chunks(2))
        .zip(rest_weights.chunks(2))
    {
        *to = Complex32::new(
            pair[0] * weights[0],
            pair.get(1).map_or(0.0, |odd| odd * weights[1]),
        );
    }
}

/// Turns the transform of paired samples, its first bin repeated at the end, into that of the
/// samples. Each bin and its mirror image depend only on each other.
#[inline(always)]
fn separate<S: Simd>(simd: S, bins: &mut [Complex32], [twiddle_re, twiddle_im]: &[Vec<f32>; 2]) {
    let last = bins.len() - 1;
    let (lower, upper) = bins.split_at_mut(bins.len() / 2);
    let vectorised = lower.len() / LANES * LANES;
    let blocks = lower
        .as_chunks_mut()
        .0
        .iter_mut()
        .zip(upper.as_rchunks_mut().1.iter_mut().rev());
    for ((low, high), (t_re, t_im)) in blocks.zip(
        twiddle_re
            .chunks_exact(LANES)
            .zip(twiddle_im.chunks_exact(LANES)),
    ) {
        let (t_re, t_im) = (f32x8::from_slice(simd, t_re), f32x8::from_slice(simd, t_im));
        let ((a_re, a_im), (b_re, b_im)) = (load(simd, low), load(simd, high));
        let (b_re, b_im) = (b_re.reverse(), b_im.reverse());
        let (even_re, even_im) = ((a_re + b_re) * 0.5, (a_im - b_im) * 0.5);
        let (d_re, d_im) = (a_re - b_re, a_im + b_im);
        let (odd_re, odd_im) = (t_re * d_re - t_im * d_im, t_re * d_im + t_im * d_re);
        store(even_re + odd_re, even_im + odd_im, low);
        store(
            (even_re - odd_re).reverse(),
            (odd_im - even_im).reverse(),
            high,
        );
    }
    for k in vectorised..=last / 2 {
        let (a, b) = (bins[k], bins[last - k].conj());
        let (even, odd) = (
            (a + b) * 0.5,
            (a - b) * Complex32::new(twiddle_re[k], twiddle_im[k]),
        );
        (bins[k], bins[last - k]) = (even + odd, (even - odd).conj());
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, bins: &[Complex32; LANES]) -> (f32x8<S>, f32x8<S>) {
    let [a, b, c, d, e, f, g, h] = *bins;
    let first = f32x8::load_array(simd, [a.re, a.im, b.re, b.im, c.re, c.im, d.re, d.im]);
    first.deinterleave(f32x8::load_array(
        simd,
        [e.re, e.im, f.re, f.im, g.re, g.im, h.re, h.im],
    ))
}

#[inline(always)]
fn store<S: Simd>(re: f32x8<S>, im: f32x8<S>, bins: &mut [Complex32; LANES]) {
    let (first, second) = re.interleave(im);
    bins[..LANES / 2].copy_from_slice(&to_complex(first));
    bins[LANES / 2..].copy_from_slice(&to_complex(second));
}

#[inline(always)]
fn to_complex<S: Simd>(pairs: f32x8<S>) -> [Complex32; LANES / 2] {
    let [a, b, c, d, e, f, g, h] = pairs.to_array();
    [
        Complex32::new(a, b),
        Complex32::new(c, d),
        Complex32::new(e, f),
        Complex32::new(g, h),
    ]
}

#[cfg(test)]
mod tests {
    use realfft::RealFftPlanner;

    use super::*;
    use crate::samples::noise;

    #[test]
    fn every_bin_equals_realffts() {
        for size in (2..100).chain([1024, 1411, 2304]) {
            let (mut ours, theirs) = (
                RealFft::new(size),
                RealFftPlanner::new().plan_fft_forward(size),
            );
            for length in [size, size - 1, size / 3] {
                let (samples, window) = (noise(length, 1), noise(size, 2));
                let mut frame: Vec<f32> = samples.iter().zip(&window).map(|(a, b)| a * b).collect();
                frame.resize(size, 0.0);
                let mut expected = theirs.make_output_vec();
                theirs.process(&mut frame, &mut expected).unwrap();
                let found = ours.transform(&samples, &window);
                assert_eq!(found.len(), expected.len());
                assert!(
                    found
                        .iter()
                        .zip(expected)
                        .all(|(a, b)| (a - b).norm() < 1e-4),
                    "{size}"
                );
            }
        }
    }
}

//! Autocorrelation of long stretches of frames, for the functions that look for repetition.

use std::{fmt, sync::Arc};

use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};

use crate::Complex32;

/// Frames that are analysed together. The first `RELEASED` are then given out, which leaves enough
/// for a sound analysis wherever the input ends.
pub(super) const HELD: usize = 4500;
pub(super) const RELEASED: usize = 3000;
/// The longest lag that is free of wrap-around.
pub(super) const MAX_LAG: usize = FFT_SIZE - HELD;
const FFT_SIZE: usize = 6144;

/// Sums the autocorrelations of series of at most [`HELD`] values.
pub(super) struct Autocorrelation {
    forward: Arc<dyn RealToComplex<f32>>,
    inverse: Arc<dyn ComplexToReal<f32>>,
    series: Vec<f32>,
    spectrum: Vec<Complex32>,
    power: Vec<Complex32>,
    scratch: Vec<Complex32>,
}

impl Autocorrelation {
    pub fn new() -> Self {
        let mut planner = RealFftPlanner::new();
        let (forward, inverse) = (
            planner.plan_fft_forward(FFT_SIZE),
            planner.plan_fft_inverse(FFT_SIZE),
        );
        Self {
            series: forward.make_input_vec(),
            spectrum: forward.make_output_vec(),
            power: forward.make_output_vec(),
            scratch: vec![
                Complex32::ZERO;
                forward.get_scratch_len().max(inverse.get_scratch_len())
            ],
            forward,
            inverse,
        }
    }

    pub fn add(&mut self, series: &[f32]) {
        self.series[..series.len()].copy_from_slice(series);
        self.series[series.len()..].fill(0.0);
        self.forward
            .process_with_scratch(&mut self.series, &mut self.spectrum, &mut self.scratch)
            .expect("the plan made these buffers");
        for (power, bin) in self.power.iter_mut().zip(&self.spectrum) {
            power.re += bin.norm_sqr() / FFT_SIZE as f32;
        }
    }

    /// The mean product at each lag up to [`MAX_LAG`], of the series of `length` values added since
    /// the last call.
    pub fn take(&mut self, length: usize) -> &[f32] {
        self.inverse
            .process_with_scratch(&mut self.power, &mut self.series, &mut self.scratch)
            .expect("the plan made these buffers, and powers are real");
        self.power.fill(Complex32::ZERO);
        let sums = &mut self.series[..length.min(MAX_LAG + 1)];
        for (lag, sum) in sums.iter_mut().enumerate() {
            *sum /= (length - lag) as f32;
        }
        sums
    }
}

impl fmt::Debug for Autocorrelation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Autocorrelation")
    }
}

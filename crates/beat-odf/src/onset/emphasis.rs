//! The beat emphasis function (Davies, Plumbley and Eck 2009).

use std::collections::VecDeque;

use beat_core::Result;

use super::{
    function::Detector,
    periodicity::{Autocorrelation, HELD, RELEASED},
    spectrum::{Layout, Spectrum},
};
use crate::{FilterBank, Normalise, kernels::sum_pairs};

const BANDS: usize = 40;
const BANDS_SUMMED: usize = 16;
const LOWEST_HZ: f64 = 50.0;
/// The ERB scale is linear below this frequency and logarithmic above.
const ERB_KNEE_HZ: f64 = 228.8;
/// Frames on either side that the adaptive threshold averages.
const THRESHOLD_REACH: usize = 9;
/// In frames: 40 to 240 BPM, and most likely 120.
const PERIODS: std::ops::RangeInclusive<usize> = 25..=150;
const LIKELIEST_PERIOD: f32 = 50.0;

#[derive(Debug)]
pub(super) struct BeatEmphasis {
    bank: FilterBank,
    /// The frames held, band by band.
    bands: Vec<Vec<f32>>,
    autocorrelation: Autocorrelation,
}

impl BeatEmphasis {
    pub fn new(layout: &Layout) -> Result<Self> {
        let (lowest, highest) = (LOWEST_HZ + ERB_KNEE_HZ, layout.highest_hz() + ERB_KNEE_HZ);
        let corner = |n: usize| {
            lowest * (highest / lowest).powf(n as f64 / (BANDS + 1) as f64) - ERB_KNEE_HZ
        };
        let corners: Vec<f64> = (0..BANDS + 2).map(corner).collect();
        Ok(Self {
            bank: FilterBank::triangles(layout.bins, layout.bin_hz, &corners, Normalise::Sum)?,
            bands: vec![Vec::new(); BANDS],
            autocorrelation: Autocorrelation::new(),
        })
    }

    fn release(&mut self, frames: usize, out: &mut VecDeque<f32>) {
        let mut ranked: Vec<(f32, Vec<f32>)> = Vec::with_capacity(BANDS);
        for band in &mut self.bands {
            let mut scaled = standardised(band);
            self.autocorrelation.add(&above_local_mean(&scaled));
            let weight = comb_peak(self.autocorrelation.take(band.len()));
            scaled.truncate(frames);
            ranked.push((weight, scaled));
            band.drain(..frames);
        }
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        ranked.truncate(BANDS_SUMMED);
        let total = ranked
            .iter()
            .map(|(weight, _)| weight)
            .sum::<f32>()
            .max(f32::MIN_POSITIVE);
        let mut sums = vec![0.0; frames];
        for (weight, band) in ranked {
            sums.iter_mut()
                .zip(band)
                .for_each(|(sum, value)| *sum += weight / total * value);
        }
        out.extend(sums);
    }
}

impl Detector for BeatEmphasis {
    fn push(&mut self, spectrum: &Spectrum, out: &mut VecDeque<f32>) {
        let mut frame = [0.0; BANDS];
        self.bank.apply(spectrum.surprises(), &mut frame);
        self.bands
            .iter_mut()
            .zip(frame)
            .for_each(|(band, value)| band.push(value));
        if self.bands[0].len() == HELD {
            self.release(RELEASED, out);
        }
    }

    fn finish(&mut self, out: &mut VecDeque<f32>) {
        self.release(self.bands[0].len(), out);
    }

    fn delay(&self) -> usize {
        HELD
    }

    fn reset(&mut self) {
        self.bands.iter_mut().for_each(Vec::clear);
    }
}

/// The values over their standard deviation; zeros if they have none.
fn standardised(values: &[f32]) -> Vec<f32> {
    let mean = sum_pairs(values, values, |value, _| value) / values.len() as f32;
    let variance =
        sum_pairs(values, values, |value, _| (value - mean).powi(2)) / values.len() as f32;
    let scale = if variance.is_normal() {
        variance.sqrt().recip()
    } else {
        0.0
    };
    values.iter().map(|value| value * scale).collect()
}

fn above_local_mean(values: &[f32]) -> Vec<f32> {
    const WIDTH: usize = 2 * THRESHOLD_REACH + 1;
    let mut excess = values
        .get(THRESHOLD_REACH..values.len().saturating_sub(THRESHOLD_REACH))
        .unwrap_or_default()
        .to_vec();
    for shift in 0..WIDTH.min(values.len()) {
        excess
            .iter_mut()
            .zip(&values[shift..])
            .for_each(|(excess, value)| *excess -= value * (1.0 / WIDTH as f32));
    }
    excess
        .iter_mut()
        .for_each(|excess| *excess = excess.max(0.0));
    excess
}

/// The best period's sum over its first four multiples, weighted towards moderate tempi.
fn comb_peak(correlation: &[f32]) -> f32 {
    let score = |period: usize| {
        let tooth = |n: usize| {
            Some(
                correlation
                    .get(n * period + 1 - n..n * period + n)?
                    .iter()
                    .sum::<f32>()
                    / (2 * n - 1) as f32,
            )
        };
        let ratio = period as f32 / LIKELIEST_PERIOD;
        (1..=4).filter_map(tooth).sum::<f32>() * ratio * (-0.5 * ratio * ratio).exp()
    };
    PERIODS.map(score).fold(0.0, f32::max)
}

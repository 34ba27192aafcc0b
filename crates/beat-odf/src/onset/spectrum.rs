//! The framing of the onset functions, and what they all want to know of a frame.

use beat_core::Result;
use fearless_simd::{Level, dispatch};

use super::complex::Prediction;
use crate::{Complex32, StftConfig, magnitudes, samples::check_rate};

const FPS: f64 = 100.0;
/// 2,048 samples at 44.1 kHz.
const WINDOW_SECONDS: f64 = 2048.0 / 44_100.0;
const HIGHEST_HZ: f64 = 11_025.0;
/// Per frame; the level falls by 9 dB in ten seconds.
const LEVEL_MEMORY: f32 = 0.999;
const LOWEST_LEVEL: f32 = 1e-9;

/// The same framing in seconds and hertz at any sample rate, which spares a resampler.
#[derive(Debug, Clone)]
pub(super) struct Layout {
    pub rate: f64,
    /// Whole, as predicted phases need even steps.
    pub hop: usize,
    /// The bins that are analysed.
    pub bins: usize,
    pub bin_hz: f64,
    pub framing: StftConfig,
}

impl Layout {
    pub fn new(sample_rate: u32) -> Result<Self> {
        check_rate(sample_rate)?;
        let rate = f64::from(sample_rate);
        let (window, hop) = (
            (rate * WINDOW_SECONDS).round() as usize,
            (rate / FPS).round() as usize,
        );
        let mut framing = StftConfig::hann(window, hop as f64).with_quick_fft();
        // The functions peak as a sound enters the window, so that is where a frame's time lies.
        framing.centre += hop / 2;
        let bin_hz = rate / framing.fft_size as f64;
        let bins = ((HIGHEST_HZ / bin_hz) as usize).min(framing.fft_size / 2);
        Ok(Self {
            rate,
            hop,
            bins,
            bin_hz,
            framing,
        })
    }

    pub fn fps(&self) -> f64 {
        self.rate / self.hop as f64
    }

    pub fn highest_hz(&self) -> f64 {
        self.bins as f64 * self.bin_hz
    }

    /// The number of bins below a frequency.
    pub fn bins_below(&self, hz: f64) -> usize {
        ((hz / self.bin_hz).ceil() as usize).min(self.bins)
    }
}

#[derive(Debug)]
pub(super) struct Spectrum {
    pub magnitudes: Vec<f32>,
    /// The largest recent magnitude, which logarithms are taken against. Always positive.
    pub level: f32,
    prediction: Option<Prediction>,
}

impl Spectrum {
    pub fn new(layout: &Layout, with_phase: bool) -> Self {
        Self {
            magnitudes: vec![0.0; layout.bins],
            level: LOWEST_LEVEL,
            prediction: with_phase.then(|| Prediction::new(layout.bins)),
        }
    }

    pub fn update(&mut self, bins: &[Complex32]) {
        magnitudes(bins, &mut self.magnitudes);
        // The bits of positive floats sort as they do, and integer maxima vectorise.
        let top = dispatch!(Level::new(), _ => self.magnitudes.iter().fold(0, |top, value| value.to_bits().max(top)));
        self.level = f32::from_bits(top)
            .max(self.level * LEVEL_MEMORY)
            .max(LOWEST_LEVEL);
        if let Some(prediction) = &mut self.prediction {
            prediction.update(bins, &self.magnitudes);
        }
    }

    /// Each bin's distance from its predicted value; empty unless built with phase.
    pub fn surprises(&self) -> &[f32] {
        self.prediction.as_ref().map_or(&[], Prediction::distances)
    }

    pub fn reset(&mut self) {
        self.level = LOWEST_LEVEL;
        self.prediction.iter_mut().for_each(Prediction::reset);
    }
}

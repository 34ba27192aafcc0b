//! REPET: the repeating background of a spectrogram (Rafii and Pardo 2013).

use fearless_simd::{Level, dispatch};

use super::{
    periodicity::{Autocorrelation, HELD, RELEASED},
    spectrum::Layout,
};
use crate::{Complex32, kernels::LANES, magnitudes};

/// In frames: 1 to 10 s.
const SHORTEST_PERIOD: usize = 100;
const LONGEST_PERIOD: usize = 1000;
/// Fewer repeats give no useful median.
const FEWEST_REPEATS: usize = 3;
/// The bass is always background.
const BASS_HZ: f64 = 100.0;

/// Masks frames to what repeats, with a period and a model of their own for every 30 s.
#[derive(Debug)]
pub(super) struct Repet {
    bins: usize,
    bass_bins: usize,
    frames: Vec<Complex32>,
    autocorrelation: Autocorrelation,
}

impl Repet {
    pub fn new(layout: &Layout) -> Self {
        Self {
            bins: layout.bins,
            bass_bins: layout.bins_below(BASS_HZ),
            frames: Vec::new(),
            autocorrelation: Autocorrelation::new(),
        }
    }

    pub fn push(&mut self, frame: &[Complex32], each: impl FnMut(&[Complex32])) {
        self.frames.extend_from_slice(frame);
        if self.frames.len() == HELD * self.bins {
            self.release(RELEASED * self.bins, each);
        }
    }

    pub fn finish(&mut self, each: impl FnMut(&[Complex32])) {
        self.release(self.frames.len(), each);
    }

    pub fn reset(&mut self) {
        self.frames.clear();
    }

    /// Gives out the first `values`, unmasked if they are too few to repeat.
    fn release(&mut self, values: usize, each: impl FnMut(&[Complex32])) {
        let mut sizes = vec![0.0; self.frames.len()];
        magnitudes(&self.frames, &mut sizes);
        if let Some(period) = self.period(&sizes) {
            let model = dispatch!(Level::new(), _ => median_segment(&sizes, period, self.bins));
            let frames = self.frames[..values]
                .chunks_exact_mut(self.bins)
                .zip(sizes.chunks_exact(self.bins));
            for ((frame, sizes), model) in frames.zip(model.chunks_exact(self.bins).cycle()) {
                for ((bin, size), model) in frame[self.bass_bins..]
                    .iter_mut()
                    .zip(&sizes[self.bass_bins..])
                    .zip(&model[self.bass_bins..])
                {
                    *bin *= if size > model { model / size } else { 1.0 };
                }
            }
        }
        self.frames[..values].chunks_exact(self.bins).for_each(each);
        self.frames.drain(..values);
    }

    /// The highest point of the beat spectrum, which sums each bin's autocorrelation of power.
    fn period(&mut self, sizes: &[f32]) -> Option<usize> {
        let frames = sizes.len() / self.bins;
        let periods = SHORTEST_PERIOD..=LONGEST_PERIOD.min(frames / FEWEST_REPEATS);
        let top = sizes.iter().copied().fold(0.0, f32::max);
        if periods.is_empty() || !top.is_normal() {
            return None;
        }
        // A cache line of bins at a time is turned from frames into series.
        let mut series = vec![0.0; LANES * frames];
        for first in (0..self.bins).step_by(LANES) {
            let bins = first..self.bins.min(first + LANES);
            for (time, frame) in sizes.chunks_exact(self.bins).enumerate() {
                for (lane, size) in frame[bins.clone()].iter().enumerate() {
                    // The floor keeps fourth powers from being denormal.
                    series[lane * frames + time] = (size / top).max(1e-5).powi(2);
                }
            }
            series
                .chunks_exact(frames)
                .take(bins.len())
                .for_each(|series| self.autocorrelation.add(series));
        }
        let spectrum = self.autocorrelation.take(frames);
        periods.max_by(|&a, &b| spectrum[a].total_cmp(&spectrum[b]))
    }
}

/// The median of each bin over the segments of `period` frames.
#[inline(always)]
fn median_segment(sizes: &[f32], period: usize, bins: usize) -> Vec<f32> {
    let mut model = Vec::with_capacity(period * bins);
    let mut sorted: Vec<f32> = Vec::new();
    for offset in 0..period {
        // An insertion sort of whole frames, by minima and maxima, sorts all bins at once.
        sorted.clear();
        for frame in sizes.chunks_exact(bins).skip(offset).step_by(period) {
            let count = sorted.len();
            sorted.extend_from_slice(frame);
            let (rows, newest) = sorted.split_at_mut(count);
            for row in rows.chunks_exact_mut(bins) {
                for (low, high) in row.iter_mut().zip(&mut *newest) {
                    (*low, *high) = (low.min(*high), low.max(*high));
                }
            }
        }
        let rows = sorted.len() / bins;
        let (lower, upper) = (
            &sorted[(rows - 1) / 2 * bins..][..bins],
            &sorted[rows / 2 * bins..],
        );
        model.extend(
            lower
                .iter()
                .zip(upper)
                .map(|(lower, upper)| 0.5 * (lower + upper)),
        );
    }
    model
}

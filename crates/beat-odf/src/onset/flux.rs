//! Onset functions that measure the rise of magnitudes.

use std::{collections::VecDeque, ops::Range};

use fearless_simd::{Level, dispatch};

use super::{function::Detector, spectrum::Spectrum};
use crate::{FilterBank, LogScale, kernels::sum_pairs};

/// The values whose rise is measured.
#[derive(Debug)]
pub(super) enum Bands {
    Bins(Range<usize>),
    Filtered(FilterBank),
}

/// Sums the rise of logarithms from a weighted past to a weighted present.
#[derive(Debug)]
pub(super) struct LogFlux {
    bands: Bands,
    /// Of the frames on either side of the moment measured, from it outwards.
    weights: &'static [f32],
    /// Values below this share of the level hardly count.
    floor: f32,
    /// The latest frames, the newest last.
    frames: VecDeque<Vec<f32>>,
    before: Vec<f32>,
    after: Vec<f32>,
    /// Frames still to come before the first moment is in the middle.
    warm_up: usize,
}

impl LogFlux {
    pub fn new(bands: Bands, weights: &'static [f32], floor: f32) -> Self {
        let width = match &bands {
            Bands::Bins(bins) => bins.len(),
            Bands::Filtered(bank) => bank.bands(),
        };
        let zeros = vec![0.0; width];
        let frames = vec![zeros.clone(); 2 * weights.len() + 1].into();
        Self {
            bands,
            weights,
            floor,
            frames,
            before: zeros.clone(),
            after: zeros,
            warm_up: weights.len() - 1,
        }
    }

    #[inline(always)]
    fn weigh_frames(&mut self) {
        self.before.fill(0.0);
        self.after.fill(0.0);
        let middle = self.weights.len();
        for (distance, weight) in (1..).zip(self.weights) {
            for (sums, frame) in [
                (&mut self.before, middle - distance),
                (&mut self.after, middle + distance),
            ] {
                sums.iter_mut()
                    .zip(&self.frames[frame])
                    .for_each(|(sum, value)| *sum += weight * value);
            }
        }
    }
}

impl Detector for LogFlux {
    fn push(&mut self, spectrum: &Spectrum, out: &mut VecDeque<f32>) {
        self.frames.rotate_left(1);
        let newest = &mut self.frames[2 * self.weights.len()];
        match &self.bands {
            Bands::Bins(bins) => newest.copy_from_slice(&spectrum.magnitudes[bins.clone()]),
            Bands::Filtered(bank) => bank.apply(&spectrum.magnitudes, newest),
        }
        if self.warm_up > 0 {
            self.warm_up -= 1;
            return;
        }
        dispatch!(Level::new(), _ => self.weigh_frames());
        // Both sides use the present level, so that a change of level is no onset in itself.
        let scale = LogScale {
            gain: 1.0 / (self.floor * spectrum.level),
            offset: 1.0,
            factor: 1.0,
        };
        scale.apply(&mut self.before);
        scale.apply(&mut self.after);
        out.push_back(sum_pairs(&self.after, &self.before, |after, before| {
            (after - before).max(0.0)
        }));
    }

    fn delay(&self) -> usize {
        self.weights.len() - 1
    }

    fn reset(&mut self) {
        self.frames.iter_mut().for_each(|frame| frame.fill(0.0));
        self.warm_up = self.delay();
    }
}

/// The rise of the root of the energy over two frames.
#[derive(Debug, Default)]
pub(super) struct EnergyFlux {
    earlier: [f32; 2],
}

impl Detector for EnergyFlux {
    fn push(&mut self, spectrum: &Spectrum, out: &mut VecDeque<f32>) {
        let now = sum_pairs(&spectrum.magnitudes, &spectrum.magnitudes, |a, b| a * b).sqrt();
        out.push_back((now - self.earlier[0]).max(0.0));
        self.earlier = [self.earlier[1], now];
    }

    fn reset(&mut self) {
        *self = Self::default();
    }
}

//! The evidence for a beat, at the lattice's own frame rate.

use std::ops::Range;

use super::tuning::Tuning;
use crate::excerpt::Excerpt;
use crate::moving;

/// Lattice frames in a second. One rate for all sources lets one setting serve them all.
pub(super) const RATE: f64 = 50.0;
/// Frames to each side in which the lowest value is background.
const TROUGH_REACH: usize = 20;
/// Frames to each side over which the usual peak height is averaged, twice.
const LEVEL_REACH: usize = 150;
/// Frames to each side without any peak that make a break, in which beats cost nothing.
const BREAK_REACH: usize = 40;
/// The frames before a frame that its gain depends on.
pub(super) const CONTEXT: usize = 2 * (TROUGH_REACH + LEVEL_REACH);

/// The height of a confident network's peaks, once smoothed.
const CONFIDENT: f32 = 0.3;
/// Added to the usual peak height, so that the ripples of a flat activation stay small.
const MIN_LEVEL: f32 = 0.005;
/// The most that the threshold rises to, as a share of the usual peak height.
const MAX_THRESHOLD: f32 = 0.7;
/// Limits the cost of a beat on nothing, as a share of the usual peak height.
const SOFTENING: f32 = 0.05;

/// Values for a range of lattice frames.
#[derive(Debug)]
pub(super) struct Curve {
    /// The number of the first frame in the whole input.
    pub(super) first: usize,
    /// The smoothed activation.
    pub(super) smooth: Vec<f32>,
    /// The same, less its background.
    pub(super) peaks: Vec<f32>,
    /// What a path gains by a beat here: positive on peaks that are high for their neighbourhood.
    pub(super) gains: Vec<f32>,
}

impl Curve {
    pub(super) fn new(excerpt: &Excerpt, frames: Range<usize>, tuning: &Tuning) -> Self {
        let smooth: Vec<f32> = (frames.clone())
            .map(|frame| {
                let mean =
                    excerpt.mean(excerpt.spec.origin + frame as f64 / RATE, tuning.smoothing);
                let value = (mean.beat + tuning.downbeat_weight * mean.downbeat)
                    / (1.0 + tuning.downbeat_weight / 4.0);
                // The squares of smaller values would be denormal, which is slow.
                if value < 1e-9 { 0.0 } else { value }
            })
            .collect();
        let troughs = moving::extreme(&smooth, TROUGH_REACH, |a, b| if a < b { a } else { b });
        let troughs = moving::mean(&troughs, TROUGH_REACH);
        let peaks: Vec<f32> = smooth
            .iter()
            .zip(troughs)
            .map(|(value, trough)| (value - trough).max(0.0))
            .collect();
        let gains = gains(&peaks, tuning);
        Self {
            first: frames.start,
            smooth,
            peaks,
            gains,
        }
    }

    /// The gain at a lattice frame, or at the nearest that the curve has.
    pub(super) fn gain_at(&self, frame: f64) -> f32 {
        self.gains[((frame - self.first as f64 + 0.5) as usize).min(self.gains.len() - 1)]
    }
}

fn gains(peaks: &[f32], tuning: &Tuning) -> Vec<f32> {
    let average = |values: &[f32]| moving::mean(&moving::mean(values, LEVEL_REACH), LEVEL_REACH);
    let squares: Vec<f32> = peaks.iter().map(|value| value * value).collect();
    let tops = moving::extreme(peaks, BREAK_REACH, |a, b| if a > b { a } else { b });
    (peaks
        .iter()
        .zip(tops)
        .zip(average(peaks))
        .zip(average(&squares)))
    .map(|(((value, top), mean), square)| {
        // Weighting each value by itself gives the height of the peaks, however sparse.
        let level = square / (mean + 1e-6) + MIN_LEVEL;
        let share = tuning.threshold * (CONFIDENT / level).powf(tuning.doubt);
        let threshold = (level * share.min(MAX_THRESHOLD)).min(top);
        let soft = SOFTENING * level;
        ((value + soft) / (threshold + soft)).ln()
    })
    .collect()
}

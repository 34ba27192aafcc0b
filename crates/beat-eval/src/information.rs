//! Metrics from the histogram of phase errors.

use crate::{Result, times};

const MIR_EVAL_BINS: usize = 41;
const CIRCULAR_BINS: usize = 40;

/// mir_eval's information gain, from 0 to 1; 0 unless both lists have two beats.
pub fn information_gain(reference: &[f64], estimate: &[f64]) -> Result<f64> {
    times::check(reference, estimate)?;
    if reference.len() < 2 || estimate.len() < 2 {
        return Ok(0.0);
    }
    let gain = |queries, targets: &[f64]| {
        let mut counts = [0.0; MIR_EVAL_BINS];
        // mir_eval measures a beat before the first target in (first - last), as its index wraps.
        let before_first = targets[0] - targets[targets.len() - 1];
        for error in phase_errors(queries, targets, before_first) {
            counts[bin_of(error, 0.5, MIR_EVAL_BINS)] += 1.0;
        }
        gain_in_bits(&counts)
    };
    Ok(gain(estimate, reference).min(gain(reference, estimate)) / (MIR_EVAL_BINS as f64).log2())
}

/// Phase errors in 40 circular bins, one of them centred on zero, as Davies and madmom count them.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct ErrorHistogram([f64; CIRCULAR_BINS]);

impl ErrorHistogram {
    pub(crate) const EMPTY: Self = Self([0.0; CIRCULAR_BINS]);

    /// The histogram of the worse direction; flat unless both lists have two beats.
    pub(crate) fn new(reference: &[f64], estimate: &[f64]) -> Self {
        if reference.len() < 2 || estimate.len() < 2 {
            return Self(
                [reference.len().max(estimate.len()) as f64 / CIRCULAR_BINS as f64; CIRCULAR_BINS],
            );
        }
        let [forward, backward] =
            [(estimate, reference), (reference, estimate)].map(|(queries, targets)| {
                let mut histogram = Self::EMPTY;
                let reach = 0.5 + 0.5 / CIRCULAR_BINS as f64;
                for error in phase_errors(queries, targets, targets[1] - targets[0]) {
                    histogram.0[bin_of(error, reach, CIRCULAR_BINS + 1) % CIRCULAR_BINS] += 1.0;
                }
                histogram
            });
        if forward.bits() < backward.bits() {
            forward
        } else {
            backward
        }
    }

    pub(crate) fn merged(self, other: &Self) -> Self {
        Self(std::array::from_fn(|bin| self.0[bin] + other.0[bin]))
    }

    pub(crate) fn bits(&self) -> f64 {
        gain_in_bits(&self.0)
    }
}

/// Each query's offset from its nearest target, in beats, wrapped into (-0.5, 0.5].
fn phase_errors<'a>(
    queries: &'a [f64],
    targets: &'a [f64],
    before_first: f64,
) -> impl Iterator<Item = f64> + 'a {
    let errors = times::nearest(queries, targets).map(move |(time, nearest)| {
        let offset = time - targets[nearest];
        let end = (nearest + usize::from(offset >= 0.0)).min(targets.len() - 1);
        let interval = if end == 0 {
            before_first
        } else {
            targets[end] - targets[end - 1]
        };
        let shifted = offset / interval + 0.5;
        (shifted - shifted.ceil()) + 0.5
    });
    // Repeated times make intervals of zero.
    errors.filter(|error| error.is_finite())
}

/// The bin among equal ones from `-reach` to `reach`, with edges rounded as NumPy rounds them.
fn bin_of(error: f64, reach: f64, bins: usize) -> usize {
    let width = 2.0 * reach / bins as f64;
    let nearest_edge = ((error + reach) / width + 0.5) as usize;
    let below = error < nearest_edge as f64 * width - reach;
    nearest_edge
        .saturating_sub(usize::from(below))
        .min(bins - 1)
}

/// How far the histogram's entropy is below that of a flat one.
fn gain_in_bits(counts: &[f64]) -> f64 {
    let mean = counts.iter().sum::<f64>() / counts.len() as f64;
    let filled = counts
        .iter()
        .filter(|&&count| count > 0.0)
        .map(|count| count / mean);
    (filled.fold(0.0, |sum, ratio| sum + ratio * ratio.log2()) / counts.len() as f64).max(0.0)
}

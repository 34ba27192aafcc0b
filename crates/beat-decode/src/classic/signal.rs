//! Sliding sums and maxima, which are most of the classic decoders' work.

use std::f64::consts::TAU;

use fearless_simd::{Level, dispatch, f32x16, prelude::*};

pub(super) const LANES: usize = 16;
/// Outputs kept in registers at once.
const BLOCK: usize = 4 * LANES;

/// `out[t]` becomes the sum over `j` of `input[t + j] * weights[j]`.
pub(super) fn sliding_dot(input: &[f32], weights: &[f32], out: &mut [f32]) {
    dispatch!(Level::new(), simd => slide::<_, false>(simd, input, weights, out));
}

/// `out[t]` becomes the maximum over `j` of `input[t + j] + weights[j]`.
pub(super) fn sliding_best(input: &[f32], weights: &[f32], out: &mut [f32]) {
    dispatch!(Level::new(), simd => slide::<_, true>(simd, input, weights, out));
}

#[inline(always)]
fn slide<S: Simd, const BEST: bool>(simd: S, input: &[f32], weights: &[f32], out: &mut [f32]) {
    let neutral = if BEST { f32::NEG_INFINITY } else { 0.0 };
    let Some(last_block) = out.len().checked_sub(BLOCK) else {
        out.fill(neutral);
        for (shift, &weight) in weights.iter().enumerate() {
            for (to, &value) in out.iter_mut().zip(&input[shift..]) {
                *to = if BEST {
                    to.max(value + weight)
                } else {
                    *to + value * weight
                };
            }
        }
        return;
    };
    for start in (0..out.len()).step_by(BLOCK) {
        // The last block overlaps the one before it.
        let start = start.min(last_block);
        let mut totals = [f32x16::splat(simd, neutral); BLOCK / LANES];
        for (window, &weight) in input[start..].windows(BLOCK).zip(weights) {
            for (total, values) in totals.iter_mut().zip(window.chunks_exact(LANES)) {
                let values = f32x16::from_slice(simd, values);
                *total = if BEST {
                    total.max(values + weight)
                } else {
                    values.mul_add(weight, *total)
                };
            }
        }
        for (total, to) in totals.iter().zip(out[start..].chunks_exact_mut(LANES)) {
            total.store_slice(to);
        }
    }
}

/// `values` with zeros on both sides.
pub(super) fn padded(before: usize, values: &[f32], after: usize) -> Vec<f32> {
    let mut padded = vec![0.0; before + values.len() + after];
    padded[before..][..values.len()].copy_from_slice(values);
    padded
}

/// A symmetric Hamming window of at least one point.
pub(super) fn hamming(points: usize) -> Vec<f32> {
    if points < 2 {
        return vec![1.0];
    }
    let weight =
        |n: usize| 0.54 - 0.46 * (TAU * n.min(points - 1 - n) as f64 / (points - 1) as f64).cos();
    (0..points).map(|n| weight(n) as f32).collect()
}

/// Centres a symmetric window on each value; there are zeros beyond the ends.
pub(super) fn smooth(values: &[f32], window: &[f32]) -> Vec<f32> {
    let mut out = vec![0.0; values.len()];
    sliding_dot(
        &padded(window.len() / 2, values, window.len()),
        window,
        &mut out,
    );
    out
}

/// What stands above the mean of the values within `reach` on either side.
pub(super) fn above_local_mean(values: &[f32], reach: usize) -> Vec<f32> {
    let mut out = smooth(values, &vec![1.0; 2 * reach + 1]);
    for (index, (to, value)) in out.iter_mut().zip(values).enumerate() {
        let count = index.min(reach) + 1 + (values.len() - 1 - index).min(reach);
        *to = (value - *to / count as f32).max(0.0);
    }
    out
}

/// The mean product at each lag below `lags`; 0 where the values are too few.
pub(super) fn autocorrelation(values: &[f32], lags: usize) -> Vec<f32> {
    let mut out = vec![0.0; lags];
    sliding_dot(&padded(0, values, lags), values, &mut out);
    for (lag, sum) in out.iter_mut().enumerate() {
        *sum /= values.len().saturating_sub(lag).max(1) as f32;
    }
    out
}

/// The first of the largest values, with its index.
pub(super) fn first_best<T: PartialOrd>(values: impl IntoIterator<Item = T>) -> Option<(usize, T)> {
    values
        .into_iter()
        .enumerate()
        .reduce(|best, next| if next.1 > best.1 { next } else { best })
}

/// The indices of the strict local maxima, highest first. The ends are neighbours.
pub(super) fn peaks(values: &[f32]) -> Vec<usize> {
    let count = values.len();
    let is_peak = |&at: &usize| {
        values[at] > values[(at + 1) % count] && values[at] > values[(at + count - 1) % count]
    };
    let mut peaks: Vec<usize> = (0..count).filter(is_peak).collect();
    peaks.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
    peaks
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*};

    use super::*;

    proptest! {
        #[test]
        fn kernels_match_plain_loops(input in vec(-1f32..1.0, 20..250), weights in vec(-1f32..1.0, 1..20)) {
            let mut sums = vec![0.0; input.len() + 1 - weights.len()];
            let mut bests = sums.clone();
            sliding_dot(&input, &weights, &mut sums);
            sliding_best(&input, &weights, &mut bests);
            for ((window, sum), best) in input.windows(weights.len()).zip(sums).zip(bests) {
                let pairs = window.iter().zip(&weights);
                prop_assert!((pairs.clone().map(|(a, b)| a * b).sum::<f32>() - sum).abs() < 1e-4);
                prop_assert_eq!(pairs.map(|(a, b)| a + b).reduce(f32::max), Some(best));
            }
        }
    }
}

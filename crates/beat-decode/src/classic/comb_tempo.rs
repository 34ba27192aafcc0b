//! The tempo histogram of a bank of resonating comb filters (Böck, Krebs and Widmer 2015).

use beat_core::Tempo;
use fearless_simd::{Level, dispatch, f32x16, prelude::*};

use super::{
    held::Search,
    signal::{LANES, first_best, hamming, peaks, smooth},
};

/// The defaults of madmom's library classes.
pub(super) const USUAL_BPM: [f64; 2] = [40.0, 250.0];
const ACTIVATION_SMOOTHING: f64 = 0.14;
const HISTOGRAM_SMOOTHING: usize = 9;
const FEEDBACK: f32 = 0.79;
/// Keeps a resonance that dies away from becoming denormal.
const FLOOR: f32 = 1e-30;
/// Frames between shifts of the filters' memories.
const STRETCH: usize = 256;
const TEMPI_RANKED: usize = 5;

/// The activations as the comb filters take them.
pub(super) fn smoothed(values: &[f32], search: &Search) -> Vec<f32> {
    smooth(
        values,
        &hamming((ACTIVATION_SMOOTHING * search.spec.fps) as usize),
    )
}

/// How strongly each period resonates.
pub(super) struct Histogram {
    shortest: usize,
    strengths: Vec<f32>,
}

impl Histogram {
    pub fn new(smoothed: &[f32], search: &Search) -> Self {
        let totals = dispatch!(Level::new(), simd => resonate(simd, smoothed, search));
        Self {
            shortest: search.shortest,
            strengths: smooth(&totals, &hamming(HISTOGRAM_SMOOTHING)),
        }
    }

    pub fn dominant_period(&self) -> usize {
        self.shortest + first_best(&self.strengths).map_or(0, |(bin, _)| bin)
    }

    /// The strongest local maxima, or the dominant period where there is none.
    pub fn tempi(&self, search: &Search) -> Vec<Tempo> {
        let mut bins = peaks(&self.strengths);
        if bins.is_empty() {
            bins.push(self.dominant_period() - self.shortest);
        }
        let total: f32 = bins.iter().map(|&bin| self.strengths[bin]).sum();
        let tempo = |&bin: &usize| Tempo {
            bpm: search.bpm((self.shortest + bin) as f64),
            strength: self.strengths[bin] / total,
        };
        bins.iter().take(TEMPI_RANKED).map(tempo).collect()
    }
}

/// Credits each frame's largest filter output to its period, a vector of frames at a time.
#[inline(always)]
fn resonate<S: Simd>(simd: S, values: &[f32], search: &Search) -> Vec<f32> {
    let (periods, past) = (
        search.shortest..search.longest + 1,
        search.longest.next_multiple_of(LANES),
    );
    // An odd number of cache lines, so that the rows do not compete for the same ones.
    let stride = (past + STRETCH) | LANES;
    let mut outputs = vec![0.0; periods.len() * stride];
    let mut totals = vec![0.0; periods.len()];
    let zero = f32x16::splat(simd, 0.0);
    let mut credits = vec![zero; periods.len()];
    for stretch in values.chunks(STRETCH) {
        for (now, frames) in (past..).step_by(LANES).zip(stretch.chunks(LANES)) {
            // Frames past the end fall to the floor, and so add nothing.
            let mut input = [f32::MIN; LANES];
            input[..frames.len()].copy_from_slice(frames);
            let mut top = zero;
            for (row, period) in outputs.chunks_exact_mut(stride).zip(periods.clone()) {
                top = top.max(filter(simd, row, now, period, &input));
            }
            for (row, credit) in outputs.chunks_exact(stride).zip(&mut credits) {
                let output = f32x16::from_slice(simd, &row[now..now + LANES]);
                *credit += output.simd_eq(top).select(output, zero);
            }
        }
        for ((row, credit), total) in outputs
            .chunks_exact_mut(stride)
            .zip(&mut credits)
            .zip(&mut totals)
        {
            row.copy_within(STRETCH..STRETCH + past, 0);
            *total += std::mem::replace(credit, zero).reduce_sum();
        }
    }
    totals
}

#[inline(always)]
fn filter<S: Simd>(
    simd: S,
    row: &mut [f32],
    now: usize,
    period: usize,
    input: &[f32; LANES],
) -> f32x16<S> {
    if period < LANES {
        // The frames of one vector feed each other.
        for (frame, value) in (now..).zip(input) {
            row[frame] = (FEEDBACK * row[frame - period] + value).max(FLOOR);
        }
        return f32x16::from_slice(simd, &row[now..now + LANES]);
    }
    let echo = f32x16::from_slice(simd, &row[now - period..][..LANES]);
    let output = (echo * FEEDBACK + f32x16::from_slice(simd, input)).max(FLOOR);
    output.store_slice(&mut row[now..now + LANES]);
    output
}

#[cfg(test)]
mod tests {
    use beat_core::Spec;

    use super::*;

    #[test]
    fn the_vector_filters_match_plain_ones() {
        let search = Search {
            spec: Spec::new(50.0),
            shortest: 12,
            longest: 75,
        };
        let mut rng = fastrand::Rng::with_seed(1);
        let values: Vec<f32> = (0..777).map(|_| rng.f32()).collect();
        let filtered = |period: usize| {
            let mut output = values.clone();
            (period..output.len())
                .for_each(|frame| output[frame] += FEEDBACK * output[frame - period]);
            output
        };
        let outputs: Vec<Vec<f32>> = (12..=75).map(filtered).collect();
        let fast = dispatch!(Level::new(), simd => resonate(simd, &values, &search));
        for (output, fast) in outputs.iter().zip(fast) {
            let wins = (0..values.len())
                .filter(|&frame| outputs.iter().all(|other| other[frame] <= output[frame]));
            assert!((wins.map(|frame| output[frame]).sum::<f32>() - fast).abs() < 1e-3);
        }
    }
}

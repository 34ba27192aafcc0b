//! Beats laid out at the period of the strongest comb filter.

use super::{
    comb_tempo::{Histogram, USUAL_BPM, smoothed},
    held::{Found, Held, Search, whole_input_decoder},
    signal::{first_best, hamming, padded},
};

/// How far a beat may move from its prediction, in periods.
const LOOK_ASIDE: f64 = 0.2;
/// Seconds on either side of the tracker's cursor.
const LOOK_AROUND: f64 = 10.0;

/// One tempo for the whole input, as madmom's `BeatDetectionProcessor`. 40 to 250 BPM by default.
#[derive(Debug, Clone, Default)]
pub struct CombDetector {
    held: Held,
}

whole_input_decoder!(CombDetector, USUAL_BPM);

impl CombDetector {
    fn find(&self, values: &[f32], search: &Search) -> Found {
        let values = smoothed(values, search);
        let histogram = Histogram::new(&values, search);
        Found {
            frames: align(&values, histogram.dominant_period()),
            alternatives: histogram.tempi(search),
        }
    }
}

/// A [`CombDetector`] run on the 20 s around each beat, as madmom's `BeatTrackingProcessor`.
#[derive(Debug, Clone, Default)]
pub struct CombTracker {
    held: Held,
}

whole_input_decoder!(CombTracker, USUAL_BPM);

impl CombTracker {
    fn find(&self, values: &[f32], search: &Search) -> Found {
        let reach = ((LOOK_AROUND * search.spec.fps) as usize).max(2 * search.longest);
        let around = padded(reach, &smoothed(values, search), reach);
        let (mut beats, mut cursor, mut earliest) = (Vec::new(), 0, 0);
        while cursor < values.len() {
            let window = &around[cursor..cursor + 2 * reach];
            let period = Histogram::new(window, search).dominant_period();
            let candidates = align(window, period)
                .into_iter()
                .filter_map(|frame| (cursor + frame).checked_sub(reach));
            let nearest = candidates
                .filter(|&frame| frame >= earliest)
                .min_by_key(|frame| frame.abs_diff(cursor));
            let beat = nearest.unwrap_or(cursor);
            beats.extend((beat < values.len()).then_some(beat));
            (cursor, earliest) = (beat + period, beat + search.shortest);
        }
        beats.into()
    }
}

/// The best chain of beats, each the weighted maximum near one period after the last.
fn align(values: &[f32], period: usize) -> Vec<usize> {
    let reach = ((LOOK_ASIDE * period as f64) as usize).max(1);
    let (weights, around) = (hamming(2 * reach), padded(reach, values, reach));
    let snap = |predicted: usize| match first_best(
        around[predicted..]
            .iter()
            .zip(&weights)
            .map(|(value, weight)| value * weight),
    ) {
        Some((offset, _)) if offset > 0 => predicted + offset - reach,
        _ => predicted,
    };
    let chain = |start: usize| {
        let first = (start < values.len()).then(|| snap(start));
        std::iter::successors(first, |beat| {
            (beat + period < values.len()).then(|| snap(beat + period))
        })
    };
    // Chains soon merge, so the sum from each beat onwards is kept.
    let mut onwards = vec![f64::NAN; values.len()];
    let mut new_beats = Vec::new();
    let totals = (0..period).map(|start| {
        let mut total = 0.0;
        for beat in chain(start) {
            if !onwards[beat].is_nan() {
                total = onwards[beat];
                break;
            }
            new_beats.push(beat);
        }
        for beat in new_beats.drain(..).rev() {
            total += f64::from(values[beat]);
            onwards[beat] = total;
        }
        total
    });
    first_best(totals).map_or_else(Vec::new, |(start, _)| chain(start).collect())
}

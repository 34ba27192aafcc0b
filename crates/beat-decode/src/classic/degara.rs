//! Degara's beat HMM, given the path of the period.

use super::{
    held::{Found, Held, Search, whole_input_decoder},
    periods::Periods,
    signal::first_best,
};

/// The spread of an interval around the period, in seconds.
const SIGMA: f64 = 0.025;
/// The probability of a beat at the largest activation.
const CEILING: f32 = 0.99;
/// Stands in for smaller activations, as a share of the mean, so that a rest can be crossed.
const FLOOR: f32 = 0.01;

/// Davies' HMM of the beat period, then Degara's HMM of the beats. 48 to 208 BPM by default.
///
/// It was made for onset functions, and is the decoder of the multi-feature committee.
#[derive(Debug, Clone, Default)]
pub struct Degara {
    held: Held,
}

whole_input_decoder!(Degara, [48.0, 208.0]);

impl Degara {
    /// The HMM counts frames since the last beat, so only the beats themselves need a score.
    fn find(&self, values: &[f32], search: &Search) -> Found {
        let periods = Periods::new(values, search);
        let sigma = (SIGMA * search.spec.fps).max(0.5);
        let reach = (4.0 * sigma).ceil() as usize;
        let costs: Vec<f64> = (0..=2 * reach)
            .map(|n| 0.5 * (n.abs_diff(reach) as f64 / sigma).powi(2))
            .collect();
        // The best earlier beat for one at `frame`, and the score that it brings.
        let best_before = |scores: &[f64], frame: usize| {
            let period = periods.at(frame);
            let first = frame.saturating_sub(period + reach);
            let end =
                (frame + 1).saturating_sub(period.saturating_sub(reach).max(period.div_ceil(2)));
            let options = scores[first..end]
                .iter()
                .zip(costs.get(first + period + reach - frame..)?);
            let (offset, score) = first_best(options.map(|(score, cost)| score - cost))?;
            // Within the first period, a beat may be the first.
            (frame >= period || score > 0.0).then_some((first + offset, score))
        };
        let mut scores = log_odds(values);
        for frame in 0..scores.len() {
            scores[frame] += best_before(&scores, frame).map_or(0.0, |(_, score)| score);
        }
        let tail = scores.len().saturating_sub(periods.at(scores.len() - 1));
        let last = first_best(&scores[tail..]).map(|(offset, _)| tail + offset);
        let earlier = |&frame: &usize| best_before(&scores, frame).map(|(frame, _)| frame);
        let mut beats: Vec<usize> = std::iter::successors(last, earlier).collect();
        beats.reverse();
        beats.into()
    }
}

/// The log odds of a beat at each frame, against those at the mean activation. Without that
/// reference every beat would cost something, and intervals would stretch to save beats.
fn log_odds(values: &[f32]) -> Vec<f64> {
    let scale = CEILING / values.iter().copied().fold(0.0, f32::max);
    let mean =
        (values.iter().map(|&value| f64::from(value)).sum::<f64>() / values.len() as f64) as f32;
    let odds = |value: f32| value * scale / (1.0 - value * scale);
    values
        .iter()
        .map(|value| f64::from((odds(value.max(FLOOR * mean)) / odds(mean)).ln()))
        .collect()
}

//! Metrics that count beats near annotations.

use crate::{Result, times};

const F_WINDOW: f64 = 0.07;
const CEMGIL_SIGMA: f64 = 0.04;
const P_SCORE_RATE: f64 = 100.0;
const P_SCORE_WINDOW: f64 = 0.2;

/// The F-measure of the best one-to-one matching within ±70 ms; 0 if either list is empty.
pub fn f_measure(reference: &[f64], estimate: &[f64]) -> Result<f64> {
    times::check(reference, estimate)?;
    let mut unmatched = reference.iter().peekable();
    // All windows are equally wide, so taking the earliest match is optimal.
    let hits = estimate.iter().filter(|&&time| {
        while unmatched.next_if(|&&beat| beat < time - F_WINDOW).is_some() {}
        unmatched
            .next_if(|&&beat| beat <= time + F_WINDOW)
            .is_some()
    });
    Ok(2.0 * hits.count() as f64 / (reference.len() + estimate.len()).max(1) as f64)
}

/// Cemgil's accuracy.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Cemgil {
    /// Against the annotations as they are.
    pub annotated: f64,
    /// The best against those, their off-beats, and double and half tempo.
    pub best_level: f64,
}

/// Weighs each annotation's nearest beat by a 40 ms Gaussian; 0 if either list is empty.
pub fn cemgil(reference: &[f64], estimate: &[f64]) -> Result<Cemgil> {
    times::check(reference, estimate)?;
    if estimate.is_empty() {
        return Ok(Cemgil::default());
    }
    let accuracy = |reference: &[f64]| {
        let sum = times::nearest(reference, estimate)
            .map(|(time, index)| (time - estimate[index]) / CEMGIL_SIGMA)
            .fold(0.0, |sum, error| sum + (-0.5 * error * error).exp());
        2.0 * sum / (reference.len() + estimate.len()) as f64
    };
    let annotated = accuracy(reference);
    let others = times::other_levels(reference).map(|level| accuracy(&level));
    Ok(Cemgil {
        annotated,
        best_level: others.into_iter().fold(annotated, f64::max),
    })
}

/// McKinney's P-score: pairs within a fifth of the median beat, over the longer list's length.
///
/// It is 0 unless both lists have two beats.
pub fn p_score(reference: &[f64], estimate: &[f64]) -> Result<f64> {
    times::check(reference, estimate)?;
    if reference.len() < 2 || estimate.len() < 2 {
        return Ok(0.0);
    }
    let start = reference[0].min(estimate[0]);
    let [annotated, found] = [reference, estimate].map(|times| {
        let mut ticks: Vec<f64> = times
            .iter()
            .map(|time| ((time - start) * P_SCORE_RATE).ceil())
            .collect();
        ticks.dedup();
        ticks
    });
    let Some(gap) = times::median_gap(&annotated) else {
        return Ok(0.0);
    };
    let window = (P_SCORE_WINDOW * gap).round_ties_even();
    let (mut first, mut end, mut pairs) = (0, 0, 0);
    for tick in found {
        first += annotated[first..]
            .iter()
            .take_while(|&&other| other < tick - window)
            .count();
        end += annotated[end..]
            .iter()
            .take_while(|&&other| other <= tick + window)
            .count();
        pairs += (end - first) as u64;
    }
    Ok(pairs as f64 / reference.len().max(estimate.len()) as f64)
}

//! Metrics that reward unbroken runs of correct beats.

use crate::{Result, times};

const CONTINUITY_TOLERANCE: f64 = 0.175;
const GOTO_WORST_ERROR: f64 = 0.35;
const GOTO_MEAN_ERROR: f64 = 0.2;
const GOTO_DEVIATION: f64 = 0.2;

/// The shares of beats that are right in both phase and period.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Continuity {
    /// The longest run at the annotated level.
    pub cml_c: f64,
    /// All such beats at the annotated level.
    pub cml_t: f64,
    /// The longest run, also allowing off-beats and double or half tempo.
    pub aml_c: f64,
    /// All such beats, at the best of those levels.
    pub aml_t: f64,
}

/// The continuity scores, with a tolerance of 17.5 %; 0 unless both lists have two beats.
pub fn continuity(reference: &[f64], estimate: &[f64]) -> Result<Continuity> {
    times::check(reference, estimate)?;
    let (cml_c, cml_t) = longest_and_total(reference, estimate);
    let mut scores = Continuity {
        cml_c,
        cml_t,
        aml_c: cml_c,
        aml_t: cml_t,
    };
    for level in times::other_levels(reference) {
        let (longest, total) = longest_and_total(&level, estimate);
        scores.aml_c = scores.aml_c.max(longest);
        scores.aml_t = scores.aml_t.max(total);
    }
    Ok(scores)
}

fn longest_and_total(reference: &[f64], estimate: &[f64]) -> (f64, f64) {
    if reference.len() < 2 || estimate.len() < 2 {
        return (0.0, 0.0);
    }
    let (mut run, mut longest, mut total, mut credited) = (0u64, 0, 0u64, None);
    for (index, (time, nearest)) in times::nearest(estimate, reference).enumerate() {
        let forward = usize::from(index == 0 || nearest == 0);
        let interval = |times: &[f64], at: usize| {
            let end = (at + forward).min(times.len() - 1);
            times[end] - times[end - 1]
        };
        let period = interval(reference, nearest);
        let correct = credited != Some(nearest)
            && (time - reference[nearest]).abs() / period < CONTINUITY_TOLERANCE
            && (1.0 - interval(estimate, index) / period).abs() < CONTINUITY_TOLERANCE;
        if correct {
            (run, total, credited) = (run + 1, total + 1, Some(nearest));
            longest = longest.max(run);
        } else {
            run = 0;
        }
    }
    let count = reference.len().max(estimate.len()) as f64;
    (longest as f64 / count, total as f64 / count)
}

/// Goto's score: 1 if a quarter of the annotations are tracked in one accurate run, else 0.
pub fn goto(reference: &[f64], estimate: &[f64]) -> Result<f64> {
    times::check(reference, estimate)?;
    let errors = goto_errors(reference, estimate);
    let run = goto_run(&errors);
    let count = run.len() as f64;
    let mean = run.iter().sum::<f64>() / count;
    let variance = run.iter().map(|error| (error - mean).powi(2)).sum::<f64>() / (count - 1.0);
    let mean_size = run.iter().map(|error| error.abs()).sum::<f64>() / count;
    Ok(f64::from(
        mean_size < GOTO_MEAN_ERROR && variance.sqrt() < GOTO_DEVIATION,
    ))
}

/// Each annotation's offset in half-intervals, or 1 unless exactly one beat is in its span.
fn goto_errors(reference: &[f64], estimate: &[f64]) -> Vec<f64> {
    let mut errors = vec![1.0; reference.len()];
    let mut first = 0;
    for (error, around) in errors.iter_mut().skip(1).zip(reference.windows(3)) {
        let beat = around[1];
        let (before, after) = (0.5 * (beat - around[0]), 0.5 * (around[2] - beat));
        first += estimate[first..]
            .iter()
            .take_while(|&&time| time < beat - before)
            .count();
        let mut inside = estimate[first..]
            .iter()
            .take_while(|&&time| time < beat + after);
        if let (Some(&time), None) = (inside.next(), inside.next()) {
            *error = (time - beat) / if time < beat { before } else { after };
        }
    }
    errors
}

/// The errors that are judged. Their ends are mir_eval's, which keeps the bad beats on both sides.
fn goto_run(errors: &[f64]) -> &[f64] {
    let bad: Vec<usize> = (0..errors.len())
        .filter(|&index| errors[index].abs() > GOTO_WORST_ERROR)
        .collect();
    if bad.len() < 3 {
        return errors
            .get(1..errors.len().saturating_sub(2))
            .unwrap_or_default();
    }
    let first_widest = bad.windows(2).rev().max_by_key(|pair| pair[1] - pair[0]);
    match first_widest {
        Some(&[start, end]) if 4 * (end - start - 1) > errors.len() - 2 => &errors[start..=end],
        _ => &[],
    }
}

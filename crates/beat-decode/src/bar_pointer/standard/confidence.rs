//! How likely each beat is to be right: a logistic model of clues from its neighbourhood.

use super::step::Step;
use super::tuning::Tuning;
use crate::moving;

/// Beats to each side that make the neighbourhood.
const REACH: usize = 12;
/// A change of interval, as a logarithm, from which a beat is simply out of step.
const MAX_STUMBLE: f64 = 0.25;

/// From 0 to 1 for each of the kept steps.
pub(super) fn of(steps: &[Step], tuning: &Tuning) -> Vec<f32> {
    (clues(steps).iter().zip(steps))
        .map(|(clues, step)| {
            let odds: f32 = clues
                .iter()
                .zip(tuning.confidence)
                .map(|(clue, weight)| clue * weight)
                .sum();
            if step.anchored {
                1.0
            } else {
                1.0 / (1.0 + (-odds).exp())
            }
        })
        .collect()
}

fn clues(steps: &[Step]) -> Vec<[f32; 7]> {
    let nearby = |value: &dyn Fn(usize) -> f32| {
        moving::mean(&(0..steps.len()).map(value).collect::<Vec<_>>(), REACH)
    };
    let explained = nearby(&|n| steps[n].explained + 1e-3);
    let unexplained = nearby(&|n| steps[n].unexplained + 1e-3);
    let relative = |n: usize| ((steps[n].explained + 1e-3) / explained[n] + 0.05).ln();
    let evenness = nearby(&relative);
    let contrast = nearby(&|n| ((steps[n].on_beat + 1e-3) / (steps[n].around + 1e-3) + 0.1).ln());
    let stumbles = nearby(&|n| match steps.get(n.wrapping_sub(1)..n + 2) {
        Some([a, b, c]) => ((c.time - b.time) / (b.time - a.time))
            .ln()
            .abs()
            .min(MAX_STUMBLE) as f32,
        _ => 0.0,
    });
    (0..steps.len())
        .map(|n| {
            let share = unexplained[n] / (explained[n] + unexplained[n]);
            [
                1.0,
                relative(n),
                explained[n].ln(),
                (share + 0.02).ln(),
                evenness[n],
                contrast[n],
                (stumbles[n] + 0.01).ln(),
            ]
        })
        .collect()
}

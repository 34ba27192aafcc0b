//! The beat intervals and tempo changes of Krebs, Böck and Widmer's state space.

use super::fixed::{Fixed, from_log};
use crate::bar_pointer::page::Score;

/// Target tempi that the kernel scores together, so that each source is loaded once for all.
pub(super) const TILE: usize = 4;
/// How fast the probability of a tempo change falls with its size.
const STIFFNESS: f64 = 100.0;

/// The changes that lead to [`TILE`] neighbouring tempi.
#[derive(Debug, Clone)]
pub(super) struct Band {
    /// The first tempo that leads to any of them.
    pub(super) first: usize,
    /// Log-probabilities, from each tempo from `first` on.
    pub(super) weights: Vec<[Fixed; TILE]>,
}

#[derive(Debug, Clone)]
pub(super) struct Tempi {
    /// Frames in a beat, rising.
    pub(super) intervals: Vec<usize>,
    pub(super) bands: Vec<Band>,
}

impl Tempi {
    /// Intervals from `shortest` to `longest` frames: all of them, or about `count`, log-spaced.
    pub(super) fn new(shortest: f64, longest: f64, count: Option<usize>) -> Self {
        let intervals = intervals(shortest.max(2.0), longest.max(2.0), count);
        let changes: Vec<_> = intervals
            .iter()
            .map(|&from| changes(from, &intervals))
            .collect();
        let bands = (0..intervals.len())
            .step_by(TILE)
            .map(|target| {
                let tile = |row: &Vec<Fixed>| -> [Fixed; TILE] {
                    std::array::from_fn(|n| {
                        row.get(target + n).copied().unwrap_or(Fixed::IMPOSSIBLE)
                    })
                };
                let reaches =
                    |row: &Vec<Fixed>| tile(row).iter().any(|weight| weight.is_possible());
                let first = changes.iter().take_while(|row| !reaches(row)).count();
                let weights = changes[first..]
                    .iter()
                    .take_while(|row| reaches(row))
                    .map(tile)
                    .collect();
                Band { first, weights }
            })
            .collect();
        Self { intervals, bands }
    }

    /// The number of tempi, rounded up to whole tiles.
    pub(super) fn rows(&self) -> usize {
        self.bands.len() * TILE
    }

    /// Each tempo that may precede `target`, with the log-probability of the change.
    pub(super) fn sources(&self, target: usize) -> impl Iterator<Item = (usize, Fixed)> {
        let band = &self.bands[target / TILE];
        (band.first..).zip(band.weights.iter().map(move |tile| tile[target % TILE]))
    }
}

fn intervals(shortest: f64, longest: f64, count: Option<usize>) -> Vec<usize> {
    let round = |frames: f64| frames.round_ties_even() as usize;
    let all: Vec<usize> = (round(shortest)..=round(longest)).collect();
    let Some(count) = count.filter(|&count| count < all.len()) else {
        return all;
    };
    let spaced = |points: usize| {
        let step = (longest / shortest).log2() / (points - 1) as f64;
        let mut intervals: Vec<usize> = (0..points)
            .map(|n| round((shortest.log2() + n as f64 * step).exp2()))
            .collect();
        intervals.dedup();
        intervals
    };
    (count..)
        .map(spaced)
        .find(|intervals| intervals.len() >= count)
        .unwrap_or(all)
}

/// The log-probability of each interval after one of `from` frames.
fn changes(from: usize, intervals: &[usize]) -> Vec<Fixed> {
    let weight = |&to: &usize| {
        let weight = (-STIFFNESS * (to as f64 / from as f64 - 1.0).abs()).exp();
        if weight > f64::EPSILON { weight } else { 0.0 }
    };
    let total: f64 = intervals.iter().map(weight).sum();
    intervals
        .iter()
        .map(|to| from_log((weight(to) / total).ln() as f32))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn state_counts_are_the_published_ones() {
        let states = |fps: f64, count| -> usize {
            Tempi::new(60.0 * fps / 215.0, 60.0 * fps / 55.0, count)
                .intervals
                .iter()
                .sum()
        };
        assert_eq!(states(100.0, None), 5617);
        assert_eq!(states(100.0, Some(60)), 3719);
        assert_eq!(states(50.0, Some(60)), 1449);
    }
}

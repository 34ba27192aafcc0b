//! Paired tests between two sets of scores of the same clips.

use std::collections::BTreeMap;

use crate::{BeatScores, scores::mean};

/// How scores differ from a baseline's on the same clips.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Comparison {
    /// How many clips were compared.
    pub clips: usize,
    /// The baseline's means.
    pub baseline: BeatScores,
    /// The other side's means.
    pub scores: BeatScores,
    /// For each of [`BeatScores::NAMES`], the mean difference over its standard error.
    ///
    /// With 30 clips or more, a value beyond ±1.96 is significant at 5 %, or below -1.64 when only
    /// a loss is in question. `None` with one clip, or if every clip changed by the same amount.
    pub z: BTreeMap<&'static str, Option<f64>>,
    /// The mean of those, which is what Strutt reports.
    pub mean_z: Option<f64>,
}

impl Comparison {
    /// Compares pairs of a baseline's scores and another's, one pair for each clip.
    pub fn new(pairs: &[(BeatScores, BeatScores)]) -> Self {
        let z_of = |metric: usize| {
            let differences = pairs
                .iter()
                .map(|(baseline, other)| other.values()[metric] - baseline.values()[metric]);
            let change = mean(differences.clone()).filter(|_| pairs.len() > 1)?;
            let spread = mean(differences.map(|difference| (difference - change).powi(2)))?;
            let error = (spread / (pairs.len() - 1) as f64).sqrt();
            // Smaller values are rounding.
            if error > 1e-12 {
                Some(change / error)
            } else {
                (change.abs() < 1e-12).then_some(0.0)
            }
        };
        let z: BTreeMap<_, _> = BeatScores::NAMES
            .into_iter()
            .enumerate()
            .map(|(metric, name)| (name, z_of(metric)))
            .collect();
        Self {
            clips: pairs.len(),
            baseline: BeatScores::mean(pairs.iter().map(|pair| &pair.0)),
            scores: BeatScores::mean(pairs.iter().map(|pair| &pair.1)),
            mean_z: mean(z.values().flatten().copied()),
            z,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn z_is_the_paired_statistic() {
        let with = |f_measure| BeatScores {
            f_measure,
            ..BeatScores::default()
        };
        let pairs = [(0.9, 0.8), (0.5, 0.3), (0.7, 0.4)].map(|(a, b)| (with(a), with(b)));
        let comparison = Comparison::new(&pairs);
        // A mean of -0.2 with a standard deviation of 0.1.
        assert!((comparison.z["f_measure"].unwrap() + 2.0 * 3f64.sqrt()).abs() < 1e-9);
        assert_eq!(comparison.z["goto"], Some(0.0));
        assert_eq!(Comparison::new(&pairs[..1]).mean_z, None);
    }
}

//! Mutual agreement among trackers, which needs no annotations (Zapata, Davies and Gómez 2012).

use crate::{Result, continuity, information_gain, scores::mean};

/// A change between consecutive intervals of this share or more is wholly irregular.
const IRREGULAR: f64 = 0.2;

/// How alike two lists of beats are, from 0 to 1. Every measure is symmetric, and is 0 unless both
/// lists have two beats.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Agreement {
    /// [`information_gain`]. Times log₂ 41 it is in bits, as the paper reports it.
    #[default]
    InformationGain,
    /// AMLt, averaged over both directions.
    AmlT,
    /// The mean of the two above.
    Both,
    /// Information gain times the geometric mean of the two lists' regularity.
    ///
    /// This definition is our own, not the paper's. Regularity is 1 for equal intervals, and each
    /// change from one interval to the next costs its part of that in full from 20 % up.
    Regularity,
}

/// The outcome of a vote among lists of beats.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Vote {
    /// The index of the list that agrees most with the others; on ties, the first that has beats.
    pub winner: usize,
    /// The mean agreement over all pairs; `None` for a single list.
    pub mean_agreement: Option<f64>,
}

impl Agreement {
    /// The agreement of two ordered lists of times.
    pub fn between(self, first: &[f64], second: &[f64]) -> Result<f64> {
        let gain = || information_gain(first, second);
        let aml_t = || -> Result<f64> {
            Ok(0.5 * (continuity(first, second)?.aml_t + continuity(second, first)?.aml_t))
        };
        Ok(match self {
            Self::InformationGain => gain()?,
            Self::AmlT => aml_t()?,
            Self::Both => 0.5 * (gain()? + aml_t()?),
            Self::Regularity => gain()? * (regularity(first) * regularity(second)).sqrt(),
        })
    }

    /// Compares every pair of lists; `None` if there is no list.
    ///
    /// ```
    /// let steady: Vec<f64> = (0..40).map(|n| 0.5 * f64::from(n)).collect();
    /// let lost: Vec<f64> = (0..40).map(|n| 0.437 * f64::from(n)).collect();
    /// let vote = beat_eval::Agreement::default().vote(&[&lost, &steady, &steady])?.unwrap();
    /// assert_eq!(vote.winner, 1);
    /// assert!((0.33..0.5).contains(&vote.mean_agreement.unwrap()));
    /// # Ok::<(), beat_eval::Error>(())
    /// ```
    pub fn vote(self, lists: &[impl AsRef<[f64]>]) -> Result<Option<Vote>> {
        let (mut support, mut pairs) = (vec![0.0; lists.len()], Vec::new());
        for second in 1..lists.len() {
            for first in 0..second {
                let agreement = self.between(lists[first].as_ref(), lists[second].as_ref())?;
                support[first] += agreement;
                support[second] += agreement;
                pairs.push(agreement);
            }
        }
        let standing = |index: usize| (support[index], !lists[index].as_ref().is_empty());
        let winner = (0..lists.len()).reduce(|best, next| {
            if standing(next) > standing(best) {
                next
            } else {
                best
            }
        });
        Ok(winner.map(|winner| Vote {
            winner,
            mean_agreement: mean(pairs),
        }))
    }
}

fn regularity(times: &[f64]) -> f64 {
    let change = |three: &[f64]| ((three[2] - three[1]) / (three[1] - three[0]) - 1.0).abs();
    1.0 - mean(
        times
            .windows(3)
            .map(|three| (change(three) / IRREGULAR).min(1.0)),
    )
    .unwrap_or(0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn measures_differ_in_what_they_forgive() {
        let even: Vec<f64> = (0..40).map(f64::from).collect();
        let limping: Vec<f64> = (0..40)
            .map(|n| f64::from(n) + 0.2 * f64::from(n % 2))
            .collect();
        let halved: Vec<f64> = even.iter().copied().step_by(2).collect();
        let agree = |measure: Agreement, a: &[f64], b: &[f64]| measure.between(a, b).unwrap();
        assert_eq!(
            agree(Agreement::AmlT, &even, &halved),
            agree(Agreement::AmlT, &halved, &even)
        );
        assert!(
            agree(Agreement::AmlT, &even, &halved) > 0.98
                && agree(Agreement::InformationGain, &even, &halved) < 0.85
        );
        assert!(
            agree(Agreement::Both, &limping, &limping) > 0.99
                && agree(Agreement::Regularity, &limping, &limping) < 0.01
        );
        assert!(agree(Agreement::Regularity, &even, &even) > 0.99);
    }

    #[test]
    fn a_list_with_beats_wins_a_tie() {
        let vote = Agreement::default()
            .vote(&[vec![], vec![1.0, 2.0]])
            .unwrap();
        assert_eq!(
            vote,
            Some(Vote {
                winner: 1,
                mean_agreement: Some(0.0)
            })
        );
    }
}

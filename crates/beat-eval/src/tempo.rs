//! Tempo metrics. Tempi are in beats per minute.

use crate::{Error, Result, times};

const ACCURACY_TOLERANCE: f64 = 0.04;
const MIREX_TOLERANCE: f64 = 0.08;

/// Whether a tempo is right.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct TempoAccuracy {
    /// Accuracy 1: within 4 % of the reference.
    pub exact: bool,
    /// Accuracy 2: within 4 % of the reference times 1, 2, 3, 1/2 or 1/3.
    pub any_level: bool,
}

/// Judges one tempo. A reference of 0 is never met.
pub fn tempo_accuracy(reference: f64, estimate: f64) -> TempoAccuracy {
    let meets = |factor: f64| within(ACCURACY_TOLERANCE, reference * factor, estimate);
    TempoAccuracy {
        exact: meets(1.0),
        any_level: [1.0, 2.0, 3.0, 0.5, 1.0 / 3.0].into_iter().any(meets),
    }
}

/// The two tempi that listeners tapped to a piece.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct TempoPair {
    /// One of them may be 0, for none.
    pub bpm: [f64; 2],
    /// The share of listeners who chose the first.
    pub weight: f64,
}

/// The MIREX tempo scores.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct TempoScore {
    /// The summed weight of the reference tempi that were found.
    pub p_score: f64,
    /// Whether either was found.
    pub one_correct: bool,
    /// Whether both were found.
    pub both_correct: bool,
}

/// Scores two estimates with a tolerance of 8 %, as `mir_eval.tempo.evaluate` does.
pub fn tempo_score(reference: TempoPair, estimate: [f64; 2]) -> Result<TempoScore> {
    let TempoPair { bpm, weight } = reference;
    let usable = bpm
        .iter()
        .chain(&estimate)
        .all(|tempo| (0.0..f64::INFINITY).contains(tempo));
    if !(usable && bpm != [0.0; 2] && (0.0..=1.0).contains(&weight)) {
        return Err(Error::Setting(format!(
            "cannot score tempi {estimate:?} against {bpm:?} with weight {weight}; \
             give tempi from 0 up, a reference above 0, and a weight from 0 to 1"
        )));
    }
    let [first, second] = bpm.map(|bpm| {
        estimate
            .iter()
            .any(|&found| within(MIREX_TOLERANCE, bpm, found))
    });
    Ok(TempoScore {
        p_score: weight * f64::from(first) + (1.0 - weight) * f64::from(second),
        one_correct: first || second,
        both_correct: first && second,
    })
}

fn within(tolerance: f64, reference: f64, estimate: f64) -> bool {
    reference > 0.0 && (reference - estimate).abs() / reference <= tolerance
}

/// The prevailing tempo of ordered beats. The median alone would keep the frame rate's rounding.
pub(crate) fn prevailing_bpm(times: &[f64]) -> Option<f64> {
    let median = times::median_gap(times).filter(|&gap| gap > 0.0)?;
    let gaps = times.windows(2).map(|pair| pair[1] - pair[0]);
    let usual = gaps.filter(|gap| (gap / median - 1.0).abs() < 0.15);
    let (count, sum) = usual.fold((1.0, median), |(count, sum), gap| (count + 1.0, sum + gap));
    Some(60.0 * count / sum)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn levels_count_only_for_the_second_accuracy() {
        let judge = |bpm| tempo_accuracy(120.0, bpm);
        assert!(judge(124.0).exact && !judge(126.0).any_level && !judge(f64::NAN).any_level);
        assert!(
            [40.0, 61.0, 240.0, 355.0]
                .into_iter()
                .all(|bpm| judge(bpm).any_level && !judge(bpm).exact)
        );
    }

    #[test]
    fn each_reference_tempo_earns_its_weight() {
        let pair = TempoPair {
            bpm: [60.0, 120.0],
            weight: 0.25,
        };
        let score = tempo_score(pair, [129.0, 180.0]).unwrap();
        assert_eq!(
            (score.p_score, score.one_correct, score.both_correct),
            (0.75, true, false)
        );
        assert!(
            tempo_score(
                TempoPair {
                    weight: 2.0,
                    ..pair
                },
                [60.0, 120.0]
            )
            .is_err()
        );
    }
}

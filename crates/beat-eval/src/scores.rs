//! All the scores of a file, and of a data set.

use beat_core::Beat;

use crate::{
    Error, Result, cemgil, continuity, f_measure, goto, information::ErrorHistogram,
    information_gain, p_score, tempo::prevailing_bpm, tempo_accuracy, times,
};

/// The seconds at the start of a file that mir_eval and most papers leave out.
pub const STANDARD_SKIP: f64 = 5.0;

/// The scores of `mir_eval.beat.evaluate`. 1 is perfect.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct BeatScores {
    /// See [`f_measure`].
    pub f_measure: f64,
    /// See [`cemgil`].
    pub cemgil: f64,
    /// Cemgil's accuracy at the best metrical level.
    pub cemgil_best_level: f64,
    /// See [`goto`].
    pub goto: f64,
    /// See [`p_score`].
    pub p_score: f64,
    /// The longest correct run; see [`continuity`].
    pub cml_c: f64,
    /// All correct beats.
    pub cml_t: f64,
    /// The longest correct run at any metrical level.
    pub aml_c: f64,
    /// All correct beats at any metrical level.
    pub aml_t: f64,
    /// See [`information_gain`].
    pub information_gain: f64,
}

impl BeatScores {
    /// The names of the nine metrics that studies report, in the order of [`BeatScores::values`].
    pub const NAMES: [&str; 9] = [
        "f_measure",
        "cemgil",
        "goto",
        "p_score",
        "cml_c",
        "cml_t",
        "aml_c",
        "aml_t",
        "information_gain",
    ];

    /// Scores two ordered lists of times, leaving out the beats before `skip` seconds.
    pub fn new(reference: &[f64], estimate: &[f64], skip: f64) -> Result<Self> {
        times::check(reference, estimate)?;
        if !(0.0..f64::INFINITY).contains(&skip) {
            return Err(Error::Setting(format!(
                "cannot skip {skip} s; give a time from 0 on"
            )));
        }
        let (reference, estimate) = (times::from(reference, skip), times::from(estimate, skip));
        let (cemgil, continuity) = (
            cemgil(reference, estimate)?,
            continuity(reference, estimate)?,
        );
        Ok(Self {
            f_measure: f_measure(reference, estimate)?,
            cemgil: cemgil.annotated,
            cemgil_best_level: cemgil.best_level,
            goto: goto(reference, estimate)?,
            p_score: p_score(reference, estimate)?,
            cml_c: continuity.cml_c,
            cml_t: continuity.cml_t,
            aml_c: continuity.aml_c,
            aml_t: continuity.aml_t,
            information_gain: information_gain(reference, estimate)?,
        })
    }

    /// The nine metrics of [`BeatScores::NAMES`].
    pub fn values(&self) -> [f64; 9] {
        [
            self.f_measure,
            self.cemgil,
            self.goto,
            self.p_score,
            self.cml_c,
            self.cml_t,
            self.aml_c,
            self.aml_t,
            self.information_gain,
        ]
    }

    /// The mean of each score; all 0 when there are none.
    pub fn mean<'a>(scores: impl IntoIterator<Item = &'a Self, IntoIter: Clone>) -> Self {
        let scores = scores.into_iter();
        let of = |score: fn(&Self) -> f64| mean(scores.clone().map(score)).unwrap_or(0.0);
        Self {
            f_measure: of(|s| s.f_measure),
            cemgil: of(|s| s.cemgil),
            cemgil_best_level: of(|s| s.cemgil_best_level),
            goto: of(|s| s.goto),
            p_score: of(|s| s.p_score),
            cml_c: of(|s| s.cml_c),
            cml_t: of(|s| s.cml_t),
            aml_c: of(|s| s.aml_c),
            aml_t: of(|s| s.aml_t),
            information_gain: of(|s| s.information_gain),
        }
    }
}

/// Every score of one file, or their means over a data set.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Scores {
    /// The scores of the beat times.
    #[cfg_attr(feature = "serde", serde(flatten))]
    pub beats: BeatScores,
    /// Davies' information gain D, in bits from 0 to log₂ 40, as madmom computes it.
    pub d: f64,
    /// The F-measure of the downbeats; `None` if the reference marks none.
    pub downbeat_f_measure: Option<f64>,
    /// 1 if the tempo of the beats is within 4 % of the reference's, else 0; `None` if that has none.
    pub tempo_accuracy_1: Option<f64>,
    /// As `tempo_accuracy_1`, also allowing factors of 2 and 3.
    pub tempo_accuracy_2: Option<f64>,
    #[cfg_attr(feature = "serde", serde(skip))]
    errors: ErrorHistogram,
}

/// Scores one file, leaving out the beats before `skip` seconds; see [`STANDARD_SKIP`].
///
/// An empty estimate scores 0 throughout. The tempi are those of all the beats, skipped or not.
///
/// ```
/// use beat_core::Beat;
///
/// let beat = |n: u8, shift: u8| Beat::at(f64::from(n) / 2.0).with_position((n + shift) % 4 + 1);
/// let truth: Vec<Beat> = (0..40).map(|n| beat(n, 0)).collect();
/// let found: Vec<Beat> = (0..40).map(|n| beat(n, 2)).collect(); // Half a bar out.
/// let scores = beat_eval::evaluate(&truth, &found, beat_eval::STANDARD_SKIP)?;
/// assert_eq!((scores.beats.f_measure, scores.downbeat_f_measure), (1.0, Some(0.0)));
/// # Ok::<(), beat_eval::Error>(())
/// ```
pub fn evaluate(reference: &[Beat], estimate: &[Beat], skip: f64) -> Result<Scores> {
    let times_where = |keep: fn(&&Beat) -> bool| {
        [reference, estimate].map(|beats| {
            beats
                .iter()
                .filter(keep)
                .map(|beat| beat.time)
                .collect::<Vec<_>>()
        })
    };
    let [annotated, found] = times_where(|_| true);
    let beats = BeatScores::new(&annotated, &found, skip)?;
    let errors = ErrorHistogram::new(times::from(&annotated, skip), times::from(&found, skip));
    let tempo = prevailing_bpm(&annotated)
        .map(|bpm| tempo_accuracy(bpm, prevailing_bpm(&found).unwrap_or(0.0)));
    let [annotated_bars, found_bars] = times_where(|beat| beat.is_downbeat());
    let downbeats = f_measure(
        times::from(&annotated_bars, skip),
        times::from(&found_bars, skip),
    )?;
    Ok(Scores {
        beats,
        d: errors.bits(),
        downbeat_f_measure: (!annotated_bars.is_empty()).then_some(downbeats),
        tempo_accuracy_1: tempo.map(|tempo| tempo.exact.into()),
        tempo_accuracy_2: tempo.map(|tempo| tempo.any_level.into()),
        errors,
    })
}

/// The scores of a data set.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Overall {
    /// How many files were scored.
    pub files: usize,
    /// The mean of each score, over the files that have it.
    #[cfg_attr(feature = "serde", serde(flatten))]
    pub mean: Scores,
    /// The global information gain Dg: D of all the files' errors together, in bits.
    pub dg: f64,
}

impl Overall {
    /// Sums up files, each with the same weight.
    pub fn new<'a>(files: impl IntoIterator<Item = &'a Scores, IntoIter: Clone>) -> Self {
        let files = files.into_iter();
        let of = |score: fn(&Scores) -> Option<f64>| mean(files.clone().filter_map(score));
        let errors = files
            .clone()
            .fold(ErrorHistogram::EMPTY, |sum, file| sum.merged(&file.errors));
        let mean = Scores {
            beats: BeatScores::mean(files.clone().map(|file| &file.beats)),
            d: of(|file| Some(file.d)).unwrap_or(0.0),
            downbeat_f_measure: of(|file| file.downbeat_f_measure),
            tempo_accuracy_1: of(|file| file.tempo_accuracy_1),
            tempo_accuracy_2: of(|file| file.tempo_accuracy_2),
            errors,
        };
        Self {
            files: files.count(),
            mean,
            dg: errors.bits(),
        }
    }
}

pub(crate) fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (count, sum) = values
        .into_iter()
        .fold((0.0, 0.0), |(count, sum), value| (count + 1.0, sum + value));
    (count > 0.0).then(|| sum / count)
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*};

    use super::*;

    fn beats(times: impl IntoIterator<Item = f64>) -> Vec<Beat> {
        times.into_iter().map(Beat::at).collect()
    }

    fn grid(start: f64, period: f64, count: u32) -> Vec<f64> {
        (0..count).map(|n| start + period * f64::from(n)).collect()
    }

    #[test]
    fn scores_equal_mir_eval() {
        let wobbly: Vec<f64> = (0..60)
            .map(|n| 0.2 + 0.5 * f64::from(n) + 0.011 * f64::from(n * n % 7))
            .collect();
        let slipping = [grid(0.21, 0.5, 35), grid(17.95, 0.25, 40)].concat();
        // From mir_eval 0.8.2.
        let cases: [(&[f64], &[f64], [f64; 9]); 4] = [
            (
                &wobbly,
                &slipping,
                [
                    0.7826087, 0.6720475, 0.0, 0.6923077, 0.3846154, 0.3846154, 0.3939394,
                    0.3939394, 0.4713529,
                ],
            ),
            (
                &slipping,
                &wobbly,
                [
                    0.7826087, 0.6720477, 0.0, 0.6923077, 0.3846154, 0.3846154, 0.3846154,
                    0.3846154, 0.4713529,
                ],
            ),
            (
                &wobbly,
                &grid(0.47, 0.5, 70),
                [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.8166667, 0.8166667, 0.516045],
            ),
            (
                &[10.1],
                &[10.0],
                [0.0, 0.0439369, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0],
            ),
        ];
        for (reference, estimate, expected) in cases {
            let found = BeatScores::new(reference, estimate, STANDARD_SKIP)
                .unwrap()
                .values();
            assert!(
                found
                    .iter()
                    .zip(expected)
                    .all(|(a, b)| (a - b).abs() < 1e-6),
                "{found:?}"
            );
        }
    }

    #[test]
    fn skipping_changes_the_f_measure() {
        let (reference, estimate) = (
            [1.0, 2.0, 4.0, 6.0, 7.0, 8.1, 10.0],
            [2.0, 4.2, 6.01, 7.02, 8.0, 9.5],
        );
        let f = |skip| {
            BeatScores::new(&reference, &estimate, skip)
                .unwrap()
                .f_measure
        };
        assert_eq!((f(0.0), f(5.0)), (6.0 / 13.0, 0.5));
    }

    #[test]
    fn bad_lists_are_refused() {
        assert!(matches!(
            f_measure(&[2.0, 1.0], &[]),
            Err(Error::Order {
                list: "reference",
                index: 1,
                ..
            })
        ));
        assert!(matches!(
            goto(&[], &[f64::NAN]),
            Err(Error::Time {
                list: "estimate",
                ..
            })
        ));
        assert!(BeatScores::new(&[], &[], f64::NAN).is_err());
    }

    #[test]
    fn a_missing_file_lowers_every_mean() {
        let truth = beats(grid(0.0, 0.5, 72_000));
        let files = [&truth[..], &[]].map(|found| evaluate(&truth, found, STANDARD_SKIP).unwrap());
        let overall = Overall::new(&files);
        assert!(
            overall
                .mean
                .beats
                .values()
                .iter()
                .all(|score| (score - 0.5).abs() < 1e-9)
        );
        assert_eq!(
            (
                overall.mean.tempo_accuracy_1,
                overall.mean.downbeat_f_measure
            ),
            (Some(0.5), None)
        );
        assert!((files[0].d - 40f64.log2()).abs() < 1e-9 && overall.dg < overall.mean.d);
    }

    proptest! {
        // Coarse times make repeats and ties, which divide by zero in the formulas.
        #[test]
        fn every_score_is_finite(mut a in vec(0u8..12, 0..9), mut b in vec(0u8..12, 0..9)) {
            a.sort();
            b.sort();
            let [a, b] = [a, b].map(|list| beats(list.into_iter().map(f64::from)));
            let scores = evaluate(&a, &b, 0.0).unwrap();
            let all = scores.beats.values().into_iter().chain([scores.d]);
            prop_assert!(all.into_iter().all(|score| score.is_finite() && score.is_sign_positive()));
        }
    }
}

//! What the user already knows about a piece.

use std::ops::RangeInclusive;

use crate::{Error, Result};

/// The metrical level wanted, against the one that the decoder would choose.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "lowercase"))]
pub enum Level {
    /// Half as many beats.
    Half,
    /// Twice as many beats.
    Double,
}

/// A moment that the beats must pass through.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Anchor {
    /// Seconds from the start of the input.
    pub time: f64,
    /// Whether the beat there starts a bar.
    pub downbeat: bool,
}

/// Knowledge that steers a decoder. The default leaves everything to it.
///
/// A decoder that cannot honour a hint refuses it in `prepare`; none is silently ignored.
#[derive(Debug, Clone, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(default, deny_unknown_fields))]
pub struct Hints {
    /// The rough tempo, which settles the metrical level.
    pub bpm: Option<f64>,
    /// Slowest tempo considered.
    pub min_bpm: Option<f64>,
    /// Fastest tempo considered.
    pub max_bpm: Option<f64>,
    /// Half or double the tempo that would be found.
    pub level: Option<Level>,
    /// The bar lengths allowed; empty for the decoder's own set.
    pub beats_per_bar: Vec<u8>,
    /// Known beats, in any order.
    pub anchors: Vec<Anchor>,
}

impl Hints {
    /// The tempi that a hint may name.
    pub const BPM: RangeInclusive<f64> = 10.0..=600.0;
    /// The bar lengths that a hint may name.
    pub const BEATS_PER_BAR: RangeInclusive<u8> = 1..=16;

    /// Refuses values out of range, and hints that contradict each other whatever the decoder.
    pub fn check(&self) -> Result<()> {
        let refuse = |text: String| Err(Error::Hints(text));
        let tempi = [
            ("minimum tempo", self.min_bpm),
            ("tempo", self.bpm),
            ("maximum tempo", self.max_bpm),
        ];
        let given: Vec<_> = tempi
            .into_iter()
            .filter_map(|(name, bpm)| Some((name, bpm?)))
            .collect();
        if let Some((name, bpm)) = given.iter().find(|(_, bpm)| !Self::BPM.contains(bpm)) {
            return refuse(format!(
                "the {name} is {bpm} BPM; give one from {} to {}",
                Self::BPM.start(),
                Self::BPM.end()
            ));
        }
        for (&(lower, slow), &(upper, fast)) in given.iter().zip(given.iter().skip(1)) {
            if slow > fast {
                return refuse(format!(
                    "the {lower} ({slow} BPM) is above the {upper} ({fast} BPM); change or drop one of them"
                ));
            }
        }
        if let (Some(bpm), Some(level)) = (self.bpm, self.level) {
            let level = if level == Level::Half {
                "half"
            } else {
                "double"
            };
            return refuse(format!(
                "a tempo ({bpm} BPM) and {level} tempo both set the metrical level; drop one of them"
            ));
        }
        if let Some(length) = self
            .beats_per_bar
            .iter()
            .find(|n| !Self::BEATS_PER_BAR.contains(n))
        {
            return refuse(format!(
                "a bar cannot have {length} beats; give from {} to {}",
                Self::BEATS_PER_BAR.start(),
                Self::BEATS_PER_BAR.end()
            ));
        }
        match self
            .anchors
            .iter()
            .find(|anchor| !(0.0..f64::INFINITY).contains(&anchor.time))
        {
            Some(anchor) => refuse(format!(
                "an anchor is at {} s; give a time from 0 on",
                anchor.time
            )),
            None => Ok(()),
        }
    }

    /// Fills the gaps in a user's hints from a source's suggestions, never against the user's.
    #[must_use]
    pub fn or(&self, suggested: &Self) -> Self {
        let mut hints = self.clone();
        if self.bpm.or(self.min_bpm).or(self.max_bpm).is_none() {
            hints.min_bpm = suggested.min_bpm;
            hints.max_bpm = suggested.max_bpm;
        }
        if self.beats_per_bar.is_empty() {
            hints.beats_per_bar.clone_from(&suggested.beats_per_bar);
        }
        hints
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn contradictions_name_both_hints() {
        let hints = Hints {
            bpm: Some(150.0),
            max_bpm: Some(120.0),
            ..Hints::default()
        };
        let message = hints.check().unwrap_err().to_string();
        assert!(
            message.contains("150 BPM") && message.contains("maximum tempo (120 BPM)"),
            "{message}"
        );
        assert!(
            Hints {
                bpm: Some(f64::NAN),
                ..Hints::default()
            }
            .check()
            .is_err()
        );
    }

    #[test]
    fn a_users_tempo_overrides_the_suggested_range() {
        let suggested = Hints {
            min_bpm: Some(150.0),
            beats_per_bar: vec![4],
            ..Hints::default()
        };
        assert_eq!(Hints::default().or(&suggested), suggested);
        let merged = Hints {
            bpm: Some(90.0),
            ..Hints::default()
        }
        .or(&suggested);
        assert_eq!((merged.min_bpm, merged.beats_per_bar), (None, vec![4]));
    }
}

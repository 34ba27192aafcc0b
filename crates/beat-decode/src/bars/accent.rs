//! How much each beat looks like a downbeat.

use beat_core::{Activation, Beat};

use crate::excerpt::Excerpt;
use crate::moving;

/// Seconds to each side of a beat in which activations belong to it.
pub(super) const BEAT_REACH: f64 = 0.07;
/// Beats to each side that set what is usual.
const USUAL_REACH: usize = 48;
/// Limits how sure one beat can be of being a downbeat, or none.
const DOUBT: f32 = 0.05;
/// A beat this much lower than usual says half as much about the bar.
const FAINT: f32 = 0.1;
/// The log-odds that speak neither for a downbeat nor against, in music at large.
const NEUTRAL_ODDS: f32 = -0.9;
/// How far that holds in one piece, against the mean of its own odds.
const TRUST: f32 = 0.5;
/// How much a beat's height counts, without downbeat activations.
const HEIGHT_WEIGHT: f32 = 2.0;
/// What evidence still counts for where an anchor has shown it wrong.
const DISCREDITED: f32 = 0.01;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Known {
    Nothing,
    /// The user says that it is a downbeat.
    Anchor,
    /// It was given out as a downbeat, or as none.
    Settled {
        downbeat: bool,
    },
}

/// What one beat says about the bar.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Accent {
    pub(crate) activation: Activation,
    pub(crate) known: Known,
    /// Whether the beats before it may be of another piece.
    pub(crate) after_cut: bool,
}

impl Accent {
    pub(crate) fn measure(excerpt: &Excerpt, time: f64, anchor: bool) -> Self {
        let known = if anchor {
            Known::Anchor
        } else {
            Known::Nothing
        };
        Self {
            activation: excerpt.mean(time, BEAT_REACH),
            known,
            after_cut: false,
        }
    }

    pub(crate) fn settle(&mut self, beat: &Beat) {
        if beat.position.is_some() {
            self.known = Known::Settled {
                downbeat: beat.is_downbeat(),
            };
        }
    }
}

/// Whether any of the beats has a downbeat activation.
pub(crate) fn has_downbeats(accents: &[Accent]) -> bool {
    accents
        .iter()
        .any(|accent| accent.activation.downbeat > 0.0)
}

/// How much more like a downbeat each beat is than its neighbours, as log-odds.
pub(super) fn odds(accents: &[Accent]) -> Vec<f32> {
    let by_downbeats = has_downbeats(accents);
    let usual = |value: fn(&Accent) -> f32| {
        moving::mean(&accents.iter().map(value).collect::<Vec<_>>(), USUAL_REACH)
    };
    let (beats, downbeats) = (
        usual(|accent| accent.activation.beat),
        usual(|accent| accent.activation.downbeat),
    );
    let odds: Vec<f32> = (accents.iter().zip(beats).zip(downbeats))
        .map(|((accent, usual_beat), usual_downbeat)| {
            let Activation { beat, downbeat } = accent.activation;
            let faint = FAINT * usual_beat + 1e-3;
            if !by_downbeats {
                return HEIGHT_WEIGHT * (beat + faint).ln();
            }
            let usual_share = (usual_downbeat + 1e-4) / (usual_beat + 4e-4);
            let share = ((downbeat + usual_share * faint) / (beat + faint)).min(1.0);
            ((share + DOUBT) / (1.0 - share + DOUBT)).ln()
        })
        .collect();
    // Without a downbeat output the odds have no scale of their own to trust.
    let trust = if by_downbeats { TRUST } else { 0.0 };
    let neutral = |usual: f32| usual + trust * (NEUTRAL_ODDS - usual);
    odds.iter()
        .zip(moving::mean(&odds, USUAL_REACH))
        .map(|(odds, usual)| odds - neutral(usual))
        .collect()
}

/// Moves the odds around each anchor that `beats` missed, as far as the cuts or half way to the next
/// anchor: the bars stay as they were found, but shifted. Otherwise two odd bars would absorb it.
pub(super) fn discredit(odds: &mut [f32], accents: &[Accent], anchors: &[usize], beats: &[Beat]) {
    for (k, &anchor) in anchors
        .iter()
        .enumerate()
        .filter(|&(_, &n)| !beats[n].is_downbeat())
    {
        let from = anchors[..k]
            .last()
            .map_or(0, |other| other.midpoint(anchor) + 1);
        let to = anchors
            .get(k + 1)
            .map_or(odds.len(), |other| other.midpoint(anchor) + 1);
        let from = (from..=anchor)
            .rfind(|&n| accents[n].after_cut)
            .unwrap_or(from);
        let to = (anchor + 1..to)
            .find(|&n| accents[n].after_cut)
            .unwrap_or(to);
        for n in from..to {
            let shifted = if beats[n].position == beats[anchor].position {
                2.0
            } else {
                -1.0
            };
            odds[n] = shifted + DISCREDITED * odds[n];
        }
    }
}

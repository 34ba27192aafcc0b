//! How every decoder reads the user's hints.

use beat_core::{Error, Hints, Result};

/// How far from a hinted tempo the search goes: short of the nearest other level, at 4 to 3.
pub(crate) const HINT_REACH: f64 = 1.25;

/// The slowest and fastest tempo to search, given checked hints and a decoder's usual range.
///
/// A lone limit beyond the usual range gets an octave of room.
pub(crate) fn tempo_range(hints: &Hints, [slowest, fastest]: [f64; 2]) -> [f64; 2] {
    let (min, max) = (hints.min_bpm, hints.max_bpm);
    match hints.bpm {
        Some(bpm) => [
            (bpm / HINT_REACH).max(min.unwrap_or(0.0)),
            (bpm * HINT_REACH).min(max.unwrap_or(f64::INFINITY)),
        ],
        None => [
            min.unwrap_or(
                max.filter(|&max| max <= slowest)
                    .map_or(slowest, |max| max / 2.0),
            ),
            max.unwrap_or(
                min.filter(|&min| min >= fastest)
                    .map_or(fastest, |min| min * 2.0),
            ),
        ],
    }
}

/// Refuses the hints that only the default decoder takes, and bar lengths unless `finds_bars`.
pub(crate) fn refuse_corrections(hints: &Hints, decoder: &str, finds_bars: bool) -> Result<()> {
    let unusable = [
        (hints.level.is_some(), "half or double tempo"),
        (!hints.anchors.is_empty(), "anchors"),
        (
            !finds_bars && !hints.beats_per_bar.is_empty(),
            "bar lengths",
        ),
    ];
    match unusable.into_iter().find(|&(given, _)| given) {
        Some((_, hint)) => Err(Error::Hints(format!(
            "{decoder} takes no {hint}; drop that hint, or use the bar-pointer decoder"
        ))),
        None => Ok(()),
    }
}

//! The bar-pointer decoder.

mod madmom;
mod page;

use beat_core::{Activation, Beat, Decoder, Hints, Lookahead, Result, Spec, Summary};

use madmom::Madmom;

/// How far from a hinted tempo the search goes: short of the nearest other level, at 4 to 3.
const HINT_REACH: f64 = 1.25;

/// Finds the likeliest path of a pointer that moves through the bar at a slowly changing tempo.
///
/// Keep one for many inputs: it reuses its memory.
#[derive(Debug, Clone)]
pub struct BarPointer(Madmom, bool);

impl Default for BarPointer {
    fn default() -> Self {
        Self(Madmom::new(false), true)
    }
}

impl BarPointer {
    /// Gives the beats of madmom's `DBNBeatTrackingProcessor`, once the input has ended.
    pub fn madmom_beats() -> Self {
        Self(Madmom::new(false), false)
    }

    /// Gives the beats and positions of madmom's `DBNDownBeatTrackingProcessor` with bars of 3 and
    /// 4, fed `max(beat - downbeat, 1e-6)` and `downbeat`, once the input has ended.
    pub fn madmom_downbeats() -> Self {
        Self(Madmom::new(true), false)
    }
}

impl Decoder for BarPointer {
    fn prepare(&mut self, spec: &Spec, hints: &Hints) -> Result<()> {
        if self.1 {
            self.0 = Madmom::new(spec.downbeats);
        }
        self.0.prepare(spec, hints)
    }

    fn push(&mut self, activations: &[Activation], out: &mut Vec<Beat>) -> Result<()> {
        self.0.push(activations, out)
    }

    fn finish(&mut self, out: &mut Vec<Beat>) -> Result<Summary> {
        self.0.finish(out)
    }

    fn reset(&mut self) {
        self.0.reset();
    }

    fn lookahead(&self) -> Lookahead {
        self.0.lookahead()
    }

    fn max_output(&self, frames: usize) -> usize {
        self.0.max_output(frames)
    }
}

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

//! madmom's observation model, as gains over the density of "no beat".

use beat_core::Activation;

use super::fixed::{Fixed, from_log};
use crate::bar_pointer::page::{LANES, Score};

/// A beat's zone is the first of this many parts of its interval.
pub(super) const PARTS: usize = 16;

/// The frames in the zone of a beat that lasts `interval` frames.
pub(super) fn zone(interval: usize) -> usize {
    interval.div_ceil(PARTS)
}

/// Per-frame terms, with neutral frames on both sides for the beats that the ends cut.
#[derive(Debug, Clone, Default)]
pub(super) struct Evidence {
    /// Frames of input.
    pub(super) frames: usize,
    /// The gain in a downbeat's zone.
    pub(super) downbeat: Vec<Fixed>,
    /// The gain in any other beat's zone.
    pub(super) beat: Vec<Fixed>,
    /// Frames until one where "no beat" is impossible, which only a zone may cover.
    pub(super) until_certain: Vec<Fixed>,
}

impl Evidence {
    /// Reads activations whose `beat` excludes downbeats. Frame 0 gets index `margin`.
    pub(super) fn read(&mut self, activations: &[Activation], margin: usize) {
        self.frames = activations.len();
        let length = activations.len() + 2 * (margin + LANES);
        for terms in [&mut self.downbeat, &mut self.beat, &mut self.until_certain] {
            terms.clear();
            terms.resize(length, 0);
        }
        let mut until_certain = Fixed::MAX;
        for index in (0..length).rev() {
            until_certain = until_certain.saturating_add(1);
            if let Some(frame) = activations.get(index.wrapping_sub(margin)) {
                let mut other = (1.0 - (frame.beat + frame.downbeat)) / (PARTS - 1) as f32;
                if other <= 0.0 {
                    (other, until_certain) = (1.0, 0);
                }
                let gain = |density: f32| {
                    if density > 0.0 {
                        from_log((density / other).ln())
                    } else {
                        Fixed::IMPOSSIBLE
                    }
                };
                self.beat[index] = gain(frame.beat);
                self.downbeat[index] = gain(frame.downbeat);
            }
            self.until_certain[index] = until_certain;
        }
    }
}

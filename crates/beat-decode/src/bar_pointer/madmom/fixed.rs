//! Scores in fixed point: processors add and compare integers up to twice as fast as floats.

use crate::bar_pointer::page::Score;

/// A log-probability in steps of 2⁻¹⁵.
pub(super) type Fixed = i32;

const ONE: f32 = 32_768.0;

/// The nearest score; impossible for −∞.
pub(super) fn from_log(log: f32) -> Fixed {
    ((log * ONE + 0.5_f32.copysign(log)) as Fixed).max(Fixed::IMPOSSIBLE)
}

pub(super) fn to_log(score: Fixed) -> f64 {
    if score.is_possible() {
        f64::from(score) / f64::from(ONE)
    } else {
        f64::NEG_INFINITY
    }
}

impl Score for Fixed {
    /// Three of these add up without overflow.
    const IMPOSSIBLE: Self = -(1 << 29);

    /// An impossible score may have risen by the gains of one page.
    fn is_possible(self) -> bool {
        self > Self::IMPOSSIBLE / 2
    }

    fn less(self, offset: Self) -> Self {
        if self.is_possible() {
            self - offset
        } else {
            Self::IMPOSSIBLE
        }
    }
}

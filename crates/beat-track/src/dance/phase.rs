//! The logits of a phase model, such as the bundled ones.
//!
//! It says in every frame how far the beat has come, which a dancer shows far more often than the
//! beat itself.

use std::ops::Range;

use beat_nn::engine::softmax;
use beat_nn::{Model, Readout};

/// Classes of the phase head. Class k is k/16 of a beat after a beat.
pub const CLASSES: usize = 16;
/// The softmax head for the phase that the dancer keeps.
pub const PHASE: Range<usize> = 0..CLASSES;
/// The sigmoid head for whether anyone is dancing.
pub const DANCING: Range<usize> = CLASSES..LOGITS;
/// Logits in a frame.
pub const LOGITS: usize = CLASSES + 1;

/// The readout that marks a phase model.
pub fn readout() -> Readout {
    Readout::Softmax {
        beat: (0..CLASSES).map(|class| f32::from(class == 0)).collect(),
        downbeat: Vec::new(),
    }
}

/// Whether this is a phase model.
pub fn is_given_by(model: &Model) -> bool {
    model.graph().outputs() == LOGITS && model.description().readout == readout()
}

/// What the heads say of one frame, as probabilities.
#[derive(Debug, Clone, Copy)]
pub(super) struct Belief {
    pub phases: [f32; CLASSES],
    pub dancing: f32,
}

impl Belief {
    pub fn new(logits: &[f32; LOGITS]) -> Self {
        let mut phases: [f32; CLASSES] = std::array::from_fn(|class| logits[PHASE][class]);
        softmax(&mut phases[..], CLASSES);
        Self {
            phases,
            dancing: 1.0 / (1.0 + (-logits[DANCING.start]).exp()),
        }
    }
}

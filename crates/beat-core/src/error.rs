//! Errors of the streaming stages.

use crate::{Scale, Spec};

/// The result of a stage's work.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a stage could not be built, or could not go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The frame rate is outside [`Spec::FPS`].
    #[error("cannot work at {fps} frames per second; give a rate from {} to {}", Spec::FPS.start(), Spec::FPS.end())]
    FrameRate {
        /// The rate given.
        fps: f64,
    },
    /// An activation does not fit its scale.
    #[error("frame {frame} holds {value}, {}", expected(*.scale, *.value))]
    Activation {
        /// Counted from 0.
        frame: u64,
        /// The value found.
        value: f32,
        /// The scale that was declared.
        scale: Scale,
    },
    /// A sample of audio is NaN or infinite.
    #[error("sample {index} is not a finite number; the audio is damaged, so export it again")]
    Sample {
        /// Counted from 0.
        index: u64,
    },
    /// Hints contradict each other, or cannot be met. The text names them.
    #[error("{0}")]
    Hints(String),
    /// A setting cannot work. The text names it and the fix.
    #[error("{0}")]
    Setting(String),
    /// The input cannot be used. The text names the cause and the fix.
    #[error("{0}")]
    Input(String),
    /// A stage of a live tracker would wait for the end of the input.
    #[error("the {stage} needs the whole input, so it cannot run live; choose a causal one")]
    NotLive {
        /// "source" or "decoder".
        stage: &'static str,
    },
    /// A decoder was given activations before `prepare`.
    #[error("the decoder has no frame rate yet; call `prepare` before `push`")]
    Unprepared,
    /// An error from a stage outside these crates.
    #[error(transparent)]
    Other(#[from] Box<dyn std::error::Error + Send + Sync>),
}

fn expected(scale: Scale, value: f32) -> &'static str {
    match scale {
        _ if !value.is_finite() => "which is not a finite number; check what made the activations",
        Scale::Probability => {
            "but probabilities run from 0 to 1; if these are logits or saliences, set the scale"
        }
        Scale::Salience => "but saliences cannot be negative; if these are logits, set the scale",
    }
}

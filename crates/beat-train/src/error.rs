//! Why training cannot start or go on.

/// The result of training work.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why training cannot start or go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting cannot work. The text names it and the fix.
    #[error("{0}")]
    Setting(String),
    /// The material cannot be learnt from. The text names the cause and the fix.
    #[error("{0}")]
    Data(String),
    /// The loss or its gradient is no longer a number.
    #[error(
        "the loss stopped being a finite number at step {step}; lower the learning rate, and check the input for extreme values"
    )]
    Diverged {
        /// Counted from 1.
        step: u64,
    },
    /// A checkpoint cannot be used.
    #[error("cannot resume from the checkpoint: {0}; remove it to start again")]
    Checkpoint(String),
    /// A front end or decoder failed.
    #[error(transparent)]
    Stage(#[from] beat_core::Error),
    /// A model is not valid.
    #[error(transparent)]
    Model(#[from] beat_nn::Error),
    /// A file cannot be read or written.
    #[error(transparent)]
    File(#[from] beat_io::Error),
}

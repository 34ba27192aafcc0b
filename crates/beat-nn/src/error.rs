//! Why a model cannot be made or read.

/// The result of making or reading a model.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a model cannot be made or read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A layer does not fit the layers that it reads, or is past a limit.
    #[error("layer `{layer}` {problem}; correct the architecture")]
    Layer {
        /// Its name.
        layer: String,
        /// What is wrong with it.
        problem: String,
    },
    /// The parts of a description do not fit together.
    #[error("the model's description is wrong: {0}")]
    Description(String),
    /// A tensor is missing, or is not what its layer needs.
    #[error("tensor `{tensor}` {problem}; export the model again")]
    Tensor {
        /// Its name.
        tensor: String,
        /// What is wrong with it.
        problem: String,
    },
    /// The bytes are not a whole model file.
    #[error(
        "this is not a model file, or it is damaged ({0}); convert madmom's and BeatNet's files with `beat import`"
    )]
    Damaged(String),
    /// The file comes from a later release.
    #[error(
        "the model file has format {found}, and this release reads up to {known}; upgrade to use it"
    )]
    Newer {
        /// The file's version.
        found: u64,
        /// The latest that this release reads.
        known: u64,
    },
    /// Another project's file cannot be converted.
    #[error(
        "{0}; the files that can be imported are madmom's beat and downbeat networks (.pkl) and BeatNet's weights (.pt)"
    )]
    Import(String),
}

impl From<Error> for beat_core::Error {
    fn from(error: Error) -> Self {
        Self::Setting(error.to_string())
    }
}

//! Errors of reading and writing.

use std::path::{Path, PathBuf};

/// The result of reading or writing.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a file could not be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The operating system refused.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// The content cannot be used. The text names the cause and the fix.
    #[error("{0}")]
    Content(String),
    /// A line of a text file cannot be used.
    #[error("line {line}: {problem}")]
    Line {
        /// Counted from 1.
        line: usize,
        /// The cause and the fix.
        problem: String,
    },
    /// The output exists, and was to be kept.
    #[error("already exists; choose another place, or replace it with --force")]
    Exists,
    /// Any of the others, with the file that it concerns.
    #[error("{}: {cause}", path.display())]
    File {
        /// As the caller gave it.
        path: PathBuf,
        /// What went wrong there.
        cause: Box<Error>,
    },
}

impl Error {
    /// Names the file that this error concerns, unless one is named already.
    #[must_use]
    pub fn in_file(self, path: &Path) -> Self {
        match self {
            Self::File { .. } => self,
            cause => Self::File {
                path: path.to_owned(),
                cause: Box::new(cause),
            },
        }
    }
}

/// Runs `work`, and names `path` in its error.
pub(crate) fn naming<T>(path: &Path, work: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
    work(path).map_err(|error| error.in_file(path))
}

/// Fails with an [`Error::Content`].
pub(crate) fn refuse<T>(problem: impl Into<String>) -> Result<T> {
    Err(Error::Content(problem.into()))
}

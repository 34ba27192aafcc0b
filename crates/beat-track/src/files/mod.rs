//! Tracking and evaluating files.

mod evaluation;
mod mono;
mod split;
mod tracker;

use beat_core::Error;
pub use evaluation::{Evaluation, FileScores, evaluate_folders};
pub use mono::{Mono, Recording, read_mono};
pub use tracker::{FileActivations, FileTracker, Inspection, track_file};

/// Keeps a file's error whole, so that a caller can downcast to it.
pub(crate) fn file_error(error: beat_io::Error) -> Error {
    Error::Other(Box::new(error))
}

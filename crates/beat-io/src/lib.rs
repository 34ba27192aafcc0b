//! Audio, annotation, keypoint and activation files for beat tracking.
//!
//! Content decides a file's format, not its name. The path `-` is standard input. Every error names
//! its file, and [`write_file`] writes whole files or none.
//!
//! ```
//! use beat_io::{AudioReader, Existing};
//!
//! let folder = tempfile::tempdir()?;
//! let path = folder.path().join("tone.wav");
//! beat_io::write_wav(&path, &[0.0, 0.5, 0.0, -0.5], 1, 44_100, Existing::Keep)?;
//! let mut audio = AudioReader::open(&path)?;
//! assert_eq!(audio.read()?, Some(&[0.0, 0.5, 0.0, -0.5][..]));
//!
//! let beats = beat_io::parse_beats(b"0.31\t1.4\n0.78\t2.1\n")?;
//! assert!(beats[1].is_downbeat());
//! # Ok::<(), beat_io::Error>(())
//! ```

mod activations;
mod annotations;
mod audio;
mod clicks;
mod error;
mod export;
mod folders;
pub mod keypoints;
mod npy;
mod plot;
mod save;
mod table;
mod text;

pub use activations::Activations;
pub use annotations::{parse_beats, read_beats};
pub use audio::{AudioReader, Damage, write_wav};
pub use clicks::write_clicks;
pub use error::{Error, Result};
pub use export::{
    CSV_HEADER, Format, Piece, RekordboxCollection, TempoMarker, path_as_cell, write_beats,
    write_csv_rows,
};
pub use folders::{
    FileKind, Pair, find_files, labelled_audio, labelled_keypoints, pair_files, parse_paths,
};
pub use plot::{Envelope, Plot};
pub use save::{Existing, write_file};
pub use text::read_bytes;

/// Whether a path is `-`, which stands for standard input.
pub fn is_standard_input(path: &std::path::Path) -> bool {
    path.as_os_str() == "-"
}

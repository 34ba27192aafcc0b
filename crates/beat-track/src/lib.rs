//! Finds beats, downbeats and tempo in music and dance, offline and live.
//!
//! ```
//! use beat_track::Options;
//!
//! // Ten seconds of mono audio, with a short burst every half second.
//! let burst = |n: usize| (n as f32 * 0.3).sin() * (n as f32 / -200.0).exp();
//! let samples: Vec<f32> = (0..220_500).map(|n| burst((n + 5_000) % 11_025)).collect();
//!
//! let track = beat_track::track_samples(&samples, 22_050, 1, &Options::default())?;
//! assert!((track.summary.bpm.unwrap() - 120.0).abs() < 0.1);
//! # Ok::<(), beat_track::Error>(())
//! ```
//!
//! `track_file` does the same for a path, and a `FileTracker` for many. [`Options`] chooses the
//! tracker and gives it [`Hints`]. The crates underneath are here too, as [`decode`], [`eval`],
//! `io`, [`nn`], [`odf`] and [`pose`].
//!
//! Build with optimisation: without it, tracking is hundreds of times slower.
//!
//! | feature | adds |
//! |---|---|
//! | `io` (default) | everything that reads or writes files |
//! | `serde` | `Serialize` and `Deserialize` for beats, hints and scores |

pub mod bundled;
pub mod committee;
pub mod dance;
mod downbeats;
#[cfg(feature = "io")]
mod files;
pub mod live;
pub mod network;
mod options;
pub mod presets;
#[cfg(feature = "io")]
pub mod stream_test;

pub use beat_core::*;
pub use beat_decode as decode;
pub use beat_eval as eval;
#[cfg(feature = "io")]
pub use beat_io as io;
pub use beat_nn as nn;
pub use beat_odf as odf;
pub use beat_pose as pose;
pub use downbeats::with_downbeats;
#[cfg(feature = "io")]
pub use files::*;
pub use options::{Options, track_samples};

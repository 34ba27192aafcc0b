//! Beats from a dancer's movement alone, and how far a dance is from its music.
//!
//! ```
//! use beat_track::dance::{DanceOptions, track_poses};
//! use beat_track::pose::{Keypoint, Pose};
//!
//! // Ten seconds at 30 frames/s of someone who dips twice a second.
//! let poses: Vec<Pose> = (0..300)
//!     .map(|frame| 12.0 * (frame as f32 / 15.0 * std::f32::consts::TAU).cos())
//!     .map(|dip| Pose::STANDING.map(|p| Keypoint::new(100.0 * p.x, 100.0 * p.y + dip, 1.0)))
//!     .collect();
//!
//! let track = track_poses(&poses, 30.0, &DanceOptions::default())?;
//! assert!((track.summary.bpm.unwrap() - 120.0).abs() < 1.0);
//! # Ok::<(), beat_track::Error>(())
//! ```

#[cfg(feature = "io")]
mod clip;
mod options;
mod peaks;
pub mod phase;
mod pulses;
mod source;
mod sync;
#[cfg(test)]
mod tests;

#[cfg(feature = "io")]
pub use clip::Clip;
pub use options::{DanceOptions, DanceTracker, track_poses};
pub use source::{DanceSource, features_of, source};
pub use sync::Alignment;

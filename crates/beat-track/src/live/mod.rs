//! Beats while the music plays: a tracker for an audio callback, and clocks that run ahead of it.
//!
//! ```
//! use beat_core::{Hints, Tracker};
//! use beat_track::live::LiveTracker;
//!
//! let mut tracker = LiveTracker::new(48_000, 2, &Hints::default())?;
//! let mut beats = Vec::with_capacity(tracker.max_output(256));
//!
//! // Ten seconds of stereo clicks at 120 BPM, as a sound card would deliver them.
//! let click = |sample: usize| (-((sample / 2 % 24_000) as f32) / 100.0).exp() * (sample as f32).sin();
//! let audio: Vec<f32> = (0..960_000).map(click).collect();
//! for block in audio.chunks(256) {
//!     beats.clear();
//!     tracker.push(block, &mut beats)?;
//! }
//! let pulse = tracker.pulse().expect("the clicks are steady");
//! assert!((pulse.bpm - 120.0).abs() < 0.5);
//! # Ok::<(), beat_core::Error>(())
//! ```

mod cues;
mod gate;
mod midi_clock;
mod tracker;

pub use beat_decode::live::extrapolate;
pub use cues::Cues;
pub use midi_clock::{ClockMessage, MidiClock};
pub use tracker::LiveTracker;

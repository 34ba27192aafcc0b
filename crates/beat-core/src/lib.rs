//! Types and streaming traits shared by the beat tracking crates. Times are in seconds.
//!
//! Every tracker is one pipeline: an [`ActivationSource`] says how likely a beat is in each frame,
//! and a [`Decoder`] turns that into [`Beat`]s. A [`Pipeline`] joins any two into a [`Tracker`].
//!
//! Streaming is the only primitive: `push` chunks, then `finish`, then `reset` to start again.
//! Stages append to the caller's vector, and their output never depends on how the input was cut.
//!
//! ```
//! use beat_core::{Hints, Spec};
//!
//! let spec = Spec::new(100.0);
//! assert_eq!(spec.time_of(250.0), 2.5);
//!
//! let hints = Hints { bpm: Some(90.0), min_bpm: Some(120.0), ..Hints::default() };
//! assert!(hints.check().unwrap_err().to_string().contains("90"));
//! ```

mod beat;
mod error;
mod hints;
mod pipeline;
mod spec;
mod stages;

pub use beat::{Activation, Beat, Pulse, Summary, Tap, Tempo, Track};
pub use error::{Error, Result};
pub use hints::{Anchor, Hints, Level};
pub use pipeline::Pipeline;
pub use spec::{FeatureSpec, Lookahead, Scale, Spec};
pub use stages::{ActivationSource, Decoder, Frontend, Tracker};

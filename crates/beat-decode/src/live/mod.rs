//! Causal decoders, which give out each beat within a fixed time and allocate nothing once prepared.
//!
//! [`Forward`] is the one to use. [`Particles`] is BeatNet's method, for comparison.
//!
//! ```
//! use beat_core::{Activation, Decoder, Hints, Spec};
//! use beat_decode::live::Forward;
//!
//! let mut decoder = Forward::default();
//! decoder.prepare(&Spec::new(50.0), &Hints::default())?;
//!
//! let mut beats = Vec::new();
//! for frame in 0..510 {
//!     let activation = if frame % 25 == 0 { 0.9 } else { 0.01 };
//!     decoder.push(&[Activation::from(activation)], &mut beats)?;
//! }
//! let pulse = decoder.pulse().expect("the beat is steady");
//! assert!((pulse.bpm - 120.0).abs() < 0.1);
//! assert!((pulse.next.time - 10.5).abs() < 0.005);
//! # Ok::<(), beat_core::Error>(())
//! ```

mod clock;
mod evidence;
mod filter;
mod forward;
mod model;
mod particles;
mod search;
mod smoother;
#[cfg(test)]
mod tests;

pub use clock::extrapolate;
pub use forward::Forward;
pub use particles::Particles;

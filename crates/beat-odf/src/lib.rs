//! Spectrograms and onset functions for beat tracking.
//!
//! An [`OnsetSource`] turns mono audio at any rate into activations for a decoder. It is made of
//! parts that are useful alone: [`Downmix`], [`Resampler`], [`Stft`], [`FilterBank`] and
//! [`LogScale`]. All of them stream, and their output never depends on how the input was cut.
//!
//! ```
//! use beat_core::ActivationSource;
//! use beat_odf::{OnsetFunction, OnsetSource};
//!
//! let mut audio = vec![0.0; 44_100];
//! audio[22_050] = 1.0; // A click at 0.5 s.
//!
//! let mut flux = OnsetSource::new(OnsetFunction::SpectralFlux, 44_100)?;
//! let frames = flux.activations(&audio)?;
//! let peak = (0..frames.len()).max_by(|&a, &b| frames[a].beat.total_cmp(&frames[b].beat));
//! assert!((flux.spec().time_of(peak.unwrap() as f64) - 0.5).abs() < 0.015);
//! # Ok::<(), beat_core::Error>(())
//! ```

mod downmix;
pub mod features;
mod filter_bank;
mod kernels;
mod onset;
mod real_fft;
mod resampler;
mod samples;
mod stft;

pub use downmix::Downmix;
pub use filter_bank::{FilterBank, Normalise};
pub use kernels::{LogScale, magnitudes, powers};
pub use onset::{OnsetFunction, OnsetSource, Onsets};
pub use realfft::num_complex::Complex32;
pub use resampler::Resampler;
pub use samples::SAMPLE_RATES;
pub use stft::{Stft, StftConfig};

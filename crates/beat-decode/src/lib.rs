//! Beats, downbeats and tempo from activations.
//!
//! ```
//! // Ten seconds at 100 frames a second, with a peak every half second.
//! let activations: Vec<f32> = (0..1000).map(|frame| if frame % 50 == 25 { 0.9 } else { 0.01 }).collect();
//!
//! let track = beat_decode::decode(&activations, 100.0)?;
//! assert_eq!(track.beats.len(), 20);
//! assert!((track.beats[0].time - 0.25).abs() < 1e-3);
//! assert!((track.summary.bpm.unwrap() - 120.0).abs() < 0.01);
//! # Ok::<(), beat_decode::Error>(())
//! ```
//!
//! [`BarPointer`] is the decoder behind [`decode`]. Use it through [`Decoder`] to stream, to give
//! [`Hints`], or to decode saliences. [`Grid`], [`tempo_curve`] and [`find_downbeats`] work on beats
//! from anywhere.
//!
//! Unoptimised builds are hundreds of times slower. To keep a debug build usable, set
//! `opt-level = 3` under `[profile.dev.package.beat-decode]`.

mod bar_pointer;
mod bars;
pub mod classic;
mod excerpt;
mod grid;
mod hints;
pub mod live;
mod moving;
mod tempo;

pub use bar_pointer::BarPointer;
pub use bars::find_downbeats;
pub use beat_core::{
    Activation, Anchor, Beat, Decoder, Error, Hints, Level, Result, Scale, Spec, Summary, Tempo,
    Track,
};
pub use grid::{Grid, Segment};
pub use tempo::{TempoPoint, bpm, summarise, tempo_curve};

/// Finds the beats in probabilities at `fps` frames a second, with the default [`BarPointer`].
///
/// A frame is an `f32`, or a `[beat, downbeat]` pair whose `beat` includes downbeats. Beats get
/// their place in the bar if any frame has a downbeat probability.
pub fn decode<A: Copy + Into<Activation>>(activations: &[A], fps: f64) -> Result<Track> {
    let activations: Vec<Activation> = activations.iter().map(|&frame| frame.into()).collect();
    let spec = Spec {
        downbeats: activations.iter().any(|frame| frame.downbeat > 0.0),
        ..Spec::new(fps)
    };
    BarPointer::default().decode(&activations, &spec, &Hints::default())
}

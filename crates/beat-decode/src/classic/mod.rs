//! The field's baseline decoders. They find beats but no downbeats, and are deterministic.
//!
//! | decoder | after | tempo |
//! |---|---|---|
//! | [`Degara`] | Davies and Plumbley 2007; Degara et al. 2012 | follows changes |
//! | [`CombDetector`] | Böck and Schedl 2011 | one for the whole input |
//! | [`CombTracker`] | the same, in a sliding window | follows changes |
//! | [`Crf`] | Korzeniowski, Böck and Widmer 2014 | one for the whole input |
//! | [`Agents`], [`CausalAgents`] | Oliveira et al. 2010, 2012 (IBT) | follows changes |
//!
//! All take probabilities or saliences at any frame rate, honour a tempo or a tempo range, and
//! refuse other hints. None gives beats in silence, and the offline ones start afresh after 4 s of it.
//!
//! ```
//! use beat_decode::{Activation, Decoder, Hints, Spec, classic::Degara};
//!
//! let peaks: Vec<Activation> = (0..1000).map(|frame| f32::from(frame % 50 == 25).into()).collect();
//! let track = Degara::default().decode(&peaks, &Spec::new(100.0), &Hints::default())?;
//! assert_eq!(track.times()[..3], [0.25, 0.75, 1.25]);
//! # Ok::<(), beat_decode::Error>(())
//! ```

mod agents;
mod comb;
mod comb_tempo;
mod crf;
mod degara;
mod held;
mod periods;
mod pool;
mod signal;

pub use agents::{Agents, CausalAgents};
pub use comb::{CombDetector, CombTracker};
pub use crf::Crf;
pub use degara::Degara;

#[cfg(test)]
mod tests;

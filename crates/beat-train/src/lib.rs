//! Trains and fine-tunes beat tracking networks, on the CPU.
//!
//! [`fine_tune`] adapts a model to a few labelled [`Piece`]s, which [`Folder::read`] finds in a
//! folder. [`import`] converts other projects' networks. Underneath, a [`Trainer`] fits any network
//! to any [`Dataset`]:
//!
//! ```
//! use beat_train::{Design, Example, Label, Rng, Settings, Trainer};
//!
//! let model = Design::Music.untrained(1)?;
//! let width = model.graph().inputs();
//! // Every feature jumps on every 25th frame, and those frames are the beats.
//! let dataset = |rng: &mut Rng| {
//!     let first = rng.usize(..25);
//!     let beats = (0..100).map(|frame| f32::from(frame % 25 == first));
//!     let label = |beat| Label { beat, beat_weight: 1.0, ..Label::default() };
//!     Ok(Example {
//!         features: beats.clone().flat_map(|beat| vec![beat; width]).collect(),
//!         labels: beats.map(label).collect(),
//!         ..Example::default()
//!     })
//! };
//! let mut trainer = Trainer::new(&model, Settings { steps: 40, batch: 2, ..Settings::default() })?;
//! let unseen = [dataset(&mut Rng::with_seed(7))?];
//! let before = trainer.loss(&unseen)?;
//! trainer.fit(&dataset, &[], None, |_| {})?;
//! assert!(trainer.loss(&unseen)? < before / 2.0);
//! # Ok::<(), beat_train::Error>(())
//! ```

mod adaptation;
mod checkpoint;
pub mod dance;
mod design;
mod error;
mod example;
mod gradient;
mod import;
mod loss;
mod optimiser;
mod pieces;
mod settings;
mod split;
#[cfg(test)]
mod testing;
mod trainer;
mod tuning;

pub use design::Design;
pub use error::{Error, Result};
pub use example::{Dataset, Example, Head, Label, Link};
pub use fastrand::Rng;
pub use import::import;
pub use pieces::{Folder, Parts, Piece, Score, score};
pub use settings::{Optimiser, Settings};
pub use split::split;
pub use trainer::{Progress, Trainer};
pub use tuning::{Comparison, Tuned, cross_validate, fine_tune};

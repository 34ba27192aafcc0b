//! Trains and fine-tunes beat tracking networks.

mod checkpoint;
pub mod dance;
mod error;
mod example;
mod gradient;
mod import;
mod loss;
mod optimiser;
mod settings;
mod split;
#[cfg(test)]
mod testing;
mod trainer;

pub use error::{Error, Result};
pub use example::{Dataset, Example, Head, Label, Link};
pub use fastrand::Rng;
pub use import::import;
pub use settings::{Optimiser, Settings};
pub use split::split;
pub use trainer::{Progress, Trainer};

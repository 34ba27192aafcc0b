//! Spectrograms and onset functions for beat tracking.

pub mod features;

//! Beats, downbeats and tempo from activations.

pub mod classic;
pub mod live;

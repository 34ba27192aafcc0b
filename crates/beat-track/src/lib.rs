//! Finds beats, downbeats and tempo in music and dance, offline and live.

pub mod bundled;
pub mod committee;
pub mod dance;
pub mod live;
pub mod network;
pub mod presets;

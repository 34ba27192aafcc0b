//! Trains and fine-tunes beat tracking networks.

pub mod dance;

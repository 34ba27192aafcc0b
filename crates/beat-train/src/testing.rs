//! Small models and pieces for the tests.

use beat_core::Beat;
use beat_nn::{Architecture, Model, Readout};

use crate::Piece;

pub fn model(architecture: Architecture, readout: Readout) -> Model {
    Model::random(
        crate::design::describe(serde_json::Value::Null, 50.0, architecture, readout),
        1,
    )
    .unwrap()
}

/// Eight seconds of low clicks, labelled `late` by this part of a beat.
pub fn clicks(name: &str, bpm: f64, late: f64, model: &Model) -> Piece {
    const RATE: u32 = 8_000;
    let period = 60.0 / bpm;
    let sample = |n: u32| {
        let since = (f64::from(n) / f64::from(RATE)) % period;
        (0.7 * (900.0 * since).sin() * (-25.0 * since).exp()) as f32
    };
    let samples: Vec<f32> = (0..8 * RATE).map(sample).collect();
    let beats = (0..40).map(|n| Beat::at((f64::from(n) + late) * period));
    Piece::music(name, &samples, RATE, beats.collect(), model).unwrap()
}

//! Small models for the tests.

use beat_nn::{Architecture, Model, Readout};

pub fn model(architecture: Architecture, readout: Readout) -> Model {
    Model::random(
        crate::design::describe(serde_json::Value::Null, 50.0, architecture, readout),
        1,
    )
    .unwrap()
}

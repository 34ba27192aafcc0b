//! Small models for the tests.

use beat_nn::{Architecture, Description, Model, Readout};

pub fn model(architecture: Architecture, readout: Readout) -> Model {
    let (frontend, suggests) = Default::default();
    let description = Description {
        frontend,
        fps: 50.0,
        architecture,
        readout,
        suggests,
        licence: "MIT".into(),
        origin: "a test".into(),
    };
    Model::random(description, 1).unwrap()
}

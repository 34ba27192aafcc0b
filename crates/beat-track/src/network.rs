//! Networks joined to the front end that their model file names.

use beat_core::{Error, Frontend, Result};
pub use beat_nn::Model;
use beat_nn::Network;
use beat_odf::features::Features;
use serde::Deserialize;

use crate::presets::AudioSource;

/// The largest model file read, in MiB.
#[cfg(feature = "io")]
const LIMIT_MIB: u64 = 1024;

/// The front end that a music model was trained with, for mono audio at this rate.
pub fn frontend(model: &Model, sample_rate: u32) -> Result<Box<dyn Frontend<Input = f32>>> {
    let features = Features::deserialize(&model.description().frontend).map_err(|error| {
        Error::Setting(if reads_poses(model) {
            "the model reads a dancer's keypoints, not audio; use it with `beat dance`".into()
        } else {
            format!("the model's front end is unknown to this release ({error}); upgrade to use it")
        })
    })?;
    features.build(sample_rate)
}

/// A music model as a source of activations, for mono audio at this rate.
pub fn source(model: &Model, sample_rate: u32) -> Result<AudioSource> {
    Ok(Box::new(Network::new(
        frontend(model, sample_rate)?,
        model,
    )?))
}

/// Whether this is a dance model.
pub fn reads_poses(model: &Model) -> bool {
    crate::dance::features_of(model).is_ok()
}

/// Reads a model file of up to 1 GiB.
#[cfg(feature = "io")]
pub fn load(path: impl AsRef<std::path::Path>) -> beat_io::Result<Model> {
    let path = path.as_ref();
    let bytes = beat_io::read_bytes(path, LIMIT_MIB).map_err(|error| error.in_file(path))?;
    Model::from_bytes(&bytes)
        .map_err(|error| beat_io::Error::Content(error.to_string()).in_file(path))
}

/// Writes a model file, whole or not at all.
#[cfg(feature = "io")]
pub fn save(
    model: &Model,
    path: impl AsRef<std::path::Path>,
    existing: beat_io::Existing,
) -> beat_io::Result<()> {
    use std::io::Write;
    beat_io::write_file(path, existing, |out| {
        let bytes = model
            .to_bytes()
            .map_err(|error| beat_io::Error::Content(error.to_string()))?;
        Ok(out.write_all(&bytes)?)
    })
}

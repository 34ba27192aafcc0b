//! Other projects' networks as our models.

mod beatnet;
mod madmom;
mod pickle;
#[cfg(test)]
mod tests;

use beat_nn::{Architecture, Description, Error, Model, Readout, Result};
use beat_odf::features::Features;
use ndarray::ArrayD;

/// Converts one of madmom's pickles (beat BLSTM, online LSTM, downbeat BLSTM, TCN) or BeatNet's
/// `.pt` files, whichever the bytes are. Only data is read: nothing in the file is run.
///
/// The weights keep their licence, which is non-commercial for madmom's. [`Model::ensemble`] joins
/// several.
pub fn import(bytes: &[u8]) -> Result<Model> {
    let model = match bytes {
        [b'P', b'K', ..] => beatnet::read(bytes)?,
        [0x80, ..] => madmom::read(bytes)?,
        _ => return refuse("the file is neither a pickle nor a PyTorch archive"),
    };
    // Reading the model file back checks every value.
    Model::from_bytes(&model.to_bytes()?)
}

fn refuse<T>(problem: impl Into<String>) -> Result<T> {
    Err(Error::Import(problem.into()))
}

fn unexpected(part: &str) -> Error {
    Error::Import(format!(
        "`{part}` is missing, or is not as in the published network"
    ))
}

fn blank(
    features: Features,
    architecture: Architecture,
    readout: Readout,
    licence: &str,
    origin: &str,
) -> Result<Model> {
    let description = crate::design::for_audio(features, architecture, readout);
    Model::random(
        Description {
            licence: licence.into(),
            origin: origin.into(),
            ..description
        },
        0,
    )
}

/// Fills a tensor from an array of the same shape, but for axes of length 1.
fn fill(model: &mut Model, name: &str, array: Option<ArrayD<f32>>) -> Result<()> {
    let long_axes = |shape: &[usize]| {
        shape
            .iter()
            .copied()
            .filter(|&len| len != 1)
            .collect::<Vec<_>>()
    };
    let shape = model
        .graph()
        .tensors()
        .find(|tensor| tensor.name == name)
        .map(|tensor| long_axes(&tensor.shape));
    let array = array.filter(|array| Some(long_axes(array.shape())) == shape);
    let (tensor, array) = model
        .tensor_mut(name)
        .zip(array)
        .ok_or_else(|| unexpected(name))?;
    tensor
        .iter_mut()
        .zip(&array)
        .for_each(|(value, &read)| *value = read);
    Ok(())
}

fn floats(bytes: &[u8]) -> Vec<f32> {
    bytes
        .as_chunks()
        .0
        .iter()
        .map(|&bytes| f32::from_le_bytes(bytes))
        .collect()
}

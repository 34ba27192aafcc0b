//! The model file: safetensors, with the description as JSON in its metadata.

use std::collections::HashMap;
use std::sync::Arc;

use safetensors::tensor::{Dtype, SafeTensors, TensorView};
use serde_json::Value;

use crate::engine::{Buffer, Tensor, flush};
use crate::{Error, Model, Result};

/// The one key of the metadata. Several would be written in a random order.
const KEY: &str = "beat";
const FORMAT: u64 = 1;

fn damaged(cause: impl ToString) -> Error {
    Error::Damaged(cause.to_string())
}

impl Model {
    /// Reads a model file, and checks every layer, shape and value.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (_, header) = SafeTensors::read_metadata(bytes).map_err(damaged)?;
        let text = header
            .metadata()
            .as_ref()
            .and_then(|metadata| metadata.get(KEY));
        let mut json: Value =
            serde_json::from_str(text.ok_or_else(|| damaged("its metadata has no `beat` entry"))?)
                .map_err(damaged)?;
        let mut take = |key| {
            json.as_object_mut()
                .and_then(|object| object.remove(key)?.as_u64())
        };
        match take("format") {
            Some(FORMAT) => {}
            Some(found) if found > FORMAT => {
                return Err(Error::Newer {
                    found,
                    known: FORMAT,
                });
            }
            _ => return Err(damaged("its description gives no format")),
        }
        let members =
            take("members").map_or(1, |members| usize::try_from(members).unwrap_or(usize::MAX));
        let description =
            serde_json::from_value(json).map_err(|error| Error::Description(error.to_string()))?;
        let mut model = Self::without_members(description, members)?;
        let file = SafeTensors::deserialize(bytes).map_err(damaged)?;
        for member in 0..members {
            // All are found first, so that a small file cannot ask for a large buffer.
            let found = model
                .graph()
                .tensors()
                .map(|tensor| find(&file, member, tensor))
                .collect::<Result<Vec<_>>>()?;
            let mut weights = Buffer::zeros(model.graph().weights_len());
            for (tensor, view) in model.graph().tensors().zip(found) {
                let values = &mut weights[tensor.range.clone()];
                values
                    .iter_mut()
                    .zip(view.data().as_chunks().0)
                    .for_each(|(value, bytes)| *value = flush(f32::from_le_bytes(*bytes)));
                if !values
                    .iter()
                    .fold(true, |all, value| all & value.is_finite())
                {
                    return Err(Error::Tensor {
                        tensor: stored_name(member, tensor),
                        problem: "holds a value that is not a finite number".into(),
                    });
                }
            }
            model.members.push(Arc::new(weights));
        }
        Ok(model)
    }

    /// The bytes of a model file. Equal models give equal bytes.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut json = serde_json::to_value(self.description()).map_err(damaged)?;
        json["format"] = FORMAT.into();
        json["members"] = self.members().into();
        let mut tensors = Vec::new();
        for (member, weights) in self.members.iter().enumerate() {
            for tensor in self.graph().tensors() {
                let bytes: Vec<u8> = weights[tensor.range.clone()]
                    .iter()
                    .flat_map(|value| value.to_le_bytes())
                    .collect();
                tensors.push((stored_name(member, tensor), &tensor.shape, bytes));
            }
        }
        let views = tensors.iter().map(|(name, shape, bytes)| {
            Ok((
                name,
                TensorView::new(Dtype::F32, shape.to_vec(), bytes).map_err(damaged)?,
            ))
        });
        safetensors::serialize(
            views.collect::<Result<Vec<_>>>()?,
            Some(HashMap::from([(KEY.into(), json.to_string())])),
        )
        .map_err(damaged)
    }
}

fn stored_name(member: usize, tensor: &Tensor) -> String {
    format!("{member}.{}", tensor.name)
}

fn find<'a>(file: &SafeTensors<'a>, member: usize, tensor: &Tensor) -> Result<TensorView<'a>> {
    let name = stored_name(member, tensor);
    let problem = match file.tensor(&name) {
        Ok(view) if view.dtype() == Dtype::F32 && view.shape() == tensor.shape => return Ok(view),
        Ok(view) => format!(
            "is {} of shape {:?}, but its layer needs F32 of shape {:?}",
            view.dtype(),
            view.shape(),
            tensor.shape
        ),
        Err(_) => "is missing".into(),
    };
    Err(Error::Tensor {
        tensor: name,
        problem,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{noise, zoo};

    fn replaced(bytes: &[u8], from: &str, to: &str) -> Vec<u8> {
        let at = bytes
            .windows(from.len())
            .position(|window| window == from.as_bytes())
            .unwrap();
        [&bytes[..at], to.as_bytes(), &bytes[at + to.len()..]].concat()
    }

    #[test]
    fn ensembles_round_trip() {
        for (first, second) in zoo(1).into_iter().zip(zoo(2)) {
            let model = Model::ensemble(&[first, second]).unwrap();
            let bytes = model.to_bytes().unwrap();
            let read = Model::from_bytes(&bytes).unwrap();
            assert_eq!(read.description(), model.description());
            assert_eq!(
                read.member(1).unwrap().weights()[..],
                model.member(1).unwrap().weights()[..]
            );
            assert_eq!(read.to_bytes().unwrap(), bytes);
        }
    }

    #[test]
    fn faults_are_named() {
        let mut model = zoo(1).swap_remove(0);
        let bytes = model.to_bytes().unwrap();
        let message = |bytes: &[u8]| Model::from_bytes(bytes).unwrap_err().to_string();
        assert!(message(&bytes[..bytes.len() - 1]).contains("damaged"));
        assert!(message(&replaced(&bytes, r#"format\":1"#, r#"format\":2"#)).contains("upgrade"));
        assert!(
            message(&replaced(&bytes, "0.head.bias", "0.head.bent"))
                .contains("`0.head.bias` is missing")
        );
        assert!(
            message(&replaced(&bytes, r#"taps\":3"#, r#"taps\":4"#)).contains("needs F32 of shape")
        );
        model.tensor_mut("head.bias").unwrap()[0] = f32::NAN;
        assert!(message(&model.to_bytes().unwrap()).contains("not a finite number"));
    }

    #[test]
    fn a_description_with_any_digit_changed_is_refused_or_runs() {
        let bytes = zoo(1)[0].to_bytes().unwrap();
        let end = bytes
            .windows(3)
            .position(|window| window == b"}\"}")
            .unwrap();
        let mut ran = 0;
        for at in (8..end).filter(|&at| bytes[at].is_ascii_digit()) {
            for digit in *b"0139" {
                let mut changed = bytes.clone();
                changed[at] = digit;
                if let Ok(model) = Model::from_bytes(&changed) {
                    assert_eq!(
                        model
                            .activations(&noise(9 * model.graph().inputs(), 1))
                            .len(),
                        9
                    );
                    ran += 1;
                }
            }
        }
        assert!(ran > 0);
    }
}

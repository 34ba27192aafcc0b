//! The checkpoint file: safetensors that hold a whole trainer.

use std::collections::HashMap;
use std::io::Write;
use std::path::Path;

use beat_nn::Model;
use safetensors::tensor::{Dtype, SafeTensors, TensorView};
use serde::{Deserialize, Serialize};

use crate::trainer::Position;
use crate::{Error, Result, Settings, Trainer};

const KEY: &str = "beat-checkpoint";
const FORMAT: u64 = 1;

#[derive(Serialize, Deserialize)]
struct Header {
    format: u64,
    settings: Settings,
    position: Position,
}

fn unusable(cause: impl ToString) -> Error {
    Error::Checkpoint(cause.to_string())
}

impl Trainer {
    /// Replaces the file at `path`, whole, with all that is needed to go on exactly from here.
    pub fn save(&self, path: &Path) -> Result<()> {
        let parameters = &self.parameters;
        let mut tensors = Vec::new();
        for (name, values) in [
            ("values", &parameters.values),
            ("momentum", &parameters.momentum),
            ("squares", &parameters.squares),
        ] {
            tensors.push((
                name,
                Dtype::F32,
                values.len(),
                values
                    .iter()
                    .flat_map(|value| value.to_le_bytes())
                    .collect(),
            ));
        }
        for (name, model) in [("averaged", &self.averaged), ("best", &self.best)] {
            let bytes = model.to_bytes()?;
            tensors.push((name, Dtype::U8, bytes.len(), bytes));
        }
        let views = tensors.iter().map(|(name, dtype, len, bytes)| {
            Ok((
                name,
                TensorView::new(*dtype, vec![*len], bytes).map_err(unusable)?,
            ))
        });
        let header = Header {
            format: FORMAT,
            settings: self.settings.clone(),
            position: self.position.clone(),
        };
        let metadata = HashMap::from([(
            KEY.into(),
            serde_json::to_string(&header).map_err(unusable)?,
        )]);
        let bytes = safetensors::serialize(views.collect::<Result<Vec<_>>>()?, Some(metadata))
            .map_err(unusable)?;
        Ok(beat_io::write_file(
            path,
            beat_io::Existing::Replace,
            |out| Ok(out.write_all(&bytes)?),
        )?)
    }

    /// The trainer that [`Trainer::save`] wrote.
    pub fn resume(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path)
            .map_err(|error| unusable(format!("{}: {error}", path.display())))?;
        let (_, metadata) = SafeTensors::read_metadata(&bytes).map_err(unusable)?;
        let text = metadata
            .metadata()
            .as_ref()
            .and_then(|metadata| metadata.get(KEY));
        let json: serde_json::Value =
            serde_json::from_str(text.ok_or_else(|| unusable("it is another kind of file"))?)
                .map_err(unusable)?;
        if json["format"] != FORMAT {
            return Err(unusable(format!(
                "it has format {}, and this release reads {FORMAT}",
                json["format"]
            )));
        }
        let header: Header = serde_json::from_value(json).map_err(unusable)?;
        let file = SafeTensors::deserialize(&bytes).map_err(unusable)?;
        let data = |name: &str| file.tensor(name).map(|view| view.data()).map_err(unusable);
        let mut trainer = Self::new(&Model::from_bytes(data("averaged")?)?, header.settings)?;
        trainer.best = Model::from_bytes(data("best")?)?;
        trainer.position = header.position;
        let parameters = &mut trainer.parameters;
        for (name, values) in [
            ("values", &mut parameters.values),
            ("momentum", &mut parameters.momentum),
            ("squares", &mut parameters.squares),
        ] {
            let stored = data(name)?.as_chunks().0;
            if stored.len() != values.len() {
                return Err(unusable(format!("`{name}` does not fit the model")));
            }
            values
                .iter_mut()
                .zip(stored)
                .for_each(|(value, bytes)| *value = f32::from_le_bytes(*bytes));
        }
        parameters.write_weights(trainer.current.weights_mut());
        Ok(trainer)
    }
}

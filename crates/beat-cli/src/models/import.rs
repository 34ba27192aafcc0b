//! `beat import`.

use std::path::PathBuf;

use anyhow::Context;
use beat_nn::Model;

use crate::console::note;

/// The largest file read, in MiB. The published ones are under 2.
const LIMIT_MIB: u64 = 64;

#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  beat import downbeats_blstm_*.pkl -o madmom.safetensors
  beat import model_1_weights.pt -o beatnet.safetensors
  beat track song.mp3 --model beatnet.safetensors

Only data is read; nothing in the files is run.")]
pub struct Import {
    /// madmom's .pkl or BeatNet's .pt files; several make an ensemble
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// The model file to write
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// Replace the model file if it exists
    #[arg(long)]
    force: bool,
}

impl Import {
    pub fn run(self) -> anyhow::Result<()> {
        let read = |path: &PathBuf| {
            anyhow::Ok(beat_train::import(&beat_io::read_bytes(path, LIMIT_MIB)?)?)
        };
        let members = self
            .files
            .iter()
            .map(|path| read(path).with_context(|| path.display().to_string()));
        let model = Model::ensemble(&members.collect::<anyhow::Result<Vec<_>>>()?)?;
        super::save(&model, &self.output, self.force)?;
        let (description, path) = (model.description(), self.output.display());
        note(format_args!(
            "wrote {path}: {} × {}, under {}",
            model.members(),
            description.origin,
            description.licence
        ));
        if description.licence.contains("-NC") {
            note(
                "these weights are for non-commercial use only, and so is any model tuned from them",
            );
        }
        Ok(())
    }
}

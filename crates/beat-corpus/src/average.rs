//! `average`: joins several short runs into one model, which costs no more to run than each.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use beat_io::Existing;
use beat_track::network::{load, save};

#[derive(clap::Args)]
pub struct Args {
    /// Model files.
    #[arg(required = true)]
    models: Vec<PathBuf>,
    /// The model file to write.
    #[arg(short, long)]
    output: PathBuf,
}

pub fn run(args: &Args) -> Result<()> {
    let mut mean = load(&args.models[0])?;
    for (count, path) in (1u32..).zip(&args.models).skip(1) {
        let model = load(path)?;
        ensure!(
            model.description() == mean.description(),
            "{} has other layers than the first model",
            path.display()
        );
        for (mean, weight) in mean.weights_mut().iter_mut().zip(model.weights().iter()) {
            *mean += (weight - *mean) / count as f32;
        }
    }
    Ok(save(&mean, &args.output, Existing::Replace)?)
}

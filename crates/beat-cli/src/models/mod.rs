//! Commands that make models.

mod finetune;
mod import;
mod train;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use beat_nn::Model;
use beat_train::{Folder, Settings};
use indicatif::{ProgressBar, ProgressStyle};

use crate::arguments::{ThreadArgs, frame_rate};
use crate::batch::{existing, uninterrupted};
use crate::console::note;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Adapt a model to a genre, or to one piece, from a little labelled music or dance
    Finetune(finetune::Finetune),
    /// Train a network from nothing on a folder of labelled music or dance
    Train(train::Train),
    /// Convert madmom's or BeatNet's networks to a model file
    Import(import::Import),
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Finetune(command) => command.run(),
            Self::Train(command) => command.run(),
            Self::Import(command) => command.run(),
        }
        .map(|()| ExitCode::SUCCESS)
    }
}

/// What training and fine-tuning both take.
#[derive(Debug, clap::Args)]
struct Material {
    /// Recordings, each beside an annotation of the same stem
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The frame rate of keypoint files that do not give their own
    #[arg(long, value_parser = frame_rate)]
    fps: Option<f64>,
    /// A TOML file of settings, such as `learning_rate = 0.001`
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Batches to learn from
    #[arg(long, value_parser = clap::value_parser!(u64).range(1..))]
    steps: Option<u64>,
    #[command(flatten)]
    threads: ThreadArgs,
}

impl Material {
    /// Reads the folder, and names all that is left out of it.
    fn read(&self, model: &Model) -> anyhow::Result<Folder> {
        self.threads.start(usize::MAX)?;
        // A fault in the settings should not wait for all the audio to be decoded.
        self.settings(Settings::default())?;
        let folder = Folder::read(&self.folder, model, self.fps)?;
        folder.warnings.iter().for_each(note);
        let seconds: f64 = folder
            .pieces
            .iter()
            .map(|piece| piece.labelled_seconds())
            .sum();
        note(format_args!(
            "learning from {seconds:.0} s of labelled beats in {} recordings",
            folder.pieces.len()
        ));
        Ok(folder)
    }

    fn settings(&self, mut settings: Settings) -> anyhow::Result<Settings> {
        if let Some(steps) = self.steps {
            settings.validate_every =
                (steps.saturating_mul(settings.validate_every) / settings.steps).max(1);
            settings.steps = steps;
        }
        let Some(path) = &self.config else {
            return Ok(settings);
        };
        let read =
            || anyhow::Ok(settings.with_toml(&String::from_utf8(beat_io::read_bytes(path, 1)?)?)?);
        let configured = read().with_context(|| path.display().to_string())?;
        Ok(Settings {
            steps: self.steps.unwrap_or(configured.steps),
            ..configured
        })
    }
}

fn save(model: &Model, path: &Path, force: bool) -> beat_io::Result<()> {
    uninterrupted(|| beat_track::network::save(model, path, existing(force)))
}

/// Drawn only on a terminal.
fn progress_bar(steps: u64) -> anyhow::Result<ProgressBar> {
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} steps, {eta} left {msg}")?;
    Ok(ProgressBar::new(steps)
        .with_style(style)
        .with_finish(indicatif::ProgressFinish::AndClear))
}

fn shown(value: Option<f64>) -> String {
    value.map_or("-".into(), |value| format!("{value:.3}"))
}

//! `beat train`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use beat_train::{Design, Parts, Piece, Progress, Score, Settings, Trainer};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use super::{Material, progress_bar, shown};
use crate::batch::existing;
use crate::console::note;

const DESIGNS: [(&str, &str, Design); 9] = [
    ("music", "the default model's network", Design::Music),
    (
        "music-live",
        "the live model's causal network",
        Design::MusicLive,
    ),
    ("bock-tcn", "Böck and Davies' TCN of 2020", Design::BockTcn),
    ("beatnet", "BeatNet's CRNN", Design::Beatnet),
    ("blstm", "madmom's downbeat BLSTM", Design::Blstm),
    (
        "dance",
        "the dance model's network, for keypoints",
        Design::Dance,
    ),
    ("dance-live", "its causal version", Design::DanceLive),
    ("dance-tcn", "Pedersoli and Goto's TCN", Design::DanceTcn),
    (
        "dance-blstm",
        "Pedersoli and Goto's BLSTM",
        Design::DanceBlstm,
    ),
];

fn design_parser() -> impl TypedValueParser<Value = Design> {
    let names = PossibleValuesParser::new(
        DESIGNS.map(|(name, help, _)| PossibleValue::new(name).help(help)),
    );
    names.try_map(|given| {
        DESIGNS
            .into_iter()
            .find(|(name, ..)| *name == given)
            .map(|(.., design)| design)
            .context("unknown network")
    })
}

#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  beat train music/ -o mine.safetensors
  beat train music/ -o mine.safetensors --resume
  beat train dances/ --network dance --fps 30 -o mine.safetensors

Losses and scores go to MODEL.log, as JSON Lines. Until the run ends, MODEL.checkpoint holds its state.
With under an hour of labels, `beat finetune` does better.")]
pub struct Train {
    #[command(flatten)]
    material: Material,
    /// The model file to write
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// The kind of network
    #[arg(long, value_name = "NAME", default_value = "music", value_parser = design_parser())]
    network: Design,
    /// The licence to record in the model file, as an SPDX expression
    #[arg(long)]
    licence: Option<String>,
    /// Go on from MODEL.checkpoint, with the network and settings in it
    #[arg(long, conflicts_with_all = ["network", "config", "steps"])]
    resume: bool,
    /// Replace the model, log and checkpoint if they exist
    #[arg(long)]
    force: bool,
}

impl Train {
    pub fn run(self) -> anyhow::Result<()> {
        let [checkpoint, log] = [".checkpoint", ".log"].map(|suffix| {
            let mut name = self.output.clone();
            name.as_mut_os_string().push(suffix);
            name
        });
        existing(self.force).check(&self.output)?;
        let mut trainer = if self.resume {
            Trainer::resume(&checkpoint)?
        } else {
            ensure!(
                self.force || !checkpoint.exists(),
                "{} holds an unfinished run; go on with --resume, or start again with --force",
                checkpoint.display()
            );
            existing(self.force).check(&log)?;
            let settings = self.material.settings(Settings {
                patience: 5,
                ..Settings::default()
            })?;
            Trainer::new(&self.network.untrained(settings.seed)?, settings)?
        };
        let pieces = self.material.read(trainer.model())?.pieces;
        let parts = Parts::new(&pieces, trainer.settings().seed)?;
        if !self.resume {
            beat_io::write_file(&log, existing(self.force), |_| Ok(()))?;
        }
        let bar = progress_bar(trainer.settings().steps)?;
        let model = parts.fit(&mut trainer, Some(&checkpoint), |progress| {
            bar.set_position(progress.step);
            if progress.validation_loss.is_some() {
                let line = log_validation(&log, &parts.validation, progress)
                    .unwrap_or_else(|error| format!("{}: {error}", log.display()));
                bar.suspend(|| note(line));
            }
        })?;
        bar.finish_and_clear();
        let model = parts.describe(&model)?.described(|description| {
            description.origin += &format!(" on {} labelled recordings", pieces.len());
            if let Some(licence) = self.licence {
                description.licence = licence;
            }
        })?;
        super::save(&model, &self.output, self.force)?;
        std::fs::remove_file(&checkpoint).with_context(|| checkpoint.display().to_string())?;
        note(format_args!(
            "wrote {}; use it with --model",
            self.output.display()
        ));
        Ok(())
    }
}

/// Adds a line to the log, and gives the same for people.
fn log_validation(
    log: &Path,
    validation: &[Piece],
    progress: Progress<'_>,
) -> anyhow::Result<String> {
    let Progress {
        step,
        loss,
        validation_loss,
        model,
        ..
    } = progress;
    let Score { beats, downbeats } = Score::mean(&beat_train::score(validation, model)?);
    let record = serde_json::json!({ "step": step, "loss": loss, "validation_loss": validation_loss, "beat_f": beats, "downbeat_f": downbeats });
    writeln!(
        std::fs::File::options()
            .create(true)
            .append(true)
            .open(log)?,
        "{record}"
    )?;
    let validation_loss = shown(validation_loss.map(f64::from));
    Ok(format!(
        "step {step}: loss {loss:.3}; on validation {validation_loss}, beat F {beats:.3}, downbeat F {}",
        shown(downbeats)
    ))
}

//! `beat finetune`.

use std::io::Write;
use std::path::PathBuf;

use beat_train::{Comparison, Score, Settings};

use super::{Material, progress_bar, shown};
use crate::batch::existing;
use crate::console::note;

/// A change of F-measure below this is less than one beat in most clips.
const NOTICEABLE: f64 = 0.005;

#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  beat finetune salsa/ -o salsa.safetensors
  beat track new.mp3 --model salsa.safetensors
  beat finetune salsa/ --folds 5            what tuning gains, song by song
  beat finetune dances/ --dance --fps 30 -o mine.safetensors

Labels may lack downbeats, and may cover only part of a recording.")]
pub struct Finetune {
    #[command(flatten)]
    material: Material,
    /// The model file to write
    #[arg(short, long, value_name = "MODEL", required_unless_present = "folds")]
    output: Option<PathBuf>,
    /// Start from this model file, not the default model
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
    /// Start from the dance model; the folder holds keypoints
    #[arg(long, conflicts_with = "model")]
    dance: bool,
    /// Compare the general model, one trained on the folder alone, and the tuned one, over K folds
    #[arg(long, value_name = "K")]
    folds: Option<usize>,
    /// Replace the model file if it exists
    #[arg(long)]
    force: bool,
}

impl Finetune {
    pub fn run(self) -> anyhow::Result<()> {
        self.output
            .as_ref()
            .map_or(Ok(()), |path| existing(self.force).check(path))?;
        let model = match &self.model {
            Some(path) => beat_track::network::load(path)?,
            None if self.dance => beat_track::bundled::dance_model()?,
            None => beat_track::bundled::default_model()?,
        };
        let pieces = self.material.read(&model)?.pieces;
        let settings = self
            .material
            .settings(Settings::for_fine_tuning(&model, &pieces))?;
        let steps = (settings.fine_tuning_steps()).saturating_mul(model.members() as u64);
        if let Some(folds) = self.folds {
            let with_alone = steps.saturating_add(settings.steps.saturating_mul(2));
            let bar = progress_bar(with_alone.saturating_mul(folds as u64))?;
            let comparisons =
                beat_train::cross_validate(&model, &pieces, folds, &settings, move |_| bar.inc(1))?;
            print_table(&comparisons)?;
        }
        if let Some(path) = &self.output {
            let bar = progress_bar(steps)?;
            let tuned = beat_train::fine_tune(&model, &pieces, &settings, move |_| bar.inc(1))?;
            super::save(&tuned.model, path, self.force)?;
            note(format_args!(
                "wrote {}, under {}; use it with --model",
                path.display(),
                tuned.model.description().licence
            ));
            print_verdict(&tuned.validation)?;
        }
        Ok(())
    }
}

fn mean(comparisons: &[Comparison], of: fn(&Comparison) -> Option<Score>) -> Score {
    Score::mean(&comparisons.iter().filter_map(of).collect::<Vec<_>>())
}

fn print_verdict(validation: &[Comparison]) -> std::io::Result<()> {
    let (before, after) = (
        mean(validation, |row| Some(row.general)),
        mean(validation, |row| Some(row.tuned)),
    );
    let mut out = std::io::stdout().lock();
    writeln!(
        out,
        "In a trial with part of the labels held out for validation ({} recordings):",
        validation.len()
    )?;
    writeln!(
        out,
        "  beat F      before {:.3}  after {:.3}",
        before.beats, after.beats
    )?;
    if let Some((before, after)) = before.downbeats.zip(after.downbeats) {
        writeln!(out, "  downbeat F  before {before:.3}  after {after:.3}")?;
    }
    for Comparison {
        name,
        general,
        tuned,
        ..
    } in validation
    {
        for (measure, scores) in [
            ("beat", Some((general.beats, tuned.beats))),
            ("downbeat", general.downbeats.zip(tuned.downbeats)),
        ] {
            if let Some((before, after)) =
                scores.filter(|(before, after)| *after < before - NOTICEABLE)
            {
                writeln!(
                    out,
                    "  worse: {name:?}, {measure} F from {before:.3} to {after:.3}"
                )?;
            }
        }
    }
    let total = |score: Score| score.beats + score.downbeats.unwrap_or(0.0);
    if after.beats < before.beats - NOTICEABLE || total(after) < total(before) + NOTICEABLE {
        writeln!(
            out,
            "Tuning did not help there: keep the starting model, or label more of the music that it gets wrong."
        )?;
    }
    Ok(())
}

fn print_table(comparisons: &[Comparison]) -> std::io::Result<()> {
    let mut out = std::io::stdout().lock();
    writeln!(out, "{:^25}  {:^25}", "beat F", "downbeat F")?;
    writeln!(
        out,
        "{0}  {0}  recording",
        format_args!("{:>7}  {:>7}  {:>7}", "general", "alone", "tuned")
    )?;
    let columns: [fn(&Comparison) -> Option<Score>; 3] = [
        |row| Some(row.general),
        |row| row.alone,
        |row| Some(row.tuned),
    ];
    let each = comparisons
        .iter()
        .map(|row| (format!("{:?}", row.name), std::slice::from_ref(row)));
    for (name, rows) in each.chain([("mean".into(), comparisons)]) {
        let scores = columns.map(|column| mean(rows, column));
        for value in scores
            .map(|score| Some(score.beats))
            .into_iter()
            .chain(scores.map(|score| score.downbeats))
        {
            write!(out, "{:>7}  ", shown(value))?;
        }
        writeln!(out, "{name}")?;
    }
    Ok(())
}

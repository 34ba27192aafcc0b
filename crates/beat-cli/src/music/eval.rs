//! `beat eval`.

use std::{
    io::{BufWriter, Write},
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Result, bail};
use beat_eval::{BeatScores, Overall, STANDARD_SKIP, Scores};
use beat_io::read_beats;
use serde::Serialize;

use crate::{
    arguments::{TextOrJson, ThreadArgs},
    console::note,
};

#[derive(Debug, clap::Args)]
#[command(after_help = "\
Folders are paired by stem, and the scores are means. A missing estimate is named and scores 0.

Examples:
  beat eval truth.beats found.beats
  beat eval annotations/ beats/ --format json
  beat eval annotations/ beats/ --skip 0 --per-file")]
pub struct Eval {
    /// The annotations: a file in any usual layout, or a folder of them
    reference: PathBuf,
    /// The beats to score: a file, or a folder
    estimate: PathBuf,
    /// Leave out the beats before this time
    #[arg(long, value_name = "SECONDS", default_value_t = STANDARD_SKIP)]
    skip: f64,
    /// How to print the scores
    #[arg(short, long, default_value = "text")]
    format: TextOrJson,
    /// With folders, also print a row for each file; JSON always has them
    #[arg(long)]
    per_file: bool,
    #[command(flatten)]
    threads: ThreadArgs,
}

#[derive(Serialize)]
struct Record<'a, T> {
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<&'a str>,
    #[serde(flatten)]
    scores: &'a T,
    skip: f64,
}

#[derive(Serialize)]
struct FolderRecord<'a> {
    #[serde(flatten)]
    overall: Record<'a, Overall>,
    missing: Vec<&'a str>,
    per_file: Vec<Record<'a, Scores>>,
}

impl Eval {
    pub fn run(self) -> Result<ExitCode> {
        let mut out = BufWriter::new(std::io::stdout().lock());
        let is_folder = |path: &Path| match path.metadata() {
            _ if beat_io::is_standard_input(path) => Ok(false),
            Ok(found) => Ok(found.is_dir()),
            Err(error) => Err(beat_io::Error::from(error).in_file(path)),
        };
        let status = match (is_folder(&self.reference)?, is_folder(&self.estimate)?) {
            (false, false) => self.score_file(&mut out)?,
            (true, true) => self.score_folders(&mut out)?,
            _ => bail!(
                "only one of {} and {} is a folder; give two files or two folders",
                self.reference.display(),
                self.estimate.display()
            ),
        };
        out.flush()?;
        Ok(status)
    }

    fn score_file(&self, out: &mut dyn Write) -> Result<ExitCode> {
        let scores = beat_eval::evaluate(
            &read_beats(&self.reference)?,
            &read_beats(&self.estimate)?,
            self.skip,
        )?;
        match self.format {
            TextOrJson::Json => write_json(
                out,
                &Record {
                    file: None,
                    scores: &scores,
                    skip: self.skip,
                },
            )?,
            TextOrJson::Text => self.write_text(out, &scores)?,
        }
        Ok(ExitCode::SUCCESS)
    }

    fn score_folders(&self, out: &mut dyn Write) -> Result<ExitCode> {
        self.threads.start(usize::MAX)?;
        let evaluation = beat_track::evaluate_folders(&self.reference, &self.estimate, self.skip)?;
        evaluation.errors.iter().for_each(note);
        let names: Vec<_> = evaluation
            .files
            .iter()
            .map(|file| file.name.to_string_lossy())
            .collect();
        let files = || names.iter().map(|name| &**name).zip(&evaluation.files);
        let missing: Vec<&str> = files()
            .filter(|(_, file)| file.missing)
            .map(|(name, _)| name)
            .collect();
        for name in &missing {
            note(format_args!(
                "{name}: has no estimate in {}, so it scores 0",
                self.estimate.display()
            ));
        }
        let (overall, skip) = (&evaluation.overall, self.skip);
        if self.format == TextOrJson::Json {
            let per_file = files()
                .map(|(name, file)| Record {
                    file: Some(name),
                    scores: &file.scores,
                    skip,
                })
                .collect();
            write_json(
                out,
                &FolderRecord {
                    overall: Record {
                        file: None,
                        scores: overall,
                        skip,
                    },
                    missing,
                    per_file,
                },
            )?;
        } else {
            if self.per_file {
                writeln!(
                    out,
                    "{}\tfile",
                    named(&overall.mean)
                        .map(|(name, _)| name)
                        .collect::<Vec<_>>()
                        .join("\t")
                )?;
                for (name, file) in files() {
                    let cells: Vec<_> =
                        named(&file.scores).map(|(_, score)| shown(score)).collect();
                    writeln!(
                        out,
                        "{}\t{}",
                        cells.join("\t"),
                        beat_io::path_as_cell(name.as_ref())
                    )?;
                }
                writeln!(out)?;
            }
            self.write_text(out, &overall.mean)?;
            writeln!(
                out,
                "{:20}{:.4}\n{:20}{}",
                "dg", overall.dg, "files", overall.files
            )?;
        }
        Ok(if evaluation.errors.is_empty() {
            ExitCode::SUCCESS
        } else {
            ExitCode::FAILURE
        })
    }

    fn write_text(&self, out: &mut dyn Write, scores: &Scores) -> Result<()> {
        match self.skip {
            0.0 => writeln!(out, "# untrimmed")?,
            skip => writeln!(out, "# first {skip} s trimmed")?,
        }
        Ok(named(scores)
            .try_for_each(|(name, score)| writeln!(out, "{name:20}{}", shown(score)))?)
    }
}

fn named(scores: &Scores) -> impl Iterator<Item = (&'static str, Option<f64>)> {
    BeatScores::NAMES
        .into_iter()
        .zip(scores.beats.values().map(Some))
        .chain([
            ("downbeat_f_measure", scores.downbeat_f_measure),
            ("tempo_accuracy_1", scores.tempo_accuracy_1),
            ("tempo_accuracy_2", scores.tempo_accuracy_2),
            ("d", Some(scores.d)),
        ])
}

fn shown(score: Option<f64>) -> String {
    score.map_or_else(|| "-".into(), |score| format!("{score:.4}"))
}

fn write_json(out: &mut dyn Write, record: &impl Serialize) -> Result<()> {
    Ok(writeln!(out, "{}", serde_json::to_string(record)?)?)
}

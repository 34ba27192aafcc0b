//! Scoring a folder of estimates against a folder of references.

use std::path::{Path, PathBuf};

use beat_core::{Error, Result};
use beat_eval::{Overall, Scores};
use beat_io::{FileKind, Pair, read_beats};
use rayon::prelude::*;

use super::file_error;

/// The scores of one reference.
#[derive(Debug, Clone, PartialEq)]
pub struct FileScores {
    /// Its path below the folder, without the extension.
    pub name: PathBuf,
    /// All 0 where the estimate is missing or unreadable.
    pub scores: Scores,
    /// Whether no estimate has its name.
    pub missing: bool,
}

/// The scores of a folder.
#[derive(Debug)]
pub struct Evaluation {
    /// Each reference that could be read, in order of name.
    pub files: Vec<FileScores>,
    /// Their means.
    pub overall: Overall,
    /// Why some of the files could not be read.
    pub errors: Vec<Error>,
}

/// Scores every annotation file in `references` against the one of its stem in `estimates`.
///
/// Beats before `skip` seconds are left out. Runs on rayon's threads. Text, CSV and JSON files that
/// hold no beats and have no estimate, such as a README, are passed over.
pub fn evaluate_folders(
    references: impl AsRef<Path>,
    estimates: impl AsRef<Path>,
    skip: f64,
) -> Result<Evaluation> {
    let folder = |path| (path, FileKind::Annotation);
    let pairs = beat_io::pair_files(folder(references.as_ref()), folder(estimates.as_ref()))
        .map_err(file_error)?;
    let scored = pairs
        .into_par_iter()
        .map(|pair| score(pair, skip))
        .collect::<Result<Vec<_>>>()?;
    let (files, errors): (Vec<_>, Vec<_>) = scored.into_iter().unzip();
    let files: Vec<FileScores> = files.into_iter().flatten().collect();
    let errors: Vec<Error> = errors.into_iter().flatten().map(file_error).collect();
    if files.is_empty() && errors.is_empty() {
        return Err(Error::Input(format!(
            "{} holds no annotations; give a folder of .beats, JAMS or CSV files",
            references.as_ref().display()
        )));
    }
    Ok(Evaluation {
        overall: Overall::new(files.iter().map(|file| &file.scores)),
        files,
        errors,
    })
}

fn score(pair: Pair, skip: f64) -> Result<(Option<FileScores>, Option<beat_io::Error>)> {
    let missing = pair.partner.is_none();
    let reference = match read_beats(&pair.path) {
        Ok(reference) => reference,
        Err(error) => {
            let is_general = |extension: &std::ffi::OsStr| {
                ["txt", "csv", "tsv", "json"]
                    .iter()
                    .any(|kind| extension.eq_ignore_ascii_case(kind))
            };
            let is_stray = missing && pair.path.extension().is_some_and(is_general);
            return Ok((None, (!is_stray).then_some(error)));
        }
    };
    let (estimate, error) = match pair.partner.map(read_beats).transpose() {
        Ok(estimate) => (estimate.unwrap_or_default(), None),
        Err(error) => (Vec::new(), Some(error)),
    };
    let scores = beat_eval::evaluate(&reference, &estimate, skip)
        .map_err(|error| Error::Other(error.into()))?;
    Ok((
        Some(FileScores {
            name: pair.name,
            scores,
            missing,
        }),
        error,
    ))
}

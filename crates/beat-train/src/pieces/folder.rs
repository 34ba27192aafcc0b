//! Reading a folder of recordings beside their annotations.

use std::path::Path;

use beat_core::Beat;
use beat_io::Pair;
use beat_nn::Model;
use beat_track::dance::{Clip, DanceOptions};
use rayon::prelude::*;

use super::{Content, Labels, Piece, music};
use crate::{Error, Result};

/// A small folder is heard at several speeds, until there are about this many seconds of it.
const AUGMENTED_SECONDS: f64 = 7200.0;

/// The pieces of a folder.
#[derive(Debug, Clone)]
pub struct Folder {
    /// In order of name.
    pub pieces: Vec<Piece>,
    /// What was left out, and why: one line for each.
    pub warnings: Vec<String>,
}

impl Folder {
    /// Reads every recording in and below a folder that has an annotation of the same stem.
    ///
    /// They are audio files, or for a dance model keypoint files, of which most need `fps`. A file
    /// that cannot be read is an error, and so is a folder with nothing to learn from.
    pub fn read(folder: impl AsRef<Path>, model: &Model, fps: Option<f64>) -> Result<Self> {
        let (folder, dance) = (folder.as_ref(), beat_track::network::reads_poses(model));
        let pairs = if dance {
            beat_io::labelled_keypoints(folder)?
        } else {
            beat_io::labelled_audio(folder)?
        };
        let mut warnings = Vec::new();
        // Labels are quick to read, so their faults are found before any audio is decoded.
        let mut labelled = Vec::new();
        for pair in &pairs {
            match pair.partner.as_ref().map(beat_io::read_beats).transpose()? {
                Some(beats) if beats.len() >= Labels::FEWEST => labelled.push((pair, beats)),
                Some(beats) => warnings.push(format!(
                    "{}: left out, as it has only {} labelled beats",
                    pair.path.display(),
                    beats.len()
                )),
                None => warnings.push(format!(
                    "{}: left out, as no annotation has its name",
                    pair.path.display()
                )),
            }
        }
        if labelled.is_empty() {
            let (kind, example) = if dance {
                ("keypoint", "dance.npy beside dance.beats")
            } else {
                ("audio", "song.wav beside song.beats")
            };
            let problem = format!(
                "{}: holds {} {kind} files, and none with labelled beats; put each beside its annotation, such as {example}",
                folder.display(),
                pairs.len()
            );
            return Err(Error::Data(
                [problem]
                    .into_iter()
                    .chain(warnings)
                    .take(11)
                    .collect::<Vec<_>>()
                    .join("\n"),
            ));
        }
        let share = AUGMENTED_SECONDS / labelled.len() as f64;
        let read = labelled
            .into_par_iter()
            .map(|(pair, beats)| read_piece(pair, beats, model, fps, share));
        let (pieces, notes): (Vec<_>, Vec<_>) =
            read.collect::<Result<Vec<_>>>()?.into_iter().unzip();
        warnings.extend(notes.into_iter().flatten());
        Ok(Self { pieces, warnings })
    }
}

fn read_piece(
    pair: &Pair,
    beats: Vec<Beat>,
    model: &Model,
    fps: Option<f64>,
    share: f64,
) -> Result<(Piece, Vec<String>)> {
    let (path, mut notes) = (pair.path.display(), Vec::new());
    let (content, seconds) = if beat_track::network::reads_poses(model) {
        let clip = Clip::read(&pair.path, fps, &DanceOptions::default())?;
        let (seconds, Clip { poses, fps }) = (clip.seconds(), clip);
        (Content::Dance { poses, fps }, seconds)
    } else {
        let audio = beat_track::read_mono(&pair.path)?;
        notes.extend(
            audio
                .damage
                .iter()
                .map(|damage| format!("{path}: {damage}")),
        );
        let seconds = audio.samples.len() as f64 / f64::from(audio.sample_rate);
        let versions = music::versions(
            &audio.samples,
            audio.sample_rate,
            model,
            (share / seconds) as usize,
        );
        (
            Content::Music(versions.map_err(|error| Error::Data(format!("{path}: {error}")))?),
            seconds,
        )
    };
    let late = beats
        .iter()
        .filter(|beat| beat.time > seconds + super::TOLERANCE)
        .count();
    if let (1.., Some(labels)) = (late, &pair.partner) {
        notes.push(format!("{}: {late} of its {} beats lie past the end of {path} ({seconds:.1} s), and are left out", labels.display(), beats.len()));
    }
    let piece = Piece::new(&pair.name.to_string_lossy(), content, beats, seconds)?;
    Ok((piece, notes))
}

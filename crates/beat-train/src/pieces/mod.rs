//! A user's labelled recordings.

mod folder;
mod labels;
mod music;

use std::sync::Arc;

use beat_core::{Beat, Decoder, Hints, Spec};
use beat_decode::BarPointer;
use beat_nn::Model;
use beat_pose::Pose;
use beat_track::dance::{DanceOptions, track_poses};
use rayon::prelude::*;
use serde::Serialize;

pub use folder::Folder;
use labels::Labels;
pub(crate) use labels::{conventions, favour_rare_tempi};
use music::{Excerpts, Version};

use crate::dance::{Dances, Take};
use crate::{Dataset, Error, Example, Result, split};

/// Beats this far outside a labelled stretch may still match one inside it.
const TOLERANCE: f64 = 0.07;

#[derive(Debug)]
enum Content {
    /// The recording as it is, then at other speeds.
    Music(Vec<Version>),
    Dance {
        poses: Vec<Pose>,
        fps: f64,
    },
}

/// One recording with its beats, which may cover only part of it. Clones are cheap.
///
/// It holds features, so it suits only models with the front end that it was made for.
#[derive(Debug, Clone)]
pub struct Piece {
    name: String,
    content: Arc<Content>,
    labels: Labels,
    /// Multiplies the chance that music is drawn for an example.
    emphasis: f64,
}

/// F-measures within 70 ms, over the labelled part of a piece with nothing trimmed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Score {
    /// Of the beats.
    pub beats: f64,
    /// Of the downbeats, if both the labels and the model have them.
    pub downbeats: Option<f64>,
}

impl Score {
    /// The mean of each measure, over the scores that have it.
    pub fn mean(scores: &[Self]) -> Self {
        let mean = |values: Vec<f64>| {
            (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
        };
        Self {
            beats: mean(scores.iter().map(|score| score.beats).collect()).unwrap_or(0.0),
            downbeats: mean(scores.iter().filter_map(|score| score.downbeats).collect()),
        }
    }
}

impl Piece {
    /// From mono audio, for models with the same front end as `model`.
    pub fn music(
        name: &str,
        samples: &[f32],
        sample_rate: u32,
        beats: Vec<Beat>,
        model: &Model,
    ) -> Result<Self> {
        let versions = music::versions(samples, sample_rate, model, usize::MAX)?;
        Self::new(
            name,
            Content::Music(versions),
            beats,
            samples.len() as f64 / f64::from(sample_rate),
        )
    }

    /// From one dancer's poses.
    pub fn dance(name: &str, poses: Vec<Pose>, fps: f64, beats: Vec<Beat>) -> Result<Self> {
        let seconds = poses.len() as f64 / fps;
        Self::new(name, Content::Dance { poses, fps }, beats, seconds)
    }

    fn new(name: &str, content: Content, mut beats: Vec<Beat>, seconds: f64) -> Result<Self> {
        beats.retain(|beat| (0.0..=seconds).contains(&beat.time));
        let labels = Labels::new(beats).ok_or_else(|| Error::Data(format!("{name}: fewer than {} labelled beats in a row lie within it; label more, in seconds", Labels::FEWEST)))?;
        let piece = Self {
            name: name.into(),
            content: Arc::new(content),
            labels,
            emphasis: 1.0,
        };
        // A dance that cannot be learnt from is refused here, before any training.
        piece.take().transpose()?;
        Ok(piece)
    }

    /// The name that it was given; in a [`Folder`], its path below that.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Seconds of it that are labelled.
    pub fn labelled_seconds(&self) -> f64 {
        self.labels
            .spans
            .iter()
            .map(|span| span.end - span.start)
            .sum()
    }

    /// Whether its labels mark downbeats.
    pub fn has_downbeats(&self) -> bool {
        self.labels.beats.iter().any(Beat::is_downbeat)
    }

    /// How well the default decoder does with this model.
    pub fn score(&self, model: &Model) -> Result<Score> {
        let description = model.description();
        let found = match &*self.content {
            Content::Music(versions) => {
                let (features, frames) = (&versions[0].features, versions[0].spec);
                let spec = Spec {
                    origin: frames.origin,
                    downbeats: description.readout.downbeats(),
                    suggests: description.suggests.clone(),
                    ..Spec::new(frames.fps)
                };
                BarPointer::default().decode(
                    &model.activations(features),
                    &spec,
                    &Hints::default(),
                )?
            }
            Content::Dance { poses, fps } => track_poses(
                poses,
                *fps,
                &DanceOptions {
                    model: Some(model.clone()),
                    ..DanceOptions::default()
                },
            )?,
        };
        let is_labelled = |beat: &Beat| {
            self.labels.covers(beat.time - TOLERANCE) || self.labels.covers(beat.time + TOLERANCE)
        };
        let found: Vec<Beat> = found.beats.into_iter().filter(is_labelled).collect();
        let f_measure = |counts: fn(&Beat) -> bool| {
            let [truth, found] = [&self.labels.beats, &found].map(|beats| {
                beats
                    .iter()
                    .filter(|beat| counts(beat))
                    .map(|beat| beat.time)
                    .collect::<Vec<_>>()
            });
            beat_eval::f_measure(&truth, &found)
                .map_err(|error| Error::Data(format!("{}: {error}", self.name)))
        };
        let with_bars = self.has_downbeats() && description.readout.downbeats();
        Ok(Score {
            beats: f_measure(|_| true)?,
            downbeats: with_bars
                .then(|| f_measure(Beat::is_downbeat))
                .transpose()?,
        })
    }

    /// Where the labels give no bars, takes the model's own opinion of them, so that it keeps it.
    pub(crate) fn keeping_bars_of(&self, model: &Model) -> Self {
        let mut piece = self.clone();
        if let (Content::Music(versions), false, true) = (
            &*self.content,
            self.has_downbeats(),
            model.description().readout.downbeats(),
        ) {
            piece
                .labels
                .guess_downbeats(&model.activations(&versions[0].features), versions[0].spec);
        }
        piece
    }

    fn take(&self) -> Option<Result<Take>> {
        let Content::Dance { poses, fps } = &*self.content else {
            return None;
        };
        let take = Take::from_poses(
            poses,
            *fps,
            self.labels.beats.iter().map(|beat| beat.time).collect(),
        );
        Some(take.map_err(|error| Error::Data(format!("{}: {error}", self.name))))
    }
}

/// The score of each piece.
pub fn score(pieces: &[Piece], model: &Model) -> Result<Vec<Score>> {
    pieces.par_iter().map(|piece| piece.score(model)).collect()
}

/// Pieces to learn from, and others to judge the learning by.
#[derive(Debug, Clone)]
pub struct Parts {
    /// Learnt from.
    pub training: Vec<Piece>,
    /// Held out.
    pub validation: Vec<Piece>,
}

impl Parts {
    /// Holds out a fifth of the pieces or, of fewer than five, the last quarter of each one's beats.
    pub fn new(pieces: &[Piece], seed: u64) -> Result<Self> {
        if pieces.len() >= 5 {
            let mut parts = deal(pieces, &[0.8, 0.2], seed).into_iter();
            return Ok(Self {
                training: parts.next().unwrap_or_default(),
                validation: parts.next().unwrap_or_default(),
            });
        }
        let (mut training, mut validation) = (Vec::new(), Vec::new());
        for piece in pieces {
            let beats = &piece.labels.beats;
            let (early, late) = beats.split_at(beats.len() - (beats.len() / 4).max(Labels::FEWEST));
            let part = |beats: &[Beat]| {
                let part = Piece {
                    labels: Labels::new(beats.to_vec())?,
                    ..piece.clone()
                };
                part.take().is_none_or(|take| take.is_ok()).then_some(part)
            };
            match part(early).zip(part(late)) {
                Some((early, late)) => {
                    training.push(early);
                    validation.push(late);
                }
                None => training.push(piece.clone()),
            }
        }
        if validation.is_empty() {
            return Err(Error::Data(format!(
                "there are too few labelled beats to hold any out; label about ten seconds or more, and at least {} beats",
                2 * Labels::FEWEST
            )));
        }
        Ok(Self {
            training,
            validation,
        })
    }
}

fn takes(pieces: &[Piece]) -> Result<Vec<Take>> {
    pieces.iter().filter_map(Piece::take).collect()
}

/// Calls `work` with endless training examples from these pieces.
pub(crate) fn with_dataset<T>(
    pieces: &[Piece],
    model: &Model,
    work: impl FnOnce(&dyn Dataset) -> Result<T>,
) -> Result<T> {
    if beat_track::network::reads_poses(model) {
        work(&Dances::new(&takes(pieces)?, model)?)
    } else {
        work(&Excerpts::new(pieces)?)
    }
}

/// These pieces as they are, for validation.
pub(crate) fn fixed_examples(pieces: &[Piece], model: &Model) -> Result<Vec<Example>> {
    if beat_track::network::reads_poses(model) {
        Dances::new(&takes(pieces)?, model)?.unchanged()
    } else {
        Ok(Excerpts::new(pieces)?.all())
    }
}

/// Deals pieces to parts of about these shares.
pub(crate) fn deal(pieces: &[Piece], shares: &[f64], seed: u64) -> Vec<Vec<Piece>> {
    let names: Vec<_> = pieces.iter().map(Piece::name).collect();
    split(&names, shares, seed)
        .iter()
        .map(|part| part.iter().map(|&index| pieces[index].clone()).collect())
        .collect()
}

//! Fine-tuning to a genre or to one piece, and the study of what that gains.

use beat_nn::{Model, Readout};
use serde::Serialize;

use crate::adaptation::adapt;
use crate::pieces::{conventions, deal, favour_rare_tempi, fixed_examples, with_dataset};
use crate::{Error, Parts, Piece, Progress, Result, Score, Settings, Trainer, score};

/// The layers that hear the input, which a few pieces cannot improve.
const FRONT: &str = "front";

/// The scores of one piece under several models.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Comparison {
    /// The piece's name.
    pub name: String,
    /// With the starting model.
    pub general: Score,
    /// With a model trained from nothing on the other pieces; only [`cross_validate`] makes one.
    pub alone: Option<Score>,
    /// With the fine-tuned model.
    pub tuned: Score,
}

/// The outcome of [`fine_tune`].
#[derive(Debug, Clone)]
pub struct Tuned {
    /// The model that learnt from all the labels.
    pub model: Model,
    /// The pieces, or the ends of pieces, that the trial held out, with their scores in it.
    pub validation: Vec<Comparison>,
}

impl Settings {
    /// Settings for fine-tuning `model` on these pieces: a short run, with its front layers frozen.
    pub fn for_fine_tuning(model: &Model, pieces: &[Piece]) -> Self {
        let seconds: f64 = pieces.iter().map(Piece::labelled_seconds).sum();
        let has_front = model
            .graph()
            .nodes()
            .iter()
            .any(|node| node.name.starts_with(FRONT));
        let steps = (25.0 * seconds.sqrt()).clamp(100.0, 2000.0) as u64 / 20 * 20;
        Self {
            steps,
            batch: 4,
            // A short run needs longer steps to get as far.
            learning_rate: 0.04 / (steps as f32).sqrt(),
            warmup: 10,
            weight_decay: 0.0,
            average: 20,
            frozen: has_front.then(|| FRONT.into()).into_iter().collect(),
            validate_every: steps / 10,
            ..Self::default()
        }
    }
}

impl Parts {
    /// Runs a trainer on these pieces, as [`Trainer::fit`] does.
    pub fn fit(
        &self,
        trainer: &mut Trainer,
        checkpoint: Option<&std::path::Path>,
        report: impl FnMut(Progress<'_>),
    ) -> Result<Model> {
        let model = trainer.model().clone();
        with_dataset(&self.training, &model, |dataset| {
            let validation = fixed_examples(&self.validation, &model)?;
            trainer.fit(dataset, &validation, checkpoint, report)
        })
    }

    /// Finishes a model that learnt from these pieces alone: it suggests their tempo range and
    /// metres to its decoder, and gives downbeats only if they have any.
    pub fn describe(&self, model: &Model) -> Result<Model> {
        let model = suggesting(model, self.training.iter().chain(&self.validation))?;
        if self.training.iter().any(Piece::has_downbeats) {
            return Ok(model);
        }
        Ok(
            model.described(|description| match &mut description.readout {
                Readout::Sigmoid { downbeats } => *downbeats = false,
                Readout::Softmax { downbeat, .. } => downbeat.clear(),
            })?,
        )
    }
}

fn suggesting<'a>(model: &Model, pieces: impl Iterator<Item = &'a Piece> + Clone) -> Result<Model> {
    let found = conventions(pieces);
    Ok(model.described(|description| description.suggests = found.or(&description.suggests))?)
}

/// Adapts a model to labelled pieces.
///
/// A trial holds some of them out, to choose the checkpoint and to measure the gain. A second run
/// then learns from them all, up to that checkpoint. The result suggests the labels' tempo range
/// and metres to the decoder, and keeps the licence of the starting weights. The members of an
/// ensemble are tuned in turn.
///
/// Each run has two stages, which count their steps apart; see [`Settings::fine_tuning_steps`].
pub fn fine_tune(
    model: &Model,
    pieces: &[Piece],
    settings: &Settings,
    mut report: impl FnMut(Progress<'_>),
) -> Result<Tuned> {
    settings.check()?;
    let prepared = |pieces: &[Piece]| {
        let mut pieces: Vec<_> = pieces
            .iter()
            .map(|piece| piece.keeping_bars_of(model))
            .collect();
        favour_rare_tempi(&mut pieces);
        pieces
    };
    let mut parts = Parts::new(pieces, settings.seed)?;
    parts.training = prepared(&parts.training);
    let all = prepared(pieces);
    // The score must not gain from knowing the tempi of the pieces that it is measured on.
    let start = suggesting(model, parts.training.iter())?;
    let (mut trials, mut members) = (Vec::new(), Vec::new());
    for member in (0..start.members()).filter_map(|index| start.member(index)) {
        let adapted = adapt(&member, &parts, &all, settings, &mut report)?;
        trials.push(adapted.trial);
        members.push(adapted.complete);
    }
    let validation = compare(&parts.validation, model, None, &Model::ensemble(&trials)?)?;
    let tuned = Model::ensemble(&members)?;
    let note = format!("; fine-tuned on {} labelled recordings", pieces.len());
    Ok(Tuned {
        model: suggesting(&tuned, pieces.iter())?
            .described(|description| description.origin += &note)?,
        validation,
    })
}

/// Rapini and Jordanous' comparison: each piece is scored with `model`, with the same network
/// trained on the other folds alone, and with `model` fine-tuned on them.
///
/// Training from nothing runs twice the steps of `settings`, with no layer frozen.
pub fn cross_validate(
    model: &Model,
    pieces: &[Piece],
    folds: usize,
    settings: &Settings,
    mut report: impl FnMut(Progress<'_>),
) -> Result<Vec<Comparison>> {
    if !(2..=pieces.len()).contains(&folds) {
        return Err(Error::Setting(format!(
            "cannot make {folds} folds of {} pieces; give from 2 folds to one a piece",
            pieces.len()
        )));
    }
    let blank = Model::random(model.description().clone(), settings.seed)?;
    let from_nothing = Settings {
        steps: settings.steps.saturating_mul(2),
        batch: settings.batch,
        validate_every: settings.validate_every.saturating_mul(2),
        seed: settings.seed,
        ..Settings::default()
    };
    let (folds, mut comparisons) = (deal(pieces, &vec![1.0; folds], settings.seed), Vec::new());
    for (index, test) in folds.iter().enumerate() {
        let others = [folds[..index].concat(), folds[index + 1..].concat()].concat();
        let tuned = fine_tune(model, &others, settings, &mut report)?.model;
        let parts = Parts::new(&others, settings.seed)?;
        let alone = parts.describe(&parts.fit(
            &mut Trainer::new(&blank, from_nothing.clone())?,
            None,
            &mut report,
        )?)?;
        comparisons.extend(compare(test, model, Some(&alone), &tuned)?);
    }
    comparisons.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(comparisons)
}

fn compare(
    pieces: &[Piece],
    general: &Model,
    alone: Option<&Model>,
    tuned: &Model,
) -> Result<Vec<Comparison>> {
    let (general, alone, tuned) = (
        score(pieces, general)?,
        alone.map(|model| score(pieces, model)).transpose()?,
        score(pieces, tuned)?,
    );
    let row = |(index, piece): (usize, &Piece)| Comparison {
        name: piece.name().into(),
        general: general[index],
        alone: alone.as_ref().map(|alone| alone[index]),
        tuned: tuned[index],
    };
    Ok(pieces.iter().enumerate().map(row).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::clicks;

    #[test]
    fn held_out_pieces_teach_the_result_but_not_the_trial() {
        let model = beat_track::bundled::default_model().unwrap();
        let mut pieces = [100.0, 108.0, 116.0, 124.0, 132.0]
            .map(|bpm| clicks(&format!("{bpm}"), bpm, 0.5, &model));
        let settings = Settings {
            steps: 4,
            validate_every: 4,
            ..Settings::for_fine_tuning(&model, &pieces)
        };
        let tune = |pieces: &[Piece]| {
            let mut losses = Vec::new();
            let tuned = fine_tune(&model, pieces, &settings, |step| losses.push(step.loss));
            assert_eq!(losses.len() as u64, settings.fine_tuning_steps());
            (tuned.unwrap(), losses)
        };
        let (tuned, losses) = tune(&pieces);
        let name = &tuned.validation[0].name;
        let held_out = pieces
            .iter_mut()
            .find(|piece| piece.name() == name)
            .unwrap();
        *held_out = clicks(name, 150.0, 0.5, &model);
        let (other, other_losses) = tune(&pieces);
        assert_eq!(losses[..losses.len() / 2], other_losses[..losses.len() / 2]);
        assert!(tuned.model.weights()[..] != other.model.weights()[..]);
    }
}

//! The training loop.

use std::path::Path;

use beat_nn::Model;
use beat_nn::engine::Buffer;
use fastrand::Rng;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::gradient::{Pass, Workspace, transpose_weights};
use crate::optimiser::{Parameters, norm};
use crate::{Dataset, Error, Example, Result, Settings};

/// What [`Trainer::fit`] reports after each step.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// Steps done.
    pub step: u64,
    /// The mean training loss since the last validation.
    pub loss: f32,
    /// The validation loss, on the steps that measure it.
    pub validation_loss: Option<f32>,
    /// The model as it stands.
    pub model: &'a Model,
}

/// How far a run has come.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Position {
    pub step: u64,
    pub lowest_loss: Option<f32>,
    /// Validations since the lowest loss.
    pub stale: u64,
}

/// Trains one network. The examples of a batch are shared among the threads of rayon's pool.
#[derive(Debug)]
pub struct Trainer {
    pub(crate) settings: Settings,
    pub(crate) position: Position,
    pub(crate) parameters: Parameters,
    pub(crate) current: Model,
    pub(crate) averaged: Model,
    pub(crate) best: Model,
    trained: Vec<bool>,
    transposed: Buffer,
    workspaces: Vec<Workspace>,
    /// One for each example, so that their sum does not depend on the threads.
    gradients: Vec<Buffer>,
}

impl Trainer {
    /// Starts from a model's weights, which are random for training from nothing.
    pub fn new(model: &Model, settings: Settings) -> Result<Self> {
        settings.check()?;
        if model.members() > 1 {
            return Err(Error::Setting(format!(
                "the model is an ensemble of {} networks; train each on its own",
                model.members()
            )));
        }
        let trained = settings.trained_layers(model)?;
        Ok(Self::of_layers(model, settings, trained))
    }

    /// Trains the nodes that are marked, whatever the settings freeze.
    pub(crate) fn of_layers(model: &Model, settings: Settings, trained: Vec<bool>) -> Self {
        Self {
            position: Position::default(),
            parameters: Parameters::new(model, &trained, &settings),
            current: model.clone(),
            averaged: model.clone(),
            best: model.clone(),
            trained,
            transposed: Buffer::default(),
            workspaces: Vec::new(),
            gradients: vec![Buffer::default(); settings.batch],
            settings,
        }
    }

    /// The settings of the run.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Steps done.
    pub fn steps_done(&self) -> u64 {
        self.position.step
    }

    /// The model as it stands, averaged as the settings say.
    pub fn model(&self) -> &Model {
        &self.averaged
    }

    /// Learns from one batch, and gives its loss. After an error the weights are as they were.
    pub fn step(&mut self, dataset: &dyn Dataset) -> Result<f32> {
        let (step, batch) = (self.position.step + 1, self.settings.batch);
        let mut rng = Rng::with_seed(
            Rng::with_seed(self.settings.seed).u64(..)
                ^ Rng::with_seed(step).u64(..).rotate_left(1),
        );
        let mut rngs: Vec<Rng> = (0..batch).map(|_| rng.fork()).collect();
        transpose_weights(&self.current, &mut self.transposed);
        let (pass, periodicity) = (
            Pass {
                model: &self.current,
                transposed: &self.transposed,
                trained: &self.trained,
            },
            self.settings.periodicity,
        );
        let share = batch.div_ceil(rayon::current_num_threads());
        self.workspaces
            .resize_with(batch.div_ceil(share), Workspace::default);
        let jobs = self
            .gradients
            .par_chunks_mut(share)
            .zip(rngs.par_chunks_mut(share))
            .zip(&mut self.workspaces);
        let losses = jobs.map(|((gradients, rngs), workspace)| {
            let learn = |(gradient, rng): (&mut Buffer, &mut Rng)| {
                let loss =
                    workspace.forward(pass.model, &dataset.draw(rng)?, periodicity, Some(rng))?;
                gradient.clear_to(pass.model.weights().len());
                workspace.backward(&pass, gradient);
                Ok(loss)
            };
            gradients
                .iter_mut()
                .zip(rngs)
                .map(learn)
                .collect::<Result<Vec<f32>>>()
        });
        let loss = losses
            .collect::<Result<Vec<_>>>()?
            .iter()
            .flatten()
            .sum::<f32>()
            / batch as f32;

        let mut gradient = vec![0.0; self.current.weights().len()];
        for part in &self.gradients {
            gradient
                .iter_mut()
                .zip(part.iter())
                .for_each(|(sum, part)| *sum += part);
        }
        self.parameters.chain(&mut gradient);
        let length = norm(&gradient) / batch as f32;
        if !(loss + length).is_finite() {
            return Err(Error::Diverged { step });
        }
        let scale = (self.settings.clip / length).min(1.0) / batch as f32;
        gradient
            .iter_mut()
            .for_each(|value| *value = beat_nn::engine::flush(*value * scale));
        self.parameters.update(&mut gradient, step, &self.settings);
        self.parameters.write_weights(self.current.weights_mut());
        // Early weights are poor, so the average reaches back over at most a quarter of the run so far.
        let pull = 1.0 / self.settings.average.min(step.div_ceil(4)) as f32;
        for (mean, weight) in self
            .averaged
            .weights_mut()
            .iter_mut()
            .zip(self.current.weights().iter())
        {
            // In this form rounding moves neither a frozen weight nor one that is not averaged.
            *mean = beat_nn::engine::flush(weight + (1.0 - pull) * (*mean - weight));
        }
        self.position.step = step;
        Ok(loss)
    }

    /// The mean loss of [`Trainer::model`] on some examples, without dropout.
    pub fn loss(&self, examples: &[Example]) -> Result<f32> {
        self.loss_of(&self.averaged, examples)
    }

    pub(crate) fn loss_of(&self, model: &Model, examples: &[Example]) -> Result<f32> {
        let each = examples
            .par_iter()
            .map_init(Workspace::default, |workspace, example| {
                workspace.forward(model, example, self.settings.periodicity, None)
            });
        Ok(each.collect::<Result<Vec<f32>>>()?.iter().sum::<f32>() / examples.len().max(1) as f32)
    }

    /// Runs the remaining steps, and gives the model with the lowest validation loss, or the last
    /// if there is nothing to validate on. Each validation replaces the `checkpoint` file whole.
    pub fn fit(
        &mut self,
        dataset: &dyn Dataset,
        validation: &[Example],
        checkpoint: Option<&Path>,
        report: impl FnMut(Progress<'_>),
    ) -> Result<Model> {
        self.fit_until(self.settings.steps, dataset, validation, checkpoint, report)
    }

    /// As [`Trainer::fit`], but ends after step `last`, wherever the schedule of rates has come to.
    pub(crate) fn fit_until(
        &mut self,
        last: u64,
        dataset: &dyn Dataset,
        validation: &[Example],
        checkpoint: Option<&Path>,
        mut report: impl FnMut(Progress<'_>),
    ) -> Result<Model> {
        let (mut total, mut count) = (0.0, 0.0);
        while self.position.step < last
            && !(1..=self.position.stale).contains(&self.settings.patience)
        {
            total += self.step(dataset)?;
            count += 1.0;
            let (step, loss, mut validation_loss) = (self.position.step, total / count, None);
            if step.is_multiple_of(self.settings.validate_every) || step == last {
                validation_loss = self.validate(validation)?;
                (total, count) = (0.0, 0.0);
                if let Some(path) = checkpoint {
                    self.save(path)?;
                }
            }
            report(Progress {
                step,
                loss,
                validation_loss,
                model: &self.averaged,
            });
        }
        Ok(self.best.clone())
    }

    fn validate(&mut self, examples: &[Example]) -> Result<Option<f32>> {
        let loss = self.loss(examples)?;
        if !(loss + norm(self.averaged.weights())).is_finite() {
            return Err(Error::Diverged {
                step: self.position.step,
            });
        }
        let loss = (!examples.is_empty()).then_some(loss);
        if loss
            .zip(self.position.lowest_loss)
            .is_none_or(|(loss, lowest)| loss < lowest)
        {
            (self.position.lowest_loss, self.position.stale) = (loss, 0);
            self.best = self.averaged.clone();
        } else {
            self.position.stale += 1;
        }
        Ok(loss)
    }
}

#[cfg(test)]
mod tests {
    use beat_nn::Readout;
    use beat_nn::published::BaiTcn;

    use super::*;
    use crate::{Label, Optimiser};

    /// Pulses at a random period, with every third missing from the input but not from the labels.
    fn gapped_pulses(rng: &mut Rng) -> Result<Example> {
        let (period, phase) = (rng.usize(4..7), rng.usize(0..20));
        let is_beat = |frame: usize| (frame + phase).is_multiple_of(period);
        let heard =
            |frame: usize| f32::from(is_beat(frame) && !(frame + phase).is_multiple_of(3 * period));
        let label = |frame| Label {
            beat: is_beat(frame).into(),
            beat_weight: f32::from(frame >= 20),
            ..Label::default()
        };
        Ok(Example {
            features: (0..64).map(heard).collect(),
            labels: (0..64).map(label).collect(),
            ..Example::default()
        })
    }

    fn trainer(settings: Settings) -> Trainer {
        let architecture = BaiTcn {
            blocks: 4,
            channels: 16,
            dropout: 0.02,
            ..BaiTcn::default()
        }
        .architecture(1, 1);
        Trainer::new(
            &crate::testing::model(architecture, Readout::Sigmoid { downbeats: false }),
            settings,
        )
        .unwrap()
    }

    #[test]
    fn both_optimisers_learn_to_fill_in_missing_beats() {
        for optimiser in [Optimiser::Adam, Optimiser::Muon] {
            let model = trainer(Settings {
                steps: 300,
                optimiser,
                learning_rate: 0.01,
                ..Settings::default()
            })
            .fit(&gapped_pulses, &[], None, |_| {})
            .unwrap();
            let example = gapped_pulses(&mut Rng::with_seed(99)).unwrap();
            for (found, label) in model
                .activations(&example.features)
                .iter()
                .zip(&example.labels)
                .skip(20)
            {
                assert_eq!(found.beat.round(), label.beat, "{optimiser:?}");
            }
        }
    }

    #[test]
    fn a_resumed_run_on_other_threads_equals_an_unbroken_one() {
        let settings = Settings {
            steps: 20,
            validate_every: 5,
            average: 3,
            weight_norm: true,
            ..Settings::default()
        };
        let validation = [gapped_pulses(&mut Rng::with_seed(1)).unwrap()];
        let folder = tempfile::tempdir().unwrap();
        let (path, kept) = (folder.path().join("run"), folder.path().join("kept"));
        let keep = |progress: Progress<'_>| {
            assert!(progress.step != 12 || std::fs::copy(&path, &kept).is_ok())
        };
        let unbroken = trainer(settings)
            .fit(&gapped_pulses, &validation, Some(&path), keep)
            .unwrap();
        let mut resumed = Trainer::resume(&kept).unwrap();
        assert_eq!(resumed.steps_done(), 10);
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(3)
            .build()
            .unwrap();
        let resumed = pool
            .install(|| resumed.fit(&gapped_pulses, &validation, None, |_| {}))
            .unwrap();
        assert_eq!(resumed.to_bytes().unwrap(), unbroken.to_bytes().unwrap());
    }

    #[test]
    fn a_nan_stops_the_run_and_leaves_the_last_checkpoint() {
        let folder = tempfile::tempdir().unwrap();
        let (path, broken) = (
            folder.path().join("run"),
            std::sync::atomic::AtomicBool::new(false),
        );
        let dataset = |rng: &mut Rng| {
            let mut example = gapped_pulses(rng)?;
            if broken.load(std::sync::atomic::Ordering::Relaxed) {
                example.features[30] = f32::NAN;
            }
            Ok(example)
        };
        let mut trainer = trainer(Settings {
            validate_every: 5,
            ..Settings::default()
        });
        let error = trainer.fit(&dataset, &[], Some(&path), |progress| {
            broken.store(progress.step == 7, std::sync::atomic::Ordering::Relaxed)
        });
        assert!(
            matches!(error, Err(Error::Diverged { step: 8 })),
            "{error:?}"
        );
        assert_eq!(Trainer::resume(&path).unwrap().steps_done(), 5);
    }

    #[test]
    fn frozen_layers_keep_their_weights_and_patience_ends_the_run() {
        let mut trainer = trainer(Settings {
            frozen: vec!["block0".into()],
            validate_every: 2,
            patience: 3,
            ..Settings::default()
        });
        let start = trainer.model().clone();
        // Nothing is labelled, so the validation loss never falls.
        let validation = [Example {
            features: vec![0.0; 8],
            ..Example::default()
        }];
        let model = trainer
            .fit(&gapped_pulses, &validation, None, |_| {})
            .unwrap();
        assert_eq!(trainer.steps_done(), 8);
        for tensor in model.graph().tensors() {
            let same =
                model.weights()[tensor.range.clone()] == start.weights()[tensor.range.clone()];
            assert_eq!(same, tensor.name.starts_with("block0"), "{}", tensor.name);
        }
    }
}

//! How one network is adapted to a few labelled pieces without learning them by heart.
//!
//! Its last layers learn first, since their errors would otherwise scramble the features below
//! (Kumar et al. 2022). Then all the free layers learn, and as a rule half of their change is taken
//! back (Wortsman et al. 2022).

use beat_nn::{Model, Op};

use crate::pieces::{fixed_examples, with_dataset};
use crate::{Parts, Piece, Progress, Result, Score, Settings, Trainer, score};

/// The last layers alone have few weights and far to go, so they learn this much faster.
const HEAD_RATE: f32 = 7.0;
/// Validation losses in a ratio nearer to 1 than this say nothing of which model is better.
const CLEARLY_LOWER: f32 = 0.95;

/// Which weights of a run to keep.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Checkpoint {
    step: u64,
    /// Whether they are averaged with those before the first step.
    halfway: bool,
}

/// One network, adapted twice in the same way.
#[derive(Debug)]
pub(crate) struct Adapted {
    /// To the training pieces, so that the validation pieces can judge it.
    pub trial: Model,
    /// To all the pieces.
    pub complete: Model,
}

impl Settings {
    /// The most steps that [`fine_tune`](crate::fine_tune) reports for each member of a model.
    pub fn fine_tuning_steps(&self) -> u64 {
        (self.steps.saturating_add(self.head_steps())).saturating_mul(2)
    }

    fn head_steps(&self) -> u64 {
        self.steps.div_ceil(2)
    }
}

/// Adapts a network to `parts`, and then to `all` the pieces, up to the checkpoint that was best.
pub(crate) fn adapt(
    network: &Model,
    parts: &Parts,
    all: &[Piece],
    settings: &Settings,
    report: &mut dyn FnMut(Progress<'_>),
) -> Result<Adapted> {
    let (trial, checkpoint) = best_checkpoint(network, parts, settings, report)?;
    let start = with_new_head(network, all, settings, report)?;
    let mut trainer = Trainer::new(&start, settings.clone())?;
    let mut complete = with_dataset(all, network, |dataset| {
        trainer.fit_until(checkpoint.step, dataset, &[], None, report)
    })?;
    if checkpoint.halfway {
        complete = halfway(&start, &complete);
    }
    Ok(Adapted { trial, complete })
}

/// The weights halfway to the end of a run, unless the checkpoint of lowest validation loss has
/// both a clearly lower loss and a higher beat F. On a few pieces, either alone is mostly chance.
fn best_checkpoint(
    network: &Model,
    parts: &Parts,
    settings: &Settings,
    report: &mut dyn FnMut(Progress<'_>),
) -> Result<(Model, Checkpoint)> {
    let start = with_new_head(network, &parts.training, settings, report)?;
    let mut trainer = Trainer::new(&start, settings.clone())?;
    let validation = fixed_examples(&parts.validation, network)?;
    let (mut lowest_loss, mut lowest_step) = (f32::INFINITY, 0);
    let lowest = with_dataset(&parts.training, network, |dataset| {
        trainer.fit(dataset, &validation, None, |progress| {
            if let Some(loss) = progress.validation_loss.filter(|&loss| loss < lowest_loss) {
                (lowest_loss, lowest_step) = (loss, progress.step);
            }
            report(progress);
        })
    })?;
    let usual = halfway(&start, trainer.model());
    let is_beaten = lowest_loss < CLEARLY_LOWER * trainer.loss_of(&usual, &validation)?
        && beat_f(&parts.validation, &lowest)? > beat_f(&parts.validation, &usual)?;
    let (model, step) = if is_beaten {
        (lowest, lowest_step)
    } else {
        (usual, trainer.steps_done())
    };
    let halfway = !is_beaten;
    Ok((model, Checkpoint { step, halfway }))
}

fn beat_f(pieces: &[Piece], model: &Model) -> Result<f64> {
    Ok(Score::mean(&score(pieces, model)?).beats)
}

/// Trains only the free layers after the last one that reads across time, if there are any.
fn with_new_head(
    network: &Model,
    pieces: &[Piece],
    settings: &Settings,
    report: &mut dyn FnMut(Progress<'_>),
) -> Result<Model> {
    let mut trained = settings.trained_layers(network)?;
    let across_time = network
        .graph()
        .nodes()
        .iter()
        .rposition(|node| match node.op {
            Op::Conv(conv) => conv.taps > 1,
            op => matches!(op, Op::Lstm { .. }),
        });
    trained[..across_time.map_or(0, |last| last + 1)].fill(false);
    if !trained.contains(&true) {
        return Ok(network.clone());
    }
    let settings = Settings {
        steps: settings.head_steps(),
        learning_rate: HEAD_RATE * settings.learning_rate,
        ..settings.clone()
    };
    let mut trainer = Trainer::of_layers(network, settings, trained);
    with_dataset(pieces, network, |dataset| {
        trainer.fit(dataset, &[], None, report)
    })
}

fn halfway(start: &Model, end: &Model) -> Model {
    let mut mean = end.clone();
    for (weight, start) in mean.weights_mut().iter_mut().zip(start.weights().iter()) {
        *weight = beat_nn::engine::flush(weight.midpoint(*start));
    }
    mean
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::clicks;

    fn off_beats(frozen: &[&str]) -> (Model, Parts, Settings) {
        let model = beat_track::bundled::default_model().unwrap();
        let piece = |bpm| clicks("clicks", bpm, 0.5, &model);
        let parts = Parts {
            training: vec![piece(100.0), piece(124.0)],
            validation: vec![piece(112.0)],
        };
        let settings = Settings {
            steps: 30,
            batch: 2,
            learning_rate: 0.007,
            validate_every: 2,
            frozen: frozen.iter().map(|&prefix| prefix.into()).collect(),
            ..Settings::for_fine_tuning(&model, &parts.training)
        };
        (model, parts, settings)
    }

    #[test]
    fn the_last_layers_alone_learn_to_count_the_off_beats() {
        let (model, parts, settings) = off_beats(&["front"]);
        let settings = Settings {
            steps: 80,
            ..settings
        };
        let tuned = with_new_head(&model, &parts.training, &settings, &mut |_| {}).unwrap();
        let [before, after] =
            [&model, &tuned].map(|model| beat_f(&parts.validation, model).unwrap());
        assert!(before < 0.1 && after > 0.9, "{before} {after}");
        for tensor in model.graph().tensors() {
            let is_last = ["level0.up1.mix", "top", "head"]
                .iter()
                .any(|prefix| tensor.name.starts_with(prefix));
            let [old, new] = [&model, &tuned].map(|model| &model.weights()[tensor.range.clone()]);
            assert_eq!(old != new, is_last, "{}", tensor.name);
        }
    }

    #[test]
    fn the_second_run_ends_at_the_best_checkpoint_of_the_first() {
        let (model, parts, settings) = off_beats(&["front", "level0.up1", "top", "head"]);
        // Labels on the clicks contradict the lesson, so for them the earliest checkpoint is best.
        for (late, step, halfway) in [(0.5, 30, true), (0.0, 2, false)] {
            let parts = Parts {
                validation: vec![clicks("", 112.0, late, &model)],
                ..parts.clone()
            };
            let (_, checkpoint) = best_checkpoint(&model, &parts, &settings, &mut |_| {}).unwrap();
            assert_eq!(checkpoint, Checkpoint { step, halfway });
            let Adapted { trial, complete } =
                adapt(&model, &parts, &parts.training, &settings, &mut |_| {}).unwrap();
            assert!(trial.weights()[..] == complete.weights()[..], "{late}");
        }
    }
}

//! `train`: makes a model from a corpus and a recipe.

mod mixer;
mod network;
mod targets;

use std::{collections::BTreeMap, fs, path::PathBuf};

use anyhow::{Context, Result};
use beat_io::Existing;
use beat_track::network::{load, save};
use beat_train::{Example, Settings, Trainer};
use fastrand::Rng;
use serde::Deserialize;

use crate::clip::features;

#[derive(clap::Args)]
pub struct Args {
    /// A folder that `render` filled.
    corpus: PathBuf,
    /// A file such as those in `recipes`.
    recipe: PathBuf,
    /// The model file to write.
    #[arg(short, long)]
    output: PathBuf,
    /// Start from this model's weights, where their names and shapes fit.
    #[arg(long)]
    start: Option<PathBuf>,
    /// Use this seed, and not the recipe's.
    #[arg(long)]
    seed: Option<u64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Recipe {
    /// Frames in an example.
    frames: usize,
    /// How often each set of the corpus is drawn from.
    sets: BTreeMap<String, f64>,
    mixing: mixer::Mixing,
    targets: targets::Targets,
    network: network::Network,
    training: Settings,
}

pub fn run(args: &Args) -> Result<()> {
    let read = || {
        anyhow::Ok(toml::from_str::<Recipe>(&fs::read_to_string(
            &args.recipe,
        )?)?)
    };
    let mut recipe = read().with_context(|| format!("cannot read {}", args.recipe.display()))?;
    recipe.training.seed = args.seed.unwrap_or(recipe.training.seed);
    let mixer = mixer::Mixer::open(&args.corpus, &recipe.sets, recipe.mixing)?;
    let mut model = recipe.network.model(recipe.training.seed)?;
    if let Some(start) = &args.start {
        model.borrow_tensors(&load(start)?);
    }
    eprintln!(
        "{} weights, {} multiply-adds a frame",
        model.parameters(),
        model.graph().multiply_adds()
    );

    let dataset = |rng: &mut Rng| {
        let mix = mixer
            .draw(recipe.frames, rng)
            .map_err(|error| beat_train::Error::Data(format!("{error:#}")))?;
        let (labels, heads) = recipe.targets.of(&mix.passages, recipe.frames);
        Ok(Example {
            features: features(&mix.bands, recipe.network.is_causal()),
            labels,
            heads,
            period: None,
        })
    };
    let (every, checkpoint) = (
        recipe.training.validate_every,
        args.output.with_extension("checkpoint"),
    );
    let mut trainer = if checkpoint.exists() {
        Trainer::resume(&checkpoint)?
    } else {
        Trainer::new(&model, recipe.training)?
    };
    let model = trainer.fit(&dataset, &[], Some(&checkpoint), |progress| {
        if progress.step.is_multiple_of(every) {
            eprintln!("step {}: loss {:.4}", progress.step, progress.loss);
        }
    })?;
    save(&model, &args.output, Existing::Replace)?;
    Ok(fs::remove_file(checkpoint)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_recipes_describe_the_bundled_models() {
        let recipes = [
            (
                include_str!("../../recipes/default.toml"),
                beat_track::bundled::default_model(),
            ),
            (
                include_str!("../../recipes/live.toml"),
                beat_track::bundled::live_model(),
            ),
        ];
        for (recipe, bundled) in recipes {
            let recipe: Recipe = toml::from_str(recipe).unwrap();
            assert_eq!(
                recipe.network.model(0).unwrap().description(),
                bundled.unwrap().description()
            );
        }
    }
}

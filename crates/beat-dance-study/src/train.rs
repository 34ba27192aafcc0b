//! One stage of the recipe.

use std::path::PathBuf;

use anyhow::Result;
use beat_io::Existing;
use beat_track::network::{load, save};
use beat_train::Trainer;
use beat_train::dance::{Dances, recipe};

use crate::aist::Sequence;

/// The share of a take's lag that is taken out of its labels. The rest is mostly the dancer's habit:
/// removing it too cost 0.035 of F on known dancers, and gained nothing on others.
const REMOVED_LAG: f64 = 0.5;

#[derive(clap::Args)]
pub struct Train {
    /// Batches of 16 clips
    #[arg(long)]
    steps: u64,
    /// Start from this model's weights
    #[arg(long, value_name = "MODEL")]
    from: Option<PathBuf>,
    /// Measure each sequence's lag with this model
    #[arg(long, value_name = "MODEL")]
    lags: Option<PathBuf>,
    /// Also leave out one dancer of each genre
    #[arg(long)]
    without_strangers: bool,
    /// Make a model that never looks ahead
    #[arg(long)]
    causal: bool,
    /// The model file to write
    #[arg(short, long)]
    output: PathBuf,
}

impl Train {
    pub fn run(self, mut sequences: Vec<Sequence>) -> Result<()> {
        Existing::Keep.check(&self.output)?;
        sequences.retain(|sequence| {
            !(sequence.left_out || self.without_strangers && sequence.is_stranger())
        });
        if let Some(judge) = self.lags.map(load).transpose()? {
            for sequence in &mut sequences {
                sequence.take.lag = REMOVED_LAG * recipe::lag(&judge, &sequence.take)?;
            }
        }
        let mut model = recipe::untrained(self.causal, 1)?;
        if let Some(start) = self.from.map(load).transpose()? {
            model.borrow_tensors(&start);
        }
        // Basic dances repeat a few steps, so the advanced ones are drawn twice as often.
        let advanced = sequences.iter().filter(|sequence| sequence.is_advanced());
        let takes = sequences
            .iter()
            .chain(advanced)
            .map(|sequence| &sequence.take);
        let dances = Dances::new(takes, &model)?;
        let checkpoint = self.output.with_extension("checkpoint");
        let mut trainer = if checkpoint.exists() {
            Trainer::resume(&checkpoint)?
        } else {
            Trainer::new(&model, recipe::settings(self.steps))?
        };
        let trained = trainer.fit(&dances, &[], Some(&checkpoint), |progress| {
            if progress.step.is_multiple_of(500) {
                eprintln!("step {}: loss {:.3}", progress.step, progress.loss);
            }
        })?;
        let credited = trained.described(|description| {
            description.licence = "CC-BY-4.0".into();
            description.origin = "Trained by this project on the motions of AIST++ (Li, Yang, Ross and Kanazawa; CC BY 4.0), \
                made from the AIST Dance Video Database".into();
        })?;
        save(&credited, &self.output, Existing::Keep)?;
        Ok(std::fs::remove_file(checkpoint)?)
    }
}

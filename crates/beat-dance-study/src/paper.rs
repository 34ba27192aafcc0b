//! The table of Pedersoli and Goto (2020).

use anyhow::Result;
use beat_eval::BeatScores;
use beat_train::dance::paper::{ALPHAS, Sequences, System, split_within};
use beat_train::{Settings, Trainer};

use crate::aist::Sequence;

/// The paper's schedule, but for what is given.
#[derive(clap::Args)]
pub struct Paper {
    /// The weights of the periodicity loss to search
    #[arg(long, value_delimiter = ',', default_values_t = ALPHAS)]
    alphas: Vec<f32>,
    /// End each TCN after this many steps, with a falling learning rate
    #[arg(long)]
    tcn_steps: Option<u64>,
    /// Likewise for the BLSTM
    #[arg(long)]
    blstm_steps: Option<u64>,
    /// Sequences in a batch
    #[arg(long)]
    batch: Option<usize>,
    /// Adam's learning rate
    #[arg(long)]
    learning_rate: Option<f32>,
}

impl Paper {
    pub fn run(self, sequences: &[Sequence]) -> Result<()> {
        println!(
            "| system, split | CMLc | CMLt | AMLc | AMLt | Cemgil | F |\n|---|---|---|---|---|---|---|"
        );
        for split in ["dancer", "music"] {
            let groups = sequences.iter().map(|Sequence { entry, .. }| {
                if split == "dancer" {
                    &entry.dancer
                } else {
                    &entry.music
                }
            });
            let [training, validation, test] = split_within(&groups.collect::<Vec<_>>(), 1);
            let part = |indices: &[usize]| {
                Sequences::new(
                    indices
                        .iter()
                        .map(|&index| &sequences[index].take)
                        .collect(),
                )
            };
            let (count, training, validation, test) = (
                training.len(),
                part(&training)?,
                part(&validation)?,
                part(&test)?,
            );
            let openings = validation.openings()?;
            let train = |system: System, alpha| {
                let mut trainer =
                    Trainer::new(&system.untrained(1)?, self.settings(system, alpha, count))?;
                trainer.fit(&training, &openings, None, |_| {})
            };
            print_row(
                &format!("TCN, {split}"),
                &test.score(&train(System::Tcn, 0.0)?)?,
            );
            let mut searched = Vec::new();
            for &alpha in &self.alphas {
                let model = train(System::Tcn, alpha)?;
                let f_measure = validation.score(&model)?.f_measure;
                eprintln!("α = {alpha}, {split}: validation F {f_measure:.3}");
                searched.push((f_measure, alpha, model));
            }
            if let Some((_, alpha, model)) = searched.iter().max_by(|a, b| a.0.total_cmp(&b.0)) {
                print_row(
                    &format!("TCN with α = {alpha}, {split}"),
                    &test.score(model)?,
                );
            }
            print_row(
                &format!("BLSTM, {split}"),
                &test.score(&train(System::Blstm, 0.0)?)?,
            );
        }
        Ok(())
    }

    fn settings(&self, system: System, alpha: f32, sequences: usize) -> Settings {
        let mut settings = system.settings(alpha, sequences);
        settings.batch = self.batch.unwrap_or(settings.batch);
        settings.learning_rate = self.learning_rate.unwrap_or(settings.learning_rate);
        match if system == System::Tcn {
            self.tcn_steps
        } else {
            self.blstm_steps
        } {
            Some(steps) => Settings {
                steps,
                validate_every: steps,
                warmup: 20,
                cooldown: 0.5,
                ..settings
            },
            None => settings,
        }
    }
}

fn print_row(name: &str, s: &BeatScores) {
    let scores = [s.cml_c, s.cml_t, s.aml_c, s.aml_t, s.cemgil, s.f_measure];
    println!(
        "| {name} | {} |",
        scores
            .map(|score| format!("{:.1}", 100.0 * score))
            .join(" | ")
    );
}

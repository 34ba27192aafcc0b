//! How a network is trained.

use beat_nn::Model;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// How gradients become changes to the weights.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Optimiser {
    /// Adam, with decoupled weight decay.
    Adam,
    /// Muon, which orthogonalises the momentum of each hidden matrix. The rest is left to Adam.
    Muon,
}

/// How a network is trained.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Batches in the whole run.
    pub steps: u64,
    /// Examples in a batch.
    pub batch: usize,
    /// How gradients become changes.
    pub optimiser: Optimiser,
    /// The highest rate reached.
    pub learning_rate: f32,
    /// Steps over which the rate rises from 0.
    pub warmup: u64,
    /// The share of the run, at its end, over which the rate falls to 0.
    pub cooldown: f32,
    /// Times the learning rate, the share of each matrix lost at every step.
    pub weight_decay: f32,
    /// Gradients longer than this are shortened to it.
    pub clip: f32,
    /// The model given out is a moving average of the weights over about this many steps.
    pub average: u64,
    /// Whether each convolution in time learns the length of its filters apart from their direction.
    pub weight_norm: bool,
    /// Layers whose names start with any of these keep their weights.
    pub frozen: Vec<String>,
    /// The weight α of Pedersoli and Goto's periodicity loss.
    pub periodicity: f32,
    /// Steps from one validation and checkpoint to the next.
    pub validate_every: u64,
    /// Stops after this many validations without a lower loss; 0 never stops early.
    pub patience: u64,
    /// Fixes the examples drawn, and dropout. Equal seeds give equal models on any number of threads.
    pub seed: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            steps: 2000,
            batch: 8,
            optimiser: Optimiser::Muon,
            learning_rate: 0.003,
            warmup: 30,
            cooldown: 0.6,
            weight_decay: 0.1,
            clip: 1.0,
            average: 1,
            weight_norm: false,
            frozen: Vec::new(),
            periodicity: 0.0,
            validate_every: 200,
            patience: 0,
            seed: 0,
        }
    }
}

impl Settings {
    /// These settings, but for those that a TOML text gives, such as `steps = 500`.
    pub fn with_toml(&self, text: &str) -> Result<Self> {
        let refuse =
            |error: &dyn std::fmt::Display| Error::Setting(error.to_string().trim_end().into());
        let mut table = toml::Table::try_from(self).map_err(|error| refuse(&error))?;
        table.extend(
            text.parse::<toml::Table>()
                .map_err(|error| refuse(&error))?,
        );
        let settings: Self = table.try_into().map_err(|error| refuse(&error))?;
        settings.check().map(|()| settings)
    }

    pub(crate) fn check(&self) -> Result<()> {
        let rules = [
            (self.steps > 0, "steps", "1 or more"),
            ((1..=1024).contains(&self.batch), "batch", "from 1 to 1024"),
            (
                self.learning_rate > 0.0 && self.learning_rate.is_finite(),
                "learning_rate",
                "above 0",
            ),
            (
                (0.0..=1.0).contains(&self.cooldown),
                "cooldown",
                "from 0 to 1",
            ),
            (
                (0.0..=100.0).contains(&self.weight_decay),
                "weight_decay",
                "from 0 to 100",
            ),
            (self.clip > 0.0 && self.clip.is_finite(), "clip", "above 0"),
            (self.average > 0, "average", "1 or more"),
            (
                (0.0..=100.0).contains(&self.periodicity),
                "periodicity",
                "from 0 to 100",
            ),
            (self.validate_every > 0, "validate_every", "1 or more"),
        ];
        match rules.iter().find(|(holds, ..)| !holds) {
            Some((_, name, range)) => Err(Error::Setting(format!(
                "the setting `{name}` is out of range; make it {range}"
            ))),
            None => Ok(()),
        }
    }

    /// For each node of a model, whether it has weights that are not frozen.
    pub(crate) fn trained_layers(&self, model: &Model) -> Result<Vec<bool>> {
        let nodes = model.graph().nodes();
        if let Some(prefix) = self
            .frozen
            .iter()
            .find(|&prefix| !nodes.iter().any(|node| node.name.starts_with(prefix)))
        {
            return Err(Error::Setting(format!(
                "no layer's name starts with `{prefix}`; correct the setting `frozen`"
            )));
        }
        let is_frozen = |name: &str| self.frozen.iter().any(|prefix| name.starts_with(prefix));
        let trained: Vec<bool> = nodes
            .iter()
            .map(|node| !node.tensors.is_empty() && !is_frozen(&node.name))
            .collect();
        if !trained.contains(&true) {
            return Err(Error::Setting(
                "every layer is frozen; shorten the setting `frozen`".into(),
            ));
        }
        Ok(trained)
    }

    /// The learning rate of a step, counted from 1.
    pub(crate) fn rate(&self, step: u64) -> f32 {
        let rising = step as f32 / self.warmup.max(1) as f32;
        let falling = self.steps.saturating_sub(step - 1) as f32
            / (self.cooldown * self.steps as f32).max(1.0);
        self.learning_rate * rising.min(falling).min(1.0)
    }
}

//! What a network learns from.

use std::ops::Range;

use beat_nn::Model;
use fastrand::Rng;

use crate::{Error, Result};

/// What one frame's activation should be. The default is a frame that is not labelled.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Label {
    /// From 0 to 1, downbeats included.
    pub beat: f32,
    /// From 0 to `beat`.
    pub downbeat: f32,
    /// How much an error in the beat counts; 0 where beats are not labelled.
    pub beat_weight: f32,
    /// Likewise for the downbeat. A softmax readout only asks whether it is 0.
    pub downbeat_weight: f32,
}

/// How the logits of a [`Head`] become probabilities.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Link {
    /// Each on its own.
    Sigmoid,
    /// As classes of which one holds.
    Softmax,
}

/// Cross-entropy on any run of the logits, such as a phase or tempo that helps the network learn.
#[derive(Debug, Clone, PartialEq)]
pub struct Head {
    /// Which of each frame's logits.
    pub logits: Range<usize>,
    /// How they become probabilities.
    pub link: Link,
    /// A probability for each of those logits, frame by frame.
    pub targets: Vec<f32>,
    /// How much each frame counts.
    pub weights: Vec<f32>,
}

/// One stretch of input with its right answers.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Example {
    /// Frames from the model's front end.
    pub features: Vec<f32>,
    /// One for each frame, for the model's readout; or none, to train only `heads`.
    pub labels: Vec<Label>,
    /// Further targets.
    pub heads: Vec<Head>,
    /// The steady beat period in frames, for the periodicity loss.
    pub period: Option<f32>,
}

impl Example {
    /// The number of frames, if all the parts agree on it.
    pub(crate) fn frames(&self, model: &Model) -> Result<usize> {
        let (inputs, outputs) = (model.graph().inputs(), model.graph().outputs());
        let frames = self.features.len() / inputs;
        let head_fits = |head: &Head| {
            !head.logits.is_empty()
                && head.logits.end <= outputs
                && head.weights.len() == frames
                && head.targets.len() == frames * head.logits.len()
        };
        if frames > 0
            && frames * inputs == self.features.len()
            && [0, frames].contains(&self.labels.len())
            && self.heads.iter().all(head_fits)
        {
            return Ok(frames);
        }
        Err(Error::Data(format!(
            "an example has {} feature values, {} labels and {} further heads; give whole frames of {inputs} values, with targets for each frame within the {outputs} logits",
            self.features.len(),
            self.labels.len(),
            self.heads.len()
        )))
    }
}

/// An endless supply of examples.
pub trait Dataset: Sync {
    /// Picks, cuts and augments an example. All chance must come from `rng`, so that runs repeat.
    fn draw(&self, rng: &mut Rng) -> Result<Example>;
}

impl<F: Fn(&mut Rng) -> Result<Example> + Sync> Dataset for F {
    fn draw(&self, rng: &mut Rng) -> Result<Example> {
        self(rng)
    }
}

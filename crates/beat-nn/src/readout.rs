//! From a network's logits to activations.

use beat_core::Activation;
use serde::{Deserialize, Serialize};

use crate::Function;
use crate::engine::{apply, softmax};

/// How the first logits of each frame give an activation. Any further ones serve only training.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Readout {
    /// The sigmoid of the first logit is the beat, downbeats included.
    Sigmoid {
        /// Whether the sigmoid of the second is the downbeat.
        downbeats: bool,
    },
    /// A softmax over classes, each of which counts for some share of a beat and of a downbeat.
    Softmax {
        /// A share for each class: `[0, 1, 1]` for no beat, beat and downbeat.
        beat: Vec<f32>,
        /// Likewise, such as `[0, 0, 1]`; empty for a model without downbeats.
        downbeat: Vec<f32>,
    },
}

impl Readout {
    /// How many logits it reads.
    pub fn logits(&self) -> usize {
        match self {
            Self::Sigmoid { downbeats } => 1 + usize::from(*downbeats),
            Self::Softmax { beat, .. } => beat.len(),
        }
    }

    /// Whether it gives downbeats.
    pub fn downbeats(&self) -> bool {
        match self {
            Self::Sigmoid { downbeats } => *downbeats,
            Self::Softmax { downbeat, .. } => !downbeat.is_empty(),
        }
    }

    pub(crate) fn fits(&self, outputs: usize) -> bool {
        let shares_fit = match self {
            Self::Sigmoid { .. } => true,
            Self::Softmax { beat, downbeat } => {
                (downbeat.is_empty() || downbeat.len() == beat.len())
                    && beat.iter().all(|share| (0.0..=1.0).contains(share))
                    && downbeat
                        .iter()
                        .zip(beat)
                        .all(|(downbeat, &beat)| (0.0..=beat).contains(downbeat))
            }
        };
        shares_fit && (1..=outputs).contains(&self.logits())
    }

    /// Reads frames of `width` logits, which it overwrites.
    pub(crate) fn read<'a>(
        &'a self,
        logits: &'a mut [f32],
        width: usize,
    ) -> impl Iterator<Item = Activation> + 'a {
        let (frames, used) = (logits.len() / width, self.logits());
        for frame in 1..frames {
            logits.copy_within(frame * width..frame * width + used, frame * used);
        }
        let logits = &mut logits[..frames * used];
        match self {
            Self::Sigmoid { .. } => apply(Function::Sigmoid, logits),
            Self::Softmax { .. } => softmax(logits, used),
        }
        logits.chunks_exact(used).map(move |p| match self {
            Self::Sigmoid { .. } => Activation {
                beat: p[0],
                downbeat: p.get(1).copied().unwrap_or(0.0),
            },
            Self::Softmax { beat, downbeat } => [beat, downbeat]
                .map(|shares| {
                    shares
                        .iter()
                        .zip(p)
                        .fold(0.0, |sum, (share, p)| sum + share * p)
                })
                .into(),
        })
    }
}

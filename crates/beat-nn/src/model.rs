//! A network's description and weights.

use std::sync::Arc;

use beat_core::{Activation, Hints, Spec};
use serde::{Deserialize, Serialize};

use crate::engine::{Buffer, Graph, Tensor};
use crate::{Architecture, Error, Readout, Result, Stream};

pub(crate) const MAX_MEMBERS: usize = 64;
/// Bounds the values that all members hold while streaming: 512 MiB, before doubling.
const MAX_HELD: u64 = 1 << 27;

/// Everything about a model but its weights.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Description {
    /// The settings of the front end, which beat-track knows how to build.
    pub frontend: serde_json::Value,
    /// The front end's frames per second.
    pub fps: f64,
    /// The layers.
    pub architecture: Architecture,
    /// How the last layer's logits give activations.
    pub readout: Readout,
    /// The tempo range and metres that it was trained for.
    #[serde(default)]
    pub suggests: Hints,
    /// The licence of the weights, as an SPDX expression.
    pub licence: String,
    /// Who made the weights, and from what.
    pub origin: String,
}

/// A network with its weights, or an ensemble of networks of one architecture. Clones are cheap.
#[derive(Debug, Clone)]
pub struct Model {
    description: Arc<Description>,
    graph: Arc<Graph>,
    pub(crate) members: Vec<Arc<Buffer>>,
}

impl Model {
    /// A checked model with no weights yet.
    pub(crate) fn without_members(description: Description, members: usize) -> Result<Self> {
        let graph = Graph::new(&description.architecture)?;
        let spec = Spec {
            suggests: description.suggests.clone(),
            ..Spec::new(description.fps)
        };
        spec.check()
            .map_err(|error| Error::Description(error.to_string()))?;
        if !description.readout.fits(graph.outputs()) {
            return Err(Error::Description(format!(
                "the readout needs shares from 0 to 1, for at most the last layer's {} logits",
                graph.outputs()
            )));
        }
        let held: u64 = crate::stream::backlog(&graph)
            .iter()
            .zip(&graph.signals)
            .map(|(&frames, signal)| (frames as u64 + 256) * signal.shape.width() as u64)
            .sum();
        if !(1..=MAX_MEMBERS).contains(&members) || held * members as u64 > MAX_HELD {
            return Err(Error::Description(format!(
                "its {members} members hold {held} values each while running; the limits are {MAX_MEMBERS} members and {MAX_HELD} values in all"
            )));
        }
        Ok(Self {
            description: Arc::new(description),
            graph: Arc::new(graph),
            members: Vec::new(),
        })
    }

    /// An untrained model, with seeded random weights.
    pub fn random(description: Description, seed: u64) -> Result<Self> {
        let mut model = Self::without_members(description, 1)?;
        model
            .members
            .push(Arc::new(crate::initial::weights(&model, seed)));
        Ok(model)
    }

    /// The average of several models that differ only in their weights.
    pub fn ensemble(models: &[Self]) -> Result<Self> {
        let alike = |a: &Description, b: &Description| {
            (&a.architecture, &a.readout, &a.frontend) == (&b.architecture, &b.readout, &b.frontend)
        };
        let Some(first) = models.first().filter(|first| {
            models
                .iter()
                .all(|model| alike(&model.description, &first.description))
        }) else {
            return Err(Error::Description(
                "an ensemble needs networks of one kind, with the same layers and front end".into(),
            ));
        };
        let members: Vec<_> = models
            .iter()
            .flat_map(|model| model.members.clone())
            .collect();
        let checked = Self::without_members(first.description().clone(), members.len())?;
        Ok(Self { members, ..checked })
    }

    /// The same weights under a description that was edited in anything but its architecture.
    pub fn described(&self, edit: impl FnOnce(&mut Description)) -> Result<Self> {
        let mut description = self.description().clone();
        edit(&mut description);
        if description.architecture != self.description.architecture {
            return Err(Error::Description(
                "the weights belong to another architecture; make a new model".into(),
            ));
        }
        Ok(Self {
            members: self.members.clone(),
            ..Self::without_members(description, self.members())?
        })
    }

    /// Takes the first member's tensors of the same name and shape from another model, as a warm
    /// start, and says how many.
    pub fn borrow_tensors(&mut self, other: &Self) -> usize {
        let graph = self.graph.clone();
        let twin = |mine: &Tensor| {
            other
                .graph
                .tensors()
                .find(|theirs| (&theirs.name, &theirs.shape) == (&mine.name, &mine.shape))
        };
        let pairs: Vec<_> = graph
            .tensors()
            .filter_map(|mine| Some((mine, twin(mine)?)))
            .collect();
        for (mine, theirs) in &pairs {
            self.weights_mut()[mine.range.clone()]
                .copy_from_slice(&other.weights()[theirs.range.clone()]);
        }
        pairs.len()
    }

    /// Everything but the weights.
    pub fn description(&self) -> &Description {
        &self.description
    }

    /// The checked architecture.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// How many networks are averaged.
    pub fn members(&self) -> usize {
        self.members.len()
    }

    /// One network of an ensemble, as a model of its own.
    pub fn member(&self, index: usize) -> Option<Self> {
        Some(Self {
            members: vec![self.members.get(index)?.clone()],
            ..self.clone()
        })
    }

    /// Weights in one member.
    pub fn parameters(&self) -> usize {
        self.graph.tensors().map(|tensor| tensor.range.len()).sum()
    }

    /// The first member's weights, laid out as [`Graph::tensors`] says.
    pub fn weights(&self) -> &Buffer {
        &self.members[0]
    }

    /// The first member's weights, to be changed.
    pub fn weights_mut(&mut self) -> &mut [f32] {
        &mut Arc::make_mut(&mut self.members[0])[..]
    }

    /// One of the first member's tensors, such as `head.bias`, to be changed.
    pub fn tensor_mut(&mut self, name: &str) -> Option<&mut [f32]> {
        let range = self
            .graph
            .tensors()
            .find(|tensor| tensor.name == name)?
            .range
            .clone();
        Some(&mut self.weights_mut()[range])
    }

    /// The first member's activations for a whole input of features.
    pub fn activations(&self, features: &[f32]) -> Vec<Activation> {
        let mut logits = Stream::new(self).logits(features);
        let bounded = |a: Activation| [a.beat, a.downbeat].map(|p| p.clamp(0.0, 1.0)).into();
        self.description
            .readout
            .read(&mut logits, self.graph.outputs())
            .map(bounded)
            .collect()
    }
}

//! The gradient of an example's loss in every weight, by a pass forward and a pass back.

mod conv;
mod layers;
mod lstm;
#[cfg(test)]
mod tests;

use beat_nn::engine::{Buffer, Frames, flush};
use beat_nn::{Model, Op};
use fastrand::Rng;

use crate::loss::Logits;
use crate::{Example, Result};

/// What the passes over all the examples of a step share.
#[derive(Debug)]
pub(crate) struct Pass<'a> {
    pub model: &'a Model,
    /// From [`transpose_weights`].
    pub transposed: &'a Buffer,
    /// For each node, whether its tensors are trained.
    pub trained: &'a [bool],
}

/// Each weight matrix turned over, in its own place, for sending gradients back through it.
pub(crate) fn transpose_weights(model: &Model, transposed: &mut Buffer) {
    transposed.resize(model.weights().len());
    for node in model.graph().nodes() {
        let (rows, columns) = match (
            node.op,
            node.tensors.first().map(|weight| &weight.shape[..]),
        ) {
            (Op::Conv(_), Some(&[_, bins, inputs, outputs])) => (bins * inputs, outputs),
            (Op::Lstm { .. }, Some(&[units, gates])) => (units, gates),
            _ => continue,
        };
        let range = &node.tensors[0].range;
        let taps = model.weights()[range.clone()].chunks_exact(rows * columns);
        for (from, to) in taps.zip(transposed[range.clone()].chunks_exact_mut(rows * columns)) {
            transpose(from, columns, to);
        }
    }
}

pub(crate) fn transpose(from: &[f32], columns: usize, to: &mut [f32]) {
    for (column, to) in to.chunks_exact_mut(from.len() / columns).enumerate() {
        to.iter_mut()
            .zip(from.chunks_exact(columns))
            .for_each(|(to, row)| *to = row[column]);
    }
}

/// The values and gradients of every signal, kept from one example to the next.
#[derive(Debug, Default)]
pub(crate) struct Workspace {
    signals: Vec<Buffer>,
    gradients: Vec<Buffer>,
    /// A dropout layer's mask, or an LSTM's state.
    states: Vec<Buffer>,
}

impl Workspace {
    /// The loss of an example. Dropout is on if there is an `rng`.
    pub fn forward(
        &mut self,
        model: &Model,
        example: &Example,
        periodicity: f32,
        mut rng: Option<&mut Rng>,
    ) -> Result<f32> {
        let (nodes, frames, width) = (
            model.graph().nodes(),
            example.frames(model)?,
            model.graph().outputs(),
        );
        for buffers in [&mut self.signals, &mut self.gradients, &mut self.states] {
            buffers.resize_with(nodes.len() + 1, Buffer::default);
        }
        self.signals[0].resize(example.features.len());
        self.signals[0]
            .iter_mut()
            .zip(&example.features)
            .for_each(|(value, &feature)| *value = flush(feature));
        for (index, node) in nodes.iter().enumerate() {
            let (earlier, rest) = self.signals.split_at_mut(index + 1);
            let (out, state) = (&mut rest[0], &mut self.states[index]);
            let inputs = [node.inputs[0], node.inputs[node.inputs.len() - 1]].map(|input| {
                let width = input
                    .checked_sub(1)
                    .map_or(model.graph().inputs(), |from| nodes[from].shape.width());
                Frames::whole(&earlier[input], width)
            });
            let frames = node.ready(inputs[0].end.min(inputs[1].end), true);
            out.resize(frames * node.shape.width());
            node.reset_state(state);
            node.run(model.weights(), inputs, 0..frames, state, out);
            if let (Op::Dropout { rate, spatial }, Some(rng)) = (node.op, &mut rng) {
                state.resize(if spatial {
                    node.shape.channels
                } else {
                    out.len()
                });
                state.fill_with(|| {
                    if rng.f32() < rate {
                        0.0
                    } else {
                        1.0 / (1.0 - rate)
                    }
                });
                layers::mask(out, state);
            }
        }
        let (values, gradient) = (&self.signals[nodes.len()], &mut self.gradients[nodes.len()]);
        gradient.clear_to(values.len());
        let mut logits = Logits {
            values: &values[..frames * width],
            gradient: &mut gradient[..frames * width],
            width,
        };
        Ok(logits.loss(example, &model.description().readout, periodicity))
    }

    /// Adds the gradient of the last [`Workspace::forward`] to `sums`, which is laid out as the weights.
    pub fn backward(&mut self, pass: &Pass<'_>, sums: &mut [f32]) {
        let nodes = pass.model.graph().nodes();
        // A signal's gradient is wanted only if something trained lies before it.
        let mut wanted = vec![false];
        for (node, &trained) in nodes.iter().zip(pass.trained) {
            wanted.push(trained || node.inputs.iter().any(|&input| wanted[input]));
        }
        // Each is zeroed just before its first use, so that it is then in the cache.
        let mut started = vec![false; nodes.len() + 1];
        started[nodes.len()] = true;
        for (index, node) in nodes.iter().enumerate().rev() {
            if !(wanted[index + 1] && started[index + 1]) {
                continue;
            }
            let (earlier, rest) = self.gradients.split_at_mut(index + 1);
            for (which, &input) in node.inputs.iter().enumerate() {
                if wanted[input] && !std::mem::replace(&mut started[input], true) {
                    earlier[input].clear_to(self.signals[input].len());
                }
                let step = layers::Back {
                    node,
                    pass,
                    x: &self.signals[input],
                    y: &self.signals[index + 1],
                    dy: &mut rest[0],
                    dx: wanted[input].then_some(&mut earlier[input][..]),
                    sums: pass.trained[index].then_some(&mut *sums),
                };
                step.run(
                    which,
                    &self.signals[node.inputs[node.inputs.len() - 1 - which]],
                    &self.states[index],
                );
            }
        }
    }
}

//! The weights that training starts from.

use crate::engine::Buffer;
use crate::{Function, Model, Op, Readout};

/// Keeps the variance of signals steady through the layers, and starts residual branches small.
pub(crate) fn weights(model: &Model, seed: u64) -> Buffer {
    let (nodes, mut rng) = (model.graph().nodes(), fastrand::Rng::with_seed(seed));
    let mut weights = Buffer::zeros(model.graph().weights_len());
    for (signal, node) in (1..).zip(nodes) {
        let Some(weight) = node.tensors.first() else {
            continue;
        };
        let mut readers = nodes
            .iter()
            .filter(|reader| reader.inputs.contains(&signal))
            .map(|reader| reader.op)
            .peekable();
        let reader = readers.peek().copied();
        let is_branch = readers.all(|op| matches!(op, Op::Add | Op::Dropout { .. }));
        let gain = match node.op {
            Op::Norm => {
                weights[weight.range.clone()].fill(1.0);
                continue;
            }
            Op::Conv(conv) if matches!(conv.then, Some(Function::Relu | Function::Elu)) => {
                if is_branch {
                    1.0
                } else {
                    2.0
                }
            }
            Op::Conv(_) if is_branch => 0.1,
            _ => 1.0,
        };
        let fan_in: usize = weight.shape[..weight.shape.len() - 1].iter().product();
        let bound = (3.0 * gain / fan_in as f32).sqrt();
        weights[weight.range.clone()].fill_with(|| bound * (2.0 * rng.f32() - 1.0));
        if let Op::Conv(conv) = node.op {
            let bias = &mut weights[node.tensors[1].range.clone()];
            match (reader, &model.description().readout) {
                // An open forget gate lets the first gradients travel far.
                (Some(Op::Lstm { .. }), _) => bias[conv.channels / 4..conv.channels / 2].fill(1.0),
                // Beats are rare, and downbeats rarer.
                (None, readout @ Readout::Sigmoid { .. }) => bias
                    .iter_mut()
                    .zip([-2.5, -4.0])
                    .take(readout.logits())
                    .for_each(|(bias, odds)| *bias = odds),
                _ => {}
            }
        }
    }
    weights
}

//! Adam and Muon (Jordan et al. 2024), with weight normalisation (Salimans and Kingma 2016).

use std::ops::Range;

use beat_nn::engine::{Buffer, Product, Start, flush};
use beat_nn::{Model, Op};

use crate::gradient::transpose;
use crate::{Optimiser, Settings};

const MOMENTUM: f32 = 0.9;
const MUON_MOMENTUM: f32 = 0.95;
const SQUARE_MOMENTUM: f32 = 0.99;

/// One trained tensor, as a matrix with a column for each output.
#[derive(Debug)]
struct Slot {
    range: Range<usize>,
    columns: usize,
    is_matrix: bool,
    muon: bool,
    /// Where the lengths of its columns are learnt, under weight normalisation.
    lengths: Option<Range<usize>>,
}

/// The numbers being learnt: the weights in their own layout, then any column lengths.
#[derive(Debug)]
pub(crate) struct Parameters {
    slots: Vec<Slot>,
    pub values: Vec<f32>,
    pub momentum: Vec<f32>,
    pub squares: Vec<f32>,
}

fn column_norms(matrix: &[f32], columns: usize) -> Vec<f32> {
    column_dots(matrix, matrix, columns)
        .iter()
        .map(|square| square.sqrt().max(1e-12))
        .collect()
}

fn column_dots(a: &[f32], b: &[f32], columns: usize) -> Vec<f32> {
    let mut sums = vec![0.0; columns];
    for (a, b) in a.chunks_exact(columns).zip(b.chunks_exact(columns)) {
        sums.iter_mut()
            .zip(a)
            .zip(b)
            .for_each(|((sum, a), b)| *sum += a * b);
    }
    sums
}

pub(crate) fn norm(values: &[f32]) -> f32 {
    let (lines, rest) = values.split_at(values.len() / 16 * 16);
    column_dots(lines, lines, 16)
        .iter()
        .copied()
        .chain(rest.iter().map(|x| x * x))
        .sum::<f32>()
        .sqrt()
}

impl Parameters {
    pub fn new(model: &Model, trained: &[bool], settings: &Settings) -> Self {
        let (nodes, mut values, mut slots) =
            (model.graph().nodes(), model.weights().to_vec(), Vec::new());
        for (index, node) in nodes
            .iter()
            .enumerate()
            .filter(|&(index, _)| trained[index])
        {
            for tensor in &node.tensors {
                let (range, columns) = (tensor.range.clone(), tensor.shape[tensor.shape.len() - 1]);
                let is_matrix = tensor.shape.len() > 1;
                let is_hidden = node.inputs[0] != 0
                    && index + 1 != nodes.len()
                    && columns.min(range.len() / columns) >= 8;
                let lengths = (settings.weight_norm
                    && is_matrix
                    && matches!(node.op, Op::Conv(conv) if conv.taps > 1))
                .then(|| {
                    values.extend(column_norms(&values[range.clone()], columns));
                    let range = values.len() - columns..values.len();
                    slots.push(Slot {
                        range: range.clone(),
                        columns,
                        is_matrix: false,
                        muon: false,
                        lengths: None,
                    });
                    range
                });
                slots.push(Slot {
                    range,
                    columns,
                    is_matrix,
                    muon: is_hidden && settings.optimiser == Optimiser::Muon,
                    lengths,
                });
            }
        }
        Self {
            slots,
            momentum: vec![0.0; values.len()],
            squares: vec![0.0; values.len()],
            values,
        }
    }

    /// The weights that these parameters stand for.
    pub fn write_weights(&self, weights: &mut [f32]) {
        weights.copy_from_slice(&self.values[..weights.len()]);
        for slot in &self.slots {
            let Some(lengths) = &slot.lengths else {
                continue;
            };
            let norms = column_norms(&weights[slot.range.clone()], slot.columns);
            for row in weights[slot.range.clone()].chunks_exact_mut(slot.columns) {
                row.iter_mut()
                    .zip(&self.values[lengths.clone()])
                    .zip(&norms)
                    .for_each(|((weight, length), norm)| *weight *= length / norm);
            }
        }
    }

    /// Turns a gradient in the weights into one in the parameters.
    pub fn chain(&self, gradient: &mut Vec<f32>) {
        gradient.resize(self.values.len(), 0.0);
        for slot in &self.slots {
            let Some(lengths) = &slot.lengths else {
                continue;
            };
            let (directions, columns) = (&self.values[slot.range.clone()], slot.columns);
            let norms = column_norms(directions, columns);
            let along: Vec<f32> = column_dots(&gradient[slot.range.clone()], directions, columns)
                .iter()
                .zip(&norms)
                .map(|(dot, norm)| dot / norm)
                .collect();
            for (gradient, direction) in gradient[slot.range.clone()]
                .chunks_exact_mut(columns)
                .zip(directions.chunks_exact(columns))
            {
                for (column, length) in self.values[lengths.clone()].iter().enumerate() {
                    gradient[column] = length / norms[column]
                        * (gradient[column] - along[column] * direction[column] / norms[column]);
                }
            }
            gradient[lengths.clone()].copy_from_slice(&along);
        }
    }

    /// Takes step number `step`, from 1. The gradient is used up.
    pub fn update(&mut self, gradient: &mut [f32], step: u64, settings: &Settings) {
        let rate = settings.rate(step);
        let [unbias, unbias_squares] =
            [MOMENTUM, SQUARE_MOMENTUM].map(|decay| 1.0 / (1.0 - decay.powf(step as f32)));
        for slot in &self.slots {
            let (change, momentum) = (
                &mut gradient[slot.range.clone()],
                &mut self.momentum[slot.range.clone()],
            );
            if slot.muon {
                for (change, momentum) in change.iter_mut().zip(momentum) {
                    *momentum = flush(MUON_MOMENTUM * *momentum + *change);
                    *change += MUON_MOMENTUM * *momentum;
                }
                orthogonalise(change, slot.columns);
            } else {
                for ((change, momentum), square) in change
                    .iter_mut()
                    .zip(momentum)
                    .zip(&mut self.squares[slot.range.clone()])
                {
                    *momentum = flush(MOMENTUM * *momentum + (1.0 - MOMENTUM) * *change);
                    *square = SQUARE_MOMENTUM * *square
                        + (1.0 - SQUARE_MOMENTUM) * (*change * *change + 1e-20);
                    *change = *momentum * unbias / ((*square * unbias_squares).sqrt() + 1e-8);
                }
            }
            let kept = if slot.is_matrix {
                1.0 - rate * settings.weight_decay
            } else {
                1.0
            };
            for (value, change) in self.values[slot.range.clone()].iter_mut().zip(change) {
                *value = flush(kept * *value - rate * *change);
            }
        }
    }
}

/// Brings every singular value near one size by Newton–Schulz steps: the size that gives the
/// entries Adam's usual 0.2 of root mean square, so that both share a learning rate.
fn orthogonalise(matrix: &mut [f32], columns: usize) {
    const POLYNOMIAL: [f32; 3] = [3.4445, -4.7750, 2.0315];
    let rows = matrix.len() / columns;
    let (long, short) = (rows.max(columns), rows.min(columns));
    let scale = 1.0 / (norm(matrix) + 1e-12);
    matrix
        .iter_mut()
        .for_each(|value| *value = flush(*value * scale));
    let (mut x, mut next) = (Buffer::from(&*matrix), Buffer::zeros(matrix.len()));
    if rows < columns {
        transpose(matrix, columns, &mut x);
    }
    let (mut gram, mut factor, zeros) = (
        Buffer::zeros(short * short),
        Buffer::zeros(short * short),
        vec![0.0; short],
    );
    for _ in 0..5 {
        Product::dense_transposed(x.padded(), x.padded(), short, long, short).write(
            Start::Bias(&zeros),
            &mut gram,
            short,
        );
        Product::dense(&gram, gram.padded(), short, short, short).write(
            Start::Bias(&zeros),
            &mut factor,
            short,
        );
        factor
            .iter_mut()
            .zip(gram.iter())
            .for_each(|(factor, gram)| {
                *factor = flush(POLYNOMIAL[2] * *factor + POLYNOMIAL[1] * gram)
            });
        factor
            .iter_mut()
            .step_by(short + 1)
            .for_each(|diagonal| *diagonal += POLYNOMIAL[0]);
        Product::dense(&x, factor.padded(), long, short, short).write(
            Start::Bias(&zeros),
            &mut next,
            short,
        );
        std::mem::swap(&mut x, &mut next);
    }
    let scale = 0.2 * (long as f32).sqrt();
    x.iter_mut().for_each(|value| *value *= scale);
    if rows < columns {
        transpose(&x, short, matrix);
    } else {
        matrix.copy_from_slice(&x);
    }
}

#[cfg(test)]
mod tests {
    use beat_nn::Readout;
    use beat_nn::published::BaiTcn;

    use super::*;

    #[test]
    fn orthogonalising_evens_out_the_singular_values() {
        let mut wide = [5.0, 0.0, 0.0, 0.0, 0.0, -0.1];
        orthogonalise(&mut wide, 3);
        let singular = [wide[0], -wide[5]].map(|value| value / (0.2 * 3f32.sqrt()));
        assert!(
            singular.iter().all(|value| (0.6..1.3).contains(value)),
            "{singular:?}"
        );
        assert_eq!(wide[1..5], [0.0; 4]);
    }

    #[test]
    fn weight_norm_gradients_match_finite_differences() {
        let model = crate::testing::model(
            BaiTcn {
                blocks: 1,
                channels: 3,
                ..BaiTcn::default()
            }
            .architecture(3, 1),
            Readout::Sigmoid { downbeats: false },
        );
        let mut parameters = Parameters::new(
            &model,
            &[true; 16],
            &Settings {
                weight_norm: true,
                ..Settings::default()
            },
        );
        let slopes: Vec<f32> = (0..model.weights().len())
            .map(|i| (i as f32).sin())
            .collect();
        let mut gradient = slopes.clone();
        parameters.chain(&mut gradient);
        assert_eq!(gradient.len(), slopes.len() + 6);
        for (index, expected) in gradient.into_iter().enumerate() {
            let [up, down] = [0.005, -0.01].map(|change| {
                parameters.values[index] += change;
                let mut weights = slopes.clone();
                parameters.write_weights(&mut weights);
                weights
                    .iter()
                    .zip(&slopes)
                    .map(|(weight, slope)| weight * slope)
                    .sum::<f32>()
            });
            parameters.values[index] += 0.005;
            assert!(((up - down) / 0.01 - expected).abs() < 2e-3, "{index}");
        }
    }
}

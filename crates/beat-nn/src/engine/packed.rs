//! Large matrices in 16 bits a weight, for products with one row.
//!
//! Such a product uses each weight once, so its time goes on fetching them from the outer caches.

use std::sync::Arc;

use fearless_simd::{Level, dispatch, prelude::*};

use super::{Buffer, Graph, Node};
use crate::Op;

/// Smaller matrices stay in the near caches, and are left as they are.
const LEAST_WEIGHTS: usize = 1 << 15;
/// Columns that are stored, and summed, together.
const PANEL: usize = 64;
/// One step of a weight, in the 32-bit integer that holds it.
const STEP: f32 = 65_536.0;

/// A matrix whose weights are 16-bit multiples of a power of two for each column.
#[derive(Debug)]
pub(crate) struct Packed {
    /// Panel by panel, the bits of integers that each hold a column's weights of two rows.
    pairs: Buffer,
    scales: Vec<[f32; PANEL]>,
}

impl Packed {
    /// For each layer, its packed matrix if that pays. Those are rounded alike in `weights`,
    /// which are copied only then.
    ///
    /// A network with an LSTM stays exact: feedback took BeatNet's rounding errors past 0.001.
    pub fn layers(graph: &Graph, weights: &mut Arc<Buffer>) -> Vec<Option<Self>> {
        let recurs = (graph.nodes().iter()).any(|node| matches!(node.op, Op::Lstm { .. }));
        let pack = |node: &Node| {
            let Op::Conv(conv) = node.op else { return None };
            let matrix = node.tensors[0].range.clone();
            let fits = node.shape.bins == 1
                && conv.bin_padding == 0
                && (conv.bins * node.input_shape.channels).is_multiple_of(2);
            let pays = matrix.len() >= LEAST_WEIGHTS && conv.channels >= PANEL;
            (fits && pays && !recurs)
                .then(|| Self::new(&mut Arc::make_mut(weights)[matrix], conv.channels))
        };
        graph.nodes().iter().map(pack).collect()
    }

    fn new(matrix: &mut [f32], columns: usize) -> Self {
        let mut tops = vec![[1e-6f32; PANEL]; columns.div_ceil(PANEL)];
        for row in matrix.chunks_exact(columns) {
            for (top, weight) in tops.as_flattened_mut().iter_mut().zip(row) {
                *top = top.max(weight.abs());
            }
        }
        // Powers of two scale exactly, so the sums equal those of the rounded matrix, bit for bit.
        let scale = |top: f32| f32::from_bits((((1.001 * top).to_bits() >> 23) - 30) << 23);
        let scales: Vec<_> = tops.iter().map(|tops| tops.map(scale)).collect();

        let row_pairs = matrix.len() / (2 * columns);
        let mut pairs = Buffer::zeros(scales.len() * row_pairs * PANEL);
        for (row, both) in matrix.chunks_exact_mut(2 * columns).enumerate() {
            let (firsts, seconds) = both.split_at_mut(columns);
            for (column, (first, second)) in firsts.iter_mut().zip(seconds).enumerate() {
                let scale = scales.as_flattened()[column];
                let steps = |value: f32| (value / STEP + 0.5f32.copysign(value)) as i16;
                // The first weight is read with the second still in its low bits.
                let low = steps(*second / scale) as u16;
                let pair = i32::from(steps(*first / scale - f32::from(low))) << 16 | i32::from(low);
                (*first, *second) = (pair as f32 * scale, (pair << 16) as f32 * scale);
                pairs[(column / PANEL * row_pairs + row) * PANEL + column % PANEL] =
                    f32::from_bits(pair as u32);
            }
        }
        Self { pairs, scales }
    }

    /// Writes `start` plus the product of a row, which comes in `parts` of even length.
    pub fn write<'a>(
        &self,
        parts: impl Iterator<Item = &'a [f32]> + Clone,
        start: &[f32],
        out: &mut [f32],
    ) {
        dispatch!(Level::new(), simd => self.panels(simd, parts, start, out));
    }

    #[inline(always)]
    fn panels<'a, S: Simd>(
        &self,
        simd: S,
        parts: impl Iterator<Item = &'a [f32]> + Clone,
        start: &[f32],
        out: &mut [f32],
    ) {
        let lanes = S::f32s::LEN;
        let mut rows = self.pairs.as_chunks::<PANEL>().0;
        let panels = out.chunks_mut(PANEL).zip(start.chunks(PANEL));
        for ((out, start), scales) in panels.zip(&self.scales) {
            let mut line = [0.0; PANEL];
            for ((to, start), scale) in line.iter_mut().zip(start).zip(scales) {
                *to = start / scale;
            }
            // Room for the narrowest vectors; wider ones use only the first few.
            let mut sums = [S::f32s::splat(simd, 0.0); PANEL / 4];
            for v in 0..PANEL / lanes {
                sums[v] = S::f32s::from_slice(simd, &line[v * lanes..][..lanes]);
            }
            for part in parts.clone() {
                let (these, later) = rows.split_at(part.len() / 2);
                for (&[first, second], row) in part.as_chunks().0.iter().zip(these) {
                    let (first, second) =
                        (S::f32s::splat(simd, first), S::f32s::splat(simd, second));
                    for v in 0..PANEL / lanes {
                        let bits = S::f32s::from_slice(simd, &row[v * lanes..][..lanes]);
                        let pair: S::i32s = bits.bitcast();
                        let sum = first.mul_add(S::f32s::float_from(pair), sums[v]);
                        sums[v] = second.mul_add(S::f32s::float_from(pair << 16), sum);
                    }
                }
                rows = later;
            }
            for v in 0..PANEL / lanes {
                sums[v].store_slice(&mut line[v * lanes..][..lanes]);
            }
            for ((out, sum), scale) in out.iter_mut().zip(line).zip(scales) {
                *out = sum * scale;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::engine::{Product, Start};
    use crate::testing::noise;

    proptest! {
        #[test]
        fn equals_the_plain_product_of_barely_changed_weights(pairs in 1..20usize, parts in 1..4usize, columns in 1..200usize, seed: u64) {
            let depth = 2 * pairs * parts;
            let mut given = noise(depth * columns, seed);
            for (at, weight) in given.iter_mut().enumerate() {
                *weight *= 10f32.powi((at % columns % 7) as i32 - 3);
            }
            let mut rounded = Buffer::from(&given[..]);
            let packed = Packed::new(&mut rounded, columns);
            for column in 0..columns {
                let both = || given.iter().zip(rounded.iter()).skip(column).step_by(columns);
                let top = both().fold(1e-6, |top, (given, _)| given.abs().max(top));
                prop_assert!(both().all(|(given, rounded)| (given - rounded).abs() < top / 32_000.0));
            }

            let (row, start) = (Buffer::from(&noise(depth, !seed)[..]), noise(columns, 1));
            let (mut quick, mut plain) = (vec![0.0; columns], vec![0.0; columns]);
            packed.write(row.chunks(2 * pairs), &start, &mut quick);
            Product::dense(row.padded(), rounded.padded(), 1, depth, columns).write(Start::Bias(&start), &mut plain, 0);
            prop_assert_eq!(quick, plain);
        }
    }
}

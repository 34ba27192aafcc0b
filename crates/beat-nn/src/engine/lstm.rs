//! The recurrence of an LSTM.

use fearless_simd::{Level, dispatch, prelude::*};

use super::pointwise::{NEGLIGIBLE, load, sigmoid, store, tanh};
use super::{Buffer, Product, Start};

/// One step, from the summed inputs of the four gates.
///
/// `cell` holds a value for each of `hidden`, and is updated. `opened`, if given, receives the
/// gates' values, which the gradient needs.
pub fn advance_lstm(
    gates: &[f32],
    peepholes: Option<&[f32]>,
    cell: &mut [f32],
    hidden: &mut [f32],
    opened: Option<&mut [f32]>,
) {
    dispatch!(Level::new(), simd => advance(simd, gates, peepholes, cell, hidden, opened));
}

#[inline(always)]
fn advance<S: Simd>(
    simd: S,
    gates: &[f32],
    peepholes: Option<&[f32]>,
    cell: &mut [f32],
    hidden: &mut [f32],
    mut opened: Option<&mut [f32]>,
) {
    let units = hidden.len();
    let zero = S::f32s::splat(simd, 0.0);
    for at in (0..units).step_by(S::f32s::LEN) {
        let (mut sums, mut peeps) = ([zero; 4], [zero; 3]);
        for (gate, sum) in sums.iter_mut().enumerate() {
            *sum = load(simd, &gates[gate * units + at..]);
        }
        if let Some(peepholes) = peepholes {
            for (gate, peep) in peeps.iter_mut().enumerate() {
                *peep = load(simd, &peepholes[gate * units + at..]);
            }
        }
        let old = load(simd, &cell[at..]);
        let input = sigmoid(simd, peeps[0].mul_add(old, sums[0]));
        let forget = sigmoid(simd, peeps[1].mul_add(old, sums[1]));
        let candidate = tanh(simd, sums[2]);
        let new = forget.mul_add(old, input * candidate);
        let new = new.abs().simd_lt(NEGLIGIBLE).select(zero, new);
        let output = sigmoid(simd, peeps[2].mul_add(new, sums[3]));
        store::<S>(new, &mut cell[at..]);
        store::<S>(output * tanh(simd, new), &mut hidden[at..]);
        if let Some(opened) = &mut opened {
            for (values, gate) in opened
                .chunks_exact_mut(units)
                .zip([input, forget, candidate, output])
            {
                store::<S>(gate, &mut values[at..]);
            }
        }
    }
}

/// Values of state that an LSTM keeps: its output, its cell and its gates, each on whole vectors.
pub(crate) fn state_len(units: usize) -> usize {
    7 * units.next_multiple_of(super::buffer::LINE)
}

/// Runs over frames of projected input, in the order given.
pub(crate) fn run<'a>(
    frames: impl Iterator<Item = (&'a [f32], &'a mut [f32])>,
    recurrent: &[f32],
    peepholes: Option<&[f32]>,
    state: &mut Buffer,
) {
    let room = state.len() / 7;
    let (hidden, rest) = state.split_at_mut(room);
    let (cell, gates) = rest.split_at_mut(room);
    for (projected, out) in frames {
        let units = out.len();
        Product::dense(hidden, recurrent, 1, units, 4 * units).write(
            Start::Bias(projected),
            gates,
            0,
        );
        advance_lstm(gates, peepholes, cell, &mut hidden[..units], None);
        out.copy_from_slice(&hidden[..units]);
    }
}

//! Vectorised functions of single values.

use fearless_simd::{Level, dispatch, prelude::*};

use super::buffer::LINE;
use crate::Function;

/// Below this, a value counts as zero: products of such values would be denormal, which is slow.
pub(crate) const NEGLIGIBLE: f32 = 1e-15;

/// Zero in place of a value so small that it would slow the kernels.
#[inline(always)]
pub fn flush(value: f32) -> f32 {
    if value.abs() < NEGLIGIBLE { 0.0 } else { value }
}

/// The first values of a slice as a vector, filled up with zeros.
#[inline(always)]
pub(crate) fn load<S: Simd>(simd: S, values: &[f32]) -> S::f32s {
    if let Some(whole) = values.get(..S::f32s::LEN) {
        return S::f32s::from_slice(simd, whole);
    }
    let mut line = [0.0; LINE];
    copy_few(values, &mut line);
    S::f32s::from_slice(simd, &line[..S::f32s::LEN])
}

/// Stores as much of a vector as fits.
#[inline(always)]
pub(crate) fn store<S: Simd>(vector: S::f32s, out: &mut [f32]) {
    if let Some(whole) = out.get_mut(..S::f32s::LEN) {
        return vector.store_slice(whole);
    }
    let mut line = [0.0; LINE];
    vector.store_slice(&mut line[..S::f32s::LEN]);
    copy_few(&line[..out.len()], out);
}

/// Copies under 16 values with no call to `memcpy`, around which every register would be saved.
#[inline(always)]
fn copy_few(from: &[f32], to: &mut [f32]) {
    #[inline(always)]
    fn ends<const N: usize>(from: &[f32], to: &mut [f32]) {
        to[..N].copy_from_slice(&from[..N]);
        to[from.len() - N..][..N].copy_from_slice(&from[from.len() - N..][..N]);
    }
    match from.len() {
        0 => {}
        1 => to[0] = from[0],
        2..4 => ends::<2>(from, to),
        4..8 => ends::<4>(from, to),
        _ => ends::<8>(from, to),
    }
}

/// eˣ for x held within ±20, to a relative error under 2e-6.
#[inline(always)]
fn exp<S: Simd>(simd: S, x: S::f32s) -> S::f32s {
    use std::f32::consts::{LN_2, LOG2_E};
    // Adding this leaves the nearest integer, plus the exponent's bias, in the lowest bits.
    const ROUND: f32 = 12_582_912.0 + 127.0;
    // In this order the bounds give way to NaN, which must reach the checks downstream.
    let x = S::f32s::splat(simd, 20.0).min(S::f32s::splat(simd, -20.0).max(x));
    let shifted = x.mul_add(LOG2_E, ROUND);
    let rest = (shifted - ROUND).mul_add(-LN_2, x);
    let mut series = S::f32s::splat(simd, 1.0 / 720.0);
    for coefficient in [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0f32] {
        series = series.mul_add(rest, coefficient);
    }
    series * S::f32s::from_bits(shifted.to_bits() << 23)
}

#[inline(always)]
pub(crate) fn sigmoid<S: Simd>(simd: S, x: S::f32s) -> S::f32s {
    (exp(simd, -x) + 1.0).recip()
}

#[inline(always)]
pub(crate) fn tanh<S: Simd>(simd: S, x: S::f32s) -> S::f32s {
    sigmoid(simd, x + x).mul_add(2.0, -1.0)
}

macro_rules! map {
    ($simd:ident, $values:ident, |$x:ident| $result:expr) => {
        for chunk in $values.chunks_mut(S::f32s::LEN) {
            let $x = load($simd, chunk);
            store::<S>($result, chunk);
        }
    };
}

/// Applies a function in place, to within 1e-6.
pub fn apply(function: Function, values: &mut [f32]) {
    #[inline(always)]
    fn run<S: Simd>(simd: S, function: Function, values: &mut [f32]) {
        let zero = S::f32s::splat(simd, 0.0);
        match function {
            Function::Relu => map!(simd, values, |x| zero.max(x)),
            Function::Elu => map!(simd, values, |x| x
                .simd_gt(zero)
                .select(x, exp(simd, x) - 1.0)),
            Function::Sigmoid => map!(simd, values, |x| sigmoid(simd, x)),
            Function::Tanh => map!(simd, values, |x| tanh(simd, x)),
        }
    }
    dispatch!(Level::new(), simd => run(simd, function, values));
}

/// Turns each run of `classes` logits into probabilities, none of them zero.
pub fn softmax(logits: &mut [f32], classes: usize) {
    #[inline(always)]
    fn exponentiate<S: Simd>(simd: S, values: &mut [f32]) {
        map!(simd, values, |x| exp(simd, x));
    }
    for row in logits.chunks_exact_mut(classes) {
        let top = row.iter().copied().fold(f32::MIN, f32::max);
        row.iter_mut().for_each(|value| *value -= top);
    }
    dispatch!(Level::new(), simd => exponentiate(simd, logits));
    for row in logits.chunks_exact_mut(classes) {
        let scale = row.iter().sum::<f32>().recip();
        row.iter_mut().for_each(|value| *value *= scale);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::plain_function;

    #[test]
    fn functions_are_within_their_stated_error() {
        let inputs: Vec<f32> = (-4001..4000)
            .map(|i| i as f32 / 77.0)
            .chain([-1e30, 1e30])
            .collect();
        for function in [
            Function::Relu,
            Function::Elu,
            Function::Sigmoid,
            Function::Tanh,
        ] {
            let mut outputs = inputs.clone();
            apply(function, &mut outputs);
            for (&x, &y) in inputs.iter().zip(&outputs) {
                assert!(
                    (f64::from(y) - plain_function(function, x.into())).abs() < 1e-6,
                    "{function:?}({x}) = {y}"
                );
                assert!(!y.is_subnormal());
            }
        }
    }

    #[test]
    fn softmax_survives_huge_logits() {
        let mut logits = [1000.0, 1000.0 + 3f32.ln(), -5.0, -5.0];
        softmax(&mut logits, 2);
        for (found, expected) in logits.iter().zip([0.25, 0.75, 0.5, 0.5]) {
            assert!((found - expected).abs() < 1e-4);
        }
    }
}

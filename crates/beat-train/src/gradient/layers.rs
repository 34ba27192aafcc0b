//! One layer's step back.

use beat_nn::engine::{Buffer, Node, moments};
use beat_nn::{Function, Op};
use fearless_simd::{Level, Simd, dispatch};

use super::{Pass, conv, lstm};

/// A layer that made `y` from `x`, with the gradient in `y` and the places for the other two.
pub(super) struct Back<'a> {
    pub node: &'a Node,
    pub pass: &'a Pass<'a>,
    pub x: &'a Buffer,
    pub y: &'a Buffer,
    pub dy: &'a mut Buffer,
    /// Added to, if the gradient in `x` is wanted.
    pub dx: Option<&'a mut [f32]>,
    /// Added to, if the layer is trained. Laid out as all the weights.
    pub sums: Option<&'a mut [f32]>,
}

impl Back<'_> {
    /// `x` is the layer's input number `which`, and `other` its other input.
    pub fn run(self, which: usize, other: &[f32], state: &[f32]) {
        match self.node.op {
            Op::Conv(settings) => conv::back(self, &settings),
            Op::Lstm { reverse, .. } => lstm::back(self, reverse),
            Op::Norm => dispatch!(Level::new(), simd => self.norm(simd)),
            _ => dispatch!(Level::new(), _ => self.without_tensors(which, other, state)),
        }
    }

    #[inline(always)]
    fn without_tensors(self, which: usize, other: &[f32], state: &[f32]) {
        let Self {
            node,
            x,
            y,
            dy,
            dx: Some(dx),
            ..
        } = self
        else {
            return;
        };
        let (width, channels) = (node.shape.width(), node.input_shape.channels);
        match node.op {
            Op::Apply(function) => {
                through(function, y, dy);
                add(dx, dy);
            }
            Op::Dropout { .. } => {
                mask(dy, state);
                add(dx, dy);
            }
            Op::Add => add(dx, dy),
            Op::Multiply => dx
                .iter_mut()
                .zip(dy.iter())
                .zip(other)
                .for_each(|((dx, dy), other)| *dx += dy * other),
            Op::Concat => {
                let mine = if which == 0 {
                    0..channels
                } else {
                    channels..node.shape.channels
                };
                for (dx, dy) in dx
                    .chunks_exact_mut(mine.len())
                    .zip(dy.chunks_exact(node.shape.channels))
                {
                    add(dx, &dy[mine.clone()]);
                }
            }
            Op::Pool { size } => {
                let rows = y.chunks_exact(channels).zip(dy.chunks_exact_mut(channels));
                for (row, (y, dy)) in rows.enumerate() {
                    let group = row / node.shape.bins * node.input_shape.bins
                        + row % node.shape.bins * size;
                    for at in (group..group + size).map(|member| member * channels) {
                        // The first of equal maxima takes all the gradient.
                        for (((dx, x), y), dy) in
                            dx[at..].iter_mut().zip(&x[at..]).zip(y).zip(&mut *dy)
                        {
                            let taken = if x == y { *dy } else { 0.0 };
                            *dx += taken;
                            *dy -= taken;
                        }
                    }
                }
            }
            _ => {
                let input_width = node.input_shape.width();
                for (frame, dy) in dy.chunks_exact(width).enumerate() {
                    let (source, skipped) = node.source(frame, x.len() / input_width);
                    add(&mut dx[source * input_width + skipped..], dy);
                }
            }
        }
    }

    #[inline(always)]
    fn norm<S: Simd>(mut self, simd: S) {
        let (channels, tensors) = (self.node.shape.channels, &self.node.tensors);
        let gain = &self.pass.model.weights()[tensors[0].range.clone()];
        let (mut standard, mut scaled) = (vec![0.0; channels], vec![0.0; channels]);
        for (row, (x, dy)) in self
            .x
            .chunks_exact(channels)
            .zip(self.dy.chunks_exact_mut(channels))
            .enumerate()
        {
            let (mean, scale) = moments(simd, x);
            standard
                .iter_mut()
                .zip(x)
                .for_each(|(standard, x)| *standard = (x - mean) * scale);
            if let Some(sums) = &mut self.sums {
                let gains = &mut sums[tensors[0].range.clone()];
                gains
                    .iter_mut()
                    .zip(&standard)
                    .zip(&*dy)
                    .for_each(|((sum, standard), dy)| *sum += standard * dy);
                add(&mut sums[tensors[1].range.clone()], dy);
            }
            if let Some(dx) = &mut self.dx {
                dy.iter_mut().zip(gain).for_each(|(dy, gain)| *dy *= gain);
                scaled
                    .iter_mut()
                    .zip(&standard)
                    .zip(&*dy)
                    .for_each(|((scaled, standard), dy)| *scaled = standard * dy);
                let (shift, stretch) = (moments(simd, dy).0, moments(simd, &scaled).0);
                for ((dx, dy), standard) in dx[row * channels..].iter_mut().zip(&*dy).zip(&standard)
                {
                    *dx += scale * (dy - shift - standard * stretch);
                }
            }
        }
    }
}

#[inline(always)]
pub(super) fn add(sums: &mut [f32], values: &[f32]) {
    sums.iter_mut()
        .zip(values)
        .for_each(|(sum, value)| *sum += value);
}

/// Multiplies by a mask, which repeats if it is the shorter.
#[inline(always)]
pub(super) fn mask(values: &mut [f32], mask: &[f32]) {
    for values in values.chunks_mut(mask.len().max(1)) {
        values
            .iter_mut()
            .zip(mask)
            .for_each(|(value, keep)| *value *= keep);
    }
}

/// Takes a gradient back through a function, whose slope follows from its output `y`.
#[inline(always)]
pub(super) fn through(function: Function, y: &[f32], dy: &mut [f32]) {
    let pairs = dy.iter_mut().zip(y);
    match function {
        Function::Relu => pairs.for_each(|(dy, &y)| *dy *= f32::from(y > 0.0)),
        Function::Elu => pairs.for_each(|(dy, &y)| *dy *= y.min(0.0) + 1.0),
        Function::Sigmoid => pairs.for_each(|(dy, &y)| *dy *= y * (1.0 - y)),
        Function::Tanh => pairs.for_each(|(dy, &y)| *dy *= 1.0 - y * y),
    }
}

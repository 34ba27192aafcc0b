//! What each layer computes. Streaming, whole inputs and training all run this.

use std::ops::Range;

use fearless_simd::{Level, dispatch, prelude::*};

use super::pointwise::{load, store};
use super::{Buffer, Node, Product, Start, Window, apply, lstm};
use crate::{Conv, Op};

/// Frames of a convolution over bins computed together, few enough to stay in the first cache.
const BLOCK: usize = 24;

/// A stretch of a signal.
#[derive(Debug, Clone, Copy)]
pub struct Frames<'a> {
    /// The frames from `first` on, from [`Buffer::padded`].
    pub values: &'a [f32],
    /// Values in a frame.
    pub width: usize,
    /// The number of the first frame held.
    pub first: usize,
    /// Frames that the signal has had so far.
    pub end: usize,
}

impl<'a> Frames<'a> {
    /// A whole signal.
    pub fn whole(buffer: &'a Buffer, width: usize) -> Self {
        Self {
            values: buffer.padded(),
            width,
            first: 0,
            end: buffer.len() / width,
        }
    }

    /// The values from a frame on.
    pub fn from(&self, frame: usize) -> &'a [f32] {
        &self.values[(frame - self.first) * self.width..]
    }
}

impl Node {
    /// Frames that can be computed from so many of each input, which may have `ended`.
    pub fn ready(&self, frames: usize, ended: bool) -> usize {
        match self.op {
            Op::Conv(conv) => frames
                .saturating_sub(if ended { 0 } else { conv.ahead * conv.dilation })
                .div_ceil(conv.stride),
            Op::Repeat { times } | Op::Unstack { times } => frames * times,
            Op::Extend { frames: added } if frames > 0 => {
                frames + added * if ended { 2 } else { 1 }
            }
            Op::Crop { frames: removed } => frames.saturating_sub(2 * removed),
            _ => frames,
        }
    }

    /// In a layer that only moves values: the input frame, and the place in it, of an output frame.
    pub fn source(&self, frame: usize, inputs: usize) -> (usize, usize) {
        match self.op {
            Op::View { start, .. } => (frame, start),
            Op::Repeat { times } => (frame / times, 0),
            Op::Unstack { times } => (frame / times, frame % times * self.shape.channels),
            Op::Extend { frames } => (
                frame.saturating_sub(frames).min(inputs.saturating_sub(1)),
                0,
            ),
            Op::Crop { frames } => (frame + frames, 0),
            _ => (frame, 0),
        }
    }

    /// The earliest input frame that this output frame, or a later one, reads.
    pub(crate) fn first_read(&self, frame: usize, inputs: usize) -> usize {
        match self.op {
            Op::Conv(conv) => Window::in_time(&conv).input(frame, 0),
            _ => self.source(frame, inputs).0,
        }
    }

    /// Sets what the layer remembers between calls to how it is at the start.
    pub fn reset_state(&self, state: &mut Buffer) {
        if let Op::Lstm { .. } = self.op {
            state.clear_to(lstm::state_len(self.shape.channels));
        }
    }

    /// Computes `frames` into `out`. A layer with one input ignores the second.
    pub fn run(
        &self,
        weights: &Buffer,
        [input, second]: [Frames<'_>; 2],
        frames: Range<usize>,
        state: &mut Buffer,
        out: &mut [f32],
    ) {
        let tensor = |index: usize| &weights.padded()[self.tensors[index].range.start..];
        let (width, channels) = (self.shape.width(), self.input_shape.channels);
        match self.op {
            Op::Conv(conv) => {
                let block = if self.shape.bins == 1 {
                    8 * BLOCK
                } else {
                    BLOCK
                };
                for (first, out) in frames.step_by(block).zip(out.chunks_mut(block * width)) {
                    self.convolve(
                        &conv,
                        tensor(0),
                        tensor(1),
                        input,
                        first..first + out.len() / width,
                        out,
                    );
                }
            }
            Op::Lstm { peepholes, reverse } => {
                let steps = input
                    .from(frames.start)
                    .chunks(channels)
                    .zip(out.chunks_exact_mut(width));
                let peepholes = peepholes.then(|| tensor(1));
                if reverse {
                    lstm::run(steps.rev(), tensor(0), peepholes, state);
                } else {
                    lstm::run(steps, tensor(0), peepholes, state);
                }
            }
            Op::Apply(function) => {
                out.copy_from_slice(&input.from(frames.start)[..out.len()]);
                apply(function, out);
            }
            Op::Norm => {
                dispatch!(Level::new(), simd => normalise(simd, input.from(frames.start), channels, tensor(0), tensor(1), out))
            }
            Op::Pool { size } => {
                dispatch!(Level::new(), simd => self.pool(simd, input, frames.start, size, out))
            }
            Op::Add => combine(
                input.from(frames.start),
                second.from(frames.start),
                out,
                |a, b| a + b,
            ),
            Op::Multiply => combine(
                input.from(frames.start),
                second.from(frames.start),
                out,
                |a, b| a * b,
            ),
            Op::Concat => {
                let firsts = input.from(frames.start).chunks_exact(channels);
                let seconds = second
                    .from(frames.start)
                    .chunks_exact(self.shape.channels - channels);
                for ((out, first), second) in out
                    .chunks_exact_mut(self.shape.channels)
                    .zip(firsts)
                    .zip(seconds)
                {
                    out[..channels].copy_from_slice(first);
                    out[channels..].copy_from_slice(second);
                }
            }
            Op::View { .. }
            | Op::Repeat { .. }
            | Op::Unstack { .. }
            | Op::Extend { .. }
            | Op::Crop { .. }
            | Op::Dropout { .. } => {
                for (frame, out) in frames.zip(out.chunks_exact_mut(width)) {
                    let (source, skipped) = self.source(frame, input.end);
                    out.copy_from_slice(&input.from(source)[skipped..][..width]);
                }
            }
        }
    }

    fn convolve(
        &self,
        conv: &Conv,
        weight: &[f32],
        bias: &[f32],
        input: Frames<'_>,
        frames: Range<usize>,
        out: &mut [f32],
    ) {
        let (time, across) = (Window::in_time(conv), Window::in_bins(conv));
        let (width, channels) = (self.shape.width(), self.input_shape.channels);
        let bin_weights = channels * conv.channels;
        for (run, taps) in time.runs(frames.clone(), input.end) {
            let values = input.from(time.input(run.start, taps.start));
            let out = &mut out[(run.start - frames.start) * width..];
            for (bins, bin_taps) in across.runs(0..self.shape.bins, self.input_shape.bins) {
                // The rows of the product run along whichever axis is longer.
                let by_frame = (run.len(), conv.stride * input.width, width);
                let by_bin = (bins.len(), conv.bin_stride * channels, conv.channels);
                let (inner, outer) = if run.len() >= bins.len().min(BLOCK) {
                    (by_frame, by_bin)
                } else {
                    (by_bin, by_frame)
                };
                for index in 0..outer.0 {
                    let product = Product {
                        rows: inner.0,
                        columns: conv.channels,
                        depth: bin_taps.len() * channels,
                        a: &values[across.input(bins.start, bin_taps.start) * channels
                            + index * outer.1..],
                        a_stride: inner.1,
                        transposed: false,
                        b: &weight[(taps.start * conv.bins + bin_taps.start) * bin_weights..],
                        b_stride: conv.channels,
                        parts: taps.len(),
                        part_strides: (conv.dilation * input.width, conv.bins * bin_weights),
                    };
                    product.write(
                        Start::Bias(bias),
                        &mut out[bins.start * conv.channels + index * outer.2..],
                        inner.2,
                    );
                }
            }
        }
        if let Some(function) = conv.then {
            apply(function, out);
        }
    }

    #[inline(always)]
    fn pool<S: Simd>(
        &self,
        simd: S,
        input: Frames<'_>,
        first: usize,
        size: usize,
        out: &mut [f32],
    ) {
        let channels = self.shape.channels;
        for (frame, out) in (first..).zip(out.chunks_exact_mut(self.shape.width())) {
            let values = input.from(frame);
            for bin in 0..self.shape.bins {
                for channel in (0..channels).step_by(S::f32s::LEN) {
                    let group = &values[bin * size * channels + channel..];
                    let mut top = load(simd, group);
                    for member in 1..size {
                        top = top.max(load(simd, &group[member * channels..]));
                    }
                    // Lanes past this bin's channels are overwritten by the next bin's.
                    store::<S>(top, &mut out[bin * channels + channel..]);
                }
            }
        }
    }
}

fn combine(first: &[f32], second: &[f32], out: &mut [f32], join: impl Fn(f32, f32) -> f32) {
    for ((out, &a), &b) in out.iter_mut().zip(first).zip(second) {
        *out = join(a, b);
    }
}

/// The mean of the values, and the reciprocal of their standard deviation, as layer norm takes them.
#[inline(always)]
pub fn moments<S: Simd>(simd: S, values: &[f32]) -> (f32, f32) {
    let share = 1.0 / values.len() as f32;
    let vectors = values.chunks_exact(S::f32s::LEN);
    let rest = vectors.remainder();
    let (mut sum, mut squares) = (S::f32s::splat(simd, 0.0), S::f32s::splat(simd, 0.0));
    for vector in vectors.clone() {
        sum += S::f32s::from_slice(simd, vector);
    }
    let mean = (sum.reduce_sum() + rest.iter().sum::<f32>()) * share;
    for vector in vectors {
        let centred = S::f32s::from_slice(simd, vector) - mean;
        squares = centred.mul_add(centred, squares);
    }
    let variance =
        (squares.reduce_sum() + rest.iter().map(|x| (x - mean) * (x - mean)).sum::<f32>()) * share;
    (mean, (variance + 1e-5).sqrt().recip())
}

#[inline(always)]
fn normalise<S: Simd>(
    simd: S,
    input: &[f32],
    channels: usize,
    gain: &[f32],
    bias: &[f32],
    out: &mut [f32],
) {
    for (row, out) in out.chunks_exact_mut(channels).enumerate() {
        let values = &input[row * channels..];
        let (mean, scale) = moments(simd, &values[..channels]);
        for at in (0..channels).step_by(S::f32s::LEN) {
            let standard = (load(simd, &values[at..]) - mean) * scale;
            store::<S>(
                standard.mul_add(load(simd, &gain[at..]), load(simd, &bias[at..])),
                &mut out[at..],
            );
        }
    }
}

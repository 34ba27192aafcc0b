//! What each layer computes. Streaming, whole inputs and training all run this.

use std::ops::Range;

use fearless_simd::{Level, dispatch, prelude::*};

use super::pointwise::{load, store};
use super::{Buffer, Node, Packed, Product, Start, Window, apply, lstm};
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
        inputs: [Frames<'_>; 2],
        frames: Range<usize>,
        state: &mut Buffer,
        out: &mut [f32],
    ) {
        self.run_with(weights, None, inputs, frames, state, out);
    }

    /// As [`Node::run`], with the layer's matrix also `packed`.
    pub(crate) fn run_with(
        &self,
        weights: &Buffer,
        packed: Option<&Packed>,
        [input, second]: [Frames<'_>; 2],
        frames: Range<usize>,
        state: &mut Buffer,
        out: &mut [f32],
    ) {
        let tensor = |index: usize| &weights.padded()[self.tensors[index].range.start..];
        let (width, channels) = (self.shape.width(), self.input_shape.channels);
        match self.op {
            Op::Conv(conv) if self.is_narrow(&conv) => {
                for (frame, out) in frames.zip(out.chunks_exact_mut(width)) {
                    dispatch!(Level::new(), simd => self.slide(simd, [&tensor(0)[..conv.bins * conv.channels], tensor(1)], input.from(frame), out));
                }
                if let Some(function) = conv.then {
                    apply(function, out);
                }
            }
            Op::Conv(conv) => {
                let block = if self.shape.bins == 1 {
                    8 * BLOCK
                } else {
                    BLOCK
                };
                for (first, out) in frames.step_by(block).zip(out.chunks_mut(block * width)) {
                    self.convolve(
                        &conv,
                        [tensor(0), tensor(1)],
                        packed,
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
        [weight, bias]: [&[f32]; 2],
        packed: Option<&Packed>,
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
            if let Some(packed) = packed.filter(|_| run.len() == 1 && taps.len() == conv.taps) {
                let parts = taps.map(|tap| {
                    &values[tap * conv.dilation * input.width..][..conv.bins * channels]
                });
                packed.write(parts, bias, &mut out[..width]);
                continue;
            }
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
            // Lanes past a bin's channels spill into the next bin, so its first ones come last.
            for channel in (0..channels).step_by(S::f32s::LEN).rev() {
                for bin in 0..self.shape.bins {
                    let group = &values[bin * size * channels + channel..];
                    let mut top = load(simd, group);
                    for member in 1..size {
                        top = top.max(load(simd, &group[member * channels..]));
                    }
                    store::<S>(top, &mut out[bin * channels + channel..]);
                }
            }
        }
    }

    /// Whether this slides a filter along one frame, with too few channels to fill a vector.
    fn is_narrow(&self, conv: &Conv) -> bool {
        let plain = [
            conv.taps,
            conv.stride,
            conv.bin_stride,
            self.input_shape.channels,
        ] == [1; 4];
        plain && conv.bin_padding == 0 && conv.channels < 4 && self.shape.bins > 1
    }

    /// A narrow convolution, with the bins in the lanes.
    #[inline(always)]
    fn slide<S: Simd>(&self, simd: S, [weight, bias]: [&[f32]; 2], frame: &[f32], out: &mut [f32]) {
        let (lanes, channels) = (S::f32s::LEN, self.shape.channels);
        for (first, out) in (0..).step_by(lanes).zip(out.chunks_mut(lanes * channels)) {
            for channel in 0..channels {
                let mut sum = S::f32s::splat(simd, bias[channel]);
                for (values, weights) in frame[first..]
                    .windows(lanes)
                    .zip(weight.chunks_exact(channels))
                {
                    sum = S::f32s::from_slice(simd, values).mul_add(weights[channel], sum);
                }
                for (bin, &sum) in out.chunks_exact_mut(channels).zip(sum.as_slice()) {
                    bin[channel] = sum;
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

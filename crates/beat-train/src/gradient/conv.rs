//! A convolution's step back, on the kernel that runs it forward.

use std::ops::Range;

use beat_nn::Conv;
use beat_nn::engine::{Product, Start, Window};
use fearless_simd::{Level, dispatch};

use super::layers::{Back, add, through};

pub(super) fn back(mut step: Back<'_>, conv: &Conv) {
    let (width, input_width) = (step.node.shape.width(), step.node.input_shape.width());
    let (frames, time) = (step.dy.len() / width, Window::in_time(conv));
    // Blocks of frames stay in the first cache for all their taps.
    let block = if step.node.shape.bins == 1 { 96 } else { 24 };
    for first in (0..frames).step_by(block) {
        let frames = first..frames.min(first + block);
        dispatch!(Level::new(), _ => function_and_bias(&mut step, conv, frames.start * width..frames.end * width));
        for tap in 0..conv.taps {
            let run = time.outputs_of(tap, frames.clone(), step.x.len() / input_width);
            if !run.is_empty() {
                one_tap(
                    &mut step,
                    conv,
                    tap,
                    time.input(run.start, tap) * input_width,
                    run,
                );
            }
        }
    }
}

#[inline(always)]
fn function_and_bias(step: &mut Back<'_>, conv: &Conv, values: Range<usize>) {
    let dy = &mut step.dy[values.clone()];
    if let Some(function) = conv.then {
        through(function, &step.y[values], dy);
    }
    if let Some(sums) = &mut step.sums {
        let bias = &mut sums[step.node.tensors[1].range.clone()];
        for dy in dy.chunks_exact(conv.channels) {
            add(bias, dy);
        }
    }
}

/// `x_start` is where the tap of the run's first frame reads.
fn one_tap(step: &mut Back<'_>, conv: &Conv, tap: usize, x_start: usize, run: Range<usize>) {
    let Back {
        node,
        pass,
        x,
        dy,
        dx,
        sums,
        ..
    } = step;
    let (width, channels) = (node.shape.width(), node.input_shape.channels);
    let (across, x_stride) = (
        Window::in_bins(conv),
        conv.stride * node.input_shape.width(),
    );
    let weights = node.tensors[0].range.start + tap * conv.bins * channels * conv.channels;
    for (bins, bin_taps) in across.runs(0..node.shape.bins, node.input_shape.bins) {
        let x_at = |bin: usize| x_start + across.input(bin, bin_taps.start) * channels;
        let dy_at = |bin: usize| &dy.padded()[run.start * width + bin * conv.channels..];
        let read = bin_taps.len() * channels;
        if let Some(sums) = sums {
            let by_frame = (run.len(), x_stride, width);
            let by_bin = (bins.len(), conv.bin_stride * channels, conv.channels);
            let (inner, outer) = if bins.len() >= 6 {
                (by_bin, by_frame)
            } else {
                (by_frame, by_bin)
            };
            let product = Product {
                a_stride: inner.1,
                b_stride: inner.2,
                parts: outer.0,
                part_strides: (outer.1, outer.2),
                ..Product::dense_transposed(
                    &x.padded()[x_at(bins.start)..],
                    dy_at(bins.start),
                    read,
                    inner.0,
                    conv.channels,
                )
            };
            product.write(
                Start::Output,
                &mut sums[weights + bin_taps.start * channels * conv.channels..],
                conv.channels,
            );
        }
        if let Some(dx) = dx {
            let transposed = &pass.transposed.padded()[weights + bin_taps.start * channels..];
            for bin in bins {
                let product = Product {
                    a_stride: width,
                    b_stride: conv.bins * channels,
                    ..Product::dense(dy_at(bin), transposed, run.len(), conv.channels, read)
                };
                product.write(Start::Output, &mut dx[x_at(bin)..], x_stride);
            }
        }
    }
}

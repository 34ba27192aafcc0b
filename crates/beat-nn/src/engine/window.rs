//! Which inputs a convolution reads along one axis. Leaving out the taps that fall outside the
//! input gives zero padding with no copy and no work.

use std::ops::Range;

use crate::Conv;

/// Output `i` reads input `i · stride + tap · dilation − before`, for each tap below `size`.
#[derive(Debug, Clone, Copy)]
pub struct Window {
    size: usize,
    stride: usize,
    dilation: usize,
    before: usize,
}

impl Window {
    /// A convolution's window over frames.
    pub fn in_time(conv: &Conv) -> Self {
        let before = (conv.taps - 1 - conv.ahead) * conv.dilation;
        Self {
            size: conv.taps,
            stride: conv.stride,
            dilation: conv.dilation,
            before,
        }
    }

    /// A convolution's window over bins.
    pub fn in_bins(conv: &Conv) -> Self {
        Self {
            size: conv.bins,
            stride: conv.bin_stride,
            dilation: 1,
            before: conv.bin_padding,
        }
    }

    /// The input that a tap of an output reads, or 0 if that lies before the start.
    pub fn input(&self, output: usize, tap: usize) -> usize {
        (output * self.stride + tap * self.dilation).saturating_sub(self.before)
    }

    /// The first output whose `tap` reads `input` or a later one.
    fn first_reading(&self, input: usize, tap: usize) -> usize {
        (input + self.before)
            .saturating_sub(tap * self.dilation)
            .div_ceil(self.stride)
    }

    /// Those of `outputs` whose `tap` falls among the first `inputs`.
    pub fn outputs_of(&self, tap: usize, outputs: Range<usize>, inputs: usize) -> Range<usize> {
        self.first_reading(0, tap).max(outputs.start)
            ..self.first_reading(inputs, tap).min(outputs.end)
    }

    /// Cuts `outputs` into runs that have the same taps among the first `inputs`: (run, taps).
    pub fn runs(
        self,
        mut outputs: Range<usize>,
        inputs: usize,
    ) -> impl Iterator<Item = (Range<usize>, Range<usize>)> {
        std::iter::from_fn(move || {
            let first = outputs.clone().next()?;
            let tap_at = |input: usize| {
                (input + self.before)
                    .saturating_sub(first * self.stride)
                    .div_ceil(self.dilation)
            };
            let taps = tap_at(0)..tap_at(inputs).min(self.size);
            let gains_a_tap = taps
                .start
                .checked_sub(1)
                .map_or(usize::MAX, |tap| self.first_reading(0, tap));
            let loses_a_tap = self.first_reading(inputs, taps.end - 1);
            outputs.start = outputs.end.min(gains_a_tap).min(loses_a_tap);
            Some((first..outputs.start, taps))
        })
    }
}

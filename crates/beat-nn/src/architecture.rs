//! The description of a network, as a model file holds it.

use serde::{Deserialize, Serialize};

/// The name by which a layer reads the network's input.
pub(crate) const INPUT: &str = "input";

/// The layout of one frame: `bins` runs of `channels` values.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Shape {
    /// Positions along the frequency axis; 1 for a plain vector.
    pub bins: usize,
    /// Values at each position.
    pub channels: usize,
}

impl Shape {
    /// A plain vector.
    pub fn flat(channels: usize) -> Self {
        Self { bins: 1, channels }
    }

    /// Values in a frame.
    pub fn width(self) -> usize {
        self.bins.saturating_mul(self.channels)
    }
}

/// A graph of layers. The last gives the logits, one frame for each frame of input.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Architecture {
    /// The layout of the front end's frames.
    pub input: Shape,
    /// Each after the layers that it reads.
    pub layers: Vec<Layer>,
}

/// One step of a network.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Layer {
    /// Names its tensors, and its output.
    pub name: String,
    /// Names of the layers that it reads; `input` is the network's input.
    pub inputs: Vec<String>,
    /// What it does.
    pub op: Op,
}

/// What a layer does.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Op {
    /// A convolution over time and bins, or a dense layer.
    Conv(Conv),
    /// A function of each value.
    Apply(Function),
    /// Layer normalisation over the channels of each bin.
    Norm,
    /// The maximum of every `size` neighbouring bins; bins left over are dropped.
    Pool {
        /// Bins in each group.
        size: usize,
    },
    /// The sum of two inputs.
    Add,
    /// The product of two inputs.
    Multiply,
    /// The channels of two inputs, side by side in each bin.
    Concat,
    /// A run of each frame's values, under a new layout.
    View {
        /// Values skipped.
        start: usize,
        /// The new layout.
        shape: Shape,
    },
    /// Holds each frame, which undoes a stride in time.
    Repeat {
        /// Frames out for each frame in.
        times: usize,
    },
    /// Deals the values of each frame out to several frames, which also undoes a stride in time.
    Unstack {
        /// Frames out for each frame in.
        times: usize,
    },
    /// Repeats the first and the last frame.
    Extend {
        /// Frames added at each end.
        frames: usize,
    },
    /// Undoes [`Op::Extend`].
    Crop {
        /// Frames removed at each end.
        frames: usize,
    },
    /// Zeroes values at random while training, and does nothing otherwise.
    Dropout {
        /// The share zeroed.
        rate: f32,
        /// Whether a channel is zeroed for a whole example.
        spatial: bool,
    },
    /// The recurrent half of an LSTM. It reads the projected input of the four gates, in the
    /// order input, forget, cell, output.
    Lstm {
        /// Whether the gates also see the cell.
        peepholes: bool,
        /// Whether it runs from the end to the start, which needs the whole input.
        reverse: bool,
    },
}

/// A function of one value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Function {
    /// max(x, 0).
    Relu,
    /// x above 0, eˣ − 1 below.
    Elu,
    /// 1 / (1 + e⁻ˣ).
    Sigmoid,
    /// The hyperbolic tangent.
    Tanh,
}

/// A convolution with a bias. Frames and bins outside the input count as zero.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Conv {
    /// Channels out.
    pub channels: usize,
    /// Frames read for one frame out.
    pub taps: usize,
    /// How many of the taps lie in the future.
    pub ahead: usize,
    /// Frames from one tap to the next.
    pub dilation: usize,
    /// Frames in for each frame out.
    pub stride: usize,
    /// Bins read for one bin out.
    pub bins: usize,
    /// Bins in for each bin out.
    pub bin_stride: usize,
    /// Zero bins added at each end.
    pub bin_padding: usize,
    /// Applied to the result.
    pub then: Option<Function>,
}

impl Default for Conv {
    fn default() -> Self {
        Self::new(1)
    }
}

impl Conv {
    /// A dense layer on each bin of each frame, which the other methods widen.
    pub fn new(channels: usize) -> Self {
        Self {
            channels,
            taps: 1,
            ahead: 0,
            dilation: 1,
            stride: 1,
            bins: 1,
            bin_stride: 1,
            bin_padding: 0,
            then: None,
        }
    }

    /// Reads the present frame and earlier ones.
    #[must_use]
    pub fn causal(self, taps: usize, dilation: usize) -> Self {
        Self {
            taps,
            dilation,
            ahead: 0,
            ..self
        }
    }

    /// Reads as many later frames as earlier ones.
    #[must_use]
    pub fn centred(self, taps: usize, dilation: usize) -> Self {
        Self {
            taps,
            dilation,
            ahead: taps / 2,
            ..self
        }
    }

    /// Gives one frame for every `stride`.
    #[must_use]
    pub fn every(self, stride: usize) -> Self {
        Self { stride, ..self }
    }

    /// Reads several neighbouring bins.
    #[must_use]
    pub fn across(self, bins: usize, bin_stride: usize, bin_padding: usize) -> Self {
        Self {
            bins,
            bin_stride,
            bin_padding,
            ..self
        }
    }

    /// Applies a function to the result.
    #[must_use]
    pub fn then(self, function: Function) -> Self {
        Self {
            then: Some(function),
            ..self
        }
    }
}

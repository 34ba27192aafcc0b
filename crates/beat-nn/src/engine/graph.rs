//! An architecture, checked, with every shape and tensor worked out.

use std::collections::HashMap;
use std::ops::Range;

use super::buffer::LINE;
use crate::architecture::INPUT;
use crate::{Architecture, Conv, Error, Layer, Op, Result, Shape};

const MAX_LAYERS: usize = 2048;
/// Bounds the values in a frame, and every count in a layer's settings.
const MAX_COUNT: usize = 1 << 15;
const MAX_STEP: usize = 256;
const MAX_WEIGHTS: u64 = 1 << 27;

/// Where one tensor lies among a network's weights.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Tensor {
    /// The layer's name, a dot, and the tensor's role.
    pub name: String,
    /// Slowest axis first.
    pub shape: Vec<usize>,
    /// Its values.
    pub range: Range<usize>,
}

/// A layer with its place in the graph.
#[derive(Debug, Clone)]
pub struct Node {
    /// The layer's name.
    pub name: String,
    /// What it does.
    pub op: Op,
    /// The signals that it reads: 0 is the network's input, and n the output of node n − 1.
    pub inputs: Vec<usize>,
    /// The layout of its first input.
    pub input_shape: Shape,
    /// The layout of its output.
    pub shape: Shape,
    /// Weight and bias of a convolution or norm; recurrent weight and peepholes of an LSTM.
    pub tensors: Vec<Tensor>,
}

/// The layout and timing of the input, or of a node's output.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Signal {
    pub shape: Shape,
    /// Frames of the network's input for each frame.
    pub step: usize,
    /// Frames added at each end.
    extension: usize,
    /// Frames of the network's input that a frame waits for.
    pub delay: usize,
}

/// A checked [`Architecture`].
#[derive(Debug, Clone)]
pub struct Graph {
    nodes: Vec<Node>,
    pub(crate) signals: Vec<Signal>,
    weights: usize,
}

impl Graph {
    pub(crate) fn new(architecture: &Architecture) -> Result<Self> {
        let Architecture { input, layers } = architecture;
        if !(1..=MAX_LAYERS).contains(&layers.len()) || !(1..=MAX_COUNT).contains(&input.width()) {
            return Err(Error::Description(format!(
                "it has {} layers and {} inputs; the limits are 1 to {MAX_LAYERS} and 1 to {MAX_COUNT}",
                layers.len(),
                input.width()
            )));
        }
        let signals = vec![Signal {
            shape: *input,
            step: 1,
            extension: 0,
            delay: 0,
        }];
        let mut graph = Self {
            nodes: Vec::new(),
            signals,
            weights: 0,
        };
        let mut names = HashMap::from([(INPUT, 0)]);
        for (number, layer) in (1..).zip(layers) {
            let blame = |problem| Error::Layer {
                layer: layer.name.clone(),
                problem,
            };
            let find = |name: &String| {
                names
                    .get(name.as_str())
                    .copied()
                    .ok_or_else(|| blame(format!("reads `{name}`, which is no earlier layer")))
            };
            let inputs = layer.inputs.iter().map(find).collect::<Result<_>>()?;
            let signal = graph.add(layer, inputs).map_err(blame)?;
            if names.insert(&layer.name, number).is_some() {
                return Err(blame("has a name that is taken".into()));
            }
            if number == layers.len() && (signal.step, signal.extension) != (1, 0) {
                return Err(blame(
                    "is the last, but does not give one frame for each frame of input".into(),
                ));
            }
        }
        Ok(graph)
    }

    fn add(&mut self, layer: &Layer, inputs: Vec<usize>) -> Result<Signal, String> {
        let needed = if matches!(layer.op, Op::Add | Op::Multiply | Op::Concat) {
            2
        } else {
            1
        };
        require(inputs.len() == needed, || {
            format!("reads {} layers, and needs {needed}", inputs.len())
        })?;
        let input = self.signals[inputs[0]];
        let signal = output_of(layer.op, input, self.signals[inputs[needed - 1]])?;
        let fits = (1..=MAX_COUNT).contains(&signal.shape.width())
            && signal.step <= MAX_STEP
            && signal.delay <= 1 << 24;
        require(fits, || {
            format!(
                "gives {} values every {} frames; the limits are 1 to {MAX_COUNT}, and {MAX_STEP}",
                signal.shape.width(),
                signal.step
            )
        })?;
        let mut tensors = Vec::new();
        for (role, shape) in tensors_of(layer.op, input.shape) {
            let len: u64 = shape.iter().map(|&n| n as u64).product();
            require(self.weights as u64 + len <= MAX_WEIGHTS, || {
                format!("takes the network past {MAX_WEIGHTS} weights")
            })?;
            let range = self.weights..self.weights + len as usize;
            self.weights = range.end.next_multiple_of(LINE);
            tensors.push(Tensor {
                name: format!("{}.{role}", layer.name),
                shape,
                range,
            });
        }
        self.signals.push(signal);
        self.nodes.push(Node {
            name: layer.name.clone(),
            op: layer.op,
            inputs,
            input_shape: input.shape,
            shape: signal.shape,
            tensors,
        });
        Ok(signal)
    }

    /// In the order in which they run.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// Every tensor, in the order of the nodes.
    pub fn tensors(&self) -> impl Iterator<Item = &Tensor> {
        self.nodes.iter().flat_map(|node| &node.tensors)
    }

    /// The length of a buffer that holds all the tensors.
    pub fn weights_len(&self) -> usize {
        self.weights
    }

    /// Values in a frame of input.
    pub fn inputs(&self) -> usize {
        self.signals[0].shape.width()
    }

    /// Logits in a frame of output.
    pub fn outputs(&self) -> usize {
        self.signals[self.nodes.len()].shape.width()
    }

    /// Frames of input that a frame of output waits for; `None` if it waits for the end.
    pub fn delay(&self) -> Option<usize> {
        let reversed = self
            .nodes
            .iter()
            .any(|node| matches!(node.op, Op::Lstm { reverse: true, .. }));
        (!reversed).then(|| self.signals[self.nodes.len()].delay)
    }

    /// Multiply-adds for each frame of input, which is what a network's time mostly goes on.
    pub fn multiply_adds(&self) -> usize {
        let cost = |(node, signal): (&Node, &Signal)| {
            node.tensors.first().map_or(0, |weight| {
                weight.range.len().saturating_mul(node.shape.bins) / signal.step
            })
        };
        self.nodes
            .iter()
            .zip(&self.signals[1..])
            .map(cost)
            .fold(0, usize::saturating_add)
    }
}

fn require(holds: bool, problem: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(problem()) }
}

fn require_counts(counts: &[usize]) -> Result<(), String> {
    require(counts.iter().all(|n| (1..=MAX_COUNT).contains(n)), || {
        format!("has a size outside 1 to {MAX_COUNT}")
    })
}

fn output_of(op: Op, input: Signal, second: Signal) -> Result<Signal, String> {
    let Shape { bins, channels } = input.shape;
    let mut out = input;
    match op {
        Op::Conv(conv) => out = convolved(&conv, input)?,
        Op::Apply(_) | Op::Norm => {}
        Op::Pool { size } => {
            require_counts(&[size])?;
            out.shape.bins /= size;
        }
        Op::Add | Op::Multiply | Op::Concat => {
            let same_rate = (input.step, input.extension) == (second.step, second.extension);
            require(same_rate, || {
                "joins signals whose frames do not line up".into()
            })?;
            let fits = bins == second.shape.bins
                && (op == Op::Concat || channels == second.shape.channels);
            require(fits, || {
                format!(
                    "cannot join {bins} × {channels} values to {} × {}",
                    second.shape.bins, second.shape.channels
                )
            })?;
            if op == Op::Concat {
                out.shape.channels += second.shape.channels;
            }
            out.delay = input.delay.max(second.delay);
        }
        Op::View { start, shape } => {
            require(
                start.saturating_add(shape.width()) <= bins * channels,
                || format!("reads past the {} values of its input", bins * channels),
            )?;
            out.shape = shape;
        }
        Op::Repeat { times } | Op::Unstack { times } => {
            require(times > 0 && input.step.is_multiple_of(times), || {
                format!(
                    "cannot undo a stride of {} with {times} repeats",
                    input.step
                )
            })?;
            out.step /= times;
            if let Op::Unstack { .. } = op {
                require(bins == 1 && channels.is_multiple_of(times), || {
                    format!("needs one bin, with a multiple of {times} channels")
                })?;
                out.shape.channels /= times;
            }
        }
        Op::Extend { frames } => {
            require_counts(&[frames])?;
            require(input.step == 1, || "follows a stride in time".into())?;
            out.extension += frames;
        }
        Op::Crop { frames } => {
            require(frames <= input.extension, || {
                "removes frames that were not added".into()
            })?;
            out.extension -= frames;
            out.delay += 2 * frames;
        }
        Op::Dropout { rate, .. } => require((0.0..1.0).contains(&rate), || {
            format!("has the rate {rate}, outside 0 to 1")
        })?,
        Op::Lstm { .. } => {
            require(bins == 1 && channels.is_multiple_of(4), || {
                "needs one bin, with a channel for each of four gates of each unit".into()
            })?;
            out.shape.channels /= 4;
        }
    }
    Ok(out)
}

fn convolved(conv: &Conv, input: Signal) -> Result<Signal, String> {
    let span = conv
        .taps
        .saturating_sub(1)
        .saturating_mul(conv.dilation)
        .saturating_add(1);
    require_counts(&[
        conv.channels,
        conv.taps,
        conv.dilation,
        span,
        conv.stride,
        conv.bins,
        conv.bin_stride,
    ])?;
    require(conv.ahead < conv.taps, || {
        "has all its taps in the future".into()
    })?;
    require(conv.stride == 1 || input.extension == 0, || {
        "strides over added frames".into()
    })?;
    let fits = conv.bin_padding < conv.bins && conv.bins <= input.shape.bins + 2 * conv.bin_padding;
    require(fits, || {
        format!(
            "cannot read {} bins of {} with {} of padding",
            conv.bins, input.shape.bins, conv.bin_padding
        )
    })?;
    let bins = (input.shape.bins + 2 * conv.bin_padding - conv.bins) / conv.bin_stride + 1;
    Ok(Signal {
        shape: Shape {
            bins,
            channels: conv.channels,
        },
        step: input.step * conv.stride,
        delay: input.delay + conv.ahead * conv.dilation * input.step,
        ..input
    })
}

fn tensors_of(op: Op, Shape { channels, .. }: Shape) -> Vec<(&'static str, Vec<usize>)> {
    match op {
        Op::Conv(conv) => vec![
            (
                "weight",
                vec![conv.taps, conv.bins, channels, conv.channels],
            ),
            ("bias", vec![conv.channels]),
        ],
        Op::Norm => vec![("weight", vec![channels]), ("bias", vec![channels])],
        Op::Lstm { peepholes, .. } => {
            let peephole = peepholes.then(|| ("peephole", vec![3, channels / 4]));
            [("weight", vec![channels / 4, channels])]
                .into_iter()
                .chain(peephole)
                .collect()
        }
        _ => Vec::new(),
    }
}

//! Writing an architecture in code.

use crate::architecture::INPUT;
use crate::{Architecture, Conv, Layer, Op, Shape};

/// The output of a layer, which later layers can read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Signal(usize);

/// Adds layers one by one. [`Model::random`](crate::Model::random) checks the result.
#[derive(Debug, Clone)]
pub struct Builder(Architecture);

impl Builder {
    /// Starts a network, and gives its input.
    pub fn new(input: Shape) -> (Self, Signal) {
        (
            Self(Architecture {
                input,
                layers: Vec::new(),
            }),
            Signal(0),
        )
    }

    /// Adds any layer under a name.
    pub fn layer(&mut self, name: &str, op: Op, inputs: &[Signal]) -> Signal {
        let layers = &mut self.0.layers;
        let name_of = |signal: &Signal| {
            layers
                .get(signal.0.wrapping_sub(1))
                .map_or(INPUT, |layer| &layer.name)
                .to_owned()
        };
        let inputs = inputs.iter().map(name_of).collect();
        layers.push(Layer {
            name: name.to_owned(),
            inputs,
            op,
        });
        Signal(layers.len())
    }

    /// Adds a layer that has no tensors, and so needs no name.
    pub fn op(&mut self, op: Op, inputs: &[Signal]) -> Signal {
        self.layer(&format!("step{}", self.0.layers.len() + 1), op, inputs)
    }

    /// Adds a convolution or a dense layer.
    pub fn conv(&mut self, name: &str, input: Signal, conv: Conv) -> Signal {
        self.layer(name, Op::Conv(conv), &[input])
    }

    /// Adds layer normalisation.
    pub fn norm(&mut self, name: &str, input: Signal) -> Signal {
        self.layer(name, Op::Norm, &[input])
    }

    /// Adds the sum of two signals.
    pub fn add(&mut self, first: Signal, second: Signal) -> Signal {
        self.op(Op::Add, &[first, second])
    }

    /// Adds an LSTM: the layers `{name}.gates` and `{name}`.
    pub fn lstm(&mut self, name: &str, input: Signal, units: usize, peepholes: bool) -> Signal {
        self.directed_lstm(
            name,
            input,
            units,
            Op::Lstm {
                peepholes,
                reverse: false,
            },
        )
    }

    /// Adds the LSTMs `{name}.forward` and `{name}.backward`, with their outputs side by side.
    pub fn blstm(&mut self, name: &str, input: Signal, units: usize, peepholes: bool) -> Signal {
        let both = [("forward", false), ("backward", true)].map(|(direction, reverse)| {
            self.directed_lstm(
                &format!("{name}.{direction}"),
                input,
                units,
                Op::Lstm { peepholes, reverse },
            )
        });
        self.op(Op::Concat, &both)
    }

    fn directed_lstm(&mut self, name: &str, input: Signal, units: usize, op: Op) -> Signal {
        let gates = self.conv(
            &format!("{name}.gates"),
            input,
            Conv::new(units.saturating_mul(4)),
        );
        self.layer(name, op, &[gates])
    }

    /// Ends the network at the last layer added.
    pub fn finish(self) -> Architecture {
        self.0
    }
}

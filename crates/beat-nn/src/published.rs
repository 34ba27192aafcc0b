//! The architectures of published beat trackers. Each ends in a dense layer named `head`.

use crate::Function::{Elu, Relu};
use crate::{Architecture, Builder, Conv, Op, Shape, Signal};

/// The temporal convolutional network of Bai, Kolter and Koltun (2018).
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct BaiTcn {
    /// Residual blocks; block i has dilation 2ⁱ.
    pub blocks: usize,
    /// Channels of every block.
    pub channels: usize,
    /// Taps of every convolution.
    pub taps: usize,
    /// The rate of spatial dropout.
    pub dropout: f32,
    /// Whether it reads no later frames; otherwise it is centred.
    pub causal: bool,
}

impl Default for BaiTcn {
    /// The size that Pedersoli and Goto (2020) chose for dance.
    fn default() -> Self {
        Self {
            blocks: 7,
            channels: 128,
            taps: 2,
            dropout: 0.2,
            causal: true,
        }
    }
}

impl BaiTcn {
    /// The network for frames of `inputs` values, giving `outputs` logits.
    pub fn architecture(&self, inputs: usize, outputs: usize) -> Architecture {
        let (mut net, mut x) = Builder::new(Shape::flat(inputs));
        let dense = Conv::new(self.channels);
        for block in 0..self.blocks {
            let widen = if self.causal {
                Conv::causal
            } else {
                Conv::centred
            };
            let conv = widen(dense, self.taps, 2usize.saturating_pow(block as u32)).then(Relu);
            let mut y = x;
            for half in 1..=2 {
                y = net.conv(&format!("block{block}.conv{half}"), y, conv);
                y = net.op(
                    Op::Dropout {
                        rate: self.dropout,
                        spatial: true,
                    },
                    &[y],
                );
            }
            if block == 0 && inputs != self.channels {
                x = net.conv("block0.shortcut", x, dense);
            }
            let sum = net.add(x, y);
            x = net.op(Op::Apply(Relu), &[sum]);
        }
        with_head(net, x, outputs)
    }
}

/// A stack of LSTMs, named `lstm0`, `lstm1` and so on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct LstmStack {
    /// How many.
    pub layers: usize,
    /// Units in each direction.
    pub units: usize,
    /// Whether each also runs backwards.
    pub bidirectional: bool,
    /// Whether the gates see the cell, as madmom's do.
    pub peepholes: bool,
}

impl LstmStack {
    /// The network for frames of `inputs` values, giving `outputs` logits.
    pub fn architecture(&self, inputs: usize, outputs: usize) -> Architecture {
        let (net, x) = Builder::new(Shape::flat(inputs));
        self.after(net, x, outputs)
    }

    fn after(&self, mut net: Builder, mut x: Signal, outputs: usize) -> Architecture {
        let add = if self.bidirectional {
            Builder::blstm
        } else {
            Builder::lstm
        };
        for layer in 0..self.layers {
            x = add(
                &mut net,
                &format!("lstm{layer}"),
                x,
                self.units,
                self.peepholes,
            );
        }
        with_head(net, x, outputs)
    }
}

/// BeatNet's CRNN (Heydari, Cwitkowitz and Duan 2021): 272 features to 3 logits.
pub fn beatnet() -> Architecture {
    let (mut net, x) = Builder::new(Shape {
        bins: 272,
        channels: 1,
    });
    let x = net.conv("front.conv", x, Conv::new(2).across(10, 1, 0).then(Relu));
    let x = net.op(Op::Pool { size: 2 }, &[x]);
    let x = net.conv("front.dense", x, Conv::new(150).across(131, 1, 0));
    LstmStack {
        layers: 2,
        units: 150,
        bidirectional: false,
        peepholes: false,
    }
    .after(net, x, 3)
}

/// The two versions of Böck and Davies' TCN, both for 81 bands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BockTcn {
    /// Davies and Böck (2019): 16 channels, and a beat logit.
    Beats2019,
    /// Böck and Davies (2020): 20 channels, two dilations a block, beat and downbeat logits.
    Downbeats2020,
}

impl BockTcn {
    /// The network, without its tempo head.
    pub fn architecture(self) -> Architecture {
        // Front layers as (taps, bins, pooled).
        let (channels, front, dilations, outputs) = match self {
            Self::Beats2019 => (16, [(3, 3, true), (3, 3, true), (1, 8, false)], 1, 1),
            Self::Downbeats2020 => (20, [(3, 3, true), (1, 10, true), (3, 3, true)], 2, 2),
        };
        let dense = Conv::new(channels);
        let (mut net, x) = Builder::new(Shape {
            bins: 81,
            channels: 1,
        });
        let mut x = net.op(Op::Extend { frames: 2 }, &[x]);
        for (index, (taps, bins, pooled)) in front.into_iter().enumerate() {
            x = net.conv(
                &format!("front.conv{index}"),
                x,
                dense.centred(taps, 1).across(bins, 1, 0).then(Elu),
            );
            if pooled {
                x = net.op(Op::Pool { size: 3 }, &[x]);
            }
        }
        x = net.op(Op::Crop { frames: 2 }, &[x]);
        for block in 0..11 {
            let dilated: Vec<_> = (0..dilations)
                .map(|i| {
                    net.conv(
                        &format!("block{block}.dilated{i}"),
                        x,
                        dense.centred(5, 1 << (block + i)).then(Elu),
                    )
                })
                .collect();
            let y = if let [only] = dilated[..] {
                only
            } else {
                net.op(Op::Concat, &dilated)
            };
            let y = net.op(
                Op::Dropout {
                    rate: 0.15,
                    spatial: true,
                },
                &[y],
            );
            let skip = net.conv(&format!("block{block}.skip"), y, dense);
            let shortcut = net.conv(&format!("block{block}.shortcut"), x, dense);
            x = net.add(shortcut, skip);
        }
        let x = net.op(Op::Apply(Elu), &[x]);
        with_head(net, x, outputs)
    }
}

fn with_head(mut net: Builder, x: Signal, outputs: usize) -> Architecture {
    net.conv("head", x, Conv::new(outputs));
    net.finish()
}

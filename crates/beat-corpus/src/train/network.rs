//! The music models' architecture: a small 2-D stem, then dilated blocks at falling frame rates.

use anyhow::{Result, ensure};
use beat_nn::{Builder, Conv, Description, Function::Relu, Model, Op, Readout, Shape, Signal};
use beat_odf::features::{Bands, Contrast, Features};
use serde::Deserialize;

use super::targets::LOGITS;

/// Channels of each frame just before the head.
const TOP: usize = 32;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Network {
    /// Frames that a causal network looks ahead; without it, every layer is centred.
    ahead: Option<usize>,
    /// Channels of the two 2-D convolutions.
    stem: [usize; 2],
    /// How many of the stem's eight bins are pooled into one.
    pool: usize,
    /// Channels that read the harmony features; 0 ignores them.
    harmony: usize,
    dropout: f32,
    /// From the highest frame rate to the lowest.
    levels: Vec<Level>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Level {
    /// Frames of the level above for one of this.
    stride: usize,
    channels: usize,
    taps: usize,
    /// The dilations of the blocks before the next level down.
    down: Vec<usize>,
    /// Those of the blocks after it.
    #[serde(default)]
    up: Vec<usize>,
    /// Whether an LSTM lies between the two.
    #[serde(default)]
    lstm: bool,
}

impl Network {
    pub fn is_causal(&self) -> bool {
        self.ahead.is_some()
    }

    /// An untrained model.
    pub fn model(&self, seed: u64) -> Result<Model> {
        ensure!(
            !self.levels.is_empty() && self.pool > 0,
            "the network needs a level, and a pool of 1 or more"
        );
        let (mut net, input) = Builder::new(Shape::flat(Contrast::WIDTH));
        let stem = self.stem(&mut net, input);
        let trunk = self.level(&mut net, stem, 0);
        let (trunk, times) = (net.norm("top.norm", trunk), self.levels[0].stride);
        let top = net.conv("top", trunk, Conv::new(TOP * times).then(Relu));
        let top = net.op(Op::Unstack { times }, &[top]);
        net.conv("head", top, Conv::new(LOGITS));
        let description = Description {
            frontend: serde_json::to_value(if self.is_causal() {
                Features::MusicLive
            } else {
                Features::Music
            })?,
            fps: Bands::FPS,
            architecture: net.finish(),
            readout: Readout::Sigmoid { downbeats: true },
            suggests: Default::default(),
            licence: "MIT OR Apache-2.0".into(),
            origin:
                "Trained by beat-corpus on openly licensed material, which its model card lists"
                    .into(),
        };
        Ok(Model::random(description, seed)?)
    }

    fn in_time(&self, channels: usize, taps: usize, dilation: usize) -> Conv {
        let conv = Conv::new(channels);
        if self.is_causal() {
            conv.causal(taps, dilation)
        } else {
            conv.centred(taps, dilation)
        }
    }

    fn stem(&self, net: &mut Builder, input: Signal) -> Signal {
        let Level {
            stride, channels, ..
        } = self.levels[0];
        let mut view = |from, start, shape| net.op(Op::View { start, shape }, &[from]);
        let bands = view(
            input,
            0,
            Shape {
                bins: Bands::MELS,
                channels: 2,
            },
        );
        let harmony = view(input, 2 * Bands::MELS, Shape::flat(Contrast::HARMONY));
        let first = |channels| Conv {
            ahead: self.ahead.unwrap_or(1),
            ..self.in_time(channels, 3, 1).then(Relu)
        };
        let fine = net.conv("front.fine", bands, first(self.stem[0]).across(4, 4, 0));
        let coarse = self
            .in_time(self.stem[1], stride + 1, 1)
            .every(stride)
            .across(3, 2, 1)
            .then(Relu);
        let coarse = net.conv("front.coarse", fine, coarse);
        let pooled = net.op(Op::Pool { size: self.pool }, &[coarse]);
        let mut all = net.op(
            Op::View {
                start: 0,
                shape: Shape::flat(8 / self.pool * self.stem[1]),
            },
            &[pooled],
        );
        if self.harmony > 0 {
            let harmony = net.conv("front.harmony", harmony, first(self.harmony).every(stride));
            all = net.op(Op::Concat, &[all, harmony]);
        }
        if self.dropout > 0.0 {
            all = net.op(
                Op::Dropout {
                    rate: self.dropout,
                    spatial: true,
                },
                &[all],
            );
        }
        net.conv("front.merge", all, Conv::new(channels))
    }

    fn level(&self, net: &mut Builder, mut signal: Signal, depth: usize) -> Signal {
        let level = &self.levels[depth];
        signal = self.blocks(
            net,
            signal,
            &format!("level{depth}.down"),
            level,
            &level.down,
        );
        if level.lstm {
            let normed = net.norm(&format!("level{depth}.lstm.norm"), signal);
            let state = net.lstm(&format!("level{depth}.lstm"), normed, level.channels, false);
            let change = net.conv(
                &format!("level{depth}.lstm.mix"),
                state,
                Conv::new(level.channels),
            );
            signal = net.add(signal, change);
        }
        if let Some(&Level {
            stride, channels, ..
        }) = self.levels.get(depth + 1)
        {
            let slower = net.conv(
                &format!("level{depth}.slower"),
                signal,
                self.in_time(channels, stride + 1, 1).every(stride),
            );
            let lower = self.level(net, slower, depth + 1);
            let faster = net.conv(
                &format!("level{depth}.faster"),
                lower,
                Conv::new(level.channels * stride),
            );
            let faster = net.op(Op::Unstack { times: stride }, &[faster]);
            signal = net.add(signal, faster);
        }
        self.blocks(net, signal, &format!("level{depth}.up"), level, &level.up)
    }

    fn blocks(
        &self,
        net: &mut Builder,
        mut signal: Signal,
        name: &str,
        level: &Level,
        dilations: &[usize],
    ) -> Signal {
        for (index, &dilation) in dilations.iter().enumerate() {
            let normed = net.norm(&format!("{name}{index}.norm"), signal);
            let wide = net.conv(
                &format!("{name}{index}.dilated"),
                normed,
                self.in_time(level.channels, level.taps, dilation)
                    .then(Relu),
            );
            let change = net.conv(
                &format!("{name}{index}.mix"),
                wide,
                Conv::new(level.channels),
            );
            signal = net.add(signal, change);
        }
        signal
    }
}

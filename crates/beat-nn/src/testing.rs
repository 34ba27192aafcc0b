//! Random models, and the slow, obvious version of every layer that judges the fast ones.

use crate::Function::{Elu, Relu, Sigmoid, Tanh};
use crate::engine::Node;
use crate::published::{BaiTcn, BockTcn, LstmStack, beatnet};
use crate::{Architecture, Builder, Conv, Description, Function, Model, Op, Readout, Shape};

pub fn noise(len: usize, seed: u64) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..len).map(|_| 2.0 * rng.f32() - 1.0).collect()
}

fn every_streaming_layer() -> Architecture {
    let (mut net, x) = Builder::new(Shape {
        bins: 13,
        channels: 2,
    });
    let x = net.conv(
        "stem",
        x,
        Conv::new(19).centred(3, 2).across(4, 2, 3).then(Relu),
    );
    let x = net.op(Op::Pool { size: 3 }, &[x]);
    let x = net.norm("norm", x);
    let x = net.op(
        Op::View {
            start: 1,
            shape: Shape::flat(35),
        },
        &[x],
    );
    let slow = net.conv("down", x, Conv::new(35).centred(4, 1).every(3).then(Tanh));
    let slow = net.conv("slow", slow, Conv::new(35).centred(3, 5).then(Sigmoid));
    let slower = net.conv("slower", slow, Conv::new(70).causal(2, 1).every(2));
    let slower = net.op(Op::Unstack { times: 2 }, &[slower]);
    let slow = net.add(slow, slower);
    let slow = net.op(Op::Repeat { times: 3 }, &[slow]);
    let x = net.op(Op::Multiply, &[x, slow]);
    let y = net.lstm("lstm", x, 7, true);
    let x = net.op(Op::Concat, &[x, y]);
    net.conv("head", x, Conv::new(3));
    net.finish()
}

/// One model of each kind, with no weight left at zero.
pub fn zoo(seed: u64) -> Vec<Model> {
    let architectures = [
        every_streaming_layer(),
        BaiTcn {
            blocks: 3,
            channels: 20,
            ..BaiTcn::default()
        }
        .architecture(5, 2),
        // Wide enough to be packed.
        BaiTcn {
            blocks: 2,
            ..BaiTcn::default()
        }
        .architecture(5, 2),
        LstmStack {
            layers: 2,
            units: 25,
            bidirectional: true,
            peepholes: true,
        }
        .architecture(9, 3),
        BockTcn::Beats2019.architecture(),
        BockTcn::Downbeats2020.architecture(),
        beatnet(),
    ];
    let build = |architecture| {
        let description = Description {
            frontend: serde_json::Value::Null,
            fps: 50.0,
            architecture,
            readout: Readout::Sigmoid { downbeats: false },
            suggests: Default::default(),
            licence: "MIT".into(),
            origin: "random".into(),
        };
        let mut model = Model::random(description, seed).unwrap();
        for tensor in model
            .graph()
            .clone()
            .tensors()
            .filter(|tensor| tensor.shape.len() == 1 || tensor.name.ends_with("peephole"))
        {
            model.weights_mut()[tensor.range.clone()]
                .copy_from_slice(&noise(tensor.range.len(), seed));
        }
        model
    };
    architectures.map(build).into()
}

pub fn plain_function(function: Function, x: f64) -> f64 {
    match function {
        Relu => x.max(0.0),
        Elu => {
            if x > 0.0 {
                x
            } else {
                x.exp_m1()
            }
        }
        Sigmoid => 1.0 / (1.0 + (-x).exp()),
        Tanh => x.tanh(),
    }
}

type Frames = Vec<Vec<f64>>;

pub fn plain_logits(model: &Model, features: &[f32]) -> Vec<f64> {
    let widen = |values: &[f32]| values.iter().map(|&x| f64::from(x)).collect::<Vec<_>>();
    let mut signals: Vec<Frames> =
        vec![features.chunks(model.graph().inputs()).map(widen).collect()];
    for node in model.graph().nodes() {
        let tensors: Frames = node
            .tensors
            .iter()
            .map(|tensor| widen(&model.weights()[tensor.range.clone()]))
            .collect();
        signals.push(plain_layer(
            node,
            &tensors,
            &signals[node.inputs[0]],
            &signals[*node.inputs.last().unwrap()],
        ));
    }
    signals.last().unwrap()[..signals[0].len()].concat()
}

fn plain_layer(node: &Node, tensors: &Frames, x: &Frames, y: &Frames) -> Frames {
    let (channels, out_channels) = (node.input_shape.channels, node.shape.channels);
    let tabulate = |frames: usize, value: &dyn Fn(usize, usize, usize) -> f64| -> Frames {
        (0..frames)
            .map(|t| {
                (0..node.shape.width())
                    .map(|i| value(t, i / out_channels, i % out_channels))
                    .collect()
            })
            .collect()
    };
    let at = |t: usize, bin: usize, c: usize| x[t][bin * channels + c];
    let both = x.len().min(y.len());
    match node.op {
        Op::Conv(conv) => tabulate(x.len().div_ceil(conv.stride), &|t, bin, out| {
            let mut sum = tensors[1][out];
            for (tap, offset) in
                (0..conv.taps).flat_map(|tap| (0..conv.bins).map(move |offset| (tap, offset)))
            {
                let t = (t * conv.stride + (tap + 1 + conv.ahead) * conv.dilation)
                    .wrapping_sub(conv.taps * conv.dilation);
                let bin = (bin * conv.bin_stride + offset).wrapping_sub(conv.bin_padding);
                if t < x.len() && bin < node.input_shape.bins {
                    sum += (0..channels)
                        .map(|c| {
                            at(t, bin, c)
                                * tensors[0][((tap * conv.bins + offset) * channels + c)
                                    * out_channels
                                    + out]
                        })
                        .sum::<f64>();
                }
            }
            conv.then
                .map_or(sum, |function| plain_function(function, sum))
        }),
        Op::Apply(function) => tabulate(both, &|t, bin, c| plain_function(function, at(t, bin, c))),
        Op::Norm => tabulate(both, &|t, bin, c| {
            let mean = (0..channels).map(|c| at(t, bin, c)).sum::<f64>() / channels as f64;
            let variance = (0..channels)
                .map(|c| (at(t, bin, c) - mean).powi(2))
                .sum::<f64>()
                / channels as f64;
            (at(t, bin, c) - mean) / (variance + 1e-5).sqrt() * tensors[0][c] + tensors[1][c]
        }),
        Op::Pool { size } => tabulate(both, &|t, bin, c| {
            (0..size)
                .map(|i| at(t, bin * size + i, c))
                .fold(f64::MIN, f64::max)
        }),
        Op::Add => tabulate(both, &|t, bin, c| at(t, bin, c) + y[t][bin * channels + c]),
        Op::Multiply => tabulate(both, &|t, bin, c| at(t, bin, c) * y[t][bin * channels + c]),
        Op::Concat => tabulate(both, &|t, bin, c| {
            if c < channels {
                at(t, bin, c)
            } else {
                y[t][bin * (out_channels - channels) + c - channels]
            }
        }),
        Op::View { start, shape } => x
            .iter()
            .map(|frame| frame[start..][..shape.width()].to_vec())
            .collect(),
        Op::Repeat { times } => x
            .iter()
            .flat_map(|frame| vec![frame.clone(); times])
            .collect(),
        Op::Unstack { .. } => x.concat().chunks(out_channels).map(Vec::from).collect(),
        Op::Extend { .. } | Op::Crop { .. } if x.is_empty() => Vec::new(),
        Op::Extend { frames } => [
            vec![x[0].clone(); frames],
            x.clone(),
            vec![x[both - 1].clone(); frames],
        ]
        .concat(),
        Op::Crop { frames } => x[frames..both - frames].to_vec(),
        Op::Dropout { .. } => x.clone(),
        Op::Lstm { reverse, .. } => plain_lstm(tensors, x, out_channels, reverse),
    }
}

fn plain_lstm(tensors: &Frames, x: &Frames, units: usize, reverse: bool) -> Frames {
    let (mut hidden, mut cell, mut out) = (vec![0.0; units], vec![0.0; units], x.clone());
    for step in 0..x.len() {
        let t = if reverse { x.len() - 1 - step } else { step };
        let sum = |gate: usize, u: usize| {
            x[t][gate * units + u]
                + (0..units)
                    .map(|k| hidden[k] * tensors[0][(k * 4 + gate) * units + u])
                    .sum::<f64>()
        };
        let open = |gate: usize, u: usize, cell: f64| {
            plain_function(
                Sigmoid,
                sum(gate, u)
                    + tensors
                        .get(1)
                        .map_or(0.0, |peep| peep[gate.min(2) * units + u] * cell),
            )
        };
        cell = (0..units)
            .map(|u| open(1, u, cell[u]) * cell[u] + open(0, u, cell[u]) * sum(2, u).tanh())
            .collect();
        out[t] = (0..units)
            .map(|u| open(3, u, cell[u]) * cell[u].tanh())
            .collect();
        hidden.clone_from(&out[t]);
    }
    out
}

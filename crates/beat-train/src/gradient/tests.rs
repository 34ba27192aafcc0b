//! Every layer and loss against finite differences.

use beat_nn::Function::{Elu, Relu, Sigmoid, Tanh};
use beat_nn::published::{BaiTcn, LstmStack};
use beat_nn::{Architecture, Builder, Conv, Readout, Shape};

use super::*;
use crate::testing::model;
use crate::{Head, Label, Link};

const FRAMES: usize = 29;

fn every_other_layer() -> Architecture {
    let (mut net, x) = Builder::new(Shape {
        bins: 17,
        channels: 2,
    });
    let x = net.conv("first", x, Conv::new(3));
    let x = net.op(Op::Extend { frames: 2 }, &[x]);
    let x = net.conv(
        "stem",
        x,
        Conv::new(19).centred(3, 2).across(4, 2, 3).then(Elu),
    );
    let x = net.op(Op::Crop { frames: 2 }, &[x]);
    let x = net.op(Op::Pool { size: 3 }, &[x]);
    let x = net.norm("norm", x);
    let x = net.op(
        Op::View {
            start: 1,
            shape: Shape::flat(35),
        },
        &[x],
    );
    let x = net.op(
        Op::Dropout {
            rate: 0.2,
            spatial: false,
        },
        &[x],
    );
    let slow = net.conv("down", x, Conv::new(10).centred(4, 1).every(3).then(Tanh));
    let slower = net.conv(
        "slower",
        slow,
        Conv::new(20).causal(2, 1).every(2).then(Relu),
    );
    let slower = net.op(Op::Unstack { times: 2 }, &[slower]);
    let slow = net.add(slow, slower);
    let slow = net.conv("gate", slow, Conv::new(35).centred(3, 20).then(Sigmoid));
    let slow = net.op(Op::Repeat { times: 3 }, &[slow]);
    let gated = net.op(Op::Multiply, &[x, slow]);
    let x = net.op(Op::Concat, &[gated, x]);
    net.conv("head", x, Conv::new(7));
    net.finish()
}

fn example(inputs: usize, rng: &mut Rng) -> Example {
    let mut random = |len: usize| (0..len).map(|_| rng.f32()).collect::<Vec<_>>();
    let label = |v: &[f32]| Label {
        beat: v[0],
        downbeat: v[0] * v[1],
        beat_weight: v[2],
        downbeat_weight: v[3].round(),
    };
    let mut head = |logits, link| Head {
        logits,
        link,
        targets: random(2 * FRAMES),
        weights: random(FRAMES),
    };
    Example {
        heads: vec![head(3..5, Link::Softmax), head(5..7, Link::Sigmoid)],
        features: random(FRAMES * inputs)
            .iter()
            .map(|x| 4.0 * x - 2.0)
            .collect(),
        labels: random(4 * FRAMES).chunks(4).map(label).collect(),
        period: Some(6.2),
    }
}

#[test]
fn gradients_match_finite_differences() {
    let softmax = Readout::Softmax {
        beat: vec![0.0, 1.0, 1.0],
        downbeat: vec![0.0, 0.0, 1.0],
    };
    let lstms = |bidirectional, peepholes| {
        LstmStack {
            layers: 2,
            units: 19,
            bidirectional,
            peepholes,
        }
        .architecture(5, 7)
    };
    let cases = [
        (every_other_layer(), Readout::Sigmoid { downbeats: true }),
        (
            BaiTcn {
                blocks: 2,
                channels: 20,
                ..BaiTcn::default()
            }
            .architecture(5, 7),
            softmax.clone(),
        ),
        (lstms(true, true), softmax),
        (lstms(false, false), Readout::Sigmoid { downbeats: false }),
    ];
    for (architecture, readout) in cases {
        let (mut model, mut rng) = (model(architecture, readout), Rng::with_seed(5));
        model
            .weights_mut()
            .iter_mut()
            .for_each(|weight| *weight += 0.3 * (rng.f32() - 0.5));
        let (example, mut workspace) = (
            example(model.graph().inputs(), &mut rng),
            Workspace::default(),
        );
        let loss = |workspace: &mut Workspace, model: &Model| {
            workspace
                .forward(model, &example, 0.1, Some(&mut Rng::with_seed(1)))
                .unwrap()
        };
        let (mut transposed, mut gradient) = (Buffer::default(), vec![0.0; model.weights().len()]);
        transpose_weights(&model, &mut transposed);
        loss(&mut workspace, &model);
        let trained = vec![true; model.graph().nodes().len()];
        workspace.backward(
            &Pass {
                model: &model,
                transposed: &transposed,
                trained: &trained,
            },
            &mut gradient,
        );
        for tensor in model.graph().tensors() {
            // Along random sizes with the gradient's signs, so that no error hides in a cancelled sum.
            let gradient = &gradient[tensor.range.clone()];
            let direction: Vec<f32> = gradient.iter().map(|g| rng.f32().copysign(*g)).collect();
            let expected: f32 = direction.iter().zip(gradient).map(|(d, g)| d * g).sum();
            // Small, so that few maxima and rectifiers change sides.
            let size = (1e-4 / expected).min(0.01);
            let [up, down] = [size, -size].map(|size| {
                let mut moved = model.clone();
                moved.weights_mut()[tensor.range.clone()]
                    .iter_mut()
                    .zip(&direction)
                    .for_each(|(weight, d)| *weight += size * d);
                loss(&mut workspace, &moved)
            });
            let measured = (up - down) / (2.0 * size);
            assert!(
                (measured / expected - 1.0).abs() < 0.02,
                "{}: {measured} against {expected}",
                tensor.name
            );
        }
    }
}

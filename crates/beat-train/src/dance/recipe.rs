//! How the bundled dance models are made.

use beat_core::Hints;
use beat_nn::{Builder, Conv, Description, Function, Model, Op, Shape};
use beat_pose::Features;
use beat_track::dance::{phase, source};

use super::Take;
use crate::design::for_poses;
use crate::{Result, Settings};

const CHANNELS: usize = 64;
/// Together they reach 3.1 s each way, or 6.3 s back.
const DILATIONS: [usize; 10] = [1, 1, 2, 4, 8, 16, 1, 2, 4, 8];

/// An untrained network of gated residual blocks, with the heads of a [`phase`] model.
pub fn untrained(causal: bool, seed: u64) -> Result<Model> {
    let features = Features {
        causal,
        ..Features::body()
    };
    let (mut net, input) = Builder::new(Shape::flat(features.width()));
    let mut x = net.conv(
        "front.dense",
        input,
        Conv::new(2 * CHANNELS).then(Function::Relu),
    );
    x = net.conv("front.mix", x, Conv::new(CHANNELS));
    for (block, dilation) in DILATIONS.into_iter().enumerate() {
        let name = |part: &str| format!("block{block}.{part}");
        let widen = if causal { Conv::causal } else { Conv::centred };
        let conv = widen(Conv::new(CHANNELS), 3, dilation);
        let normal = net.norm(&name("norm"), x);
        let value = net.conv(&name("value"), normal, conv);
        let gate = net.conv(&name("gate"), normal, conv.then(Function::Sigmoid));
        let gated = net.op(Op::Multiply, &[value, gate]);
        let gated = net.op(
            Op::Dropout {
                rate: 0.1,
                spatial: true,
            },
            &[gated],
        );
        let change = net.conv(&name("mix"), gated, Conv::new(CHANNELS));
        x = net.add(x, change);
    }
    let x = net.norm("head.norm", x);
    net.conv("head", x, Conv::new(phase::LOGITS));
    let description = Description {
        suggests: Hints {
            min_bpm: Some(48.0),
            max_bpm: Some(215.0),
            ..Hints::default()
        },
        ..for_poses(features, net.finish(), phase::readout())
    };
    Ok(Model::random(description, seed)?)
}

/// The optimiser's settings for a stage of this many steps. Each length draws its own examples.
pub fn settings(steps: u64) -> Settings {
    Settings {
        steps,
        batch: 16,
        learning_rate: 0.004,
        weight_decay: 0.1,
        cooldown: 0.7,
        average: 200,
        validate_every: 500,
        seed: steps,
        ..Settings::default()
    }
}

/// Seconds by which a model, which has learnt when dancers move in general, finds this one late.
pub fn lag(model: &Model, take: &Take) -> Result<f64> {
    const MOST: i32 = 9;
    let poses = take.seen_from_front((0..take.bodies.len()).map(|frame| frame as f64 / take.fps));
    let mut source = source(model, take.fps, &Hints::default())?;
    let (pulses, spec) = (source.activations(&poses)?, source.spec());
    let (mut weight, mut sum) = (0.0, 0.0);
    for &beat in take.beats() {
        let nearest = spec.frame_at(beat).round() as i32;
        for frame in
            (nearest - MOST..=nearest + MOST).filter_map(|frame| usize::try_from(frame).ok())
        {
            let height = pulses.get(frame).map_or(0.0, |pulse| f64::from(pulse.beat));
            weight += height;
            sum += height * (spec.time_of(frame as f64) - beat);
        }
    }
    // Few or faint pulses near the beats are no ground for moving them.
    Ok(sum / (weight + 0.1 * take.beats().len() as f64))
}

//! Puts a network to work on random features, for `benches/peers/networks.py` to time.
//!
//! `network-load MODEL whole|frames|adam|muon FRAMES REPEATS`, or `network-load MODEL tcn` to write
//! a 7 × 128 TCN there.

use std::hint::black_box;

use anyhow::{Result, bail};
use beat_nn::Stream;
use beat_track::network;
use beat_train::{Design, Example, Label, Optimiser, Rng, Settings, Trainer};

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let (path, job, frames, repeats): (_, _, usize, usize) = match &arguments[..] {
        [path, job] if job == "tcn" => {
            return Ok(network::save(
                &Design::DanceTcn.untrained(0)?,
                path,
                beat_io::Existing::Keep,
            )?);
        }
        [path, job, frames, repeats] => (path, job.as_str(), frames.parse()?, repeats.parse()?),
        _ => bail!("usage: network-load MODEL whole|frames|adam|muon FRAMES REPEATS"),
    };
    let model = network::load(path)?;
    let width = model.graph().inputs();
    let features: Vec<f32> = (0..frames * width).map(|_| fastrand::f32()).collect();
    if let "whole" | "frames" = job {
        let (mut stream, mut logits) = (Stream::new(&model), Vec::new());
        for _ in 0..repeats {
            for chunk in features.chunks(if job == "whole" {
                features.len()
            } else {
                width
            }) {
                stream.push(chunk, &mut logits);
            }
            stream.finish(&mut logits);
            black_box(&mut logits).clear();
        }
        return Ok(());
    }
    let label = Label {
        beat: 0.2,
        downbeat: 0.1,
        beat_weight: 1.0,
        downbeat_weight: 1.0,
    };
    let example = Example {
        features,
        labels: vec![label; frames],
        ..Example::default()
    };
    let optimiser = if job == "adam" {
        Optimiser::Adam
    } else {
        Optimiser::Muon
    };
    let mut trainer = Trainer::new(
        &model,
        Settings {
            optimiser,
            ..Settings::default()
        },
    )?;
    for _ in 0..repeats {
        trainer.step(&|_: &mut Rng| Ok(example.clone()))?;
    }
    Ok(())
}

//! `beat decode`.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::Result;
use beat_io::Activations;
use beat_track::{Scale, Spec, presets::DecoderPreset};

use super::beats_for;
use crate::{
    arguments::{HintArgs, frame_rate, preset_parser},
    batch::{BatchArgs, FormatArgs, Found},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Values {
    /// From 0 to 1
    Probability,
    /// A network's outputs before the sigmoid
    Logit,
    /// From 0 up, as an onset function gives
    Salience,
}

#[derive(Debug, clap::Args)]
#[command(after_help = "\
An input is .npy or text, of shape (frames,) or (frames, 2): beats including downbeats, then downbeats.

Examples:
  beat decode song.npy --fps 100
  beat decode logits/ --fps 50 --scale logit -o beats
  beat decode song.npy --fps 100 --decoder madmom-downbeats")]
pub struct Decode {
    /// Frames per second of the activations
    #[arg(long, value_parser = frame_rate)]
    fps: f64,
    /// How to read the values
    #[arg(long, default_value = "probability")]
    scale: Values,
    /// The time of the first frame
    #[arg(
        long,
        value_name = "SECONDS",
        default_value_t = 0.0,
        allow_negative_numbers = true
    )]
    origin: f64,
    /// The decoder that turns activations into beats
    #[arg(long, value_name = "NAME", default_value = "bar-pointer", value_parser = preset_parser!(DecoderPreset))]
    decoder: DecoderPreset,
    /// Keep the beats in this file, or in <stem>.beats in this folder, and find only their downbeats
    #[arg(long, value_name = "PATH", conflicts_with = "decoder")]
    beats: Option<PathBuf>,
    #[command(flatten)]
    format: FormatArgs,
    #[command(flatten)]
    batch: BatchArgs,
    #[command(flatten)]
    hints: HintArgs,
}

impl Decode {
    pub fn run(self) -> Result<ExitCode> {
        let hints = &self.hints.hints()?;
        let scale = if self.scale == Values::Salience {
            Scale::Salience
        } else {
            Scale::Probability
        };
        let spec = &Spec {
            origin: self.origin,
            scale,
            ..Spec::new(self.fps)
        };
        spec.check()?;
        let (is_logit, given) = (self.scale == Values::Logit, self.beats.as_deref());
        self.batch.run_beats(
            &|folder| Activations::find(folder),
            &self.format,
            |context| {
                let (mut decoder, context) = (self.decoder.build(), context.clone());
                move |input: &Path| {
                    let mut activations = Activations::read(input)?;
                    if is_logit {
                        activations.apply_sigmoid();
                    }
                    let spec = Spec {
                        downbeats: activations.downbeats,
                        ..spec.clone()
                    };
                    let track = match given {
                        Some(given) => beat_track::with_downbeats(
                            &beats_for(input, given, &context)?,
                            &activations.frames,
                            &spec,
                            hints,
                        )?,
                        None => decoder.decode(&activations.frames, &spec, hints)?,
                    };
                    Ok(Found {
                        track,
                        seconds: spec.time_of(activations.frames.len() as f64),
                        ..Found::default()
                    })
                }
            },
        )
    }
}

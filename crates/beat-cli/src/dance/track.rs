//! `beat dance`.

use std::{path::Path, process::ExitCode};

use anyhow::Result;
use beat_io::keypoints::find_keypoints;
use beat_track::{
    dance::{DanceOptions, DanceTracker},
    presets::DecoderPreset,
};

use super::KeypointArgs;
use crate::{
    arguments::{HintArgs, preset_parser},
    batch::{BatchArgs, FormatArgs, Found},
};

#[derive(Debug, clap::Args)]
#[command(after_help = "\
An input is an OpenPose folder, the JSON of AlphaPose or MMPose, a MediaPipe CSV, BVH, or .npy of
shape (frames, joints, 3): x, y and confidence.

Examples:
  beat dance take.npy --fps 30
  beat dance openpose/ --fps 30000/1001 --dancer 2 --format json
  beat dance take.csv --fps 25 --format edl --timeline-fps 25 -o markers")]
pub struct Dance {
    #[command(flatten)]
    keypoints: KeypointArgs,
    /// Use the causal model: no beat depends on frames more than 0.1 s later
    #[arg(long)]
    live: bool,
    /// The decoder that turns the model's activations into beats
    #[arg(long, value_name = "NAME", value_parser = preset_parser!(DecoderPreset))]
    decoder: Option<DecoderPreset>,
    #[command(flatten)]
    format: FormatArgs,
    #[command(flatten)]
    batch: BatchArgs,
    #[command(flatten)]
    hints: HintArgs,
}

impl Dance {
    pub fn run(self) -> Result<ExitCode> {
        let options = &DanceOptions {
            live: self.live,
            decoder: self.decoder,
            hints: self.hints.hints()?,
            ..self.keypoints.options()?
        };
        let (keypoints, walk) = (&self.keypoints, |folder: &Path| {
            find_keypoints(folder).collect()
        });
        self.batch.run_beats(&walk, &self.format, |_| {
            // Building a tracker takes as long as running it on a short clip.
            let mut kept: Option<(f64, DanceTracker)> = None;
            move |input: &Path| {
                let clip = keypoints.read(input, options)?;
                let (_, tracker) = match &mut kept {
                    Some(same) if same.0 == clip.fps => same,
                    other => other.insert((clip.fps, options.tracker(clip.fps)?)),
                };
                Ok(Found {
                    track: tracker.track(&clip.poses)?,
                    seconds: clip.seconds(),
                    ..Found::default()
                })
            }
        })
    }
}

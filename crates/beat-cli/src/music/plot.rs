//! `beat plot`.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::Result;
use beat_io::{Envelope, FileKind, keypoints::find_keypoints};
use beat_track::{
    FileActivations, FileTracker, Inspection, Options, Recording,
    dance::{Clip, DanceOptions},
};

use super::beats_for;
use crate::{
    arguments::{TrackerArgs, frame_rate},
    batch::{BatchArgs, Context, Product, files_of},
};

#[derive(Debug, clap::Args)]
#[command(
    mut_arg("output", |output| output.value_name("PATH").help("The SVG file to write, or a folder for <stem>.svg")),
    after_help = "\
Examples:
  beat plot song.mp3 -o song.svg
  beat plot song.mp3 --reference song.beats --start 60 --end 80 -o chorus.svg
  beat plot take.npy --fps 30 -o take.svg"
)]
pub struct Plot {
    /// Also draw the beats in this file, or in <stem>.beats in this folder
    #[arg(long, value_name = "PATH")]
    reference: Option<PathBuf>,
    /// Draw from this time
    #[arg(long, value_name = "SECONDS", default_value_t = 0.0)]
    start: f64,
    /// Draw up to this time [default: the end]
    #[arg(long, value_name = "SECONDS")]
    end: Option<f64>,
    /// The inputs are keypoints of a dance
    #[arg(long, conflicts_with_all = ["tracker", "source"])]
    dance: bool,
    /// The frames per second of the keypoints; implies --dance
    #[arg(long, value_parser = frame_rate, conflicts_with_all = ["tracker", "source"])]
    fps: Option<f64>,
    #[command(flatten)]
    batch: BatchArgs,
    #[command(flatten)]
    tracker: TrackerArgs,
}

impl Plot {
    pub fn run(self) -> Result<ExitCode> {
        let (options, this) = (self.tracker.options()?, &self);
        let product = Product {
            extension: "svg",
            may_be_named: true,
            stream_header: None,
            is_binary: false,
        };
        if self.dance || self.fps.is_some() {
            let Options {
                model,
                decoder,
                hints,
                live,
                ..
            } = options;
            let options = &DanceOptions {
                model,
                decoder,
                hints,
                live,
                ..DanceOptions::default()
            };
            return self
                .batch
                .run(&|folder| find_keypoints(folder).collect(), product, |_| {
                    move |input: &Path, context: &Context| {
                        this.draw(input, &inspect_dance(input, this.fps, options)?, context)
                    }
                });
        }
        self.batch
            .run(&files_of(FileKind::Audio), product, |context| {
                let mut tracker =
                    FileTracker::new(options.clone()).read_ahead(context.has_spare_thread);
                move |input: &Path, context: &Context| {
                    this.draw(input, &tracker.inspect(input)?, context)
                }
            })
    }

    fn draw(&self, input: &Path, seen: &Inspection, context: &Context) -> Result<Vec<u8>> {
        context.report(input, &seen.recording.damage);
        let reference = self
            .reference
            .as_ref()
            .map(|given| beats_for(input, given, context))
            .transpose()?;
        let name = input
            .file_name()
            .unwrap_or(input.as_os_str())
            .to_string_lossy();
        let tempo = seen
            .track
            .summary
            .bpm
            .map_or_else(|| "no tempo".into(), |bpm| format!("{bpm:.2} BPM"));
        let plot = beat_io::Plot {
            title: &format!("{name}: {tempo}"),
            span: self.start..self.end.unwrap_or(seen.recording.seconds.max(1.0)),
            envelope: &seen.envelope,
            activations: seen
                .activations
                .as_ref()
                .map(|found| (&found.frames[..], &found.spec)),
            beats: &seen.track.beats,
            reference: reference.as_deref(),
        };
        let mut svg = Vec::new();
        plot.write_svg(&mut svg)?;
        Ok(svg)
    }
}

fn inspect_dance(input: &Path, fps: Option<f64>, options: &DanceOptions) -> Result<Inspection> {
    let clip = Clip::read(input, fps, options)?;
    let mut source = options.source(clip.fps)?;
    Ok(Inspection {
        track: clip.track(options)?,
        activations: Some(FileActivations {
            frames: source.activations(&clip.poses)?,
            spec: source.spec(),
        }),
        envelope: Envelope {
            name: "speed of the joints".into(),
            rate: clip.fps,
            values: clip.speeds(),
        },
        recording: Recording {
            seconds: clip.seconds(),
            damage: Vec::new(),
        },
    })
}

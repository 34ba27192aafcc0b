//! `beat clicks`.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Result, bail};
use beat_io::{AudioReader, Existing, FileKind};
use beat_track::FileTracker;

use super::beats_for;
use crate::{
    arguments::TrackerArgs,
    batch::{BatchArgs, Context, Product, files_of, save},
};

#[derive(Debug, clap::Args)]
#[command(
    mut_arg("output", |output| output.required(true).value_name("PATH").help("The WAV file to write, or a folder for <stem>.clicks.wav")),
    after_help = "\
Examples:
  beat clicks song.mp3 -o check.wav
  beat clicks song.mp3 --beats song.jams -o check.wav"
)]
pub struct Clicks {
    /// Click on the beats in this file, or in <stem>.beats in this folder, and track none
    #[arg(long, value_name = "PATH")]
    beats: Option<PathBuf>,
    #[command(flatten)]
    batch: BatchArgs,
    #[command(flatten)]
    tracker: TrackerArgs,
}

impl Clicks {
    pub fn run(self) -> Result<ExitCode> {
        let (options, given) = (self.tracker.options()?, self.beats.as_deref());
        let product = Product {
            extension: "clicks.wav",
            may_be_named: true,
            stream_header: None,
            is_binary: true,
        };
        self.batch.run_to_files(&files_of(FileKind::Audio), product, |context| {
            let mut tracker = FileTracker::new(options.clone()).read_ahead(context.has_spare_thread);
            move |input: &Path, output: &Path, existing: Existing, context: &Context| {
                let beats = match given {
                    Some(given) => beats_for(input, given, context)?,
                    None if beat_io::is_standard_input(input) => bail!("standard input cannot be read twice; save it as a file, or give --beats"),
                    None => tracker.track(input)?.0.beats,
                };
                let mut audio = AudioReader::open(input)?;
                save(output, existing, |out| beat_io::write_clicks(out, &mut audio, &beats))?;
                context.report(input, audio.damage());
                Ok(())
            }
        })
    }
}

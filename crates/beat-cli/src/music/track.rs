//! `beat track`.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::Result;
use beat_io::FileKind;
use beat_track::FileTracker;

use super::beats_for;
use crate::{
    arguments::TrackerArgs,
    batch::{BatchArgs, Context, FormatArgs, files_of},
};

#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  beat track song.mp3                          time and position of each beat
  beat track song.mp3 --bpm 87                 settle half or double tempo
  beat track ~/Music -o beats --skip-existing  a whole library, resumable
  beat track set/ --format rekordbox -o set.xml
  ffmpeg -i talk.wma -f wav - | beat track -")]
pub struct Track {
    /// Keep the beats in this file, or in <stem>.beats in this folder, and find only their downbeats
    #[arg(long, value_name = "PATH", conflicts_with_all = ["decoder", "live"])]
    beats: Option<PathBuf>,
    #[command(flatten)]
    format: FormatArgs,
    #[command(flatten)]
    batch: BatchArgs,
    #[command(flatten)]
    tracker: TrackerArgs,
}

impl Track {
    pub fn run(self) -> Result<ExitCode> {
        let (options, given) = (self.tracker.options()?, self.beats.as_deref());
        self.batch
            .run_beats(&files_of(FileKind::Audio), &self.format, |context| {
                let mut tracker =
                    FileTracker::new(options.clone()).read_ahead(context.has_spare_thread);
                let context = Context::clone(context);
                move |input: &Path| {
                    let found = match given {
                        Some(given) => {
                            tracker.downbeats(input, &beats_for(input, given, &context)?)
                        }
                        None => tracker.track(input),
                    };
                    Ok(found?.into())
                }
            })
    }
}

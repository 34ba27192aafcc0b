//! `beat track`.

use std::{path::Path, process::ExitCode};

use anyhow::Result;
use beat_io::FileKind;
use beat_track::FileTracker;

use crate::{
    arguments::TrackerArgs,
    batch::{BatchArgs, FormatArgs, files_of},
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
    #[command(flatten)]
    format: FormatArgs,
    #[command(flatten)]
    batch: BatchArgs,
    #[command(flatten)]
    tracker: TrackerArgs,
}

impl Track {
    pub fn run(self) -> Result<ExitCode> {
        let options = self.tracker.options()?;
        self.batch
            .run_beats(&files_of(FileKind::Audio), &self.format, |context| {
                let mut tracker =
                    FileTracker::new(options.clone()).read_ahead(context.has_spare_thread);
                move |input: &Path| Ok(tracker.track(input)?.into())
            })
    }
}

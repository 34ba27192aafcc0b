//! The commands on recordings, activations and annotations.

mod activations;
mod clicks;
mod decode;
mod eval;
mod plot;
mod tempo;
mod track;

use std::{path::Path, process::ExitCode};

use anyhow::{Result, bail};
use beat_track::Beat;

use crate::batch::Context;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Find the beats and downbeats of audio and video files
    Track(track::Track),
    /// Find the tempo of audio and video files
    Tempo(tempo::Tempo),
    /// Write a recording with clicks on its beats
    Clicks(clicks::Clicks),
    /// Draw a recording or a dance with its activations, beats and tempo
    Plot(plot::Plot),
    /// Find the beats in activations that you already have
    Decode(decode::Decode),
    /// Write the activations of audio files, to decode elsewhere
    Activations(activations::Activations),
    /// Score beats against annotations
    Eval(eval::Eval),
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Track(command) => command.run(),
            Self::Tempo(command) => command.run(),
            Self::Clicks(command) => command.run(),
            Self::Plot(command) => command.run(),
            Self::Decode(command) => command.run(),
            Self::Activations(command) => command.run(),
            Self::Eval(command) => command.run(),
        }
    }
}

/// The beats that the user has for an input: `given`, or `<stem>.beats` if that is a folder.
fn beats_for(input: &Path, given: &Path, context: &Context) -> Result<Vec<Beat>> {
    if given.is_dir() {
        let name = Path::new(input.file_name().unwrap_or_default()).with_extension("beats");
        Ok(beat_io::read_beats(given.join(name))?)
    } else if context.is_alone {
        Ok(beat_io::read_beats(given)?)
    } else {
        bail!(
            "{} has the beats of one input; for several, give a folder",
            given.display()
        )
    }
}

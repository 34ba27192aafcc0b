//! The commands on recordings, activations and annotations.

mod activations;
mod decode;
mod eval;
mod track;

use std::process::ExitCode;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Find the beats and downbeats of audio and video files
    Track(track::Track),
    /// Find the beats in activations that you already have
    Decode(decode::Decode),
    /// Write the activations of audio files, to decode elsewhere
    Activations(activations::Activations),
    /// Score beats against annotations
    Eval(eval::Eval),
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Track(command) => command.run(),
            Self::Decode(command) => command.run(),
            Self::Activations(command) => command.run(),
            Self::Eval(command) => command.run(),
        }
    }
}

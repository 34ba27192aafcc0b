//! Commands that make models.

mod import;

use std::process::ExitCode;

use beat_io::Existing;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Convert madmom's or BeatNet's networks to a model file
    Import(import::Import),
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Import(command) => command.run(),
        }
        .map(|()| ExitCode::SUCCESS)
    }
}

fn existing(force: bool) -> Existing {
    if force {
        Existing::Replace
    } else {
        Existing::Keep
    }
}

//! The `beat` command.

mod arguments;
mod batch;
mod console;
mod dance;
mod live;
mod models;
mod music;
mod stream_test;

use std::{io::Write, process::ExitCode};

use clap::{CommandFactory, Parser};

/// Finds beats, downbeats and tempo in music and dance.
#[derive(Debug, Parser)]
#[command(
    name = "beat",
    version,
    after_help = "\
Examples:
  beat track song.mp3                 time and position in the bar of each beat
  beat tempo ~/Music                  the BPM of every file
  beat clicks song.mp3 -o check.wav   hear the beats
  beat eval truth/ found/             score them

`beat COMMAND --help` shows a command's options, with examples."
)]
enum Command {
    #[command(flatten)]
    Music(music::Command),
    #[command(flatten)]
    Live(live::Command),
    #[command(flatten)]
    Dance(dance::Command),
    #[command(flatten)]
    Models(models::Command),
    /// Score trackers on annotated clips, alone and joined end to end as in a playlist
    StreamTest(stream_test::StreamTest),
    /// Print a shell's completion script
    #[command(
        after_help = "Example:\n  beat completions bash > ~/.local/share/bash-completion/completions/beat"
    )]
    Completions {
        /// The shell to complete for
        shell: clap_complete::Shell,
    },
}

fn main() -> ExitCode {
    console::conclude(match Command::parse() {
        Command::Music(command) => command.run(),
        Command::Live(command) => command.run(),
        Command::Dance(command) => command.run(),
        Command::Models(command) => command.run(),
        Command::StreamTest(command) => command.run(),
        Command::Completions { shell } => print_completions(shell),
    })
}

fn print_completions(shell: clap_complete::Shell) -> anyhow::Result<ExitCode> {
    // Straight to a closed pipe, the generator would panic.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "beat", &mut script);
    std::io::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}

//! The `beat` command.

mod dance;
mod live;
mod models;
mod study;

use clap::Parser;

/// Finds beats, downbeats and tempo in music and dance.
#[derive(Debug, Parser)]
#[command(name = "beat", version)]
enum Command {
    #[command(flatten)]
    Live(live::Command),
    #[command(flatten)]
    Dance(dance::Command),
    #[command(flatten)]
    Models(models::Command),
    #[command(flatten)]
    Study(study::Command),
}

fn main() -> anyhow::Result<std::process::ExitCode> {
    match Command::parse() {
        Command::Live(command) => command.run(),
        Command::Dance(command) => command.run(),
        Command::Models(command) => command.run(),
        Command::Study(command) => command.run(),
    }
}

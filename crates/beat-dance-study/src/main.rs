//! Trains and scores the bundled dance models, and reruns Pedersoli and Goto's table.

mod aist;
mod paper;
mod score;
mod sync;
mod train;

use std::path::PathBuf;

use clap::Parser;

/// Trains and scores the bundled dance models, and reruns Pedersoli and Goto's table.
#[derive(Parser)]
struct Arguments {
    /// AIST++: holds motions/ with its manifest.csv, and detections/
    data: PathBuf,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Run one stage of the recipe
    Train(train::Train),
    /// Score a model on the sequences that training leaves out
    Score(score::Score),
    /// Measure `beat sync` against shifted and stretched beats
    Sync,
    /// Train and score the paper's systems
    Paper(paper::Paper),
}

fn main() -> anyhow::Result<()> {
    let Arguments { data, command } = Arguments::parse();
    let sequences = aist::read(&data)?;
    match command {
        Command::Train(train) => train.run(sequences),
        Command::Score(score) => score.run(&sequences, &data),
        Command::Sync => sync::run(&sequences),
        Command::Paper(paper) => paper.run(&sequences),
    }
}

//! Renders labelled training music and trains the bundled music models. See `docs/corpus.md`.

mod average;
mod clip;
mod examples;
mod import;
mod label;
mod music;
mod random;
mod render;
mod score;
mod sound;
mod train;

use clap::Parser;

/// Renders labelled training music and trains the bundled music models.
#[derive(Parser)]
enum Command {
    /// Renders MIDI files, MMA's grooves and generated music to a corpus.
    Render(render::Args),
    /// Stores recordings as a set of clips.
    Import(import::Args),
    /// Has a model label imported recordings, which makes a set to train on.
    Label(label::Args),
    /// Trains a model from a recipe. A run that was stopped goes on from its checkpoint.
    Train(train::Args),
    /// Averages the weights of models that were trained on from one start.
    Average(average::Args),
    /// Prints beat F, AMLt and downbeat F, over all sets and for each.
    Score(score::Args),
    /// Writes generated pieces as audio files with their beats.
    Compose(examples::Args),
}

fn main() -> anyhow::Result<()> {
    match Command::parse() {
        Command::Render(args) => render::run(&args),
        Command::Import(args) => import::run(&args),
        Command::Label(args) => label::run(&args),
        Command::Train(args) => train::run(&args),
        Command::Average(args) => average::run(&args),
        Command::Score(args) => score::run(&args),
        Command::Compose(args) => examples::run(&args),
    }
}

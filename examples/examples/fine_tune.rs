//! Fine-tunes the default model to a folder of labelled music, and saves the result.
//!
//! `cargo run --release --example fine_tune -- FOLDER MODEL`. With no arguments it tunes to the
//! sample, and saves nothing.

use beat_io::Existing;
use beat_track::{bundled, network};
use beat_train::{Folder, Settings};

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../crates/beat-track/samples");

fn main() -> anyhow::Result<()> {
    let mut arguments = std::env::args().skip(1);
    let general = bundled::default_model()?;
    let folder = Folder::read(
        arguments.next().as_deref().unwrap_or(SAMPLES),
        &general,
        None,
    )?;
    folder
        .warnings
        .iter()
        .for_each(|warning| eprintln!("{warning}"));

    let settings = Settings::for_fine_tuning(&general, &folder.pieces);
    let tuned = beat_train::fine_tune(&general, &folder.pieces, &settings, |_progress| {})?;
    for piece in &tuned.validation {
        println!(
            "{}: beat F {:.2} before, {:.2} after",
            piece.name, piece.general.beats, piece.tuned.beats
        );
    }
    if let Some(path) = arguments.next() {
        network::save(&tuned.model, path, Existing::Keep)?;
    }
    Ok(())
}

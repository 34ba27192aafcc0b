//! Tracks and scores a folder in which each recording lies beside its annotation.

use beat_track::{FileTracker, Options, eval, io};

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../crates/beat-track/samples");

fn main() -> anyhow::Result<()> {
    let folder = std::env::args().nth(1).unwrap_or(SAMPLES.into());
    let mut tracker = FileTracker::new(Options::default());
    let mut all = Vec::new();
    for pair in io::labelled_audio(folder)? {
        let Some(annotation) = pair.partner else {
            eprintln!("{} has no annotation", pair.path.display());
            continue;
        };
        let (track, _) = tracker.track(&pair.path)?;
        let scores = eval::evaluate(
            &io::read_beats(annotation)?,
            &track.beats,
            eval::STANDARD_SKIP,
        )?;
        println!("{:.3}  {}", scores.beats.f_measure, pair.name.display());
        all.push(scores);
    }
    let overall = eval::Overall::new(&all);
    println!(
        "{:.3}  mean of {} files",
        overall.mean.beats.f_measure, overall.files
    );
    Ok(())
}

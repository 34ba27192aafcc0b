//! Prints the tempo and the bars of a recording: the one given, or else the sample.

use beat_track::Options;

const SAMPLE: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../crates/beat-track/samples/groove.ogg"
);

fn main() -> anyhow::Result<()> {
    let path = std::env::args().nth(1).unwrap_or(SAMPLE.into());
    let track = beat_track::track_file(path, &Options::default())?;

    match track.summary.bpm {
        Some(bpm) => println!("{} beats at {bpm:.2} BPM", track.beats.len()),
        None => println!("no tempo"),
    }
    for downbeat in track.beats.iter().filter(|beat| beat.is_downbeat()) {
        println!("a bar starts at {:.3} s", downbeat.time);
    }
    Ok(())
}

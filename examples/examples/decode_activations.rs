//! Decodes a network's activations: in one call, then streamed and steered by hints.

use beat_decode::{Activation, BarPointer, Decoder, Grid, Hints, Spec};

const FPS: f64 = 100.0;

fn main() -> anyhow::Result<()> {
    // Put your own here: [beat including downbeats, downbeat] for each frame.
    let activations: Vec<[f32; 2]> = (0..3000)
        .map(|frame| match (frame % 48, frame % 192) {
            (_, 20) => [0.9, 0.8],
            (20, _) => [0.9, 0.05],
            _ => [0.01, 0.0],
        })
        .collect();

    let track = beat_decode::decode(&activations, FPS)?;
    for beat in track.beats.iter().take(5) {
        println!("{:.3} s, position {:?}", beat.time, beat.position);
    }
    println!("{:.2?}", track.summary);
    println!("{:.3?}", Grid::constant(&track.beats));

    let spec = Spec {
        downbeats: true,
        ..Spec::new(FPS)
    };
    let hints = Hints {
        bpm: Some(60.0),
        ..Hints::default()
    };
    let (mut decoder, mut beats) = (BarPointer::default(), Vec::new());
    decoder.prepare(&spec, &hints)?;
    for chunk in activations.chunks(256) {
        let chunk: Vec<Activation> = chunk.iter().map(|&frame| frame.into()).collect();
        decoder.push(&chunk, &mut beats)?;
    }
    let summary = decoder.finish(&mut beats)?;
    println!(
        "with a hint of 60 BPM: {} beats at {:.2?} BPM",
        beats.len(),
        summary.bpm
    );
    Ok(())
}

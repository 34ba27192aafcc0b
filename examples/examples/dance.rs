//! Finds the beat of a dance, and compares it with the music's.
//!
//! `cargo run --release --example dance [KEYPOINTS FPS]`; without arguments, a stick figure dances.

use std::f64::consts::TAU;

use beat_track::Beat;
use beat_track::dance::{Alignment, Clip, DanceOptions};
use beat_track::pose::{Keypoint, Pose};

/// Dips at 112 BPM, a fifth of a second after the beat.
fn stick_figure() -> Clip {
    let fps = 30.0;
    let pose = |frame: u32| {
        let dip = 15.0 * (TAU * (f64::from(frame) / fps - 0.2) * 112.0 / 60.0).cos() as f32;
        Pose::STANDING.map(|p| Keypoint::new(320.0 + 90.0 * p.x, 240.0 + 90.0 * p.y + dip, 1.0))
    };
    Clip {
        poses: (0..450).map(pose).collect(),
        fps,
    }
}

fn main() -> anyhow::Result<()> {
    let options = DanceOptions::default();
    let mut arguments = std::env::args().skip(1);
    let clip = match (arguments.next(), arguments.next()) {
        (Some(path), fps) => Clip::read(path, fps.map(|fps| fps.parse()).transpose()?, &options)?,
        _ => stick_figure(),
    };

    let dance = clip.track(&options)?;
    let bpm = dance.summary.bpm.unwrap_or(0.0);
    println!("{} beats at {bpm:.1} BPM", dance.beats.len());

    // For real music: `beat_track::track_file("song.mp3", &Default::default())?.beats`.
    let music: Vec<Beat> = (0..30)
        .map(|n| Beat::at(f64::from(n) * 60.0 / 112.0))
        .collect();
    let alignment = Alignment::between(&dance.beats, &music)?;
    println!(
        "against 112 BPM: {:+.3} s, in sync: {}",
        alignment.offset, alignment.in_sync
    );
    println!("ffmpeg -vf '{}'", alignment.ffmpeg_filter(clip.fps));
    Ok(())
}

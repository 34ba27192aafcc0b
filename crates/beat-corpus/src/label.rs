//! `label`: has a model label recordings, and keeps the passages that it tracks steadily.
//!
//! The decoder carries the beat through passages where the network is unsure, and the mixer then
//! distorts them, so the labels still have something to teach.

use std::path::PathBuf;

use anyhow::Result;
use beat_core::{Activation, Beat};
use beat_odf::features::Bands;

use crate::{
    clip::{self, Clip, Header},
    music::Label,
    render::CLIP_SECONDS,
    score::track,
};

#[derive(clap::Args)]
pub struct Args {
    /// The folder of the set to write.
    set: PathBuf,
    /// A set of whole recordings that `import` wrote.
    recordings: PathBuf,
    /// The model that labels.
    #[arg(long)]
    teacher: PathBuf,
}

pub fn run(args: &Args) -> Result<()> {
    let model = beat_track::network::load(&args.teacher)?;
    let (mut offered, mut kept, mut barred) = (0, 0, 0);
    for path in clip::below(&args.recordings)? {
        let clip = Clip::read(&path)?;
        let bands = clip.sum();
        let (activations, beats) = track(&model, &bands)?;
        let Some(usual) = median_period(&beats) else {
            continue;
        };
        for (index, frames) in bands
            .chunks_exact((CLIP_SECONDS * Bands::FPS) as usize)
            .enumerate()
        {
            let start = index as f64 * CLIP_SECONDS;
            let [first, last] = [start - 1.0, start + CLIP_SECONDS + 1.0]
                .map(|time| beats.partition_point(|beat| beat.time < time));
            let beats = &beats[first..last];
            offered += 1;
            let steady = beats
                .windows(2)
                .all(|pair| ((pair[1].time - pair[0].time) / usual - 1.0).abs() < 0.12);
            let whole = beats.len() as f64 * usual > CLIP_SECONDS - 1.0;
            if !(steady && whole && support(beats.iter(), &activations, |frame| frame.beat) > 0.35)
            {
                continue;
            }
            let downbeats = beats.iter().filter(|beat| beat.is_downbeat());
            let regular = beats
                .iter()
                .all(|beat| beat.beats_per_bar == beats[0].beats_per_bar);
            let bars = regular && support(downbeats, &activations, |frame| frame.downbeat) > 0.3;
            let label = |beat: &Beat| Label {
                time: beat.time - start,
                position: if bars { Label::from(beat).position } else { 0 },
            };
            let header = Header {
                beats: beats.iter().map(label).collect(),
                ..clip.header.clone()
            };
            Clip::new(header, frames)
                .write(&args.set.join(format!("{kept:05}.{}", clip::EXTENSION)))?;
            (kept, barred) = (kept + 1, barred + usize::from(bars));
        }
    }
    eprintln!("kept {kept} of {offered} passages, {barred} with bars");
    Ok(())
}

fn median_period(beats: &[Beat]) -> Option<f64> {
    beat_decode::bpm(&beats.iter().map(|beat| beat.time).collect::<Vec<_>>()).map(|bpm| 60.0 / bpm)
}

/// The mean activation at some beats.
fn support<'a>(
    beats: impl Iterator<Item = &'a Beat>,
    frames: &[Activation],
    of: fn(&Activation) -> f32,
) -> f32 {
    let at = |beat: &Beat| {
        frames
            .get((beat.time * Bands::FPS).round() as usize)
            .map_or(0.0, of)
    };
    let values: Vec<f32> = beats.map(at).collect();
    values.iter().sum::<f32>() / values.len().max(1) as f32
}

//! The AIST++ motions, and which of them are left out of training.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use beat_pose::Joint;
use beat_train::{Rng, dance::Take};
use ndarray::Array3;
use serde::Deserialize;

pub const FPS: f64 = 60.0;
/// One dancer of each genre.
const STRANGERS: [&str; 10] = [
    "d01", "d05", "d09", "d10", "d14", "d18", "d19", "d23", "d27", "d28",
];

/// A row of `manifest.csv`.
#[derive(Deserialize)]
pub struct Entry {
    pub name: String,
    pub bpm: f64,
    pub genre: String,
    situation: String,
    pub dancer: String,
    pub music: String,
}

pub struct Sequence {
    pub entry: Entry,
    pub take: Take,
    /// Never trained on.
    pub left_out: bool,
}

impl Sequence {
    pub fn is_advanced(&self) -> bool {
        self.entry.situation == "sFM"
    }

    /// Whether the first stage of training never sees this dancer.
    pub fn is_stranger(&self) -> bool {
        STRANGERS.contains(&self.entry.dancer.as_str())
    }
}

/// The names of the real detections, each with the name of the motion that it shows.
pub fn detections(data: &Path) -> Result<Vec<(std::path::PathBuf, String)>> {
    let motion_of = |path: std::path::PathBuf| {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let mut parts: Vec<&str> = stem.split('_').collect();
        ensure!(
            parts.len() == 6,
            "{} is not named as in AIST++",
            path.display()
        );
        parts[2] = "cAll";
        let motion = parts.join("_");
        Ok((path, motion))
    };
    beat_io::keypoints::find_keypoints(data.join("detections"))
        .map(|path| motion_of(path?))
        .collect()
}

/// Reads every motion. A tenth of the basic dances, a fifth of the advanced ones and all that have
/// real detections are left out.
pub fn read(data: &Path) -> Result<Vec<Sequence>> {
    let (folder, detected) = (data.join("motions"), detections(data)?);
    let manifest = folder.join("manifest.csv");
    let mut rows =
        csv::Reader::from_path(&manifest).with_context(|| manifest.display().to_string())?;
    let mut rng = Rng::with_seed(1);
    let sequence = |entry: csv::Result<Entry>| {
        let entry = entry?;
        let path = folder.join(&entry.name).with_extension("npy");
        let take = take(&path, entry.bpm).with_context(|| path.display().to_string())?;
        let mut sequence = Sequence {
            entry,
            take,
            left_out: false,
        };
        sequence.left_out = rng.f32() < if sequence.is_advanced() { 0.2 } else { 0.1 }
            || detected
                .iter()
                .any(|(_, motion)| *motion == sequence.entry.name);
        Ok(sequence)
    };
    rows.deserialize().map(sequence).collect()
}

fn take(path: &Path, bpm: f64) -> Result<Take> {
    let motion: Array3<i16> = ndarray_npy::read_npy(path)?;
    ensure!(
        motion.shape()[1..] == [Joint::COUNT, 3],
        "the shape is not (frames, 13, 3)"
    );
    let values: Vec<f32> = motion.iter().copied().map(f32::from).collect();
    let frames = values.as_chunks::<3>().0.as_chunks().0.to_vec();
    let beats = (0..).map(|beat| f64::from(beat) * 60.0 / bpm);
    let beats = beats
        .take_while(|&time| time < frames.len() as f64 / FPS)
        .collect();
    Ok(Take::from_motion(frames, FPS, beats)?)
}

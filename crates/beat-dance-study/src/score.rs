//! Beat F-measure on dances that a model has not seen.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use beat_eval::BeatScores;
use beat_pose::Pose;
use beat_track::dance::{Clip, DanceOptions, track_poses};
use beat_train::Rng;

use crate::aist::{self, FPS, Sequence};

/// Seconds in a window, and at its start that are not scored.
const WINDOW: f64 = 7.0;
const SKIP: f64 = 1.0;

#[derive(clap::Args)]
pub struct Score {
    /// The model to score [default: the bundled one]
    #[arg(long)]
    model: Option<PathBuf>,
    /// Track causally
    #[arg(long)]
    live: bool,
    /// Score every dance of the dancers that `train --without-strangers` leaves out
    #[arg(long)]
    strangers: bool,
}

impl Score {
    pub fn run(self, sequences: &[Sequence], data: &Path) -> Result<()> {
        let model = self.model.map(beat_track::network::load).transpose()?;
        let options = DanceOptions {
            model,
            live: self.live,
            ..DanceOptions::default()
        };
        let unseen = |sequence: &&Sequence| {
            if self.strangers {
                sequence.is_stranger()
            } else {
                sequence.left_out
            }
        };
        let unseen: Vec<_> = sequences.iter().filter(unseen).collect();
        let (advanced, basic): (Vec<_>, Vec<_>) =
            unseen.iter().partition(|sequence| sequence.is_advanced());
        println!(
            "F in {WINDOW} s windows, on {} basic and {} advanced dances",
            basic.len(),
            advanced.len()
        );
        let mut genres = BTreeMap::<&str, Vec<f64>>::new();
        for fps in if self.strangers {
            &[FPS][..]
        } else {
            &[FPS, 30.0, 25.0, 24.0]
        } {
            let [basic_f, advanced_f] =
                [&basic, &advanced].map(|part| in_windows(part, *fps, &options));
            let (basic_f, advanced_f) = (basic_f?, advanced_f?);
            println!(
                "{fps} frames/s: basic {:.3}, advanced {:.3}",
                mean(&basic_f),
                mean(&advanced_f)
            );
            for (sequence, f) in basic
                .iter()
                .chain(&advanced)
                .zip([basic_f, advanced_f].concat())
            {
                genres.entry(&sequence.entry.genre).or_default().push(f);
            }
        }
        let genres: Vec<_> = genres
            .iter()
            .map(|(genre, f)| format!("{genre} {:.2}", mean(f)))
            .collect();
        println!("by genre: {}", genres.join(", "));
        if !self.strangers {
            on_detections(sequences, data, &options)?;
        }
        Ok(())
    }
}

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn f_measure(
    poses: &[Pose],
    fps: f64,
    truth: impl Iterator<Item = f64>,
    options: &DanceOptions,
) -> Result<f64> {
    let clip = 0.0..poses.len() as f64 / fps;
    let truth: Vec<f64> = truth.filter(|beat| clip.contains(beat)).collect();
    Ok(BeatScores::new(&truth, &track_poses(poses, fps, options)?.times(), SKIP)?.f_measure)
}

/// Each sequence's mean over windows at random offsets, about as many as would cover it twice.
fn in_windows(sequences: &[&Sequence], fps: f64, options: &DanceOptions) -> Result<Vec<f64>> {
    let mut rng = Rng::with_seed(1);
    let sequence_mean = |sequence: &&Sequence| {
        let take = &sequence.take;
        let window = |_| {
            let start = rng.f64() * (take.duration() - WINDOW).max(0.0);
            let times = (0..(WINDOW * fps) as u32).map(|frame| start + f64::from(frame) / fps);
            f_measure(
                &take.seen_from_front(times),
                fps,
                take.beats().iter().map(|beat| beat - start),
                options,
            )
        };
        let windows = 0..(2.0 * take.duration() / WINDOW).ceil() as usize;
        Ok(mean(&windows.map(window).collect::<Result<Vec<_>>>()?))
    };
    sequences.iter().map(sequence_mean).collect()
}

fn on_detections(sequences: &[Sequence], data: &Path, options: &DanceOptions) -> Result<()> {
    let mut clips = Vec::new();
    for (path, motion) in aist::detections(data)? {
        let sequence = sequences
            .iter()
            .find(|sequence| sequence.entry.name == motion);
        let sequence = sequence.with_context(|| format!("the manifest does not list {motion}"))?;
        clips.push((Clip::read(path, Some(FPS), options)?.poses, &sequence.take));
    }
    println!(
        "F on {} whole clips of real detections, and on clean frontal projections",
        clips.len()
    );
    for (speed, fps) in [
        (1.0, FPS),
        (1.25, FPS),
        (1.5, FPS),
        (1.0, 30.0),
        (1.0, 25.0),
        (1.0, 24.0),
    ] {
        let (mut real, mut clean) = (Vec::new(), Vec::new());
        for (poses, take) in &clips {
            let times = (0..)
                .map(|frame| f64::from(frame) * speed / fps)
                .take_while(|&time| time <= take.duration());
            let detected: Vec<Pose> = times
                .clone()
                .map_while(|time| poses.get((time * FPS).round() as usize).copied())
                .collect();
            let truth = take.beats().iter().map(|beat| beat / speed);
            real.push(f_measure(&detected, fps, truth.clone(), options)?);
            clean.push(f_measure(
                &take.seen_from_front(times),
                fps,
                truth,
                options,
            )?);
        }
        println!(
            "speed {speed}, {fps} frames/s: real {:.3}, clean {:.3}",
            mean(&real),
            mean(&clean)
        );
    }
    Ok(())
}

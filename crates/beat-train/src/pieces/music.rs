//! Examples from labelled music.

use std::ops::Range;

use beat_core::FeatureSpec;
use beat_nn::Model;
use fastrand::Rng;

use super::{Content, Labels, Piece};
use crate::{Dataset, Error, Example, Result};

/// The length of a training example.
const SECONDS: f64 = 10.0;
/// Playback speeds, the most useful first. They stay far from where a metrical level would change.
const SPEEDS: [f64; 7] = [1.0, 0.94, 1.06, 0.89, 1.12, 0.97, 1.03];

/// The features of a recording played at some speed, which moves its tempo and its pitch.
#[derive(Debug)]
pub(super) struct Version {
    pub features: Vec<f32>,
    pub spec: FeatureSpec,
    speed: f64,
}

/// The recording as it is, and then at other speeds: `most` versions in all.
pub(super) fn versions(
    samples: &[f32],
    sample_rate: u32,
    model: &Model,
    most: usize,
) -> Result<Vec<Version>> {
    let version = |(index, speed): (usize, &f64)| {
        // Claiming another sample rate changes the speed for nothing. Round rates resample quickly.
        let claimed = if index == 0 {
            sample_rate
        } else {
            (speed * f64::from(sample_rate) / 50.0).round() as u32 * 50
        };
        let mut frontend = beat_track::network::frontend(model, claimed)?;
        Ok(Version {
            features: frontend.features(samples)?,
            spec: frontend.spec(),
            speed: f64::from(claimed) / f64::from(sample_rate),
        })
    };
    SPEEDS
        .iter()
        .enumerate()
        .take(most.max(1))
        .map(version)
        .collect()
}

impl Version {
    fn frames(&self) -> usize {
        self.features.len() / self.spec.width
    }

    /// The frame at a time of the recording as it is.
    fn frame_at(&self, time: f64) -> usize {
        (((time / self.speed - self.spec.origin) * self.spec.fps) as usize).min(self.frames())
    }

    fn example(&self, labels: &Labels, frames: Range<usize>) -> Example {
        let FeatureSpec {
            fps, origin, width, ..
        } = self.spec;
        let reach = (2.0 / fps).max(0.03) * self.speed;
        Example {
            features: self.features[frames.start * width..frames.end * width].to_vec(),
            labels: frames
                .map(|frame| labels.at((origin + frame as f64 / fps) * self.speed, reach))
                .collect(),
            ..Example::default()
        }
    }
}

#[derive(Debug)]
struct Stretch<'a> {
    versions: &'a [Version],
    labels: &'a Labels,
    span: &'a Range<f64>,
    /// The chances of this stretch and all before it.
    odds: f64,
}

/// The labelled stretches of some pieces.
#[derive(Debug)]
pub(super) struct Excerpts<'a>(Vec<Stretch<'a>>);

impl<'a> Excerpts<'a> {
    pub fn new(pieces: &'a [Piece]) -> Result<Self> {
        let (mut stretches, mut odds) = (Vec::new(), 0.0);
        for Piece {
            content,
            labels,
            emphasis,
            ..
        } in pieces
        {
            let Content::Music(versions) = &**content else {
                continue;
            };
            for span in &labels.spans {
                // A long piece holds more to learn than a short one, but not in proportion.
                odds += emphasis * (span.end - span.start).sqrt();
                stretches.push(Stretch {
                    versions,
                    labels,
                    span,
                    odds,
                });
            }
        }
        if stretches.is_empty() {
            return Err(Error::Data("the model reads audio, and there is none to learn from; give music, or a dance model".into()));
        }
        Ok(Self(stretches))
    }

    /// Everything labelled, at its own speed, with a few seconds of what surrounds it.
    pub fn all(&self) -> Vec<Example> {
        let mut examples = Vec::new();
        for Stretch {
            versions,
            labels,
            span,
            ..
        } in &self.0
        {
            let (first, end) = (
                versions[0].frame_at(span.start - SECONDS / 2.0),
                versions[0].frame_at(span.end + SECONDS / 2.0),
            );
            let parts = (end - first).div_ceil((3.0 * SECONDS * versions[0].spec.fps) as usize);
            let edge = |part: usize| first + (end - first) * part / parts;
            examples.extend(
                (0..parts).map(|part| versions[0].example(labels, edge(part)..edge(part + 1))),
            );
        }
        examples
    }
}

impl Dataset for Excerpts<'_> {
    fn draw(&self, rng: &mut Rng) -> Result<Example> {
        let drawn = rng.f64() * self.0[self.0.len() - 1].odds;
        let Stretch {
            versions,
            labels,
            span,
            ..
        } = self.0[self.0.partition_point(|stretch| stretch.odds < drawn)];
        let version = &versions[rng.usize(..versions.len())];
        let centre = version.frame_at(span.start + rng.f64() * (span.end - span.start));
        // Cut short at the ends, not shifted: a network must not learn to count from a clip's start.
        let half = (SECONDS / 2.0 * version.spec.fps) as usize;
        let slack = half.min(version.frames() / 4) / 4;
        let (first, end) = (
            centre.saturating_sub(half).max(rng.usize(..=slack)),
            (centre + half).min(version.frames() - rng.usize(..=slack)),
        );
        let mut example = version.example(labels, first..end);
        if rng.bool() {
            let other = &self.0[rng.usize(..self.0.len())].versions[0];
            blend_in(&mut example.features, other, rng);
        }
        mask(&mut example.features, version.spec, rng);
        Ok(example)
    }
}

/// Makes up to half of the features those of other music, which is not the one to follow.
fn blend_in(features: &mut [f32], other: &Version, rng: &mut Rng) {
    let (share, first) = (0.5 * rng.f32(), rng.usize(..=other.frames()));
    let endless = other.features[first * other.spec.width..]
        .iter()
        .chain(other.features.iter().cycle());
    for (value, other) in features.iter_mut().zip(endless) {
        *value += share * (other - *value);
    }
}

/// Hides a band of the features and a few moments, so that a few pieces cannot be learnt by heart.
fn mask(features: &mut [f32], FeatureSpec { width, fps, .. }: FeatureSpec, rng: &mut Rng) {
    let mut run = |within: usize, longest: usize| {
        let len = rng.usize(..=longest.min(within));
        let start = rng.usize(..=within - len);
        start..start + len
    };
    let (band, frames) = (run(width, width / 3), features.len() / width);
    for frame in features.chunks_exact_mut(width) {
        frame[band.clone()].fill(0.0);
    }
    for _ in 0..3 {
        let moment = run(frames, (0.5 * fps) as usize);
        features[moment.start * width..moment.end * width].fill(0.0);
    }
}

//! Endless variations on a collection of dances.

use std::f32::consts::TAU;

use beat_core::Frontend;
use beat_nn::Model;
use beat_pose::{Features, Pose};
use beat_track::dance::{
    features_of,
    phase::{self, CLASSES},
};
use fastrand::Rng;

use super::camera::{Camera, move_camera, reshape};
use super::chance::Chance;
use super::take::{Body, Take};
use super::{faults, figures};
use crate::{Dataset, Error, Example, Head, Label, Link, Result};

/// The longest example, in seconds.
const CLIP: f64 = 8.0;
/// Standard deviation of a target around its beat, in seconds.
const TARGET_WIDTH: f32 = 0.03;
const FRAME_RATES: [f64; 10] = [60.0, 60.0, 59.94, 50.0, 30.0, 30.0, 29.97, 25.0, 24.0, 15.0];

/// What is known of the beat at one moment.
#[derive(Debug, Clone, Copy)]
enum Truth {
    Unlabelled,
    NoBeat,
    /// The part of the beat that has passed, less the dancer's lag, and the beat's seconds.
    Phase {
        phase: f32,
        period: f32,
    },
}

/// Bodies at `fps`, and the truth at any time.
struct Scene<'a> {
    bodies: Vec<Body>,
    truth: Box<dyn Fn(f64) -> Truth + 'a>,
}

/// A [`Dataset`] of dances, each time at another tempo and frame rate, on another body, from
/// another camera and with other detection faults. A few examples only bounce, or have no beat.
#[derive(Debug)]
pub struct Dances<'a> {
    takes: Vec<&'a Take>,
    /// The running total of each take's chance.
    odds: Vec<f64>,
    features: Features,
    gives_phase: bool,
}

impl<'a> Dances<'a> {
    /// Examples for `model`, which must read keypoints.
    pub fn new(takes: impl IntoIterator<Item = &'a Take>, model: &Model) -> Result<Self> {
        let takes: Vec<_> = takes.into_iter().collect();
        if takes.is_empty() {
            return Err(Error::Data(
                "there are no dances to learn from; add keypoint files with labels".into(),
            ));
        }
        let odds = takes.iter().scan(0.0, |total, take| {
            *total += take.duration();
            Some(*total)
        });
        Ok(Self {
            odds: odds.collect(),
            takes,
            features: features_of(model)?,
            gives_phase: phase::is_given_by(model),
        })
    }

    /// Every take as it is, seen from the front: for validation.
    pub fn unchanged(&self) -> Result<Vec<Example>> {
        let example = |take: &&Take| {
            let poses =
                take.seen_from_front((0..take.bodies.len()).map(|frame| frame as f64 / take.fps));
            self.example(&poses, take.fps, &|time| truth_of(take, time, 1.0))
        };
        self.takes.iter().map(example).collect()
    }

    fn example(&self, poses: &[Pose], fps: f64, truth: &dyn Fn(f64) -> Truth) -> Result<Example> {
        let mut frontend = self.features.frontend(fps)?;
        let (features, spec) = (frontend.features(poses)?, frontend.spec());
        let frames = 0..features.len() / spec.width;
        let truths: Vec<_> = frames
            .map(|frame| truth(spec.origin + frame as f64 / spec.fps))
            .collect();
        let mut example = Example {
            features,
            ..Example::default()
        };
        if self.gives_phase {
            let head = |logits, link, weight: f32, targets| Head {
                logits,
                link,
                targets,
                weights: truths.iter().map(|truth| weight * truth.weight()).collect(),
            };
            let classes = truths.iter().flat_map(|truth| truth.classes());
            let dancing = truths
                .iter()
                .map(|truth| f32::from(matches!(truth, Truth::Phase { .. })));
            example.heads = vec![
                head(phase::PHASE, Link::Softmax, 1.0, classes.collect()),
                head(phase::DANCING, Link::Sigmoid, 0.5, dancing.collect()),
            ];
        } else {
            example.labels = truths.iter().map(|truth| truth.label()).collect();
        }
        Ok(example)
    }
}

impl Dataset for Dances<'_> {
    fn draw(&self, rng: &mut Rng) -> Result<Example> {
        let drawn = rng.f64() * self.odds[self.odds.len() - 1];
        let take = self.takes[self.odds.partition_point(|&total| total < drawn)];
        let fps = FRAME_RATES[rng.usize(..FRAME_RATES.len())];
        let Scene { mut bodies, truth } = match rng.f32() {
            ..0.025 => bouncing(take, fps, rng),
            ..0.065 => aimless(take, fps, rng),
            ..0.09 => danced(take, fps, true, rng),
            _ => danced(take, fps, false, rng),
        };
        if rng.happens(0.8) {
            reshape(&mut bodies, rng);
        }
        let mut poses = Camera::random(take.has_depth, rng).film(&bodies);
        move_camera(&mut poses, fps as f32, rng);
        faults::add_faults(&mut poses, fps as f32, rng);
        if rng.bool() {
            poses.iter_mut().for_each(|pose| *pose = pose.mirrored());
        }
        self.example(&poses, fps, &truth)
    }
}

fn truth_of(take: &Take, time: f64, speed: f64) -> Truth {
    match take.phase_at(time - take.lag) {
        Some((phase, period)) => Truth::Phase {
            phase: phase as f32,
            period: (period / speed) as f32,
        },
        None => Truth::Unlabelled,
    }
}

/// Part of a take at another speed; if `interrupted`, the dancer stands for its start or its end.
fn danced<'a>(take: &'a Take, fps: f64, interrupted: bool, rng: &mut Rng) -> Scene<'a> {
    // Most dances are near the recorded tempi, but no tempo may be unheard of.
    let reach = if rng.happens(0.4) { 0.42 } else { 0.15 };
    let speed = f64::from(rng.between(-reach..reach).exp());
    // At least a beat is spare, or the first frame would tell the phase.
    let seconds = CLIP.min((take.duration() - 0.8) / speed);
    let start = rng.f64() * (take.duration() - seconds * speed);
    let bend = if rng.happens(0.2) {
        0.04 * f64::from(rng.normal())
    } else {
        0.0
    };
    let source_time = move |time: f64| start + speed * time * (1.0 + bend * (time / seconds - 1.0));
    let dancing = match (interrupted, seconds * f64::from(rng.between(0.3..0.7))) {
        (false, _) => f64::MIN..f64::MAX,
        (true, change) if rng.bool() => f64::MIN..change,
        (true, change) => change..f64::MAX,
    };
    let times = (0..(seconds * fps) as usize)
        .map(|frame| (frame as f64 / fps).clamp(dancing.start, dancing.end));
    Scene {
        bodies: times.map(|time| take.body_at(source_time(time))).collect(),
        truth: Box::new(move |time| match dancing.contains(&time) {
            true => truth_of(take, source_time(time), speed),
            false => Truth::NoBeat,
        }),
    }
}

fn bouncing<'a>(take: &Take, fps: f64, rng: &mut Rng) -> Scene<'a> {
    let (period, start) = (60.0 / rng.scale(55.0..200.0), rng.f32());
    let beats = move |time: f64| start + time as f32 / period;
    let stance = figures::stance(take.body_at(rng.f64() * take.duration()), rng);
    let phases = (0..(0.75 * CLIP * fps) as usize).map(|frame| beats(frame as f64 / fps));
    Scene {
        bodies: figures::bouncing(stance, phases, rng),
        truth: Box::new(move |time| Truth::Phase {
            phase: beats(time),
            period,
        }),
    }
}

fn aimless<'a>(take: &Take, fps: f64, rng: &mut Rng) -> Scene<'a> {
    let stance = figures::stance(take.body_at(rng.f64() * take.duration()), rng);
    Scene {
        bodies: figures::aimless(stance, (0.75 * CLIP * fps) as usize, fps as f32, rng),
        truth: Box::new(|_| Truth::NoBeat),
    }
}

impl Truth {
    fn weight(self) -> f32 {
        if matches!(self, Self::Unlabelled) {
            0.0
        } else {
            1.0
        }
    }

    fn classes(self) -> [f32; CLASSES] {
        let Self::Phase { phase, period } = self else {
            return [1.0 / CLASSES as f32; CLASSES];
        };
        let sharpness = (period / (TAU * TARGET_WIDTH)).powi(2);
        let bell: [f32; CLASSES] = std::array::from_fn(|class| {
            (sharpness * ((TAU * (class as f32 / CLASSES as f32 - phase)).cos() - 1.0))
                .max(-30.0)
                .exp()
        });
        let total: f32 = bell.iter().sum();
        bell.map(|height| height / total)
    }

    fn label(self) -> Label {
        let beat = match self {
            Self::Phase { phase, period } => {
                let widths = (phase - phase.round()) * period / TARGET_WIDTH;
                (-0.5 * widths * widths).max(-30.0).exp()
            }
            _ => 0.0,
        };
        Label {
            beat,
            beat_weight: self.weight(),
            ..Label::default()
        }
    }
}

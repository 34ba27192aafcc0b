//! Places and velocities of the joints at a fixed rate, from poses at any rate.

use std::collections::VecDeque;

use crate::repair::Sized;
use crate::{Joint, Keypoint, Pose};

/// The window reaches this many standard deviations each way.
const REACH: f64 = 2.6;

/// The body at one moment.
pub(crate) struct Motion {
    pub pose: Pose,
    /// In units per second; 0 for a missed joint.
    pub velocity: [[f32; 2]; Joint::COUNT],
    pub size: f32,
}

/// Fits a line to each joint under a Gaussian window, which smooths alike at every frame rate.
#[derive(Debug, Clone)]
pub(crate) struct Resampler {
    input_fps: f64,
    /// Input frames per output frame.
    step: f64,
    /// The window's standard deviation, in input frames.
    width: f64,
    recent: VecDeque<Sized>,
    taken: u64,
    given: u64,
}

impl Resampler {
    pub fn new(input_fps: f64, output_fps: f64) -> Self {
        let step = input_fps / output_fps;
        let width = 0.5 * step.max(1.0);
        Self {
            input_fps,
            step,
            width,
            recent: VecDeque::with_capacity((2.0 * REACH * width) as usize + 4),
            taken: 0,
            given: 0,
        }
    }

    /// Input frames needed after an output frame's time.
    pub fn reach(&self) -> f64 {
        REACH * self.width
    }

    pub fn reset(&mut self) {
        self.recent.clear();
        (self.taken, self.given) = (0, 0);
    }

    pub fn push(&mut self, pose: Sized) {
        let needed_from = (self.centre() - self.reach()).max(0.0) as u64;
        while !self.recent.is_empty() && self.first_held() < needed_from {
            self.recent.pop_front();
        }
        self.recent.push_back(pose);
        self.taken += 1;
    }

    /// The next frame, if the input so far settles it.
    pub fn next(&mut self, ended: bool) -> Option<Motion> {
        let needed = self.centre() + if ended { 1.0 } else { self.reach() };
        if needed >= self.taken as f64 {
            return None;
        }
        let motion = self.fit();
        self.given += 1;
        Some(motion)
    }

    /// Output frames lie between input frames, where equal rates give plain differences.
    fn centre(&self) -> f64 {
        (self.given as f64 + 0.5) * self.step
    }

    fn first_held(&self) -> u64 {
        self.taken - self.recent.len() as u64
    }

    fn fit(&self) -> Motion {
        let mut lines = [Line::default(); Joint::COUNT];
        let mut size = 0.0;
        for (frame, held) in (self.first_held()..).zip(&self.recent) {
            let offset = frame as f64 - self.centre();
            if offset.abs() <= self.reach() {
                let weight = (-0.5 * (offset / self.width).powi(2)).exp();
                for (line, point) in lines.iter_mut().zip(&held.pose.joints) {
                    if point.is_seen() {
                        line.add(weight, offset, point);
                    }
                }
                size = held.size;
            }
        }
        let fitted = lines.map(|line| line.solve(self.input_fps));
        Motion {
            pose: Pose {
                joints: fitted.map(|(point, _)| point),
            },
            velocity: fitted.map(|(_, velocity)| velocity),
            size,
        }
    }
}

/// The sums of a weighted least-squares fit over time.
#[derive(Clone, Copy, Default)]
struct Line {
    weight: f64,
    time: f64,
    time_squared: f64,
    place: [f64; 2],
    place_by_time: [f64; 2],
}

impl Line {
    fn add(&mut self, weight: f64, time: f64, point: &Keypoint) {
        self.weight += weight;
        self.time += weight * time;
        self.time_squared += weight * time * time;
        for (axis, place) in [point.x, point.y].map(f64::from).into_iter().enumerate() {
            self.place[axis] += weight * place;
            self.place_by_time[axis] += weight * time * place;
        }
    }

    fn solve(&self, fps: f64) -> (Keypoint, [f32; 2]) {
        if self.weight == 0.0 {
            return (Keypoint::MISSED, [0.0; 2]);
        }
        let time = self.time / self.weight;
        let spread = self.time_squared - time * self.time;
        // A lone sighting has no slope.
        let per_spread = if spread > 1e-6 { 1.0 / spread } else { 0.0 };
        let slope = [0, 1].map(|i| (self.place_by_time[i] - time * self.place[i]) * per_spread);
        let [x, y] = [0, 1].map(|i| (self.place[i] / self.weight - time * slope[i]) as f32);
        (Keypoint::new(x, y, 1.0), slope.map(|s| (s * fps) as f32))
    }
}

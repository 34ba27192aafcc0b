//! The front end from poses to feature frames.

use std::num::NonZeroU8;

use beat_core::{Error, FeatureSpec, Frontend, Lookahead, Result, Spec};

use crate::Joint::{LeftHip, LeftShoulder, RightHip, RightShoulder};
use crate::repair::Repair;
use crate::resample::{Motion, Resampler};
use crate::{Joint, Pose};

/// Torso lengths a second above which a movement is a fault or a cut.
const TOP_SPEED: f32 = 20.0;
/// Torso lengths a second below which movement is mostly jitter, and is not magnified.
const JITTER: f32 = 0.1;

/// What is measured at each moment.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "lowercase"))]
pub enum Deltas {
    /// Pedersoli and Goto's 28 values: how far the limb joints, the neck and the middle of the
    /// hips move in one frame, in the input's own unit.
    Pixels,
    /// 64 values in torso lengths: each joint's compressed velocity and speed, its place relative
    /// to the hips, and the share of joints that are seen.
    Body,
}

/// The settings of a [`PoseFrontend`], as a model file keeps them.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(deny_unknown_fields))]
pub struct Features {
    /// What is measured.
    pub deltas: Deltas,
    /// Feature frames per second, whatever the rate of the poses.
    pub fps: f64,
    /// Evenly spaced moments in each frame, side by side: fine timing at a low frame rate.
    pub moments: NonZeroU8,
    /// Holds a missed joint in place, where a spline would need half a second of what follows.
    pub causal: bool,
}

impl Features {
    /// The features of the bundled dance model.
    pub fn body() -> Self {
        Self {
            deltas: Deltas::Body,
            fps: 15.0,
            moments: NonZeroU8::MIN.saturating_add(1),
            causal: false,
        }
    }

    /// The features of Pedersoli and Goto (2020).
    pub fn paper() -> Self {
        Self {
            deltas: Deltas::Pixels,
            fps: 60.0,
            moments: NonZeroU8::MIN,
            causal: false,
        }
    }

    /// Values in each frame.
    pub fn width(&self) -> usize {
        let values = match self.deltas {
            Deltas::Pixels => 28,
            Deltas::Body => 64,
        };
        values * usize::from(self.moments.get())
    }

    fn moments_per_second(&self) -> f64 {
        self.fps * f64::from(self.moments.get())
    }

    /// The front end for poses that come at `input_fps`, with [`Pose::MISSED`] for dropped frames.
    ///
    /// # Errors
    /// If either rate is outside [`Spec::FPS`].
    pub fn frontend(&self, input_fps: f64) -> Result<PoseFrontend> {
        if let Some(fps) = [input_fps, self.fps, self.moments_per_second()]
            .into_iter()
            .find(|fps| !Spec::FPS.contains(fps))
        {
            return Err(Error::FrameRate { fps });
        }
        Ok(PoseFrontend {
            features: *self,
            input_fps,
            repair: Repair::new(input_fps, self.causal),
            resampler: Resampler::new(input_fps, self.moments_per_second()),
            frame: Vec::with_capacity(self.width()),
        })
    }
}

/// Repairs one dancer's poses and turns them into feature frames. It allocates only when built.
#[derive(Debug, Clone)]
pub struct PoseFrontend {
    features: Features,
    input_fps: f64,
    repair: Repair,
    resampler: Resampler,
    frame: Vec<f32>,
}

impl PoseFrontend {
    fn take(&mut self, pose: &Pose, out: &mut Vec<f32>) {
        if let Some(repaired) = self.repair.push(pose) {
            self.resampler.push(repaired);
            self.drain(false, out);
        }
    }

    fn drain(&mut self, ended: bool, out: &mut Vec<f32>) {
        while let Some(motion) = self.resampler.next(ended) {
            let rate = self.features.moments_per_second() as f32;
            match self.features.deltas {
                Deltas::Pixels => pixel_deltas(&motion, rate, &mut self.frame),
                Deltas::Body => body_deltas(&motion, &mut self.frame),
            }
            if self.frame.len() == self.features.width() {
                out.append(&mut self.frame);
            }
        }
    }
}

impl Frontend for PoseFrontend {
    type Input = Pose;

    fn spec(&self) -> FeatureSpec {
        let frames_ahead = self.repair.delay() as f64 + self.resampler.reach();
        let to_last_moment = 0.5 / self.features.fps - 0.5 / self.features.moments_per_second();
        FeatureSpec {
            fps: self.features.fps,
            origin: 0.5 / self.features.fps,
            width: self.features.width(),
            lookahead: Lookahead::Seconds(to_last_moment + frames_ahead / self.input_fps),
        }
    }

    fn push(&mut self, input: &[Pose], out: &mut Vec<f32>) -> Result<()> {
        input.iter().for_each(|pose| self.take(pose, out));
        Ok(())
    }

    fn finish(&mut self, out: &mut Vec<f32>) -> Result<()> {
        (0..self.repair.delay()).for_each(|_| self.take(&Pose::MISSED, out));
        self.drain(true, out);
        Ok(())
    }

    fn reset(&mut self) {
        self.repair.reset();
        self.resampler.reset();
        self.frame.clear();
    }

    fn max_output(&self, inputs: usize) -> usize {
        ((inputs as f64 * self.features.fps / self.input_fps).ceil() as usize).saturating_add(1)
    }
}

fn pixel_deltas(motion: &Motion, fps: f32, out: &mut Vec<f32>) {
    let velocity = &motion.velocity;
    let between = |a: Joint, b: Joint| {
        [0, 1].map(|axis| velocity[a as usize][axis].midpoint(velocity[b as usize][axis]))
    };
    let trunk = [
        between(LeftShoulder, RightShoulder),
        between(LeftHip, RightHip),
    ];
    out.extend(
        velocity[1..]
            .iter()
            .chain(&trunk)
            .flatten()
            .map(|v| v / fps),
    );
}

fn body_deltas(motion: &Motion, out: &mut Vec<f32>) {
    let per_size = if motion.size > 1e-12 {
        1.0 / motion.size
    } else {
        0.0
    };
    for velocity in motion.velocity {
        let [x, y] = velocity.map(|v| (v * per_size).clamp(-TOP_SPEED, TOP_SPEED));
        out.extend([x, y, (x * x + y * y).sqrt()].map(|v| v / (v.abs() + JITTER).sqrt()));
    }
    let pose = &motion.pose;
    let hips = hips(pose, motion.size);
    for (joint, (point, usual)) in pose.joints.iter().zip(Pose::STANDING.joints).enumerate() {
        // The right hip only repeats the left.
        if joint != RightHip as usize {
            out.extend(match hips.filter(|_| point.is_seen()) {
                Some([x, y]) => [(point.x - x) * per_size, (point.y - y) * per_size - usual.y]
                    .map(|offset| offset.clamp(-4.0, 4.0)),
                None => [0.0; 2],
            });
        }
    }
    out.push(pose.seen().count() as f32 / Joint::COUNT as f32);
}

/// The middle of the hips, or where it would be under the shoulders.
fn hips(pose: &Pose, size: f32) -> Option<[f32; 2]> {
    [
        (LeftHip, RightHip, 0.0),
        (LeftShoulder, RightShoulder, size),
    ]
    .into_iter()
    .map(|(left, right, drop)| (pose[left], pose[right], drop))
    .find(|(left, right, _)| left.is_seen() && right.is_seen())
    .map(|(left, right, drop)| [left.x.midpoint(right.x), left.y.midpoint(right.y) + drop])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Keypoint;

    fn bouncing(fps: f64, size: f32) -> Vec<Pose> {
        let pose = |frame| {
            let dip = 0.2 * (f64::from(frame) / fps * 9.0).sin() as f32;
            Pose::STANDING.map(|p| Keypoint::new(size * (p.x + 3.0), size * (p.y + dip), 1.0))
        };
        (0..(3.0 * fps) as u32).map(pose).collect()
    }

    fn features(config: Features, fps: f64, poses: &[Pose]) -> Vec<f32> {
        config.frontend(fps).unwrap().features(poses).unwrap()
    }

    #[test]
    fn neither_frame_rate_nor_unit_matters() {
        let reference = features(Features::body(), 60.0, &bouncing(60.0, 150.0));
        for (fps, size) in [(24.0, 150.0), (29.97, 0.1), (25.0, 3000.0), (240.0, 1.0)] {
            let other = features(Features::body(), fps, &bouncing(fps, size));
            assert!(reference.len().abs_diff(other.len()) <= 2 * 64);
            let inner = reference.iter().zip(&other).take(80 * 64).skip(64);
            let worst = inner.map(|(a, b)| (a - b).abs()).fold(0.0, f32::max);
            assert!(worst < 0.2, "{worst} at {fps}");
        }
    }

    #[test]
    fn the_papers_deltas_are_plain_differences() {
        let poses = bouncing(60.0, 150.0);
        let frames = features(Features::paper(), 60.0, &poses);
        assert_eq!(frames.len(), 28 * (poses.len() - 1));
        for (frame, pair) in frames.chunks(28).zip(poses.windows(2)) {
            let fall = pair[1][LeftHip].y - pair[0][LeftHip].y;
            assert!(frame[26].abs() < 1e-3 && (frame[27] - fall).abs() < 1e-3);
        }
    }

    #[test]
    fn chunking_and_reuse_change_nothing_whatever_the_input() {
        let mut rng = fastrand::Rng::with_seed(2);
        let wild = [f32::NAN, f32::INFINITY, 0.0, 1e30, -9e8, 1e-30, 500.0];
        for case in 0..60 {
            let fps = [5.0, 12.5, 30.0, 59.94, 1000.0][case % 5];
            let mut poses = bouncing(fps, 100.0);
            poses.truncate(rng.usize(..300));
            for point in poses.iter_mut().flat_map(|pose| &mut pose.joints) {
                if rng.f32() < case as f32 / 60.0 {
                    point.x = wild[rng.usize(..wild.len())];
                }
            }
            let config = Features {
                causal: case % 2 == 0,
                ..Features::body()
            };
            let mut frontend = config.frontend(fps).unwrap();
            let whole = frontend.features(&poses).unwrap();
            assert!(whole.iter().all(|value| value.abs() < 6.0));

            frontend.reset();
            let mut pieces = Vec::new();
            for chunk in poses.chunks(rng.usize(1..9)) {
                let before = pieces.len();
                frontend.push(chunk, &mut pieces).unwrap();
                assert!(pieces.len() - before <= 128 * frontend.max_output(chunk.len()));
            }
            frontend.finish(&mut pieces).unwrap();
            assert_eq!(pieces, whole);
        }
    }

    #[test]
    fn unusable_rates_are_refused() {
        for fps in [0.0, f64::NAN, -30.0, 1e6] {
            assert!(Features::body().frontend(fps).is_err());
        }
    }
}

//! One recorded dance with its beats.

use beat_core::Spec;
use beat_pose::{Joint, Keypoint, Pose};

use super::camera::Camera;
use crate::{Error, Result};

/// The joints in torso lengths: x to the right, y downward, z towards the camera. NaN if missed.
pub(super) type Body = [[f32; 3]; Joint::COUNT];

/// One recorded dance with its beats.
#[derive(Debug, Clone)]
pub struct Take {
    pub(super) bodies: Vec<Body>,
    pub(super) fps: f64,
    pub(super) has_depth: bool,
    beats: Vec<f64>,
    /// Seconds by which this dancer trails the beats, compared with dancers in general.
    pub lag: f64,
}

impl Take {
    /// From one camera's poses, and the times of the beats.
    pub fn from_poses(poses: &[Pose], fps: f64, beats: Vec<f64>) -> Result<Self> {
        let body = |pose: &Pose| {
            (pose.joints).map(|p| {
                if p.is_seen() {
                    [p.x, p.y, 0.0]
                } else {
                    [f32::NAN; 3]
                }
            })
        };
        Self::new(poses.iter().map(body).collect(), fps, false, beats)
    }

    /// From motion capture in any unit, with y up and the audience towards positive z.
    pub fn from_motion(
        mut frames: Vec<[[f32; 3]; Joint::COUNT]>,
        fps: f64,
        beats: Vec<f64>,
    ) -> Result<Self> {
        frames
            .as_flattened_mut()
            .iter_mut()
            .for_each(|point| point[1] = -point[1]);
        Self::new(frames, fps, true, beats)
    }

    fn new(mut bodies: Vec<Body>, fps: f64, has_depth: bool, mut beats: Vec<f64>) -> Result<Self> {
        Spec::new(fps).check()?;
        beats.retain(|beat| beat.is_finite());
        beats.sort_by(f64::total_cmp);
        beats.dedup();
        let mut sizes: Vec<f32> = bodies
            .iter()
            .step_by(8)
            .filter_map(|body| flat(body).size())
            .collect();
        let overlap = beats.last().map_or(0.0, |last| {
            last.min(bodies.len() as f64 / fps) - beats[0].max(0.0)
        });
        if sizes.is_empty() || overlap < 2.0 {
            return Err(Error::Data("a dance needs a visible dancer and two seconds of beats; check its labels and frame rate".into()));
        }
        sizes.sort_by(f32::total_cmp);
        let per_size = 1.0 / sizes[sizes.len() / 2];
        bodies
            .as_flattened_mut()
            .as_flattened_mut()
            .iter_mut()
            .for_each(|value| *value *= per_size);
        Ok(Self {
            bodies,
            fps,
            has_depth,
            beats,
            lag: 0.0,
        })
    }

    /// Seconds from the first frame to the last.
    pub fn duration(&self) -> f64 {
        (self.bodies.len() - 1) as f64 / self.fps
    }

    /// The times of the beats.
    pub fn beats(&self) -> &[f64] {
        &self.beats
    }

    /// What a faultless estimator would report at these times, from a camera in front, in pixels.
    pub fn seen_from_front(&self, times: impl Iterator<Item = f64>) -> Vec<Pose> {
        let bodies: Vec<Body> = times.map(|time| self.body_at(time)).collect();
        Camera::FRONT.film(&bodies)
    }

    pub(super) fn body_at(&self, time: f64) -> Body {
        let frame = time.clamp(0.0, self.duration()) * self.fps;
        let (before, part) = (frame as usize, frame.fract() as f32);
        let mut body = self.bodies[before];
        if let Some(after) = self.bodies.get(before + 1).filter(|_| part > 1e-3) {
            for (value, after) in body.as_flattened_mut().iter_mut().zip(after.as_flattened()) {
                *value += part * (after - *value);
            }
        }
        body
    }

    /// The part of the present beat that has passed, and that beat's length in seconds; `None`
    /// over a beat away from the labels, or in a break between them.
    pub(super) fn phase_at(&self, time: f64) -> Option<(f64, f64)> {
        const LONGEST_BEAT: f64 = 2.0;
        let next = self
            .beats
            .partition_point(|&beat| beat <= time)
            .clamp(1, self.beats.len() - 1);
        let period = self.beats[next] - self.beats[next - 1];
        let phase = (time - self.beats[next - 1]) / period;
        (period <= LONGEST_BEAT && (-1.0..2.0).contains(&phase))
            .then(|| (phase.rem_euclid(1.0), period))
    }
}

fn flat(body: &Body) -> Pose {
    Pose {
        joints: body.map(|[x, y, _]| Keypoint::new(x, y, 1.0)),
    }
}

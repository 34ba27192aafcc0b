//! Other bodies, seen from other places.

use std::f32::consts::PI;

use beat_pose::{Joint, Keypoint, Pose};
use fastrand::Rng;

use super::chance::{Chance, Wander};
use super::take::Body;

/// Pixels in a torso length, as in the full-HD videos of the AIST Dance Video Database.
pub(super) const TORSO_PIXELS: f32 = 150.0;

/// A pinhole camera aimed at where the dancer is on average. Angles are in radians.
#[derive(Debug, Clone, Copy)]
pub(super) struct Camera {
    yaw: f32,
    pitch: f32,
    roll: f32,
    /// In torso lengths.
    distance: f32,
    /// Not 1 where x and y are fractions of the picture's sides.
    aspect: f32,
    /// Whether a face turned away is missed.
    needs_face: bool,
}

impl Camera {
    pub const FRONT: Self = Self {
        yaw: 0.0,
        pitch: 0.0,
        roll: 0.0,
        distance: 10.0,
        aspect: 1.0,
        needs_face: false,
    };

    /// Any likely camera. A flat recording can only be tilted and squeezed.
    pub fn random(has_depth: bool, rng: &mut Rng) -> Self {
        let flat = Self {
            roll: 0.05 * rng.normal(),
            aspect: if rng.happens(0.15) {
                rng.scale(0.55..1.8)
            } else {
                1.0
            },
            ..Self::FRONT
        };
        if !has_depth {
            return flat;
        }
        Self {
            yaw: if rng.happens(0.5) {
                rng.between(-PI..PI)
            } else {
                0.4 * rng.normal()
            },
            pitch: 0.05 + 0.13 * rng.normal(),
            distance: rng.scale(6.0..20.0),
            needs_face: rng.happens(0.6),
            ..flat
        }
    }

    pub fn film(&self, bodies: &[Body]) -> Vec<Pose> {
        let hips = bodies
            .iter()
            .map(|body| body[Joint::LeftHip as usize])
            .filter(|hip| !hip[0].is_nan());
        let count = hips.clone().count().max(1) as f32;
        let target: [f32; 3] =
            std::array::from_fn(|axis| hips.clone().map(|hip| hip[axis]).sum::<f32>() / count);
        let turn = |(sin, cos): (f32, f32), a: f32, b: f32| (cos * a - sin * b, sin * a + cos * b);
        let [yaw, pitch, roll] = [self.yaw, self.pitch, self.roll].map(f32::sin_cos);
        let project = |point: [f32; 3]| {
            let (x, z) = turn(yaw, point[0] - target[0], point[2] - target[2]);
            let (z, y) = turn(pitch, z, point[1] - target[1]);
            let (x, y) = turn(roll, x, y);
            let zoom = TORSO_PIXELS * self.distance / (self.distance - z).max(0.3 * self.distance);
            Keypoint::new(960.0 + zoom * self.aspect * x, 540.0 + zoom * y, 1.0)
        };
        let film = |body: &Body| {
            let mut pose = Pose {
                joints: body.map(project),
            };
            let across = pose[Joint::LeftShoulder].x - pose[Joint::RightShoulder].x;
            if self.needs_face && across < -0.3 * TORSO_PIXELS {
                pose[Joint::Nose] = Keypoint::MISSED;
            }
            pose
        };
        bodies.iter().map(film).collect()
    }
}

/// Pans after the dancer, or shakes as a hand does, or neither.
pub(super) fn move_camera(poses: &mut [Pose], fps: f32, rng: &mut Rng) {
    let follow = if rng.happens(0.15) {
        (rng.scale(0.3..10.0) / fps).min(1.0)
    } else {
        0.0
    };
    let shake = if rng.happens(0.15) {
        TORSO_PIXELS * rng.scale(0.01..0.15)
    } else {
        0.0
    };
    // Some estimators give only places relative to the hips.
    let follow = if rng.happens(0.02) { 1.0 } else { follow };
    let mut hand = [(); 2].map(|()| Wander::new(0.4 * fps, rng));
    let mut aim = None;
    for pose in poses {
        let (left, right) = (pose[Joint::LeftHip], pose[Joint::RightHip]);
        if left.is_seen() && right.is_seen() {
            let hips = [left.x.midpoint(right.x), left.y.midpoint(right.y)];
            let aim = aim.get_or_insert(hips);
            *aim = [0, 1].map(|axis| aim[axis] + follow * (hips[axis] - aim[axis]));
        }
        let [x, y] =
            [0, 1].map(|axis| shake * hand[axis].next(rng) - aim.map_or(0.0, |aim| aim[axis]));
        *pose = pose.map(|p| Keypoint::new(p.x + x, p.y + y, p.confidence));
    }
}

/// Gives the dancer other bone lengths, another stance, and larger or smaller movements.
pub(super) fn reshape(bodies: &mut [Body], rng: &mut Rng) {
    let lengths = [(); 5].map(|()| 1.0 + 0.1 * rng.normal());
    let shifts = [(); Joint::COUNT].map(|()| [(); 3].map(|()| 0.05 * rng.normal()));
    let vigour = (0.1875 * rng.normal()).exp();
    let swings = [(); Joint::BONES.len()].map(|()| (0.15 * rng.normal()).exp());
    let mean = mean_body(bodies);
    for body in bodies {
        let before = *body;
        for (bone, (from, to)) in Joint::BONES.into_iter().enumerate() {
            let (from, to) = (from as usize, to as usize);
            for axis in 0..3 {
                let usual = mean[to][axis] - mean[from][axis];
                let swing = before[to][axis] - before[from][axis] - usual;
                let moved = body[from][axis] + lengths[bone / 2] * (usual + swings[bone] * swing);
                if !moved.is_nan() {
                    body[to][axis] = moved;
                }
            }
        }
        for axis in 0..3 {
            let neck = |body: &Body| {
                body[Joint::LeftShoulder as usize][axis]
                    .midpoint(body[Joint::RightShoulder as usize][axis])
            };
            let carried = neck(body) - neck(&before);
            body[Joint::Nose as usize][axis] += if carried.is_nan() { 0.0 } else { carried };
            let travel = (vigour - 1.0)
                * (before[Joint::LeftHip as usize][axis] - mean[Joint::LeftHip as usize][axis]);
            for (point, shift) in body.iter_mut().zip(shifts) {
                point[axis] += shift[axis] + if travel.is_nan() { 0.0 } else { travel };
            }
        }
    }
}

fn mean_body(bodies: &[Body]) -> Body {
    std::array::from_fn(|joint| {
        let seen = bodies
            .iter()
            .step_by(4)
            .map(|body| body[joint])
            .filter(|point| !point[0].is_nan());
        let count = seen.clone().count() as f32;
        std::array::from_fn(|axis| seen.clone().map(|point| point[axis]).sum::<f32>() / count)
    })
}

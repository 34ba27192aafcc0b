//! The mistakes of pose estimators, made on purpose.

use std::ops::Range;

use beat_pose::{Joint, Keypoint, Pose};
use fastrand::Rng;

use super::camera::TORSO_PIXELS;
use super::chance::{Chance, Wander};

pub(super) fn add_faults(poses: &mut [Pose], fps: f32, rng: &mut Rng) {
    if rng.happens(0.85) {
        jitter(poses, fps, rng);
    }
    if rng.happens(0.3) {
        for frames in episodes(poses.len(), fps, 0.02..0.3, rng.usize(1..12), rng) {
            let (joint, size) = (
                rng.usize(..Joint::COUNT),
                TORSO_PIXELS * rng.scale(0.1..1.5),
            );
            let (x, y) = (size * rng.normal(), size * rng.normal());
            for point in poses[frames].iter_mut().map(|pose| &mut pose.joints[joint]) {
                (point.x, point.y) = (point.x + x, point.y + y);
            }
        }
    }
    if rng.happens(0.25) {
        for frames in episodes(poses.len(), fps, 0.02..0.6, rng.usize(1..6), rng) {
            let limbs = [1..7, 7..13, 9..13, 1..13][rng.usize(..4)].clone();
            for pose in &mut poses[frames] {
                pose.joints[limbs.clone()]
                    .chunks_exact_mut(2)
                    .for_each(|pair| pair.swap(0, 1));
            }
        }
    }
    lose_joints(poses, fps, rng);
}

/// Fresh noise in every frame, and an error that lingers.
fn jitter(poses: &mut [Pose], fps: f32, rng: &mut Rng) {
    let fresh = TORSO_PIXELS
        * if rng.happens(0.15) {
            rng.between(0.02..0.05)
        } else {
            rng.scale(0.003..0.02)
        };
    let lingering = TORSO_PIXELS * rng.scale(0.004..0.035);
    let steps = fps * rng.scale(0.04..0.3);
    let mut errors = [(); Joint::COUNT].map(|()| [(); 2].map(|()| Wander::new(steps, rng)));
    for pose in poses {
        for (point, [x, y]) in pose.joints.iter_mut().zip(&mut errors) {
            point.x += fresh * rng.normal() + lingering * x.next(rng);
            point.y += fresh * rng.normal() + lingering * y.next(rng);
        }
    }
}

fn lose_joints(poses: &mut [Pose], fps: f32, rng: &mut Rng) {
    if rng.happens(0.45) {
        for frames in episodes(poses.len(), fps, 0.03..2.0, rng.usize(1..16), rng) {
            let joint = rng.usize(..Joint::COUNT);
            poses[frames]
                .iter_mut()
                .for_each(|pose| pose.joints[joint] = Keypoint::MISSED);
        }
    }
    if rng.happens(0.1) {
        for frames in episodes(poses.len(), fps, 0.02..0.7, rng.usize(1..5), rng) {
            poses[frames].fill(Pose::MISSED);
        }
    }
    if rng.happens(0.1) {
        let share = rng.between(0.0..0.35);
        for point in poses.iter_mut().flat_map(|pose| &mut pose.joints) {
            if rng.happens(share) {
                *point = Keypoint::MISSED;
            }
        }
    }
    if rng.happens(0.08) {
        let below_picture = [Joint::LeftHip, Joint::LeftKnee, Joint::LeftAnkle][rng.usize(..3)];
        poses
            .iter_mut()
            .for_each(|pose| pose.joints[below_picture as usize..].fill(Keypoint::MISSED));
    }
}

/// Runs of frames, each some `seconds` long.
fn episodes(
    frames: usize,
    fps: f32,
    seconds: Range<f32>,
    count: usize,
    rng: &mut Rng,
) -> Vec<Range<usize>> {
    let episode = |_| {
        let start = rng.usize(..frames);
        start..frames.min(start + (fps * rng.scale(seconds.clone())).ceil() as usize)
    };
    (0..count).map(episode).collect()
}

//! Movement that no dance collection holds: plain bouncing, standing still and aimless wandering.

use std::f32::consts::{PI, TAU};

use beat_pose::{Joint, Pose};
use fastrand::Rng;

use super::chance::{Chance, Wander};
use super::take::Body;

/// A dancer's pose, or half the time someone who just stands.
pub(super) fn stance(danced: Body, rng: &mut Rng) -> Body {
    if rng.bool() {
        danced
    } else {
        Pose::STANDING.joints.map(|p| [p.x, p.y, 0.0])
    }
}

/// Goes down on every beat, at each of `phases`, counted in beats.
pub(super) fn bouncing(
    stance: Body,
    phases: impl Iterator<Item = f32>,
    rng: &mut Rng,
) -> Vec<Body> {
    let curves: [fn(f32) -> f32; 4] = [
        |beats| 0.5 * (TAU * beats).cos(),
        |beats| -(PI * beats).sin().abs(),
        |beats| (PI * beats).cos().abs(),
        |beats| (PI * beats).cos().powi(8),
    ];
    let (curve, depth) = (curves[rng.usize(..curves.len())], rng.scale(0.05..0.6));
    // The share of the bounce that reaches the knees and the ankles.
    let legs = [[1.0, 1.0], [0.5, 0.0], [0.0, 0.0]][rng.usize(..3)];
    let mut swing = |odds: f32| {
        (
            if rng.happens(odds) {
                rng.scale(0.03..0.5)
            } else {
                0.0
            },
            rng.f32(),
            [0.5, 1.0][rng.usize(..2)],
        )
    };
    let (sway, arms_across, arms_up) = (swing(0.3), swing(0.4), swing(0.4));
    let bounce = |beats: f32| {
        let wave =
            |(size, start, rate): (f32, f32, f32)| size * (TAU * (rate * beats + start)).sin();
        let mut body = stance;
        for (joint, point) in body.iter_mut().enumerate() {
            let share = joint
                .checked_sub(Joint::LeftKnee as usize)
                .map_or(1.0, |leg| legs[leg / 2]);
            let arm = [0.0, 0.0, 0.5, 1.0]
                .get(joint.div_ceil(2))
                .copied()
                .unwrap_or(0.0);
            let side = if joint % 2 == 1 { 1.0 } else { -1.0 };
            point[0] += share * wave((sway.0, sway.1, 0.5)) + arm * side * wave(arms_across);
            point[1] += share * depth * curve(beats) + arm * wave(arms_up);
        }
        body
    };
    phases.map(bounce).collect()
}

/// Drifts and gestures without rhythm, or does not move at all.
pub(super) fn aimless(stance: Body, frames: usize, fps: f32, rng: &mut Rng) -> Vec<Body> {
    let size = if rng.happens(0.4) {
        0.0
    } else {
        rng.scale(0.02..0.4)
    };
    let steps = fps * rng.scale(0.08..1.5);
    let mut wanders = [(); Joint::COUNT + 1].map(|()| [(); 3].map(|()| Wander::new(steps, rng)));
    let together = (1.4 * rng.f32()).min(1.0);
    let drift = |_| {
        let [whole, own @ ..] = wanders
            .each_mut()
            .map(|axes| axes.each_mut().map(|axis| size * axis.next(rng)));
        std::array::from_fn(|joint| {
            std::array::from_fn(|axis| {
                stance[joint][axis] + together * whole[axis] + (1.0 - together) * own[joint][axis]
            })
        })
    };
    (0..frames).map(drift).collect()
}

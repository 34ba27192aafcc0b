//! Undoes the usual faults of pose estimators: left-right swaps, outliers and gaps.

use std::collections::VecDeque;
use std::ops::Range;

use crate::{Joint, Keypoint, Pose};

/// Longest gap that is bridged, in seconds. A longer one stays missed.
const LONGEST_GAP: f64 = 0.4;
/// Seconds over which the body's size is averaged.
const SIZE_MEMORY: f64 = 3.0;
/// Torso lengths that a joint must leap, there and back, to be an outlier.
const LEAP: f32 = 0.3;
/// Frames after a joint's that judge whether it is an outlier.
const WITNESSES: usize = 2;
/// Torso lengths a second that no joint exceeds; a causal repair has no other test.
const TOP_SPEED: f32 = 25.0;
/// The arms and the legs, each as left-right pairs. Estimators swap them separately.
const LIMBS: [Range<usize>; 2] = [1..7, 7..13];

/// A repaired pose, with the torso length around that time (0 until a bone has been seen).
#[derive(Debug, Clone, Copy)]
pub(crate) struct Sized {
    pub pose: Pose,
    pub size: f32,
}

/// A joint's latest trusted place.
#[derive(Debug, Clone, Copy, Default)]
struct Latest {
    point: Keypoint,
    frame: u64,
}

#[derive(Debug, Clone)]
pub(crate) struct Repair {
    fps: f32,
    causal: bool,
    longest_gap: usize,
    /// The poses that may still change, oldest first.
    waiting: VecDeque<Pose>,
    frames: u64,
    previous: Pose,
    latest: [Latest; Joint::COUNT],
    size: f32,
    sizes_seen: f32,
}

impl Repair {
    pub fn new(fps: f64, causal: bool) -> Self {
        let longest_gap = (LONGEST_GAP * fps).ceil() as usize;
        Self {
            fps: fps as f32,
            causal,
            longest_gap,
            waiting: VecDeque::with_capacity(longest_gap + WITNESSES + 4),
            frames: 0,
            previous: Pose::MISSED,
            latest: Default::default(),
            size: 0.0,
            sizes_seen: 0.0,
        }
    }

    /// Frames by which the output trails the input.
    pub fn delay(&self) -> usize {
        if self.causal {
            0
        } else {
            self.longest_gap + WITNESSES + 2
        }
    }

    pub fn reset(&mut self) {
        self.waiting.clear();
        (self.frames, self.size, self.sizes_seen) = (0, 0.0, 0.0);
        self.previous = Pose::MISSED;
        self.latest = Default::default();
    }

    pub fn push(&mut self, pose: &Pose) -> Option<Sized> {
        let mut pose = pose.map(|p| if p.is_seen() { p } else { Keypoint::MISSED });
        self.measure(&pose);
        self.unswap(&mut pose);
        if self.causal {
            self.hold(&mut pose);
        }
        self.waiting.push_back(pose);
        self.frames += 1;
        if !self.causal && self.waiting.len() > WITNESSES {
            self.settle(self.waiting.len() - 1 - WITNESSES);
        }
        if self.waiting.len() <= self.delay() {
            return None;
        }
        let size = self.size;
        self.waiting.pop_front().map(|pose| Sized { pose, size })
    }

    fn measure(&mut self, pose: &Pose) {
        if let Some(size) = pose.size() {
            self.sizes_seen = (self.sizes_seen + 1.0).min(SIZE_MEMORY as f32 * self.fps);
            // One wild pose must not set the scale for seconds.
            let limit = if self.size > 0.0 {
                4.0 * self.size
            } else {
                size
            };
            self.size += (size.min(limit) - self.size) / self.sizes_seen;
        }
    }

    /// Swaps sides where that explains a jump from the previous pose far better than movement.
    fn unswap(&mut self, pose: &mut Pose) {
        for limbs in LIMBS {
            let (mut kept, mut swapped) = (0.0, 0.0);
            let before = self.previous.joints[limbs.clone()].chunks_exact(2);
            for (now, before) in pose.joints[limbs.clone()].chunks_exact(2).zip(before) {
                if now.iter().chain(before).all(Keypoint::is_seen) {
                    kept += now[0].distance(&before[0]) + now[1].distance(&before[1]);
                    swapped += now[0].distance(&before[1]) + now[1].distance(&before[0]);
                }
            }
            if 2.0 * swapped + LEAP * self.size < kept {
                (pose.joints[limbs].chunks_exact_mut(2)).for_each(|pair| pair.swap(0, 1));
            }
        }
        self.previous = *pose;
    }

    /// Keeps a joint where it was while it is missed, or somewhere that it cannot have reached.
    fn hold(&mut self, pose: &mut Pose) {
        for (point, latest) in pose.joints.iter_mut().zip(&mut self.latest) {
            let away = self.frames - latest.frame;
            let recent = latest.point.is_seen() && away <= self.longest_gap as u64 / 2;
            let reach = self.size * (LEAP + TOP_SPEED * away as f32 / self.fps);
            if recent && (!point.is_seen() || point.distance(&latest.point) > reach) {
                *point = latest.point;
            } else if point.is_seen() {
                *latest = Latest {
                    point: *point,
                    frame: self.frames,
                };
            }
        }
    }

    /// Judges the joints of one waiting pose, and bridges the gaps that they end.
    fn settle(&mut self, at: usize) {
        let frame = self.frames - 1 - WITNESSES as u64;
        for joint in 0..Joint::COUNT {
            let point = self.waiting[at].joints[joint];
            if !point.is_seen() {
                continue;
            }
            let latest = self.latest[joint];
            let step = frame - latest.frame;
            if latest.point.is_seen() && step <= self.longest_gap as u64 + 1 {
                if step <= WITNESSES as u64 && self.is_outlier(at, joint, &latest.point) {
                    self.waiting[at].joints[joint] = Keypoint::MISSED;
                    continue;
                }
                if step > 1 {
                    self.bridge(joint, at - step as usize, at);
                }
            }
            self.latest[joint] = Latest { point, frame };
        }
    }

    /// Whether the joint leaps away from `before`, and is back within the next frames.
    fn is_outlier(&self, at: usize, joint: usize, before: &Keypoint) -> bool {
        let point = self.waiting[at].joints[joint];
        let leap = point.distance(before);
        // At a low frame rate, real movement leaps too.
        let least = self.size * LEAP * (30.0 / self.fps).max(1.0);
        leap > least
            && (self.waiting.range(at + 1..))
                .map(|pose| pose.joints[joint])
                .any(|after| after.is_seen() && after.distance(before) < 0.4 * leap)
    }

    /// Fills the frames between two sightings with a cubic Hermite spline.
    fn bridge(&mut self, joint: usize, from: usize, to: usize) {
        let at = |frame: usize| self.waiting.get(frame).map(|pose| pose.joints[joint]);
        let seen = |frame: Option<usize>| frame.and_then(at).filter(Keypoint::is_seen);
        let (before, after) = (seen(from.checked_sub(1)), seen(Some(to + 1)));
        let (start, end) = (
            self.waiting[from].joints[joint],
            self.waiting[to].joints[joint],
        );
        let steps = (to - from) as f32;
        let spline = |axis: fn(Keypoint) -> f32| {
            let (a, b) = (axis(start), axis(end));
            // One noisy step must not throw the curve far out.
            let limit = 2.0 * (b - a).abs() + 0.3 * self.size;
            let slope =
                |step: Option<f32>| step.map_or(b - a, |s| (s * steps).min(limit).max(-limit));
            let leaving = slope(before.map(|p| a - axis(p)));
            let arriving = slope(after.map(|p| axis(p) - b));
            move |t: f32| {
                let bend = (1.0 - t) * (leaving - (b - a)) - t * (arriving - (b - a));
                a + t * (b - a) + t * (1.0 - t) * bend
            }
        };
        let (x, y) = (spline(|p| p.x), spline(|p| p.y));
        for frame in from + 1..to {
            let t = (frame - from) as f32 / steps;
            self.waiting[frame].joints[joint] = Keypoint::new(x(t), y(t), end.confidence);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Joint::*;

    fn swaying(frame: usize) -> Pose {
        let sway = 0.3 * (frame as f32 * 0.2).sin();
        Pose::STANDING.map(|p| Keypoint::new(100.0 * (p.x + sway), 100.0 * p.y, 1.0))
    }

    /// The furthest that any repaired joint is from the truth, in torso lengths.
    fn worst_error(causal: bool, damage: impl Fn(usize, &mut Pose)) -> f32 {
        let mut repair = Repair::new(30.0, causal);
        let repaired = (0..90).filter_map(|frame| {
            let mut pose = swaying(frame);
            damage(frame, &mut pose);
            repair.push(&pose)
        });
        (repaired.enumerate())
            .flat_map(|(frame, got)| got.pose.joints.into_iter().zip(swaying(frame).joints))
            .map(|(got, truth)| got.distance(&truth) / 100.0)
            .fold(0.0, f32::max)
    }

    #[test]
    fn gaps_follow_the_curve() {
        // A straight line over this turning point would be 0.09 off.
        let error = worst_error(false, |frame, pose| {
            if (20..27).contains(&frame) {
                *pose = Pose::MISSED;
            }
        });
        assert!(error < 0.03, "{error}");
    }

    #[test]
    fn outliers_of_one_or_two_frames_are_dropped() {
        let damage = |frame: usize, pose: &mut Pose| {
            if [10, 30, 31].contains(&frame) {
                pose[LeftWrist].y -= 300.0;
            }
        };
        assert!(worst_error(false, damage) < 0.01);
        assert!(worst_error(true, damage) < 0.15);
    }

    #[test]
    fn swapped_legs_are_put_back() {
        for causal in [false, true] {
            let error = worst_error(causal, |frame, pose| {
                if (20..40).contains(&frame) {
                    (pose.joints[7..].chunks_exact_mut(2)).for_each(|pair| pair.swap(0, 1));
                }
            });
            assert_eq!(error, 0.0);
        }
    }

    #[test]
    fn a_long_gap_stays_missed() {
        let mut repair = Repair::new(30.0, false);
        let input = (0..90).map(|f| {
            if (20..50).contains(&f) {
                Pose::MISSED
            } else {
                swaying(f)
            }
        });
        let output: Vec<_> = input.filter_map(|pose| repair.push(&pose)).collect();
        assert!(output[20..50].iter().all(|got| got.pose == Pose::MISSED));
    }
}

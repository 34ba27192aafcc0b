//! The one skeleton that every layout is mapped to.

use std::ops::{Index, IndexMut};

use Joint::*;

/// Below this, estimators are guessing.
const MIN_CONFIDENCE: f32 = 0.15;
/// Keeps squares of distances finite. No picture is this large.
const MAX_COORDINATE: f32 = 1e9;

/// A joint of the skeleton. Left and right are the person's own.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Joint {
    Nose,
    LeftShoulder,
    RightShoulder,
    LeftElbow,
    RightElbow,
    LeftWrist,
    RightWrist,
    LeftHip,
    RightHip,
    LeftKnee,
    RightKnee,
    LeftAnkle,
    RightAnkle,
}

impl Joint {
    /// How many joints a [`Pose`] has.
    pub const COUNT: usize = 13;

    /// The limbs and the sides of the trunk, each from the end nearer the hips, parents first.
    pub const BONES: [(Self, Self); 10] = [
        (LeftHip, LeftShoulder),
        (RightHip, RightShoulder),
        (LeftShoulder, LeftElbow),
        (RightShoulder, RightElbow),
        (LeftElbow, LeftWrist),
        (RightElbow, RightWrist),
        (LeftHip, LeftKnee),
        (RightHip, RightKnee),
        (LeftKnee, LeftAnkle),
        (RightKnee, RightAnkle),
    ];
}

/// Where an estimator saw a joint, in any unit, with y downward.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Keypoint {
    /// From the left.
    pub x: f32,
    /// From the top.
    pub y: f32,
    /// About 0 to 1.
    pub confidence: f32,
}

impl Keypoint {
    /// A joint that was not found.
    pub const MISSED: Self = Self::new(0.0, 0.0, 0.0);

    /// A joint at a place.
    pub const fn new(x: f32, y: f32, confidence: f32) -> Self {
        Self { x, y, confidence }
    }

    /// False for a missed joint: NaN anywhere, or a confidence under 0.15.
    pub fn is_seen(&self) -> bool {
        self.confidence >= MIN_CONFIDENCE
            && self.x.abs() < MAX_COORDINATE
            && self.y.abs() < MAX_COORDINATE
    }

    pub(crate) fn distance(&self, other: &Self) -> f32 {
        let (x, y) = (self.x - other.x, self.y - other.y);
        (x * x + y * y).sqrt()
    }
}

/// One person in one frame.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Pose {
    /// In the order of [`Joint`].
    pub joints: [Keypoint; Joint::COUNT],
}

impl Pose {
    /// Stands in for a dropped frame, or one with nobody in it.
    pub const MISSED: Self = Self {
        joints: [Keypoint::MISSED; Joint::COUNT],
    };

    /// An adult facing the camera, in torso lengths from the middle of the hips.
    pub const STANDING: Self = Self {
        joints: [
            Keypoint::new(0.0, -1.35, 1.0),
            Keypoint::new(0.35, -1.0, 1.0),
            Keypoint::new(-0.35, -1.0, 1.0),
            Keypoint::new(0.45, -0.45, 1.0),
            Keypoint::new(-0.45, -0.45, 1.0),
            Keypoint::new(0.5, 0.05, 1.0),
            Keypoint::new(-0.5, 0.05, 1.0),
            Keypoint::new(0.18, 0.0, 1.0),
            Keypoint::new(-0.18, 0.0, 1.0),
            Keypoint::new(0.2, 0.8, 1.0),
            Keypoint::new(-0.2, 0.8, 1.0),
            Keypoint::new(0.2, 1.6, 1.0),
            Keypoint::new(-0.2, 1.6, 1.0),
        ],
    };

    /// Changes every joint alike.
    #[must_use]
    pub fn map(&self, change: impl FnMut(Keypoint) -> Keypoint) -> Self {
        Self {
            joints: self.joints.map(change),
        }
    }

    /// The pose in a mirror at x = 0, where left joints become right ones.
    #[must_use]
    pub fn mirrored(&self) -> Self {
        let mut mirrored = self.map(|point| Keypoint {
            x: -point.x,
            ..point
        });
        for pair in mirrored.joints[1..].chunks_exact_mut(2) {
            pair.swap(0, 1);
        }
        mirrored
    }

    /// The torso length that the visible bones imply; `None` if no bone is visible.
    pub fn size(&self) -> Option<f32> {
        let (mut seen, mut usual) = (0.0, 0.0);
        for (from, to) in Joint::BONES {
            if self[from].is_seen() && self[to].is_seen() {
                seen += self[from].distance(&self[to]);
                usual += Self::STANDING[from].distance(&Self::STANDING[to]);
            }
        }
        (seen > 0.0).then(|| seen / usual)
    }

    pub(crate) fn seen(&self) -> impl Iterator<Item = &Keypoint> {
        self.joints.iter().filter(|point| point.is_seen())
    }

    /// The mean distance between the joints that both poses show.
    pub fn distance(&self, other: &Self) -> Option<f32> {
        let (sum, count) = (self.joints.iter().zip(&other.joints))
            .filter(|(a, b)| a.is_seen() && b.is_seen())
            .fold((0.0, 0.0), |(sum, count), (a, b)| {
                (sum + a.distance(b), count + 1.0)
            });
        (count > 0.0).then(|| sum / count)
    }
}

impl Index<Joint> for Pose {
    type Output = Keypoint;

    fn index(&self, joint: Joint) -> &Keypoint {
        &self.joints[joint as usize]
    }
}

impl IndexMut<Joint> for Pose {
    fn index_mut(&mut self, joint: Joint) -> &mut Keypoint {
        &mut self.joints[joint as usize]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn size_needs_only_part_of_the_body() {
        let mut pose = Pose::STANDING.map(|p| Keypoint::new(80.0 * p.x, 80.0 * p.y, 0.9));
        pose.joints[LeftHip as usize..].fill(Keypoint::new(f32::NAN, 0.0, 1.0));
        assert!((pose.size().unwrap() - 80.0).abs() < 1e-3);
        assert_eq!(Pose::MISSED.size(), None);
    }

    #[test]
    fn a_mirror_changes_sides() {
        let mut pose = Pose::STANDING;
        pose[LeftWrist] = Keypoint::new(2.0, -1.0, 0.5);
        assert_eq!(pose.mirrored()[RightWrist], Keypoint::new(-2.0, -1.0, 0.5));
        assert_eq!(pose.mirrored().mirrored(), pose);
    }
}

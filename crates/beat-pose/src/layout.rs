//! The joint orders of pose estimators.

use crate::{Joint, Keypoint, Pose};

/// The order in which an estimator lists joints.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Layout {
    /// The order of [`Joint`].
    Skeleton13,
    /// COCO, as YOLO, MMPose, MoveNet and AlphaPose write it.
    Coco17,
    /// OpenPose's COCO model, which adds the neck.
    Coco18,
    /// OpenPose's default model.
    Body25,
    /// AlphaPose's Halpe body model.
    Halpe26,
    /// MediaPipe's BlazePose.
    MediaPipe33,
    /// COCO-WholeBody.
    WholeBody133,
    /// Halpe with face and hands.
    Halpe136,
}

impl Layout {
    /// Every layout. No two have the same number of joints.
    pub const ALL: [Self; 8] = [
        Self::Skeleton13,
        Self::Coco17,
        Self::Coco18,
        Self::Body25,
        Self::Halpe26,
        Self::MediaPipe33,
        Self::WholeBody133,
        Self::Halpe136,
    ];

    /// The layout that lists this many joints.
    pub fn with_joints(count: usize) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|layout| layout.joints() == count)
    }

    /// How many joints it lists.
    pub fn joints(self) -> usize {
        match self {
            Self::Skeleton13 => 13,
            Self::Coco17 => 17,
            Self::Coco18 => 18,
            Self::Body25 => 25,
            Self::Halpe26 => 26,
            Self::MediaPipe33 => 33,
            Self::WholeBody133 => 133,
            Self::Halpe136 => 136,
        }
    }

    /// Where each [`Joint`] stands in the list.
    pub fn entries(self) -> [usize; Joint::COUNT] {
        match self {
            Self::Skeleton13 => std::array::from_fn(|joint| joint),
            Self::Coco17 | Self::Halpe26 | Self::WholeBody133 | Self::Halpe136 => {
                [0, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16]
            }
            Self::Coco18 => [0, 5, 2, 6, 3, 7, 4, 11, 8, 12, 9, 13, 10],
            Self::Body25 => [0, 5, 2, 6, 3, 7, 4, 12, 9, 13, 10, 14, 11],
            Self::MediaPipe33 => [0, 11, 12, 13, 14, 15, 16, 23, 24, 25, 26, 27, 28],
        }
    }

    /// Builds a pose, asking `entry` for the places in the list that it needs.
    ///
    /// Every kind of missed joint, exactly (0, 0) among them, becomes [`Keypoint::MISSED`].
    pub fn pose(self, entry: impl FnMut(usize) -> Keypoint) -> Pose {
        let joints = self.entries().map(entry);
        Pose { joints }.map(|point| {
            if point.is_seen() && (point.x, point.y) != (0.0, 0.0) {
                point
            } else {
                Keypoint::MISSED
            }
        })
    }
}

//! Audio, annotation, keypoint and activation files for beat tracking.

pub mod keypoints;

//! Training on keypoints.

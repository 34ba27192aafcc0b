//! Pose keypoints as features for beat tracking.

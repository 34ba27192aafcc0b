//! Pose keypoints as features for beat tracking.
//!
//! A [`Layout`] maps what a pose estimator wrote to one 13-joint [`Pose`]. [`follow`] picks one
//! dancer out of several unordered people. [`Features`] builds the [`Frontend`](beat_core::Frontend)
//! that repairs the poses and turns them into frames for a network, from any frame rate.
//!
//! ```
//! use beat_core::Frontend;
//! use beat_pose::{Features, Joint, Keypoint, Layout, Pose};
//!
//! // Entry 9 of a COCO row is the left wrist.
//! let pose = Layout::Coco17.pose(|entry| Keypoint::new(entry as f32, 0.0, 1.0));
//! assert_eq!(pose[Joint::LeftWrist].x, 9.0);
//!
//! // Two seconds at 25 frames/s become two seconds at the network's 15.
//! let mut frontend = Features::body().frontend(25.0)?;
//! let frames = frontend.features(&[Pose::STANDING; 50])?;
//! assert_eq!(frames.len() / frontend.spec().width, 29);
//! # Ok::<(), beat_core::Error>(())
//! ```

mod features;
mod follow;
mod layout;
mod link;
mod repair;
mod resample;
mod skeleton;

pub use features::{Deltas, Features, PoseFrontend};
pub use follow::{Dancer, Follower, follow};
pub use layout::Layout;
pub use skeleton::{Joint, Keypoint, Pose};

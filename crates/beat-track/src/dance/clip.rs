//! One dancer, read from a keypoint file.

use std::path::Path;

use beat_core::{Result, Spec, Track};
use beat_io::keypoints::read_keypoints;
use beat_pose::{Follower, Pose};

use super::{DanceOptions, track_poses};
use crate::files::file_error;

/// One dancer's poses, read from a keypoint file.
#[derive(Debug, Clone, PartialEq)]
pub struct Clip {
    /// One for each frame of the video.
    pub poses: Vec<Pose>,
    /// Frames per second.
    pub fps: f64,
}

impl Clip {
    /// Reads a keypoint file or an OpenPose folder, and follows the dancer that `options` names.
    ///
    /// `fps` serves for files that do not say their frame rate, which are most.
    pub fn read(path: impl AsRef<Path>, fps: Option<f64>, options: &DanceOptions) -> Result<Self> {
        let path = path.as_ref();
        let keypoints = read_keypoints(path).map_err(file_error)?;
        let fps = keypoints
            .fps_or(fps)
            .map_err(|error| file_error(error.in_file(path)))?;
        Spec::new(fps).check()?;
        let poses = if options.live {
            let mut follower = Follower::new(fps, options.dancer);
            keypoints
                .frames
                .iter()
                .map(|people| follower.pick(people))
                .collect()
        } else {
            beat_pose::follow(&keypoints.frames, fps, options.dancer)?
        };
        Ok(Self { poses, fps })
    }

    /// The length of the video.
    pub fn seconds(&self) -> f64 {
        self.poses.len() as f64 / self.fps
    }

    /// The beats of the dance.
    pub fn track(&self, options: &DanceOptions) -> Result<Track> {
        track_poses(&self.poses, self.fps, options)
    }

    /// The joints' mean speed from each frame to the next, in torso lengths a second: for plots.
    pub fn speeds(&self) -> Vec<f32> {
        let step = |pair: &[Pose]| Some(pair[0].distance(&pair[1])? / pair[0].size()?);
        let steps = self.poses.windows(2).map(|pair| step(pair).unwrap_or(0.0));
        steps.map(|step| step * self.fps as f32).collect()
    }
}

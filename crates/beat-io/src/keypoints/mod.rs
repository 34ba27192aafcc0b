//! Keypoint files: what pose estimators and motion capture write.

mod array;
mod bvh;
mod columns;
mod frames;
mod json;
mod search;

use std::path::Path;

use beat_pose::{Joint, Pose};

use crate::{
    Error, Result,
    error::{naming, refuse},
    npy,
    table::Table,
    text,
};

pub use search::find_keypoints;

/// An hour of MMPose's indented whole-body JSON.
const LIMIT_MIB: u64 = 2047;

/// The people in each frame of a video.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Keypoints {
    /// Frames per second, if the file says. Most do not.
    pub fps: Option<f64>,
    /// From the video's first frame, with the people in any order. A dropped frame is empty.
    pub frames: Vec<Vec<Pose>>,
}

impl Keypoints {
    /// The file's own frame rate, or else the one given.
    ///
    /// # Errors
    /// If there is neither: a guess would move every beat.
    pub fn fps_or(&self, given: Option<f64>) -> Result<f64> {
        self.fps.or(given).ok_or_else(|| {
            Error::Content("does not say its frame rate; give the video's with --fps".into())
        })
    }

    /// Nobody dances a whole clip on their hands, so such a file counts y upward.
    fn upright(mut self) -> Self {
        let trunks = (self.frames.iter().flatten())
            .map(|pose| (pose[Joint::LeftShoulder], pose[Joint::LeftHip]))
            .filter(|(shoulder, hip)| shoulder.is_seen() && hip.is_seen());
        let inverted = trunks.clone().filter(|(shoulder, hip)| shoulder.y > hip.y);
        if 5 * inverted.count() > 4 * trunks.count() {
            let points = self
                .frames
                .iter_mut()
                .flatten()
                .flat_map(|pose| &mut pose.joints);
            points.for_each(|point| point.y = -point.y);
        }
        self
    }
}

/// Reads a keypoint file, or a folder with OpenPose's file for each frame.
///
/// Takes the JSON of AlphaPose and MMPose, MediaPipe tables (wide or long), `.npy` arrays and BVH.
/// The content decides the format, and the number of joints the [`Layout`](beat_pose::Layout).
/// Time comes from frame numbers, which count from 0, or from 1 if the first is 1.
pub fn read_keypoints(path: impl AsRef<Path>) -> Result<Keypoints> {
    naming(path.as_ref(), |path| {
        if path.is_dir() {
            json::read_folder(path).map(Keypoints::upright)
        } else {
            parse_keypoints(&text::read_bytes(path, LIMIT_MIB)?)
        }
    })
}

/// As [`read_keypoints`], from the bytes of a file.
pub fn parse_keypoints(bytes: &[u8]) -> Result<Keypoints> {
    if bytes.starts_with(npy::MAGIC) {
        return array::keypoints(&npy::parse(bytes)?).map(Keypoints::upright);
    }
    let Ok(text) = text::decode(bytes) else {
        return refuse(
            "holds no keypoints; give .npy, JSON, CSV or BVH (for a video, run a pose estimator first)",
        );
    };
    let keypoints = match text.trim_start() {
        "" => refuse("is empty; run the pose estimator again"),
        start if start.starts_with(['{', '[']) => json::parse(&text),
        start if bvh::begins(start) => bvh::parse(&text),
        _ => columns::parse(&Table::parse(&text)?),
    };
    keypoints.map(Keypoints::upright)
}

#[cfg(test)]
mod tests;

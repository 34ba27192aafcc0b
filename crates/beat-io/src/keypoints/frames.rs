//! What every format shares: rows of numbers to poses, and numbered poses to frames.

use beat_pose::{Keypoint, Layout, Pose};

use super::Keypoints;
use crate::{Error, Result, error::refuse};

/// 18 hours at 60 frames/s.
const MAX_FRAMES: u64 = 4_000_000;
/// Frames that may be absent however few are present: two hours at 30 frames/s.
const MAX_ABSENT: u64 = 216_000;
pub(super) const MAX_PEOPLE: usize = 100;

pub(super) fn layout(joints: usize) -> Result<Layout> {
    Layout::with_joints(joints).ok_or_else(|| {
        let known = Layout::ALL
            .map(|layout| layout.joints().to_string())
            .join(", ");
        Error::Content(format!(
            "has {joints} joints a person; use a pose model with one of {known}"
        ))
    })
}

/// The values for each joint in a flat row: x and y, then a confidence, or a depth and a confidence.
pub(super) fn flat_width(values: usize) -> Result<usize> {
    let fits = |&width: &usize| {
        values.is_multiple_of(width) && Layout::with_joints(values / width).is_some()
    };
    [3, 2, 4].into_iter().find(fits).ok_or_else(|| {
        Error::Content(format!(
            "has {values} values a person, which fits no known skeleton; give x, y and confidence for each joint"
        ))
    })
}

/// One person, from `width` values for each joint, with the confidence at `confidence` if any.
pub(super) fn pose(
    layout: Layout,
    values: &[f32],
    width: usize,
    confidence: Option<usize>,
) -> Pose {
    layout.pose(|entry| {
        let joint = &values[entry * width..][..width];
        Keypoint::new(joint[0], joint[1], confidence.map_or(1.0, |at| joint[at]))
    })
}

/// Where a joint's confidence is among its `width` values. A third value may be a depth instead.
pub(super) fn confidence_column(values: &[f32], width: usize) -> Option<usize> {
    // Some estimators mark a missed joint with -1.
    let is_depth = |joint: &&[f32]| joint[2] < -0.01 && joint[2] != -1.0;
    match width {
        3 if 20 * values.chunks_exact(3).filter(is_depth).count() <= values.len() / 3 => Some(2),
        4 => Some(3),
        _ => None,
    }
}

/// The last run of digits in a name such as `take2_000031_keypoints.json`.
pub(super) fn number_in(name: &str) -> Option<u64> {
    name.rsplit(|c: char| !c.is_ascii_digit())
        .find(|digits| !digits.is_empty())?
        .parse()
        .ok()
}

/// Lays people out by frame number. Entries may come in any order and share a number.
pub(super) fn assemble(numbered: Vec<(u64, Vec<Pose>)>, fps: Option<f64>) -> Result<Keypoints> {
    let numbers = numbered.iter().map(|entry| entry.0);
    let (Some(first), Some(last)) = (numbers.clone().min(), numbers.max()) else {
        return Ok(Keypoints {
            fps,
            frames: Vec::new(),
        });
    };
    let limit = MAX_FRAMES.min(MAX_ABSENT + 20 * numbered.len() as u64);
    if last > limit {
        return refuse(format!(
            "reaches frame {last}, over the limit of {limit} for its size; number the frames from 0, or split it"
        ));
    }
    let origin = u64::from(first == 1);
    let mut frames = vec![Vec::new(); (last + 1 - origin) as usize];
    for (number, people) in numbered {
        let frame = &mut frames[(number - origin) as usize];
        frame.reserve_exact(people.len());
        frame.extend(people.into_iter().filter(|pose| *pose != Pose::MISSED));
        if frame.len() > MAX_PEOPLE {
            return refuse(format!(
                "has over {MAX_PEOPLE} people in frame {number}; keep the most confident ones"
            ));
        }
    }
    Ok(Keypoints { fps, frames })
}

//! Follows one dancer among several people.

use std::num::NonZeroUsize;

use beat_core::{Error, Result};

use crate::Pose;
use crate::link::{Linker, Sighting, centre};

/// The share of the main dancer's prominence below which someone is a passer-by.
const PASSER_BY: f32 = 0.05;
/// Seconds that two people may share the picture and still be one, detected twice.
const DOUBLE_DETECTION: f64 = 0.2;
/// Seconds for which a [`Follower`] waits for its dancer before it takes another.
const PATIENCE: f64 = 0.5;
/// Seconds over which a [`Follower`] compares people.
const COMPARISON: f64 = 2.0;

/// Whom to follow.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dancer {
    /// The one who is largest, longest in view and moves most.
    #[default]
    Main,
    /// The one at this place from the left of the picture, from 1.
    FromLeft(NonZeroUsize),
}

/// One pose for each frame of unordered people, [`Pose::MISSED`] where the dancer is not seen.
///
/// After a cut or a long occlusion it goes on with the most prominent person who never shared the
/// picture with the dancer.
///
/// # Errors
/// If there are fewer people than [`Dancer::FromLeft`] counts.
pub fn follow(frames: &[Vec<Pose>], fps: f64, dancer: Dancer) -> Result<Vec<Pose>> {
    let mut poses = vec![Pose::MISSED; frames.len()];
    if dancer == Dancer::Main && frames.iter().all(|people| people.len() <= 1) {
        for (pose, people) in poses.iter_mut().zip(frames) {
            *pose = people.first().copied().unwrap_or_default();
        }
        return Ok(poses);
    }
    let mut paths = paths(frames, fps);
    paths.sort_by(|a, b| b.prominence.total_cmp(&a.prominence));
    if let Dancer::FromLeft(place) = dancer {
        let chosen = from_left(&paths, place)?;
        paths[..=chosen].rotate_right(1);
    }
    let mut taken = vec![false; frames.len()];
    let least_size = paths.first().map_or(0.0, |path| 0.4 * path.size());
    for path in &paths {
        let shared = path.poses.iter().filter(|(frame, _)| taken[*frame]).count();
        let alone = shared as f64 <= DOUBLE_DETECTION * fps && 2 * shared < path.poses.len();
        if alone && path.size() >= least_size {
            for &(frame, pose) in path.poses.iter().filter(|(frame, _)| !taken[*frame]) {
                poses[frame] = pose;
            }
            taken[path.span()].fill(true);
        }
    }
    Ok(poses)
}

/// Every sighting of one person; never empty.
#[derive(Default)]
struct Path {
    poses: Vec<(usize, Pose)>,
    prominence: f32,
}

impl Path {
    fn span(&self) -> std::ops::Range<usize> {
        self.poses[0].0..self.poses[self.poses.len() - 1].0 + 1
    }

    fn mean(&self, measure: impl Fn(&Pose) -> f32) -> f32 {
        let sum: f32 = self.poses.iter().map(|(_, pose)| measure(pose)).sum();
        sum / self.poses.len() as f32
    }

    fn size(&self) -> f32 {
        self.mean(|pose| pose.size().unwrap_or(0.0))
    }
}

fn paths(frames: &[Vec<Pose>], fps: f64) -> Vec<Path> {
    let mut linker = Linker::new(fps);
    let mut paths: Vec<Path> = Vec::new();
    for (frame, people) in frames.iter().enumerate() {
        for sighting in linker.link(people) {
            paths.resize_with(paths.len().max(sighting.person + 1), Path::default);
            let path = &mut paths[sighting.person];
            path.poses.push((frame, sighting.pose));
            path.prominence += sighting.prominence;
        }
    }
    paths
}

/// Counts among those in the picture halfway through the time of the main dancer, who is first.
fn from_left(paths: &[Path], place: NonZeroUsize) -> Result<usize> {
    let mut row = Vec::new();
    if let Some(main) = paths.first() {
        let middle = main.span().start.midpoint(main.span().end - 1);
        row.extend((paths.iter().enumerate()).filter_map(|(index, path)| {
            let counts = path.prominence >= PASSER_BY * main.prominence;
            (counts && path.span().contains(&middle)).then(|| (path.mean(centre), index))
        }));
    }
    row.sort_by(|a, b| a.0.total_cmp(&b.0));
    let chosen = row.get(place.get() - 1).map(|&(_, index)| index);
    chosen.ok_or_else(|| {
        Error::Input(format!(
            "dancer {place} from the left was asked for, but the picture holds {}; give a lower number",
            row.len()
        ))
    })
}

/// [`follow`] for a stream: it never looks ahead.
#[derive(Debug, Clone)]
pub struct Follower {
    linker: Linker,
    fps: f64,
    dancer: Dancer,
    current: Option<usize>,
    frames_lost: u32,
    /// The recent prominence of each person lately in view.
    standing: Vec<(usize, f32)>,
}

impl Follower {
    /// For frames that come at `fps` a second.
    pub fn new(fps: f64, dancer: Dancer) -> Self {
        Self {
            linker: Linker::new(fps),
            fps,
            dancer,
            current: None,
            frames_lost: 0,
            standing: Vec::new(),
        }
    }

    /// The dancer among the people of the next frame, or [`Pose::MISSED`].
    pub fn pick(&mut self, people: &[Pose]) -> Pose {
        let sightings = self.linker.link(people);
        self.update_standing(&sightings);
        let current = (sightings.iter()).find(|seen| Some(seen.person) == self.current);
        let waiting = self.current.is_some() && f64::from(self.frames_lost) < PATIENCE * self.fps;
        let standing = |seen: &Sighting| self.standing_of(seen.person);
        let leader = (sightings.iter()).max_by(|a, b| standing(a).total_cmp(&standing(b)));
        let chosen = match (current, self.dancer) {
            // Only a clear lead is worth the jump.
            (Some(current), Dancer::Main) => leader
                .filter(|leader| standing(leader) > 2.0 * standing(current))
                .or(Some(current)),
            (Some(current), _) => Some(current),
            (None, _) if waiting => None,
            (None, Dancer::Main) => leader,
            (None, Dancer::FromLeft(place)) => sightings.get(place.get() - 1),
        };
        let Some(chosen) = chosen else {
            self.frames_lost = self.frames_lost.saturating_add(1);
            return Pose::MISSED;
        };
        (self.current, self.frames_lost) = (Some(chosen.person), 0);
        chosen.pose
    }

    fn standing_of(&self, person: usize) -> f32 {
        let entry = self.standing.iter().find(|entry| entry.0 == person);
        entry.map_or(0.0, |entry| entry.1)
    }

    fn update_standing(&mut self, sightings: &[Sighting]) {
        let keep = (-1.0 / (COMPARISON * self.fps)).exp() as f32;
        let mut standing: Vec<_> = (sightings.iter())
            .map(|seen| {
                (
                    seen.person,
                    keep * self.standing_of(seen.person) + seen.prominence,
                )
            })
            .collect();
        // The dancer's record outlasts a missed detection.
        if let Some(current) = self.current.filter(|&c| standing.iter().all(|e| e.0 != c)) {
            standing.push((current, keep * self.standing_of(current)));
        }
        self.standing = standing;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Keypoint;

    fn figure(x: f32, size: f32, bounce: f32, frame: usize) -> Pose {
        let dip = bounce * (frame as f32 * 0.4).sin();
        Pose::STANDING.map(|p| Keypoint::new(x + size * p.x, 400.0 + size * (p.y + dip), 0.9))
    }

    fn shuffled(frames: usize, people: impl Fn(usize) -> Vec<Pose>) -> Vec<Vec<Pose>> {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut frames: Vec<_> = (0..frames).map(people).collect();
        frames.iter_mut().for_each(|people| rng.shuffle(people));
        frames
    }

    #[test]
    fn the_dancer_beats_a_larger_bystander_and_is_never_replaced_by_them() {
        let dancer = |frame| match frame {
            40..50 => Pose::MISSED,
            _ => figure(500.0, 80.0, 0.2, frame),
        };
        let frames = shuffled(120, |frame| {
            vec![figure(300.0, 110.0, 0.0, 0), dancer(frame)]
        });
        let expected: Vec<_> = (0..120).map(dancer).collect();
        assert_eq!(follow(&frames, 30.0, Dancer::Main).unwrap(), expected);

        let mut follower = Follower::new(30.0, Dancer::Main);
        let live: Vec<_> = frames.iter().map(|people| follower.pick(people)).collect();
        assert_eq!(live[15..], expected[15..]);
    }

    #[test]
    fn people_are_counted_from_the_left() {
        let row = |frame| [200.0, 450.0, 700.0].map(|x| figure(x, 80.0, 0.2, frame));
        let frames = shuffled(60, |frame| row(frame).to_vec());
        let place = |n| Dancer::FromLeft(NonZeroUsize::new(n).unwrap());
        for n in 1..=3 {
            let expected: Vec<_> = (0..60).map(|frame| row(frame)[n - 1]).collect();
            assert_eq!(follow(&frames, 30.0, place(n)).unwrap(), expected);
            assert_eq!(Follower::new(30.0, place(n)).pick(&frames[0]), expected[0]);
        }
        let message = follow(&frames, 30.0, place(4)).unwrap_err().to_string();
        assert!(message.contains("holds 3"), "{message}");
    }

    #[test]
    fn the_dancer_is_found_again_after_a_cut() {
        let dancer = |frame| figure(if frame < 60 { 200.0 } else { 900.0 }, 80.0, 0.2, frame);
        let frames = shuffled(100, |frame| {
            vec![dancer(frame), figure(550.0, 30.0, 0.0, 0)]
        });
        let expected: Vec<_> = (0..100).map(dancer).collect();
        assert_eq!(follow(&frames, 30.0, Dancer::Main).unwrap(), expected);
    }
}

//! Gives the same person the same number from frame to frame.

use std::cmp::Ordering;

use crate::Pose;

/// Seconds for which someone who is out of sight keeps their number.
const MEMORY: f64 = 1.0;
/// Torso lengths by which a pose may differ from its person's last, at once and per second away.
const REACH: (f32, f32) = (1.2, 3.0);
/// Torso lengths per second that count as dancing.
const LIVELY: f32 = 1.0;

/// One person in one frame.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Sighting {
    /// Counts up from 0, in order of first appearance.
    pub person: usize,
    pub pose: Pose,
    /// How much this looks like the subject of the video: large, clearly seen and moving.
    pub prominence: f32,
}

#[derive(Debug, Clone)]
struct Known {
    person: usize,
    pose: Pose,
    size: f32,
    frames_away: u32,
}

#[derive(Debug, Clone)]
pub(crate) struct Linker {
    fps: f64,
    known: Vec<Known>,
    people: usize,
}

impl Linker {
    pub fn new(fps: f64) -> Self {
        Self {
            fps,
            known: Vec::new(),
            people: 0,
        }
    }

    /// Numbers the people of the next frame, and returns them from left to right.
    pub fn link(&mut self, people: &[Pose]) -> Vec<Sighting> {
        // Sorted, so that the estimator's order cannot even break ties.
        let mut found: Vec<(Pose, f32)> = (people.iter())
            .filter_map(|pose| Some((*pose, pose.size()?)))
            .collect();
        found.sort_by(|a, b| left_to_right(&a.0, &b.0));

        let memory = MEMORY * self.fps;
        self.known.retain_mut(|known| {
            known.frames_away += 1;
            f64::from(known.frames_away) <= memory
        });
        let matches = self.closest_pairs(&found);
        (found.into_iter().zip(matches))
            .map(|((pose, size), known)| self.record(pose, size, known))
            .collect()
    }

    /// For each pose, its entry in `known`, the closest pairs being settled first.
    fn closest_pairs(&self, found: &[(Pose, f32)]) -> Vec<Option<usize>> {
        let mut pairs = Vec::new();
        for (entry, known) in self.known.iter().enumerate() {
            let away = known.frames_away as f32 / self.fps as f32;
            for (index, (pose, size)) in found.iter().enumerate() {
                let Some(distance) = pose.distance(&known.pose) else {
                    continue;
                };
                let cost = distance / known.size + (size / known.size).ln().abs();
                if cost < REACH.0 + REACH.1 * away {
                    // Whoever was seen last has the better claim.
                    pairs.push((cost + away, entry, index));
                }
            }
        }
        pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut matches = vec![None; found.len()];
        let mut taken = vec![false; self.known.len()];
        for (_, entry, index) in pairs {
            if !taken[entry] && matches[index].is_none() {
                taken[entry] = true;
                matches[index] = Some(entry);
            }
        }
        matches
    }

    fn record(&mut self, pose: Pose, size: f32, entry: Option<usize>) -> Sighting {
        let entry = entry.unwrap_or_else(|| {
            self.known.push(Known {
                person: self.people,
                pose,
                size,
                frames_away: 1,
            });
            self.people += 1;
            self.known.len() - 1
        });
        let known = &mut self.known[entry];
        let moved = pose.distance(&known.pose).unwrap_or(0.0) / known.size;
        let speed = moved * self.fps as f32 / known.frames_away as f32;
        known.pose = pose;
        known.size += 0.2 * (size - known.size);
        known.frames_away = 0;
        let clarity: f32 = pose.seen().map(|point| point.confidence.min(1.0)).sum();
        Sighting {
            person: known.person,
            pose,
            prominence: known.size * clarity * (0.1 + speed.min(LIVELY)),
        }
    }
}

/// The mean x of the visible joints.
pub(crate) fn centre(pose: &Pose) -> f32 {
    pose.seen().map(|point| point.x).sum::<f32>() / pose.seen().count() as f32
}

fn left_to_right(a: &Pose, b: &Pose) -> Ordering {
    let bits = |pose: &Pose| pose.joints.map(|p| [p.x.to_bits(), p.y.to_bits()]);
    (centre(a).total_cmp(&centre(b))).then_with(|| bits(a).cmp(&bits(b)))
}

//! Beats that the user vouches for.

use beat_core::{Anchor, Error, Hints, Result};

use super::lattice::{Course, Node};

/// Anchors closer than this many seconds are one beat, and each may be this far out.
const SLACK: f64 = 0.035;
/// An anchor further than this share of a beat from the path corrects its phase.
const OFF_BEAT: f32 = 0.2;
/// Intervals within this share of each other are one steady stretch.
const STEADY: f32 = 0.12;
/// The least gain on a corrected beat, where the activations may have nothing.
const CORRECTED_GAIN: f32 = 0.5;

/// The anchors in order, one for each beat. Refuses those that no tempo in the range can join.
pub(super) fn arrange(hints: &Hints, [slowest, fastest]: [f64; 2]) -> Result<Vec<Anchor>> {
    let mut anchors = hints.anchors.clone();
    anchors.sort_by(|a, b| a.time.total_cmp(&b.time));
    anchors.dedup_by(|later, kept| {
        let same = later.time - kept.time <= SLACK;
        kept.downbeat |= same && later.downbeat;
        same
    });
    for pair in anchors.windows(2) {
        let gap = pair[1].time - pair[0].time;
        let most_beats = ((gap + SLACK) * fastest / 60.0).floor();
        if most_beats < 1.0 || most_beats * 60.0 / slowest < gap - SLACK {
            return Err(Error::Hints(format!(
                "the anchors at {} s and {} s are no whole number of beats apart at any tempo from \
                 {slowest:.0} to {fastest:.0} BPM; move or drop one, or widen the tempo range",
                pair[0].time, pair[1].time
            )));
        }
    }
    Ok(anchors)
}

/// Values for each frame of a course.
pub(super) struct Correction {
    pub(super) gains: Vec<f32>,
    /// Whether the beats here were moved off their peaks.
    pub(super) moved: Vec<bool>,
}

/// The gains of a course, changed so that an anchor between two beats of the unanchored path moves
/// the whole steady stretch around it, up to half way to the next anchor.
///
/// Without this the path would step aside for the anchor and return at once.
pub(super) fn correct_phase(course: &Course, unanchored: &[Node]) -> Correction {
    let mut gains = course.gains.to_vec();
    let mut moved = vec![false; gains.len()];
    let intervals: Vec<&[Node]> = unanchored.windows(2).collect();
    let length = |pair: &[Node]| (pair[1].frame - pair[0].frame) as f32;
    for (n, &anchor) in course.anchors.iter().enumerate() {
        let at = intervals.partition_point(|pair| pair[1].frame <= anchor);
        let Some(&home) = intervals.get(at).or(intervals.last()) else {
            break;
        };
        let phase = ((anchor as f32 - home[0].frame as f32) / length(home)).rem_euclid(1.0);
        if !(OFF_BEAT..=1.0 - OFF_BEAT).contains(&phase) {
            continue;
        }
        let from = course.anchors[..n]
            .last()
            .map_or(0, |other| other.midpoint(anchor));
        let to = course
            .anchors
            .get(n + 1)
            .map_or(usize::MAX, |other| other.midpoint(anchor));
        let steady = |pair: &&&[Node]| {
            !pair[1].cut
                && (length(pair) / home[0].period - 1.0).abs() <= STEADY
                && (from..to).contains(&pair[0].frame.midpoint(pair[1].frame))
        };
        let (before, after) = intervals.split_at(at);
        for pair in before
            .iter()
            .rev()
            .take_while(steady)
            .chain(after.iter().take_while(steady))
        {
            let frames = pair[0].frame - course.first()..=pair[1].frame - course.first();
            moved[frames.clone()].fill(true);
            let target = phase * length(pair);
            for (offset, gain) in gains[frames].iter_mut().enumerate() {
                let distance = (offset as f32 - target).abs();
                if distance <= 0.5 {
                    *gain = gain.max(CORRECTED_GAIN);
                } else if distance > OFF_BEAT / 2.0 * length(pair) {
                    *gain = gain.min(-CORRECTED_GAIN);
                }
            }
        }
    }
    Correction { gains, moved }
}

/// Refuses a path that misses an anchor, which happens when two are closer than its shortest beat.
pub(super) fn check_met(path: &[Node], frames: &[usize], anchors: &[&Anchor]) -> Result<()> {
    let missed = |frame: &usize| path.binary_search_by_key(frame, |node| node.frame).is_err();
    frames.iter().position(missed).map_or(Ok(()), |n| {
        let others = anchors.iter().map(|anchor| anchor.time).filter(|&time| time != anchors[n].time);
        let distance = |time: &f64| (time - anchors[n].time).abs();
        let nearest = others.min_by(|a, b| distance(a).total_cmp(&distance(b)));
        Err(Error::Hints(format!(
            "the anchor at {} s is less than a beat from {} at the tempo asked for; move or drop it",
            anchors[n].time,
            nearest.map_or("the beat before".into(), |time| format!("the one at {time} s")),
        )))
    })
}

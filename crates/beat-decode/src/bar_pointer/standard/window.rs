//! Decoding one window, and what is carried to the next.

use beat_core::{Beat, Result, Summary};

use super::curve::{self, Curve, RATE};
use super::lattice::{Course, Lattice, Node};
use super::levels::Levels;
use super::step::Step;
use super::tuning::Tuning;
use super::{Setup, anchors, confidence, presence};
use crate::bar_pointer::page::Page;
use crate::bars::{Accent, has_downbeats};
use crate::excerpt::Excerpt;
use crate::hints::HINT_REACH;

/// Settled steps kept as the past of the next window.
const MEMORY: usize = 48;
/// The tempo of an input is that of its first so many beats: 36 hours at 120 BPM.
const MAX_TIMES: usize = 1 << 18;
/// Seconds that a beat may be moved from its lattice frame, at the lowest frame rate.
pub(super) const MAX_SHIFT: f64 = 0.5;
/// A beat up to this many seconds before time 0 is moved there, and an earlier one is left out.
const EARLY: f64 = 0.035;
/// The least seconds between beats given out, where two were moved onto one peak.
const MIN_INTERVAL: f64 = 0.01;

#[derive(Debug, Clone, Default)]
pub(super) struct Progress {
    /// The last steps that were settled.
    steps: Vec<Step>,
    times: Vec<f64>,
    last_time: Option<f64>,
    beats: u64,
    total_confidence: f64,
    levels: Levels,
}

impl Progress {
    /// The first lattice frame that the next window reads.
    pub(super) fn first_needed(&self) -> usize {
        self.steps
            .last()
            .map_or(0, |step| step.node.frame.saturating_sub(curve::CONTEXT))
    }

    /// Decodes up to the end of `excerpt`, and gives out the beats before lattice frame `until`.
    pub(super) fn advance(
        &mut self,
        setup: &Setup,
        excerpt: &Excerpt,
        until: usize,
        pages: &mut Vec<Page<f32>>,
        out: &mut Vec<Beat>,
    ) -> Result<()> {
        let Some(last) = (excerpt.first + excerpt.frames.len() as u64).checked_sub(1) else {
            return Ok(());
        };
        let end = (last as f64 / setup.spec.fps * RATE).round() as usize + 1;
        let curve = Curve::new(excerpt, self.first_needed()..end, &setup.tuning);
        let settled = self.steps.len();
        self.extend_path(setup, excerpt, &curve, until == usize::MAX, pages)?;
        presence::mark(&mut self.steps, settled, &setup.tuning);

        let kept = kept(&self.steps);
        let mut beats: Vec<Beat> = (kept.iter().zip(confidence::of(&kept, &setup.tuning)))
            .map(|(step, confidence)| Beat::at(step.time).with_confidence(confidence))
            .collect();
        let accents: Vec<Accent> = kept.iter().map(|step| step.accent).collect();
        if setup.asks_for_bars || has_downbeats(&accents) {
            setup.metres.label(&accents, &mut beats)?;
        }

        self.steps
            .truncate(self.steps.partition_point(|step| step.node.frame < until));
        let kept_steps = self
            .steps
            .iter_mut()
            .enumerate()
            .filter(|(_, step)| step.kept);
        for ((_, step), mut beat) in kept_steps.zip(beats).filter(|((n, _), _)| *n >= settled) {
            step.accent.settle(&beat);
            if beat.time < -EARLY {
                continue;
            }
            beat.time = beat
                .time
                .max(self.last_time.map_or(0.0, |last| last + MIN_INTERVAL));
            self.last_time = Some(beat.time);
            self.beats += 1;
            self.total_confidence += f64::from(beat.confidence.unwrap_or(0.0));
            if self.times.len() < MAX_TIMES {
                self.times.push(beat.time);
            }
            out.push(beat);
        }
        self.levels.add(&self.steps[settled..], &curve);
        self.steps.drain(..self.steps.len().saturating_sub(MEMORY));
        Ok(())
    }

    /// Appends the best path from the last settled step to the end of the curve.
    fn extend_path(
        &mut self,
        setup: &Setup,
        excerpt: &Excerpt,
        curve: &Curve,
        last: bool,
        pages: &mut Vec<Page<f32>>,
    ) -> Result<()> {
        let mut course = Course {
            after: self.steps.last().map(|step| step.node),
            gains: &[],
            anchors: &[],
        };
        course.gains = &curve.gains[course.first() - curve.first..];
        let end = curve.first + curve.gains.len();
        let (frames, anchors): (Vec<usize>, Vec<_>) = (setup.anchors.iter())
            .map(|anchor| {
                (
                    ((anchor.time - setup.spec.origin) * RATE).round() as usize,
                    anchor,
                )
            })
            .map(|(frame, anchor)| (if last { frame.min(end - 1) } else { frame }, anchor))
            .filter(|(frame, _)| (course.first()..end).contains(frame))
            .unzip();

        let relevelled = setup.level.map(|level| {
            let unhinted = Curve::new(excerpt, curve.first..end, &Tuning::of(setup.spec.scale));
            let gains = &unhinted.gains[course.first() - curve.first..];
            relevel(
                &setup.lattice.best_path(&Course { gains, ..course }, pages),
                &unhinted,
                level,
                &setup.tuning,
            )
        });
        let lattice = relevelled.as_ref().unwrap_or(&setup.lattice);
        let mut path = lattice.best_path(&course, pages);
        let mut moved = Vec::new();
        if !frames.is_empty() {
            course.anchors = &frames;
            let correction = anchors::correct_phase(&course, &path);
            let corrected = Course {
                gains: &correction.gains,
                ..course
            };
            path = lattice.best_path(&corrected, pages);
            anchors::check_met(&path, &frames, &anchors)?;
            moved = correction.moved;
        }
        self.steps.extend(path.into_iter().map(|node| {
            let anchor = frames.binary_search(&node.frame).ok().map(|n| anchors[n]);
            let step = Step::measure(node, anchor, curve, excerpt);
            if moved.get(node.frame - course.first()) == Some(&true) {
                step.heard_off_beat(curve, excerpt)
            } else {
                step
            }
        }));
        Ok(())
    }

    pub(super) fn summary(&self, tuning: &Tuning) -> Summary {
        let bpm = crate::bpm(&self.times);
        Summary {
            bpm,
            alternatives: bpm.map_or_else(Vec::new, |bpm| self.levels.rank(bpm, tuning)),
            confidence: Some((self.total_confidence / self.beats.max(1) as f64) as f32),
        }
    }
}

/// The lattice around `factor` times the tempo of a path, where that path is on peaks.
fn relevel(
    path: &[Node],
    curve: &Curve,
    (factor, allowed): (f64, [f64; 2]),
    tuning: &Tuning,
) -> Lattice {
    let on_peaks = path
        .iter()
        .filter(|node| curve.gain_at(node.frame as f64) > 0.0);
    let found = crate::tempo::median(
        on_peaks
            .map(|node| 60.0 * RATE / f64::from(node.period))
            .collect(),
    );
    let range = found.map_or(allowed, |bpm| {
        [bpm * factor / HINT_REACH, bpm * factor * HINT_REACH]
    });
    Lattice::new(range.map(|bpm| bpm.clamp(allowed[0], allowed[1])), tuning)
}

/// The steps to give out. After a cut or dropped steps, the bar may start anew.
fn kept(steps: &[Step]) -> Vec<Step> {
    let before = std::iter::once(None).chain(steps.iter().map(Some));
    (steps.iter().zip(before))
        .filter(|(step, _)| step.kept)
        .map(|(step, before)| {
            let after_cut = step.node.cut || before.is_some_and(|before| !before.kept);
            Step {
                accent: Accent {
                    after_cut,
                    ..step.accent
                },
                ..*step
            }
        })
        .collect()
}

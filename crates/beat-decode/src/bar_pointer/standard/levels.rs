//! The other metrical levels that the beats could be heard at.

use beat_core::Tempo;

use super::curve::Curve;
use super::step::Step;
use super::tuning::Tuning;

/// Each level has this many beats for that many of ours. The first is our own.
const RATIOS: [(usize, usize); 7] = [(1, 1), (2, 1), (1, 2), (3, 2), (2, 3), (3, 1), (1, 3)];
/// Beats over which a level keeps one phase. Every ratio divides it.
const GROUP: usize = 12;
/// How sharply strength follows the gain for each beat.
const SHARPNESS: f32 = 4.5;
/// The tempi worth offering.
const OFFERED: std::ops::RangeInclusive<f64> = 30.0..=320.0;
/// Weaker levels are left out.
const MIN_STRENGTH: f32 = 0.005;

/// What each level would have gained, over the input so far.
#[derive(Debug, Clone, Default)]
pub(super) struct Levels {
    gains: [f64; RATIOS.len()],
    beats: usize,
}

impl Levels {
    pub(super) fn add(&mut self, steps: &[Step], curve: &Curve) {
        for group in steps.windows(GROUP + 1).step_by(GROUP) {
            if group.iter().any(|step| !step.kept || step.node.cut) {
                continue;
            }
            self.beats += GROUP;
            for (total, (theirs, ours)) in self.gains.iter_mut().zip(RATIOS) {
                let gain = |tick: usize| {
                    let [from, to] = [0, 1].map(|n| group[tick / theirs + n].node.frame as f64);
                    curve.gain_at(from + (to - from) * (tick % theirs) as f64 / theirs as f64)
                };
                let phases =
                    (0..ours).map(|phase| (phase..GROUP * theirs).step_by(ours).map(gain).sum());
                *total += f64::from(phases.fold(f32::MIN, f32::max));
            }
        }
    }

    /// `bpm` first, then the other levels from the strongest down.
    pub(super) fn rank(&self, bpm: f64, tuning: &Tuning) -> Vec<Tempo> {
        let scored = RATIOS
            .iter()
            .zip(self.gains)
            .map(|(&(theirs, ours), gain)| {
                let ratio = theirs as f32 / ours as f32;
                let octaves = (ratio * bpm as f32 / tuning.usual_bpm).log2();
                let gain =
                    (gain / self.beats.max(1) as f64) as f32 / ratio.powf(tuning.length_power);
                (
                    bpm * theirs as f64 / ours as f64,
                    gain - tuning.unusual * octaves * octaves * 60.0 / bpm as f32,
                )
            });
        let scored: Vec<_> = scored
            .take(if self.beats == 0 { 1 } else { RATIOS.len() })
            .collect();
        let own = scored[0].1;
        let mut tempi: Vec<Tempo> = (scored.into_iter())
            .filter(|&(other, _)| other == bpm || OFFERED.contains(&other))
            // A hint or the path's steadiness chose our level, so no other outranks it.
            .map(|(bpm, score)| Tempo {
                bpm,
                strength: (SHARPNESS * (score - own).min(0.0)).exp(),
            })
            .collect();
        // The margin keeps the rounded sum from passing 1.
        let total = tempi.iter().map(|tempo| tempo.strength).sum::<f32>() * (1.0 + 1e-6);
        tempi.iter_mut().for_each(|tempo| tempo.strength /= total);
        tempi.sort_by(|a, b| b.strength.total_cmp(&a.strength));
        tempi.retain(|tempo| tempo.strength >= MIN_STRENGTH);
        tempi
    }
}

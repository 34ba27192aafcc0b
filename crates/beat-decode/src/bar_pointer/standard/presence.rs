//! Where there is music. A path has beats everywhere, and only these are given out.

use super::step::Step;
use super::tuning::Tuning;
use crate::moving;
use crate::tempo::median;

/// Lower peaks are silence.
const SILENCE: f32 = 0.02;
/// Peaks below this share of their passage's median are too faint to open or close it.
const FAINT: f32 = 0.12;
/// Beats to each side over which music is told from noise.
const NOISE_REACH: usize = 8;
/// The longest break that keeps its beats, in seconds between the heard beats around it.
const MAX_BREAK: f64 = 6.0;
/// How far the tempo may move in a break of several beats, as a logarithm.
const MAX_BREAK_DRIFT: f32 = 0.1;
/// Fewer heard beats make no pulse.
const MIN_HEARD: usize = 3;

/// Decides which of the steps from `settled` on to keep, and evens out those with no peak to sit on.
pub(super) fn mark(steps: &mut [Step], settled: usize, tuning: &Tuning) {
    let heard = heard(steps, tuning);
    let passages: Vec<_> = heard
        .chunk_by(|&from, &to| continues(&steps[from..=to]))
        .collect();
    for passage in passages {
        let heights = passage
            .iter()
            .map(|&n| f64::from(steps[n].height))
            .collect();
        let faint = FAINT * median(heights).unwrap_or(0.0) as f32;
        let firm: Vec<usize> = (passage.iter().copied())
            .filter(|&n| steps[n].height >= faint || steps[n].anchored || steps[n].kept)
            .collect();
        let firm = without_expected_edges(&firm, steps, tuning);
        if firm.len() < MIN_HEARD && !firm.iter().any(|&n| steps[n].anchored) {
            continue;
        }
        for (&from, &to) in firm.iter().zip(firm.iter().skip(1).chain(firm.last())) {
            let (start, end) = (steps[from].time, steps[to].time);
            for (n, step) in (from..)
                .zip(&mut steps[from..=to])
                .filter(|&(n, _)| n >= settled)
            {
                step.kept = true;
                if from < n && n < to && end - start <= MAX_BREAK {
                    step.time = start + (end - start) * (n - from) as f64 / (to - from) as f64;
                }
            }
        }
    }
}

/// A network may mark the beat before the music starts, or after it ends, though nothing sounds.
fn without_expected_edges<'a>(
    mut firm: &'a [usize],
    steps: &[Step],
    tuning: &Tuning,
) -> &'a [usize] {
    let is_expected = |outer: usize, inner: [usize; 2]| {
        let Step {
            height,
            anchored,
            kept,
            ..
        } = steps[outer];
        !anchored
            && !kept
            && inner
                .iter()
                .all(|&n| height < tuning.min_edge * steps[n].height)
    };
    if matches!(*firm, [first, a, b, ..] if is_expected(first, [a, b])) {
        firm = &firm[1..];
    }
    if matches!(*firm, [.., a, b, last] if is_expected(last, [a, b])) {
        firm = &firm[..firm.len() - 1];
    }
    firm
}

/// The steps that are neither silence nor noise.
fn heard(steps: &[Step], tuning: &Tuning) -> Vec<usize> {
    // Only beats with a peak are judged: a hint may have put others between them.
    let audible: Vec<usize> = (0..steps.len())
        .filter(|&n| steps[n].height >= SILENCE || steps[n].anchored)
        .collect();
    // Each counts for at most twice what is needed, so that music cannot vouch for noise beside it.
    let margins = |margin: &dyn Fn(&Step) -> f32| {
        let margins: Vec<f32> = audible
            .iter()
            .map(|&n| margin(&steps[n]).clamp(0.0, 2.0))
            .collect();
        moving::mean(&margins, NOISE_REACH)
    };
    let contrasts =
        margins(&|step| (step.on_beat / (step.around + 1e-6) - 1.0) / (tuning.min_contrast - 1.0));
    let heights = margins(&|step| step.height / tuning.min_height);
    (audible.iter().zip(contrasts).zip(heights))
        .filter(|&((&n, contrast), height)| contrast.min(height) >= 1.0 || steps[n].anchored)
        .map(|((&n, _), _)| n)
        .collect()
}

/// Whether the pulse carries on from the first of these steps to the last, both heard.
fn continues(steps: &[Step]) -> bool {
    let [first, unheard @ .., last] = steps else {
        return true;
    };
    let drifts = |step: &Step| (step.node.period / first.node.period).ln().abs() > MAX_BREAK_DRIFT;
    let cut = steps[1..].iter().any(|step| step.node.cut);
    // A path may cross silence at any tempo, and cut to the music's only after its first beat.
    let periods = (last.node.frame - first.node.frame) as f32 / last.node.period;
    match unheard.len() {
        0 => !cut || periods.ln().abs() <= MAX_BREAK_DRIFT,
        1 => !cut,
        _ => !cut && last.time - first.time <= MAX_BREAK && !steps.iter().any(drifts),
    }
}

//! The best path through tempo and time.
//!
//! A state is a beat's frame and tempo. Tempi are spaced evenly in their logarithm, so a beat's
//! period is no whole number of frames, and the next beat may fall on any of four frames around
//! its end. Timing and tempo thus cost separately, and no tempo is favoured for fitting the frames.

use fearless_simd::{Level, dispatch, f32x16, prelude::*};

use super::curve::RATE;
use super::tuning::Tuning;
use crate::bar_pointer::page::{LANES, Layout, Page};

/// The logarithm of the ratio of neighbouring tempi, at most.
const SPACING: f32 = 0.03;
/// The frames that the next beat may fall on.
const TAPS: usize = 4;
/// Timing errors up to this many frames are rounding, and free.
const ROUNDING: f32 = 0.3;
/// The period at 120 BPM, to which weights and jitter refer.
const REFERENCE: f32 = RATE as f32 / 2.0;
/// The gain on an anchor, which outweighs any detour to it.
const ANCHOR_GAIN: f32 = 500.0;

/// A beat on a path.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Node {
    pub(super) frame: usize,
    /// Frames in a beat at its tempo.
    pub(super) period: f32,
    /// Whether a cut comes before it.
    pub(super) cut: bool,
}

#[derive(Debug, Clone)]
struct Tempo {
    period: f32,
    /// The longest step to the next beat.
    reach: usize,
    /// The score of steps of `reach`, `reach - 1`, … frames.
    taps: [f32; TAPS],
    /// Multiplies a beat's gain.
    weight: f32,
    /// Added to each beat.
    bias: f32,
}

/// The frames that a path is sought through.
#[derive(Debug, Clone, Copy)]
pub(super) struct Course<'a> {
    /// The beat on the frame before the first, or `None` at the start of the input.
    pub(super) after: Option<Node>,
    pub(super) gains: &'a [f32],
    /// The frames that must have a beat, rising.
    pub(super) anchors: &'a [usize],
}

impl Course<'_> {
    pub(super) fn first(&self) -> usize {
        self.after.map_or(0, |node| node.frame + 1)
    }
}

#[derive(Debug, Clone)]
pub(super) struct Lattice {
    /// From fast to slow. The row after theirs holds the best score of each frame.
    tempi: Vec<Tempo>,
    /// The cost of moving to a neighbouring tempo.
    change: f32,
    cut: f32,
    /// The steps that a cut may take.
    cut_steps: std::ops::Range<usize>,
    layout: Layout,
}

/// The period in frames at a tempo.
pub(super) fn period(bpm: f64) -> f32 {
    (60.0 * RATE / bpm) as f32
}

impl Lattice {
    pub(super) fn new([slowest, fastest]: [f64; 2], tuning: &Tuning) -> Self {
        let (short, long) = (period(fastest), period(slowest));
        let gaps = ((long / short).ln() / SPACING).ceil();
        let spacing = (long / short).ln() / gaps.max(1.0);
        let steps = short as usize..=long.ceil() as usize;
        let tempi: Vec<Tempo> = (0..=gaps as u16)
            .map(|n| {
                let period = short * (f32::from(n) * spacing).exp();
                let reach = period as usize + TAPS / 2;
                let jitter = tuning.jitter * (period / REFERENCE).sqrt();
                let tap = |step: usize| {
                    let error = ((step as f32 - period).abs() - ROUNDING).max(0.0) / jitter;
                    if steps.contains(&step) {
                        -0.5 * error * error
                    } else {
                        f32::NEG_INFINITY
                    }
                };
                let octaves = (period / self::period(tuning.usual_bpm.into())).log2();
                Tempo {
                    period,
                    reach,
                    taps: std::array::from_fn(|n| tap(reach - n)),
                    weight: (period / REFERENCE).powf(tuning.length_power),
                    bias: -tuning.unusual * octaves * octaves * period / RATE as f32,
                }
            })
            .collect();
        let cut_steps = *steps.start()..steps.start() + steps.end();
        let layout = Layout::new(tempi.len() + 1, cut_steps.start, cut_steps.end);
        Self {
            tempi,
            change: tuning.stiffness * spacing,
            cut: tuning.cut,
            cut_steps,
            layout,
        }
    }

    /// The beats with the best score. `pages` is scratch space.
    pub(super) fn best_path(&self, course: &Course, pages: &mut Vec<Page<f32>>) -> Vec<Node> {
        // The last page holds the frame after the end, from which the path is traced back.
        let count = course.gains.len() / self.layout.frames + 1;
        pages.resize_with(pages.len().max(count), Page::default);
        self.open(course.after, &mut pages[0]);
        dispatch!(Level::new(), simd => self.score(simd, course, &mut pages[..count]));
        self.trace(course, pages)
    }

    /// Sets the scores before the first frame: any beat is possible, or only the given one.
    fn open(&self, after: Option<Node>, page: &mut Page<f32>) {
        let Layout {
            stride,
            history,
            rows,
            ..
        } = self.layout;
        page.fit(&self.layout);
        let scores = page.scores_mut();
        for row in scores.chunks_exact_mut(stride).take(rows) {
            row[..history].fill(if after.is_some() {
                f32::NEG_INFINITY
            } else {
                0.0
            });
        }
        if let Some(node) = after {
            let faster = self
                .tempi
                .partition_point(|tempo| tempo.period < node.period);
            for row in [faster.min(rows - 2), rows - 1] {
                scores[row * stride + history - 1] = 0.0;
            }
        }
    }

    #[inline(always)]
    fn score<S: Simd>(&self, simd: S, course: &Course, pages: &mut [Page<f32>]) {
        let layout = &self.layout;
        let mut entries = vec![f32x16::splat(simd, 0.0); self.tempi.len()];
        let mut gains = course.gains.to_vec();
        gains.resize(gains.len() + LANES, 0.0);
        let mut bonuses = vec![0.0; gains.len()];
        for frame in course.anchors {
            bonuses[frame - course.first()] = ANCHOR_GAIN;
        }
        for number in 0..pages.len() {
            let (before, after) = pages.split_at_mut(number);
            if let Some(before) = before.last() {
                after[0].follow(before, layout);
            }
            let first = number * layout.frames;
            for frame in
                (first..course.gains.len().min(first + layout.frames)).step_by(layout.block)
            {
                let gain = f32x16::from_slice(simd, &gains[frame..][..LANES]);
                let bonus = f32x16::from_slice(simd, &bonuses[frame..][..LANES]);
                let column = layout.history + frame - first;
                self.score_block(
                    simd,
                    after[0].scores_mut(),
                    column,
                    [gain, bonus],
                    &mut entries,
                );
            }
        }
    }

    /// The cost of a tempo change is linear in the rows crossed, so a sweep each way finds the
    /// best source of every tempo.
    #[inline(always)]
    fn score_block<S: Simd>(
        &self,
        simd: S,
        scores: &mut [f32],
        column: usize,
        [gain, bonus]: [f32x16<S>; 2],
        entries: &mut [f32x16<S>],
    ) {
        let stride = self.layout.stride;
        let impossible = f32x16::splat(simd, f32::NEG_INFINITY);
        let (scores, tops) = scores.split_at_mut(self.tempi.len() * stride);
        let mut after_cut = impossible;
        for step in self.cut_steps.clone() {
            after_cut = after_cut.max(f32x16::from_slice(simd, &tops[column - step..][..LANES]));
        }
        after_cut -= self.cut;

        let mut best = impossible;
        for ((tempo, entry), row) in self
            .tempi
            .iter()
            .zip(&mut *entries)
            .zip(scores.chunks_exact(stride))
        {
            let starts = &row[column - tempo.reach..][..LANES + TAPS];
            let mut arrival = after_cut;
            for (n, tap) in tempo.taps.into_iter().enumerate() {
                arrival = arrival.max(f32x16::from_slice(simd, &starts[n..n + LANES]) + tap);
            }
            best = arrival.max(best - self.change);
            *entry = best;
        }
        let (mut best, mut top) = (impossible, impossible);
        for ((tempo, entry), row) in self
            .tempi
            .iter()
            .zip(&*entries)
            .zip(scores.chunks_exact_mut(stride))
            .rev()
        {
            best = entry.max(best - self.change);
            let score = best + (gain * tempo.weight + bonus + tempo.bias);
            score.store_slice(&mut row[column..][..LANES]);
            top = top.max(score);
        }
        top.store_slice(&mut tops[column..][..LANES]);
    }

    /// Finds each beat's best predecessor again, which is cheaper than noting all of them.
    fn trace(&self, course: &Course, pages: &[Page<f32>]) -> Vec<Node> {
        let Layout {
            stride,
            history,
            frames,
            ..
        } = self.layout;
        let view = |frame: usize| (pages[frame / frames].scores(), history + frame % frames);
        let rows = || self.tempi.iter().enumerate();

        let mut frame = course.gains.len();
        let (scores, column) = view(frame);
        let mut best = Best::NONE;
        for (row, tempo) in rows() {
            for step in 1..=tempo.reach {
                best.offer(scores[row * stride + column - step], row, step);
            }
        }
        let mut path = Vec::new();
        while let Some(earlier) = frame.checked_sub(best.step) {
            frame = earlier;
            let (scores, column) = view(frame);
            let target = best.row;
            best = Best::NONE;
            for (row, tempo) in rows() {
                let change = self.change * row.abs_diff(target) as f32;
                if change <= 2.0 * self.cut {
                    let starts = &scores[row * stride + column - tempo.reach..][..TAPS];
                    for (n, (start, tap)) in starts.iter().zip(tempo.taps).enumerate() {
                        best.offer(start + tap - change, row, tempo.reach - n);
                    }
                }
            }
            let mut over_cut = Best::NONE;
            for step in self.cut_steps.clone() {
                over_cut.offer(
                    scores[self.tempi.len() * stride + column - step] - self.cut,
                    0,
                    step,
                );
            }
            let cut = over_cut.score > best.score;
            if cut {
                best = Best::NONE;
                rows().for_each(|(row, _)| {
                    best.offer(
                        scores[row * stride + column - over_cut.step],
                        row,
                        over_cut.step,
                    )
                });
            }
            path.push(Node {
                frame: course.first() + frame,
                period: self.tempi[target].period,
                cut,
            });
        }
        path.reverse();
        path
    }
}

/// The best beat so far, `step` frames back.
struct Best {
    score: f32,
    row: usize,
    step: usize,
}

impl Best {
    const NONE: Self = Self {
        score: f32::NEG_INFINITY,
        row: 0,
        step: usize::MAX,
    };

    fn offer(&mut self, score: f32, row: usize, step: usize) {
        if score > self.score {
            *self = Self { score, row, step };
        }
    }
}

#[cfg(test)]
mod tests {
    use beat_core::Scale;
    use proptest::prelude::*;

    use super::*;

    /// The score of going from a beat at one tempo to the next, without and with a cut.
    fn links(lattice: &Lattice, from: usize, step: usize, to: usize) -> [f32; 2] {
        let tempo = &lattice.tempi[from];
        let tap = tempo
            .taps
            .get(tempo.reach.wrapping_sub(step))
            .unwrap_or(&f32::NEG_INFINITY);
        let cut = if lattice.cut_steps.contains(&step) {
            -lattice.cut
        } else {
            f32::NEG_INFINITY
        };
        [tap - lattice.change * from.abs_diff(to) as f32, cut]
    }

    /// The best score of any path that follows a beat in row 0, trying every link.
    fn plain_best(lattice: &Lattice, gains: &[f32]) -> f32 {
        let rows = lattice.tempi.len();
        let mut scores = vec![vec![f32::NEG_INFINITY; rows]; gains.len() + 1];
        scores[0][0] = 0.0;
        for (frame, gain) in (1..).zip(gains) {
            for (to, tempo) in lattice.tempi.iter().enumerate() {
                let mut entry = f32::NEG_INFINITY;
                for step in 1..=lattice.cut_steps.end.min(frame) {
                    for (from, score) in scores[frame - step].iter().enumerate() {
                        let [steady, cut] = links(lattice, from, step, to);
                        entry = entry.max(score + steady.max(cut));
                    }
                }
                scores[frame][to] = entry + gain * tempo.weight + tempo.bias;
            }
        }
        let last = |row: usize| {
            scores
                .iter()
                .rev()
                .take(lattice.tempi[row].reach)
                .map(move |frame| frame[row])
        };
        (0..rows).flat_map(last).fold(f32::NEG_INFINITY, f32::max)
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(24))]

        #[test]
        fn the_sweeps_find_the_best_path(seed: u64, frames in 0..700_usize, slowest in 110.0..400.0, span in 1.0..1.6) {
            let mut rng = fastrand::Rng::with_seed(seed);
            let gains: Vec<f32> = (0..frames).map(|_| 30.0 * rng.f32().powi(20) - 2.0).collect();
            let lattice = Lattice::new([slowest, slowest * span], &Tuning::of(Scale::Salience));
            let start = Node { frame: 0, period: 0.0, cut: false };
            let course = Course { after: Some(start), gains: &gains, anchors: &[] };

            let (mut score, mut frame, mut row) = (0.0, 0, 0);
            for node in lattice.best_path(&course, &mut Vec::new()) {
                let to = lattice.tempi.iter().position(|tempo| tempo.period == node.period).unwrap();
                score += links(&lattice, row, node.frame - frame, to)[usize::from(node.cut)];
                score += gains[node.frame - 1] * lattice.tempi[to].weight + lattice.tempi[to].bias;
                (frame, row) = (node.frame, to);
            }
            prop_assert!((score - plain_best(&lattice, &gains)).abs() < 1e-2);
        }
    }
}

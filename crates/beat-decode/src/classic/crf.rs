//! A conditional random field over beat positions.

use std::ops::Range;

use super::{
    comb_tempo::{Histogram, USUAL_BPM, smoothed},
    held::{Found, Held, Search, whole_input_decoder},
    signal::{first_best, padded, sliding_best, sliding_dot},
};

/// The spread of a step around the period, in octaves.
const SIGMA: f64 = 0.18;
/// Seconds that are solved exactly, at a cost that grows with their square.
const WHOLE: f64 = 61.0;
/// Longer input is solved in windows of this many seconds, of which the first `KEPT` count.
const WINDOW: f64 = 30.0;
const KEPT: f64 = 20.0;
/// Stands in for zero, so that some path always has a finite score.
const FLOOR: f32 = 1e-20;

/// The best beat sequence for each of the five strongest tempi, and the best of those, as madmom's
/// `CRFBeatDetectionProcessor`. 40 to 250 BPM by default.
///
/// Up to a minute is solved as a whole. Longer input keeps its one tempo, but is solved in
/// overlapping windows, so that the cost stays linear.
#[derive(Debug, Clone, Default)]
pub struct Crf {
    held: Held,
}

whole_input_decoder!(Crf, USUAL_BPM);

impl Crf {
    fn find(&self, values: &[f32], search: &Search) -> Found {
        let values = smoothed(values, search);
        let mut alternatives = Histogram::new(&values, search).tempi(search);
        let log_values: Vec<f32> = values.iter().map(|value| value.max(FLOOR).ln()).collect();
        let mut lattice = Vec::new();
        let paths = alternatives.iter().map(|tempo| {
            // Truncated as in madmom, where rounding sometimes costs a frame.
            let period = ((60.0 * search.spec.fps / tempo.bpm) as usize).max(2);
            Field::new(&values, &log_values, period).best_path(search, &mut lattice)
        });
        let Some((chosen, (_, frames))) = first_best(paths) else {
            return Found::default();
        };
        alternatives[..=chosen].rotate_right(1);
        Found {
            frames,
            alternatives,
        }
    }
}

/// The scores of beats and steps at one period.
struct Field<'a> {
    period: usize,
    /// The log weight of each step, from the longest, `2 * period - 1`, down.
    steps: Vec<f32>,
    /// The score of the last beat, at each frame.
    last: &'a [f32],
    /// The score of any other beat, which includes the evidence for a next one.
    inner: Vec<f32>,
}

impl<'a> Field<'a> {
    fn new(values: &[f32], log_values: &'a [f32], period: usize) -> Self {
        // Shorter steps are less likely than e^-60.
        let shortest = period.div_ceil(4);
        let density =
            |step: usize| (-0.5 * ((step as f64 / period as f64).log2() / SIGMA).powi(2)).exp();
        let total: f64 = (shortest..2 * period).map(density).sum();
        let weights: Vec<f32> = (shortest..2 * period)
            .map(|step| (density(step) / total) as f32)
            .collect();
        // The faintest weights would make denormal products.
        let audible: Vec<f32> = weights
            .iter()
            .map(|&weight| if weight < FLOOR { 0.0 } else { weight })
            .collect();
        let mut inner = vec![0.0; values.len()];
        sliding_dot(
            &padded(0, values, 2 * period)[shortest..],
            &audible,
            &mut inner,
        );
        for (score, log_value) in inner.iter_mut().zip(log_values) {
            *score = score.max(FLOOR).ln() + log_value;
        }
        Self {
            period,
            steps: weights.iter().rev().map(|weight| weight.ln()).collect(),
            last: log_values,
            inner,
        }
    }

    fn longest_step(&self) -> usize {
        2 * self.period - 1
    }

    /// The mean score per beat, and the beats.
    fn best_path(&self, search: &Search, lattice: &mut Vec<f32>) -> (f64, Vec<usize>) {
        let (length, mut beats) = (self.last.len(), Vec::new());
        let (mut start, mut first_choices) = (0, self.period);
        while length - start > search.frames(WHOLE).max(8 * self.period) {
            let window = search.frames(WINDOW).max(4 * self.period);
            let path = self.solve(start..start + window, first_choices, lattice);
            let kept = path
                .partition_point(|&beat| beat < start + search.frames(KEPT))
                .clamp(1, path.len() - 1);
            beats.extend_from_slice(&path[..kept]);
            (start, first_choices) = (path[kept], 1);
        }
        beats.extend(self.solve(start..length, first_choices, lattice));
        let Some(&end) = beats.last() else {
            return (f64::NEG_INFINITY, beats);
        };
        let step_score = |pair: &[usize]| {
            self.inner[pair[0]] + self.steps[self.longest_step() - (pair[1] - pair[0])]
        };
        let steps: f64 = beats
            .windows(2)
            .map(|pair| f64::from(step_score(pair)))
            .sum();
        let score = steps + f64::from(self.last[end]) - (self.period as f64).ln();
        (score / beats.len() as f64, beats)
    }

    /// The best path of one beat per whole period in `span`, from one of its first frames.
    fn solve(
        &self,
        span: Range<usize>,
        first_choices: usize,
        lattice: &mut Vec<f32>,
    ) -> Vec<usize> {
        let (count, longest) = (
            (span.len() + self.period - first_choices) / self.period,
            self.longest_step(),
        );
        if count == 0 {
            return Vec::new();
        }
        // Row k holds the best score with beat k at each frame, after `longest` impossible frames.
        let stride = longest + span.len();
        let shortest = longest + 1 - self.steps.len();
        lattice.clear();
        lattice.resize(count * stride, f32::NEG_INFINITY);
        for beat in 0..count {
            let reach = beat * shortest..(first_choices + beat * longest).min(span.len());
            let (earlier, row) = lattice.split_at_mut(beat * stride);
            let row = &mut row[longest..][reach.clone()];
            match beat.checked_sub(1) {
                Some(previous) => sliding_best(
                    &earlier[previous * stride + reach.start..],
                    &self.steps,
                    row,
                ),
                None => row.fill(0.0),
            }
            let scores = if beat + 1 == count {
                self.last
            } else {
                &self.inner
            };
            row.iter_mut()
                .zip(&scores[span.start + reach.start..])
                .for_each(|(to, score)| *to += score);
        }
        let mut rows = lattice.chunks_exact(stride).rev();
        let end = rows
            .next()
            .and_then(|row| first_best(&row[longest..]))
            .map(|(frame, _)| frame);
        let earlier_beat = |&frame: &usize| {
            let options = rows.next()?[frame..].iter().zip(&self.steps).rev();
            first_best(options.map(|(score, step)| score + step))
                .map(|(extra, _)| frame - shortest - extra)
        };
        let mut path: Vec<usize> = std::iter::successors(end, earlier_beat)
            .map(|frame| span.start + frame)
            .collect();
        path.reverse();
        path
    }
}

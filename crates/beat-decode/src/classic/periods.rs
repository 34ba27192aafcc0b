//! The path of the beat period (Davies and Plumbley 2007; Stark, Davies and Plumbley 2009).

use super::{
    held::Search,
    signal::{above_local_mean, autocorrelation, first_best, sliding_best},
};

/// Seconds between estimates, each made from four times as many.
const HOP: f64 = 1.486;
/// Seconds on either side that an adaptive threshold averages.
const THRESHOLD_REACH: f64 = 0.093;
/// Multiples of a period that count towards it.
const COMB_TEETH: usize = 4;
/// The likeliest period, in seconds.
const RAYLEIGH_MODE: f64 = 0.5;
/// The spread of the period from one estimate to the next, in seconds.
const DRIFT: f64 = 0.025;
/// The most that a change of period costs, in nats, so that a new piece can start at any tempo.
const JUMP: f32 = 2.5;
/// The likelihood of a period without support, as a share of the best one's.
const FLOOR: f32 = 1e-4;

/// The beat period at every frame.
pub(super) struct Periods {
    hop: usize,
    path: Vec<usize>,
}

impl Periods {
    pub fn new(values: &[f32], search: &Search) -> Self {
        let onsets = above_local_mean(values, search.frames(THRESHOLD_REACH).max(1));
        let hop = search.frames(HOP);
        let window = (4 * hop)
            .max(COMB_TEETH * (search.longest + 1))
            .min(values.len());
        let mut likelihoods = Vec::new();
        for first in (0..values.len()).step_by(hop) {
            let start = (first + hop / 2)
                .saturating_sub(window / 2)
                .min(values.len() - window);
            push_log_likelihoods(&onsets[start..start + window], search, &mut likelihoods);
        }
        Self {
            hop,
            path: viterbi(likelihoods, search),
        }
    }

    pub fn at(&self, frame: usize) -> usize {
        self.path[frame / self.hop]
    }
}

/// Appends the evidence for each period searched, from a comb over the autocorrelation.
fn push_log_likelihoods(onsets: &[f32], search: &Search, out: &mut Vec<f32>) {
    let reach = search.frames(THRESHOLD_REACH).max(1);
    let correlation = autocorrelation(onsets, COMB_TEETH * (search.longest + reach + 1));
    let score = |period: usize| {
        let tooth = |n: usize| {
            correlation[n * period + 1 - n..n * period + n]
                .iter()
                .sum::<f32>()
                / (2 * n - 1) as f32
        };
        let ratio = period as f64 / (RAYLEIGH_MODE * search.spec.fps);
        (1..=COMB_TEETH).map(tooth).sum::<f32>()
            * (ratio * (-0.5 * ratio * ratio).exp().max(1e-3)) as f32
    };
    let first = search.shortest.saturating_sub(reach).max(1);
    let scores: Vec<f32> = (first..=search.longest + reach).map(score).collect();
    let scores =
        &above_local_mean(&scores, reach)[search.shortest - first..=search.longest - first];
    let top = scores.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
    out.extend(scores.iter().map(|score| (score / top + FLOOR).ln()));
}

/// The likeliest period at each estimate. `scores` starts as their log likelihoods.
fn viterbi(mut scores: Vec<f32>, search: &Search) -> Vec<usize> {
    let states = search.longest + 1 - search.shortest;
    let sigma = (DRIFT * search.spec.fps) as f32;
    let reach = ((2.0 * JUMP).sqrt() * sigma) as usize;
    let moves: Vec<f32> = (0..=2 * reach)
        .map(|to| -0.5 * (to.abs_diff(reach) as f32 / sigma).powi(2))
        .collect();
    let mut previous = vec![f32::NEG_INFINITY; states + 2 * reach];
    let mut arrivals = vec![0.0; states];
    for row in scores.chunks_exact_mut(states) {
        row.iter_mut()
            .zip(&arrivals)
            .for_each(|(score, arrival)| *score += arrival);
        // Scores stay near 0, where f32 is precise, however long the input.
        let top = row.iter().copied().fold(f32::NEG_INFINITY, f32::max);
        row.iter_mut().for_each(|score| *score -= top);
        previous[reach..reach + states].copy_from_slice(row);
        sliding_best(&previous, &moves, &mut arrivals);
        arrivals
            .iter_mut()
            .for_each(|arrival| *arrival = arrival.max(-JUMP));
    }
    let mut next: Option<usize> = None;
    let backwards = scores.chunks_exact(states).rev().filter_map(|row| {
        let move_from = |state: usize| {
            next.map_or(0.0, |next| {
                moves
                    .get(reach + state.abs_diff(next))
                    .copied()
                    .unwrap_or(-JUMP)
            })
        };
        next = first_best(
            row.iter()
                .enumerate()
                .map(|(state, score)| score + move_from(state)),
        )
        .map(|best| best.0);
        next.map(|state| search.shortest + state)
    });
    let mut path: Vec<usize> = backwards.collect();
    path.reverse();
    path
}

//! Competing hypotheses of period and phase (Oliveira et al. 2010, 2012). Times are in frames.

use super::{
    held::Search,
    signal::{autocorrelation, first_best, peaks},
};

/// The error within which a beat counts as hit, in seconds.
const INNER_WINDOW: f64 = 0.0464;
/// How far an agent looks before and after its prediction, in periods.
const LOOK_BEFORE: f64 = 0.2;
const LOOK_AFTER: f64 = 0.4;
/// The share of a hit's error that period and phase follow.
const CORRECTION: f64 = 0.25;
/// A beat scores in proportion to this power of its period. IBT's 1 makes a tie between a steady
/// pulse and every second beat of it.
const PERIOD_WEIGHT: f64 = 0.75;
const INHERITANCE: f64 = 0.9;
const MOST_MISSES: u8 = 8;
/// An agent dies this share of the best score behind it.
const MOST_BEHIND: f64 = 0.8;
/// Agents this close in period, and twice this in phase, are the same. In seconds.
const SAME: f64 = 0.0116;
const MOST_AGENTS: usize = 30;
const FIRST_PERIODS: usize = 6;
const FIRST_PHASES: usize = 30;
const FALLBACK_BPM: [f64; 11] = [
    120.0, 60.0, 240.0, 100.0, 160.0, 200.0, 80.0, 140.0, 180.0, 220.0, 150.0,
];

/// The latest activations, from frame `start` on.
#[derive(Debug, Clone, Copy)]
pub(super) struct Recent<'a> {
    pub start: usize,
    pub values: &'a [f32],
}

impl Recent<'_> {
    pub fn end(&self) -> usize {
        self.start + self.values.len()
    }
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Agent {
    pub period: f64,
    /// The predicted beat that is yet to be judged.
    pub next: f64,
    pub score: f64,
    /// The recent share of predictions that were hits.
    pub hit_rate: f32,
    misses: u8,
    /// Its latest entry in the pool's history.
    last_beat: Option<usize>,
}

impl Agent {
    fn new(period: f64, next: f64) -> Self {
        Self {
            period,
            next,
            score: 0.0,
            hit_rate: 0.5,
            misses: 0,
            last_beat: None,
        }
    }

    /// The last frame that judges the prediction.
    fn due(&self) -> usize {
        (self.next + LOOK_AFTER * self.period) as usize + 1
    }

    fn advanced(mut self, period_shift: f64, phase_shift: f64, search: &Search) -> Self {
        if (search.shortest as f64..=search.longest as f64).contains(&(self.period + period_shift))
        {
            self.period += period_shift;
        }
        self.next += (self.period + phase_shift).max(1.0);
        self
    }

    /// Scores the prediction against the nearby maximum. Returns the error, and whether it is a hit.
    fn judge(&mut self, recent: Recent, search: &Search) -> (f64, bool) {
        let end = (self.due() + 1).min(recent.end());
        let first = ((self.next - LOOK_BEFORE * self.period) as usize).clamp(recent.start, end);
        let (error, peak) =
            match first_best(&recent.values[first - recent.start..end - recent.start]) {
                Some((offset, &peak)) if peak > 0.0 => {
                    ((first + offset) as f64 - self.next, f64::from(peak))
                }
                _ => (0.0, 0.0),
            };
        let hit = error.abs() <= (INNER_WINDOW * search.spec.fps).max(1.0);
        let miss = error.abs() / (LOOK_AFTER * self.period + 1.0);
        self.score += (f64::from(hit) - miss)
            * peak
            * (self.period / search.longest as f64).powf(PERIOD_WEIGHT);
        self.misses = if hit {
            0
        } else {
            self.misses.saturating_add(1)
        };
        self.hit_rate += 0.2 * (f32::from(hit && peak > 0.0) - self.hit_rate);
        (error, hit)
    }

    /// The score of following the activations alone, without children.
    fn trial(mut self, window: Recent, search: &Search) -> f64 {
        while self.due() < window.end() {
            let (error, hit) = self.judge(window, search);
            let shift = if hit { CORRECTION * error } else { 0.0 };
            self = self.advanced(shift, shift, search);
        }
        self.score
    }
}

#[derive(Debug, Clone)]
pub(super) struct Pool {
    /// Never empty, and the best is first.
    agents: Vec<Agent>,
    /// Each beat with the entry before it; `None` where no one will ask for past beats.
    history: Option<Vec<(usize, Option<usize>)>>,
    next_due: usize,
}

impl Pool {
    /// Agents at the start of `window`, for the periods and phases that fit it best.
    pub fn induce(window: Recent, search: &Search, keep_history: bool) -> Self {
        let onsets = peaks(window.values);
        let best_phase = |period: f64| {
            let agents = onsets.iter().take(FIRST_PHASES).map(|&onset| {
                let agent = Agent::new(period, window.start as f64 + onset as f64 % period);
                Agent {
                    score: agent.trial(window, search),
                    ..agent
                }
            });
            agents
                .max_by(|a, b| a.score.total_cmp(&b.score))
                .unwrap_or(Agent::new(period, window.start as f64))
        };
        let mut agents: Vec<Agent> = first_periods(window.values, search)
            .into_iter()
            .map(best_phase)
            .collect();
        let support = |agent: &Agent| -> f64 {
            agents
                .iter()
                .map(|other| kinship(agent.period, other.period) * other.score)
                .sum()
        };
        let supports: Vec<f64> = agents.iter().map(support).collect();
        let top_score = agents.iter().map(|agent| agent.score).fold(0.0, f64::max);
        let top_support = supports.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
        for (agent, support) in agents.iter_mut().zip(supports) {
            agent.score = top_score * support / top_support;
        }
        let mut pool = Self {
            agents,
            history: keep_history.then(Vec::new),
            next_due: 0,
        };
        pool.cull(search);
        pool
    }

    pub fn best(&self) -> &Agent {
        &self.agents[0]
    }

    /// Judges every prediction whose window has passed.
    pub fn catch_up(&mut self, recent: Recent, search: &Search) {
        while self.next_due < recent.end() {
            for index in 0..self.agents.len() {
                if self.agents[index].due() <= self.next_due {
                    self.judge(index, recent, search);
                }
            }
            self.cull(search);
        }
    }

    /// The best agent's beats, with the one that it now predicts.
    pub fn best_beats(&self) -> Vec<usize> {
        let history = self.history.as_deref().unwrap_or_default();
        let entries = std::iter::successors(self.best().last_beat, |&entry| history[entry].1);
        let mut beats: Vec<usize> = entries.map(|entry| history[entry].0).collect();
        beats.reverse();
        beats.push(self.best().next.round() as usize);
        beats
    }

    fn judge(&mut self, index: usize, recent: Recent, search: &Search) {
        let mut agent = self.agents[index];
        let (error, hit) = agent.judge(recent, search);
        if let Some(history) = &mut self.history {
            let beat = agent.next + if hit { error } else { 0.0 };
            history.push((beat.round() as usize, agent.last_beat));
            agent.last_beat = Some(history.len() - 1);
        }
        let shift = if hit { CORRECTION * error } else { 0.0 };
        self.agents[index] = agent.advanced(shift, shift, search);
        if !hit {
            let score = (agent.score * INHERITANCE).min(agent.score / INHERITANCE);
            let child = Agent {
                score,
                misses: 0,
                ..agent
            };
            let shifts = [(error, error), (0.0, error), (error / 2.0, error / 2.0)];
            self.agents
                .extend(shifts.map(|(period, phase)| child.advanced(period, phase, search)));
        }
    }

    /// Ranks the agents, and removes the lost, the hopeless, the redundant and the surplus.
    fn cull(&mut self, search: &Search) {
        if self.agents.iter().any(|agent| agent.misses < MOST_MISSES) {
            self.agents.retain(|agent| agent.misses < MOST_MISSES);
        }
        self.agents.sort_by(|a, b| b.score.total_cmp(&a.score));
        let (best, same) = (self.best().score, SAME * search.spec.fps);
        let mut kept = 1;
        for index in 1..self.agents.len() {
            let agent = self.agents[index];
            let twin = |other: &Agent| {
                (other.period - agent.period).abs() <= same
                    && (other.next - agent.next).abs() <= 2.0 * same
            };
            if best - agent.score <= MOST_BEHIND * best.abs()
                && !self.agents[..kept].iter().any(twin)
            {
                self.agents[kept] = agent;
                kept += 1;
            }
        }
        self.agents.truncate(kept.min(MOST_AGENTS));
        self.next_due = self
            .agents
            .iter()
            .map(Agent::due)
            .min()
            .unwrap_or(usize::MAX);
    }
}

/// The highest peaks of the autocorrelation, or common tempi where it has none. Never empty.
fn first_periods(values: &[f32], search: &Search) -> Vec<f64> {
    let correlation = autocorrelation(values, search.longest + 2);
    let range = search.shortest as f64..=search.longest as f64;
    let searched = &correlation[search.shortest..=search.longest];
    let rms = (searched
        .iter()
        .map(|&value| f64::from(value).powi(2))
        .sum::<f64>()
        / searched.len() as f64)
        .sqrt();
    let high = peaks(&correlation)
        .into_iter()
        .filter(|&lag| f64::from(correlation[lag]) > 0.75 * rms);
    let found: Vec<f64> = high.map(|lag| lag as f64).collect();
    let common = FALLBACK_BPM.map(|bpm| 60.0 * search.spec.fps / bpm);
    let in_range = |periods: &[f64]| -> Vec<f64> {
        periods
            .iter()
            .copied()
            .filter(|period| range.contains(period))
            .take(FIRST_PERIODS)
            .collect()
    };
    let choices = [in_range(&found), in_range(&common)];
    choices
        .into_iter()
        .find(|periods| !periods.is_empty())
        .unwrap_or(vec![search.longest as f64])
}

/// How much one period's score counts for another: most for itself, then for simple ratios.
fn kinship(period: f64, other: f64) -> f64 {
    let ratio = (period / other).max(other / period);
    match ratio.round() {
        _ if period == other => 10.0,
        whole if (ratio - whole).abs() > 0.15 => 0.0,
        whole @ 2.0..=4.0 => 6.0 - whole,
        5.0..=8.0 => 1.0,
        _ => 0.0,
    }
}

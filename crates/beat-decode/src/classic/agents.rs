//! The two decoders built on a pool of agents.

use std::collections::VecDeque;

use beat_core::{
    Activation, Beat, Decoder, Error, Hints, Lookahead, Pulse, Result, Scale, Spec, Summary,
};

use super::{
    held::{Found, Held, SILENCE, Search, whole_input_decoder},
    pool::{Pool, Recent},
    signal::{hamming, smooth},
};
use crate::bpm;

/// Seconds of activations that new agents are drawn from.
const INDUCTION: f64 = 5.0;
/// Seconds on either side that are smoothed over: a low-pass filter near 12 Hz.
const SMOOTHING: f64 = 0.03;
/// A beat this soon after the last, in periods, is skipped.
const REFRACTORY: f64 = 0.6;
/// Recovery starts when the best score grows by less than this share in a second.
const STALLED: f64 = 0.03;
/// Periods of silence after which no more beats are predicted.
const PATIENCE: f64 = 2.5;
/// The most beats that a causal summary is made from, so that memory is bounded.
const SUMMARISED: usize = 4096;

/// IBT: agents compete to explain the activations, and the final winner's beats are the output.
/// 50 to 250 BPM by default.
#[derive(Debug, Clone, Default)]
pub struct Agents {
    held: Held,
    recovery: bool,
}

whole_input_decoder!(Agents, [50.0, 250.0]);

impl Agents {
    /// Starts afresh whenever the best score stalls, which suits input of several pieces.
    #[must_use]
    pub fn with_recovery(self) -> Self {
        Self {
            recovery: true,
            ..self
        }
    }

    fn find(&self, raw: &[f32], search: &Search) -> Found {
        let values = smooth(raw, &smoothing(search));
        let mut beats: Vec<usize> = Vec::new();
        let mut from = 0;
        while let Some(silent) = raw[from..].iter().position(|&value| value > SILENCE) {
            let start = from.max((from + silent).saturating_sub(search.shortest));
            let until = |end: usize| Recent {
                start,
                values: &values[start..end],
            };
            let mut end = (start + induction(search)).min(values.len());
            let (mut pool, mut monitor) =
                (Pool::induce(until(end), search, true), Monitor::default());
            pool.catch_up(until(end), search);
            while end < values.len() && !(self.recovery && monitor.stalls(&pool)) {
                end = (end + search.frames(1.0)).min(values.len());
                pool.catch_up(until(end), search);
            }
            // A stall is noticed late, and a short rest is too little to start afresh on.
            from = if values.len() - end < induction(search) {
                values.len()
            } else {
                end - search.frames(1.0)
            };
            pool.catch_up(until(end.max(from)), search);
            let earliest = beats
                .last()
                .map_or(0, |last| last + (REFRACTORY * pool.best().period) as usize);
            beats.extend(
                pool.best_beats()
                    .into_iter()
                    .filter(|beat| (earliest..from).contains(beat)),
            );
        }
        beats.dedup_by(|later, earlier| later <= earlier);
        beats.into()
    }
}

/// IBT as it runs live: after 5 s of listening, the leading agent's predictions are the output.
/// 81 to 160 BPM by default, an octave, so that the lead cannot jump between levels.
#[derive(Debug, Clone, Default)]
pub struct CausalAgents {
    search: Option<Search>,
    recovery: bool,
    smoothing: Vec<f32>,
    state: Listening,
}

#[derive(Debug, Clone, Default)]
struct Listening {
    frames: usize,
    raw: VecDeque<f32>,
    /// Ends at the latest frame, and lags it by half the smoothing window.
    smoothed: Vec<f32>,
    loudest: f32,
    last_sound: Option<usize>,
    /// The frame from which the next pool is drawn.
    induction_start: Option<usize>,
    pool: Option<Pool>,
    monitor: Monitor,
    beats: VecDeque<f64>,
}

impl CausalAgents {
    /// Starts afresh whenever the best score stalls, which suits input of several pieces.
    #[must_use]
    pub fn with_recovery(self) -> Self {
        Self {
            recovery: true,
            ..self
        }
    }
}

impl Listening {
    fn hear(&mut self, value: f32, smoothing: &[f32], search: &Search) {
        self.loudest = if search.spec.scale == Scale::Salience {
            self.loudest.max(value)
        } else {
            1.0
        };
        if value > SILENCE * self.loudest {
            self.last_sound = Some(self.frames);
            if self.pool.is_none() {
                self.induction_start.get_or_insert(self.frames);
            }
        }
        self.raw.push_front(value);
        self.raw.truncate(smoothing.len());
        if self.smoothed.len() == 2 * induction(search) {
            self.smoothed.drain(..induction(search));
        }
        self.smoothed.push(
            self.raw
                .iter()
                .zip(smoothing)
                .map(|(value, weight)| value * weight)
                .sum(),
        );
        self.frames += 1;
    }

    fn update_pool(&mut self, recovery: bool, search: &Search) {
        let recent = Recent {
            start: self.frames - self.smoothed.len(),
            values: &self.smoothed,
        };
        if let Some(start) = self
            .induction_start
            .take_if(|start| self.frames - *start >= induction(search))
        {
            let window = Recent {
                start,
                values: &recent.values[start - recent.start..],
            };
            let sounded = self
                .last_sound
                .is_some_and(|last| last >= start + search.shortest);
            self.pool = sounded.then(|| Pool::induce(window, search, false));
            self.monitor = Monitor::default();
        }
        let Some(pool) = &mut self.pool else { return };
        pool.catch_up(recent, search);
        if recovery && self.frames.is_multiple_of(search.frames(1.0)) && self.monitor.stalls(pool) {
            self.induction_start.get_or_insert(self.frames);
        }
    }

    /// The leader's period, the frames since its last predicted beat, and its hit rate.
    fn leader(&self, smoothing: &[f32]) -> Option<(f64, f64, f32)> {
        let (agent, now) = (self.pool.as_ref()?.best(), self.frames - 1);
        let elapsed = ((now + smoothing.len() / 2) as f64 - agent.next).rem_euclid(agent.period);
        let sounding = (now - self.last_sound?) as f64 <= PATIENCE * agent.period;
        sounding.then_some((agent.period, elapsed, agent.hit_rate))
    }
}

impl Decoder for CausalAgents {
    fn prepare(&mut self, spec: &Spec, hints: &Hints) -> Result<()> {
        self.reset();
        self.search = None;
        self.smoothing = smoothing(self.search.insert(Search::new(spec, hints, [81.0, 160.0])?));
        Ok(())
    }

    fn push(&mut self, activations: &[Activation], out: &mut Vec<Beat>) -> Result<()> {
        let (search, state) = (
            self.search.as_ref().ok_or(Error::Unprepared)?,
            &mut self.state,
        );
        search
            .spec
            .check_activations(state.frames as u64, activations)?;
        for activation in activations {
            state.hear(activation.beat, &self.smoothing, search);
            state.update_pool(self.recovery, search);
            let Some((period, elapsed @ ..1.0, _)) = state.leader(&self.smoothing) else {
                continue;
            };
            let time = search.spec.time_of((state.frames - 1) as f64 - elapsed);
            if state
                .beats
                .back()
                .is_none_or(|last| (time - last) * search.spec.fps >= REFRACTORY * period)
            {
                if state.beats.len() == SUMMARISED {
                    state.beats.pop_front();
                }
                state.beats.push_back(time);
                out.push(Beat::at(time));
            }
        }
        Ok(())
    }

    fn finish(&mut self, _out: &mut Vec<Beat>) -> Result<Summary> {
        self.search.as_ref().ok_or(Error::Unprepared)?;
        Ok(Summary {
            bpm: bpm(self.state.beats.make_contiguous()),
            ..Summary::default()
        })
    }

    fn reset(&mut self) {
        self.state = Listening::default();
    }

    fn lookahead(&self) -> Lookahead {
        Lookahead::Seconds(
            self.search
                .as_ref()
                .map_or(0.0, |search| search.spec.fps.recip()),
        )
    }

    fn pulse(&self) -> Option<Pulse> {
        let (search, (period, elapsed, confidence)) =
            (self.search.as_ref()?, self.state.leader(&self.smoothing)?);
        let now = (self.state.frames - 1) as f64;
        Some(Pulse {
            time: search.spec.time_of(now),
            bpm: search.bpm(period),
            phase: ((elapsed / period) as f32).fract(),
            position: None,
            confidence,
            next: Beat::at(search.spec.time_of(now + period - elapsed)),
        })
    }
}

/// Watches the best score, once a second.
#[derive(Debug, Clone, Default)]
struct Monitor {
    /// The last four, the newest first.
    scores: VecDeque<f64>,
}

impl Monitor {
    /// Whether the score's mean over three seconds has all but stopped growing.
    fn stalls(&mut self, pool: &Pool) -> bool {
        self.scores.push_front(pool.best().score);
        self.scores.truncate(4);
        let growth = self.scores.get(3).map(|oldest| self.scores[0] - oldest);
        growth
            .is_some_and(|growth| growth < STALLED * self.scores.iter().take(3).sum::<f64>().abs())
    }
}

fn induction(search: &Search) -> usize {
    search.frames(INDUCTION).max(3 * search.longest)
}

/// An odd window whose weights sum to 1.
fn smoothing(search: &Search) -> Vec<f32> {
    let window = hamming(2 * search.frames(SMOOTHING) + 1);
    let total: f32 = window.iter().sum();
    window.iter().map(|weight| weight / total).collect()
}

//! Tempo and the next beat, from the beats given out so far, in constant memory.

use std::num::NonZeroU8;

use beat_core::{Beat, Hints, Pulse, Summary};

/// The most beats that the tempo is fitted to.
const RUN: usize = 16;
/// A beat further than this share of a period from its prediction starts a new run.
const OFF_COURSE: f64 = 0.12;
/// Periods after the last beat at which the next one has been missed.
const OVERDUE: f64 = 1.25;
const BINS_PER_OCTAVE: f64 = 24.0;
/// Six octaves hold every tempo of [`Hints::BPM`].
const BINS: usize = 6 * BINS_PER_OCTAVE as usize;
/// Bins on either side of the commonest interval that count as the same tempo.
const SAME_TEMPO: usize = 4;

/// The pulse at another time, earlier or later, if its tempo and metre hold.
///
/// A renderer can use it to find the phase at the moment that its picture will be shown.
pub fn extrapolate(pulse: &Pulse, time: f64) -> Pulse {
    let period = 60.0 / pulse.bpm;
    // The margin keeps rounding from putting the next beat at, or before, `time`.
    let beats = (time - pulse.next.time) / period + 1e-6;
    let position = |steps: f64| {
        let (from, length) = pulse.next.position.zip(pulse.next.beats_per_bar)?;
        let index = (f64::from(from.get() - 1) + steps).rem_euclid(length.get().into());
        NonZeroU8::new(index as u8 + 1)
    };
    let mut next = pulse.next;
    next.time += (beats.floor() + 1.0) * period;
    next.position = position(beats.floor() + 1.0);
    Pulse {
        time,
        phase: ((beats - beats.floor()) as f32).min(1f32.next_down()),
        position: position(beats.floor()),
        next,
        ..*pulse
    }
}

#[derive(Debug, Clone, Copy, Default)]
struct Sum {
    count: u64,
    total: f64,
}

impl Sum {
    fn add(&mut self, value: f64) {
        self.count += 1;
        self.total += value;
    }

    fn merge(self, other: &Self) -> Self {
        Self {
            count: self.count + other.count,
            total: self.total + other.total,
        }
    }

    fn mean(self) -> Option<f64> {
        (self.count > 0).then(|| self.total / self.count as f64)
    }
}

#[derive(Debug, Clone)]
pub(super) struct Clock {
    /// The latest beat, moved onto the line through the run.
    anchor: Option<Beat>,
    period: f64,
    /// Times of the latest evenly spaced beats, newest first.
    run: [f64; RUN],
    run_length: usize,
    intervals: [Sum; BINS],
    confidence: Sum,
}

impl Default for Clock {
    fn default() -> Self {
        Self {
            anchor: None,
            period: 0.0,
            run: [0.0; RUN],
            run_length: 0,
            intervals: [Sum::default(); BINS],
            confidence: Sum::default(),
        }
    }
}

impl Clock {
    /// Notes a beat that was given out. `period` is the decoder's own, rougher estimate.
    pub fn tick(&mut self, beat: Beat, period: f64) {
        if self.confidence.count > 0 {
            let interval = beat.time - self.run[0];
            let bin = (interval * Hints::BPM.end() / 60.0).log2() * BINS_PER_OCTAVE;
            if let Some(sum) = self.intervals.get_mut(bin as usize) {
                sum.add(interval);
            }
        }
        self.confidence.add(beat.confidence.unwrap_or(0.0).into());

        let on_course = self.anchor.is_some_and(|anchor| {
            (beat.time - anchor.time - self.period).abs() < OFF_COURSE * self.period
        });
        self.run.rotate_right(1);
        self.run[0] = beat.time;
        self.run_length = if on_course {
            RUN.min(self.run_length + 1)
        } else {
            1
        };
        let (time, period) = self.fit().unwrap_or((beat.time, period));
        let mut anchor = beat;
        anchor.time = time;
        (self.anchor, self.period) = (Some(anchor), period);
    }

    /// Counts on from a beat that a listener gave.
    pub fn restart(&mut self, beat: Beat, period: f64) {
        (self.anchor, self.period, self.run_length) = (Some(beat), period, 0);
    }

    /// The newest beat's time and the period, by least squares with more weight on newer beats.
    fn fit(&self) -> Option<(f64, f64)> {
        const FADE: f32 = 0.75;
        if self.run_length < 3 {
            return None;
        }
        let (mut weight, mut sums) = (1.0, [0.0; 5]);
        for (age, time) in self.run[..self.run_length].iter().enumerate() {
            let (x, y) = (age as f64, self.run[0] - time);
            for (sum, term) in sums.iter_mut().zip([1.0, x, y, x * x, x * y]) {
                *sum += weight * term;
            }
            weight *= f64::from(FADE);
        }
        let [n, x, y, xx, xy] = sums;
        let period = (n * xy - x * y) / (n * xx - x * x);
        Some((self.run[0] - (y - period * x) / n, period))
    }

    /// The pulse at `now`, given that beats are known up to `decided`.
    pub fn pulse(&self, now: f64, decided: f64) -> Option<Pulse> {
        let anchor = self.anchor?;
        if decided - anchor.time > OVERDUE * self.period {
            return None;
        }
        let just_before = Pulse {
            time: anchor.time,
            bpm: 60.0 / self.period,
            phase: 0.0,
            position: None,
            confidence: anchor.confidence.unwrap_or(0.0),
            next: anchor,
        };
        Some(extrapolate(&just_before, now.max(anchor.time)))
    }

    /// The tempo that lasted longest, and the mean confidence.
    pub fn summary(&self) -> Summary {
        let usual = self
            .intervals
            .windows(2 * SAME_TEMPO + 1)
            .map(|bins| bins.iter().fold(Sum::default(), Sum::merge))
            .max_by(|a, b| a.total.total_cmp(&b.total));
        Summary {
            bpm: usual.and_then(Sum::mean).map(|interval| 60.0 / interval),
            alternatives: Vec::new(),
            confidence: Some(self.confidence.mean().unwrap_or(0.0) as f32),
        }
    }
}

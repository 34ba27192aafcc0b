//! BeatNet's cascade of particle filters (Heydari, Cwitkowitz and Duan 2021).

use std::ops::RangeInclusive;

use beat_core::{Activation, Beat, Decoder, Error, Hints, Lookahead, Pulse, Result, Spec, Summary};

use super::{clock::Clock, evidence::Probabilities, search::Search};

const BEAT_PARTICLES: usize = 1500;
const BAR_PARTICLES: usize = 250;
/// How steeply the chance of a tempo change falls with its size.
const TEMPO_STIFFNESS: f32 = 60.0;
const METRE_STAYS: f32 = 0.9;
/// The weight of a particle that is not on a beat.
const OFF_BEAT: f32 = 0.03;
/// Weaker activations are ignored.
const GATE: f32 = 0.4;
/// Stronger activations start new particles, in case all have lost the beat or the bar.
const SURE_BEAT: f32 = 0.8;
const SURE_DOWNBEAT: f32 = 0.7;
/// Seconds into a beat during which it may be given out.
const BEAT_ZONE: f64 = 0.08;
/// No beat is given out sooner than this share of a period after the last.
const REFRACTORY: f64 = 0.4;

/// BeatNet's decoder: one particle filter for the beat, and a second that counts the bar.
///
/// It follows the published method, but keeps the number of particles fixed, and gives the same
/// beats for the same seed. Each beat is given out in its own frame. It searches 55 to 215 BPM and
/// bars of 2, 3 and 4 unless the hints say otherwise, and takes neither anchors, a level nor taps.
/// After [`Decoder::prepare`] it never allocates.
#[derive(Debug, Clone, Default)]
pub struct Particles {
    seed: u64,
    state: Option<Box<State>>,
}

impl Particles {
    /// A decoder whose random draws follow from `seed`. The default seed is 0.
    pub fn new(seed: u64) -> Self {
        Self { seed, state: None }
    }
}

impl Decoder for Particles {
    fn prepare(&mut self, spec: &Spec, hints: &Hints) -> Result<()> {
        self.state = None;
        let search = Search::new(spec, hints, &[2, 3, 4])?;
        let interval = |bpm: f64| (60.0 * spec.fps / bpm).round_ties_even() as u16;
        let intervals = interval(search.max_bpm)..=interval(search.min_bpm);
        self.state = Some(Box::new(State {
            spec: spec.clone(),
            beats: Cloud::new(BEAT_PARTICLES, intervals.len()),
            bars: Cloud::new(BAR_PARTICLES, search.metres.len()),
            intervals,
            metres: search.metres,
            probabilities: Probabilities::new(spec),
            random: Random(0),
            clock: Clock::default(),
            frames: 0,
            last: None,
        }));
        self.reset();
        Ok(())
    }

    fn push(&mut self, activations: &[Activation], out: &mut Vec<Beat>) -> Result<()> {
        let state = self.state.as_mut().ok_or(Error::Unprepared)?;
        state.spec.check_activations(state.frames, activations)?;
        for &activation in activations {
            out.extend(state.step(activation));
        }
        Ok(())
    }

    fn finish(&mut self, _: &mut Vec<Beat>) -> Result<Summary> {
        Ok(self
            .state
            .as_ref()
            .ok_or(Error::Unprepared)?
            .clock
            .summary())
    }

    fn reset(&mut self) {
        let Some(state) = &mut self.state else { return };
        state.random = Random(self.seed);
        state.probabilities.reset();
        (state.clock, state.frames, state.last) = (Clock::default(), 0, None);
        let (shortest, longest) = state.intervals.clone().into_inner();
        state
            .beats
            .scatter(&mut state.random, longest, |length| length >= shortest);
        if let Some(&longest) = state.metres.last() {
            let allowed = |length| state.metres.contains(&(length as u8));
            state
                .bars
                .scatter(&mut state.random, longest.into(), allowed);
        }
    }

    fn lookahead(&self) -> Lookahead {
        Lookahead::Seconds(0.0)
    }

    fn pulse(&self) -> Option<Pulse> {
        let state = self.state.as_ref()?;
        let now = state.spec.time_of(state.frames.saturating_sub(1) as f64);
        state.clock.pulse(now, now)
    }
}

#[derive(Debug, Clone)]
struct State {
    spec: Spec,
    /// Frames to a beat.
    intervals: RangeInclusive<u16>,
    metres: Vec<u8>,
    probabilities: Probabilities,
    random: Random,
    beats: Cloud,
    bars: Cloud,
    clock: Clock,
    frames: u64,
    last: Option<Beat>,
}

impl State {
    fn step(&mut self, activation: Activation) -> Option<Beat> {
        let Activation { beat, downbeat } = self.probabilities.of(activation);
        let downbeat = if self.spec.downbeats { downbeat } else { 0.0 };
        // BeatNet's network has a class for downbeats and one for the other beats.
        let other = (beat - downbeat).max(0.0);
        let found = self.decide(other, downbeat);
        self.follow_beat(other.max(downbeat));
        self.frames += 1;
        found
    }

    fn decide(&mut self, other: f32, downbeat: f32) -> Option<Beat> {
        let median = *self
            .beats
            .particles
            .select_nth_unstable(BEAT_PARTICLES / 2)
            .1;
        let time = self.spec.time_of(self.frames as f64);
        let period = f64::from(median.length()) / self.spec.fps;
        let on_beat = |particle: Particle| f64::from(particle.step()) < BEAT_ZONE * self.spec.fps;
        if !on_beat(median)
            || self
                .last
                .is_some_and(|last| time - last.time <= REFRACTORY * period)
        {
            return None;
        }
        let agreeing = self.beats.particles.iter().filter(|&&p| on_beat(p)).count();
        let mut beat = Beat::at(time).with_confidence(agreeing as f32 / BEAT_PARTICLES as f32);
        if !self.metres.is_empty() {
            let place = self.follow_bar(other, downbeat);
            let starts_bar = place.step() == 0
                && downbeat > GATE
                && !self.last.is_some_and(|last| last.is_downbeat());
            let position = if starts_bar {
                1
            } else {
                place.step().max(1) + 1
            };
            beat = beat
                .with_position(position.min(place.length()) as u8)
                .with_beats_per_bar(place.length() as u8);
        }
        (other.max(downbeat) > GATE).then(|| {
            self.clock.tick(beat, period);
            *self.last.insert(beat)
        })
    }

    fn follow_beat(&mut self, activation: f32) {
        self.beats.advance(|interval| {
            loop {
                // The difference of two geometric draws falls off as `exp(-stiffness * |change|)`.
                let scale = f32::from(interval) / TEMPO_STIFFNESS;
                let mut draw = || (-(1.0 - self.random.uniform()).ln() * scale) as u16;
                let next = (interval + draw()).wrapping_sub(draw());
                if self.intervals.contains(&next) {
                    break next;
                }
            }
        });
        if activation > SURE_BEAT {
            let skipped = self.random.below(4);
            self.beats
                .start(self.intervals.clone().skip(skipped).step_by(6));
        }
        if activation >= GATE {
            self.beats.resample(&mut self.random, activation, OFF_BEAT);
        }
    }

    /// Moves the bar's particles on by a beat, and returns the commonest.
    fn follow_bar(&mut self, other: f32, downbeat: f32) -> Particle {
        self.bars.advance(|metre| {
            if self.metres.len() == 1 || self.random.uniform() < METRE_STAYS {
                return metre;
            }
            let others = self.metres.iter().map(|&m| u16::from(m));
            let choice = self.random.below(self.metres.len() - 1);
            others.filter(|&m| m != metre).nth(choice).unwrap_or(metre)
        });
        if downbeat > SURE_DOWNBEAT {
            self.bars.start(self.metres.iter().map(|&m| m.into()));
        }
        self.bars
            .resample(&mut self.random, downbeat.max(1e-6), other.max(1e-6));
        self.bars.particles.sort_unstable();
        let runs = self.bars.particles.chunk_by(|a, b| a == b);
        runs.max_by_key(|run| run.len())
            .map_or(self.bars.particles[0], |run| run[0])
    }
}

/// A step within a cycle: a frame in a beat, or a beat in a bar. Ordered by length, then by step.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Particle(u32);

impl Particle {
    fn new(length: u16, step: u16) -> Self {
        Self(u32::from(length) << 16 | u32::from(step))
    }

    fn length(self) -> u16 {
        (self.0 >> 16) as u16
    }

    fn step(self) -> u16 {
        self.0 as u16
    }
}

#[derive(Debug, Clone)]
struct Cloud {
    size: usize,
    particles: Vec<Particle>,
    spare: Vec<Particle>,
}

impl Cloud {
    /// `size` particles, with room to start `extra` more between two resamplings.
    fn new(size: usize, extra: usize) -> Self {
        let room = vec![Particle(0); size + extra];
        Self {
            size,
            particles: room.clone(),
            spare: room,
        }
    }

    /// Spreads the particles evenly over all steps of the allowed lengths.
    fn scatter(&mut self, random: &mut Random, longest: u16, allowed: impl Fn(u16) -> bool) {
        self.particles.clear();
        while self.particles.len() < self.size {
            let mut draw = || random.below(longest.into()) as u16;
            let (length, step) = (draw() + 1, draw());
            if step < length && allowed(length) {
                self.particles.push(Particle::new(length, step));
            }
        }
    }

    fn advance(&mut self, mut next_length: impl FnMut(u16) -> u16) {
        for particle in &mut self.particles {
            particle.0 += 1;
            if particle.step() == particle.length() {
                *particle = Particle::new(next_length(particle.length()), 0);
            }
        }
    }

    fn start(&mut self, lengths: impl Iterator<Item = u16>) {
        (self.particles).extend(lengths.map(|length| Particle::new(length, 0)));
    }

    /// Stratified resampling, with one weight for particles at the start of a cycle.
    fn resample(&mut self, random: &mut Random, at_start: f32, elsewhere: f32) {
        let weight = |p: &Particle| f64::from(if p.step() == 0 { at_start } else { elsewhere });
        let stratum = self.particles.iter().map(weight).sum::<f64>() / self.size as f64;
        let (mut index, mut reached) = (0, weight(&self.particles[0]));
        self.spare.clear();
        for drawn in 0..self.size {
            let target = (drawn as f64 + f64::from(random.uniform())) * stratum;
            while reached < target && index + 1 < self.particles.len() {
                index += 1;
                reached += weight(&self.particles[index]);
            }
            self.spare.push(self.particles[index]);
        }
        std::mem::swap(&mut self.particles, &mut self.spare);
    }
}

/// SplitMix64, kept here so that a seed means the same in every release and needs no dependency.
#[derive(Debug, Clone)]
struct Random(u64);

impl Random {
    /// From 0 to below 1.
    fn uniform(&mut self) -> f32 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed >> 40) as f32 / (1 << 24) as f32
    }

    fn below(&mut self, limit: usize) -> usize {
        (f64::from(self.uniform()) * limit as f64) as usize
    }
}

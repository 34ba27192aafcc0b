//! The forward recursion: how likely a beat is in each frame near the present, given the past.

use fearless_simd::{Simd, f32x8, prelude::*};

use super::{
    evidence::Evidence,
    model::{LANES, Lanes, Model, load},
};

/// What is kept of a past frame.
#[derive(Debug, Clone, Copy)]
pub(super) struct Frame {
    /// Where its row starts.
    pub row: usize,
    /// Turns its row into probabilities given the frames up to it.
    pub normaliser: f32,
    pub evidence: Evidence,
}

#[derive(Debug, Clone)]
pub(super) struct Filter {
    /// The forward masses of past beats. A row is never rescaled, so every frame costs the same.
    pub rows: Vec<Lanes>,
    /// Newest first, as is everything here that is indexed by age.
    pub frames: Vec<Frame>,
    /// Each past row's start, and what scales it to the present.
    sources: Vec<(usize, f32)>,
    /// The probability that a past frame held a beat, by age, then by group of slots.
    pub past: Vec<Lanes>,
    /// The probability that the next beat is 1, 2, … frames from now, at those indices.
    pub future: Vec<f32>,
    /// The probability that there is no music.
    pub resting: f32,
    scratch: [Vec<Lanes>; 2],
}

impl Filter {
    /// A filter that remembers the beats of `memory` frames.
    pub fn new(model: &Model, memory: usize) -> Self {
        let length = memory.max(model.longest) + 1;
        let blank = |length| vec![[0.0; LANES]; length];
        let frame = |age| Frame {
            row: age * model.width(),
            normaliser: 1.0,
            evidence: Evidence::default(),
        };
        Self {
            rows: blank(length * model.width()),
            frames: (0..length).map(frame).collect(),
            sources: vec![(0, 0.0); model.longest + 1],
            past: blank(memory * model.groups),
            future: vec![0.0; model.longest + 1],
            resting: 1.0,
            scratch: [blank(model.width()), blank(model.width())],
        }
    }

    pub fn reset(&mut self) {
        self.rows.fill([0.0; LANES]);
        self.sources.fill((0, 0.0));
        self.past.fill([0.0; LANES]);
        self.future.fill(0.0);
        self.resting = 1.0;
    }

    #[inline(always)]
    pub fn step<S: Simd>(&mut self, simd: S, model: &Model, evidence: Evidence) {
        self.age(model);
        let arriving = std::mem::take(&mut self.future[0]);
        let [first, second] = &mut self.scratch;
        model.cross_interval(simd, &self.rows, &self.sources, first);
        model.change_tempo(simd, first, second);
        let row = &mut self.rows[self.frames[0].row..][..model.width()];
        model.change_slot(simd, &model.onward, second, row);

        for (group, row) in row.chunks_exact_mut(model.tempi.len()).enumerate() {
            let starting = load(simd, &model.slot_prior[group]) * self.resting;
            let likelihood = load(simd, &model.likelihoods(evidence, group));
            for (mass, tempo) in row.iter_mut().zip(&model.tempi) {
                let prior = load(simd, mass) + starting * tempo.start;
                (prior * likelihood * tempo.bias).store_array(mass);
            }
        }
        self.resting =
            (self.resting * model.keep_resting + arriving * model.stop) * evidence.no_music;
        self.frames[0].evidence = evidence;
        self.admit_newest(simd, model);
    }

    /// Replaces all belief by a beat in the newest frame, in `slot`, with these tempo weights.
    pub fn force<S: Simd>(&mut self, simd: S, model: &Model, slot: usize, tempi: &[f32]) {
        self.sources.fill((0, 0.0));
        self.future.fill(0.0);
        self.resting = 0.0;
        let rivals = self.past.len().min(model.shortest * model.groups);
        self.past[..rivals].fill([0.0; LANES]);
        let row = &mut self.rows[self.frames[0].row..][..model.width()];
        row.fill([0.0; LANES]);
        for (masses, weight) in row[slot / LANES * tempi.len()..].iter_mut().zip(tempi) {
            masses[slot % LANES] = *weight;
        }
        self.admit_newest(simd, model);
    }

    /// The probability that the frame of this age held a beat.
    pub fn beat_chance(&self, model: &Model, age: usize) -> f32 {
        self.slot_chances(model, age).iter().sum()
    }

    /// The same, slot by slot.
    pub fn slot_chances(&self, model: &Model, age: usize) -> &[f32] {
        &self.past[age * model.groups..][..model.groups].as_flattened()[..model.slots.len()]
    }

    /// Adds the chance of each tempo, at a beat in the frame of this age, to `out`.
    pub fn add_tempo_chances(&self, model: &Model, age: usize, out: &mut [f32]) {
        let row = &self.rows[self.frames[age].row..][..model.width()];
        let total: f32 = row.as_flattened().iter().sum();
        let scale = self.beat_chance(model, age) / total.max(f32::MIN_POSITIVE);
        for row in row.chunks_exact(out.len()) {
            for (out, masses) in out.iter_mut().zip(row) {
                *out += masses.iter().sum::<f32>() * scale;
            }
        }
    }

    /// Makes everything a frame older; the oldest row becomes the newest.
    #[inline(always)]
    fn age(&mut self, model: &Model) {
        self.frames.rotate_right(1);
        self.sources.rotate_right(1);
        self.past.rotate_right(model.groups);
        self.future.rotate_left(1);
    }

    /// Notes where the newest row's beats lead, and scales all probabilities to sum to 1.
    #[inline(always)]
    fn admit_newest<S: Simd>(&mut self, simd: S, model: &Model) {
        let start = self.frames[0].row;
        let rows = self.rows[start..].chunks_exact(model.tempi.len());
        for (row, past) in rows.zip(&mut self.past[..model.groups]) {
            let mut sum = f32x8::splat(simd, 0.0);
            for (masses, (tempo, taps)) in row.iter().zip(model.intervals()) {
                let masses = load(simd, masses);
                sum += masses;
                let mass = masses.reduce_sum();
                for (future, tap) in self.future[tempo.first..].iter_mut().zip(taps) {
                    *future += mass * tap;
                }
            }
            sum.store_array(past);
        }

        let normaliser = 1.0 / (self.resting + self.future.iter().sum::<f32>());
        // Probabilities too small to matter become zero before they can become denormal.
        let rescale = |value: &mut f32| {
            let scaled = *value * normaliser;
            *value = if scaled > 1e-24 { scaled } else { 0.0 };
        };
        self.frames[0].normaliser = normaliser;
        self.sources[0] = (start, 1.0);
        self.sources
            .iter_mut()
            .for_each(|(_, scale)| rescale(scale));
        self.future.iter_mut().for_each(rescale);
        self.resting = (self.resting * normaliser).max(1e-12);
        // A beat so recent that none can have followed is affected by later frames only through
        // the normaliser. Older ones are the smoother's to revise.
        let recent = self.past.len().min(model.shortest * model.groups);
        self.past[..recent]
            .as_flattened_mut()
            .iter_mut()
            .for_each(rescale);
    }
}

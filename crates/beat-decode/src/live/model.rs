//! The bar-pointer model, as moves from one beat to the next.
//!
//! Between beats the pointer only advances, so a state is a beat: its frame, the tempo that follows
//! it, and its slot (a bar length and a place in that bar). Slots lie along the SIMD lanes, and a
//! row holds all states of one frame, group of eight slots by group, slowest tempo first.

use fearless_simd::{Simd, f32x8, prelude::*};

use super::{evidence::Evidence, search::Search};

pub(super) const LANES: usize = 8;
pub(super) type Lanes = [f32; LANES];

/// Natural logarithm of the ratio between neighbouring tempi.
const TEMPO_STEP: f32 = 0.02;
/// The chance that the tempo moves at a beat, and the mean logarithm of the ratio if it does.
const TEMPO_CHANGE: f32 = 0.2;
const TEMPO_SPREAD: f32 = 0.02;
/// Standard deviation of an interval about its tempo: seconds, and a share of the interval.
const JITTER_SECONDS: f32 = 0.012;
const JITTER_SHARE: f32 = 0.01;
/// The tempo that listeners prefer, and the cost per second of being an octave from it.
const PREFERRED_BPM: f32 = 125.0;
const PREFERENCE: f32 = 0.5;
/// The chance at each beat that the count of the bar starts anywhere.
const BAR_JUMP: f32 = 0.004;
/// The weight of each beat of a bar whose length is odd.
const ODD_METRE: f32 = 0.98;
/// The chance at each beat that the music has stopped, and the rate per second at which any starts.
const STOP: f32 = 0.006;
const START_RATE: f32 = 2.5;

/// A place in a bar. Both numbers are 0 where bars are not tracked.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Slot {
    pub position: u8,
    pub beats_per_bar: u8,
}

#[derive(Debug, Clone)]
pub(super) struct Tempo {
    /// Frames from one beat to the next, on average.
    pub interval: f32,
    /// The fewest frames to the next beat; the chances of this and the next counts are in `taps`.
    pub first: usize,
    /// The weight of each beat at this tempo.
    pub bias: f32,
    /// The chance, per frame without music, that music starts at this tempo.
    pub start: f32,
    /// The chance of keeping this tempo, beyond what spreading gives back to it.
    stay: f32,
}

/// For each slot and each group, the chance of moving to the group's slots.
#[derive(Debug, Clone)]
pub(super) struct SlotMoves(Vec<Lanes>);

#[derive(Debug, Clone)]
pub(super) struct Model {
    pub tempi: Vec<Tempo>,
    taps: Vec<f32>,
    taps_per_tempo: usize,
    /// The fewest and the most frames between two beats.
    pub shortest: usize,
    pub longest: usize,
    /// The weight of a tempo change falls by this at each step.
    falloff: f32,
    /// The chance of changing by no step.
    spread: f32,
    pub slots: Vec<Slot>,
    pub groups: usize,
    pub slot_prior: Vec<Lanes>,
    /// From a beat's slot to the next beat's, and the transpose. Both leave out the chance to stop.
    pub onward: SlotMoves,
    pub backward: SlotMoves,
    pub stop: f32,
    /// The chance that a frame without music is followed by another.
    pub keep_resting: f32,
}

impl Model {
    pub fn new(search: &Search, fps: f64) -> Self {
        let fps = fps as f32;
        let span = (search.max_bpm / search.min_bpm).ln() as f32;
        let steps = (span / TEMPO_STEP).ceil().max(1.0);
        let falloff = (-TEMPO_STEP / TEMPO_SPREAD).exp();
        let spread = TEMPO_CHANGE * (1.0 - falloff) / (1.0 + falloff);
        let jitter = |interval: f32| {
            // Any narrower, and tempi that fall on whole frames would be favoured.
            (JITTER_SECONDS * fps)
                .hypot(JITTER_SHARE * interval)
                .max(0.45)
        };
        let slowest = 60.0 * fps / search.min_bpm as f32;
        let taps_per_tempo = (4.5 * jitter(slowest)).ceil() as usize;
        let preferred = search.bpm.map_or(PREFERRED_BPM, |bpm| bpm as f32);

        let (mut tempi, mut taps) = (Vec::new(), Vec::new());
        for step in 0..=steps as i32 {
            let interval = slowest * (-span * step as f32 / steps).exp();
            let first = (interval + 1.0 - taps_per_tempo as f32 / 2.0).max(1.0) as usize;
            let weights = (first..first + taps_per_tempo).map(|frames| {
                let deviations = (frames as f32 - interval) / jitter(interval);
                (-0.5 * deviations.powi(2)).exp().max(1e-4)
            });
            let sum: f32 = weights.clone().sum();
            taps.extend(weights.map(|weight| weight / sum));

            let octaves = (60.0 * fps / interval / preferred).log2().abs().min(1.5);
            let in_range: f32 = (0..=steps as i32)
                .map(|other| falloff.powi((other - step).abs().min(40)))
                .sum();
            tempi.push(Tempo {
                interval,
                first,
                bias: (-PREFERENCE * octaves.powi(2) * interval / fps).exp(),
                start: START_RATE / fps / (steps + 1.0),
                stay: 1.0 - spread * in_range,
            });
        }

        let slots = slots(&search.metres);
        let metres = search.metres.len().max(1) as f32;
        let prior = |slot: Slot| 1.0 / (metres * f32::from(slot.beats_per_bar.max(1)));
        let chance = |from: Slot, to: Slot| {
            let follows = from.beats_per_bar == 0
                || (to.beats_per_bar == from.beats_per_bar
                    && to.position == from.position % from.beats_per_bar + 1);
            (1.0 - STOP) * ((1.0 - BAR_JUMP) * f32::from(u8::from(follows)) + BAR_JUMP * prior(to))
        };
        let moves = |chance: &dyn Fn(Slot, Slot) -> f32| {
            let from = |&from: &Slot| by_slot(&slots, |to| chance(from, to));
            SlotMoves(slots.iter().flat_map(from).collect())
        };
        Self {
            shortest: tempi[tempi.len() - 1].first,
            longest: tempi[0].first + taps_per_tempo - 1,
            tempi,
            taps,
            taps_per_tempo,
            falloff,
            spread,
            groups: slots.len().div_ceil(LANES),
            slot_prior: by_slot(&slots, prior),
            onward: moves(&chance),
            backward: moves(&|to, from| chance(from, to)),
            slots,
            stop: STOP,
            keep_resting: 1.0 - START_RATE / fps,
        }
    }

    /// The length of a row.
    pub fn width(&self) -> usize {
        self.groups * self.tempi.len()
    }

    /// Each tempo with the chances of its intervals.
    #[inline(always)]
    pub fn intervals(&self) -> impl Iterator<Item = (&Tempo, &[f32])> {
        (self.tempi.iter()).zip(self.taps.chunks_exact(self.taps_per_tempo))
    }

    /// The likelihood of a frame under each slot of a group.
    #[inline(always)]
    pub fn likelihoods(&self, evidence: Evidence, group: usize) -> Lanes {
        let mut lanes = [0.0; LANES];
        for (lane, slot) in lanes.iter_mut().zip(&self.slots[group * LANES..]) {
            *lane = match slot.position {
                1 => evidence.downbeat,
                _ => evidence.other_beat,
            };
            if slot.beats_per_bar % 2 == 1 {
                *lane *= ODD_METRE;
            }
        }
        lanes
    }

    /// Sums, for each state, the same state one interval away.
    ///
    /// `sources[frames]` says where in `rows` the row at that distance starts, and its scale.
    #[inline(always)]
    pub fn cross_interval<S: Simd>(
        &self,
        simd: S,
        rows: &[Lanes],
        sources: &[(usize, f32)],
        out: &mut [Lanes],
    ) {
        for (group, out) in out.chunks_exact_mut(self.tempi.len()).enumerate() {
            let states = group * self.tempi.len()..;
            for (((tempo, taps), out), state) in self.intervals().zip(out).zip(states) {
                let mut sum = f32x8::splat(simd, 0.0);
                for (tap, &(row, scale)) in taps.iter().zip(&sources[tempo.first..]) {
                    sum += load(simd, &rows[row + state]) * (tap * scale);
                }
                sum.store_array(out);
            }
        }
    }

    /// Applies the tempo transitions, which are symmetric and so serve both directions of time.
    ///
    /// Their weights fall geometrically, so a running sum each way replaces the matrix.
    #[inline(always)]
    pub fn change_tempo<S: Simd>(&self, simd: S, row: &[Lanes], out: &mut [Lanes]) {
        let count = self.tempi.len();
        for (row, out) in row.chunks_exact(count).zip(out.chunks_exact_mut(count)) {
            // Starting above zero keeps the tails of the sums clear of denormals.
            let floor = f32x8::splat(simd, 1e-20);
            let mut slower = floor;
            for ((mass, out), tempo) in row.iter().zip(&mut *out).zip(&self.tempi) {
                let mass = load(simd, mass);
                slower = slower * self.falloff + (mass + floor);
                (mass * tempo.stay + slower * self.spread).store_array(out);
            }
            let mut faster = floor;
            for (mass, out) in row.iter().zip(out).rev() {
                faster *= self.falloff;
                (load(simd, out) + faster * self.spread).store_array(out);
                faster += load(simd, mass) + floor;
            }
        }
    }

    /// Applies the moves between slots.
    #[inline(always)]
    pub fn change_slot<S: Simd>(
        &self,
        simd: S,
        moves: &SlotMoves,
        row: &[Lanes],
        out: &mut [Lanes],
    ) {
        let count = self.tempi.len();
        out.fill([0.0; LANES]);
        for (row, moves) in (row.chunks_exact(count)).zip(moves.0.chunks(LANES * self.groups)) {
            for (group, out) in out.chunks_exact_mut(count).enumerate() {
                let mut chances = [f32x8::splat(simd, 0.0); LANES];
                for (chance, moves) in chances.iter_mut().zip(moves.chunks_exact(self.groups)) {
                    *chance = load(simd, &moves[group]);
                }
                for (masses, out) in row.iter().zip(out) {
                    let mut sum = load(simd, out);
                    for (&chance, &mass) in chances.iter().zip(masses) {
                        sum += chance * mass;
                    }
                    sum.store_array(out);
                }
            }
        }
    }
}

#[inline(always)]
pub(super) fn load<S: Simd>(simd: S, lanes: &Lanes) -> f32x8<S> {
    f32x8::load_array_ref(simd, lanes)
}

fn slots(metres: &[u8]) -> Vec<Slot> {
    let slot = |position, beats_per_bar| Slot {
        position,
        beats_per_bar,
    };
    if metres.is_empty() {
        return vec![slot(0, 0)];
    }
    let bar = |&length: &u8| (1..=length).map(move |position| slot(position, length));
    metres.iter().flat_map(bar).collect()
}

/// One value for each slot, in groups padded with zeros.
fn by_slot(slots: &[Slot], value: impl Fn(Slot) -> f32) -> Vec<Lanes> {
    let lanes =
        |group: &[Slot]| std::array::from_fn(|lane| group.get(lane).map_or(0.0, |&s| value(s)));
    slots.chunks(LANES).map(lanes).collect()
}

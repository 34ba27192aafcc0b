//! Describes changes of harmony in terms that are the same in every key.
//!
//! A small network cannot learn to compare chords in twelve keys from semitones, and bars are
//! mostly heard by where chords change, so the comparisons are made here.

use std::{array::from_fn, ops::Range};

use fearless_simd::prelude::*;

use super::{Bands, Contrast, contrast::FLOOR, decimator::dot};
use crate::LogScale;

const SEMITONES: usize = Bands::SEMITONES;
const BASS_SEMITONES: usize = 24;
/// The frames after and before a moment whose pitches are compared.
const SPANS: [(usize, usize); 4] = [(4, 16), (12, 12), (24, 24), (48, 48)];
/// The entry of [`SPANS`] that holds "the present chord".
const CHORD_SPAN: usize = 1;
/// More than the longest of [`SPANS`], both sides together.
const HISTORY: usize = 128;
/// Semitones above the bass that tell a root from a fifth or a third.
const CHORD_INTERVALS: [usize; 6] = [0, 3, 4, 5, 7, 9];
/// Semitones above the bass that tell a tonic from a dominant or a subdominant.
const KEY_INTERVALS: [usize; 3] = [0, 5, 7];

// A profile is the bass, the treble and the treble's pitch classes, each padded to whole vectors.
const BASS: Range<usize> = 0..32;
const TREBLE: Range<usize> = 32..80;
const CLASSES: Range<usize> = 80..96;
type Profile<T = f32> = [T; CLASSES.end];
/// Profiles are summed as integers in this unit, so that the sums never drift.
const UNIT: f32 = 1.0 / 4096.0;

// The columns of the output.
const ONSETS: Range<usize> = 0..8;
pub(super) const NOVELTY: Range<usize> = 8..20;
const RELATIONS: Range<usize> = 20..32;

/// By how many frames each column shows an event late.
pub(super) const LAGS: [usize; Contrast::HARMONY] = {
    const WINDOW_LAG: usize = 3;
    let mut lags = [WINDOW_LAG; _];
    let mut column = NOVELTY.start;
    while column < RELATIONS.end {
        let span = if column < NOVELTY.end {
            (column - NOVELTY.start) / 3
        } else {
            CHORD_SPAN
        };
        lags[column] += SPANS[span].0;
        column += 1;
    }
    lags
};

#[derive(Debug, Clone)]
pub(super) struct Harmony {
    state: State,
    /// Running totals of the profiles, as a ring.
    totals: Vec<Profile<i32>>,
}

#[derive(Debug, Clone)]
struct State {
    newest: usize,
    /// The mean magnitudes of the bass and the treble.
    means: [f32; 2],
    /// The last two frames' levels, each spread to its neighbours so that vibrato is no onset.
    ceilings: [[f32; SEMITONES]; 2],
    key: [f32; 16],
    heights: [f32; 2],
}

impl State {
    const NEW: Self = Self {
        newest: 0,
        means: [0.0; 2],
        ceilings: [[0.0; _]; 2],
        key: [0.0; _],
        heights: [0.0; 2],
    };
}

impl Harmony {
    pub fn new() -> Self {
        Self {
            state: State::NEW,
            totals: vec![[0; _]; HISTORY],
        }
    }

    pub fn reset(&mut self) {
        self.state = State::NEW;
        self.totals.fill([0; _]);
    }

    /// Scales the running means of the level.
    pub fn lower_means(&mut self, factor: f32) {
        self.state.means = self.state.means.map(|mean| factor * mean);
    }

    /// Describes the next frame. Running means move towards it by `rate`.
    #[inline(always)]
    pub fn push<S: Simd>(
        &mut self,
        simd: S,
        mut levels: [f32; SEMITONES],
        rate: f32,
        out: &mut [f32],
    ) {
        self.compress(simd, &mut levels, rate);
        let mut padded = [levels[0]; SEMITONES + 6];
        padded[3..][..SEMITONES].copy_from_slice(&levels);
        padded[3 + SEMITONES..].fill(levels[SEMITONES - 1]);

        let ceilings = &mut self.state.ceilings;
        let rises: [f32; SEMITONES] = from_fn(|n| (levels[n] - ceilings[1][n]).max(0.0));
        for (to, group) in out[ONSETS]
            .iter_mut()
            .zip(rises.chunks_exact(SEMITONES / ONSETS.len()))
        {
            *to = 1.5 * group.iter().sum::<f32>();
        }
        *ceilings = [
            from_fn(|n| padded[n + 2].max(padded[n + 3]).max(padded[n + 4])),
            ceilings[0],
        ];

        // What stands above its neighbours is a pitch, and not a drum.
        let mut peaks = levels;
        for offset in 0..7 {
            for (peak, level) in peaks.iter_mut().zip(&padded[offset..]) {
                *peak -= level / 7.0;
            }
        }
        self.record(&from_fn(|n| peaks[n].max(0.0)));
        for (to, (after, before)) in out[NOVELTY].chunks_exact_mut(3).zip(SPANS) {
            let (new, old) = (self.mean(0, after), self.mean(after, before));
            for (to, part) in to.iter_mut().zip([BASS, TREBLE, CLASSES]) {
                *to = 4.0 * (1.0 - similarity(simd, &new[part.clone()], &old[part], 0.05)) - 1.0;
            }
        }
        self.relate(simd, rate, &mut out[RELATIONS]);
    }

    #[inline(always)]
    fn compress<S: Simd>(&mut self, simd: S, levels: &mut [f32; SEMITONES], rate: f32) {
        let in_bass: [f32; SEMITONES] = from_fn(|n| f32::from(n < BASS_SEMITONES));
        let bass = dot(simd, levels, &in_bass) / BASS_SEMITONES as f32;
        let treble =
            dot(simd, levels, &in_bass.map(|x| 1.0 - x)) / (SEMITONES - BASS_SEMITONES) as f32;
        let means = &mut self.state.means;
        *means = [
            means[0] + rate * (bass - means[0]),
            means[1] + rate * (treble - means[1]),
        ];
        let floor = 0.1 * (means[0] + means[1]) + 1e3 * FLOOR;
        let gains = means.map(|mean| 1.5 / (mean + floor));
        for (n, level) in levels.iter_mut().enumerate() {
            *level *= if n < BASS_SEMITONES {
                gains[0]
            } else {
                gains[1]
            };
        }
        LogScale::ln(1.0).apply(levels);
    }

    #[inline(always)]
    fn record(&mut self, peaks: &[f32; SEMITONES]) {
        let (bass, treble) = peaks.split_at(BASS_SEMITONES);
        let mut profile: Profile = [0.0; _];
        profile[BASS][..bass.len()].copy_from_slice(bass);
        profile[TREBLE][..treble.len()].copy_from_slice(treble);
        profile[CLASSES].copy_from_slice(&fold(treble));
        let total = self.totals[self.state.newest];
        self.state.newest = (self.state.newest + 1) % HISTORY;
        // Adding 2²³ leaves the rounded value in the low bits; unlike a cast, this vectorises.
        let rounded = |value: f32| (value / UNIT + 8_388_608.0).to_bits() as i32 & 0x7F_FFFF;
        self.totals[self.state.newest] = from_fn(|n| total[n].wrapping_add(rounded(profile[n])));
    }

    /// The mean profile of `frames` frames that ended `age` frames ago.
    #[inline(always)]
    fn mean(&self, age: usize, frames: usize) -> Profile {
        let total = |age: usize| &self.totals[(self.state.newest + HISTORY - age) % HISTORY];
        let (end, start, scale) = (total(age), total(age + frames), UNIT / frames as f32);
        let mut mean = [0.0; _];
        for ((to, end), start) in mean.iter_mut().zip(end).zip(start) {
            *to = end.wrapping_sub(*start) as f32 * scale;
        }
        mean
    }

    /// How the bass lies under the chord and in the key, and how high the bass and the treble are.
    #[inline(always)]
    fn relate<S: Simd>(&mut self, simd: S, rate: f32, out: &mut [f32]) {
        let now = self.mean(0, SPANS[CHORD_SPAN].0);
        let (bass, chord) = (centre(fold(&now[BASS])), centre(fold(&now[TREBLE])));
        let State { key, heights, .. } = &mut self.state;
        for class in 0..12 {
            key[class] += rate * (chord[class] + bass[class] + FLOOR - key[class]);
        }
        let (to_chord, rest) = out.split_at_mut(CHORD_INTERVALS.len());
        let (to_key, rest) = rest.split_at_mut(KEY_INTERVALS.len());
        let mut twice = [0.0; 32];
        twice[..12].copy_from_slice(&bass[..12]);
        twice.copy_within(..12, 12);
        let norm = dot(simd, &bass, &bass) + 0.05;
        for (out, other, intervals) in [
            (to_chord, &chord, &CHORD_INTERVALS[..]),
            (to_key, &*key, &KEY_INTERVALS),
        ] {
            let scale = 2.0 / (norm * (dot(simd, other, other) + 0.05)).sqrt();
            for (to, interval) in out.iter_mut().zip(intervals) {
                *to = scale * dot(simd, other, &twice[12 - interval..]);
            }
        }
        rest[0] = 2.0 * similarity(simd, &chord, key, 0.05) - 1.0;
        let ramp: [f32; 48] = from_fn(|n| n as f32);
        for ((to, mean), part) in rest[1..].iter_mut().zip(heights).zip([BASS, TREBLE]) {
            let weights = &now[part];
            let height = (dot(simd, weights, &ramp) + 1.2) / (dot(simd, weights, &[1.0; 48]) + 0.1);
            *mean += rate * (height - *mean);
            *to = 0.4 * (height - *mean);
        }
    }
}

/// Sums the octaves into twelve classes, padded to a vector.
#[inline(always)]
fn fold(semitones: &[f32]) -> [f32; 16] {
    let mut classes = [0.0; 16];
    for octave in semitones.chunks(12) {
        for (class, value) in classes.iter_mut().zip(octave) {
            *class += value;
        }
    }
    classes
}

#[inline(always)]
fn centre(mut classes: [f32; 16]) -> [f32; 16] {
    let mean = classes[..12].iter().sum::<f32>() / 12.0;
    classes[..12].iter_mut().for_each(|class| *class -= mean);
    classes
}

/// The cosine, which tends to 1 as the squared lengths of both fall below `faint`.
#[inline(always)]
fn similarity<S: Simd>(simd: S, a: &[f32], b: &[f32], faint: f32) -> f32 {
    (dot(simd, a, b) + faint) / ((dot(simd, a, a) + faint) * (dot(simd, b, b) + faint)).sqrt()
}

//! The second half of the music front end: bands against their own recent past.

use fearless_simd::{Level, dispatch, prelude::*};

use super::{
    BandPowers, Bands,
    decimator::dot,
    harmony::{self, Harmony},
};
use crate::LogScale;

const MELS: usize = Bands::MELS;
/// Running means forget over about five seconds.
const MEMORY_FRAMES: f32 = 250.0;
/// The level of about the last second bounds them, so that a quiet song after a loud one is heard.
const RECENT_FRAMES: f32 = 50.0;
/// The most that they may lie above that level, as a ratio. A click every 1.5 s stays within it.
const HEADROOM: f32 = 2.4;
/// Keeps silence finite, and running means clear of denormals.
pub(super) const FLOOR: f32 = 1e-12;
/// More than the longest of [`harmony::LAGS`].
const ROWS: usize = 64;

type Row = [f32; Contrast::WIDTH];

/// Turns [`Bands`] into a network's input, which depends on neither level nor tone colour.
///
/// A frame holds the level and the rise of each mel band, in pairs, and then [`Self::HARMONY`]
/// values that describe how the harmony changes and are the same in every key.
#[derive(Debug, Clone)]
pub struct Contrast {
    /// Frames for which output waits, so that changes of harmony show at the time they happen.
    delay: usize,
    frames: u64,
    levels: Levels,
    harmony: Harmony,
    rows: Vec<Row>,
}

#[derive(Debug, Clone)]
struct Levels {
    means: [f32; MELS],
    peak: f32,
    recent: f32,
    previous: [f32; MELS],
}

impl Contrast {
    /// Values in a frame that describe the harmony.
    pub const HARMONY: usize = 32;
    /// Values in a frame.
    pub const WIDTH: usize = 2 * MELS + Self::HARMONY;

    /// Looks about a second ahead, to compare the harmony after a frame with that before it.
    pub fn centred() -> Self {
        Self::with_delay(harmony::LAGS.into_iter().fold(0, usize::max))
    }

    /// Never looks ahead, so changes of harmony show late.
    pub fn causal() -> Self {
        Self::with_delay(0)
    }

    fn with_delay(delay: usize) -> Self {
        Self {
            delay,
            frames: 0,
            levels: Levels::NEW,
            harmony: Harmony::new(),
            rows: vec![[0.0; _]; ROWS],
        }
    }

    /// Seconds of bands needed after a frame's time.
    pub fn lookahead(&self) -> f64 {
        self.delay as f64 / Bands::FPS
    }

    /// Takes a frame of bands, and appends at most one frame of features.
    pub fn push(&mut self, bands: &BandPowers, out: &mut Vec<f32>) {
        let slot = |frame: u64| (frame % ROWS as u64) as usize;
        // A plain mean until there is enough past to forget.
        let rate = 1.0 / ((self.frames + 1) as f32).min(MEMORY_FRAMES);
        let (levels, harmony) = self.rows[slot(self.frames)].split_at_mut(2 * MELS);
        dispatch!(Level::new(), simd => {
            let magnitudes = |first: usize| std::array::from_fn(|band| bands[first + band].sqrt() + FLOOR);
            let drop = self.levels.push(simd, magnitudes(0), rate, levels);
            self.harmony.lower_means(drop);
            self.harmony.push(simd, magnitudes(MELS), rate, harmony);
        });
        if let Some(frame) = self.frames.checked_sub(self.delay as u64) {
            out.extend_from_slice(&self.rows[slot(frame)][..2 * MELS]);
            let lagged = |(column, &lag): (usize, &usize)| {
                self.rows[slot(frame + lag.min(self.delay) as u64)][2 * MELS + column]
            };
            out.extend(harmony::LAGS.iter().enumerate().map(lagged));
        }
        self.frames += 1;
    }

    /// Ends the input, and appends the remaining frames.
    pub fn finish(&mut self, out: &mut Vec<f32>) {
        for _ in 0..self.delay {
            self.push(&[0.0; _], out);
        }
    }

    /// Forgets all input.
    pub fn reset(&mut self) {
        self.frames = 0;
        self.levels = Levels::NEW;
        self.harmony.reset();
    }
}

impl Levels {
    const NEW: Self = Self {
        means: [0.0; MELS],
        peak: 0.0,
        recent: 0.0,
        previous: [0.0; MELS],
    };

    /// Describes the next frame, and gives the factor by which the running means had to drop.
    #[inline(always)]
    fn push<S: Simd>(&mut self, simd: S, mut now: [f32; MELS], rate: f32, out: &mut [f32]) -> f32 {
        for (mean, magnitude) in self.means.iter_mut().zip(&now) {
            *mean += rate * (magnitude - *mean);
        }
        let even = [1.0 / MELS as f32; MELS];
        let (level, usual) = (dot(simd, &now, &even), dot(simd, &self.means, &even));
        self.recent += rate.max(1.0 / RECENT_FRAMES) * (level - self.recent);
        let drop = (HEADROOM * self.recent / usual).min(1.0);
        self.means.iter_mut().for_each(|mean| *mean *= drop);
        self.peak = level.max(drop * self.peak * (1.0 - 1.5 / MEMORY_FRAMES));
        // The floor keeps empty bands, and the dither between sparse hits, from being amplified.
        let floor = 0.05 * drop * usual + 0.015 * self.peak + 1e3 * FLOOR;
        for (magnitude, mean) in now.iter_mut().zip(&self.means) {
            *magnitude *= 5.0 / (mean + floor);
        }
        LogScale::ln(1.0).apply(&mut now);
        for ((pair, level), before) in out
            .as_chunks_mut::<2>()
            .0
            .iter_mut()
            .zip(&now)
            .zip(&self.previous)
        {
            *pair = [1.2 * (level - 1.2), 3.0 * (level - before).max(0.0)];
        }
        self.previous = now;
        drop
    }
}

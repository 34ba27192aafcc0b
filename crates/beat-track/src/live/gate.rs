//! Drops the beats that fall in silence. A causal network goes on expecting them for some seconds.

use beat_core::Beat;

const BLOCKS_PER_SECOND: u32 = 100;
/// Seconds before and after a beat in which there must be sound.
const BEFORE: f64 = 0.15;
const AFTER: f64 = 0.04;
/// A block is silent 30 dB below the recent peak, which fades by 3 dB a second.
const SILENT: f32 = 0.03;
const FADE: f32 = 0.9966;

#[derive(Debug)]
pub(super) struct Gate {
    block_length: usize,
    block_seconds: f64,
    /// Whether each recent block held sound, at its number modulo the length.
    sounding: Vec<bool>,
    blocks: u64,
    /// The samples of the unfinished block, and their lowest and highest value.
    filled: usize,
    range: [f32; 2],
    peak: f32,
}

impl Gate {
    const EMPTY: [f32; 2] = [f32::INFINITY, f32::NEG_INFINITY];

    /// A gate that can judge beats up to `memory` seconds old.
    pub fn new(sample_rate: u32, memory: f64) -> Self {
        let block_length = (sample_rate / BLOCKS_PER_SECOND).max(1) as usize;
        let block_seconds = block_length as f64 / f64::from(sample_rate);
        Self {
            block_length,
            block_seconds,
            sounding: vec![false; ((memory + BEFORE + AFTER) / block_seconds) as usize + 4],
            blocks: 0,
            filled: 0,
            range: Self::EMPTY,
            peak: 0.0,
        }
    }

    pub fn reset(&mut self) {
        (self.blocks, self.filled, self.range, self.peak) = (0, 0, Self::EMPTY, 0.0);
    }

    /// The most seconds after a beat until it can be judged.
    pub fn lookahead(&self) -> f64 {
        AFTER + self.block_seconds
    }

    pub fn push(&mut self, mut mono: &[f32]) {
        while !mono.is_empty() {
            let taken;
            (taken, mono) = mono.split_at(mono.len().min(self.block_length - self.filled));
            self.range = widen(self.range, taken);
            self.filled += taken.len();
            if self.filled == self.block_length {
                self.end_block();
            }
        }
    }

    pub fn end_block(&mut self) {
        // The distance between the extremes ignores any constant offset.
        let swing = self.range[1] - self.range[0];
        self.peak = swing.max(self.peak * FADE).max(1e-20);
        let index = self.index(self.blocks);
        self.sounding[index] = swing > SILENT * self.peak;
        (self.blocks, self.filled, self.range) = (self.blocks + 1, 0, Self::EMPTY);
    }

    pub fn can_judge(&self, beat: &Beat) -> bool {
        self.block_at(beat.time + AFTER) < self.blocks
    }

    pub fn passes(&self, beat: &Beat) -> bool {
        let end = self.blocks.min(self.block_at(beat.time + AFTER) + 1);
        (self.block_at(beat.time - BEFORE)..end).any(|block| self.sounding[self.index(block)])
    }

    fn block_at(&self, time: f64) -> u64 {
        (time / self.block_seconds) as u64
    }

    fn index(&self, block: u64) -> usize {
        (block % self.sounding.len() as u64) as usize
    }
}

/// Extends a range to hold `samples`, in independent lanes so that it vectorises.
fn widen([low, high]: [f32; 2], samples: &[f32]) -> [f32; 2] {
    let (mut lows, mut highs) = ([low; 16], [high; 16]);
    let mut admit = |samples: &[f32]| {
        for ((low, high), &sample) in lows.iter_mut().zip(&mut highs).zip(samples) {
            *low = if sample < *low { sample } else { *low };
            *high = if sample > *high { sample } else { *high };
        }
    };
    let (whole, rest) = samples.as_chunks::<16>();
    whole.iter().for_each(|lanes| admit(lanes));
    admit(rest);
    [
        lows.into_iter().fold(low, f32::min),
        highs.into_iter().fold(high, f32::max),
    ]
}

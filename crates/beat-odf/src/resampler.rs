//! Streaming sample rate conversion.

use std::fmt;

use beat_core::{Error, Result};
use rubato::audioadapter_buffers::direct::InterleavedSlice;
use rubato::{Async, Fft, FixedAsync, FixedSync, SincInterpolationParameters, WindowFunction};

use crate::samples::{admit, check_rate};

/// The filter's length, in samples at the lower rate.
const TAPS: usize = 128;
/// Rates that realign less often than this would need FFT blocks too long for live use.
const MIN_BLOCKS_PER_SECOND: u32 = 50;

/// Converts mono audio to another rate, with no shift in time, and allocates only when built.
///
/// `n` samples give `ceil(n * to / from)`. Equal rates pass the samples through.
pub struct Resampler {
    /// `None` between equal rates.
    filter: Option<Box<dyn rubato::Resampler<f32>>>,
    from: u32,
    to: u32,
    block: Vec<f32>,
    held: usize,
    converted: Vec<f32>,
    taken: u64,
    /// Samples that the filter gave, its delay included.
    made: u64,
}

impl Resampler {
    /// Plans the conversion between two of the [`SAMPLE_RATES`](crate::SAMPLE_RATES).
    pub fn new(from: u32, to: u32) -> Result<Self> {
        check_rate(from)?;
        check_rate(to)?;
        let filter = (from != to).then(|| plan(from, to)).transpose()?;
        let (inputs, outputs) = filter.as_ref().map_or((0, 0), |filter| {
            (filter.input_frames_max(), filter.output_frames_max())
        });
        Ok(Self {
            filter,
            from,
            to,
            block: vec![0.0; inputs],
            held: 0,
            converted: vec![0.0; outputs],
            taken: 0,
            made: 0,
        })
    }

    /// The most seconds of later input that an output sample waits for.
    pub fn lookahead(&self) -> f64 {
        self.block.len() as f64 / f64::from(self.from) + self.delay() as f64 / f64::from(self.to)
    }

    /// The most samples that one `push` of `samples` samples can append.
    pub fn max_output(&self, samples: usize) -> usize {
        let scaled = samples as f64 * f64::from(self.to) / f64::from(self.from);
        (scaled.ceil() as usize).saturating_add(self.converted.len())
    }

    /// Takes more samples, and appends those that are ready. Refuses a sample that is not finite.
    pub fn push(&mut self, mut samples: &[f32], out: &mut Vec<f32>) -> Result<()> {
        if self.filter.is_none() {
            let start = out.len();
            out.resize(start + samples.len(), 0.0);
            admit(samples, &mut out[start..], self.taken).inspect_err(|_| out.truncate(start))?;
            self.taken += samples.len() as u64;
            return Ok(());
        }
        while !samples.is_empty() {
            let room = &mut self.block[self.held..];
            let (taken, rest) = samples.split_at(samples.len().min(room.len()));
            admit(taken, room, self.taken)?;
            self.held += taken.len();
            self.taken += taken.len() as u64;
            samples = rest;
            if self.held == self.block.len() {
                self.convert_block(u64::MAX, out);
            }
        }
        Ok(())
    }

    /// Ends the input, and appends the remaining samples.
    pub fn finish(&mut self, out: &mut Vec<f32>) {
        let end = self.delay() + (self.taken * u64::from(self.to)).div_ceil(u64::from(self.from));
        while self.filter.is_some() && self.made < end {
            self.block[self.held..].fill(0.0);
            self.convert_block(end, out);
        }
    }

    /// Forgets all input.
    pub fn reset(&mut self) {
        if let Some(filter) = &mut self.filter {
            filter.reset();
        }
        (self.held, self.taken, self.made) = (0, 0, 0);
    }

    fn delay(&self) -> u64 {
        self.filter
            .as_ref()
            .map_or(0, |filter| filter.output_delay() as u64)
    }

    /// Appends what one block gives after the filter's delay and before `end`.
    fn convert_block(&mut self, end: u64, out: &mut Vec<f32>) {
        const SIZED: &str = "the filter chose the buffers' sizes";
        let delay = self.delay();
        let Some(filter) = &mut self.filter else {
            return;
        };
        let room = self.converted.len();
        let input = InterleavedSlice::new(&self.block, 1, self.block.len()).expect(SIZED);
        let mut output = InterleavedSlice::new_mut(&mut self.converted, 1, room).expect(SIZED);
        let (_, count) = filter
            .process_into_buffer(&input, &mut output, None)
            .expect(SIZED);
        let [first, last] =
            [delay, end].map(|index| index.saturating_sub(self.made).min(count as u64) as usize);
        out.extend_from_slice(&self.converted[first..last]);
        self.made += count as u64;
        self.held = 0;
    }
}

fn plan(from: u32, to: u32) -> Result<Box<dyn rubato::Resampler<f32>>> {
    let block = TAPS * from.div_ceil(to) as usize;
    let alignments = (MIN_BLOCKS_PER_SECOND..=from.min(to))
        .find(|&n| from.is_multiple_of(n) && to.is_multiple_of(n));
    let refused = |error| Error::Setting(format!("cannot resample {from} Hz to {to} Hz: {error}"));
    Ok(if alignments.is_some() {
        Box::new(Fft::new(from as usize, to as usize, block, 1, FixedSync::Both).map_err(refused)?)
    } else {
        let sinc =
            SincInterpolationParameters::new(block.min(4096), WindowFunction::BlackmanHarris2);
        let ratio = f64::from(to) / f64::from(from);
        Box::new(Async::new_sinc(ratio, 1.0, &sinc, block, 1, FixedAsync::Input).map_err(refused)?)
    })
}

impl fmt::Debug for Resampler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Resampler({} Hz to {} Hz)", self.from, self.to)
    }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::TAU;

    use super::*;

    fn tone(hz: f64, rate: u32, length: usize) -> Vec<f32> {
        (0..length)
            .map(|n| (TAU * hz * n as f64 / f64::from(rate)).sin() as f32)
            .collect()
    }

    fn resample(resampler: &mut Resampler, audio: &[f32], chunk: usize) -> Vec<f32> {
        let mut out = Vec::new();
        resampler.reset();
        for chunk in audio.chunks(chunk) {
            let before = out.len();
            resampler.push(chunk, &mut out).unwrap();
            assert!(out.len() - before <= resampler.max_output(chunk.len()));
        }
        resampler.finish(&mut out);
        out
    }

    #[test]
    fn a_tone_keeps_its_length_and_phase_in_any_chunks() {
        for from in [8000, 11_025, 22_050, 44_100, 44_101, 48_000, 96_000] {
            let audio = tone(50.0, from, from as usize / 2 + 7);
            let mut resampler = Resampler::new(from, 22_050).unwrap();
            let whole = resample(&mut resampler, &audio, usize::MAX);
            assert_eq!(whole.len(), (audio.len() * 22_050).div_ceil(from as usize));
            assert_eq!(whole, resample(&mut resampler, &audio, 37));
            let ideal = tone(50.0, 22_050, whole.len());
            assert!(
                (500..10_000).all(|n| (whole[n] - ideal[n]).abs() < 0.02),
                "{from}"
            );
            assert!(resampler.lookahead() <= 0.031, "{from}");
            assert!(resample(&mut resampler, &[], 1).is_empty());
        }
    }

    #[test]
    fn tones_above_the_new_range_are_removed() {
        let mut resampler = Resampler::new(44_100, 22_050).unwrap();
        let out = resample(&mut resampler, &tone(13_000.0, 44_100, 9000), 512);
        assert!(out[500..4000].iter().all(|sample| sample.abs() < 1e-3));
    }
}

//! The first half of the music front end: power in mel bands and in semitones.

use std::collections::VecDeque;

use beat_core::Result;

use super::decimator::{BLOCK, Decimator};
use crate::{Complex32, FilterBank, Normalise, Stft, StftConfig, powers, samples::check_rate};

const SHORT_SECONDS: f64 = 1024.0 / 22_050.0;
const LONG_SECONDS: f64 = 4.0 * SHORT_SECONDS;
/// The long window ends just before the short one, so it never delays a frame.
const LONG_LOOKAHEAD_SECONDS: f64 = 0.018;
const LOWEST_SEMITONE_HZ: f64 = 55.0;
/// The semitones need no more than this sample rate.
const PITCH_RATE: u32 = 5_000;

/// One frame of [`Bands`]: the mel bands, then the semitones. The unit is arbitrary.
pub type BandPowers = [f32; Bands::MELS + Bands::SEMITONES];

/// Measures power in mel bands from 30 Hz to 10.5 kHz under a window of 46 ms, for onsets, and in
/// semitones from 55 Hz to 2.1 kHz under one of 186 ms, for harmony.
///
/// It works at the audio's own sample rate. Powers of unrelated sounds add, so stems can be
/// stored as bands and mixed afterwards.
#[derive(Debug, Clone)]
pub struct Bands {
    sample_rate: u32,
    short: Analysis,
    decimator: Decimator,
    long: Analysis,
    /// Frames that wait for their mel bands.
    waiting: VecDeque<BandPowers>,
}

#[derive(Debug, Clone)]
struct Analysis {
    stft: Stft,
    filters: Filters,
}

#[derive(Debug, Clone)]
struct Filters {
    bank: FilterBank,
    powers: Vec<f32>,
}

impl Bands {
    /// Frames per second.
    pub const FPS: f64 = 50.0;
    /// Mel bands in a frame.
    pub const MELS: usize = 64;
    /// Semitones in a frame.
    pub const SEMITONES: usize = 64;

    /// Plans the analysis of mono audio at one of the [`SAMPLE_RATES`](crate::SAMPLE_RATES).
    pub fn new(sample_rate: u32) -> Result<Self> {
        check_rate(sample_rate)?;
        let short = Analysis::new(
            f64::from(sample_rate),
            SHORT_SECONDS,
            SHORT_SECONDS / 2.0,
            |bins, bin_hz| {
                FilterBank::mel(bins, bin_hz, Self::MELS, 30.0..=10_500.0, Normalise::Peak)
            },
        )?;
        let factor = (sample_rate / PITCH_RATE).max(1);
        let low_rate = f64::from(sample_rate) / f64::from(factor);
        let long = Analysis::new(
            low_rate,
            LONG_SECONDS,
            LONG_LOOKAHEAD_SECONDS,
            |bins, bin_hz| {
                let corners: [f64; Self::SEMITONES + 2] =
                    std::array::from_fn(|n| LOWEST_SEMITONE_HZ * ((n as f64 - 1.0) / 12.0).exp2());
                FilterBank::triangles(bins, bin_hz, &corners, Normalise::Peak)
            },
        )?;
        Ok(Self {
            sample_rate,
            waiting: VecDeque::with_capacity(short.stft.max_output(BLOCK) + 2),
            short,
            decimator: Decimator::new(factor as usize),
            long,
        })
    }

    /// Seconds of audio needed after a frame's time.
    pub fn lookahead(&self) -> f64 {
        self.short.stft.lookahead() as f64 / f64::from(self.sample_rate)
    }

    /// The most frames that one `push` of `samples` samples can complete.
    pub fn max_output(&self, samples: usize) -> usize {
        self.short.stft.max_output(samples)
    }

    /// Takes more samples, and calls `each` with every frame that they complete.
    ///
    /// Refuses a sample that is not finite.
    pub fn push(&mut self, samples: &[f32], mut each: impl FnMut(&BandPowers)) -> Result<()> {
        let Self {
            short,
            long,
            waiting,
            decimator,
            ..
        } = self;
        samples.chunks(BLOCK).try_for_each(|block| {
            long.stft.push(decimator.push(block)?, |bins| {
                long.filters.begin(bins, waiting)
            })?;
            short
                .stft
                .push(block, |bins| each(&short.filters.complete(bins, waiting)))
        })
    }

    /// Ends the input, and calls `each` with the remaining frames.
    pub fn finish(&mut self, mut each: impl FnMut(&BandPowers)) {
        let Self {
            short,
            long,
            waiting,
            ..
        } = self;
        long.stft.finish(|bins| long.filters.begin(bins, waiting));
        short
            .stft
            .finish(|bins| each(&short.filters.complete(bins, waiting)));
    }

    /// Forgets all input.
    pub fn reset(&mut self) {
        self.short.stft.reset();
        self.decimator.reset();
        self.long.stft.reset();
        self.waiting.clear();
    }
}

impl Analysis {
    fn new(
        rate: f64,
        seconds: f64,
        lookahead: f64,
        bank: impl Fn(usize, f64) -> Result<FilterBank>,
    ) -> Result<Self> {
        let length = (seconds * rate).round() as usize;
        let config = StftConfig {
            centre: length - (lookahead * rate).round() as usize,
            ..StftConfig::hann(length, rate / Bands::FPS).with_quick_fft()
        };
        let bin_hz = rate / config.fft_size as f64;
        let stft = Stft::new(config)?;
        let bank = bank(stft.bins(), bin_hz)?;
        let powers = vec![0.0; bank.bins_used()];
        Ok(Self {
            stft,
            filters: Filters { bank, powers },
        })
    }
}

impl Filters {
    const SILENCE: BandPowers = [0.0; _];

    fn apply(&mut self, bins: &[Complex32], out: &mut [f32]) {
        powers(bins, &mut self.powers);
        self.bank.apply(&self.powers, out);
    }

    fn begin(&mut self, bins: &[Complex32], waiting: &mut VecDeque<BandPowers>) {
        let mut frame = Self::SILENCE;
        self.apply(bins, &mut frame[Bands::MELS..]);
        waiting.push_back(frame);
    }

    fn complete(&mut self, bins: &[Complex32], waiting: &mut VecDeque<BandPowers>) -> BandPowers {
        let mut frame = waiting.pop_front().unwrap_or(Self::SILENCE);
        self.apply(bins, &mut frame[..Bands::MELS]);
        frame
    }
}

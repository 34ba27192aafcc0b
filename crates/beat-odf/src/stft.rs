//! The streaming short-time Fourier transform.

use std::{f64::consts::TAU, fmt};

use beat_core::{Error, Result};

use crate::{Complex32, real_fft::RealFft, samples::admit};

const MAX_FFT_SIZE: usize = 1 << 20;
/// Room beyond one window, so that the buffer is shifted seldom yet stays in cache.
const SPARE: usize = 8192;

/// How audio is cut into frames.
#[derive(Debug, Clone, PartialEq)]
pub struct StftConfig {
    /// The weight of each sample in a frame.
    pub window: Vec<f32>,
    /// The index in the window that lies at the frame's time. Later ones shorten the lookahead.
    pub centre: usize,
    /// At least the window's length; frames are padded with zeros at the end.
    pub fft_size: usize,
    /// Samples between frames, at least 1. Frame `t` is centred on sample `floor(t * hop)`.
    pub hop: f64,
}

impl StftConfig {
    /// Centred frames under a symmetric Hann window, with no padding, as in madmom.
    pub fn hann(length: usize, hop: f64) -> Self {
        let step = TAU / (length.max(2) - 1) as f64;
        // An oversized request is refused by `Stft::new`, so it need not be filled.
        let window =
            (0..length.min(MAX_FFT_SIZE)).map(|n| (0.5 - 0.5 * (step * n as f64).cos()) as f32);
        Self {
            window: window.collect(),
            centre: length / 2,
            fft_size: length,
            hop,
        }
    }

    /// Pads frames by at most a third, to a size with small factors, whose FFT is fast.
    #[must_use]
    pub fn with_quick_fft(self) -> Self {
        let sizes = [1, 3, 9].map(|odd| odd * self.window.len().div_ceil(odd).next_power_of_two());
        Self {
            fft_size: sizes.into_iter().fold(usize::MAX, usize::min),
            ..self
        }
    }
}

/// A streaming, unscaled short-time Fourier transform that allocates only when built.
///
/// The input counts as zero outside its ends, and `n` samples give `ceil(n / hop)` frames. Samples
/// below -200 dBFS count as zero, which keeps fades as fast as any other audio.
///
/// ```
/// use beat_odf::{Stft, StftConfig, magnitudes};
///
/// let mut stft = Stft::new(StftConfig::hann(1024, 441.0))?;
/// let (mut frame, mut levels) = (vec![0.0; stft.bins()], Vec::new());
/// let mut measure = |bins: &[_]| {
///     magnitudes(bins, &mut frame);
///     levels.push(frame[0]);
/// };
/// stft.push(&[1.0; 4410], &mut measure)?;
/// stft.finish(&mut measure);
/// assert_eq!(levels.len(), 10);
/// assert!((levels[5] - 511.5).abs() < 0.01);
/// # Ok::<(), beat_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Stft {
    config: StftConfig,
    fft: RealFft,
    /// The input after `centre` zeros, from index `dropped` on, of which `held` values are valid.
    buffer: Vec<f32>,
    dropped: u64,
    held: usize,
    samples: u64,
    frames: u64,
}

impl Stft {
    /// Plans the transform, of at most 2²⁰ points.
    pub fn new(config: StftConfig) -> Result<Self> {
        let StftConfig {
            ref window,
            centre,
            fft_size,
            hop,
        } = config;
        let length = window.len();
        if !(centre < length && length <= fft_size && (2..=MAX_FFT_SIZE).contains(&fft_size)) {
            return Err(Error::Setting(format!(
                "cannot take a {fft_size}-point FFT of a {length}-sample window centred at {centre}; \
                 keep the centre in the window, and the window in an FFT of 2 to {MAX_FFT_SIZE} points"
            )));
        }
        if !(1.0..=MAX_FFT_SIZE as f64).contains(&hop) {
            return Err(Error::Setting(format!(
                "cannot hop by {hop} samples; give from 1 to {MAX_FFT_SIZE}"
            )));
        }
        Ok(Self {
            buffer: vec![0.0; length + SPARE],
            dropped: 0,
            held: centre,
            samples: 0,
            frames: 0,
            fft: RealFft::new(fft_size),
            config,
        })
    }

    /// Bins in a frame: `fft_size / 2 + 1`.
    pub fn bins(&self) -> usize {
        self.fft.bins()
    }

    /// Samples needed from a frame's centre on before it is given out.
    pub fn lookahead(&self) -> usize {
        self.config.window.len() - self.config.centre
    }

    /// The most frames that one `push` of `samples` samples can complete.
    pub fn max_output(&self, samples: usize) -> usize {
        ((samples as f64 / self.config.hop) as usize).saturating_add(2)
    }

    /// Takes more samples, and calls `each` with the bins of every frame that they complete.
    ///
    /// Refuses a sample that is not finite.
    pub fn push(&mut self, mut samples: &[f32], mut each: impl FnMut(&[Complex32])) -> Result<()> {
        while !samples.is_empty() {
            samples = self.take_in(samples)?;
            while self.next_start() + self.config.window.len() as u64
                <= self.dropped + self.held as u64
            {
                each(self.transform());
            }
        }
        Ok(())
    }

    /// Ends the input, and calls `each` with the remaining frames.
    pub fn finish(&mut self, mut each: impl FnMut(&[Complex32])) {
        while self.next_start() < self.samples {
            each(self.transform());
        }
    }

    /// Forgets all input.
    pub fn reset(&mut self) {
        self.held = self.config.centre;
        self.buffer[..self.held].fill(0.0);
        (self.dropped, self.samples, self.frames) = (0, 0, 0);
    }

    fn next_start(&self) -> u64 {
        (self.frames as f64 * self.config.hop) as u64
    }

    /// Buffers as many samples as fit, and returns the others.
    fn take_in<'a>(&mut self, samples: &'a [f32]) -> Result<&'a [f32]> {
        if self.held == self.buffer.len() {
            let spent = ((self.next_start() - self.dropped) as usize).min(self.held);
            self.buffer.copy_within(spent.., 0);
            self.dropped += spent as u64;
            self.held -= spent;
        }
        let room = &mut self.buffer[self.held..];
        let (taken, rest) = samples.split_at(samples.len().min(room.len()));
        admit(taken, room, self.samples)?;
        self.held += taken.len();
        self.samples += taken.len() as u64;
        Ok(rest)
    }

    fn transform(&mut self) -> &[Complex32] {
        let samples = &self.buffer[(self.next_start() - self.dropped) as usize..self.held];
        self.frames += 1;
        self.fft.transform(samples, &self.config.window)
    }
}

impl fmt::Debug for Stft {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stft")
            .field("fft_size", &self.config.fft_size)
            .field("hop", &self.config.hop)
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use realfft::num_complex::Complex64;

    use super::*;
    use crate::samples::noise;

    fn plain_bin(audio: &[f32], config: &StftConfig, frame: usize, bin: usize) -> Complex64 {
        let centre = (frame as f64 * config.hop) as usize;
        let terms = config.window.iter().enumerate().filter_map(|(n, weight)| {
            let sample = audio.get((centre + n).checked_sub(config.centre)?)?;
            let angle = -TAU * (bin * n) as f64 / config.fft_size as f64;
            Some(Complex64::from_polar(f64::from(sample * weight), angle))
        });
        terms.sum()
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(32))]
        #[test]
        fn any_chunking_gives_the_plain_transform(
            length in 2usize..200, padding in 0usize..9, hop in 20.0f64..400.0,
            samples in 0usize..20_000, chunk in 1usize..12_000,
        ) {
            let config = StftConfig { fft_size: length + padding, ..StftConfig::hann(length, hop) };
            let audio = noise(samples, 1);
            let mut stft = Stft::new(config.clone()).unwrap();
            stft.push(&noise(9000, 2), |_| {}).unwrap();
            stft.reset();
            let mut found = Vec::new();
            for chunk in audio.chunks(chunk) {
                let before = found.len();
                stft.push(chunk, |bins| found.push(bins[1])).unwrap();
                prop_assert!(found.len() - before <= stft.max_output(chunk.len()));
            }
            stft.finish(|bins| found.push(bins[1]));
            prop_assert_eq!(found.len(), (samples as f64 / hop).ceil() as usize);
            for (frame, bin) in found.iter().enumerate() {
                let bin = Complex64::new(bin.re.into(), bin.im.into());
                prop_assert!((bin - plain_bin(&audio, &config, frame, 1)).norm() < 1e-3);
            }
        }
    }

    #[test]
    fn a_bad_sample_is_named() {
        let mut audio = vec![0.0; 20_000];
        audio[15_000] = f32::NAN;
        let result = Stft::new(StftConfig::hann(64, 32.0))
            .unwrap()
            .push(&audio, |_| {});
        assert!(matches!(result, Err(Error::Sample { index: 15_000 })));
    }

    #[test]
    fn unusable_framing_is_refused() {
        for (length, hop) in [(0, 1.0), (64, 0.0), (64, f64::NAN), (usize::MAX, 1.0)] {
            assert!(Stft::new(StftConfig::hann(length, hop)).is_err());
        }
    }
}

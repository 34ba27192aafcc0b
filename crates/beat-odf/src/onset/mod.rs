//! Onset functions.

use beat_core::{Activation, ActivationSource, Lookahead, Result, Scale, Spec};

use crate::{
    Complex32, FilterBank, LogScale, Stft, StftConfig, kernels::sum_pairs, magnitudes,
    samples::check_rate,
};

const FPS: f64 = 100.0;

/// A measure of how much new sound each frame brings.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum OnsetFunction {
    /// The summed rise of logarithmic magnitudes.
    SpectralFlux,
}

/// An onset function of mono audio, at 100 frames per second.
#[derive(Debug)]
pub struct OnsetSource {
    stft: Stft,
    flux: Flux,
    rate: f64,
}

#[derive(Debug)]
struct Flux {
    bank: FilterBank,
    spectrum: Vec<f32>,
    bands: [Vec<f32>; 3],
    level: f32,
}

impl Flux {
    fn next(&mut self, bins: &[Complex32]) -> Activation {
        let [before, now, compressed] = &mut self.bands;
        magnitudes(bins, &mut self.spectrum);
        self.bank.apply(&self.spectrum, now);
        self.level = now
            .iter()
            .fold((self.level * 0.999).max(1e-9), |top, &band| top.max(band));
        let scale = LogScale {
            gain: 300.0 / self.level,
            offset: 1.0,
            factor: 1.0,
        };
        compressed.copy_from_slice(now);
        scale.apply(compressed);
        scale.apply(before);
        let rise = sum_pairs(compressed, before, |now, before| (now - before).max(0.0));
        std::mem::swap(before, now);
        rise.into()
    }
}

impl OnsetSource {
    /// The function for audio at `sample_rate`.
    pub fn new(_function: OnsetFunction, sample_rate: u32) -> Result<Self> {
        check_rate(sample_rate)?;
        let rate = f64::from(sample_rate);
        let length = (rate * 1024.0 / 44_100.0) as usize;
        let fft_size = length.next_power_of_two();
        let stft = Stft::new(StftConfig {
            fft_size,
            ..StftConfig::hann(length, rate / FPS)
        })?;
        let bank =
            FilterBank::logarithmic(stft.bins(), rate / fft_size as f64, 6, 30.0..=11_000.0)?;
        let bands = [(); 3].map(|()| vec![0.0; bank.bands()]);
        let flux = Flux {
            spectrum: vec![0.0; bank.bins_used()],
            bands,
            bank,
            level: 0.0,
        };
        Ok(Self { stft, flux, rate })
    }
}

impl ActivationSource for OnsetSource {
    type Input = f32;

    fn spec(&self) -> Spec {
        let lookahead = Lookahead::Seconds(self.stft.lookahead() as f64 / self.rate);
        Spec {
            scale: Scale::Salience,
            lookahead,
            ..Spec::new(FPS)
        }
    }

    fn push(&mut self, input: &[f32], out: &mut Vec<Activation>) -> Result<()> {
        self.stft.push(input, |bins| out.push(self.flux.next(bins)))
    }

    fn finish(&mut self, out: &mut Vec<Activation>) -> Result<()> {
        self.stft.finish(|_| out.push(Activation::default()));
        Ok(())
    }

    fn reset(&mut self) {
        self.stft.reset();
        self.flux.bands[0].fill(0.0);
        self.flux.level = 0.0;
    }

    fn max_output(&self, inputs: usize) -> usize {
        self.stft.max_output(inputs)
    }
}

//! Onset functions, any number of which share one STFT.

mod complex;
mod emphasis;
mod flux;
mod function;
mod periodicity;
mod repet;
mod spectrum;

use std::collections::VecDeque;

use beat_core::{
    Activation, ActivationSource, Error, FeatureSpec, Frontend, Lookahead, Result, Scale, Spec,
};

pub use function::OnsetFunction;
use {
    function::Detector,
    repet::Repet,
    spectrum::{Layout, Spectrum},
};

use crate::{Complex32, Stft};

/// Several onset functions of mono audio, computed from one STFT.
///
/// Each frame holds one value per function, from 0 up. There are about 100 frames a second, made
/// from 46 ms windows and frequencies up to 11 kHz at any sample rate. Scaling the audio at most
/// scales the values.
#[derive(Debug)]
pub struct Onsets {
    layout: Layout,
    stft: Stft,
    repet: Option<Repet>,
    detectors: Detectors,
}

#[derive(Debug)]
struct Detectors {
    spectrum: Spectrum,
    /// Each with the values that wait for slower functions.
    functions: Vec<(Box<dyn Detector>, VecDeque<f32>)>,
    /// Frames taken from the STFT and not yet given out.
    owed: usize,
}

impl Onsets {
    /// At least one function, for audio at `sample_rate`.
    pub fn new(functions: &[OnsetFunction], sample_rate: u32) -> Result<Self> {
        if functions.is_empty() {
            return Err(Error::Setting(
                "no onset function was chosen; give at least one".into(),
            ));
        }
        let layout = Layout::new(sample_rate)?;
        let spectrum = Spectrum::new(
            &layout,
            functions.iter().any(|function| function.uses_phase()),
        );
        let functions = functions
            .iter()
            .map(|function| Ok((function.detector(&layout)?, VecDeque::with_capacity(16))));
        let detectors = Detectors {
            spectrum,
            functions: functions.collect::<Result<_>>()?,
            owed: 0,
        };
        Ok(Self {
            stft: Stft::new(layout.framing.clone())?,
            layout,
            repet: None,
            detectors,
        })
    }

    /// Keeps only the repeating background of the sound, by REPET (Rafii and Pardo 2013), so that
    /// a voice or a solo counts for less. This adds 45 s of lookahead.
    #[must_use]
    pub fn with_repet(self) -> Self {
        Self {
            repet: Some(Repet::new(&self.layout)),
            ..self
        }
    }

    /// Describes each function's values as activations for a decoder.
    pub fn activation_spec(&self) -> Spec {
        let FeatureSpec {
            fps,
            origin,
            lookahead,
            ..
        } = Frontend::spec(self);
        Spec {
            origin,
            lookahead,
            scale: Scale::Salience,
            ..Spec::new(fps)
        }
    }

    /// The most frames that can be held back after the STFT.
    fn delay(&self) -> usize {
        let slowest = self
            .detectors
            .functions
            .iter()
            .map(|(detector, _)| detector.delay())
            .max();
        slowest.unwrap_or(0) + self.repet.as_ref().map_or(0, |_| periodicity::HELD)
    }

    fn push_with(&mut self, input: &[f32], mut emit: impl FnMut(f32)) -> Result<()> {
        self.stft.push(input, |bins| {
            let bins = &bins[..self.layout.bins];
            self.detectors.owed += 1;
            match &mut self.repet {
                Some(repet) => repet.push(bins, |bins| self.detectors.push(bins, &mut emit)),
                None => self.detectors.push(bins, &mut emit),
            }
        })
    }

    fn finish_with(&mut self, mut emit: impl FnMut(f32)) {
        if let Some(repet) = &mut self.repet {
            repet.finish(|bins| self.detectors.push(bins, &mut emit));
        }
        // Frames that overhang the end count as 0: the cut would look like an onset.
        self.stft.finish(|_| self.detectors.owed += 1);
        for (detector, values) in &mut self.detectors.functions {
            detector.finish(values);
            values.resize(self.detectors.owed, 0.0);
        }
        self.detectors.emit_complete_frames(&mut emit);
    }
}

impl Detectors {
    fn push(&mut self, bins: &[Complex32], emit: &mut impl FnMut(f32)) {
        self.spectrum.update(bins);
        for (detector, values) in &mut self.functions {
            detector.push(&self.spectrum, values);
        }
        self.emit_complete_frames(emit);
    }

    fn emit_complete_frames(&mut self, emit: &mut impl FnMut(f32)) {
        while self.functions.iter().all(|(_, values)| !values.is_empty()) {
            self.functions
                .iter_mut()
                .filter_map(|(_, values)| values.pop_front())
                .for_each(&mut *emit);
            self.owed -= 1;
        }
    }
}

impl Frontend for Onsets {
    type Input = f32;

    fn spec(&self) -> FeatureSpec {
        let samples = self.stft.lookahead() + self.delay() * self.layout.hop;
        FeatureSpec {
            fps: self.layout.fps(),
            origin: 0.0,
            width: self.detectors.functions.len(),
            lookahead: Lookahead::Seconds(samples as f64 / self.layout.rate),
        }
    }

    fn push(&mut self, input: &[f32], out: &mut Vec<f32>) -> Result<()> {
        self.push_with(input, |value| out.push(value))
    }

    fn finish(&mut self, out: &mut Vec<f32>) -> Result<()> {
        self.finish_with(|value| out.push(value));
        Ok(())
    }

    fn reset(&mut self) {
        self.stft.reset();
        self.repet.iter_mut().for_each(Repet::reset);
        self.detectors.spectrum.reset();
        self.detectors.owed = 0;
        for (detector, values) in &mut self.detectors.functions {
            detector.reset();
            values.clear();
        }
    }

    fn max_output(&self, inputs: usize) -> usize {
        self.stft.max_output(inputs).saturating_add(self.delay())
    }
}

/// One onset function of mono audio, as saliences for a decoder. See [`Onsets`] for the framing.
///
/// It allocates only when built, unless it uses [`OnsetFunction::BeatEmphasis`] or REPET.
#[derive(Debug)]
pub struct OnsetSource(Onsets);

impl OnsetSource {
    /// The function for audio at `sample_rate`.
    pub fn new(function: OnsetFunction, sample_rate: u32) -> Result<Self> {
        Onsets::new(&[function], sample_rate).map(Self)
    }

    /// See [`Onsets::with_repet`].
    #[must_use]
    pub fn with_repet(self) -> Self {
        Self(self.0.with_repet())
    }
}

impl ActivationSource for OnsetSource {
    type Input = f32;

    fn spec(&self) -> Spec {
        self.0.activation_spec()
    }

    fn push(&mut self, input: &[f32], out: &mut Vec<Activation>) -> Result<()> {
        self.0.push_with(input, |value| out.push(value.into()))
    }

    fn finish(&mut self, out: &mut Vec<Activation>) -> Result<()> {
        self.0.finish_with(|value| out.push(value.into()));
        Ok(())
    }

    fn reset(&mut self) {
        self.0.reset();
    }

    fn max_output(&self, inputs: usize) -> usize {
        self.0.max_output(inputs)
    }
}

#[cfg(test)]
mod tests;

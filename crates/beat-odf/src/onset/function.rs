//! The onset functions and their settings.

use std::{collections::VecDeque, fmt::Debug};

use beat_core::Result;

use super::{
    complex::ComplexDifference,
    emphasis::BeatEmphasis,
    flux::{Bands, EnergyFlux, LogFlux},
    spectrum::{Layout, Spectrum},
};
use crate::{FilterBank, Normalise};

/// A measure of how much new sound each frame brings.
///
/// Logarithms level off below a floor that follows the recent peak, so quiet audio gives the same
/// values as loud audio.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum OnsetFunction {
    /// The rise of log magnitudes over 20 ms, summed over semitone bands.
    SpectralFlux,
    /// The summed distance of each rising bin from its course in magnitude and phase.
    ComplexDifference,
    /// The rise of the root of the energy over 20 ms.
    EnergyFlux,
    /// The rise of log magnitudes in 40 mel bands up to 4 kHz (Ellis 2007).
    MelAuditory,
    /// The rise of log magnitudes in each bin from 40 Hz to 5 kHz (Hainsworth and Macleod 2003).
    SubBandHarmonic,
    /// Complex differences in 40 bands, of which the 16 most periodic are weighted and summed
    /// (Davies, Plumbley and Eck 2009); also called sub-band weight.
    ///
    /// The weights are set for 30 s at a time, with up to 45 s of lookahead.
    BeatEmphasis,
    /// As the sub-band harmonic, but between weighted sums of the 50 ms before and after.
    InformationGain,
}

/// One onset function's state.
pub(super) trait Detector: Debug + Send {
    /// Takes a frame, and appends the values that are ready.
    fn push(&mut self, spectrum: &Spectrum, out: &mut VecDeque<f32>);

    /// Appends the values held back. Those left out count as 0.
    fn finish(&mut self, _out: &mut VecDeque<f32>) {}

    /// The most values that are held back.
    fn delay(&self) -> usize {
        0
    }

    fn reset(&mut self);
}

impl OnsetFunction {
    /// Every function.
    pub const ALL: &[Self] = &[
        Self::SpectralFlux,
        Self::ComplexDifference,
        Self::EnergyFlux,
        Self::MelAuditory,
        Self::SubBandHarmonic,
        Self::BeatEmphasis,
        Self::InformationGain,
    ];

    pub(super) fn uses_phase(self) -> bool {
        matches!(self, Self::ComplexDifference | Self::BeatEmphasis)
    }

    pub(super) fn detector(self, layout: &Layout) -> Result<Box<dyn Detector>> {
        let &Layout { bins, bin_hz, .. } = layout;
        let harmonics = Bands::Bins(layout.bins_below(40.0)..layout.bins_below(5000.0));
        Ok(match self {
            Self::SpectralFlux => {
                let bank = FilterBank::logarithmic(bins, bin_hz, 12, 30.0..=layout.highest_hz())?;
                Box::new(LogFlux::new(Bands::Filtered(bank), &[1.0], 0.03))
            }
            Self::MelAuditory => {
                let bank = FilterBank::mel(
                    bins,
                    bin_hz,
                    40,
                    0.0..=layout.highest_hz().min(4000.0),
                    Normalise::Sum,
                )?;
                Box::new(LogFlux::new(Bands::Filtered(bank), &[1.0], 0.01))
            }
            Self::SubBandHarmonic => Box::new(LogFlux::new(harmonics, &[1.0], 0.05)),
            Self::InformationGain => Box::new(LogFlux::new(
                harmonics,
                &[1.0, 0.82, 0.64, 0.46, 0.28],
                0.03,
            )),
            Self::ComplexDifference => Box::new(ComplexDifference::new(bins)),
            Self::EnergyFlux => Box::new(EnergyFlux::default()),
            Self::BeatEmphasis => Box::new(BeatEmphasis::new(layout)?),
        })
    }
}

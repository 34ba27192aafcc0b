//! Trackers, sources and decoders by name.
//!
//! ```
//! use beat_track::presets::DecoderPreset;
//!
//! let preset: DecoderPreset = "madmom-beats".parse()?;
//! assert_eq!(preset.name(), "madmom-beats");
//! assert!("viterbi".parse::<DecoderPreset>().unwrap_err().to_string().contains("bar-pointer"));
//! # Ok::<(), beat_core::Error>(())
//! ```

use std::{fmt, str::FromStr};

use beat_core::{ActivationSource, Decoder, Error, Hints, Pipeline, Result, Tracker};
use beat_decode::{BarPointer, classic};
use beat_eval::Agreement;
use beat_odf::{OnsetFunction, OnsetSource, Onsets};

use crate::committee::{Committee, MULTI_FEATURE};

/// Any source of activations from mono audio.
pub type AudioSource = Box<dyn ActivationSource<Input = f32>>;
/// Any tracker of mono audio.
pub type AudioTracker = Box<dyn Tracker<Input = f32>>;

/// Declares a table of presets. The first row is the default.
macro_rules! presets {
    ($(#[$doc:meta])* $preset:ident, $kind:literal, $recipe:ty;
     $($variant:ident, $name:literal, $description:literal => $value:expr;)+) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $preset {
            $(#[doc = concat!("`", $name, "`: ", $description, ".")] $variant,)+
        }

        impl $preset {
            /// Every preset, the default first.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// The name on the command line.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)+ }
            }

            /// One line for a list of choices.
            pub fn description(self) -> &'static str {
                match self { $(Self::$variant => $description,)+ }
            }

            fn recipe(self) -> $recipe {
                match self { $(Self::$variant => $value,)+ }
            }
        }

        impl Default for $preset {
            fn default() -> Self {
                Self::ALL[0]
            }
        }

        impl fmt::Display for $preset {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.name())
            }
        }

        impl FromStr for $preset {
            type Err = Error;

            fn from_str(name: &str) -> Result<Self> {
                let found = Self::ALL.iter().find(|preset| preset.name().eq_ignore_ascii_case(name));
                found.copied().ok_or_else(|| {
                    let names = [$($name),+].join(", ");
                    Error::Setting(format!("no {} is called {name:?}; choose from {names}", $kind))
                })
            }
        }
    };
}

presets! {
    /// A source of activations.
    SourcePreset, "source", fn(u32) -> Result<AudioSource>;
    Network, "network", "The bundled network, with downbeats"
        => |rate| crate::network::source(&crate::bundled::default_model()?, rate);
    LiveNetwork, "live-network", "The bundled causal network, with downbeats"
        => |rate| crate::network::source(&crate::bundled::live_model()?, rate);
    SpectralFlux, "spectral-flux", "Rise of logarithmic magnitudes"
        => |rate| onsets(OnsetFunction::SpectralFlux, rate);
    ComplexDifference, "complex-difference", "Departure from steady magnitude and phase"
        => |rate| onsets(OnsetFunction::ComplexDifference, rate);
    EnergyFlux, "energy-flux", "Rise of the energy"
        => |rate| onsets(OnsetFunction::EnergyFlux, rate);
    MelAuditory, "mel-auditory", "Rise of logarithmic mel bands up to 4 kHz"
        => |rate| onsets(OnsetFunction::MelAuditory, rate);
    SubBandHarmonic, "sub-band-harmonic", "Harmonic change from 40 Hz to 5 kHz"
        => |rate| onsets(OnsetFunction::SubBandHarmonic, rate);
    BeatEmphasis, "beat-emphasis", "Complex difference in the most periodic bands"
        => |rate| onsets(OnsetFunction::BeatEmphasis, rate);
    InformationGain, "information-gain", "Spectral change between the 50 ms before and after"
        => |rate| onsets(OnsetFunction::InformationGain, rate);
    RepetFlux, "repet-flux", "Spectral flux of the repeating background (REPET)"
        => |rate| Ok(Box::new(OnsetSource::new(OnsetFunction::SpectralFlux, rate)?.with_repet()));
}

presets! {
    /// A decoder.
    DecoderPreset, "decoder", Box<dyn Decoder>;
    BarPointer, "bar-pointer", "Beats and downbeats by a bar-pointer HMM; takes every hint"
        => Box::new(BarPointer::default());
    MadmomBeats, "madmom-beats", "The bar pointer set as madmom's beat DBN"
        => Box::new(BarPointer::madmom_beats());
    MadmomDownbeats, "madmom-downbeats", "The bar pointer set as madmom's downbeat DBN, in 3 or 4"
        => Box::new(BarPointer::madmom_downbeats());
    Degara, "degara", "Davies' period HMM, then Degara's beat HMM"
        => Box::new(classic::Degara::default());
    CombDetector, "comb-detector", "Comb filters, one tempo throughout"
        => Box::new(classic::CombDetector::default());
    CombTracker, "comb-tracker", "Comb filters in a sliding window"
        => Box::new(classic::CombTracker::default());
    Crf, "crf", "A conditional random field, one tempo throughout"
        => Box::new(classic::Crf::default());
    Agents, "agents", "IBT's competing agents"
        => Box::new(classic::Agents::default());
    AgentsRecovery, "agents-recovery", "IBT's agents, starting afresh when they stall"
        => Box::new(classic::Agents::default().with_recovery());
    CausalAgents, "causal-agents", "Live: IBT's agents, after 5 s of listening"
        => Box::new(classic::CausalAgents::default());
    CausalAgentsRecovery, "causal-agents-recovery", "Live: IBT's agents, starting afresh when they stall"
        => Box::new(classic::CausalAgents::default().with_recovery());
    Forward, "forward", "Live: forward filtering on the bar pointer, within 0.1 s"
        => Box::new(beat_decode::live::Forward::default());
    Particles, "particles", "Live: BeatNet's cascade of particle filters"
        => Box::new(beat_decode::live::Particles::default());
}

presets! {
    /// A whole tracker.
    TrackerPreset, "tracker", Recipe;
    Default, "default", "The default source with the bar-pointer decoder"
        => Recipe::Stages(SourcePreset::default(), DecoderPreset::BarPointer);
    Dbn, "dbn", "The default source with madmom's beat DBN"
        => Recipe::Stages(SourcePreset::default(), DecoderPreset::MadmomBeats);
    CombTracker, "comb-tracker", "The default source, decoded as by madmom's BeatTracker"
        => Recipe::Stages(SourcePreset::default(), DecoderPreset::CombTracker);
    Crf, "crf", "The default source, decoded as by madmom's CRFBeatDetector"
        => Recipe::Stages(SourcePreset::default(), DecoderPreset::Crf);
    CombDetector, "comb-detector", "The default source, decoded as by madmom's BeatDetector"
        => Recipe::Stages(SourcePreset::default(), DecoderPreset::CombDetector);
    MultiFeature, "multi-feature", "A committee of onset functions, chosen by information gain"
        => Recipe::Committee { agreement: Agreement::InformationGain, repet: false };
    MultiFeatureAmlt, "multi-feature-amlt", "The committee, chosen by AMLt"
        => Recipe::Committee { agreement: Agreement::AmlT, repet: false };
    MultiFeatureBoth, "multi-feature-both", "The committee, chosen by information gain and AMLt"
        => Recipe::Committee { agreement: Agreement::Both, repet: false };
    MultiFeatureRegularity, "multi-feature-regularity", "The committee, favouring even beats"
        => Recipe::Committee { agreement: Agreement::Regularity, repet: false };
    MultiFeatureRepet, "multi-feature-repet", "The committee, on the repeating background (REPET)"
        => Recipe::Committee { agreement: Agreement::InformationGain, repet: true };
    Degara, "degara", "One onset function with Degara's decoder"
        => Recipe::Stages(SourcePreset::ComplexDifference, DecoderPreset::Degara);
    Ibt, "ibt", "Spectral flux with IBT's agents"
        => Recipe::Stages(SourcePreset::SpectralFlux, DecoderPreset::Agents);
    IbtCausal, "ibt-causal", "Spectral flux with IBT's causal agents"
        => Recipe::Stages(SourcePreset::SpectralFlux, DecoderPreset::CausalAgents);
}

enum Recipe {
    Stages(SourcePreset, DecoderPreset),
    Committee { agreement: Agreement, repet: bool },
}

fn onsets(function: OnsetFunction, sample_rate: u32) -> Result<AudioSource> {
    Ok(Box::new(OnsetSource::new(function, sample_rate)?))
}

impl SourcePreset {
    /// The source, for mono audio at `sample_rate`.
    pub fn build(self, sample_rate: u32) -> Result<AudioSource> {
        self.recipe()(sample_rate)
    }
}

impl DecoderPreset {
    /// The decoder, not yet prepared.
    pub fn build(self) -> Box<dyn Decoder> {
        self.recipe()
    }
}

impl TrackerPreset {
    /// The tracker, for mono audio at `sample_rate`.
    pub fn build(self, sample_rate: u32, hints: &Hints) -> Result<AudioTracker> {
        match self.recipe() {
            Recipe::Stages(source, decoder) => Ok(Box::new(Pipeline::new(
                source.build(sample_rate)?,
                decoder.build(),
                hints,
            )?)),
            Recipe::Committee { agreement, repet } => {
                let onsets = Onsets::new(MULTI_FEATURE, sample_rate)?;
                let onsets = if repet { onsets.with_repet() } else { onsets };
                let committee = Committee::of_onsets(onsets, classic::Degara::default, hints)?;
                Ok(Box::new(committee.with_agreement(agreement)))
            }
        }
    }

    /// The two halves of the tracker, so that one can be replaced; `None` for a committee.
    pub fn stages(self) -> Option<(SourcePreset, DecoderPreset)> {
        match self.recipe() {
            Recipe::Stages(source, decoder) => Some((source, decoder)),
            Recipe::Committee { .. } => None,
        }
    }
}

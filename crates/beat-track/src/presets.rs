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
use beat_decode::BarPointer;
use beat_odf::{OnsetFunction, OnsetSource};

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
    SpectralFlux, "spectral-flux", "Rise of logarithmic magnitudes"
        => |rate| onsets(OnsetFunction::SpectralFlux, rate);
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
}

enum Recipe {
    Stages(SourcePreset, DecoderPreset),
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
        }
    }

    /// The two halves of the tracker, so that one can be replaced; `None` for a committee.
    pub fn stages(self) -> Option<(SourcePreset, DecoderPreset)> {
        match self.recipe() {
            Recipe::Stages(source, decoder) => Some((source, decoder)),
        }
    }
}

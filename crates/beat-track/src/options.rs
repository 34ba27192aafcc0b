//! Choosing a tracker.

use beat_core::{Error, Hints, Pipeline, Result, Track, Tracker};
use beat_decode::live::Forward;
use beat_odf::Downmix;

use crate::{
    live::LiveTracker,
    network::{self, Model},
    presets::{AudioSource, AudioTracker, DecoderPreset, SourcePreset, TrackerPreset},
};

/// Which tracker to use, and what to tell it. The default suits most music.
///
/// ```
/// use beat_track::{Hints, Options};
///
/// let hints = Hints { beats_per_bar: vec![3], ..Hints::default() };
/// let options = Options { hints, decoder: Some("bar-pointer".parse()?), ..Options::default() };
/// let tracker = options.tracker(44_100)?;
/// # Ok::<(), beat_track::Error>(())
/// ```
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// The tracker to start from.
    pub preset: TrackerPreset,
    /// Replaces the preset's source.
    pub source: Option<SourcePreset>,
    /// Replaces the preset's source with a network; see [`network`].
    pub model: Option<Model>,
    /// Replaces the preset's decoder.
    pub decoder: Option<DecoderPreset>,
    /// What is already known of the music.
    pub hints: Hints,
    /// Track causally: no beat then depends on audio more than 0.1 s after it.
    pub live: bool,
}

impl Options {
    /// The tracker, for mono audio at `sample_rate`.
    pub fn tracker(&self, sample_rate: u32) -> Result<AudioTracker> {
        self.hints.check()?;
        if self.live {
            let decoder = match self.decoder {
                None if self.preset == TrackerPreset::default() => Box::new(Forward::default()),
                chosen => chosen.unwrap_or(self.stages()?.1).build(),
            };
            let source = self.activation_source(sample_rate)?;
            return Ok(Box::new(LiveTracker::with_stages(
                source,
                decoder,
                sample_rate,
                1,
                &self.hints,
            )?));
        }
        if self.source.is_none() && self.model.is_none() && self.decoder.is_none() {
            return self.preset.build(sample_rate, &self.hints);
        }
        let decoder = self.decoder.unwrap_or(self.stages()?.1).build();
        Ok(Box::new(Pipeline::new(
            self.activation_source(sample_rate)?,
            decoder,
            &self.hints,
        )?))
    }

    /// The tracker's first half, for mono audio at `sample_rate`.
    pub fn activation_source(&self, sample_rate: u32) -> Result<AudioSource> {
        match (&self.model, self.source) {
            (Some(_), Some(source)) => Err(Error::Setting(format!(
                "both a model and {source} are given as the source; drop one of them"
            ))),
            (Some(model), None) => network::source(model, sample_rate),
            (None, None) if self.live && self.preset == TrackerPreset::default() => {
                LiveTracker::default_source(sample_rate)
            }
            (None, chosen) => chosen.unwrap_or(self.stages()?.0).build(sample_rate),
        }
    }

    /// The tracker's second half; `None` for a live tracker or a committee, which have more parts.
    #[cfg(feature = "io")]
    pub(crate) fn offline_decoder(&self) -> Option<Box<dyn beat_core::Decoder>> {
        let (_, usual) = self.preset.stages().filter(|_| !self.live)?;
        Some(self.decoder.unwrap_or(usual).build())
    }

    fn stages(&self) -> Result<(SourcePreset, DecoderPreset)> {
        self.preset.stages().ok_or_else(|| {
            Error::Setting(format!(
                "the tracker {} is a committee, with no single source or decoder; choose another tracker",
                self.preset
            ))
        })
    }
}

/// Finds the beats in interleaved samples, with full scale at ±1.
pub fn track_samples(
    samples: &[f32],
    sample_rate: u32,
    channels: usize,
    options: &Options,
) -> Result<Track> {
    let (mut downmix, mut tracker) = (Downmix::new(channels)?, options.tracker(sample_rate)?);
    if !samples.len().is_multiple_of(channels) {
        return Err(Error::Input(format!(
            "{} samples do not divide among {channels} channels; check the number of channels",
            samples.len()
        )));
    }
    let (mut mono, mut beats) = (Vec::new(), Vec::new());
    for block in samples.chunks(channels << 15) {
        downmix.push(block, &mut mono);
        tracker.push(&mono, &mut beats)?;
        mono.clear();
    }
    downmix.finish(&mut mono);
    tracker.push(&mono, &mut beats)?;
    let summary = tracker.finish(&mut beats)?;
    Ok(Track { beats, summary })
}

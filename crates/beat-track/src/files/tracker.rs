//! From audio files to beats and activations.

use std::{fmt, path::Path};

use beat_core::{Activation, Result, Spec, Track};

use super::{Recording, mono::MonoReader};
use crate::{
    Options,
    presets::{AudioSource, AudioTracker},
};

/// Finds the beats of an audio or video file, in memory that does not grow with its length.
///
/// Damaged stretches count as silence; [`FileTracker::track`] lists them.
pub fn track_file(path: impl AsRef<Path>, options: &Options) -> Result<Track> {
    Ok(FileTracker::new(options.clone()).track(path)?.0)
}

/// The activations of a whole file.
#[derive(Debug, Clone, PartialEq)]
pub struct FileActivations {
    /// In order of time.
    pub frames: Vec<Activation>,
    /// Their rate and scale.
    pub spec: Spec,
}

/// Tracks one file after another, and builds its stages again only when the sample rate changes.
pub struct FileTracker {
    options: Options,
    read_ahead: bool,
    tracker: Option<(u32, AudioTracker)>,
    source: Option<(u32, AudioSource)>,
}

impl fmt::Debug for FileTracker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FileTracker")
            .field("options", &self.options)
            .finish_non_exhaustive()
    }
}

impl FileTracker {
    /// A tracker that works on the caller's thread alone.
    pub fn new(options: Options) -> Self {
        Self {
            options,
            read_ahead: false,
            tracker: None,
            source: None,
        }
    }

    /// Whether to decode the audio on a second thread. The results are the same.
    #[must_use]
    pub fn read_ahead(self, read_ahead: bool) -> Self {
        Self { read_ahead, ..self }
    }

    /// The beats of a file, or of standard input for `-`.
    pub fn track(&mut self, path: impl AsRef<Path>) -> Result<(Track, Recording)> {
        let reader = MonoReader::open(path.as_ref())?;
        let tracker = for_rate(&mut self.tracker, reader.sample_rate(), |rate| {
            self.options.tracker(rate)
        })?;
        tracker.reset();
        let mut beats = Vec::new();
        let recording =
            reader.for_each(self.read_ahead, |block| tracker.push(block, &mut beats))?;
        let summary = tracker.finish(&mut beats)?;
        Ok((Track { beats, summary }, recording))
    }

    /// The activations that the tracker's source finds in a file.
    pub fn activations(&mut self, path: impl AsRef<Path>) -> Result<(FileActivations, Recording)> {
        let reader = MonoReader::open(path.as_ref())?;
        let source = for_rate(&mut self.source, reader.sample_rate(), |rate| {
            self.options.activation_source(rate)
        })?;
        source.reset();
        let mut frames = Vec::new();
        let recording =
            reader.for_each(self.read_ahead, |block| source.push(block, &mut frames))?;
        source.finish(&mut frames)?;
        Ok((
            FileActivations {
                frames,
                spec: source.spec(),
            },
            recording,
        ))
    }
}

/// The stage kept in `slot`, built anew unless it is for this rate.
fn for_rate<T>(
    slot: &mut Option<(u32, T)>,
    sample_rate: u32,
    build: impl FnOnce(u32) -> Result<T>,
) -> Result<&mut T> {
    let stage = match slot.take() {
        Some((rate, stage)) if rate == sample_rate => stage,
        _ => build(sample_rate)?,
    };
    Ok(&mut slot.insert((sample_rate, stage)).1)
}

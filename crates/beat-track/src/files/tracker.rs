//! From audio files to beats and activations.

use std::{fmt, path::Path};

use beat_core::{Activation, Beat, Result, Spec, Track};
use beat_io::Envelope;

use super::{Recording, mono::MonoReader, split};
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

/// All that a plot shows of an input.
#[derive(Debug, Clone, PartialEq)]
pub struct Inspection {
    /// Its beats.
    pub track: Track,
    /// `None` from a committee, which has no single source.
    pub activations: Option<FileActivations>,
    /// Its waveform or motion.
    pub envelope: Envelope,
    /// Its length and damage.
    pub recording: Recording,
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

    /// Whether a second thread reads ahead and shares the work. The results are the same.
    #[must_use]
    pub fn read_ahead(self, read_ahead: bool) -> Self {
        Self { read_ahead, ..self }
    }

    /// The beats of a file, or of standard input for `-`.
    pub fn track(&mut self, path: impl AsRef<Path>) -> Result<(Track, Recording)> {
        let mut reader = MonoReader::open(path.as_ref())?;
        let rate = reader.sample_rate();
        // With no codec to run, the reading thread has time for the front end too.
        let shares_work = self.read_ahead && !reader.is_compressed();
        let mut back_half;
        let tracker =
            if shares_work && let Some((frontend, rest)) = split::halves(&self.options, rate)? {
                (reader.frontend, back_half) = (Some(frontend), rest);
                &mut back_half
            } else {
                for_rate(&mut self.tracker, rate, |rate| self.options.tracker(rate))?
            };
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

    /// Keeps the times of `beats`, and finds their places in the bar from a file's audio.
    pub fn downbeats(
        &mut self,
        path: impl AsRef<Path>,
        beats: &[Beat],
    ) -> Result<(Track, Recording)> {
        let (FileActivations { frames, spec }, recording) = self.activations(path)?;
        Ok((
            crate::with_downbeats(beats, &frames, &spec, &self.options.hints)?,
            recording,
        ))
    }

    /// The beats, activations and waveform of a file, which is read once.
    pub fn inspect(&mut self, path: impl AsRef<Path>) -> Result<Inspection> {
        let reader = MonoReader::open(path.as_ref())?;
        let rate = reader.sample_rate();
        let options = &self.options;
        let source = options
            .preset
            .stages()
            .map(|_| options.activation_source(rate));
        let mut source = source.transpose()?;
        // Where the beats follow from the activations alone, those need not be computed twice.
        let decoder = options.offline_decoder();
        let mut tracker = decoder
            .is_none()
            .then(|| options.tracker(rate))
            .transpose()?;
        let (mut track, mut frames) = (Track::default(), Vec::new());
        let (hop, mut peaks, mut pending) = (rate as usize / 200, Vec::new(), Vec::new());
        let recording = reader.for_each(self.read_ahead, |block| {
            pending.extend_from_slice(block);
            peaks.extend(pending.chunks_exact(hop).map(peak));
            pending.drain(..pending.len() / hop * hop);
            if let Some(tracker) = &mut tracker {
                tracker.push(block, &mut track.beats)?;
            }
            source
                .iter_mut()
                .try_for_each(|source| source.push(block, &mut frames))
        })?;
        if let Some(tracker) = &mut tracker {
            track.summary = tracker.finish(&mut track.beats)?;
        }
        if let Some(source) = &mut source {
            source.finish(&mut frames)?;
            if let Some(mut decoder) = decoder {
                track = decoder.decode(&frames, &source.spec(), &options.hints)?;
            }
        }
        Ok(Inspection {
            track,
            activations: source.map(|source| FileActivations {
                frames,
                spec: source.spec(),
            }),
            envelope: Envelope {
                name: "waveform".into(),
                rate: f64::from(rate) / hop as f64,
                values: peaks,
            },
            recording,
        })
    }
}

fn peak(samples: &[f32]) -> f32 {
    // The bits of positive floats sort as they do, and integer maxima vectorise.
    f32::from_bits(
        samples
            .iter()
            .fold(0, |top, sample| sample.abs().to_bits().max(top)),
    )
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

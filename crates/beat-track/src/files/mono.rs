//! Audio files as mono samples.

use std::{path::Path, sync::mpsc, thread};

use beat_core::Result;
use beat_io::{AudioReader, Damage};
use beat_odf::Downmix;

use super::{file_error, split::AudioFrontend};

/// Samples are passed on in blocks of at least this many, which stay in the cache.
const BLOCK: usize = 1 << 15;
/// Blocks that the reading thread may be ahead, so that it works on while a network takes a batch.
const READ_AHEAD: usize = 32;

/// What reading a whole audio file has shown.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Recording {
    /// Its length.
    pub seconds: f64,
    /// What was missing from it.
    pub damage: Vec<Damage>,
}

/// A whole recording in memory.
#[derive(Debug, Clone, PartialEq)]
pub struct Mono {
    /// With full scale at ±1.
    pub samples: Vec<f32>,
    /// Samples a second.
    pub sample_rate: u32,
    /// What was missing from the file.
    pub damage: Vec<Damage>,
}

/// Reads an audio file and mixes it to mono, as trackers hear it.
pub fn read_mono(path: impl AsRef<Path>) -> Result<Mono> {
    let reader = MonoReader::open(path.as_ref())?;
    let (sample_rate, mut samples) = (reader.sample_rate(), Vec::new());
    let recording = reader.for_each(false, |block| {
        samples.extend_from_slice(block);
        Ok(())
    })?;
    Ok(Mono {
        samples,
        sample_rate,
        damage: recording.damage,
    })
}

pub(super) struct MonoReader {
    reader: AudioReader,
    downmix: Downmix,
    /// If set, blocks hold its frames in place of samples.
    pub frontend: Option<AudioFrontend>,
    samples: u64,
    ended: bool,
}

impl MonoReader {
    pub(super) fn open(path: &Path) -> Result<Self> {
        let reader = AudioReader::open(path).map_err(file_error)?;
        Ok(Self {
            downmix: Downmix::new(reader.channels())?,
            reader,
            frontend: None,
            samples: 0,
            ended: false,
        })
    }

    pub(super) fn sample_rate(&self) -> u32 {
        self.reader.sample_rate()
    }

    pub(super) fn is_compressed(&self) -> bool {
        self.reader.is_compressed()
    }

    /// Gives every block to `take`. With `read_ahead`, a second thread decodes meanwhile.
    pub(super) fn for_each(
        mut self,
        read_ahead: bool,
        mut take: impl FnMut(&[f32]) -> Result<()>,
    ) -> Result<Recording> {
        if read_ahead {
            thread::scope(|scope| {
                let (sender, blocks) = mpsc::sync_channel(READ_AHEAD);
                let reader = &mut self;
                scope.spawn(
                    move || while !reader.ended && sender.send(reader.read(Vec::new())).is_ok() {},
                );
                blocks.into_iter().try_for_each(|block| take(&block?))
            })?;
        } else {
            let mut block = Vec::new();
            while !self.ended {
                block = self.read(block)?;
                take(&block)?;
            }
        }
        let seconds = self.samples as f64 / f64::from(self.sample_rate());
        Ok(Recording {
            seconds,
            damage: self.reader.damage().to_vec(),
        })
    }

    /// The next block, in the room of `block`.
    fn read(&mut self, mut block: Vec<f32>) -> Result<Vec<f32>> {
        block.clear();
        block.reserve(2 * BLOCK);
        while block.len() < BLOCK && !self.ended {
            let interleaved = self.reader.read();
            self.ended = !matches!(interleaved, Ok(Some(_)));
            match interleaved.map_err(file_error)? {
                Some(interleaved) => self.downmix.push(interleaved, &mut block),
                None => self.downmix.finish(&mut block),
            }
        }
        self.samples += block.len() as u64;
        let Some(frontend) = &mut self.frontend else {
            return Ok(block);
        };
        let mut frames = Vec::new();
        frontend
            .push(&block, &mut frames)
            .inspect_err(|_| self.ended = true)?;
        if self.ended {
            frontend.finish(&mut frames)?;
        }
        Ok(frames)
    }
}

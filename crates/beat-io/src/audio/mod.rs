//! Audio files, read a block at a time.

mod codec;
mod coded;
mod frames;
mod matroska;
mod mp4;
mod open;
mod opus;
mod pcm;
mod timeline;
mod wav;

use std::{
    fmt,
    fs::File,
    io::Read,
    ops::RangeInclusive,
    panic::{AssertUnwindSafe, catch_unwind},
    path::{Path, PathBuf},
};

pub(crate) use open::{SIGNATURE, has_signature};
use symphonia::core::io::{MediaSource, ReadOnlySource};
pub(crate) use wav::WavWriter;
pub use wav::write_wav;

use crate::{
    Error, Result,
    error::{naming, refuse},
};

const SAMPLE_RATES: RangeInclusive<u32> = 1_000..=768_000;
const CHANNELS: RangeInclusive<usize> = 1..=64;

/// Audio that a file should hold and does not.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Damage {
    /// A stretch could not be decoded, and silence of its length stands in its place.
    Lost {
        /// Seconds from the start.
        start: f64,
        /// Its length.
        seconds: f64,
    },
    /// The file ends early, or cannot be followed further.
    CutOff {
        /// Seconds from the start.
        at: f64,
    },
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Lost { start, seconds } => write!(
                f,
                "{seconds:.3} s of damaged audio at {start:.3} s replaced by silence"
            ),
            Self::CutOff { at } => write!(f, "the audio is cut off at {at:.3} s"),
        }
    }
}

/// The shape of a stream's samples.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Layout {
    sample_rate: u32,
    channels: usize,
}

impl Layout {
    fn new(sample_rate: u32, channels: usize) -> Result<Self> {
        if SAMPLE_RATES.contains(&sample_rate) && CHANNELS.contains(&channels) {
            return Ok(Self {
                sample_rate,
                channels,
            });
        }
        refuse(format!(
            "has {channels} channels at {sample_rate} Hz; convert it to at most {} channels at {} to {} Hz",
            CHANNELS.end(),
            SAMPLE_RATES.start(),
            SAMPLE_RATES.end()
        ))
    }

    fn seconds(self, frames: u64) -> f64 {
        frames as f64 / f64::from(self.sample_rate)
    }

    fn frames(self, seconds: f64) -> u64 {
        (seconds * f64::from(self.sample_rate)).round() as u64
    }
}

/// A way of getting at a file's samples.
trait Blocks: Send {
    fn layout(&self) -> Layout;

    fn is_compressed(&self) -> bool {
        false
    }

    /// Replaces `block` by the next interleaved samples, which may be none. False at the end.
    fn next(&mut self, block: &mut Vec<f32>, damage: &mut Vec<Damage>) -> Result<bool>;
}

/// Decodes an audio or video file in constant memory. Its content decides the format, not its name.
///
/// Time 0 is the start of the recording: encoder delay and edit lists are applied. Damage does not
/// stop the reader or move what follows it; [`AudioReader::damage`] lists it.
pub struct AudioReader {
    path: PathBuf,
    blocks: Box<dyn Blocks>,
    block: Vec<f32>,
    samples_read: u64,
    damage: Vec<Damage>,
}

impl fmt::Debug for AudioReader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AudioReader")
            .field("path", &self.path)
            .finish_non_exhaustive()
    }
}

impl AudioReader {
    /// Opens a file, or standard input for `-`.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        naming(path.as_ref(), |path| {
            if crate::is_standard_input(path) {
                Self::from_stream(std::io::stdin())
            } else {
                Self::new(Box::new(File::open(path)?), path)
            }
        })
    }

    /// Reads a pipe, or bytes in memory. WAV samples are passed on as soon as they arrive.
    ///
    /// MP4 and CAF may keep their index at the end, so they are first copied to a temporary file.
    pub fn from_stream(stream: impl Read + Send + Sync + 'static) -> Result<Self> {
        let path = Path::new("-");
        naming(path, |path| {
            Self::new(Box::new(ReadOnlySource::new(stream)), path)
        })
    }

    fn new(source: Box<dyn MediaSource>, path: &Path) -> Result<Self> {
        let blocks = contained(|| open::blocks(source))?;
        Ok(Self {
            path: path.to_owned(),
            blocks,
            block: Vec::new(),
            samples_read: 0,
            damage: Vec::new(),
        })
    }

    /// Samples a second, in each channel.
    pub fn sample_rate(&self) -> u32 {
        self.blocks.layout().sample_rate
    }

    /// Samples in each frame.
    pub fn channels(&self) -> usize {
        self.blocks.layout().channels
    }

    /// Whether reading takes a codec's work, and not just a conversion of samples.
    pub fn is_compressed(&self) -> bool {
        self.blocks.is_compressed()
    }

    /// The next whole frames, interleaved, with full scale at ±1; `None` at the end.
    ///
    /// A sample that is NaN or infinite is an error.
    pub fn read(&mut self) -> Result<Option<&[f32]>> {
        self.block.clear();
        while self.block.is_empty() {
            let more = contained(|| self.blocks.next(&mut self.block, &mut self.damage));
            if !more.map_err(|error| error.in_file(&self.path))? {
                return Ok(None);
            }
        }
        // No early exit, so that the usual case vectorises.
        if !self
            .block
            .iter()
            .fold(true, |all, sample| all & sample.is_finite())
        {
            let good = self
                .block
                .iter()
                .take_while(|sample| sample.is_finite())
                .count();
            let frame = (self.samples_read + good as u64) / self.channels() as u64;
            let time = self.blocks.layout().seconds(frame);
            let problem =
                format!("the sample at {time:.3} s is NaN or infinite; export the audio again");
            return Err(Error::Content(problem).in_file(&self.path));
        }
        self.samples_read += self.block.len() as u64;
        Ok(Some(&self.block))
    }

    /// The damage met so far, in order of time.
    pub fn damage(&self) -> &[Damage] {
        &self.damage
    }
}

/// Codecs are others' code, and some damaged files make them panic.
fn contained<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| refuse("is too damaged to decode; export it again"))
}

fn big(bytes: &[u8]) -> u64 {
    bytes
        .iter()
        .fold(0, |number, &byte| number << 8 | u64::from(byte))
}

fn little(bytes: &[u8]) -> u64 {
    bytes
        .iter()
        .rev()
        .fold(0, |number, &byte| number << 8 | u64::from(byte))
}

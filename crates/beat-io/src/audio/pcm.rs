//! Uncompressed WAV, RF64 and AU.
//!
//! Read here because symphonia lacks the last two, refuses the false lengths of piped and
//! interrupted recordings, and converts a sample at a time.

use std::io::{self, ErrorKind, Read};

use symphonia::core::io::MediaSource;

use super::{Blocks, Damage, Layout};
use crate::{Result, error::refuse};

const BLOCK_BYTES: usize = 1 << 16;
/// The most bytes of other chunks, such as cover art, before the samples.
const MAX_HEADER: u64 = 64 << 20;
/// Programs that write to a pipe state a length from here to the largest of 31 bits, or of 32.
const UNKNOWN_LENGTH: u64 = 0x7fff_0000;

/// Appends the samples in some bytes.
type Convert = fn(&[u8], &mut Vec<f32>);

macro_rules! encoding {
    ($width:literal, $sample:expr) => {
        ($width, |bytes, out| {
            out.extend(bytes.as_chunks::<$width>().0.iter().copied().map($sample))
        })
    };
}

fn from_int(sample: i32) -> f32 {
    sample as f32 / 2_147_483_648.0
}

fn from_short(sample: i16) -> f32 {
    f32::from(sample) / 32_768.0
}

/// ITU-T G.711.
fn from_mu_law([byte]: [u8; 1]) -> f32 {
    let code = i16::from(!byte);
    let size = ((((code & 15) << 3) + 132) << ((code >> 4) & 7)) - 132;
    from_short(if code >= 128 { -size } else { size })
}

/// ITU-T G.711.
fn from_a_law([byte]: [u8; 1]) -> f32 {
    let code = i16::from(byte ^ 0x55);
    let step = ((code & 15) << 4) + 8;
    let size = match (code >> 4) & 7 {
        0 => step,
        segment => (step + 256) << (segment - 1),
    };
    from_short(if code >= 128 { size } else { -size })
}

pub(super) struct Header {
    layout: Layout,
    /// Bytes in a sample, and how to read them.
    encoding: (usize, Convert),
    /// Bytes of samples, if stated.
    length: Option<u64>,
}

impl Header {
    /// Reads on from `seen` up to the samples. For other formats, `seen` holds all that was read.
    pub(super) fn read(seen: &mut Vec<u8>, source: &mut impl Read) -> Result<Option<Self>> {
        let header = match (seen.get(..4), seen.get(8..12)) {
            (Some(b"RIFF" | b"RF64" | b"BW64"), Some(b"WAVE")) => Self::wav(seen, source),
            (Some(b".snd"), Some(_)) => Self::au(seen, source).map(Some),
            _ => Ok(None),
        };
        match header {
            Err(crate::Error::Io(error)) if error.kind() == ErrorKind::UnexpectedEof => {
                refuse("is cut off before its first sample; copy or export it again")
            }
            other => other,
        }
    }

    fn wav(seen: &mut Vec<u8>, source: &mut impl Read) -> Result<Option<Self>> {
        let (mut format, mut long_length) = (None, None);
        let riff_length = little(&seen[4..8]);
        loop {
            let (name, size) = take(seen, source, 8)?.split_at(4);
            let (name, size) = ([name[0], name[1], name[2], name[3]], little(size));
            if &name == b"data" {
                let Some((layout, encoding)) = format else {
                    return refuse(
                        "is a WAV file with no format before its samples; export it again",
                    );
                };
                // A recording that was interrupted still says that it holds nothing.
                let unfinished =
                    size == 0 && !(seen.len() as u64..UNKNOWN_LENGTH).contains(&riff_length);
                let length = match long_length {
                    Some(length) if size == u64::from(u32::MAX) => {
                        Some(length).filter(|&length| length > 0)
                    }
                    _ => stated(size).filter(|_| !unfinished),
                };
                return Ok(Some(Self {
                    layout,
                    encoding,
                    length,
                }));
            }
            let chunk = take(seen, source, size + size % 2)?;
            match &name {
                b"ds64" => long_length = chunk.get(8..16).map(little),
                b"fmt " if chunk.len() >= 16 => {
                    let layout =
                        Layout::new(little(&chunk[4..8]) as u32, little(&chunk[2..4]) as usize)?;
                    let tag = match little(&chunk[..2]) {
                        0xfffe => chunk.get(24..26).map_or(0, little),
                        tag => tag,
                    };
                    let encoding: (usize, Convert) =
                        match (tag, little(&chunk[12..14]) as usize / layout.channels) {
                            (1, 1) => encoding!(1, |[byte]| f32::from(byte) / 128.0 - 1.0),
                            (1, 2) => encoding!(2, |raw| from_short(i16::from_le_bytes(raw))),
                            (1, 3) => {
                                encoding!(3, |[a, b, c]| from_int(i32::from_le_bytes([0, a, b, c])))
                            }
                            (1, 4) => encoding!(4, |raw| from_int(i32::from_le_bytes(raw))),
                            (3, 4) => encoding!(4, f32::from_le_bytes),
                            (3, 8) => encoding!(8, |raw| f64::from_le_bytes(raw) as f32),
                            (6, 1) => encoding!(1, from_a_law),
                            (7, 1) => encoding!(1, from_mu_law),
                            _ => return Ok(None),
                        };
                    format = Some((layout, encoding));
                }
                _ => {}
            }
        }
    }

    fn au(seen: &mut Vec<u8>, source: &mut impl Read) -> Result<Self> {
        take(seen, source, 12)?;
        let words = seen.as_chunks().0;
        let [offset, size, code, sample_rate, channels] =
            [1, 2, 3, 4, 5].map(|at| u32::from_be_bytes(words[at]));
        take(seen, source, u64::from(offset.saturating_sub(24)))?;
        let encoding: (usize, Convert) = match code {
            1 => encoding!(1, from_mu_law),
            2 => encoding!(1, |[byte]| f32::from(byte as i8) / 128.0),
            3 => encoding!(2, |raw| from_short(i16::from_be_bytes(raw))),
            4 => encoding!(3, |[a, b, c]| from_int(i32::from_be_bytes([a, b, c, 0]))),
            5 => encoding!(4, |raw| from_int(i32::from_be_bytes(raw))),
            6 => encoding!(4, f32::from_be_bytes),
            7 => encoding!(8, |raw| f64::from_be_bytes(raw) as f32),
            27 => encoding!(1, from_a_law),
            _ => {
                return refuse(format!(
                    "is an AU file in encoding {code}, which cannot be decoded; convert it to PCM"
                ));
            }
        };
        Ok(Self {
            layout: Layout::new(sample_rate, channels as usize)?,
            encoding,
            length: stated(size.into()),
        })
    }
}

fn stated(size: u64) -> Option<u64> {
    let unknown = size == u64::from(u32::MAX) || (UNKNOWN_LENGTH..=1 << 31).contains(&size);
    (!unknown).then_some(size)
}

fn little(bytes: &[u8]) -> u64 {
    bytes
        .iter()
        .rev()
        .fold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// Reads `count` more bytes onto `seen`, and returns them.
fn take<'a>(seen: &'a mut Vec<u8>, source: &mut impl Read, count: u64) -> Result<&'a [u8]> {
    let start = seen.len();
    if start as u64 + count > MAX_HEADER {
        return refuse(format!(
            "has no samples in its first {} MiB; export it again",
            MAX_HEADER >> 20
        ));
    }
    if (source.take(count).read_to_end(seen)? as u64) < count {
        return Err(io::Error::from(ErrorKind::UnexpectedEof).into());
    }
    Ok(&seen[start..])
}

pub(super) struct Pcm {
    header: Header,
    source: io::Take<Box<dyn MediaSource>>,
    bytes: Vec<u8>,
    /// Bytes at the start of `bytes` that are short of a frame.
    held: usize,
    frames: u64,
}

impl Pcm {
    pub(super) fn new(header: Header, source: Box<dyn MediaSource>) -> Self {
        let source = source.take(header.length.unwrap_or(u64::MAX));
        Self {
            header,
            source,
            bytes: vec![0; BLOCK_BYTES],
            held: 0,
            frames: 0,
        }
    }
}

impl Blocks for Pcm {
    fn layout(&self) -> Layout {
        self.header.layout
    }

    fn next(&mut self, block: &mut Vec<f32>, damage: &mut Vec<Damage>) -> Result<bool> {
        let (width, convert) = self.header.encoding;
        let frame = width * self.header.layout.channels;
        block.clear();
        // One read, so that a pipe's samples are not kept waiting for more.
        let filled = match self.source.read(&mut self.bytes[self.held..]) {
            Ok(0) => {
                if self.header.length.take().is_some() && self.source.limit() >= frame as u64 {
                    damage.push(Damage::CutOff {
                        at: self.header.layout.seconds(self.frames),
                    });
                }
                return Ok(false);
            }
            Ok(count) => self.held + count,
            Err(error) if error.kind() == ErrorKind::Interrupted => return Ok(true),
            Err(error) => return Err(error.into()),
        };
        self.held = filled % frame;
        convert(&self.bytes[..filled - self.held], block);
        self.bytes.copy_within(filled - self.held..filled, 0);
        self.frames += (filled / frame) as u64;
        Ok(true)
    }
}

//! The headers of WAV, RF64, AIFF, AU and CAF.

use std::io::Read;

use super::encoding::{Encoding, Kind, Order};
use crate::{
    Result,
    audio::{Layout, big, little},
    error::refuse,
};

/// The most bytes of other chunks, such as cover art, before the samples.
const MAX_HEADER: u64 = 64 << 20;
/// Programs that write to a pipe state a length from here to the largest of 31 bits, or of 32.
const UNKNOWN_LENGTH: u64 = 0x7fff_0000;

pub(in crate::audio) struct Header {
    pub(super) layout: Layout,
    pub(super) encoding: Encoding,
    /// Bytes of samples, if stated.
    pub(super) length: Option<u64>,
}

impl Header {
    /// Reads on from `seen` up to the samples. For other formats, `seen` holds all that was read.
    pub(in crate::audio) fn read(
        seen: &mut Vec<u8>,
        source: &mut dyn Read,
    ) -> Result<Option<Self>> {
        let start = &mut Start { seen, source };
        match (start.seen.get(..4), start.seen.get(8..12)) {
            (Some(b"RIFF" | b"RF64" | b"BW64"), Some(b"WAVE")) => wav(start),
            (Some(b"FORM"), Some(b"AIFF" | b"AIFC")) => aiff(start),
            (Some(b"caff"), Some(b"desc")) => caf(start),
            (Some(b".snd"), Some(_)) => au(start),
            _ => Ok(None),
        }
    }
}

/// The start of a file, kept so that a pipe can still be handed to another reader.
struct Start<'a> {
    seen: &'a mut Vec<u8>,
    source: &'a mut dyn Read,
}

impl Start<'_> {
    fn take(&mut self, count: u64) -> Result<&[u8]> {
        let from = self.seen.len();
        if count.saturating_add(from as u64) > MAX_HEADER {
            return refuse(format!(
                "has no samples in its first {} MiB; export it again",
                MAX_HEADER >> 20
            ));
        }
        if (self.source.take(count).read_to_end(self.seen)? as u64) < count {
            return refuse("is cut off before its first sample; copy or export it again");
        }
        Ok(&self.seen[from..])
    }

    /// The name and size of the next chunk.
    fn chunk(&mut self, size_bytes: u64, number: fn(&[u8]) -> u64) -> Result<([u8; 4], u64)> {
        let bytes = self.take(4 + size_bytes)?;
        Ok((
            [bytes[0], bytes[1], bytes[2], bytes[3]],
            number(&bytes[4..]),
        ))
    }
}

fn stated(size: u64) -> Option<u64> {
    let unknown = size == u64::from(u32::MAX) || (UNKNOWN_LENGTH..=1 << 31).contains(&size);
    (!unknown).then_some(size)
}

fn wav(start: &mut Start<'_>) -> Result<Option<Header>> {
    let (mut format, mut long_length) = (None, None);
    let riff_length = little(&start.seen[4..8]);
    loop {
        let (name, size) = start.chunk(4, little)?;
        if &name == b"data" {
            // A recording that was interrupted still says that it holds nothing.
            let unfinished =
                size == 0 && !(start.seen.len() as u64..UNKNOWN_LENGTH).contains(&riff_length);
            let length = match long_length {
                Some(length) if size == u64::from(u32::MAX) => {
                    Some(length).filter(|&length| length > 0)
                }
                _ => stated(size).filter(|_| !unfinished),
            };
            return Ok(format.map(|(layout, encoding)| Header {
                layout,
                encoding,
                length,
            }));
        }
        let chunk = start.take(size + size % 2)?;
        if &name == b"ds64" {
            long_length = chunk.get(8..16).map(little);
        } else if &name == b"fmt " && chunk.len() >= 16 {
            let layout = Layout::new(little(&chunk[4..8]) as u32, little(&chunk[2..4]) as usize)?;
            let width = little(&chunk[12..14]) as usize / layout.channels;
            let is_extensible = little(&chunk[..2]) == 0xfffe;
            let kind = match chunk
                .get(if is_extensible { 24..26 } else { 0..2 })
                .map(little)
            {
                Some(1) if width == 1 => Kind::Unsigned,
                Some(1) => Kind::Integer,
                Some(3) => Kind::Float,
                Some(6) => Kind::ALaw,
                Some(7) => Kind::MuLaw,
                _ => return Ok(None),
            };
            format = Encoding::new(kind, width, Order::Little).map(|encoding| (layout, encoding));
        }
    }
}

fn aiff(start: &mut Start<'_>) -> Result<Option<Header>> {
    let mut format = None;
    loop {
        let (name, size) = start.chunk(4, big)?;
        if &name == b"SSND" {
            let offset = big(&start.take(8)?[..4]);
            start.take(offset)?;
            let length = stated(size).and_then(|size| size.checked_sub(8 + offset));
            return Ok(format.map(|(layout, encoding)| Header {
                layout,
                encoding,
                length,
            }));
        }
        let chunk = start.take(size + size % 2)?;
        if &name == b"COMM" && chunk.len() >= 18 {
            // An 80-bit float, whose mantissa is a whole number of 64 bits.
            let rate =
                big(&chunk[10..18]) as f64 * 2f64.powi(big(&chunk[8..10]) as i32 - 16_383 - 63);
            let layout = Layout::new(rate.round() as u32, big(&chunk[..2]) as usize)?;
            let width = big(&chunk[6..8]).div_ceil(8) as usize;
            let (kind, width, order) =
                match chunk.get(18..22).map(<[u8]>::to_ascii_lowercase).as_deref() {
                    None | Some(b"none" | b"twos" | b"in24" | b"in32") => {
                        (Kind::Integer, width, Order::Big)
                    }
                    Some(b"sowt") => (Kind::Integer, width, Order::Little),
                    Some(b"raw ") => (Kind::Unsigned, width, Order::Big),
                    Some(b"fl32") => (Kind::Float, 4, Order::Big),
                    Some(b"fl64") => (Kind::Float, 8, Order::Big),
                    Some(b"alaw") => (Kind::ALaw, 1, Order::Big),
                    Some(b"ulaw") => (Kind::MuLaw, 1, Order::Big),
                    _ => return Ok(None),
                };
            format = Encoding::new(kind, width, order).map(|encoding| (layout, encoding));
        }
    }
}

fn caf(start: &mut Start<'_>) -> Result<Option<Header>> {
    let description = &start.take(8 + 32)?[8..];
    let layout = Layout::new(
        f64::from_bits(big(&description[..8])).round() as u32,
        big(&description[24..28]) as usize,
    )?;
    let flags = big(&description[12..16]);
    let kind = match &description[8..12] {
        b"lpcm" if flags & 1 == 1 => Kind::Float,
        b"lpcm" => Kind::Integer,
        b"alaw" => Kind::ALaw,
        b"ulaw" => Kind::MuLaw,
        _ => return Ok(None),
    };
    let order = if flags & 2 == 2 {
        Order::Little
    } else {
        Order::Big
    };
    let encoding = Encoding::new(
        kind,
        big(&description[16..20]) as usize / layout.channels,
        order,
    );
    loop {
        let (name, size) = start.chunk(8, big)?;
        if &name == b"data" {
            start.take(4)?;
            let length = (size != u64::MAX).then(|| size.saturating_sub(4));
            return Ok(encoding.map(|encoding| Header {
                layout,
                encoding,
                length,
            }));
        }
        start.take(size)?;
    }
}

fn au(start: &mut Start<'_>) -> Result<Option<Header>> {
    start.take(12)?;
    let [offset, size, code, rate, channels] =
        [4, 8, 12, 16, 20].map(|at| big(&start.seen[at..at + 4]));
    start.take(offset.saturating_sub(24))?;
    let (kind, width) = match code {
        1 => (Kind::MuLaw, 1),
        2..=5 => (Kind::Integer, code as usize - 1),
        6 => (Kind::Float, 4),
        7 => (Kind::Float, 8),
        27 => (Kind::ALaw, 1),
        _ => {
            return refuse(format!(
                "is an AU file in encoding {code}, which cannot be decoded; convert it to PCM"
            ));
        }
    };
    let layout = Layout::new(rate as u32, channels as usize)?;
    Ok(
        Encoding::new(kind, width, Order::Big).map(|encoding| Header {
            layout,
            encoding,
            length: stated(size),
        }),
    )
}

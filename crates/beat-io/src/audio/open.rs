//! Telling a file's format from its first bytes.

use std::io::{Cursor, Read, Seek};

use symphonia::core::io::{MediaSource, ReadOnlySource};

use super::{Blocks, Damage, Layout, big, coded, little, matroska, mp4, pcm};
use crate::{Result, error::refuse};

/// A file with headers and no samples is smaller than this.
const HEADERS_ONLY: u64 = 1 << 14;
/// Bytes that [`has_signature`] needs.
pub(crate) const SIGNATURE: usize = 12;

/// Whether a file that starts so is surely audio.
pub(crate) fn has_signature(start: &[u8]) -> bool {
    let starts: [&[u8]; 5] = [b"fLaC", b"OggS", b"ID3", b"caff", b".snd"];
    let forms: [&[u8]; 4] = [b"WAVE", b"AIFF", b"AIFC", b"M4A "];
    starts.iter().any(|magic| start.starts_with(magic))
        || start.get(8..12).is_some_and(|form| forms.contains(&form))
}

pub(super) fn blocks(mut source: Box<dyn MediaSource>) -> Result<Box<dyn Blocks>> {
    let mut start = Vec::new();
    (&mut source)
        .take(SIGNATURE as u64)
        .read_to_end(&mut start)?;
    if start.is_empty() {
        return refuse("is empty; give a file with audio in it");
    }
    if let Some(header) = pcm::Header::read(&mut start, &mut source)? {
        return Ok(Box::new(pcm::Pcm::new(header, source)));
    }
    let is_mp4 = matches!(start.get(4..8), Some(b"ftyp" | b"moov" | b"wide" | b"mdat"));
    let mut extras = coded::Extras::default();
    if start.starts_with(&matroska::MAGIC) {
        extras.matroska = matroska::Head::read(&mut start, &mut source)?;
    } else if start.starts_with(b"fLaC") || start.starts_with(b"OggS") {
        (&mut source).take(HEADERS_ONLY).read_to_end(&mut start)?;
        if (start.len() as u64) < HEADERS_ONLY && has_headers_only(&start) {
            return Ok(Box::new(NoSamples));
        }
    }
    // Given a file, symphonia would look for Matroska's index, and fail if that is cut off.
    if !source.is_seekable() || extras.matroska.is_some() {
        let must_seek = is_mp4 || start.starts_with(b"caff");
        let mut whole = Cursor::new(start).chain(source);
        source = if must_seek {
            let mut copy = tempfile::tempfile()?;
            std::io::copy(&mut whole, &mut copy)?;
            Box::new(copy)
        } else {
            Box::new(ReadOnlySource::new(whole))
        };
    }
    if is_mp4 {
        extras.edit_lists = mp4::read_lists(&mut source)?;
        if mp4::Endless::is_needed(&mut source)? {
            source = Box::new(mp4::Endless(source));
        }
    }
    if source.is_seekable() {
        source.rewind()?;
    }
    Ok(Box::new(coded::Coded::open(source, extras)?))
}

/// Whether a whole FLAC or Ogg file is well formed and has no samples, which symphonia refuses.
fn has_headers_only(file: &[u8]) -> bool {
    if let Some(mut rest) = file.strip_prefix(b"fLaC") {
        while let Some(after) = rest
            .get(1..4)
            .and_then(|size| rest.get(4 + big(size) as usize..))
        {
            if rest[0] >= 0x80 {
                return after.is_empty();
            }
            rest = after;
        }
        return false;
    }
    let mut rest = file;
    while let Some(sizes) = rest
        .get(26)
        .and_then(|&count| rest.get(27..27 + usize::from(count)))
    {
        let length = 27 + sizes.len() + sizes.iter().map(|&size| usize::from(size)).sum::<usize>();
        // A page states how many samples there are up to its end.
        if length > rest.len() || little(&rest[6..14]) != 0 {
            return false;
        }
        rest = &rest[length..];
    }
    rest.is_empty()
}

struct NoSamples;

impl Blocks for NoSamples {
    fn layout(&self) -> Layout {
        Layout {
            sample_rate: 44_100,
            channels: 1,
        }
    }

    fn next(&mut self, _: &mut Vec<f32>, _: &mut Vec<Damage>) -> Result<bool> {
        Ok(false)
    }
}

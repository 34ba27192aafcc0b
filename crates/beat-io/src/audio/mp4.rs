//! What symphonia leaves undone in MP4: edit lists (ISO/IEC 14496-12, 8.6.6), and cut-off files.

use std::io::{self, Read, Seek, SeekFrom};

use symphonia::core::io::MediaSource;

use super::{big, timeline::Edit};
use crate::{Result, error::refuse};

/// No real list comes near this many bytes.
const MAX_BOX: u64 = 1 << 20;
/// Boxes looked at in one parent. The index comes before any run of fragments.
const MAX_SIBLINGS: usize = 4096;

/// A track's edits, with media times in its own units.
pub(super) struct EditList {
    pub track: u32,
    /// Seconds shown, and the media time that they start at, or `None` for silence.
    entries: Vec<(f64, Option<u64>)>,
}

impl EditList {
    /// The edits in seconds, given the seconds in a unit of media time.
    pub(super) fn edits(&self, unit: f64) -> Result<Vec<Edit>> {
        let (mut edits, mut silence, mut reached) = (Vec::new(), 0.0, 0.0);
        for &(seconds, media_time) in &self.entries {
            let Some(media_time) = media_time else {
                silence += seconds;
                continue;
            };
            let start = media_time as f64 * unit;
            if start < reached - 0.1 {
                return refuse(
                    "has an edit list that plays a stretch twice or out of order; export it flattened",
                );
            }
            // A fragmented file cannot know its length.
            reached = if seconds > 0.0 {
                start + seconds
            } else {
                f64::INFINITY
            };
            edits.push(Edit {
                silence: std::mem::take(&mut silence),
                start,
                end: reached,
            });
        }
        Ok(edits)
    }
}

/// The edit list of every track that has one.
pub(super) fn read_lists(source: &mut (impl Read + Seek)) -> Result<Vec<EditList>> {
    let whole = (0, source.seek(SeekFrom::End(0))?);
    let Some(&movie) = children(source, whole, b"moov")?.first() else {
        return refuse(
            "is an MP4 file without its index, as when it is cut off; copy or export it again",
        );
    };
    let scale = after_dates(&content(source, movie, &[b"mvhd"])?).filter(|&scale| scale > 0);
    let mut lists = Vec::new();
    for track in children(source, movie, b"trak")? {
        let id = after_dates(&content(source, track, &[b"tkhd"])?);
        let list = content(source, track, &[b"edts", b"elst"])?;
        if let (Some(scale), Some(track), Some(entries)) = (scale, id, list.get(8..)) {
            let width = if list[0] == 1 { 8 } else { 4 };
            let entry = |entry: &[u8]| {
                let is_silence = entry[width] >= 0x80;
                (
                    big(&entry[..width]) as f64 / f64::from(scale),
                    (!is_silence).then(|| big(&entry[width..2 * width])),
                )
            };
            lists.push(EditList {
                track,
                entries: entries.chunks_exact(2 * width + 4).map(entry).collect(),
            });
        }
    }
    Ok(lists)
}

/// The time scale of a movie header, or the number of a track header.
fn after_dates(header: &[u8]) -> Option<u32> {
    let at = if *header.first()? == 1 { 20 } else { 12 };
    Some(big(header.get(at..at + 4)?) as u32)
}

/// Where the contents of a parent's boxes of one kind start and end.
fn children(
    source: &mut (impl Read + Seek),
    (mut at, end): (u64, u64),
    kind: &[u8; 4],
) -> Result<Vec<(u64, u64)>> {
    let mut found = Vec::new();
    let mut header = [0; 16];
    for _ in 0..MAX_SIBLINGS {
        if end - at < 16 {
            break;
        }
        source.seek(SeekFrom::Start(at))?;
        source.read_exact(&mut header)?;
        let (skip, size) = match big(&header[..4]) {
            0 => (8, end - at),
            1 => (16, big(&header[8..])),
            size => (8, size),
        };
        if size < skip {
            break;
        }
        let size = size.min(end - at);
        if header[4..8] == *kind {
            found.push((at + skip, at + size));
        }
        at += size;
    }
    Ok(found)
}

/// The bytes of the first box at a path below a parent; none if there is no such box.
fn content(
    source: &mut (impl Read + Seek),
    mut span: (u64, u64),
    path: &[&[u8; 4]],
) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for kind in path {
        match children(source, span, kind)?.first() {
            Some(&child) => span = child,
            None => return Ok(bytes),
        }
    }
    source.seek(SeekFrom::Start(span.0))?;
    source
        .take((span.1 - span.0).min(MAX_BOX))
        .read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// A file that claims to go on past its end, as symphonia reads nothing of a box that overruns it.
pub(super) struct Endless(pub Box<dyn MediaSource>);

impl Endless {
    /// Whether a file's samples run to its very end, so that they may have been cut off.
    pub(super) fn is_needed(source: &mut (impl Read + Seek)) -> Result<bool> {
        let end = source.seek(SeekFrom::End(0))?;
        Ok(matches!(children(source, (0, end), b"mdat")?[..], [(_, last)] if last == end))
    }
}

impl Read for Endless {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

impl Seek for Endless {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        match to {
            SeekFrom::End(_) => Ok(1 << 48),
            _ => self.0.seek(to),
        }
    }
}

impl MediaSource for Endless {
    fn is_seekable(&self) -> bool {
        true
    }

    fn byte_len(&self) -> Option<u64> {
        None
    }
}

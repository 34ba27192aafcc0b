//! Finding the way again in a damaged Matroska or WebM file, which symphonia cannot.

use std::io::{self, Cursor, Read};

use symphonia::core::io::{MediaSource, MediaSourceStream, ReadBytes, ReadOnlySource};

pub(super) const MAGIC: [u8; 4] = [0x1a, 0x45, 0xdf, 0xa3];
const CLUSTER: [u8; 4] = [0x1f, 0x43, 0xb6, 0x75];
/// The most bytes of tracks and attachments before the first cluster.
const MAX_HEAD: usize = 64 << 20;

/// All that comes before the first cluster of blocks.
pub(super) struct Head(Vec<u8>);

impl Head {
    /// Reads on from `seen`, which then holds all that was read.
    pub(super) fn read(seen: &mut Vec<u8>, source: &mut dyn Read) -> io::Result<Option<Self>> {
        while seen.len() < MAX_HEAD {
            let from = seen.len().saturating_sub(CLUSTER.len());
            if source.take(1 << 12).read_to_end(seen)? == 0 {
                break;
            }
            // The index of top-level elements may name a cluster too, after its own two-byte name.
            let is_cluster = |&at: &usize| {
                seen[at..].starts_with(&CLUSTER) && !seen[..at].ends_with(&[0x53, 0xab, 0x84])
            };
            if let Some(at) = (from..seen.len()).find(is_cluster) {
                return Ok(Some(Self(seen[..at].to_vec())));
            }
        }
        Ok(None)
    }

    /// A file made of this head and all from the stream's next cluster on, if there is one.
    pub(super) fn resume(
        &self,
        mut stream: MediaSourceStream<'static>,
    ) -> Option<Box<dyn MediaSource>> {
        let mut last = 0;
        while last != u32::from_be_bytes(CLUSTER) {
            last = last << 8 | u32::from(stream.read_byte().ok()?);
        }
        Some(Box::new(ReadOnlySource::new(
            Cursor::new([&self.0[..], &CLUSTER].concat()).chain(stream),
        )))
    }
}

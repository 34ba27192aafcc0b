//! Uncompressed audio.
//!
//! Read here because symphonia lacks RF64 and AU, refuses the false lengths of piped and cut-off
//! files, and converts a sample at a time.

mod encoding;
mod header;

use std::io::{self, ErrorKind, Read};

pub(super) use header::Header;
use symphonia::core::io::MediaSource;

use super::{Blocks, Damage, Layout};
use crate::Result;

const BLOCK_BYTES: usize = 1 << 16;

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
        let encoding::Encoding { width, convert } = self.header.encoding;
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

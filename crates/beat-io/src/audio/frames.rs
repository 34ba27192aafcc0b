//! The frames of MP3 and of AAC in ADTS.
//!
//! These streams have no timestamps. symphonia passes over damage in them without a word, which
//! would move every later beat, so the frames are cut here and the bytes between them counted.

use std::io::{self, Read, Seek, SeekFrom};

use symphonia::core::{
    io::{MediaSource, MediaSourceStream},
    packet::Packet,
    units::{Duration, Timestamp},
};

/// Enough for either kind of header, and for the size of an ID3 tag.
const HEADER: usize = 10;

/// Kilobits a second by index (ISO/IEC 11172-3 and 13818-3): MPEG-1 layers 1 to 3, then MPEG-2
/// layer 1, and layers 2 and 3.
const BIT_RATES: [[u16; 14]; 5] = [
    [
        32, 64, 96, 128, 160, 192, 224, 256, 288, 320, 352, 384, 416, 448,
    ],
    [
        32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384,
    ],
    [
        32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320,
    ],
    [
        32, 48, 56, 64, 80, 96, 112, 128, 144, 160, 176, 192, 224, 256,
    ],
    [8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160],
];

#[derive(Debug, Clone, Copy)]
struct Header {
    /// The bits that all frames of a stream share: version, layer and sample rate.
    kind: [u8; 2],
    /// Where the part that the decoder takes starts.
    payload: usize,
    bytes: usize,
    samples: u64,
}

impl Header {
    fn parse(bytes: &[u8]) -> Option<Self> {
        let &[0xff, one @ 0xe0..=0xff, two, three, four, five, ..] = bytes else {
            return None;
        };
        let (version, layer) = (one >> 3 & 3, 4 - usize::from(one >> 1 & 3));
        if layer == 4 {
            let payload = if one & 1 == 1 { 7 } else { 9 };
            let bytes =
                usize::from(three & 3) << 11 | usize::from(four) << 3 | usize::from(five >> 5);
            return (bytes > payload).then_some(Self {
                kind: [one & 0xfe, two & 0xfc],
                payload,
                bytes,
                samples: 1024,
            });
        }
        let rate = [44_100, 48_000, 32_000].get(usize::from(two >> 2 & 3))?
            / [4, 0, 2, 1][usize::from(version)].max(1);
        let table = if version == 3 {
            layer - 1
        } else {
            3 + usize::from(layer > 1)
        };
        let bits =
            1000 * usize::from(*BIT_RATES[table].get(usize::from(two >> 4).checked_sub(1)?)?);
        let (samples, slot) = match (layer, version) {
            (1, _) => (384, 4),
            (3, 0 | 2) => (576, 1),
            _ => (1152, 1),
        };
        let bytes = (samples / 8 / slot * bits / rate + usize::from(two >> 1 & 1)) * slot;
        Some(Self {
            kind: [one & 0xfe, two & 0x0c],
            payload: 0,
            bytes,
            samples: samples as u64,
        })
    }
}

pub(super) struct Frames {
    stream: MediaSourceStream<'static>,
    buffer: Vec<u8>,
    /// Bytes of `buffer` that are behind us.
    at: usize,
    kind: Option<[u8; 2]>,
    /// Frames so far, lost ones included.
    count: u64,
    /// The number and the bytes of the frames found.
    found: (u64, u64),
    /// The samples that an Xing header states, and how many of them are padding.
    stated: Option<(u64, u64)>,
    /// The size of the average lost frame, once it has been worked out from `stated`.
    lost_size: Option<f64>,
    sounded: bool,
}

impl Frames {
    /// `stream` stands at the first frame of audio.
    pub(super) fn new(stream: MediaSourceStream<'static>, stated: Option<(u64, u64)>) -> Self {
        Self {
            stream,
            buffer: Vec::new(),
            at: 0,
            kind: None,
            count: 0,
            found: (0, 0),
            stated,
            lost_size: None,
            sounded: false,
        }
    }

    /// The next frame, timed in samples.
    pub(super) fn next(&mut self) -> io::Result<Option<Packet>> {
        while let Some((header, skipped)) = self.find()? {
            if skipped > 0 {
                self.count += (skipped as f64 / self.lost_size(header, skipped)?).round() as u64;
            }
            let start = self.count * header.samples;
            self.count += 1;
            self.found = (self.found.0 + 1, self.found.1 + header.bytes as u64);
            let frame = &self.peek(header.bytes)?[..header.bytes];
            let is_wiped = frame
                .iter()
                .skip(header.payload.max(4))
                .all(|&byte| byte == 0);
            let mut packet = Packet::new(
                0,
                Timestamp::new(start as i64),
                Duration::new(header.samples),
                &frame[header.payload..],
            );
            self.at += header.bytes;
            // Some encoders start with frames of zeros. Later ones are damage, and leave a gap.
            if is_wiped && self.sounded {
                continue;
            }
            self.sounded |= !is_wiped;
            if let Some((total, padding)) = self.stated.filter(|&(total, _)| start < total) {
                let past = (start + header.samples).saturating_sub(total.saturating_sub(padding));
                packet.trim_end = Duration::new(past.min(header.samples));
            }
            return Ok(Some(packet));
        }
        Ok(None)
    }

    /// At least `count` bytes, or all that are left.
    fn peek(&mut self, count: usize) -> io::Result<&[u8]> {
        if self.buffer.len() - self.at < count {
            self.buffer.drain(..self.at);
            self.at = 0;
            (&mut self.stream)
                .take(count.max(1 << 13) as u64)
                .read_to_end(&mut self.buffer)?;
        }
        Ok(&self.buffer[self.at..])
    }

    /// Moves to the next whole frame. Returns it, and the bytes of rubbish before it.
    fn find(&mut self) -> io::Result<Option<(Header, u64)>> {
        let mut skipped = 0;
        loop {
            let kind = self.kind;
            let start = self.peek(HEADER)?;
            let tag = match *start {
                [] => return Ok(None),
                [b'T', b'A', b'G', ..] if skipped == 0 => 128,
                [
                    b'I',
                    b'D',
                    b'3',
                    2..=4,
                    0,
                    _,
                    a @ 0..=0x7f,
                    b @ 0..=0x7f,
                    c @ 0..=0x7f,
                    d @ 0..=0x7f,
                    ..,
                ] => {
                    [a, b, c, d]
                        .iter()
                        .fold(0, |size, &byte| size << 7 | usize::from(byte))
                        + HEADER
                }
                _ => 0,
            };
            if tag > 0 {
                self.at += self.peek(tag)?.len().min(tag);
                continue;
            }
            if let Some(header) =
                Header::parse(start).filter(|header| kind.is_none_or(|kind| kind == header.kind))
            {
                let after = self.peek(header.bytes + HEADER)?.get(header.bytes..);
                // Rubbish holds false headers, but seldom two that chain.
                let chains = |after: &[u8]| {
                    Header::parse(after).is_some_and(|next| next.kind == header.kind)
                };
                // The frame before a damaged stretch is itself damaged, and may decode as a loud burst.
                let is_last = |after: &[u8]| {
                    after.len() < HEADER
                        || [b"TAG", b"APE", b"ID3", b"LYR"]
                            .iter()
                            .any(|tag| after.starts_with(*tag))
                };
                if after.is_some_and(|after| chains(after) || skipped == 0 && is_last(after)) {
                    self.kind = Some(header.kind);
                    return Ok(Some((header, skipped)));
                }
            }
            self.at += 1;
            skipped += 1;
        }
    }

    /// Bytes in a lost frame: exact at a constant bit rate, or where the stated length tells it.
    fn lost_size(&mut self, next: Header, skipped: u64) -> io::Result<f64> {
        let mean = (self.found.1 + next.bytes as u64) as f64 / (self.found.0 + 1) as f64;
        if let (None, Some((total, _)), true) =
            (self.lost_size, self.stated, self.stream.is_seekable())
        {
            let resume = self.stream.stream_position()? - (self.buffer.len() - self.at) as u64;
            let (mut frames, mut rubbish) = (self.count, skipped);
            while let Some((header, skipped)) = self.find()? {
                self.at += header.bytes;
                (frames, rubbish) = (frames + 1, rubbish + skipped);
            }
            self.stream.seek(SeekFrom::Start(resume))?;
            (self.at, self.buffer) = (0, Vec::new());
            let size = rubbish as f64 / (total / next.samples).saturating_sub(frames) as f64;
            // No frames missing means rubbish put in. Far too many means that the end is cut off.
            self.lost_size = Some(
                if frames * next.samples == total || (0.5..4.0).contains(&(size / mean)) {
                    size
                } else {
                    mean
                },
            );
        }
        Ok(self.lost_size.unwrap_or(mean))
    }
}

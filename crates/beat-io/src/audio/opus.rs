//! Opus with any number of channels (RFC 7845, section 5.1).

use rusty_opus::{OpusDecoder, repacketizer::parse_packet};

pub(super) const SAMPLE_RATE: u32 = 48_000;
/// An Opus frame lasts at most 60 ms.
const LONGEST_FRAME: usize = 2880;

pub(super) struct Opus {
    /// Each stream's decoder and number of channels; the stereo streams come first.
    streams: Vec<(OpusDecoder, usize)>,
    /// For each channel of the output, which of the streams' channels it is.
    mapping: Vec<u8>,
    /// One frame as a packet of its own, and its samples.
    single: Vec<u8>,
    decoded: Vec<f32>,
}

/// The samples of delay that an identification header states.
pub(super) fn pre_skip(head: &[u8]) -> Option<u16> {
    let bytes = head.get(10..12)?.try_into().ok()?;
    // MP4's copy of the header is version 0, and big-endian.
    Some(if head[8] == 0 {
        u16::from_be_bytes(bytes)
    } else {
        u16::from_le_bytes(bytes)
    })
}

impl Opus {
    /// `None` if the identification header cannot be used.
    pub(super) fn new(head: &[u8]) -> Option<Self> {
        let channels = usize::from(*head.get(9)?);
        let (streams, coupled, mapping) = match *head.get(18..)? {
            [0, ..] => (1, channels.checked_sub(1)?, [0, 1].get(..channels)?),
            [1 | 2 | 255, streams, coupled, ref table @ ..] => {
                (streams.into(), coupled.into(), table.get(..channels)?)
            }
            _ => return None,
        };
        let stream = |index: usize| {
            let channels = 1 + usize::from(index < coupled);
            Some((
                OpusDecoder::new(SAMPLE_RATE as i32, channels).ok()?,
                channels,
            ))
        };
        Some(Self {
            streams: (0..streams).map(stream).collect::<Option<_>>()?,
            mapping: mapping.to_vec(),
            single: Vec::new(),
            decoded: vec![0.0; 2 * LONGEST_FRAME],
        })
    }

    /// Replaces `samples`, and returns the number of channels. `None` for a damaged packet.
    pub(super) fn decode(&mut self, mut packet: &[u8], samples: &mut Vec<f32>) -> Option<usize> {
        let (width, count, mut first_channel) = (self.mapping.len(), self.streams.len(), 0);
        samples.clear();
        for (index, (decoder, channels)) in self.streams.iter_mut().enumerate() {
            let (toc, frames, end) = parse_packet(packet, index + 1 < count).ok()?;
            let mut done = 0;
            for (start, length) in frames {
                self.single.clear();
                self.single.push(toc & !3);
                self.single
                    .extend_from_slice(packet.get(start..start + length)?);
                let made = decoder
                    .decode(&self.single, frame_length(toc), &mut self.decoded)
                    .ok()?;
                samples.resize(samples.len().max((done + made) * width), 0.0);
                for (to, &from) in self.mapping.iter().enumerate() {
                    if let Some(from) = usize::from(from)
                        .checked_sub(first_channel)
                        .filter(|from| from < channels)
                    {
                        let frames = self.decoded.chunks_exact(*channels).take(made);
                        samples[done * width..]
                            .chunks_exact_mut(width)
                            .zip(frames)
                            .for_each(|(out, frame)| out[to] = frame[from]);
                    }
                }
                done += made;
            }
            first_channel += *channels;
            packet = packet.get(end..)?;
        }
        Some(width)
    }
}

/// Samples in each frame of a packet that starts with this byte (RFC 6716, section 3.1).
fn frame_length(toc: u8) -> usize {
    match usize::from(toc >> 3) {
        silk @ 0..12 => [480, 960, 1920, LONGEST_FRAME][silk % 4],
        hybrid @ 12..16 => 480 << (hybrid % 2),
        celt => 120 << (celt % 4),
    }
}

//! Everything that symphonia can unpack.

use std::io::ErrorKind;

use symphonia::core::{
    codecs::audio::{AudioCodecParameters, well_known as codecs},
    errors::Error as Failure,
    formats::{FormatId, FormatReader, Track, TrackType, well_known as formats},
    io::{MediaSource, MediaSourceStream},
    packet::Packet,
};

use super::{
    Blocks, Damage, Layout,
    codec::Codec,
    frames::Frames,
    matroska,
    mp4::EditList,
    opus,
    timeline::{Edit, Timeline},
};
use crate::{Error, Result, error::refuse};

/// Timestamps may be rounded, or stray, by this many seconds with nothing lost.
const JITTER: f64 = 0.05;
/// A file may end this many seconds short of its stated length, which counts padding.
const SHORTFALL: f64 = 0.25;
/// A demuxer that fails this often in a row will not find its way again.
const RETRIES: usize = 1000;
/// Each resumption wraps the stream once more, so they are limited.
const RESUMPTIONS: usize = 200;

/// What was read of a file before symphonia got it.
#[derive(Default)]
pub(super) struct Extras {
    pub edit_lists: Vec<EditList>,
    pub matroska: Option<matroska::Head>,
}

enum Container {
    Symphonia(Box<dyn FormatReader>),
    Frames(Box<Frames>),
    Ended,
}

/// The packets of one track, decoded.
struct Packets {
    container: Container,
    matroska: Option<matroska::Head>,
    /// Times that a Matroska file has been taken up again.
    resumed: usize,
    track: Track,
    codec: Codec,
    /// Seconds in a unit of timestamp.
    unit: f64,
    /// The timestamp of the start of the decoded audio.
    origin: Option<i64>,
    /// Seconds of earlier streams, in a chained Ogg file.
    earlier: f64,
    /// Whether a packet has been lost since the last good one.
    lost: bool,
    samples: Vec<f32>,
}

/// Where the samples of a good packet belong.
struct Placed {
    layout: Layout,
    /// Seconds from the start of the decoded audio.
    time: f64,
    after_loss: bool,
}

impl Packets {
    /// Decodes the next good packet into `samples`. `reached` is where the last one ended.
    fn next(&mut self, reached: f64) -> Result<Option<Placed>> {
        while let Some(packet) = self.next_packet(reached)? {
            let origin = *self.origin.get_or_insert(packet.pts.get());
            let Some((sample_rate, channels)) = self.decode(&packet)? else {
                self.lost = true;
                continue;
            };
            let layout = Layout::new(sample_rate, channels)?;
            let padding = layout.frames(packet.trim_end.get() as f64 * self.unit) as usize;
            self.samples.truncate(
                self.samples
                    .len()
                    .saturating_sub(padding.saturating_mul(channels)),
            );
            let time = self.earlier + packet.pts.get().saturating_sub(origin) as f64 * self.unit;
            return Ok(Some(Placed {
                layout,
                time,
                after_loss: std::mem::take(&mut self.lost),
            }));
        }
        Ok(None)
    }

    fn decode(&mut self, packet: &Packet) -> Result<Option<(u32, usize)>> {
        let decoded = self.codec.decode(packet, &mut self.samples);
        if decoded.is_some() || !matches!(self.container, Container::Frames(_)) {
            return Ok(decoded);
        }
        // Joined MP3 files may change between mono and stereo, which takes a new decoder.
        self.codec = Codec::new(parameters(&self.track)?)?;
        Ok(self.codec.decode(packet, &mut self.samples))
    }

    fn next_packet(&mut self, reached: f64) -> Result<Option<Packet>> {
        let mut failures = 0;
        while failures < RETRIES {
            let reader = match &mut self.container {
                Container::Symphonia(reader) => reader,
                Container::Frames(frames) => return Ok(frames.next()?),
                Container::Ended => break,
            };
            match reader.next_packet() {
                Ok(Some(packet)) if packet.track_id != self.track.id => {}
                Ok(packet) => return Ok(packet),
                Err(Failure::ResetRequired) => {
                    self.track = audio_track(reader.as_ref())?;
                    self.codec = Codec::new(parameters(&self.track)?)?;
                    (self.unit, self.origin, self.earlier) = (unit(&self.track), None, reached);
                }
                Err(Failure::IoError(error)) if error.kind() == ErrorKind::UnexpectedEof => {
                    return Ok(None);
                }
                Err(Failure::IoError(error)) if error.raw_os_error().is_some() => {
                    return Err(error.into());
                }
                Err(_) => {
                    (self.lost, failures) = (true, failures + 1);
                    self.resume_matroska();
                }
            }
        }
        Ok(None)
    }

    fn resume_matroska(&mut self) {
        if let Some(head) = &self.matroska
            && let Container::Symphonia(reader) =
                std::mem::replace(&mut self.container, Container::Ended)
            && self.resumed < RESUMPTIONS
            && let Some(Ok(reader)) = head.resume(reader.into_inner()).map(probe)
        {
            self.container = Container::Symphonia(reader);
            self.resumed += 1;
        }
    }
}

pub(super) struct Coded {
    packets: Packets,
    layout: Layout,
    timeline: Timeline,
    /// The first packet, which was decoded to learn the layout.
    first: Option<Placed>,
    slack: f64,
    /// Seconds of decoded audio that the file says it holds.
    stated: Option<f64>,
    ended: bool,
}

impl Coded {
    pub(super) fn open(source: Box<dyn MediaSource>, extras: Extras) -> Result<Self> {
        let mut reader = probe(source)?;
        let (format, track) = (reader.format_info().format, audio_track(reader.as_ref())?);
        let tagged_delay = itunes_delay(reader.as_mut());
        let is_framed = [
            formats::FORMAT_ID_MP1,
            formats::FORMAT_ID_MP2,
            formats::FORMAT_ID_MP3,
            formats::FORMAT_ID_ADTS,
        ]
        .contains(&format);
        // Without a LAME header, the length of a framed stream is symphonia's guess.
        let length = if is_framed {
            track.delay.and(track.num_frames)
        } else {
            track.duration.map(|length| length.get())
        };
        let stated = length
            .map(|length| length as f64 * unit(&track))
            .or_else(|| {
                let media = reader.media_info();
                let alone = reader.tracks().len() == 1 && !is_framed;
                Some(
                    media
                        .time_base?
                        .calc_duration(media.duration?)?
                        .as_secs_f64(),
                )
                .filter(|_| alone)
            });
        let container = if is_framed {
            let [delay, padding] =
                [track.delay, track.padding].map(|samples| u64::from(samples.unwrap_or(0)));
            Container::Frames(Box::new(Frames::new(
                reader.into_inner(),
                length.map(|length| (length + delay + padding, padding)),
            )))
        } else {
            Container::Symphonia(reader)
        };
        let is_exact = is_framed || format == formats::FORMAT_ID_FLAC;
        let mut packets = Packets {
            container,
            matroska: extras.matroska,
            resumed: 0,
            codec: Codec::new(parameters(&track)?)?,
            unit: unit(&track),
            origin: (is_framed || is_exact && stated.is_some()).then_some(0),
            earlier: 0.0,
            lost: false,
            samples: Vec::new(),
            track,
        };
        let first = packets.next(0.0)?;
        let layout = match (&first, parameters(&packets.track)?) {
            (Some(first), _) => first.layout,
            (None, given) if !packets.lost && !is_framed => Layout::new(
                given.sample_rate.unwrap_or(0),
                given
                    .channels
                    .as_ref()
                    .map_or(1, |channels| channels.count()),
            )?,
            _ => return refuse("holds no audio that can be decoded; export it again"),
        };
        let listed = extras
            .edit_lists
            .iter()
            .find(|list| list.track == packets.track.id)
            .map(|list| list.edits(packets.unit));
        let edits = match listed.transpose()? {
            Some(edits) if !edits.is_empty() => edits,
            _ => vec![implied_edit(format, &packets, layout, tagged_delay)?],
        };
        let slack = if is_exact { 0.0 } else { JITTER };
        Ok(Self {
            timeline: Timeline::new(layout, &edits)?,
            packets,
            layout,
            first,
            slack,
            stated,
            ended: false,
        })
    }
}

impl Blocks for Coded {
    fn is_compressed(&self) -> bool {
        true
    }

    fn layout(&self) -> Layout {
        self.layout
    }

    fn next(&mut self, block: &mut Vec<f32>, damage: &mut Vec<Damage>) -> Result<bool> {
        if self.timeline.take(block) {
            return Ok(true);
        }
        if self.ended || self.timeline.is_complete() {
            return Ok(false);
        }
        let reached = self.timeline.reached();
        let Some(placed) = self
            .first
            .take()
            .map_or_else(|| self.packets.next(reached), |first| Ok(Some(first)))?
        else {
            if self
                .stated
                .map_or(self.packets.lost, |stated| reached < stated - SHORTFALL)
            {
                damage.push(Damage::CutOff {
                    at: self.timeline.time(),
                });
            }
            self.ended = true;
            return Ok(false);
        };
        if placed.layout.sample_rate != self.layout.sample_rate {
            return refuse(format!(
                "changes its sample rate at {:.3} s; split it there, or convert it to one rate",
                self.timeline.time()
            ));
        }
        let samples = &mut self.packets.samples;
        if placed.layout.channels != self.layout.channels {
            let mean = |frame: &[f32]| {
                std::iter::repeat_n(
                    frame.iter().sum::<f32>() / frame.len() as f32,
                    self.layout.channels,
                )
            };
            *samples = samples
                .chunks_exact(placed.layout.channels)
                .flat_map(mean)
                .collect();
        }
        self.timeline.put(
            samples,
            placed.time,
            if placed.after_loss { 0.0 } else { self.slack },
            damage,
        )?;
        Ok(true)
    }
}

/// Cuts the encoder's delay, as the file states it or else as the usual encoder leaves it.
fn implied_edit(
    format: FormatId,
    packets: &Packets,
    layout: Layout,
    tagged_delay: Option<u64>,
) -> Result<Edit> {
    let parameters = parameters(&packets.track)?;
    let extra = parameters.extra_data.as_deref().unwrap_or_default();
    let first = packets.origin.unwrap_or(0) as f64 * packets.unit;
    let usual = match parameters.codec {
        codecs::CODEC_ID_OPUS => opus::pre_skip(extra).unwrap_or(0).into(),
        // The first packet only primes the decoder.
        codecs::CODEC_ID_VORBIS => (packets.samples.len() / layout.channels) as u64,
        codecs::CODEC_ID_AAC => 1024,
        codecs::CODEC_ID_MP3 => 1105,
        codecs::CODEC_ID_MP2 => 481,
        _ => 0,
    };
    let delay = match (tagged_delay, packets.track.delay) {
        (Some(delay), _) if format == formats::FORMAT_ID_ISOMP4 => delay as f64 * packets.unit,
        (_, Some(delay @ 1..)) if parameters.codec != codecs::CODEC_ID_OPUS => {
            layout.seconds(delay.into())
        }
        _ => layout.seconds(usual),
    };
    Ok(match format {
        // Timestamps here are whole milliseconds, so the codec's own figure is better where they agree.
        formats::FORMAT_ID_MKV | formats::FORMAT_ID_OGG if first < -delay - 0.01 => {
            Edit::after(-first)
        }
        formats::FORMAT_ID_MKV if first > JITTER => Edit {
            silence: (first + delay).max(0.0),
            ..Edit::after(delay)
        },
        _ => Edit::after(delay),
    })
}

/// The delay that Apple's encoder states in a tag.
fn itunes_delay(reader: &mut dyn FormatReader) -> Option<u64> {
    let metadata = reader.metadata();
    let tag = metadata
        .current()?
        .media
        .tags
        .iter()
        .find(|tag| tag.raw.key.ends_with("iTunSMPB"))?;
    u64::from_str_radix(tag.raw.value.to_string().split_whitespace().nth(1)?, 16).ok()
}

fn probe(source: Box<dyn MediaSource>) -> Result<Box<dyn FormatReader>> {
    let stream = MediaSourceStream::new(source, Default::default());
    symphonia::default::get_probe()
        .probe(
            &Default::default(),
            stream,
            Default::default(),
            Default::default(),
        )
        .map_err(unreadable)
}

fn audio_track(reader: &dyn FormatReader) -> Result<Track> {
    match reader.default_track(TrackType::Audio) {
        Some(track) => Ok(track.clone()),
        None => refuse(
            "has no sound track in a known codec; give a file with sound, or convert it to FLAC",
        ),
    }
}

fn parameters(track: &Track) -> Result<&AudioCodecParameters> {
    let audio = track
        .codec_params
        .as_ref()
        .and_then(|parameters| parameters.audio());
    audio.ok_or_else(|| Error::Content("does not describe its sound track; export it again".into()))
}

fn unit(track: &Track) -> f64 {
    track.time_base.map_or(0.0, |base| {
        f64::from(base.numer.get()) / f64::from(base.denom.get())
    })
}

fn unreadable(failure: Failure) -> Error {
    match failure {
        Failure::IoError(error) if error.raw_os_error().is_some() => error.into(),
        Failure::Unsupported(cause) if cause.contains("probe") => Error::Content(
            "is not audio in a known format; give WAV, AIFF, AU, CAF, FLAC, MP3, AAC, Ogg, Opus, MP4, MKV or WebM".into(),
        ),
        other => Error::Content(format!("is damaged, or not audio ({other}); copy or export it again")),
    }
}

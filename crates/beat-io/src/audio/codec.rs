//! One packet in, its samples out.

use rusty_aac::config::{self as aac, StreamConfig};
use symphonia::core::{
    codecs::audio::{
        AudioCodecParameters, AudioDecoder, AudioDecoderOptions,
        well_known::{CODEC_ID_AAC, CODEC_ID_OPUS},
    },
    packet::Packet,
};

use super::opus::{self, Opus};
use crate::{Error, Result};

pub(super) enum Codec {
    Symphonia(Box<dyn AudioDecoder>),
    Opus(Opus),
    /// Surround AAC, HE-AAC and the other kinds that symphonia refuses.
    Aac(Box<rusty_aac::decode::Decoder>),
}

impl Codec {
    pub(super) fn new(parameters: &AudioCodecParameters) -> Result<Self> {
        // Delay and padding are cut in one place, for all codecs.
        let options = AudioDecoderOptions::default().gapless(false);
        let codec = match symphonia::default::get_codecs().make_audio_decoder(parameters, &options)
        {
            Ok(decoder) => Some(Self::Symphonia(decoder)),
            Err(_) if parameters.codec == CODEC_ID_OPUS => parameters
                .extra_data
                .as_deref()
                .and_then(Opus::new)
                .map(Self::Opus),
            Err(_) if parameters.codec == CODEC_ID_AAC => {
                let decoder = aac_config(parameters)
                    .and_then(|config| rusty_aac::decode::Decoder::with_stream_config(config).ok());
                decoder.map(|decoder| Self::Aac(Box::new(decoder)))
            }
            Err(_) => None,
        };
        codec.ok_or_else(|| Error::Content("is in a codec that cannot be decoded; convert it, as with `ffmpeg -i FILE out.flac`".into()))
    }

    /// Replaces `samples`, and returns their rate and channels. `None` for a damaged packet.
    pub(super) fn decode(
        &mut self,
        packet: &Packet,
        samples: &mut Vec<f32>,
    ) -> Option<(u32, usize)> {
        match self {
            Self::Symphonia(decoder) => {
                let decoded = decoder.decode(packet).ok()?;
                decoded.copy_to_vec_interleaved(samples);
                Some((decoded.spec().rate(), decoded.num_planes()))
            }
            Self::Opus(decoder) => {
                Some((opus::SAMPLE_RATE, decoder.decode(&packet.data, samples)?))
            }
            Self::Aac(decoder) => {
                let decoded = decoder.decode(&packet.data, None).ok()?;
                *samples = decoded.samples;
                Some((decoded.sample_rate, decoded.channels.into()))
            }
        }
    }
}

fn aac_config(parameters: &AudioCodecParameters) -> Option<StreamConfig> {
    match &parameters.extra_data {
        Some(config) => aac::parse(config).ok(),
        // ADTS numbers its layouts by their channels, but for 7.1.
        None => {
            let layout = parameters
                .channels
                .as_ref()
                .map_or(0, |channels| channels.count().min(7));
            Some(StreamConfig::lc(2, parameters.sample_rate?, layout as u8))
        }
    }
}

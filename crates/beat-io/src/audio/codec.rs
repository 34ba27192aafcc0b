//! One packet in, its samples out.

use symphonia::core::{
    codecs::audio::{
        AudioCodecParameters, AudioDecoder, AudioDecoderOptions, well_known::CODEC_ID_AAC,
    },
    packet::Packet,
};

use crate::{Result, error::refuse};

pub(super) enum Codec {
    Symphonia(Box<dyn AudioDecoder>),
}

impl Codec {
    pub(super) fn new(parameters: &AudioCodecParameters) -> Result<Self> {
        let mut parameters = parameters.clone();
        if parameters.codec == CODEC_ID_AAC {
            parameters.extra_data = parameters.extra_data.map(aac_core);
        }
        // Delay and padding are cut in one place, for all codecs.
        let options = AudioDecoderOptions::default().gapless(false);
        match symphonia::default::get_codecs().make_audio_decoder(&parameters, &options) {
            Ok(decoder) => Ok(Self::Symphonia(decoder)),
            Err(error) => refuse(format!(
                "its codec cannot be decoded ({error}); convert it, as with `ffmpeg -i FILE out.flac`"
            )),
        }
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
        }
    }
}

/// Describes HE-AAC as its low-complexity core, which holds all but the highest octave.
fn aac_core(config: Box<[u8]>) -> Box<[u8]> {
    match *config {
        [first, second, ..] if matches!(first >> 3, 5 | 29) => {
            [2 << 3 | first & 7, second & 0xf8].into()
        }
        [first, second, _, _, ..]
            if first >> 3 == 2 && (first & 7, second >> 7) != (7, 1) && second & 0x78 != 0 =>
        {
            [first, second].into()
        }
        _ => config,
    }
}

//! Writing WAV.

use std::{
    io::{Seek, Write},
    path::Path,
};

use crate::{Error, Existing, Result, error::refuse, write_file};

/// Writes interleaved samples, with full scale at ±1, as a 16-bit WAV file.
pub fn write_wav(
    path: impl AsRef<Path>,
    samples: &[f32],
    channels: u16,
    sample_rate: u32,
    existing: Existing,
) -> Result<()> {
    write_file(path, existing, |out| {
        let mut wav = WavWriter::new(out, channels, sample_rate)?;
        samples
            .chunks(1 << 16)
            .try_for_each(|block| wav.write(block))?;
        wav.finish()
    })
}

/// Writes 16-bit WAV a block at a time.
pub(crate) struct WavWriter<W: Write + Seek>(hound::WavWriter<W>);

impl<W: Write + Seek> WavWriter<W> {
    /// The lengths in the header have 32 bits.
    const MAX_SAMPLES: usize = (1 << 31) - 64;

    pub(crate) fn new(out: W, channels: u16, sample_rate: u32) -> Result<Self> {
        super::Layout::new(sample_rate, channels.into())?;
        let spec = hound::WavSpec {
            channels,
            sample_rate,
            bits_per_sample: 16,
            sample_format: hound::SampleFormat::Int,
        };
        Ok(Self(hound::WavWriter::new(out, spec).map_err(from_hound)?))
    }

    pub(crate) fn write(&mut self, samples: &[f32]) -> Result<()> {
        if self.0.len() as usize + samples.len() > Self::MAX_SAMPLES {
            return refuse("would pass the 4 GiB that a WAV file can hold; split the recording");
        }
        let mut block = self.0.get_i16_writer(samples.len() as u32);
        for sample in samples {
            block.write_sample((sample * 32_768.0 + 0.5f32.copysign(*sample)) as i16);
        }
        block.flush().map_err(from_hound)
    }

    pub(crate) fn finish(self) -> Result<()> {
        self.0.finalize().map_err(from_hound)
    }
}

fn from_hound(error: hound::Error) -> Error {
    match error {
        hound::Error::IoError(error) => error.into(),
        other => Error::Content(other.to_string()),
    }
}

//! Where live audio comes from, and standard input as one such place.

use std::{
    io::{self, Cursor, IsTerminal, Read},
    sync::mpsc::{self, Receiver, RecvTimeoutError},
    thread,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use beat_io::AudioReader;

/// Streams that start with one of these state their own format.
const SIGNATURES: [&[u8]; 9] = [
    b"RIFF", b"RF64", b"BW64", b".snd", b"FORM", b"caff", b"fLaC", b"OggS", b"ID3",
];

pub trait Input {
    /// Where the audio is from, for the first message.
    fn name(&self) -> &str;

    fn sample_rate(&self) -> u32;

    fn channels(&self) -> usize;

    /// The interleaved samples that have come, after waiting up to `wait` for any; `None` at the end.
    fn read(&mut self, wait: Duration) -> Result<Option<Vec<f32>>>;
}

/// The names are ffmpeg's.
#[derive(Debug, Clone, Copy, Default, clap::ValueEnum)]
pub enum Encoding {
    #[default]
    #[value(alias = "s16")]
    S16le,
    #[value(alias = "s24")]
    S24le,
    #[value(alias = "s32")]
    S32le,
    #[value(alias = "f32")]
    F32le,
}

impl Encoding {
    /// The header that makes raw samples a WAV stream of unknown length.
    fn wav_header(self, rate: u32, channels: u16) -> Vec<u8> {
        let (tag, bytes): (u16, u16) = match self {
            Self::S16le => (1, 2),
            Self::S24le => (1, 3),
            Self::S32le => (1, 4),
            Self::F32le => (3, 4),
        };
        let frame = bytes * channels;
        let fields: [&[u8]; 8] = [
            b"RIFF\xff\xff\xff\xffWAVEfmt \x10\0\0\0",
            &tag.to_le_bytes(),
            &channels.to_le_bytes(),
            &rate.to_le_bytes(),
            &rate.saturating_mul(frame.into()).to_le_bytes(),
            &frame.to_le_bytes(),
            &(8 * bytes).to_le_bytes(),
            b"data\xff\xff\xff\xff",
        ];
        fields.concat()
    }
}

/// Read on a thread of its own, so that cues can fire between two blocks.
pub struct Stdin {
    name: String,
    sample_rate: u32,
    channels: usize,
    blocks: Receiver<beat_io::Result<Vec<f32>>>,
}

impl Stdin {
    pub fn open(rate: Option<u32>, channels: Option<u16>, encoding: Encoding) -> Result<Self> {
        ensure!(
            !io::stdin().is_terminal(),
            "there is no audio on standard input; pipe some in, or give --device"
        );
        let mut start = Vec::new();
        (io::stdin().take(4).read_to_end(&mut start)).context("cannot read standard input")?;
        let mut name = "standard input".to_owned();
        if !SIGNATURES.iter().any(|known| start.starts_with(known)) {
            name = format!("raw {encoding:?} on {name}").to_lowercase();
            start.splice(
                ..0,
                encoding.wav_header(rate.unwrap_or(44_100), channels.unwrap_or(1)),
            );
        }
        let mut reader = AudioReader::from_stream(Cursor::new(start).chain(io::stdin()))?;

        let (sender, blocks) = mpsc::sync_channel(4);
        let input = Self {
            name,
            sample_rate: reader.sample_rate(),
            channels: reader.channels(),
            blocks,
        };
        thread::spawn(move || {
            while let Some(block) = reader.read().transpose() {
                if sender.send(block.map(<[f32]>::to_vec)).is_err() {
                    break;
                }
            }
        });
        Ok(input)
    }
}

impl Input for Stdin {
    fn name(&self) -> &str {
        &self.name
    }

    fn sample_rate(&self) -> u32 {
        self.sample_rate
    }

    fn channels(&self) -> usize {
        self.channels
    }

    fn read(&mut self, wait: Duration) -> Result<Option<Vec<f32>>> {
        match self.blocks.recv_timeout(wait) {
            Ok(block) => Ok(Some(block?)),
            Err(RecvTimeoutError::Timeout) => Ok(Some(Vec::new())),
            Err(RecvTimeoutError::Disconnected) => Ok(None),
        }
    }
}

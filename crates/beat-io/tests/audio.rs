//! Every codec keeps time, whole or damaged. `clips/make.sh` describes the clips.

use std::{io::Cursor, path::PathBuf};

use beat_core::Beat;
use beat_io::{AudioReader, Damage, Result};

const BURSTS: [f64; 6] = [0.25, 0.75, 1.25, 1.75, 2.25, 2.75];

fn path(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests/clips", name]
        .iter()
        .collect()
}

fn clip(name: &str) -> Vec<u8> {
    std::fs::read(path(name)).unwrap()
}

#[derive(Debug, PartialEq)]
struct Heard {
    /// The loudest channel of each frame.
    levels: Vec<f32>,
    rate: f64,
    damage: Vec<Damage>,
}

impl Heard {
    fn from_reader(mut reader: AudioReader) -> Result<Self> {
        let (channels, mut levels) = (reader.channels(), Vec::new());
        while let Some(block) = reader.read()? {
            levels.extend(block.chunks(channels).map(|frame| {
                frame
                    .iter()
                    .fold(0.0, |peak, sample| sample.abs().max(peak))
            }));
        }
        Ok(Self {
            levels,
            rate: reader.sample_rate().into(),
            damage: reader.damage().to_vec(),
        })
    }

    fn from_pipe(bytes: Vec<u8>) -> Result<Self> {
        Self::from_reader(AudioReader::from_stream(Cursor::new(bytes))?)
    }

    fn from_file(bytes: &[u8]) -> Result<Self> {
        let file = tempfile::Builder::new()
            .suffix(".misnamed.wav")
            .tempfile()?;
        std::fs::write(&file, bytes)?;
        Self::from_reader(AudioReader::open(&file)?)
    }

    /// Whether the first loud sample near `time` is within a millisecond of it.
    fn has_burst_at(&self, time: f64) -> bool {
        let from = ((time - 0.2) * self.rate) as usize;
        let first = self
            .levels
            .iter()
            .skip(from)
            .position(|&level| level > 0.35);
        first.is_some_and(|first| ((from + first) as f64 / self.rate - time).abs() < 1e-3)
    }
}

#[test]
fn every_codec_keeps_time_from_a_file_and_from_a_pipe() {
    let exact = [
        "lame.mp3",
        "variable.mp3",
        "aac.m4a",
        "surround.m4a",
        "alac.m4a",
        "vorbis.ogg",
        "flac.flac",
        "opus.opus",
        "surround.opus",
        "video.mp4",
    ];
    for name in exact
        .into_iter()
        .chain(["bare.mp3", "adts.aac", "opus.webm"])
    {
        let heard = Heard::from_file(&clip(name)).unwrap();
        assert!(
            BURSTS.iter().all(|&time| heard.has_burst_at(time)),
            "{name}"
        );
        assert_eq!(heard.damage, [], "{name}");
        let padding = heard.levels.len() as f64 / heard.rate - 3.0;
        assert!(
            (0.0..=if exact.contains(&name) { 0.0 } else { 0.05 }).contains(&padding),
            "{name}: {padding}"
        );
        assert!(Heard::from_pipe(clip(name)).unwrap() == heard, "{name}");
    }
}

#[test]
fn damage_is_reported_and_moves_nothing_after_it() {
    for name in [
        "lame.mp3",
        "variable.mp3",
        "bare.mp3",
        "aac.m4a",
        "vorbis.ogg",
        "flac.flac",
        "opus.webm",
    ] {
        for rubbish in [|| 0, || fastrand::u8(..)] {
            fastrand::seed(1);
            let mut bytes = clip(name);
            let from = bytes.len()
                - if name == "vorbis.ogg" {
                    1500
                } else {
                    bytes.len() / 2
                };
            bytes[from..from + 600].fill_with(rubbish);
            let heard = Heard::from_file(&bytes).unwrap();
            assert!(
                heard.has_burst_at(0.25) && heard.has_burst_at(2.75),
                "{name}: {:?}",
                heard.damage
            );
            assert!(
                matches!(heard.damage[..], [Damage::Lost { .. }, ..]),
                "{name}: {:?}",
                heard.damage
            );
        }
    }
}

#[test]
fn forty_mp3_frames_wiped_after_their_headers_are_reported() {
    for fill in [0, 0xfe] {
        // At 32 kbit/s and 32 kHz, a frame is 144 bytes and 36 ms.
        let mut bytes = clip("lame.mp3");
        bytes
            .rchunks_mut(144)
            .skip(20)
            .take(40)
            .for_each(|frame| frame[4..].fill(fill));
        let heard = Heard::from_pipe(bytes).unwrap();
        assert!(heard.has_burst_at(2.75) && heard.levels.len() == 96_000);
        assert!(
            matches!(heard.damage[..], [Damage::Lost { seconds, .. }] if (seconds - 1.44).abs() < 0.04),
            "{:?}",
            heard.damage
        );
    }
}

#[test]
fn a_cut_off_file_gives_what_it_has() {
    for name in ["lame.mp3", "aac.m4a", "flac.flac", "opus.webm"] {
        let bytes = clip(name);
        let heard = Heard::from_file(&bytes[..bytes.len() * 2 / 3]).unwrap();
        assert!(heard.has_burst_at(0.75), "{name}");
        assert!(
            matches!(heard.damage[..], [Damage::CutOff { at }] if at < 2.5),
            "{name}: {:?}",
            heard.damage
        );
    }
}

fn wav(tag: u8, bits: u8, length: u32, data: &[u8]) -> Vec<u8> {
    let format = [
        tag,
        0,
        1,
        0,
        0x40,
        0x1f,
        0,
        0,
        0,
        0,
        0,
        0,
        bits / 8,
        0,
        bits,
        0,
    ];
    [
        &b"RIFF\0\0\0\0WAVEodd \x01\0\0\0x\0fmt \x10\0\0\0"[..],
        &format,
        b"data",
        &length.to_le_bytes(),
        data,
    ]
    .concat()
}

#[test]
fn uncompressed_formats_give_the_same_samples() {
    let rate = [0x40, 0x0b, 0xfa, 0, 0, 0, 0, 0, 0, 0];
    let description = [
        &8000f64.to_be_bytes()[..],
        b"lpcm",
        &[1u32, 4, 1, 1, 32].map(u32::to_be_bytes).concat(),
    ]
    .concat();
    let files = [
        wav(1, 8, 1, &[0x40]),
        wav(1, 16, u32::MAX, &[0, 0xc0]),
        wav(1, 24, 0, &[0, 0, 0xc0]),
        wav(3, 64, 8, &(-0.5f64).to_le_bytes()),
        [
            &b".snd"[..],
            &[24u32, 2, 3, 8000, 1].map(u32::to_be_bytes).concat(),
            &[0xc0, 0],
        ]
        .concat(),
        [
            &b"FORM\0\0\0\0AIFFCOMM\0\0\0\x12\0\x01\0\0\0\x01\0\x10"[..],
            &rate,
            b"SSND\0\0\0\x0a",
            &[0; 8],
            &[0xc0, 0],
        ]
        .concat(),
        [
            &b"caff\0\x01\0\0desc"[..],
            &32u64.to_be_bytes(),
            &description,
            b"data",
            &[0xff; 8],
            &[0; 4],
            &(-0.5f32).to_be_bytes(),
        ]
        .concat(),
    ];
    for bytes in files {
        let mut reader = AudioReader::from_stream(Cursor::new(bytes.clone())).unwrap();
        assert_eq!((reader.sample_rate(), reader.channels()), (8000, 1));
        assert_eq!(reader.read().unwrap(), Some(&[-0.5][..]), "{bytes:?}");
        assert_eq!(reader.read().unwrap(), None);
    }
}

#[test]
fn what_is_not_audio_is_refused_with_its_cause() {
    for (bytes, cause) in [
        (Vec::new(), "is empty"),
        (b"words, not music\n".repeat(99), "not audio"),
        (wav(3, 32, 4, &f32::NAN.to_le_bytes()), "NaN"),
        (wav(1, 16, 0, &[])[..30].to_vec(), "cut off"),
        (clip("alac.m4a")[..900].to_vec(), "index"),
    ] {
        let message = Heard::from_file(&bytes).unwrap_err().to_string();
        assert!(
            message.contains(cause) && message.contains("misnamed"),
            "{message}"
        );
    }
}

#[test]
fn clicks_fall_on_the_beats_and_downbeats_are_louder() {
    let beats = [
        Beat::at(0.5).with_position(4),
        Beat::at(4.095).with_position(1),
        Beat::at(99.0),
    ];
    let mut silence =
        AudioReader::from_stream(Cursor::new(wav(1, 16, 80_000, &[0; 80_000]))).unwrap();
    let mut out = Cursor::new(Vec::new());
    beat_io::write_clicks(&mut out, &mut silence, &beats).unwrap();
    let levels = Heard::from_pipe(out.into_inner()).unwrap().levels;
    assert_eq!(
        (levels.len(), levels[3999], levels[32_759]),
        (40_000, 0.0, 0.0)
    );
    // The second click runs over the end of a block.
    assert!(levels[4000] > 0.25 && levels[32_760] > 1.5 * levels[4000] && levels[32_776] > 0.3);
}

//! `beat live`: beats from a stream or a sound card, as they happen.

#[cfg(feature = "device")]
mod device;
mod input;
#[cfg(feature = "midi")]
mod midi;
mod osc;
mod output;
mod session;

use std::{net::SocketAddr, process::ExitCode};

use anyhow::Result;
use beat_core::Decoder;
use beat_decode::live::Forward;
use beat_track::{
    Options,
    live::{Cues, LiveTracker},
    presets::DecoderPreset,
};

use self::{
    input::{Encoding, Input, Stdin},
    osc::Osc,
    output::{Format, Output},
    session::Session,
};
use crate::arguments::{HintArgs, SourceArgs};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Follow the beat of a stream or a sound card, as it plays
    #[command(after_help = "Examples:
  arecord -f cd -t raw -F 5000 | beat live --rate 44100 --channels 2
  ffmpeg -v error -re -i song.mp3 -f wav - | beat live --format json
  beat live --device --osc 192.168.1.20:9000 --offset -40")]
    #[command(mut_args = hide_offline_option)]
    Live(Box<Live>),
}

#[derive(Debug, clap::Args)]
pub struct Live {
    /// Samples a second of raw PCM on standard input; a WAV stream states its own [default: 44100]
    #[arg(
        short,
        long,
        visible_alias = "sample-rate",
        value_name = "HZ",
        help_heading = "Input"
    )]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    rate: Option<u32>,
    /// Interleaved channels of raw PCM [default: 1]
    #[arg(short, long, value_name = "N", help_heading = "Input")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=1024))]
    channels: Option<u16>,
    /// How raw PCM stores a sample
    #[arg(
        short,
        long,
        value_enum,
        default_value_t,
        ignore_case = true,
        help_heading = "Input"
    )]
    encoding: Encoding,
    /// Listen to the default input device, or the one named (needs the `device` feature)
    #[arg(
        long,
        value_name = "NAME",
        conflicts_with = "encoding",
        help_heading = "Input"
    )]
    device: Option<Option<String>>,
    /// List the input devices (needs the `device` feature)
    #[arg(long, exclusive = true, help_heading = "Input")]
    list_devices: bool,

    /// How each beat is written to standard output
    #[arg(long, value_enum, default_value_t, help_heading = "Output")]
    format: Format,
    /// Fire on predicted beats, this many milliseconds late (negative: early), not on heard ones
    #[arg(
        long,
        value_name = "MS",
        allow_negative_numbers = true,
        help_heading = "Output"
    )]
    offset: Option<f64>,
    /// Also send each beat as OSC over UDP: position, BPM, confidence, time
    #[arg(long, value_name = "HOST:PORT", value_parser = osc::resolve, help_heading = "Output")]
    osc: Option<SocketAddr>,
    /// The address pattern of the OSC messages
    #[arg(long, value_name = "PATH", default_value = "/beat", requires = "osc")]
    #[arg(value_parser = osc::check_path, help_heading = "Output")]
    osc_path: String,
    /// Send MIDI clock to the port named (needs the `midi` feature)
    #[arg(long, value_name = "PORT", help_heading = "Output")]
    midi: Option<String>,
    /// List the MIDI output ports (needs the `midi` feature)
    #[arg(long, exclusive = true, help_heading = "Output")]
    list_midi: bool,

    /// Milliseconds that a heard beat may take to come out; more makes it surer [default: 100]
    #[arg(
        long,
        value_name = "MS",
        conflicts_with = "decoder",
        help_heading = "Tracker"
    )]
    latency: Option<f64>,
    /// A causal decoder, such as particles [default: forward]
    #[arg(long, value_name = "NAME", help_heading = "Tracker")]
    decoder: Option<DecoderPreset>,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    hints: HintArgs,
}

/// Keeps out of `--help` the shared options that mean nothing here.
fn hide_offline_option(arg: clap::Arg) -> clap::Arg {
    let offline = ["live", "half", "double", "beat_at", "downbeat_at"];
    let hidden = offline.contains(&arg.get_id().as_str());
    arg.hide(hidden)
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        let Self::Live(live) = self;
        if live.list_devices {
            output::list(&device::names()?, "input devices")?;
        } else if live.list_midi {
            output::list(&midi::names()?, "MIDI output ports")?;
        } else {
            live.run()?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Live {
    fn run(self) -> Result<()> {
        let hints = self.hints.hints()?;
        let options = Options {
            live: true,
            ..self.source.options()?
        };
        let offset = self.offset.map(|ms| ms / 1000.0);
        let cues = offset.map(Cues::new).transpose()?;
        let osc = self.osc.map(|to| Osc::new(to, self.osc_path)).transpose()?;
        let midi = self.midi.map(|port| midi::open(&port)).transpose()?;
        let decoder: Box<dyn Decoder> = match self.latency {
            Some(ms) => Box::new(Forward::with_latency(ms / 1000.0)),
            None => self.decoder.unwrap_or(DecoderPreset::Forward).build(),
        };

        let mut input: Box<dyn Input> = match self.device {
            Some(name) => device::open(name.as_deref(), self.rate, self.channels)?,
            None => Box::new(Stdin::open(self.rate, self.channels, self.encoding)?),
        };
        let (rate, channels) = (input.sample_rate(), input.channels());
        let source = options.activation_source(rate)?;
        let tracker = LiveTracker::with_stages(source, decoder, rate, channels, &hints)?;
        let midi = midi.map(|port| session::Midi::new(port, offset.unwrap_or(0.0)));
        Session::new(tracker, cues, midi, Output::new(self.format, osc)).run(input.as_mut())
    }
}

/// Says how to get a feature that this build lacks.
#[cfg(not(all(feature = "device", feature = "midi")))]
fn not_built<T>(what: &str, feature: &str) -> Result<T> {
    anyhow::bail!(
        "this build has no {what}; install it with `cargo install beat-cli --features {feature}`"
    )
}

#[cfg(not(feature = "device"))]
mod device {
    use super::{Input, Result, not_built};

    pub fn names() -> Result<Vec<String>> {
        not_built("sound card input", "device")
    }

    pub fn open(_: Option<&str>, _: Option<u32>, _: Option<u16>) -> Result<Box<dyn Input>> {
        not_built("sound card input", "device")
    }
}

#[cfg(not(feature = "midi"))]
mod midi {
    use super::{Result, not_built, session::MidiPort};

    pub fn names() -> Result<Vec<String>> {
        not_built("MIDI output", "midi")
    }

    pub fn open(_: &str) -> Result<MidiPort> {
        not_built("MIDI output", "midi")
    }
}

/// The index of the one name that equals `wanted` or, failing that, contains it.
#[cfg(any(feature = "device", feature = "midi"))]
fn choose(names: &[String], wanted: &str, list_option: &str) -> Result<usize> {
    if let Some(index) = names.iter().position(|name| name == wanted) {
        return Ok(index);
    }
    let fits = |index: &usize| {
        names[*index]
            .to_lowercase()
            .contains(&wanted.to_lowercase())
    };
    match (0..names.len()).filter(fits).collect::<Vec<_>>()[..] {
        [index] => Ok(index),
        [] => anyhow::bail!("nothing is called {wanted:?}; see `beat live {list_option}`"),
        [first, second, ..] => anyhow::bail!(
            "{wanted:?} fits both {:?} and {:?}; give more of the name",
            names[first],
            names[second]
        ),
    }
}

//! Groups of arguments that several commands share.

use std::{num::NonZeroUsize, path::PathBuf};

use beat_track::{
    Anchor, Hints, Level, Options, network,
    presets::{DecoderPreset, SourcePreset, TrackerPreset},
};

/// A parser for a table of presets, which lists them in `--help` and in completions.
macro_rules! preset_parser {
    ($preset:ty) => {
        clap::builder::TypedValueParser::try_map(
            clap::builder::PossibleValuesParser::new(<$preset>::ALL.iter().map(|preset| {
                clap::builder::PossibleValue::new(preset.name()).help(preset.description())
            })),
            |name| name.parse::<$preset>(),
        )
    };
}
pub(crate) use preset_parser;

/// A frame rate, as a decimal or as the fraction that ffprobe prints.
pub fn frame_rate(text: &str) -> Result<f64, String> {
    let (frames, seconds) = text.split_once('/').unwrap_or((text, "1"));
    match (frames.parse::<f64>(), seconds.parse::<f64>()) {
        (Ok(frames), Ok(seconds)) if (frames / seconds).is_normal() && frames / seconds > 0.0 => {
            Ok(frames / seconds)
        }
        _ => Err("give frames per second, such as 100, 29.97 or 30000/1001".into()),
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum TextOrJson {
    Text,
    Json,
}

#[derive(Debug, Clone, clap::Args)]
pub struct ThreadArgs {
    /// Use this many threads [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

impl ThreadArgs {
    pub fn count(&self) -> usize {
        let cores = || std::thread::available_parallelism().ok();
        self.jobs.or_else(cores).map_or(1, NonZeroUsize::get)
    }

    /// Makes rayon use those threads, or `most` if that is fewer. The caller's is one of them.
    pub fn start(&self, most: usize) -> anyhow::Result<()> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.count().min(most));
        Ok(pool.use_current_thread().build_global()?)
    }
}

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Hints")]
pub struct HintArgs {
    /// The rough tempo, which settles the metrical level
    #[arg(long)]
    bpm: Option<f64>,
    /// The slowest tempo to consider
    #[arg(long, value_name = "BPM")]
    min_bpm: Option<f64>,
    /// The fastest tempo to consider
    #[arg(long, value_name = "BPM")]
    max_bpm: Option<f64>,
    /// Half the tempo that would be found
    #[arg(long, conflicts_with = "double")]
    half: bool,
    /// Double the tempo that would be found
    #[arg(long)]
    double: bool,
    /// The bar lengths allowed, such as 3 or 3,4,7
    #[arg(long, value_name = "N", value_delimiter = ',')]
    beats_per_bar: Vec<u8>,
    /// A beat is at this time; may be repeated
    #[arg(long, value_name = "SECONDS", value_delimiter = ',')]
    beat_at: Vec<f64>,
    /// A bar starts at this time; may be repeated
    #[arg(long, value_name = "SECONDS", value_delimiter = ',')]
    downbeat_at: Vec<f64>,
}

impl HintArgs {
    pub fn hints(&self) -> beat_track::Result<Hints> {
        let beats = self.beat_at.iter().map(|&time| Anchor {
            time,
            downbeat: false,
        });
        let downbeats = self.downbeat_at.iter().map(|&time| Anchor {
            time,
            downbeat: true,
        });
        let hints = Hints {
            bpm: self.bpm,
            min_bpm: self.min_bpm,
            max_bpm: self.max_bpm,
            level: self
                .half
                .then_some(Level::Half)
                .or(self.double.then_some(Level::Double)),
            beats_per_bar: self.beats_per_bar.clone(),
            anchors: beats.chain(downbeats).collect(),
        };
        hints.check()?;
        Ok(hints)
    }
}

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Tracker")]
pub struct SourceArgs {
    /// The source of activations
    #[arg(long, value_name = "NAME", value_parser = preset_parser!(SourcePreset))]
    source: Option<SourcePreset>,
    /// A model file to use as the source, from `beat import`, `beat train` or `beat finetune`
    #[arg(long, value_name = "FILE", conflicts_with = "source")]
    model: Option<PathBuf>,
    /// Work as the live tracker does: nothing depends on audio more than 0.1 s later
    #[arg(long)]
    live: bool,
}

impl SourceArgs {
    pub fn options(&self) -> anyhow::Result<Options> {
        Ok(Options {
            source: self.source,
            model: self.model.as_ref().map(network::load).transpose()?,
            live: self.live,
            ..Options::default()
        })
    }
}

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Tracker")]
pub struct TrackerArgs {
    /// A whole tracker; the options below replace its parts
    #[arg(long, value_name = "NAME", value_parser = preset_parser!(TrackerPreset))]
    tracker: Option<TrackerPreset>,
    /// The decoder that turns activations into beats
    #[arg(long, value_name = "NAME", value_parser = preset_parser!(DecoderPreset))]
    decoder: Option<DecoderPreset>,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    hints: HintArgs,
}

impl TrackerArgs {
    pub fn options(&self) -> anyhow::Result<Options> {
        let options = Options {
            preset: self.tracker.unwrap_or_default(),
            decoder: self.decoder,
            hints: self.hints.hints()?,
            ..self.source.options()?
        };
        // Parts that cannot work together fail here, and not once for every file of a batch.
        if self.tracker.is_some() || self.decoder.is_some() {
            options.tracker(44_100)?;
        }
        Ok(options)
    }
}

//! `beat stream-test`.

mod tables;

use std::{io::Write, ops::RangeInclusive, path::PathBuf, process::ExitCode};

use anyhow::Result;
use beat_eval::{
    STANDARD_SKIP,
    stream::{Draw, Mix},
};
use beat_track::{
    Options,
    presets::{DecoderPreset, TrackerPreset},
    stream_test,
};
use indicatif::ProgressBar;

use crate::{
    arguments::{HintArgs, SourceArgs, TextOrJson, ThreadArgs, preset_parser},
    console::note,
};

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum Mixing {
    /// Streams of any clips
    Across,
    /// Streams of clips from one folder, such as a genre
    Within,
    /// Both tests, and their difference
    Both,
}

#[derive(Debug, clap::Args)]
#[command(after_help = "\
Each clip needs an annotation file of the same stem beside it. Every round uses each clip once.

Examples:
  beat stream-test ballroom/
  beat stream-test ballroom/ --tracker default,crf,multi-feature --mix both
  beat stream-test gtzan/ smc/ --all --clips 3-12 --format json")]
pub struct StreamTest {
    /// Folders of annotated audio; the folder that holds a clip is its group
    #[arg(required = true, value_name = "DIR")]
    folders: Vec<PathBuf>,
    /// Clips in a stream: a number, or a range such as 3-12
    #[arg(long, value_name = "N", default_value = "5", value_parser = lengths)]
    clips: RangeInclusive<usize>,
    /// How many times each clip is used
    #[arg(long, value_name = "N", default_value_t = Draw::default().rounds)]
    rounds: usize,
    /// Which clips may share a stream
    #[arg(long, default_value = "across")]
    mix: Mixing,
    /// The same seed gives the same streams
    #[arg(long, default_value_t = Draw::default().seed)]
    seed: u64,
    /// Leave out this much at the start of every clip
    #[arg(long, value_name = "SECONDS", default_value_t = STANDARD_SKIP)]
    skip: f64,
    /// How to print the results
    #[arg(short, long, default_value = "text")]
    format: TextOrJson,
    #[command(flatten)]
    threads: ThreadArgs,
    /// The trackers to compare, separated by commas
    #[arg(
        long,
        value_name = "NAMES",
        value_delimiter = ',',
        default_value = "default"
    )]
    #[arg(help_heading = "Tracker", value_parser = preset_parser!(TrackerPreset))]
    tracker: Vec<TrackerPreset>,
    /// Compare every tracker
    #[arg(long, help_heading = "Tracker", conflicts_with_all = ["tracker", "decoder"])]
    all: bool,
    /// Try each tracker with each of these decoders
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    #[arg(help_heading = "Tracker", value_parser = preset_parser!(DecoderPreset))]
    decoder: Vec<DecoderPreset>,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    hints: HintArgs,
}

fn lengths(text: &str) -> Result<RangeInclusive<usize>, &'static str> {
    let (shortest, longest) = text.split_once('-').unwrap_or((text, text));
    match (shortest.parse(), longest.parse()) {
        (Ok(shortest), Ok(longest)) => Ok(shortest..=longest),
        _ => Err("give a number of clips, such as 5, or a range, such as 3-12"),
    }
}

impl StreamTest {
    pub fn run(self) -> Result<ExitCode> {
        self.threads.start(usize::MAX)?;
        let test = stream_test::StreamTest {
            trackers: self.trackers()?,
            draws: self.draws(),
            skip: self.skip,
        };
        let bar = ProgressBar::no_length();
        let report = test.run(&self.folders, |done, total| {
            bar.set_length(total as u64);
            bar.set_position(done as u64);
        });
        bar.finish_and_clear();
        let report = report?;
        for path in &report.unlabelled {
            note(format_args!(
                "{path}: has no annotation beside it, so it is left out"
            ));
        }
        report.errors.iter().for_each(note);
        let text = if self.format == TextOrJson::Json {
            serde_json::to_string(&report)?
        } else {
            tables::render(&report)
        };
        writeln!(std::io::stdout(), "{text}")?;
        Ok(if report.errors.is_empty() {
            ExitCode::SUCCESS
        } else {
            ExitCode::FAILURE
        })
    }

    fn trackers(&self) -> Result<Vec<(String, Options)>> {
        let shared = Options {
            hints: self.hints.hints()?,
            ..self.source.options()?
        };
        let mut trackers = Vec::new();
        for &preset in if self.all {
            TrackerPreset::ALL
        } else {
            &self.tracker
        } {
            let options = |decoder| Options {
                preset,
                decoder,
                ..shared.clone()
            };
            if self.decoder.is_empty() {
                trackers.push((preset.to_string(), options(None)));
            }
            trackers.extend(
                self.decoder
                    .iter()
                    .map(|&decoder| (format!("{preset}+{decoder}"), options(Some(decoder)))),
            );
        }
        Ok(trackers)
    }

    fn draws(&self) -> Vec<Draw> {
        let mixes: &[Mix] = match self.mix {
            Mixing::Across => &[Mix::Across],
            Mixing::Within => &[Mix::Within],
            Mixing::Both => &[Mix::Across, Mix::Within],
        };
        mixes
            .iter()
            .map(|&mix| Draw {
                mix,
                lengths: self.clips.clone(),
                rounds: self.rounds,
                seed: self.seed,
            })
            .collect()
    }
}

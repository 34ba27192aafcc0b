//! `beat tempo`.

use std::{io::Write, path::Path, process::ExitCode};

use anyhow::Result;
use beat_decode::{Grid, Segment, TempoPoint, tempo_curve};
use beat_io::FileKind;
use beat_track::{FileTracker, Summary, Track};
use serde::Serialize;

use crate::{
    arguments::{TextOrJson, TrackerArgs},
    batch::{BatchArgs, Context, Product, files_of},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Show {
    /// The one exact tempo
    Bpm,
    /// Each tempo considered, and its strength
    Alternatives,
    /// Each stretch of constant tempo: its start, tempo, beats and first downbeat
    Grid,
    /// The time of each beat, and the tempo there
    Curve,
}

#[derive(Debug, clap::Args)]
#[command(after_help = "\
With several inputs or a folder, each line ends with its file, and a file with no beats shows -.

Examples:
  beat tempo song.mp3
  beat tempo ~/Music --min-bpm 88 --max-bpm 175 | sort -n
  beat tempo song.mp3 --show grid --constant-tempo
  beat tempo song.mp3 --format json")]
pub struct Tempo {
    /// What to print as text; JSON has it all
    #[arg(long, default_value = "bpm", help_heading = "Output")]
    show: Show,
    /// Fit one tempo to the whole piece, as for music made to a click
    #[arg(long, help_heading = "Output")]
    constant_tempo: bool,
    /// How to write the tempo
    #[arg(short, long, default_value = "text", help_heading = "Output")]
    format: TextOrJson,
    #[command(flatten)]
    batch: BatchArgs,
    #[command(flatten)]
    tracker: TrackerArgs,
}

#[derive(Serialize)]
struct Record<'a> {
    file: &'a str,
    #[serde(flatten)]
    summary: Summary,
    grid: Vec<SegmentRecord>,
    curve: Vec<TempoPoint>,
}

#[derive(Serialize)]
struct SegmentRecord {
    #[serde(flatten)]
    segment: Segment,
    first_downbeat: Option<f64>,
}

impl Tempo {
    pub fn run(self) -> Result<ExitCode> {
        let (options, this) = (self.tracker.options()?, &self);
        let extension = if self.format == TextOrJson::Json {
            "tempo.json"
        } else {
            "tempo"
        };
        let product = Product {
            extension,
            may_be_named: false,
            stream_header: Some(""),
            is_binary: false,
        };
        self.batch
            .run(&files_of(FileKind::Audio), product, |context| {
                let mut tracker =
                    FileTracker::new(options.clone()).read_ahead(context.has_spare_thread);
                move |input: &Path, context: &Context| {
                    let (track, recording) = tracker.track(input)?;
                    context.report(input, &recording.damage);
                    this.render(
                        &input.to_string_lossy(),
                        track,
                        !context.is_alone && !this.batch.writes_files(),
                    )
                }
            })
    }

    fn render(
        &self,
        file: &str,
        Track { beats, mut summary }: Track,
        names_file: bool,
    ) -> Result<Vec<u8>> {
        let grid = if self.constant_tempo {
            Grid::constant(&beats)
        } else {
            Grid::fit(&beats)
        };
        if self.constant_tempo {
            summary.bpm = grid.segments.first().map(|segment| segment.bpm);
        }
        let grid = grid.segments.into_iter().map(|segment| SegmentRecord {
            segment,
            first_downbeat: segment.first_downbeat(),
        });
        let record = Record {
            file,
            summary,
            grid: grid.collect(),
            curve: tempo_curve(&beats),
        };
        let mut out = Vec::new();
        if self.format == TextOrJson::Json {
            writeln!(out, "{}", serde_json::to_string(&record)?)?;
            return Ok(out);
        }
        let mut lines = record.lines(self.show);
        if names_file && lines.is_empty() {
            lines.push("-".into());
        }
        let ending = if names_file {
            format!("\t{}", beat_io::path_as_cell(file.as_ref()))
        } else {
            String::new()
        };
        lines
            .iter()
            .try_for_each(|line| writeln!(out, "{line}{ending}"))?;
        Ok(out)
    }
}

impl Record<'_> {
    fn lines(&self, show: Show) -> Vec<String> {
        let segment = |SegmentRecord {
                           segment,
                           first_downbeat,
                       }: &SegmentRecord| {
            let downbeat = first_downbeat.map_or_else(|| "-".into(), |time| format!("{time:.4}"));
            format!(
                "{:.4}\t{:.3}\t{}\t{downbeat}",
                segment.start, segment.bpm, segment.beats
            )
        };
        match show {
            Show::Alternatives if !self.summary.alternatives.is_empty() => self
                .summary
                .alternatives
                .iter()
                .map(|tempo| format!("{:.3}\t{:.3}", tempo.bpm, tempo.strength))
                .collect(),
            Show::Bpm | Show::Alternatives => self
                .summary
                .bpm
                .iter()
                .map(|bpm| format!("{bpm:.3}"))
                .collect(),
            Show::Grid => self.grid.iter().map(segment).collect(),
            Show::Curve => self
                .curve
                .iter()
                .map(|point| format!("{:.4}\t{:.3}", point.time, point.bpm))
                .collect(),
        }
    }
}

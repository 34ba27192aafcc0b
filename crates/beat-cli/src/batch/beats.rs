//! Batches whose result is beats, in any format.

use std::{io::Write, path::Path, process::ExitCode};

use anyhow::Result;
use beat_decode::{Grid, Segment};
use beat_io::{Damage, Format, Piece, RekordboxCollection, TempoMarker};
use beat_track::{Recording, Track};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use super::{BatchArgs, Context, Product, Walk, save};
use crate::arguments::frame_rate;

/// What was found in one input.
#[derive(Debug, Default)]
pub struct Found {
    pub track: Track,
    /// The input's length.
    pub seconds: f64,
    pub damage: Vec<Damage>,
}

impl From<(Track, Recording)> for Found {
    fn from((track, Recording { seconds, damage }): (Track, Recording)) -> Self {
        Self {
            track,
            seconds,
            damage,
        }
    }
}

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Output")]
pub struct FormatArgs {
    /// How to write the beats
    #[arg(short, long, default_value = "beats", value_parser = format_parser())]
    format: Format,
    /// Put the beats on a grid of one tempo, as for music made to a click
    #[arg(long)]
    constant_tempo: bool,
    /// The frame rate of the timeline that edl and fcpxml markers are for
    #[arg(long, value_name = "FPS", default_value = "30", value_parser = frame_rate)]
    timeline_fps: f64,
}

fn format_parser() -> impl TypedValueParser<Value = Format> {
    let value = |format: &Format| {
        PossibleValue::new(format.name()).aliases((*format == Format::Beats).then_some("text"))
    };
    PossibleValuesParser::new(Format::ALL.iter().map(value)).map(|name| {
        Format::ALL
            .iter()
            .copied()
            .find(|format| format.name() == name)
            .unwrap_or_default()
    })
}

impl FormatArgs {
    /// Gives `write` the piece that an input makes.
    fn with_piece(
        &self,
        input: &Path,
        mut found: Found,
        context: &Context,
        write: impl FnOnce(&Piece<'_>) -> beat_io::Result<()>,
    ) -> Result<()> {
        context.report(input, &found.damage);
        let Track { beats, summary } = &mut found.track;
        let mut segments = Vec::new();
        if self.constant_tempo {
            segments = Grid::constant(beats).segments;
            if let Some(segment) = segments.first() {
                (*beats, summary.bpm) = (segment.to_beats().collect(), Some(segment.bpm));
            }
        } else if matches!(
            self.format,
            Format::Json | Format::JsonLines | Format::Rekordbox
        ) {
            segments = Grid::fit(beats).segments;
        }
        let marker = |segment: &Segment| {
            Some(TempoMarker {
                beat: segment.to_beats().next()?,
                bpm: segment.bpm,
            })
        };
        let grid: Vec<_> = segments.iter().filter_map(marker).collect();
        let (seconds, damage) = (found.seconds, &found.damage);
        Ok(write(&Piece {
            seconds,
            damage,
            grid: &grid,
            video_fps: self.timeline_fps,
            ..Piece::new(input, &found.track)
        })?)
    }
}

impl Context {
    /// Tells of an input's damage.
    pub fn report(&self, input: &Path, damage: &[Damage]) {
        const SHOWN: usize = 5;
        damage
            .iter()
            .take(SHOWN)
            .for_each(|damage| self.warn(input, damage));
        if damage.len() > SHOWN {
            self.warn(
                input,
                format_args!(
                    "{} more places are damaged; --format json lists them",
                    damage.len() - SHOWN
                ),
            );
        }
    }
}

impl BatchArgs {
    /// Finds the beats of each input, and saves or prints them.
    ///
    /// `worker` is called once on each thread, so what it returns can keep its tracker.
    pub fn run_beats<W>(
        &self,
        walk: Walk<'_>,
        arguments: &FormatArgs,
        worker: impl Fn(&Context) -> W + Sync,
    ) -> Result<ExitCode>
    where
        W: FnMut(&Path) -> Result<Found>,
    {
        let format = arguments.format;
        // A setting that cannot work fails once, not for every input.
        let empty = Track::default();
        format.write(
            &mut std::io::sink(),
            &Piece {
                video_fps: arguments.timeline_fps,
                ..Piece::new("-".as_ref(), &empty)
            },
        )?;
        if format == Format::Rekordbox {
            return self.run_collection(walk, arguments, worker);
        }
        let stream_header = match format {
            Format::Json | Format::JsonLines => Some(""),
            Format::Csv => Some(beat_io::CSV_HEADER),
            _ => None,
        };
        let shares_header = format == Format::Csv && self.output.is_none();
        let product = Product {
            extension: format.extension(),
            may_be_named: false,
            stream_header,
            is_binary: format == Format::Midi,
        };
        self.run(walk, product, |context| {
            let mut find = worker(context);
            move |input: &Path, context: &Context| {
                let mut bytes = Vec::new();
                arguments.with_piece(input, find(input)?, context, |piece| {
                    if shares_header {
                        beat_io::write_csv_rows(&mut bytes, piece)
                    } else {
                        format.write(&mut bytes, piece)
                    }
                })?;
                Ok(bytes)
            }
        })
    }

    /// One Rekordbox file for the whole batch.
    fn run_collection<W>(
        &self,
        walk: Walk<'_>,
        arguments: &FormatArgs,
        worker: impl Fn(&Context) -> W + Sync,
    ) -> Result<ExitCode>
    where
        W: FnMut(&Path) -> Result<Found>,
    {
        let in_folder = || Some(self.output.as_ref()?.join("rekordbox.xml"));
        let file = self
            .named_file("xml")
            .map(Path::to_owned)
            .or_else(in_folder);
        if let Some(file) = &file {
            self.existing().check(file)?;
        }
        let worker = |context: &Context| {
            let mut find = worker(context);
            move |_, input: &Path, context: &Context| {
                let mut one = RekordboxCollection::default();
                arguments.with_piece(input, find(input)?, context, |piece| one.add(piece))?;
                Ok(one)
            }
        };
        let mut collection = RekordboxCollection::default();
        let status = self.input.run(&self.input.find(walk)?, worker, |one| {
            collection.append(one);
            Ok(())
        })?;
        if let Some(file) = &file {
            save(file, self.existing(), |out| collection.write(out))?;
        } else {
            let mut out = std::io::BufWriter::new(std::io::stdout());
            collection.write(&mut out)?;
            out.flush()?;
        }
        Ok(status)
    }
}

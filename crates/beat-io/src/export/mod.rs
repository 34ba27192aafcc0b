//! Beats in the formats that other programs open.

mod json;
mod midi;
mod rekordbox;
mod tables;
mod video;

use std::{io::Write, path::Path};

use beat_core::{Beat, Track};
pub use rekordbox::RekordboxCollection;
pub use tables::{CSV_HEADER, path_as_cell, write_beats, write_csv_rows};

use crate::{Damage, Result};

/// The start of a stretch of constant tempo.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct TempoMarker {
    /// The stretch's first beat.
    pub beat: Beat,
    /// Beats per minute, until the next marker.
    pub bpm: f64,
}

/// A tracked input, with all that some format may record of it.
#[derive(Debug, Clone, Copy)]
pub struct Piece<'a> {
    /// The input's path.
    pub file: &'a Path,
    /// Its beats and tempo.
    pub track: &'a Track,
    /// Its length; it is taken to last at least until its last beat.
    pub seconds: f64,
    /// Its beat grid, for JSON and Rekordbox.
    pub grid: &'a [TempoMarker],
    /// What was missing from its audio, for JSON.
    pub damage: &'a [Damage],
    /// The frame rate of the timeline that EDL and FCPXML markers are for.
    pub video_fps: f64,
}

impl<'a> Piece<'a> {
    /// A piece with no grid and no damage, for a timeline of 30 frames a second.
    pub fn new(file: &'a Path, track: &'a Track) -> Self {
        Self {
            file,
            track,
            seconds: 0.0,
            grid: &[],
            damage: &[],
            video_fps: 30.0,
        }
    }

    fn duration(&self) -> f64 {
        self.track
            .beats
            .last()
            .map_or(self.seconds, |last| self.seconds.max(last.time))
    }

    /// The file's stem, on one line.
    fn title(&self) -> String {
        self.file
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .replace(char::is_control, " ")
    }

    /// The file's place, as Rekordbox and Final Cut want it.
    fn url_path(&self) -> Result<String> {
        const KEPT: &percent_encoding::AsciiSet = &percent_encoding::NON_ALPHANUMERIC
            .remove(b'/')
            .remove(b':')
            .remove(b'.')
            .remove(b'-')
            .remove(b'_')
            .remove(b'~');
        let path = std::path::absolute(self.file)?;
        let slashed: Vec<u8> = (path.as_os_str().as_encoded_bytes().iter())
            .map(|&byte| {
                if std::path::is_separator(byte.into()) {
                    b'/'
                } else {
                    byte
                }
            })
            .collect();
        Ok(format!(
            "/{}",
            percent_encoding::percent_encode(slashed.strip_prefix(b"/").unwrap_or(&slashed), KEPT)
        ))
    }
}

/// A way of writing a [`Piece`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// A line for each beat: its time, a tab and its position.
    #[default]
    Beats,
    /// A table of file, time, position and confidence.
    Csv,
    /// One object, on one line.
    Json,
    /// The same as [`Format::Json`], under another extension.
    JsonLines,
    /// JAMS, with beat and tempo annotations.
    Jams,
    /// An Audacity label track.
    Audacity,
    /// A Sonic Visualiser layer of time instants.
    SonicVisualiser,
    /// A MIDI file with the tempo map, the metres and a click.
    Midi,
    /// A Rekordbox collection; see [`RekordboxCollection`] for several pieces.
    Rekordbox,
    /// Markers in a CMX 3600 edit decision list.
    Edl,
    /// A Final Cut Pro clip with markers.
    Fcpxml,
}

impl Format {
    /// Every format, the default first.
    pub const ALL: &[Self] = &[
        Self::Beats,
        Self::Csv,
        Self::Json,
        Self::JsonLines,
        Self::Jams,
        Self::Audacity,
        Self::SonicVisualiser,
        Self::Midi,
        Self::Rekordbox,
        Self::Edl,
        Self::Fcpxml,
    ];

    /// The name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Audacity => "audacity",
            Self::SonicVisualiser => "sonic-visualiser",
            Self::Midi => "midi",
            Self::Rekordbox => "rekordbox",
            _ => self.extension(),
        }
    }

    /// The usual extension, without its dot.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Beats => "beats",
            Self::Csv => "csv",
            Self::Json => "json",
            Self::JsonLines => "jsonl",
            Self::Jams => "jams",
            Self::Audacity => "txt",
            Self::SonicVisualiser => "svl",
            Self::Midi => "mid",
            Self::Rekordbox => "xml",
            Self::Edl => "edl",
            Self::Fcpxml => "fcpxml",
        }
    }

    /// Writes a whole file of this format.
    pub fn write(self, out: &mut dyn Write, piece: &Piece<'_>) -> Result<()> {
        match self {
            Self::Beats => write_beats(out, &piece.track.beats),
            Self::Csv => {
                out.write_all(CSV_HEADER.as_bytes())?;
                write_csv_rows(out, piece)
            }
            Self::Json | Self::JsonLines => json::write(out, piece),
            Self::Jams => json::write_jams(out, piece),
            Self::Audacity => tables::write_audacity(out, &piece.track.beats),
            Self::SonicVisualiser => tables::write_sonic_visualiser(out, &piece.track.beats),
            Self::Midi => midi::write(out, piece),
            Self::Rekordbox => {
                let mut collection = RekordboxCollection::default();
                collection.add(piece)?;
                collection.write(out)
            }
            Self::Edl => video::write_edl(out, piece),
            Self::Fcpxml => video::write_fcpxml(out, piece),
        }
    }
}

/// Each beat with its name: `bar.beat`, counting an upbeat as bar 0, or else its number.
fn labelled(beats: &[Beat]) -> impl Iterator<Item = (&Beat, String)> {
    beats
        .iter()
        .zip(1..)
        .scan(0, |bar, (beat, number): (_, u64)| {
            *bar += u64::from(beat.is_downbeat());
            Some((
                beat,
                beat.position.map_or_else(
                    || format!("beat {number}"),
                    |position| format!("{bar}.{position}"),
                ),
            ))
        })
}

/// Text as XML takes it, in an element or an attribute.
pub(crate) fn xml_text(text: &str) -> String {
    let allowed = text.replace(
        |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'),
        " ",
    );
    quick_xml::escape::escape(allowed).into_owned()
}

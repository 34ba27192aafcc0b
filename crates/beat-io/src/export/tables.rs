//! Formats with a line for each beat.

use std::{io::Write, path::Path};

use beat_core::Beat;

use super::{Piece, labelled};
use crate::Result;

/// The first line of CSV output.
pub const CSV_HEADER: &str = "file,time,position,confidence\n";

/// Writes `.beats` text: a line for each beat, with its time and, after a tab, any position.
pub fn write_beats(out: &mut dyn Write, beats: &[Beat]) -> Result<()> {
    for beat in beats {
        match beat.position {
            Some(position) => writeln!(out, "{:.4}\t{position}", beat.time)?,
            None => writeln!(out, "{:.4}", beat.time)?,
        }
    }
    Ok(())
}

/// A path for a cell of a table: on one line, and from `./` where a spreadsheet could otherwise take
/// it for a formula or a number.
pub fn path_as_cell(path: &Path) -> String {
    let name = path.to_string_lossy().replace(char::is_control, " ");
    let is_plain = path.has_root()
        || name.starts_with(char::is_alphabetic)
        || name.starts_with("./")
        || name.starts_with("../")
        || name == "-";
    if is_plain { name } else { format!("./{name}") }
}

/// Writes a piece's rows of a table that starts with [`CSV_HEADER`].
pub fn write_csv_rows(out: &mut dyn Write, piece: &Piece<'_>) -> Result<()> {
    let name = path_as_cell(piece.file).replace('"', "\"\"");
    for beat in &piece.track.beats {
        let position = beat
            .position
            .map(|position| position.to_string())
            .unwrap_or_default();
        let confidence = beat
            .confidence
            .map(|confidence| format!("{confidence:.3}"))
            .unwrap_or_default();
        writeln!(out, "\"{name}\",{:.4},{position},{confidence}", beat.time)?;
    }
    Ok(())
}

pub(super) fn write_audacity(out: &mut dyn Write, beats: &[Beat]) -> Result<()> {
    for (beat, label) in labelled(beats) {
        writeln!(out, "{0:.6}\t{0:.6}\t{label}", beat.time)?;
    }
    Ok(())
}

/// Sonic Visualiser counts in samples, and converts a layer's rate to that of its audio.
pub(super) fn write_sonic_visualiser(out: &mut dyn Write, beats: &[Beat]) -> Result<()> {
    const RATE: f64 = 44_100.0;
    writeln!(
        out,
        r#"<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE sonic-visualiser>
<sv>
  <data>
    <model id="1" name="Beats" sampleRate="{RATE}" type="sparse" dimensions="1" resolution="1" notifyOnAdd="true" dataset="0"/>
    <dataset id="0" dimensions="1">"#
    )?;
    for (beat, label) in labelled(beats) {
        writeln!(
            out,
            r#"      <point frame="{:.0}" label="{label}"/>"#,
            beat.time * RATE
        )?;
    }
    Ok(writeln!(
        out,
        r#"    </dataset>
  </data>
  <display>
    <layer id="2" type="timeinstants" name="Beats" model="1" plotStyle="0"/>
  </display>
</sv>"#
    )?)
}

//! Beats in the formats that other programs open.

use std::io::Write;

use beat_core::Beat;

use crate::Result;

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

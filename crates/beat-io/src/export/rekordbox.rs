//! Rekordbox's XML library.

use std::io::Write;

use super::{Piece, xml_text};
use crate::Result;

/// Any number of pieces with their beat grids, and a playlist of them all.
#[derive(Debug, Clone, Default)]
pub struct RekordboxCollection {
    /// Each track's element, from after its number.
    tracks: Vec<String>,
}

impl RekordboxCollection {
    /// Adds a piece. Its path is made absolute, as Rekordbox finds the audio by it.
    pub fn add(&mut self, piece: &Piece<'_>) -> Result<()> {
        let mut track = format!(
            "Name=\"{}\" TotalTime=\"{:.0}\" AverageBpm=\"{:.2}\" Location=\"file://localhost{}\">\n",
            xml_text(&piece.title()),
            piece.duration(),
            piece.track.summary.bpm.unwrap_or(0.0),
            piece.url_path()?
        );
        for marker in piece.grid {
            let position = marker.beat.position.map_or(1, u8::from);
            let metre = marker.beat.beats_per_bar.map_or(4, u8::from);
            track += &format!(
                "      <TEMPO Inizio=\"{:.3}\" Bpm=\"{:.3}\" Metro=\"{metre}/4\" Battito=\"{position}\"/>\n",
                marker.beat.time, marker.bpm
            );
        }
        self.tracks.push(track);
        Ok(())
    }

    /// Moves another collection's pieces to the end of this one.
    pub fn append(&mut self, mut other: Self) {
        self.tracks.append(&mut other.tracks);
    }

    /// Writes the XML file.
    pub fn write(&self, out: &mut dyn Write) -> Result<()> {
        let (count, version) = (self.tracks.len(), env!("CARGO_PKG_VERSION"));
        writeln!(
            out,
            r#"<?xml version="1.0" encoding="UTF-8"?>
<DJ_PLAYLISTS Version="1.0.0">
  <PRODUCT Name="beat" Version="{version}" Company=""/>
  <COLLECTION Entries="{count}">"#
        )?;
        for (track, id) in self.tracks.iter().zip(1..) {
            writeln!(out, "    <TRACK TrackID=\"{id}\" {track}    </TRACK>")?;
        }
        writeln!(
            out,
            r#"  </COLLECTION>
  <PLAYLISTS>
    <NODE Type="0" Name="ROOT" Count="1">
      <NODE Type="1" Name="beat" KeyType="0" Entries="{count}">"#
        )?;
        for id in 1..=count {
            writeln!(out, r#"        <TRACK Key="{id}"/>"#)?;
        }
        Ok(writeln!(
            out,
            "      </NODE>\n    </NODE>\n  </PLAYLISTS>\n</DJ_PLAYLISTS>"
        )?)
    }
}

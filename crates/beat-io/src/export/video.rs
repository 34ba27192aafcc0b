//! Markers for video editors, on the frames nearest to the beats.

use std::io::Write;

use super::{Piece, labelled, xml_text};
use crate::{Result, error::refuse};

/// A frame lasts `ticks / scale` seconds, and timecode counts `nominal` frames to a second.
#[derive(Clone, Copy)]
struct Rate {
    nominal: u64,
    ticks: u64,
    scale: u64,
}

impl Rate {
    fn new(fps: f64) -> Result<Self> {
        let nominal = fps.round() as u64;
        let near = |exact: f64| (1..=240).contains(&nominal) && (fps - exact).abs() < 0.005;
        match () {
            () if near(nominal as f64) => Ok(Self {
                nominal,
                ticks: 1,
                scale: nominal,
            }),
            () if near(nominal as f64 / 1.001) => Ok(Self {
                nominal,
                ticks: 1001,
                scale: nominal * 1000,
            }),
            () => refuse(format!(
                "timecode cannot count {fps} frames a second; give a timeline's rate, such as 24, 25 or 29.97"
            )),
        }
    }

    fn frame(self, seconds: f64) -> u64 {
        (seconds * self.scale as f64 / self.ticks as f64)
            .round()
            .min(u32::MAX.into()) as u64
    }

    /// Non-drop timecode from one hour, where editors start a timeline.
    fn timecode(self, frame: u64) -> String {
        let seconds = frame / self.nominal;
        format!(
            "{:02}:{:02}:{:02}:{:02}",
            1 + seconds / 3600,
            seconds / 60 % 60,
            seconds % 60,
            frame % self.nominal
        )
    }

    fn fraction(self, frames: u64) -> String {
        format!("{}/{}s", frames * self.ticks, self.scale)
    }
}

/// Each marker is an event one frame long, noted both as DaVinci Resolve and as Avid write it.
pub(super) fn write_edl(out: &mut dyn Write, piece: &Piece<'_>) -> Result<()> {
    let rate = Rate::new(piece.video_fps)?;
    writeln!(out, "TITLE: {}\nFCM: NON-DROP FRAME", piece.title())?;
    for ((beat, label), number) in labelled(&piece.track.beats).zip(1..) {
        let frame = rate.frame(beat.time);
        let (start, end) = (rate.timecode(frame), rate.timecode(frame + 1));
        let colour = if beat.is_downbeat() { "Red" } else { "Blue" };
        writeln!(
            out,
            "\n{number:03}  001      V     C        {start} {end} {start} {end}"
        )?;
        writeln!(
            out,
            " |C:ResolveColor{colour} |M:{label} |D:1\n* LOC: {start} {:7} {label}",
            colour.to_uppercase()
        )?;
    }
    Ok(())
}

pub(super) fn write_fcpxml(out: &mut dyn Write, piece: &Piece<'_>) -> Result<()> {
    let rate = Rate::new(piece.video_fps)?;
    let (name, url) = (xml_text(&piece.title()), piece.url_path()?);
    let (frame, length) = (
        rate.fraction(1),
        rate.fraction(rate.frame(piece.duration()) + 1),
    );
    writeln!(
        out,
        r#"<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE fcpxml>
<fcpxml version="1.8">
  <resources>
    <format id="r1" frameDuration="{frame}" width="1920" height="1080"/>
    <asset id="r2" name="{name}" src="file://{url}" start="0s" duration="{length}" hasAudio="1" format="r1"/>
  </resources>
  <library>
    <event name="Beats">
      <project name="{name}">
        <sequence format="r1" duration="{length}" tcStart="0s" tcFormat="NDF">
          <spine>
            <asset-clip ref="r2" name="{name}" offset="0s" start="0s" duration="{length}">"#
    )?;
    for (beat, label) in labelled(&piece.track.beats) {
        let start = rate.fraction(rate.frame(beat.time));
        writeln!(
            out,
            r#"              <marker start="{start}" duration="{frame}" value="{label}"/>"#
        )?;
    }
    Ok(writeln!(
        out,
        "            </asset-clip>
          </spine>
        </sequence>
      </project>
    </event>
  </library>
</fcpxml>"
    )?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ntsc_timecode_runs_slow_as_editors_count_it() {
        let rate = Rate::new(29.97).unwrap();
        assert_eq!(rate.timecode(rate.frame(600.0)), "01:09:59:12");
        assert_eq!(rate.fraction(2), "2002/30000s");
        assert!(Rate::new(29.8).is_err() && Rate::new(f64::NAN).is_err());
    }
}

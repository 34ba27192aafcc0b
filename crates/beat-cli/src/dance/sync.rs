//! `beat sync`.

use std::{
    io::Write,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::Result;
use beat_track::{Options, dance::Alignment, track_file};

use super::KeypointArgs;
use crate::arguments::TextOrJson;

const CAVEAT: &str = "whole beats of offset cannot be told apart";

#[derive(Debug, clap::Args)]
#[command(after_help = "\
Offsets are known only within a beat: a dance that is a whole beat late counts as in sync.

Examples:
  beat sync take.npy song.mp3 --fps 30
  beat sync take.csv song.wav --video take.mp4 --format json")]
pub struct SyncCommand {
    /// The dance, as `beat dance` takes it
    keypoints: PathBuf,
    /// The music, on the same clock as the video
    audio: PathBuf,
    /// The music's beats, if you have them, in any annotation format
    #[arg(long, value_name = "FILE")]
    beats: Option<PathBuf>,
    /// The video to name in the ffmpeg command
    #[arg(long, value_name = "FILE", default_value = "video.mp4")]
    video: PathBuf,
    /// How to write the result
    #[arg(short, long, default_value = "text")]
    format: TextOrJson,
    #[command(flatten)]
    dance: KeypointArgs,
}

impl SyncCommand {
    pub fn run(self) -> Result<ExitCode> {
        let options = self.dance.options()?;
        let clip = self.dance.read(&self.keypoints, &options)?;
        let music = match &self.beats {
            Some(path) => beat_io::read_beats(path)?,
            None if is_annotation(&self.audio) => beat_io::read_beats(&self.audio)?,
            None => track_file(&self.audio, &Options::default())?.beats,
        };
        let alignment = Alignment::between(&clip.track(&options)?.beats, &music)?;
        let ffmpeg = self.ffmpeg(&alignment.ffmpeg_filter(clip.fps))?;
        let mut out = std::io::stdout().lock();
        if self.format == TextOrJson::Json {
            let mut report = serde_json::to_value(&alignment)?;
            report["note"] = CAVEAT.into();
            report["ffmpeg"] = ffmpeg.into();
            writeln!(out, "{report}")?;
        } else {
            write_text(&mut out, &alignment, &ffmpeg)?;
        }
        Ok(ExitCode::SUCCESS)
    }

    fn ffmpeg(&self, filter: &str) -> Result<String> {
        let audio = if is_annotation(&self.audio) {
            Path::new("music.wav")
        } else {
            &self.audio
        };
        // After `./`, ffmpeg reads no name as an option or a protocol.
        let [video, audio] =
            [&self.video, audio].map(|path| Path::new(".").join(path).display().to_string());
        let words = [
            "ffmpeg",
            "-i",
            &video,
            "-i",
            &audio,
            "-map",
            "0:v:0",
            "-map",
            "1:a:0",
            "-vf",
            filter,
            "-shortest",
            "synced.mp4",
        ];
        Ok(shlex::try_join(words)?)
    }
}

fn is_annotation(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("beats"))
}

fn write_text(out: &mut impl Write, alignment: &Alignment, ffmpeg: &str) -> std::io::Result<()> {
    let side = if alignment.offset < 0.0 {
        "early"
    } else {
        "late"
    };
    writeln!(
        out,
        "in sync      {}",
        if alignment.in_sync { "yes" } else { "no" }
    )?;
    writeln!(
        out,
        "offset       {:+.3} s ({:.2} beats {side}); {CAVEAT}",
        alignment.offset,
        alignment.offset_beats.abs()
    )?;
    writeln!(
        out,
        "tempo ratio  {:.4} (dance over music, at {} steps a beat)",
        alignment.tempo_ratio, alignment.steps_per_beat
    )?;
    writeln!(out, "drift        {:+.3} s a minute", alignment.drift)?;
    let doubt = if alignment.confidence < 0.5 {
        " (the dance has no clear beat, so check this by eye)"
    } else {
        ""
    };
    writeln!(out, "confidence   {:.2}{doubt}", alignment.confidence)?;
    writeln!(out, "time map     video\tmusic")?;
    for (video, music) in &alignment.time_map {
        writeln!(out, "             {video:.3}\t{music:.3}")?;
    }
    writeln!(out, "to align     {ffmpeg}")
}

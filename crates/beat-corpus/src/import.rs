//! `import`: stores recordings as clips, whole, with the annotations that lie beside them.

use std::path::PathBuf;

use anyhow::Result;
use beat_io::{labelled_audio, read_beats};

use crate::{
    clip::{self, Clip, Header},
    music::{Label, Role},
    render::CLIP_SECONDS,
};

#[derive(clap::Args)]
pub struct Args {
    /// The folder of the set to write.
    set: PathBuf,
    /// A folder of recordings.
    recordings: PathBuf,
    /// Join short files, such as lines of speech, into at most this many clips with no beats.
    #[arg(long)]
    beatless: Option<usize>,
}

pub fn run(args: &Args) -> Result<()> {
    let (mut frames, mut written) = (Vec::new(), 0);
    let mut pairs = labelled_audio(&args.recordings)?;
    fastrand::Rng::with_seed(0).shuffle(&mut pairs);
    for pair in pairs {
        let audio = match beat_track::read_mono(&pair.path) {
            Ok(audio) => audio,
            Err(error) => {
                eprintln!("passed over {error}");
                continue;
            }
        };
        frames.extend(clip::analyse(&audio.samples, audio.sample_rate)?);
        if frames.is_empty()
            || args.beatless.is_some()
                && (frames.len() as f64) < CLIP_SECONDS * beat_odf::features::Bands::FPS
        {
            continue;
        }
        let beats = pair
            .partner
            .map(read_beats)
            .transpose()?
            .unwrap_or_default();
        let header = Header {
            origin: pair.path.display().to_string(),
            roles: vec![Role::Chords],
            beats: beats.iter().map(Label::from).collect(),
        };
        let name = pair
            .path
            .strip_prefix(&args.recordings)?
            .with_extension(clip::EXTENSION);
        Clip::new(header, &frames).write(&args.set.join(name))?;
        frames.clear();
        written += 1;
        if args.beatless == Some(written) {
            break;
        }
    }
    Ok(())
}

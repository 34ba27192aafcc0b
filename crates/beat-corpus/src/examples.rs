//! `compose`: writes pieces in one style as audio files with their beats.

use std::path::PathBuf;

use anyhow::{Context, Result};
use beat_core::Beat;
use beat_io::{Existing, FileKind, find_files, read_beats, write_beats, write_file, write_wav};

use crate::{
    music::{compose::BOOK, perform::perform},
    random::seeded,
    sound::{self, SAMPLE_RATE, Soundfonts},
};

#[derive(clap::Args)]
pub struct Args {
    /// Where to put `STYLE-NN.wav` and `STYLE-NN.beats`.
    folder: PathBuf,
    /// A style of `styles.toml`.
    #[arg(long)]
    style: String,
    /// SF2 soundfonts.
    #[arg(long, required = true, num_args = 1..)]
    soundfonts: Vec<PathBuf>,
    /// How many pieces.
    #[arg(long, default_value_t = 1)]
    count: usize,
    /// The length of each.
    #[arg(long, default_value_t = 30.0)]
    seconds: f64,
    /// A folder of annotations. Each piece follows the tempo of one, beat by beat.
    #[arg(long)]
    tempi: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<()> {
    let names = || {
        BOOK.style
            .iter()
            .map(|style| &*style.name)
            .collect::<Vec<_>>()
            .join(", ")
    };
    let style = BOOK.style.iter().find(|style| style.name == args.style);
    let style = style
        .with_context(|| format!("there is no style {}; choose from {}", args.style, names()))?;
    let fonts = Soundfonts::load(&args.soundfonts)?;
    let tempi = args
        .tempi
        .iter()
        .flat_map(|folder| find_files(folder, FileKind::Annotation))
        .collect::<Result<Vec<_>, _>>()?;
    for index in 0..args.count {
        let rng = &mut seeded("compose", index);
        let score = match index.checked_rem(tempi.len()) {
            None => style.compose(None, rng),
            Some(file) => {
                let played: Vec<f64> = read_beats(&tempi[file])?
                    .iter()
                    .map(|beat| beat.time)
                    .collect();
                let played = &played[played.len() / 3..];
                let bpm = beat_decode::bpm(played)
                    .with_context(|| format!("{} has too few beats", tempi[file].display()))?;
                let mut score = style.compose(Some(bpm), rng);
                score.beats.truncate(played.len());
                score
                    .beats
                    .iter_mut()
                    .zip(played)
                    .for_each(|(beat, time)| beat.time = *time);
                score
            }
        };
        let performance = perform(&score, args.seconds, rng)?;
        let samples = sound::mix(&sound::render(&performance, &fonts, rng)?);
        let heard = performance
            .beats
            .iter()
            .filter(|beat| (0.0..performance.seconds).contains(&beat.time));
        let beats: Vec<Beat> = heard.map(Beat::from).collect();
        let path = args.folder.join(format!("{}-{index:02}.wav", style.name));
        write_wav(&path, &samples, 1, SAMPLE_RATE, Existing::Keep)?;
        write_file(path.with_extension("beats"), Existing::Keep, |out| {
            write_beats(out, &beats)
        })?;
    }
    Ok(())
}

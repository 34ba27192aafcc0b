//! `render`: fills a folder with sets of labelled clips.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use beat_io::{FileKind, find_files};
use fastrand::Rng;
use rayon::prelude::*;

use crate::{
    clip::{self, Clip, Header},
    music::{
        Feel, Role, Score,
        compose::{BOOK, Style, accompany},
        midi,
        mma::Library,
        perform::{for_chamber, perform},
        vet::vet,
    },
    random::{Draw, seeded},
    sound::{self, SAMPLE_RATE, Soundfonts, Stem, beatless},
};

pub const CLIP_SECONDS: f64 = 20.0;
/// MIDI files named so are left out, so that fine-tuning can be studied on music never heard.
const UNHEARD: [&str; 4] = ["salsa", "mambo", "cuban", "songo"];

#[derive(clap::Args)]
pub struct Args {
    /// Where to put the clips. Those already there are kept.
    corpus: PathBuf,
    /// SF2 soundfonts; one with a single preset is taken for a drum kit.
    #[arg(long, required = true, num_args = 1..)]
    soundfonts: Vec<PathBuf>,
    /// Folders of MIDI files. Each gives a set of its name, and one rescored for chamber groups.
    #[arg(long, num_args = 1..)]
    midi: Vec<PathBuf>,
    /// The lib folder of MMA, which must be installed.
    #[arg(long)]
    mma: Option<PathBuf>,
    /// How much to render: 1 tries each MIDI file once.
    #[arg(long, default_value_t = 1.0)]
    size: f64,
    /// Render only these sets.
    #[arg(long, num_args = 1..)]
    only: Vec<String>,
}

enum Source {
    Midi { files: Vec<PathBuf>, chamber: bool },
    Mma(Vec<Library>),
    Composed(Vec<&'static Style>),
    Beatless,
}

struct Set {
    name: String,
    /// Clips tried at size 1.
    count: usize,
    source: Source,
}

pub fn run(args: &Args) -> Result<()> {
    let fonts = Soundfonts::load(&args.soundfonts)?;
    let mut sets = sets(args)?;
    sets.retain(|set| args.only.is_empty() || args.only.contains(&set.name));
    ensure!(!sets.is_empty(), "--only names none of the sets");
    fs::create_dir_all(&args.corpus)?;
    let fonts_used: Vec<String> = args
        .soundfonts
        .iter()
        .map(|path| format!("{}\n", path.display()))
        .collect();
    fs::write(args.corpus.join("soundfonts.txt"), fonts_used.concat())?;

    // The sets grow together, so that a run that is stopped leaves a balanced corpus.
    let mut jobs: Vec<(&Set, usize)> = Vec::new();
    for set in &sets {
        jobs.extend((0..(set.count as f64 * args.size) as usize).map(|index| (set, index)));
    }
    jobs.sort_by_key(|&(set, index)| index * 10_000 / set.count);
    jobs.into_iter().par_bridge().try_for_each(|(set, index)| {
        let path = args
            .corpus
            .join(&set.name)
            .join(format!("{index:05}.{}", clip::EXTENSION));
        if path.exists() {
            return Ok(());
        }
        match set.clip(index, &fonts) {
            Ok(clip) => clip.write(&path),
            Err(error) => {
                eprintln!("{} {index}: passed over {error:#}", set.name);
                Ok(())
            }
        }
    })
}

fn sets(args: &Args) -> Result<Vec<Set>> {
    let set = |name: &str, count, source| Set {
        name: name.into(),
        count,
        source,
    };
    let styles = |exact: bool| {
        Source::Composed(
            BOOK.style
                .iter()
                .filter(|style| (style.feel == Feel::Exact) == exact)
                .collect(),
        )
    };
    let mut sets = vec![
        set("composed", 2000, styles(false)),
        set("exact", 2000, styles(true)),
        set(
            "metronomes",
            1200,
            Source::Composed(
                BOOK.style
                    .iter()
                    .filter(|style| style.name.starts_with("metronome"))
                    .collect(),
            ),
        ),
        set("beatless", 400, Source::Beatless),
    ];
    if let Some(folder) = &args.mma {
        sets.push(set("mma", 900, Source::Mma(Library::find(folder)?)));
    }
    for folder in &args.midi {
        let name = folder
            .canonicalize()?
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        let mut files = find_files(folder, FileKind::Extensions(&["mid", "midi"]))
            .collect::<Result<Vec<_>, _>>()?;
        files.retain(|path| {
            !UNHEARD
                .iter()
                .any(|word| path.to_string_lossy().to_lowercase().contains(word))
        });
        ensure!(!files.is_empty(), "{} has no MIDI files", folder.display());
        seeded(&name, 0).shuffle(&mut files);
        let chamber = Source::Midi {
            files: files.iter().rev().cloned().collect(),
            chamber: true,
        };
        sets.push(set(
            &format!("{name}-chamber"),
            files.len().div_ceil(5),
            chamber,
        ));
        sets.push(set(
            &name,
            files.len(),
            Source::Midi {
                files,
                chamber: false,
            },
        ));
    }
    Ok(sets)
}

impl Set {
    fn clip(&self, index: usize, fonts: &Soundfonts) -> Result<Clip> {
        let rng = &mut seeded(&self.name, index);
        let (origin, score) = match &self.source {
            Source::Midi { files, chamber } => {
                let path = &files[index % files.len()];
                (path.display().to_string(), arrange(path, *chamber, rng))
            }
            Source::Mma(files) => {
                let library = rng.weighted(files, Library::weight);
                (library.name.clone(), library.play(rng))
            }
            Source::Composed(styles) => {
                let style = rng.weighted(styles, |style| style.weight);
                (style.name.clone(), Ok(style.compose(None, rng)))
            }
            Source::Beatless => {
                let header = Header {
                    origin: "generated".into(),
                    roles: Vec::new(),
                    beats: Vec::new(),
                };
                return store(header, &beatless::generate(CLIP_SECONDS, fonts, rng)?);
            }
        };
        let play = || {
            let performance = perform(&score?, CLIP_SECONDS, rng)?;
            let stems = sound::render(&performance, fonts, rng)?;
            store(
                Header {
                    origin: origin.clone(),
                    roles: Vec::new(),
                    beats: performance.beats,
                },
                &stems,
            )
        };
        play().context(origin)
    }
}

fn arrange(path: &Path, chamber: bool, rng: &mut Rng) -> Result<Score> {
    let mut score = vet(midi::read(path)?)?;
    if chamber {
        for_chamber(&mut score, rng);
    } else if score.parts.iter().all(|part| part.role == Role::Drums) && rng.chance(0.75) {
        accompany(
            &mut score,
            &path.file_name().unwrap_or_default().to_string_lossy(),
            rng,
        );
    }
    Ok(score)
}

fn store(mut header: Header, stems: &[Stem]) -> Result<Clip> {
    let mut frames = Vec::new();
    for stem in stems {
        header.roles.push(stem.role);
        frames.extend(clip::analyse(&stem.samples, SAMPLE_RATE)?);
    }
    Ok(Clip::new(header, &frames))
}

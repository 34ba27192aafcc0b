//! Has MMA, the accompaniment generator, play its grooves over random chords.

use std::{fmt::Write, fs, path::Path, process::Command};

use anyhow::{Context, Result, ensure};
use beat_io::{FileKind, find_files};
use fastrand::Rng;

use super::{
    Role, Score,
    compose::{BOOK, swing},
    grid,
    harmony::{Changes, Harmony},
    melody::{Line, lead},
    midi,
};
use crate::random::Draw;

const BARS: usize = 40;

/// Library files with one of these words in their name share a range of tempi.
#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Family {
    words: String,
    bpm: [f64; 2],
    weight: f64,
    #[serde(default)]
    swung: bool,
}

/// One file of MMA's library.
pub struct Library {
    pub name: String,
    grooves: Vec<String>,
    metre: usize,
    family: &'static Family,
}

impl Library {
    /// The files below `folder` that have grooves in three or four.
    pub fn find(folder: &Path) -> Result<Vec<Self>> {
        let mut found = Vec::new();
        for path in find_files(folder, FileKind::Extensions(&["mma"])) {
            let path = path?;
            let text = String::from_utf8_lossy(&fs::read(&path)?).to_lowercase();
            let values_of = |command: &'static str| {
                text.lines().filter_map(move |line| {
                    let mut words = line.split_whitespace();
                    words
                        .next()
                        .filter(|&word| word == command)
                        .and(words.next())
                })
            };
            let steady = |groove: &&str| {
                !["intro", "end", "fill", "salsa", "mambo"]
                    .iter()
                    .any(|word| groove.contains(word))
            };
            let grooves: Vec<String> = values_of("defgroove")
                .filter(steady)
                .map(String::from)
                .collect();
            let name = path.with_extension("").to_string_lossy().into_owned();
            let stem = path
                .file_stem()
                .unwrap_or_default()
                .to_string_lossy()
                .to_lowercase();
            let family = BOOK
                .mma
                .iter()
                .find(|family| family.words.split(' ').any(|word| stem.contains(word)));
            let metre = match values_of("time").next() {
                Some("3" | "3/4") => 3,
                Some("4" | "4/4") => 4,
                _ => continue,
            };
            if let Some(family) = family.filter(|_| !grooves.is_empty()) {
                found.push(Self {
                    name,
                    grooves,
                    metre,
                    family,
                });
            }
        }
        ensure!(
            !found.is_empty(),
            "{} has no grooves; give MMA's lib folder",
            folder.display()
        );
        Ok(found)
    }

    pub fn weight(&self) -> f64 {
        self.family.weight * (self.grooves.len() as f64).sqrt()
    }

    pub fn play(&self, rng: &mut Rng) -> Result<Score> {
        let Family {
            bpm: [slowest, fastest],
            swung,
            ..
        } = *self.family;
        let bpm = (slowest * fastest).sqrt();
        let changes = if swung {
            Changes::Sevenths
        } else {
            Changes::Triads
        };
        let harmony = Harmony::new(changes, BARS, self.metre, bpm, rng);
        let mut song = format!(
            "RndSeed {}\nUse {}\nTempo {bpm:.0}\n",
            rng.u16(..),
            self.name
        );
        for bar in 0..BARS {
            if bar % 8 == 0 {
                writeln!(song, "Groove {}", rng.pick(&self.grooves))?;
            }
            let chord = |beat: usize| harmony.at((bar * self.metre + beat) as f64);
            write!(song, "{}", chord(0).symbol())?;
            if chord(2) != chord(0) {
                write!(song, " / {}", chord(2).symbol())?;
            }
            song.push('\n');
        }
        let folder = tempfile::tempdir()?;
        let source = folder.path().join("song.mma");
        fs::write(&source, song)?;
        let run = Command::new("mma")
            .arg(&source)
            .output()
            .context("cannot run `mma`; install it")?;
        ensure!(
            run.status.success(),
            "mma failed: {}",
            String::from_utf8_lossy(&run.stdout).trim()
        );

        let mut score = midi::read(&source.with_extension("mid"))?;
        score.beats = grid(BARS, self.metre, bpm);
        score.leeway = (fastest / slowest).sqrt();
        for part in score
            .parts
            .iter_mut()
            .filter(|part| part.role == Role::Lead)
        {
            part.role = Role::Chords;
        }
        let line = *rng.pick(&[
            Line::Song,
            Line::Song,
            if swung { Line::Solo } else { Line::Theme },
        ]);
        let mut tune = Vec::from_iter(lead(line, &harmony, BARS, 2, rng));
        if swung {
            swing(&mut tune, rng.between(0.6, 0.68));
        }
        score.parts.extend(tune);
        Ok(score)
    }
}

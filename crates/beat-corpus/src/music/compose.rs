//! Composes pieces in the styles of `styles.toml`.

use std::sync::LazyLock;

use fastrand::Rng;
use serde::Deserialize;

use super::{
    Feel, Note, Part, Role, Score, grid,
    harmony::{Changes, Harmony},
    melody::{Line, lead},
};
use crate::random::Draw;

/// Enough for a clip at the quickest tempo, with a choice of where to start.
const BEATS: usize = 168;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Book {
    pub style: Vec<Style>,
    pub mma: Vec<super::mma::Family>,
}

pub static BOOK: LazyLock<Book> = LazyLock::new(|| {
    toml::from_str(include_str!("styles.toml")).expect("the tests read the styles")
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Style {
    pub name: String,
    /// Its share of the corpus; 0 keeps it out.
    pub weight: f64,
    bpm: [f64; 2],
    metre: Option<usize>,
    /// The range of the point in the beat at which its second half starts.
    swing: Option<[f64; 2]>,
    #[serde(default)]
    pub feel: Feel,
    #[serde(default)]
    changes: Changes,
    #[serde(default)]
    lead: Line,
    /// The lead's shortest notes in a beat, if the tempo is not to decide.
    division: Option<usize>,
    layers: Vec<Layer>,
}

/// Role, probability of playing, programs or drum keys, and patterns separated by `|`.
#[derive(Deserialize)]
struct Layer(Role, f64, Vec<u8>, String);

impl Style {
    /// A new piece, at this tempo or at one usual for the style.
    pub fn compose(&self, bpm: Option<f64>, rng: &mut Rng) -> Score {
        let bpm = bpm.unwrap_or_else(|| rng.ratio_between(self.bpm[0], self.bpm[1]));
        let metre = self.metre.unwrap_or(4);
        let bars = BEATS / metre;
        let mut parts = self.parts(bars, bpm, rng);
        if let Some([least, most]) = self.swing {
            // Swing evens out as the tempo rises.
            let late = rng
                .between(least, most)
                .min(1.0 - 0.09 * bpm / 60.0)
                .max(0.5);
            swing(&mut parts, late);
        }
        let beats = grid(bars, metre, bpm);
        Score {
            parts,
            beats,
            feel: self.feel,
            leeway: 1.0,
        }
    }

    fn parts(&self, bars: usize, bpm: f64, rng: &mut Rng) -> Vec<Part> {
        let harmony = Harmony::new(self.changes, bars, self.metre.unwrap_or(4), bpm, rng);
        let kit = *rng.pick(&[0, 0, 8, 16, 24, 25, 32, 40]);
        let mut parts = Vec::new();
        for layer @ Layer(role, chance, sounds, _) in &self.layers {
            if rng.chance(*chance) {
                let sound = *rng.pick(sounds);
                let notes = layer.play(sound, &harmony, bars, self.feel, rng);
                parts.push(Part::new(
                    *role,
                    if *role == Role::Drums { kit } else { sound },
                    notes,
                ));
            }
        }
        if self.feel == Feel::Steady
            && self.layers.iter().any(|layer| layer.0 == Role::Drums)
            && rng.chance(0.6)
        {
            add_fills(&mut parts, bars, harmony.metre, kit, rng);
        }
        let division = self
            .division
            .unwrap_or(if bpm < rng.between(80.0, 125.0) { 4 } else { 2 });
        if rng.chance(0.85) {
            parts.extend(lead(self.lead, &harmony, bars, division, rng));
        }
        parts
    }
}

/// Gives a recording of a drummer a band, in a style that suits its name.
pub fn accompany(score: &mut Score, name: &str, rng: &mut Rng) {
    let bpm = 60.0 / (score.beats[1].time - score.beats[0].time);
    let named =
        |style: &&Style| style.weight > 0.0 && style.metre.is_none() && name.contains(&style.name);
    if let Some(style) = BOOK
        .style
        .iter()
        .find(named)
        .filter(|_| score.beats[3].position == 4)
    {
        let mut parts = style.parts(score.beats.len() / 4, bpm, rng);
        parts.retain(|part| part.role != Role::Drums);
        if let Some([least, most]) = style.swing {
            swing(&mut parts, least.midpoint(most));
        }
        score.parts.extend(parts);
    }
}

/// Moves the middle of every beat to `late`.
pub(super) fn swing(parts: &mut [Part], late: f64) {
    let warp = |beat: f64| {
        beat.floor() + super::interpolate(&[0.0, late, 1.0], 2.0 * beat.rem_euclid(1.0))
    };
    for note in parts.iter_mut().flat_map(|part| &mut part.notes) {
        (note.start, note.end) = (warp(note.start), warp(note.end));
    }
}

/// Ends some phrases with a fill, and starts the next with a cymbal.
fn add_fills(parts: &mut Vec<Part>, bars: usize, metre: usize, kit: u8, rng: &mut Rng) {
    let mut notes = Vec::new();
    for bar in (4..bars).step_by(*rng.pick(&[4, 8])) {
        let (downbeat, division) = ((bar * metre) as f64, *rng.pick(&[2.0, 4.0]));
        for step in 0..=rng.usize(0..7) {
            let start = downbeat - step as f64 / division;
            let key = if step == 0 {
                *rng.pick(&[49, 57])
            } else {
                *rng.pick(&[38, 38, 43, 45, 47])
            };
            notes.push(Note {
                start,
                end: start + 0.2,
                key,
                velocity: rng.u8(60..105),
            });
        }
    }
    parts.push(Part::new(Role::Drums, kit, notes));
}

/// The symbols of a pattern with their times, and its length in beats.
fn steps(pattern: &str) -> (Vec<(f64, char)>, usize) {
    let mut steps = Vec::new();
    for (beat, word) in pattern.split_whitespace().enumerate() {
        let at = |step: usize| beat as f64 + step as f64 / word.len() as f64;
        steps.extend(
            word.chars()
                .enumerate()
                .map(|(step, symbol)| (at(step), symbol)),
        );
    }
    (steps, pattern.split_whitespace().count())
}

impl Layer {
    fn play(
        &self,
        sound: u8,
        harmony: &Harmony,
        bars: usize,
        feel: Feel,
        rng: &mut Rng,
    ) -> Vec<Note> {
        let patterns: Vec<&str> = self.3.split('|').collect();
        let (usual, habit) = (*rng.pick(&patterns), rng.u64(..));
        let restless = if feel == Feel::Exact {
            0.0
        } else {
            *rng.pick(&[0.0, 0.1, 0.4])
        };
        let floor = if self.0 == Role::Bass {
            rng.i32(28..38)
        } else {
            rng.i32(48..62)
        };
        let mut player = Player {
            harmony,
            floor,
            last: floor + 7,
            drum: (self.0 == Role::Drums).then_some(sound),
        };
        let (legato, loudness) = (rng.between(0.6, 1.0), rng.between(75.0, 105.0));
        let mut notes = Vec::new();
        let mut first = 0;
        while first < bars * harmony.metre {
            let pattern = if rng.chance(restless) {
                *rng.pick(&patterns)
            } else {
                usual
            };
            let (steps, length) = steps(pattern);
            // The same optional notes come back each time, which makes a riff of them.
            let mut habit = Rng::with_seed(if rng.chance(restless) {
                rng.u64(..)
            } else {
                habit
            });
            for (index, &(at, symbol)) in steps.iter().enumerate() {
                let until = steps[index + 1..]
                    .iter()
                    .find(|step| step.1 != '-')
                    .map_or(length as f64, |step| step.0);
                let start = first as f64 + at;
                let accent = match symbol {
                    'X' | 'C' | 'P' => 1.2,
                    'o' | 'g' => 0.55,
                    '?' | 'r' | 'q' => habit.between(0.65, 1.05),
                    _ => 0.95,
                };
                let (end, velocity) = (
                    start + (until - at) * legato,
                    (loudness * accent).min(127.0) as u8,
                );
                let keys = player.keys(symbol, start, &mut habit, rng);
                notes.extend(keys.iter().map(|&key| Note {
                    start,
                    end,
                    key: key as u8,
                    velocity,
                }));
            }
            first += length;
        }
        notes
    }
}

/// Turns the symbols of a pattern into keys.
struct Player<'a> {
    harmony: &'a Harmony,
    floor: i32,
    last: i32,
    drum: Option<u8>,
}

impl Player<'_> {
    fn keys(&mut self, symbol: char, beat: f64, habit: &mut Rng, rng: &mut Rng) -> Vec<i32> {
        let optional = matches!(symbol, '?' | 'r' | 'q' | 'g');
        if matches!(symbol, '.' | '-') || optional && !habit.chance(0.4) {
            return Vec::new();
        }
        if let Some(key) = self.drum {
            return vec![key.into()];
        }
        let above = |floor: i32, tone: i32| floor + (tone - floor).rem_euclid(12);
        let (chord, next) = (self.harmony.at(beat), self.harmony.at(beat.floor() + 1.0));
        let root = above(self.floor, chord.0[0]);
        let tone = |index: usize| root + chord.0[index] - chord.0[0];
        self.last = match symbol {
            'c' | 'C' | 'g' => return chord.0.map(|tone| above(self.floor, tone)).to_vec(),
            'n' | 'q' => return next.0.map(|tone| above(self.floor, tone)).to_vec(),
            'p' | 'P' => return vec![root - 12, root - 5, root],
            '3' => tone(1),
            '5' => tone(2) - if root > 36 && root < 48 { 12 } else { 0 },
            '7' => tone(3),
            '8' => root + 12,
            'r' => tone(*habit.pick(&[0, 0, 1, 2, 3])),
            'w' => above(
                (self.last - 5).clamp(self.floor, self.floor + 10),
                *rng.pick(&chord.0) + rng.pick(&[0, 0, 2]),
            ),
            'a' => above(self.floor, next.0[0]) + rng.pick(&[-1, 1, 2, 7]),
            'N' => above(self.floor, next.0[0]),
            _ => root,
        };
        vec![self.last]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pattern_fills_whole_bars() {
        for style in &BOOK.style {
            for pattern in style.layers.iter().flat_map(|layer| layer.3.split('|')) {
                let (beats, metre) = (steps(pattern).1, style.metre.unwrap_or(4));
                assert!(
                    beats % metre == 0 || metre % beats == 0 || style.feel == Feel::Exact,
                    "{}: {pattern}",
                    style.name
                );
            }
        }
    }
}

//! Random chord progressions.

use fastrand::Rng;

use crate::random::Draw;

const MAJOR: [i32; 7] = [0, 2, 4, 5, 7, 9, 11];
const MINOR: [i32; 7] = [0, 2, 3, 5, 7, 8, 10];
/// The degrees that may follow each degree, repeated by how often they do.
const FOLLOWERS: [&[usize]; 7] = [
    &[3, 3, 4, 4, 4, 5, 5, 1, 2, 6],
    &[4, 4, 4, 0, 3],
    &[5, 5, 3, 1],
    &[0, 0, 4, 4, 1],
    &[0, 0, 0, 0, 5, 3],
    &[1, 1, 3, 3, 4, 6],
    &[0, 0, 2, 5],
];
const TWELVE_BARS: [usize; 12] = [0, 0, 0, 0, 3, 3, 0, 0, 4, 3, 0, 4];

/// The kind of progression that a style has.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Changes {
    #[default]
    Triads,
    Sevenths,
    Blues,
    /// One or two chords, over and over.
    Vamp,
}

/// Root, third, fifth and seventh or octave, in semitones above a C.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Chord(pub [i32; 4]);

impl Chord {
    /// The name on a lead sheet.
    pub fn symbol(self) -> String {
        const ROOTS: [&str; 12] = [
            "C", "Db", "D", "Eb", "E", "F", "F#", "G", "Ab", "A", "Bb", "B",
        ];
        let quality = match self.0.map(|tone| tone - self.0[0]) {
            [_, 3, 6, _] => "m7b5",
            [_, 3, _, 12] => "m",
            [_, 3, ..] => "m7",
            [.., 10] => "7",
            [.., 11] => "M7",
            _ => "",
        };
        format!("{}{quality}", ROOTS[self.0[0] as usize % 12])
    }

    pub fn holds(self, key: i32) -> bool {
        self.0.iter().any(|tone| (key - tone) % 12 == 0)
    }
}

/// A key, and a chord for every beat.
pub struct Harmony {
    tonic: i32,
    scale: [i32; 7],
    pub metre: usize,
    chords: Vec<Chord>,
}

impl Harmony {
    pub fn new(changes: Changes, bars: usize, metre: usize, bpm: f64, rng: &mut Rng) -> Self {
        let minor = changes != Changes::Blues && rng.chance(0.35);
        let scale = if minor { MINOR } else { MAJOR };
        let mut harmony = Self {
            tonic: rng.i32(0..12),
            scale,
            metre,
            chords: Vec::new(),
        };
        // Slow bars hold more chords than quick ones.
        let bar_seconds = metre as f64 * 60.0 / bpm;
        let split = if metre == 4 {
            rng.between(0.0, 0.3 * bar_seconds - 0.15)
        } else {
            0.0
        };
        let hold = match changes {
            Changes::Vamp => rng.between(0.3, 1.0),
            _ => rng.between(0.0, (1.1 / bar_seconds).min(1.0)),
        };
        while harmony.chords.len() <= bars * metre {
            let mut degrees = Vec::new();
            let mut degree = *rng.pick(&[0, 0, 0, 3, 5, 1]);
            for bar in 0..if changes == Changes::Vamp {
                2
            } else {
                *rng.pick(&[4, 4, 8])
            } {
                if bar > 0 && !rng.chance(if bar % 2 == 1 { hold } else { hold / 4.0 }) {
                    degree = *rng.pick(FOLLOWERS[degree]);
                }
                for beat in 0..metre {
                    if beat == 2 && rng.chance(split) {
                        degree = *rng.pick(FOLLOWERS[degree]);
                    }
                    degrees.push(degree);
                }
            }
            if changes == Changes::Blues {
                degrees = TWELVE_BARS
                    .iter()
                    .flat_map(|&degree| vec![degree; metre])
                    .collect();
            }
            let chords: Vec<Chord> = degrees
                .iter()
                .map(|&degree| harmony.chord(degree, changes))
                .collect();
            harmony
                .chords
                .extend(chords.repeat(if changes == Changes::Vamp { 8 } else { 2 }));
        }
        harmony
    }

    fn chord(&self, degree: usize, changes: Changes) -> Chord {
        let [root, third, fifth, seventh] =
            [0, 2, 4, 6].map(|step| self.key_of((degree + step) as i32));
        Chord(match changes {
            Changes::Sevenths => [root, third, fifth, seventh],
            Changes::Blues => [root, root + 4, root + 7, root + 10],
            _ => [root, third, fifth, root + 12],
        })
    }

    /// The key of a step of the scale, counted from the lowest tonic.
    pub fn key_of(&self, step: i32) -> i32 {
        self.tonic + 12 * step.div_euclid(7) + self.scale[step.rem_euclid(7) as usize]
    }

    pub fn at(&self, beat: f64) -> Chord {
        self.chords[(beat as usize).min(self.chords.len() - 1)]
    }
}

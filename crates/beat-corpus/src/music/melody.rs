//! Random tunes, solos and rap over a progression.

use fastrand::Rng;

use super::{Note, Part, RAPPER, Role, SINGER, harmony::Harmony};
use crate::random::Draw;

/// How a lead moves.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Line {
    /// Repeated, syncopated phrases, mostly sung.
    #[default]
    Song,
    /// Repeated phrases that keep to the strong beats.
    Theme,
    /// Improvised runs.
    Solo,
    Rap,
    None,
}

/// A lead over `bars` bars. `division` is the number of its shortest notes in a beat.
pub fn lead(
    line: Line,
    harmony: &Harmony,
    bars: usize,
    division: usize,
    rng: &mut Rng,
) -> Option<Part> {
    let (programs, density, syncopation): (&[u8], _, _) = match line {
        Line::Song if rng.chance(0.7) => (&[SINGER], rng.between(0.5, 1.0), rng.between(0.1, 0.6)),
        Line::Song => (
            &[0, 11, 21, 22, 26, 29, 40, 48, 56, 61, 65, 73, 80],
            rng.between(0.4, 1.0),
            rng.between(0.0, 0.5),
        ),
        Line::Theme => (
            &[0, 0, 40, 40, 41, 42, 48, 48, 56, 60, 68, 71, 73, SINGER],
            rng.ratio_between(0.25, 2.5),
            0.02,
        ),
        Line::Solo => (
            &[0, 0, 11, 26, 26, 56, 57, 59, 65, 66, 66, 67, 71],
            rng.between(0.8, 2.5),
            rng.between(0.2, 0.6),
        ),
        Line::Rap => (&[RAPPER], rng.between(1.5, 3.0), 0.3),
        Line::None => return None,
    };
    let phrase_bars = *rng.pick(&[2, 2, 4]);
    let fresh = if matches!(line, Line::Solo | Line::Rap) {
        1.0
    } else {
        0.35
    };
    let (mut notes, mut rhythm) = (Vec::new(), Vec::new());
    let centre = rng.i32(33..40);
    let mut step = centre;
    for bar in (0..bars).step_by(phrase_bars) {
        if bar == 0 || rng.chance(fresh) {
            rhythm = phrase(
                phrase_bars,
                harmony.metre,
                division,
                density,
                syncopation,
                rng,
            );
        }
        let (first, rest) = (
            (bar * harmony.metre) as f64,
            line != Line::Theme && rng.chance(0.1),
        );
        for pair in rhythm
            .windows(2)
            .filter(|pair| !rest && first + pair[0] >= 0.0)
        {
            let (start, length) = (first + pair[0], pair[1] - pair[0]);
            step += rng.pick(&[-3, -2, -1, -1, -1, 0, 0, 1, 1, 1, 2, 3]) - (step - centre) / 5;
            let stressed = length >= 1.0 || start.fract() == 0.0 && rng.chance(0.6);
            let chord = harmony.at(start + length.min(0.5) * 0.99 + 0.01);
            if stressed
                && let Some(shift) = [0, -1, 1]
                    .iter()
                    .find(|&shift| chord.holds(harmony.key_of(step + shift)))
            {
                step += shift;
            }
            let accent = if (line == Line::Solo) == (start.fract() == 0.0) {
                0.0
            } else {
                8.0
            };
            let velocity = (88.0 + accent + rng.spread(9.0)) as u8;
            let end = start + length * rng.between(0.8, 1.0);
            notes.push(Note {
                start,
                end,
                key: harmony.key_of(step) as u8,
                velocity,
            });
        }
    }
    notes.sort_by(|a: &Note, b| a.start.total_cmp(&b.start));
    Some(Part::new(Role::Lead, *rng.pick(programs), notes))
}

/// The starts of a phrase's notes, in beats from its first downbeat, and then its end.
fn phrase(
    bars: usize,
    metre: usize,
    division: usize,
    density: f64,
    syncopation: f64,
    rng: &mut Rng,
) -> Vec<f64> {
    let (per_bar, division) = ((metre * division) as i32, division as i32);
    let first = *rng.pick(&[0, 0, 0, -division, -division / 2, division / 2, division]);
    let end = bars as i32 * per_bar - division * rng.i32(0..2) + first.min(0);
    // Phrases come to rest on a long note, mostly the last downbeat.
    let last = ((bars as i32 - 1) * per_bar + division * rng.pick(&[0, 0, 0, 1, 2])).min(end - 1);
    let mut steps = Vec::new();
    for step in first..=last {
        let likelihood = match step {
            _ if step == first || step == last => 9.0,
            _ if step % per_bar == 0 => 3.0,
            _ if metre == 4 && step % (2 * division) == 0 => 1.3,
            _ if step % division == 0 => 0.9,
            _ if 2 * step % division == 0 || division == 3 => 0.5,
            _ => 0.25,
        };
        if rng.chance((likelihood * density).min(0.95)) {
            let early = step % division == 0
                && steps.last() != Some(&(step - 1))
                && rng.chance(syncopation);
            steps.push(step - i32::from(early));
        }
    }
    steps.push(end);
    steps
        .iter()
        .map(|&step| f64::from(step) / f64::from(division))
        .collect()
}

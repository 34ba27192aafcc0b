//! Plays an excerpt of a score as musicians might: at another tempo, in another key, and not quite in time.

use std::f64::consts::TAU;

use anyhow::{Result, ensure};
use fastrand::Rng;

use super::{Control, Feel, Label, Part, Role, SINGER, Score, interpolate};
use crate::random::Draw;

/// Notes and beats in seconds. Some start before 0, so that the excerpt opens in mid-flow.
pub struct Performance {
    pub parts: Vec<Part>,
    pub beats: Vec<Label>,
    pub feel: Feel,
    pub seconds: f64,
}

/// Rewrites a score for a pianist, a quartet or an orchestra.
pub fn for_chamber(score: &mut Score, rng: &mut Rng) {
    const ENSEMBLES: [&[u8]; 7] = [
        &[0],
        &[0, 1],
        &[40, 41, 42],
        &[48, 49, 40, 45],
        &[48, 48, 60, 68, 70, 71, 73, 46],
        &[6, 48, 19],
        &[24, 25],
    ];
    let ensemble = *rng.pick(&ENSEMBLES);
    score.feel = Feel::Free;
    score
        .parts
        .retain(|part| part.role != Role::Drums && part.program < 96);
    for part in &mut score.parts {
        part.program = *rng.pick(ensemble);
        if part.role == Role::Bass && ensemble.len() > 2 {
            part.program = *rng.pick(&[42, 43, 45, 48]);
        }
        part.controls.retain(|control| control.message[0] == 0xB0);
    }
    if let Some(lead) = score
        .parts
        .iter_mut()
        .find(|part| part.role == Role::Lead)
        .filter(|_| rng.chance(0.4))
    {
        lead.program = *rng.pick(&[40, 40, 42, 68, 73]);
    }
}

/// Performs at most `seconds` of a score, from a random place at which notes are played.
pub fn perform(score: &Score, seconds: f64, rng: &mut Rng) -> Result<Performance> {
    let by_hand = score.feel == Feel::Free || score.feel == Feel::Steady && rng.chance(0.7);
    let mut times = beat_times(score, by_hand, rng);
    let starts = || {
        score
            .notes(&Role::ALL)
            .map(|note| interpolate(&times, note.start))
    };
    let first = starts().fold(f64::INFINITY, f64::min);
    let last = starts().fold(0.0, f64::max).min(times[times.len() - 1]);
    ensure!(last - first > 8.0, "it is too short");
    let seconds = seconds.min(last - first);
    let from = if rng.chance(0.06) {
        first - rng.between(0.0, 0.5)
    } else {
        rng.between(first, last - seconds)
    };
    times.iter_mut().for_each(|time| *time -= from);

    let transposition = rng.i8(-4..=4);
    let looseness = match score.feel {
        Feel::Free => rng.between(0.008, 0.025),
        _ if by_hand => rng.between(0.003, 0.014),
        _ => 0.0,
    };
    let mut parts = Vec::new();
    for part in &score.parts {
        let mut part = part.clone();
        place(&mut part, &times, seconds);
        if score.feel != Feel::Exact {
            recast(&mut part, score.feel, rng);
            humanise(&mut part, looseness, rng);
        }
        for note in part.notes.iter_mut().filter(|_| part.role != Role::Drums) {
            note.key = note.key.saturating_add_signed(transposition).min(127);
        }
        parts.extend((!part.notes.is_empty()).then_some(part));
    }
    let labels = times
        .iter()
        .zip(&score.beats)
        .map(|(&time, beat)| Label { time, ..*beat });
    let beats: Vec<Label> = labels
        .filter(|beat| (-1.5..seconds + 1.5).contains(&beat.time))
        .collect();
    let notes: usize = parts.iter().map(|part| part.notes.len()).sum();
    ensure!(
        beats.len() > 5 && 2 * notes > beats.len(),
        "the excerpt is nearly empty"
    );
    Ok(Performance {
        parts,
        beats,
        feel: score.feel,
        seconds,
    })
}

fn beat_times(score: &Score, by_hand: bool, rng: &mut Rng) -> Vec<f64> {
    let pace = rng.ratio_between(1.0 / score.leeway, score.leeway);
    let (drift, rubato) = match score.feel {
        Feel::Free => (rng.between(0.01, 0.08), rng.ratio_between(0.012, 0.07)),
        _ if by_hand => (rng.between(0.0, 0.025), rng.between(0.002, 0.014)),
        _ => (0.0, 0.0),
    };
    let (cycle, offset) = (rng.between(16.0, 80.0), rng.f64());
    let (mut time, mut sway, mut bars) = (0.0, 0.0, 0);
    let mut times = vec![time];
    for (index, pair) in score.beats.windows(2).enumerate() {
        sway = 0.5 * sway + rng.spread(rubato);
        let ends_bar = pair[1].position == 1;
        bars += usize::from(ends_bar);
        let breath = if ends_bar && bars % 4 == 0 && score.feel == Feel::Free {
            rng.between(0.0, 4.0 * rubato)
        } else {
            0.0
        };
        let slowing = drift * (TAU * (index as f64 / cycle + offset)).sin() + sway + breath;
        time += (pair[1].time - pair[0].time) * pace * slowing.exp();
        times.push(time);
    }
    times
}

/// Turns beats into seconds, and keeps what sounds within the excerpt.
fn place(part: &mut Part, times: &[f64], seconds: f64) {
    for note in &mut part.notes {
        (note.start, note.end) = (interpolate(times, note.start), interpolate(times, note.end));
    }
    part.notes
        .retain(|note| note.end > -0.5 && note.start < seconds);
    for control in &mut part.controls {
        control.at = interpolate(times, control.at);
    }
    part.controls.retain(|control| control.at < seconds);
}

/// Gives the part to another instrument of its family, or to a singer, at another volume.
fn recast(part: &mut Part, feel: Feel, rng: &mut Rng) {
    match part.role {
        _ if part.program >= SINGER => {}
        Role::Drums if rng.chance(0.4) => part.program = *rng.pick(&[0, 8, 16, 24, 25, 32, 40]),
        Role::Drums => {}
        _ if feel == Feel::Free => {}
        // Transcriptions have controllers, and give the voice to an instrument.
        Role::Lead if !part.controls.is_empty() && rng.chance(0.65) => part.program = SINGER,
        _ if rng.chance(0.25) => part.program = part.program / 8 * 8 + rng.u8(0..7),
        _ => {}
    }
    let gain = rng.spread(0.15).exp();
    part.controls.insert(
        0,
        Control {
            at: f64::NEG_INFINITY,
            message: [0xB0, 7, 100],
        },
    );
    for control in part
        .controls
        .iter_mut()
        .filter(|control| control.message[..2] == [0xB0, 7])
    {
        control.message[2] = (0.8 * gain * f64::from(control.message[2])).min(127.0) as u8;
    }
}

fn humanise(part: &mut Part, looseness: f64, rng: &mut Rng) {
    let (deviation, lean) = match part.role {
        Role::Drums => (0.6 * looseness, 0.0),
        Role::Lead if part.program >= SINGER => {
            (rng.between(0.012, 0.04), rng.between(-0.01, 0.025))
        }
        Role::Lead => (2.0 * looseness, rng.between(-0.5, 2.0) * looseness),
        _ => (looseness, rng.spread(0.6 * looseness)),
    };
    let strum = if (24..32).contains(&part.program) && part.role == Role::Chords {
        rng.between(0.0, 0.7 * looseness)
    } else {
        0.0
    };
    let unevenness = 0.02 + 7.0 * looseness;
    let drum_gains: [f64; 16] = std::array::from_fn(|_| rng.spread(0.14));
    let (mut previous, mut shift, mut swell) = (f64::NEG_INFINITY, 0.0, 0.0);
    for note in &mut part.notes {
        if note.start == previous {
            shift += strum;
        } else {
            shift = 0.4 * shift + rng.spread(deviation) - strum;
            swell = 0.95 * swell + rng.spread(0.3 * unevenness);
        }
        previous = note.start;
        note.start += lean + shift + rng.spread(0.3 * deviation);
        note.end = (note.end + lean + rng.spread(2.0 * deviation)).max(note.start + 0.04);
        let balance = if part.role == Role::Drums {
            drum_gains[usize::from(note.key % 16)]
        } else {
            0.0
        };
        let gain = (balance + swell + rng.spread(unevenness)).exp();
        note.velocity = (f64::from(note.velocity) * gain).clamp(1.0, 127.0) as u8;
    }
}

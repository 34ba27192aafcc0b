//! Finds MIDI whose notated beats or bars are not the ones that a listener would tap.

use anyhow::{Result, ensure};

use super::{Role, Score};

const SNARES: [u8; 4] = [37, 38, 39, 40];
const PITCHED: [Role; 3] = [Role::Bass, Role::Chords, Role::Lead];

/// Refuses a score with doubtful beats, and forgets doubtful places in the bar.
pub fn vet(mut score: Score) -> Result<Score> {
    let mut periods: Vec<f64> = score
        .beats
        .windows(2)
        .map(|b| b[1].time - b[0].time)
        .collect();
    periods.sort_by(f64::total_cmp);
    let bpm = 60.0 / periods[periods.len() / 2];
    ensure!((55.0..=220.0).contains(&bpm), "its tempo is {bpm:.0} BPM");

    let mut phases = [0.0; 12];
    for note in score.notes(&Role::ALL) {
        let weight = f64::from(note.velocity) * (0.5 + (note.end - note.start).clamp(0.0, 1.0));
        phases[(note.start * 12.0).round().rem_euclid(12.0) as usize] += weight;
    }
    let on_grid = phases[0] > 0.2 * phases.iter().sum::<f64>()
        && phases.iter().all(|&p| p < 1.25 * phases[0]);
    ensure!(on_grid, "its notes are off its own grid");

    let snare = snare_by_eighth(&score);
    let off_beats = snare[1] + snare[3] + snare[5] + snare[7];
    ensure!(
        off_beats < 0.7 || bpm > 112.0,
        "its backbeat is at twice its tempo"
    );
    ensure!(
        snare[4] < 0.55 || bpm < 100.0,
        "its backbeat is at half its tempo"
    );
    let shifted = snare[0] + snare[4] > 0.6 && snare[0] > 0.2;
    if shifted || !chords_change_on_downbeats(&score) {
        score.beats.iter_mut().for_each(|beat| beat.position = 0);
    }
    Ok(score)
}

/// The share of the snare drum's strokes on each eighth of a bar of four; zeros if it seldom plays.
fn snare_by_eighth(score: &Score) -> [f64; 8] {
    let mut shares = [0.0; 8];
    if !score.beats.iter().any(|beat| beat.position == 4) {
        return shares;
    }
    let mut strokes = 0;
    for note in score
        .notes(&[Role::Drums])
        .filter(|note| SNARES.contains(&note.key))
    {
        let eighth = (note.start * 2.0).round() as usize;
        if let Some(place @ 1..=4) = score
            .beats
            .get(eighth / 2)
            .map(|beat| usize::from(beat.position))
        {
            shares[2 * (place - 1) + eighth % 2] += f64::from(note.velocity).powi(3);
            strokes += 1;
        }
    }
    let total = if strokes * 10 > score.beats.len() {
        shares.iter().sum()
    } else {
        f64::INFINITY
    };
    shares.map(|share| share / total)
}

fn chords_change_on_downbeats(score: &Score) -> bool {
    let mut chroma = vec![[0.0; 12]; score.beats.len()];
    for note in score.notes(&PITCHED) {
        let held = chroma
            .iter_mut()
            .enumerate()
            .take(note.end.ceil() as usize)
            .skip(note.start as usize);
        for (beat, classes) in held {
            let overlap = note.end.min(beat as f64 + 1.0) - note.start.max(beat as f64);
            classes[usize::from(note.key % 12)] +=
                overlap.max(0.0) * if note.key < 52 { 2.0 } else { 1.0 };
        }
    }
    let mut changes = [(0.0, 1e-9); 6];
    for (around, beat) in chroma.windows(4).zip(&score.beats[2..]) {
        let [mut both, mut before, mut after] = [0.0, 0.0, 0.0];
        let pair = |first: usize| {
            around[first]
                .iter()
                .zip(around[first + 1])
                .map(|(a, b)| a + b)
        };
        for (old, new) in pair(0).zip(pair(2)) {
            [both, before, after] = [both + old * new, before + old * old, after + new * new];
        }
        if let Some((sum, count)) = changes
            .get_mut(usize::from(beat.position))
            .filter(|_| before * after > 0.0)
        {
            *sum += 1.0 - both / f64::sqrt(before * after);
            *count += 1.0;
        }
    }
    let mean = changes.map(|(sum, count)| sum / count);
    mean[2..].iter().all(|&other| other <= 1.1 * mean[1])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{music::compose::BOOK, random::seeded};

    /// A rock song at 90 BPM whose notes are moved by `edit`.
    fn rock(edit: fn(f64) -> f64) -> Result<Score> {
        let style = BOOK
            .style
            .iter()
            .find(|style| style.name == "rock")
            .unwrap();
        let mut score = style.compose(Some(90.0), &mut seeded("vet", 0));
        for note in score.parts.iter_mut().flat_map(|part| &mut part.notes) {
            (note.start, note.end) = (edit(note.start), edit(note.end));
        }
        vet(score)
    }

    #[test]
    fn wrong_grids_are_refused_and_wrong_bars_forgotten() {
        assert_eq!(rock(|beat| beat).unwrap().beats[0].position, 1);
        assert_eq!(rock(|beat| beat + 1.0).unwrap().beats[0].position, 0);
        assert!(
            rock(|beat| beat + 0.3)
                .unwrap_err()
                .to_string()
                .contains("grid")
        );
        assert!(
            rock(|beat| beat / 2.0)
                .unwrap_err()
                .to_string()
                .contains("twice")
        );
    }
}

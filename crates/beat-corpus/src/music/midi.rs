//! Reads a MIDI file as a score.

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::{Result, bail, ensure};
use midly::{MetaMessage, MidiMessage, Smf, Timing, TrackEventKind};

use super::{Control, Feel, Label, Note, Part, Role, Score, locate};

/// Longer files are damaged, and would only waste memory.
const MAX_QUARTERS: f64 = 10_000.0;
/// Vibrato, bend range, volume, expression and the pedal.
const CONTROLLERS: [u8; 7] = [1, 6, 7, 11, 64, 100, 101];
const DRUM_CHANNEL: u8 = 9;

/// Reads a file. Beats come from POP909's `beat_midi.txt` if it is beside it, else from the metre.
pub fn read(path: &Path) -> Result<Score> {
    let bytes = fs::read(path)?;
    let smf = Smf::parse(&bytes)?;
    let Timing::Metrical(ticks) = smf.header.timing else {
        bail!("it is timed in video frames, so it has no beats");
    };
    let mut events = Vec::new();
    for track in &smf.tracks {
        let mut tick = 0.0;
        for event in track {
            tick += f64::from(event.delta.as_int());
            events.push((tick / f64::from(ticks.as_int()), event.kind));
        }
    }
    events.retain(|&(quarter, _)| quarter < MAX_QUARTERS);
    events.sort_by(|a, b| a.0.total_cmp(&b.0));
    let clock = Clock::new(&events);
    let beats = match fs::read_to_string(path.with_file_name("beat_midi.txt")) {
        Ok(text) => listed_beats(&text)?,
        Err(_) => notated_beats(&events, &clock),
    };
    let times: Vec<f64> = beats.iter().map(|beat| beat.time).collect();
    ensure!(
        times.len() > 16 && times.is_sorted_by(|a, b| a < b),
        "it has too few beats"
    );
    let mut parts = parts(&events, |quarter| locate(&times, clock.seconds(quarter)));
    assign_roles(&mut parts);
    Ok(Score {
        parts,
        beats,
        feel: Feel::Steady,
        leeway: 1.1,
    })
}

type Event<'a> = (f64, TrackEventKind<'a>);

/// Each tempo change: its quarter note, its time, and the seconds per quarter from then on.
struct Clock(Vec<[f64; 3]>);

impl Clock {
    fn new(events: &[Event]) -> Self {
        let mut clock = Self(vec![[0.0, 0.0, 0.5]]);
        for &(quarter, kind) in events {
            if let TrackEventKind::Meta(MetaMessage::Tempo(micros)) = kind {
                let change = [
                    quarter,
                    clock.seconds(quarter),
                    f64::from(micros.as_int()) / 1e6,
                ];
                clock.0.push(change);
            }
        }
        clock
    }

    fn seconds(&self, quarter: f64) -> f64 {
        let [from, time, pace] = self.0[self.0.partition_point(|c| c[0] <= quarter) - 1];
        time + (quarter - from) * pace
    }
}

fn listed_beats(text: &str) -> Result<Vec<Label>> {
    let mut beats = Vec::new();
    let mut position = 0u8;
    for line in text.lines() {
        let fields: Vec<f64> = line
            .split_whitespace()
            .map(str::parse)
            .collect::<Result<_, _>>()?;
        let [time, _, downbeat] = fields[..] else {
            bail!("beat_midi.txt needs three numbers a line");
        };
        position = if downbeat > 0.0 {
            1
        } else {
            position.saturating_add(position.min(1))
        };
        beats.push(Label { time, position });
    }
    Ok(beats)
}

fn notated_beats(events: &[Event], clock: &Clock) -> Vec<Label> {
    let mut metres = vec![(0.0, 4, 2)];
    metres.extend(events.iter().filter_map(|&(quarter, kind)| match kind {
        TrackEventKind::Meta(MetaMessage::TimeSignature(count, unit, ..)) => {
            Some((quarter, count, unit))
        }
        _ => None,
    }));
    let last = events.last().map_or(0.0, |event| event.0);
    let mut beats = Vec::new();
    for (index, &(start, count, unit)) in metres.iter().enumerate() {
        let end = metres.get(index + 1).map_or(last, |next| next.0);
        let (quarters, per_bar) = match (count, unit) {
            (2..=5, 2) => (1.0, count),
            (2, 1) => (1.0, 4),
            (6 | 9 | 12, 3) => (1.5, count / 3),
            _ => (1.0, 0),
        };
        for beat in 0..((end - start) / quarters - 0.01).ceil() as usize {
            beats.push(Label {
                time: clock.seconds(start + beat as f64 * quarters),
                position: beat
                    .checked_rem(per_bar.into())
                    .map_or(0, |place| place as u8 + 1),
            });
        }
    }
    beats
}

/// One part for each program that each channel plays.
fn parts(events: &[Event], beat_at: impl Fn(f64) -> f64) -> Vec<Part> {
    let mut programs = [0; 16];
    let mut controls: [Vec<Control>; 16] = Default::default();
    let mut notes: BTreeMap<(u8, u8), Vec<Note>> = BTreeMap::new();
    let mut sounding = BTreeMap::new();
    for &(quarter, kind) in events {
        let TrackEventKind::Midi { channel, message } = kind else {
            continue;
        };
        let (channel, at) = (channel.as_int(), beat_at(quarter));
        let slot = usize::from(channel);
        match message {
            MidiMessage::NoteOn { key, vel } | MidiMessage::NoteOff { key, vel } => {
                let (key, velocity) = (key.as_int(), vel.as_int());
                if let Some((part, index)) = sounding.remove(&(channel, key)) {
                    notes.entry(part).or_default()[index as usize].end = at;
                }
                if velocity > 0 && matches!(message, MidiMessage::NoteOn { .. }) {
                    let part = (channel, programs[slot]);
                    let list = notes.entry(part).or_default();
                    sounding.insert((channel, key), (part, list.len() as u32));
                    list.push(Note {
                        start: at,
                        end: at + 1.0,
                        key,
                        velocity,
                    });
                }
            }
            MidiMessage::ProgramChange { program } => programs[slot] = program.as_int(),
            MidiMessage::Controller { controller, value }
                if CONTROLLERS.contains(&controller.as_int()) =>
            {
                controls[slot].push(Control {
                    at,
                    message: [0xB0, controller.as_int(), value.as_int()],
                });
            }
            MidiMessage::PitchBend { bend } => {
                let bend = bend.0.as_int();
                controls[slot].push(Control {
                    at,
                    message: [0xE0, (bend & 127) as u8, (bend >> 7) as u8],
                });
            }
            _ => {}
        }
    }
    let part = |((channel, program), mut notes): ((u8, u8), Vec<Note>)| {
        let drums = channel == DRUM_CHANNEL;
        // Electronic kits put the edge of the hi-hat below General MIDI's keys.
        for note in notes
            .iter_mut()
            .filter(|note| drums && matches!(note.key, 22 | 26))
        {
            note.key += 20;
        }
        let role = if drums { Role::Drums } else { Role::Chords };
        Part {
            role,
            program,
            notes,
            controls: controls[usize::from(channel)].clone(),
        }
    };
    notes.into_iter().map(part).collect()
}

/// Low parts are the bass; the busiest single line in a singer's range is the lead.
fn assign_roles(parts: &mut [Part]) {
    let mean_key = |part: &Part| {
        part.notes
            .iter()
            .map(|note| f64::from(note.key))
            .sum::<f64>()
            / part.notes.len() as f64
    };
    for part in parts.iter_mut().filter(|part| part.role == Role::Chords) {
        if (32..40).contains(&part.program) || mean_key(part) < 44.0 {
            part.role = Role::Bass;
        }
    }
    let tunefulness = |part: &Part| {
        let steps = part.notes.windows(2);
        steps
            .map(|pair| {
                match (
                    pair[1].start - pair[0].start,
                    pair[1].key.abs_diff(pair[0].key),
                ) {
                    (..0.1, _) => -2,
                    (_, 1..=2) => 2,
                    (_, 0 | 3..=4) => 1,
                    _ => -1,
                }
            })
            .sum::<i64>()
    };
    let singable = |part: &&mut Part| {
        part.role == Role::Chords
            && (54.0..84.0).contains(&mean_key(part))
            && tunefulness(part) > 20
    };
    if let Some(lead) = parts
        .iter_mut()
        .filter(singable)
        .max_by_key(|part| tunefulness(part))
    {
        lead.role = Role::Lead;
    }
}

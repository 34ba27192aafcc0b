//! Notes with known beats: read from MIDI, arranged by MMA, or composed here.

pub mod compose;
mod harmony;
mod melody;
pub mod midi;
pub mod mma;
pub mod perform;
pub mod vet;

/// The stem that a part is rendered to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Drums,
    Bass,
    Chords,
    Lead,
}

impl Role {
    pub const ALL: [Self; 4] = [Self::Drums, Self::Bass, Self::Chords, Self::Lead];
}

/// The program of a part that is sung; General MIDI's end at 127.
pub const SINGER: u8 = 128;
/// The program of a part that is spoken in rhythm.
pub const RAPPER: u8 = 129;

/// Times are in beats in a [`Score`], and in seconds once performed.
#[derive(Debug, Clone, Copy)]
pub struct Note {
    pub start: f64,
    pub end: f64,
    pub key: u8,
    pub velocity: u8,
}

/// A controller change or pitch bend, as a MIDI message without its channel.
#[derive(Debug, Clone, Copy)]
pub struct Control {
    pub at: f64,
    pub message: [u8; 3],
}

/// What one player plays.
#[derive(Debug, Clone)]
pub struct Part {
    pub role: Role,
    pub program: u8,
    pub notes: Vec<Note>,
    pub controls: Vec<Control>,
}

impl Part {
    pub fn new(role: Role, program: u8, notes: Vec<Note>) -> Self {
        let controls = Vec::new();
        Self {
            role,
            program,
            notes,
            controls,
        }
    }
}

/// A labelled beat.
#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Label {
    pub time: f64,
    /// Place in the bar, from 1; 0 where unknown.
    pub position: u8,
}

impl From<&beat_core::Beat> for Label {
    fn from(beat: &beat_core::Beat) -> Self {
        Self {
            time: beat.time,
            position: beat.position.map_or(0, |position| position.get()),
        }
    }
}

impl From<&Label> for beat_core::Beat {
    fn from(label: &Label) -> Self {
        Self::at(label.time).with_position(label.position)
    }
}

/// How freely a score is played.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Feel {
    /// Exactly as written, and mostly with synthetic sounds and no room.
    Exact,
    /// By a sequencer or a band.
    #[default]
    Steady,
    /// With rubato, in a hall.
    Free,
}

/// A piece whose note times count beats: a note at 2.5 is half way from `beats[2]` to `beats[3]`.
#[derive(Debug, Clone)]
pub struct Score {
    pub parts: Vec<Part>,
    pub beats: Vec<Label>,
    pub feel: Feel,
    /// The greatest ratio by which the tempo may be changed and the beats still be the felt ones.
    pub leeway: f64,
}

impl Score {
    /// The notes of every part that has one of these roles.
    pub fn notes<'a>(&'a self, roles: &'a [Role]) -> impl Iterator<Item = &'a Note> {
        let parts = self.parts.iter().filter(|part| roles.contains(&part.role));
        parts.flat_map(|part| &part.notes)
    }
}

/// `bars` bars of `metre` beats at a constant tempo.
fn grid(bars: usize, metre: usize, bpm: f64) -> Vec<Label> {
    let label = |beat: usize| Label {
        time: beat as f64 * 60.0 / bpm,
        position: (beat % metre) as u8 + 1,
    };
    (0..=bars * metre).map(label).collect()
}

/// The value at a fractional index, continued in a straight line past both ends.
fn interpolate(values: &[f64], index: f64) -> f64 {
    let left = (index.max(0.0) as usize).min(values.len() - 2);
    values[left] + (index - left as f64) * (values[left + 1] - values[left])
}

/// The inverse of [`interpolate`], for rising values.
pub fn locate(values: &[f64], value: f64) -> f64 {
    let left = values
        .partition_point(|&v| v <= value)
        .clamp(1, values.len() - 1)
        - 1;
    left as f64 + (value - values[left]) / (values[left + 1] - values[left])
}

//! Our own JSON, and JAMS.

use std::{borrow::Cow, io::Write, num::NonZeroU8};

use beat_core::Beat;
use serde::Serialize;
use serde_json::{Value, json};

use super::Piece;
use crate::{Damage, Result};

#[derive(Serialize)]
struct Record<'a> {
    file: Cow<'a, str>,
    bpm: Option<f64>,
    confidence: Option<f64>,
    duration: f64,
    alternatives: Vec<Value>,
    grid: Vec<Value>,
    damage: Vec<Value>,
    beats: Vec<BeatRecord>,
}

#[derive(Serialize)]
struct BeatRecord {
    time: f64,
    position: Option<NonZeroU8>,
    beats_per_bar: Option<NonZeroU8>,
    confidence: Option<f64>,
}

/// The four decimals of the text formats.
fn rounded(value: impl Into<f64>) -> f64 {
    (value.into() * 1e4).round() / 1e4
}

pub(super) fn write(out: &mut dyn Write, piece: &Piece<'_>) -> Result<()> {
    let summary = &piece.track.summary;
    let beat = |beat: &Beat| BeatRecord {
        time: rounded(beat.time),
        position: beat.position,
        beats_per_bar: beat.beats_per_bar,
        confidence: beat.confidence.map(rounded),
    };
    let damage = |damage: &Damage| match *damage {
        Damage::Lost { start, seconds } => {
            json!({"start": rounded(start), "end": rounded(start + seconds)})
        }
        Damage::CutOff { at } => json!({"start": rounded(at), "end": null}),
    };
    let record = Record {
        file: piece.file.to_string_lossy(),
        bpm: summary.bpm.map(rounded),
        confidence: summary.confidence.map(rounded),
        duration: rounded(piece.duration()),
        alternatives: summary.alternatives.iter().map(|tempo| json!({"bpm": rounded(tempo.bpm), "strength": rounded(tempo.strength)})).collect(),
        grid: piece.grid.iter().map(|marker| json!({"time": rounded(marker.beat.time), "bpm": rounded(marker.bpm), "position": marker.beat.position})).collect(),
        damage: piece.damage.iter().map(damage).collect(),
        beats: piece.track.beats.iter().map(beat).collect(),
    };
    write_line(out, &record)
}

pub(super) fn write_jams(out: &mut dyn Write, piece: &Piece<'_>) -> Result<()> {
    let (duration, summary) = (rounded(piece.duration()), &piece.track.summary);
    let annotation = |namespace: &str, data: Vec<Value>| {
        let tool = concat!("beat ", env!("CARGO_PKG_VERSION"));
        let metadata = json!({"annotation_tools": tool, "data_source": "program"});
        json!({"namespace": namespace, "annotation_metadata": metadata, "time": 0, "duration": duration, "data": data, "sandbox": {}})
    };
    let beats = piece.track.beats.iter().map(|beat| {
        json!({"time": rounded(beat.time.max(0.0)), "duration": 0, "value": beat.position, "confidence": beat.confidence.map(rounded)})
    });
    // The schema wants a confidence with every tempo.
    let tempo = summary.bpm.map(|bpm| {
        json!({"time": 0, "duration": duration, "value": rounded(bpm), "confidence": rounded(summary.confidence.unwrap_or(1.0))})
    });
    write_line(
        out,
        &json!({
            "file_metadata": {"title": piece.title(), "duration": duration, "jams_version": "0.3.4"},
            "annotations": [annotation("beat", beats.collect()), annotation("tempo", tempo.into_iter().collect())],
            "sandbox": {},
        }),
    )
}

fn write_line(out: &mut dyn Write, value: &impl Serialize) -> Result<()> {
    serde_json::to_writer(&mut *out, value).map_err(std::io::Error::from)?;
    Ok(writeln!(out)?)
}

//! Beats from JAMS, from our own JSON, and from a bare list of times.

use beat_core::Beat;
use serde_json::Value;

use super::{labels, time_problem};
use crate::{Result, error::refuse, text};

pub(super) fn parse(text: &str) -> Result<Vec<Beat>> {
    let document: Value = text::parse_json(text)?;
    let in_namespace = |name: &str| {
        let annotations = document["annotations"].as_array()?;
        Some(
            &annotations
                .iter()
                .find(|annotation| annotation["namespace"] == name)?["data"],
        )
    };
    let data = (in_namespace("beat_position").or_else(|| in_namespace("beat")))
        .or_else(|| document.get("beats"))
        .unwrap_or(&document);
    let entries: Vec<(&Value, &Value)> = match (data.as_array(), data["time"].as_array()) {
        (Some(list), _) => list.iter().map(time_and_label).collect(),
        // JAMS may also store one list for each field.
        (_, Some(times)) => times
            .iter()
            .enumerate()
            .map(|(at, time)| (time, &data["value"][at]))
            .collect(),
        _ => {
            return refuse(
                "holds no beats; give JAMS with a \"beat\" annotation, or an object with a list \"beats\"",
            );
        }
    };
    let texts: Vec<String> = (entries.iter())
        .map(|(_, label)| label.get("position").unwrap_or(label))
        .map(|label| {
            label
                .as_str()
                .map_or_else(|| label.to_string(), str::to_owned)
        })
        .collect();
    let cells: Vec<_> = texts
        .iter()
        .map(|text| (text.as_str(), text.parse().ok()))
        .collect();
    let positions =
        labels::positions(&cells).map_or_else(|| vec![0; cells.len()], |read| read.positions);
    let mut beats: Vec<Beat> = Vec::with_capacity(entries.len());
    for ((time, _), position) in entries.into_iter().zip(positions) {
        let time = time
            .as_f64()
            .or_else(|| time.as_str()?.parse().ok())
            .unwrap_or(f64::NAN);
        if let Some(problem) = time_problem(beats.last().map(|beat| beat.time), time) {
            return refuse(format!("beat {}: {problem}", beats.len() + 1));
        }
        beats.push(Beat::at(time).with_position(position));
    }
    Ok(beats)
}

fn time_and_label(entry: &Value) -> (&Value, &Value) {
    match entry {
        Value::Object(_) => (
            &entry["time"],
            entry.get("position").unwrap_or(&entry["value"]),
        ),
        Value::Array(_) => (&entry[0], &entry[1]),
        _ => (entry, &Value::Null),
    }
}

//! Beats from JAMS, from our own JSON, and from a bare list of times.

use beat_core::Beat;
use serde_json::Value;

use super::from_entries;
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
    let entry = |(time, label): (&Value, &Value)| {
        let label = label.get("position").unwrap_or(label);
        let time = time.as_f64().or_else(|| time.as_str()?.parse().ok());
        (
            time.unwrap_or(f64::NAN),
            label
                .as_str()
                .map_or_else(|| label.to_string(), str::to_owned),
        )
    };
    from_entries(&entries.into_iter().map(entry).collect::<Vec<_>>())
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

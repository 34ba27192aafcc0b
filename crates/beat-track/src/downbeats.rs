//! Bars for beats that are already known.

use beat_core::{Activation, Beat, Hints, Result, Spec, Track};
use beat_decode::{find_downbeats, summarise};

/// Keeps the times of `beats`, and finds their places in the bar from the activations.
pub fn with_downbeats(
    beats: &[Beat],
    activations: &[Activation],
    spec: &Spec,
    hints: &Hints,
) -> Result<Track> {
    let times: Vec<f64> = beats.iter().map(|beat| beat.time).collect();
    let beats = find_downbeats(&times, activations, spec, hints)?;
    Ok(Track {
        summary: summarise(&beats),
        beats,
    })
}

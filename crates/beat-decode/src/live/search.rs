//! The tempi and metres that a causal decoder considers.

use beat_core::{Error, Hints, Result, Spec};

use crate::hints::tempo_range;

const USUAL_BPM: [f64; 2] = [55.0, 215.0];
/// Below this many frames to a beat, neighbouring beats cannot be told apart.
const SHORTEST_INTERVAL: f64 = 2.0;

#[derive(Debug, Clone)]
pub(super) struct Search {
    pub min_bpm: f64,
    pub max_bpm: f64,
    /// The rough tempo, if the user gave one.
    pub bpm: Option<f64>,
    /// Bar lengths, ascending; empty where the source has no downbeats.
    pub metres: Vec<u8>,
}

impl Search {
    pub fn new(spec: &Spec, hints: &Hints, usual_metres: &[u8]) -> Result<Self> {
        spec.check()?;
        hints.check()?;
        let refuse = |text: &str| Err(Error::Hints(text.into()));
        if !hints.anchors.is_empty() {
            return refuse("a live decoder takes no anchors; tap instead, or decode offline");
        }
        if hints.level.is_some() {
            return refuse(
                "a live decoder cannot halve or double a tempo that it has yet to find; \
                 give a tempo or a tempo range instead",
            );
        }
        if !spec.downbeats && !hints.beats_per_bar.is_empty() {
            return refuse(
                "bar lengths were given, but the source has no downbeats; \
                 drop them, or choose a source with downbeats",
            );
        }

        let hints = hints.or(&spec.suggests);
        let [min_bpm, max_bpm] = tempo_range(&hints, USUAL_BPM);
        let resolvable = 60.0 * spec.fps / SHORTEST_INTERVAL;
        if min_bpm > resolvable {
            return Err(Error::Hints(format!(
                "{min_bpm} BPM is too fast for {} frames per second; \
                 give a tempo below {resolvable} BPM",
                spec.fps
            )));
        }

        let mut metres = match (spec.downbeats, hints.beats_per_bar.is_empty()) {
            (false, _) => Vec::new(),
            (true, true) => usual_metres.to_vec(),
            (true, false) => hints.beats_per_bar,
        };
        metres.sort_unstable();
        metres.dedup();
        Ok(Self {
            min_bpm,
            max_bpm: max_bpm.min(resolvable),
            bpm: hints.bpm,
            metres,
        })
    }
}

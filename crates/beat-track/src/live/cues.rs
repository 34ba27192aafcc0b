//! Firing on predicted beats, early or late.

use std::ops::RangeInclusive;

use beat_core::{Beat, Error, Pulse, Result};
use beat_decode::live::extrapolate;

/// A beat whose moment passed more than this many seconds before the last poll is not made up for.
const STALE: f64 = 0.03;

/// Says when to act on each predicted beat, so that slow equipment can be on time.
///
/// A tracker reports a beat after it has heard it. Cues come from its [`Pulse`] instead, so they
/// can fire on the beat or before it. The price is one cue too many when the music stops.
#[derive(Debug, Clone)]
pub struct Cues {
    offset: f64,
    /// The latest pulse, which late cues still need after the music has stopped.
    pulse: Option<Pulse>,
    /// The time of the last poll and of the last beat fired, both on the clock of the beats.
    polled: f64,
    fired: f64,
}

impl Cues {
    /// The offsets that [`Cues::new`] takes, in seconds.
    pub const OFFSET: RangeInclusive<f64> = -2.0..=2.0;

    /// Cues that fire `offset` seconds after each beat; a negative offset fires early.
    pub fn new(offset: f64) -> Result<Self> {
        if !Self::OFFSET.contains(&offset) {
            return Err(Error::Setting(format!(
                "cannot fire {offset} s from the beat; give an offset from {} to {} s",
                Self::OFFSET.start(),
                Self::OFFSET.end()
            )));
        }
        Ok(Self {
            offset,
            pulse: None,
            polled: f64::INFINITY,
            fired: f64::NEG_INFINITY,
        })
    }

    /// The beat to act on at `now`, if one has fallen due since the last call.
    ///
    /// Call it as often as you need precision. The beat keeps its own time, without the offset.
    pub fn poll(&mut self, pulse: Option<Pulse>, now: f64) -> Option<Beat> {
        let now = now - self.offset;
        let since = std::mem::replace(&mut self.polled, now).min(now);
        self.pulse = pulse.or(self.pulse);
        let known = self.pulse?;
        let period = 60.0 / known.bpm;
        let latest = extrapolate(&known, now - period).next;
        let due = latest.time >= since - STALE
            && latest.time > self.fired + 0.5 * period
            && (pulse.is_some() || latest.time <= known.time);
        due.then(|| {
            self.fired = latest.time;
            latest
        })
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    /// A pulse in four whose first downbeat is at `start`.
    pub fn steady(bpm: f64, start: f64, now: f64) -> Pulse {
        let pulse = Pulse {
            time: start,
            bpm,
            phase: 0.0,
            position: None,
            confidence: 1.0,
            next: Beat::at(start).with_position(1).with_beats_per_bar(4),
        };
        extrapolate(&pulse, now)
    }

    #[test]
    fn each_beat_fires_once_at_its_offset_though_the_prediction_wavers() {
        for offset in [-0.7, -0.04, 0.0, 0.15, 1.2] {
            let mut cues = Cues::new(offset).unwrap();
            let mut fired = Vec::new();
            for step in 0..15_000 {
                let now = f64::from(step) / 1000.0;
                let wavering = f64::from(step % 7) / 2000.0;
                let pulse = (now < 10.1).then(|| steady(120.0, wavering, now));
                fired.extend(cues.poll(pulse, now).map(|beat| (now, beat)));
            }
            let in_music = fired
                .iter()
                .filter(|(_, beat)| (0.9..10.1).contains(&beat.time));
            assert_eq!(in_music.clone().count(), 19, "{offset}");
            for (index, (now, beat)) in (2..).zip(in_music) {
                assert!((now - offset - f64::from(index) / 2.0).abs() < 0.005);
                assert_eq!(beat.position.unwrap().get(), index % 4 + 1);
            }
            assert!(fired.iter().all(|(now, beat)| beat.time.min(*now) < 10.1));
        }
        assert!(Cues::new(f64::NAN).is_err());
    }
}

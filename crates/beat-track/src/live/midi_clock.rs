//! MIDI timing clock from a pulse.

use beat_core::Pulse;
use beat_decode::live::extrapolate;

const TICKS_PER_BEAT: u8 = 24;
/// The share by which a tick is shortened for each tick that the clock is behind, and its limit.
const CATCH_UP: f64 = 0.04;
const MOST_CATCH_UP: f64 = 0.2;
/// Seconds that the clock runs on without a pulse before it stops.
const COAST: f64 = 4.0;

/// A MIDI real-time message; `as u8` gives its one byte.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum ClockMessage {
    /// A twenty-fourth of a beat has passed.
    Tick = 0xF8,
    /// Play from the top: the next tick is a downbeat.
    Start = 0xFA,
    /// Stop playing.
    Stop = 0xFC,
}

/// A MIDI clock that follows a [`Pulse`].
///
/// It starts on a downbeat, or on any beat where bars are unknown. Followers count ticks, so when
/// the beat moves it never skips one, but runs up to 20% faster or slower until it is back in step.
/// It runs on through a break of up to 4 s.
#[derive(Debug, Clone, Default)]
pub struct MidiClock {
    running: Option<Running>,
    /// The beat to start on.
    start: Option<f64>,
}

#[derive(Debug, Clone, Copy)]
struct Running {
    /// The next tick's time, and its place in the beat.
    due: f64,
    tick: u8,
    pulse: Pulse,
}

impl MidiClock {
    /// The next message that is due at `now`. Call it until it gives `None`, every millisecond.
    ///
    /// To send the clock early, add to `now`.
    pub fn poll(&mut self, pulse: Option<Pulse>, now: f64) -> Option<ClockMessage> {
        let pulse = pulse.map(|pulse| extrapolate(&pulse, now));
        let Some(running) = &mut self.running else {
            let next = pulse.map(|pulse| pulse.next);
            let next = next.filter(|beat| beat.position.is_none() || beat.is_downbeat());
            let start = std::mem::replace(&mut self.start, next.map(|beat| beat.time));
            self.running = Some(Running {
                due: start.filter(|&start| start <= now + 1e-5)?,
                tick: 0,
                pulse: pulse?,
            });
            self.start = None;
            return Some(ClockMessage::Start);
        };
        running.pulse = pulse.unwrap_or(running.pulse);
        if now - running.pulse.time > COAST {
            self.running = None;
            return Some(ClockMessage::Stop);
        }
        if now < running.due {
            return None;
        }
        let ticks = f64::from(TICKS_PER_BEAT);
        let wanted = f64::from(extrapolate(&running.pulse, running.due).phase) * ticks;
        let behind =
            (wanted - f64::from(running.tick) + ticks / 2.0).rem_euclid(ticks) - ticks / 2.0;
        let haste = (CATCH_UP * behind).clamp(-MOST_CATCH_UP, MOST_CATCH_UP);
        running.due += 60.0 / running.pulse.bpm / ticks * (1.0 - haste);
        running.tick = (running.tick + 1) % TICKS_PER_BEAT;
        Some(ClockMessage::Tick)
    }
}

#[cfg(test)]
mod tests {
    use super::{super::cues::tests::steady, *};

    #[test]
    fn it_starts_on_a_downbeat_slews_to_a_new_beat_and_stops() {
        let (mut clock, mut sent) = (MidiClock::default(), Vec::new());
        for step in 300..30_000 {
            let now = f64::from(step) / 1000.0;
            let pulse = match step {
                ..10_000 => Some(steady(120.0, 0.0, now)),
                10_000..20_000 => Some(steady(100.0, 10.2, now)),
                _ => None,
            };
            while let Some(message) = clock.poll(pulse, now) {
                sent.push((message, now));
            }
        }
        let [start, ticks @ .., stop] = &sent[..] else {
            panic!("{sent:?}")
        };
        assert_eq!(
            (*start, stop.0),
            ((ClockMessage::Start, 2.0), ClockMessage::Stop)
        );
        assert!(ticks.iter().all(|tick| tick.0 == ClockMessage::Tick));
        assert!(
            ticks
                .windows(2)
                .all(|pair| (0.015..0.032).contains(&(pair[1].1 - pair[0].1)))
        );
        for &(_, time) in ticks.iter().step_by(24) {
            let beats = match time {
                ..10.0 => time / 0.5,
                13.0.. => (time - 10.2) / 0.6,
                _ => continue,
            };
            assert!((beats - beats.round()).abs() < 0.005, "{time}");
        }
    }
}

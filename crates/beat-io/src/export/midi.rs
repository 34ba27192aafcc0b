//! A MIDI tempo map in which every beat is a quarter note, and time 0 is the start of the audio.

use std::io::Write;

use beat_core::Beat;
use midly::{Header, MetaMessage, MidiMessage, Smf, Timing, TrackEvent, TrackEventKind};

use super::Piece;
use crate::{Result, error::refuse};

const QUARTER: u32 = 960;
/// Sequencers take tempi of about 20 to 600 quarter notes a minute.
const QUARTER_SECONDS: [f64; 2] = [0.1, 3.0];
/// A track counts its ticks in 28 bits.
const MAX_SECONDS: f64 = 250_000.0;

/// A quarter note: a beat, or a part of the time before or between beats.
struct Quarter<'a> {
    start: f64,
    beat: Option<&'a Beat>,
    starts_bar: bool,
}

fn quarters(beats: &[Beat]) -> Vec<Quarter<'_>> {
    let mut quarters = vec![Quarter {
        start: 0.0,
        beat: None,
        starts_bar: true,
    }];
    let has_bars = beats.iter().any(Beat::is_downbeat);
    for (index, beat) in beats.iter().enumerate() {
        let from = quarters.last().map_or(0.0, |last| last.start);
        let gap = beat.time - from;
        // Too near the start for a quarter note before it, so it falls just inside the first.
        if index == 0 && gap < QUARTER_SECONDS[0] {
            quarters[0].beat = Some(beat);
            continue;
        }
        if index == 0 || gap > QUARTER_SECONDS[1] {
            let period = beats
                .get(index + 1)
                .map_or(0.5, |next| next.time - beat.time);
            let parts = (gap / period.clamp(0.25, 2.0)).round().max(1.0);
            let filler = |part| Quarter {
                start: from + gap * f64::from(part) / parts,
                beat: None,
                starts_bar: false,
            };
            quarters.extend((1..parts as u32).map(filler));
        }
        let starts_bar = if has_bars {
            beat.is_downbeat()
        } else {
            index % 4 == 0
        };
        quarters.push(Quarter {
            start: beat.time,
            beat: Some(beat),
            starts_bar,
        });
    }
    quarters
}

pub(super) fn write(out: &mut dyn Write, piece: &Piece<'_>) -> Result<()> {
    if !(0.0..MAX_SECONDS).contains(&piece.duration()) {
        return refuse("is too long for a MIDI file; split the recording");
    }
    let (title, quarters) = (piece.title(), quarters(&piece.track.beats));
    let mut map = vec![(
        0,
        TrackEventKind::Meta(MetaMessage::TrackName(title.as_bytes())),
    )];
    let mut clicks = vec![(0, TrackEventKind::Meta(MetaMessage::TrackName(b"Beats")))];
    let (mut index, mut metre, mut tempo) = (0, 0, 0);
    // A long break makes a long bar, and sequencers take at most 32 beats in one.
    for bar in quarters
        .chunk_by(|_, next| !next.starts_bar)
        .flat_map(|bar| bar.chunks(32))
    {
        let is_last = index + bar.len() == quarters.len();
        let length = if is_last {
            bar.len().max(if index == 0 { 4 } else { metre })
        } else {
            bar.len()
        };
        if std::mem::replace(&mut metre, length) != length {
            map.push((
                index as u32 * QUARTER,
                TrackEventKind::Meta(MetaMessage::TimeSignature(length as u8, 2, 24, 8)),
            ));
        }
        for quarter in bar {
            let tick = index as u32 * QUARTER;
            index += 1;
            // Differences of rounded times, so that rounding never adds up.
            let micros = |seconds: f64| (seconds * 1e6).round() as u64;
            let next = quarters.get(index).map(|next| {
                micros(next.start)
                    .saturating_sub(micros(quarter.start))
                    .max(1) as u32
            });
            if let Some(next) = next.filter(|&next| next != tempo) {
                tempo = next;
                map.push((tick, TrackEventKind::Meta(MetaMessage::Tempo(tempo.into()))));
            }
            if let Some(beat) = quarter.beat {
                let late = (beat.time - quarter.start) * 1e6
                    / f64::from(if tempo == 0 { 500_000 } else { tempo });
                let tick = tick + ((late * f64::from(QUARTER)).round() as u32).min(QUARTER * 3 / 4);
                // General MIDI's high and low wood blocks.
                let (key, velocity) = if beat.is_downbeat() {
                    (76, 120)
                } else {
                    (77, 90)
                };
                let note = |vel: u8| TrackEventKind::Midi {
                    channel: 9.into(),
                    message: MidiMessage::NoteOn {
                        key: key.into(),
                        vel: vel.into(),
                    },
                };
                clicks.extend([(tick, note(velocity)), (tick + QUARTER / 8, note(0))]);
            }
        }
    }
    let header = Header::new(
        midly::Format::Parallel,
        Timing::Metrical((QUARTER as u16).into()),
    );
    Ok(Smf {
        header,
        tracks: vec![track(map), track(clicks)],
    }
    .write_std(out)?)
}

fn track(events: Vec<(u32, TrackEventKind<'_>)>) -> Vec<TrackEvent<'_>> {
    let end = (
        events.last().map_or(0, |last| last.0),
        TrackEventKind::Meta(MetaMessage::EndOfTrack),
    );
    (events.into_iter().chain([end]))
        .scan(0, |now, (tick, kind)| {
            Some(TrackEvent {
                delta: (tick - std::mem::replace(now, tick)).into(),
                kind,
            })
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use beat_core::Track;

    use super::*;

    #[test]
    fn clicks_sound_at_the_beats_and_downbeats_start_bars() {
        for start in [0.0, 0.04, 0.3, 7.0] {
            let times = [0.0, 0.5, 1.01, 1.5, 2.1, 22.0, 22.5].map(|time| start + time);
            let beats = times
                .iter()
                .zip([3, 1, 2, 3, 1, 1, 2])
                .map(|(&time, position)| Beat::at(time).with_position(position));
            let track = Track {
                beats: beats.collect(),
                ..Track::default()
            };
            let mut bytes = Vec::new();
            write(&mut bytes, &Piece::new("a.wav".as_ref(), &track)).unwrap();
            let mut events = Vec::new();
            for track in Smf::parse(&bytes).unwrap().tracks {
                events.extend(track.into_iter().scan(0, |tick, event| {
                    *tick += event.delta.as_int();
                    Some((*tick, event.kind))
                }));
            }
            events.sort_by_key(|event| event.0);
            let (mut now, mut last, mut tempo, mut bars, mut heard) =
                (0.0, 0, 500_000, (0, 1), Vec::new());
            for (tick, kind) in events {
                now += f64::from(tick - last) * f64::from(tempo) / 960e6;
                last = tick;
                match kind {
                    TrackEventKind::Meta(MetaMessage::Tempo(micros)) => tempo = micros.as_int(),
                    TrackEventKind::Meta(MetaMessage::TimeSignature(length, ..)) => {
                        bars = (tick, u32::from(length) * QUARTER)
                    }
                    TrackEventKind::Midi {
                        message: MidiMessage::NoteOn { key, vel },
                        ..
                    } if vel > 0 => {
                        assert!(key != 76 || (tick - bars.0) % bars.1 == 0, "{start}: {now}");
                        heard.push(now);
                    }
                    _ => {}
                }
            }
            assert_eq!(heard.len(), times.len());
            assert!(
                heard
                    .iter()
                    .zip(times)
                    .all(|(heard, time)| (heard - time).abs() < 1e-3),
                "{heard:?}"
            );
        }
    }
}

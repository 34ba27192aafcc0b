//! Beat annotations, in every usual layout.

mod json;
mod labels;
mod rows;
mod svl;

use std::path::Path;

use beat_core::Beat;

use crate::{
    Result,
    error::{naming, refuse},
    table::Table,
    text,
};

/// About a million beats of JAMS.
const LIMIT_MIB: u64 = 128;

/// Reads the beats of an annotation file. Its content decides the format, not its name.
///
/// Takes `.beats` and other tables, Sonic Visualiser and Audacity exports, `bar.beat` labels,
/// Harmonix, Isophonics, JAMS and the JSON of the `beat` command.
/// An empty file has no beats.
pub fn read_beats(path: impl AsRef<Path>) -> Result<Vec<Beat>> {
    naming(path.as_ref(), |path| {
        parse_beats(&text::read_bytes(path, LIMIT_MIB)?)
    })
}

/// As [`read_beats`], from the bytes of a file.
pub fn parse_beats(bytes: &[u8]) -> Result<Vec<Beat>> {
    let text = text::decode(bytes)?;
    let beats = if text::unfenced(&text).starts_with(['{', '[']) {
        json::parse(&text)?
    } else if text.trim_start().starts_with('<') {
        svl::parse(&text)?
    } else {
        rows::parse(&Table::parse(&text)?)?
    };
    let mut gaps = beats
        .iter()
        .zip(beats.iter().skip(1))
        .map(|(one, next)| next.time - one.time);
    if beats.len() > 3 && gaps.all(|gap| gap > 60.0) {
        return refuse(
            "has its beats over a minute apart; give times in seconds, not milliseconds or samples",
        );
    }
    Ok(beats)
}

/// Beats from times and their labels.
fn from_entries(entries: &[(f64, String)]) -> Result<Vec<Beat>> {
    let cells: Vec<_> = entries
        .iter()
        .map(|(_, label)| (label.as_str(), label.parse().ok()))
        .collect();
    let positions =
        labels::positions(&cells).map_or_else(|| vec![0; cells.len()], |read| read.positions);
    let mut beats: Vec<Beat> = Vec::with_capacity(entries.len());
    for (&(time, _), position) in entries.iter().zip(positions) {
        if let Some(problem) = time_problem(beats.last().map(|beat| beat.time), time) {
            return refuse(format!("beat {}: {problem}", beats.len() + 1));
        }
        beats.push(Beat::at(time).with_position(position));
    }
    Ok(beats)
}

/// Why `time` cannot follow `previous`, if it cannot.
fn time_problem(previous: Option<f64>, time: f64) -> Option<String> {
    match previous {
        _ if !time.is_finite() => Some(format!("the time is {time}; give seconds")),
        Some(previous) if time < previous => Some(format!(
            "the time {time} comes after {previous}; list one piece's beats, in order"
        )),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BEATS: [(f64, u8, u8); 7] = [
        (0.5, 4, 1),
        (1.0, 1, 2),
        (1.5, 2, 2),
        (2.0, 3, 2),
        (2.5, 4, 2),
        (3.0, 1, 3),
        (3.5, 2, 3),
    ];

    fn lines(header: &str, line: impl Fn(f64, u8, u8) -> String) -> String {
        BEATS
            .iter()
            .fold(header.to_owned(), |text, &(time, position, bar)| {
                text + &line(time, position, bar)
            })
    }

    #[test]
    fn every_layout_gives_the_same_beats() {
        let jams = lines("", |t, p, _| {
            format!(r#",{{"time": {t}, "value": {p}.0, "confidence": NaN}}"#)
        });
        let layouts = [
            lines("", |t, p, _| format!("{t:.3}\t{p}\n")),
            lines("", |t, p, _| format!("{t}  {p}\r\n")),
            lines("", |t, p, _| format!("{t:e} {p:.2e}\n")),
            lines("", |t, p, _| format!("{t:.2},\"{p}\"\n")),
            lines("", |t, p, b| format!("{t}\t{b}.{p}\n")),
            lines("", |t, p, b| format!("{t}\t{p}\t{b}\n")),
            lines("", |t, p, b| format!("{t} {b} {p}\n")),
            lines("", |t, p, _| {
                format!("{t:.6}\t{t:.6}\t{p}\n\\\t0.0\t99.0\n")
            }),
            lines("", |t, p, b| format!("{t:.6}\t{:.6}\t{b}.{p}\n", t + 0.5)),
            lines("", |t, p, _| format!("{t:.1} {}\n", p - 1)),
            lines("", |t, p, b| format!("{},{t:.2},{p}\n", 4 * b + p - 8)),
            lines("Time,Downbeat\n", |t, p, _| {
                format!("{t},{}\n", u8::from(p == 1))
            }),
            lines("Take 2\nPosition;Note;Time (s)\n", |t, p, _| {
                format!("{p};x;{t}\n").replace('.', ",")
            }),
            format!(
                r#"{{"annotations": [{{"namespace": "onset", "data": []}}, {{"namespace": "beat", "data": [{}]}}]}}"#,
                &jams[1..]
            ),
        ];
        let expected = BEATS.map(|(time, position, _)| Beat::at(time).with_position(position));
        for text in layouts {
            assert_eq!(parse_beats(text.as_bytes()).unwrap(), expected, "{text}");
            let utf16: Vec<u8> = format!("\u{feff}{text}")
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect();
            assert_eq!(parse_beats(&utf16).unwrap(), expected, "{text}");
        }
    }

    #[test]
    fn labels_that_are_no_positions_are_left_out() {
        let counted: String = (1..40).map(|n| format!("{}.5,{n}\n", n)).collect();
        for text in [
            counted.as_str(),
            "0.5,New Point\n1.0,New Point\n",
            "0.5 0.93\n1.0 0.71\n",
            "[0.5, 1.0]",
        ] {
            let beats = parse_beats(text.as_bytes()).unwrap();
            assert!(
                beats.len() > 1 && beats.iter().all(|beat| beat.position.is_none()),
                "{text}"
            );
        }
    }

    #[test]
    fn what_cannot_be_beats_is_refused() {
        for (text, cause) in [
            ("1.0\n0.5\n", "line 2"),
            ("0.5\nNaN\n", "line 2"),
            ("about 0.5\n1.0\n", "line 1"),
            ("0,5\n1,0\n1,5\n2,0\n", "decimal"),
            ("500\n1000\n1500\n2000\n", "milliseconds"),
            ("Verse one\nChorus\n", "no times"),
            (r#"{"annotations": []}"#, "no beat"),
        ] {
            let message = parse_beats(text.as_bytes()).unwrap_err().to_string();
            assert!(message.contains(cause), "{text}: {message}");
        }
        assert_eq!(parse_beats(b"").unwrap(), []);
        assert_eq!(parse_beats(b"time,position\n").unwrap(), []);
    }
}

//! A stream test's report as text.

use std::iter::once;

use beat_eval::{BeatScores, Comparison, stream::Mix};
use beat_track::stream_test::{DrawReport, Report, Standing};

/// Later positions are only in the JSON.
const POSITIONS_SHOWN: usize = 12;
const SIGNIFICANT: f64 = 1.96;

type Row = Vec<String>;

pub fn render(report: &Report) -> String {
    let mut sections = vec![format!(
        "{} clips at {} Hz, the first {} s of each not scored. Speeds are times real time, on one core.\n\
         z is a paired test over clips; * marks a value beyond ±{SIGNIFICANT}.",
        report.clips.len(),
        report.sample_rate,
        report.skip
    )];
    for test in &report.tests {
        let mix = if test.draw.mix == Mix::Within {
            "within"
        } else {
            "across"
        };
        sections.push(format!(
            "# {} streams {mix} groups, each clip in {}, seed {}",
            test.streams.len(),
            test.draw.rounds,
            test.draw.seed
        ));
        sections.extend([summary(test), metrics(test), positions(test), joins(test)]);
        sections.extend(
            groups(test)
                .into_iter()
                .chain(rivals(test))
                .chain(against_first_draw(test)),
        );
    }
    sections.join("\n\n")
}

fn summary(test: &DrawReport) -> String {
    let header = [
        "F alone",
        "F joined",
        "z of F",
        "mean z",
        "speed alone",
        "speed joined",
    ];
    per_tracker(test, "Summary", header, |tracker| {
        let overall = &tracker.outcome.overall;
        let speeds = [tracker.speed_alone, tracker.speed_joined].map(|speed| format!("{speed:.0}"));
        f_columns(overall).into_iter().chain(speeds).collect()
    })
}

fn metrics(test: &DrawReport) -> String {
    let rows = test
        .trackers
        .iter()
        .flat_map(|Standing { name, outcome, .. }| {
            let overall = &outcome.overall;
            [
                row(
                    &format!("{name} alone"),
                    overall.baseline.values().map(score),
                ),
                row(
                    &format!("{name} joined"),
                    overall.scores.values().map(score),
                ),
                row(
                    &format!("{name} z"),
                    BeatScores::NAMES.map(|metric| z(overall.z[metric])),
                ),
            ]
        });
    table(row("All metrics", BeatScores::NAMES), rows)
}

fn positions(test: &DrawReport) -> String {
    let longest = test
        .streams
        .iter()
        .map(Vec::len)
        .max()
        .unwrap_or(0)
        .min(POSITIONS_SHOWN);
    per_tracker(test, "Change of F by position", 1..=longest, |tracker| {
        tracker.outcome.by_position[..longest]
            .iter()
            .map(f_change)
            .collect()
    })
}

fn joins(test: &DrawReport) -> String {
    let spans = test
        .trackers
        .iter()
        .max_by_key(|tracker| tracker.outcome.after_join.len());
    let starts: Vec<f64> = spans
        .iter()
        .flat_map(|tracker| &tracker.outcome.after_join)
        .map(|span| span.from)
        .collect();
    per_tracker(
        test,
        "Change of F after a join",
        starts.iter().map(|from| format!("from {from} s")),
        |tracker| {
            let at = |&from: &f64| {
                tracker
                    .outcome
                    .after_join
                    .iter()
                    .find(|span| span.from == from)
            };
            starts
                .iter()
                .map(at)
                .map(|span| {
                    span.map_or("-".into(), |span| {
                        format!("{:+.3} ", span.joined - span.alone)
                    })
                })
                .collect()
        },
    )
}

fn groups(test: &DrawReport) -> Option<String> {
    let names = test.trackers.first()?.outcome.by_group.keys();
    let rows = names.clone().flat_map(|group| {
        // A folder's name may hold escape codes, which a terminal would obey.
        let shown = group.replace(char::is_control, " ");
        let of = move |tracker: &Standing| {
            row(
                &format!("{shown} {}", tracker.name),
                f_columns(&tracker.outcome.by_group[group]),
            )
        };
        test.trackers.iter().map(of)
    });
    (names.len() > 1).then(|| {
        table(
            row("By group", ["F alone", "F joined", "z of F", "mean z"]),
            rows,
        )
    })
}

fn rivals(test: &DrawReport) -> Option<String> {
    let count = test.trackers.len();
    let rows = test.trackers.iter().enumerate().map(|(index, tracker)| {
        let cells = test.trackers[..index]
            .iter()
            .map(|other| z(tracker.against[&other.name].mean_z));
        row(&format!("{} {}", index + 1, tracker.name), cells)
    });
    (count > 1).then(|| table(row("Mean z in streams, against tracker", 1..count), rows))
}

fn against_first_draw(test: &DrawReport) -> Option<String> {
    test.trackers.first()?.against_first_draw.as_ref()?;
    Some(per_tracker(
        test,
        "Against the first test",
        ["F first", "F here", "z of F", "mean z"],
        |tracker| {
            tracker
                .against_first_draw
                .iter()
                .flat_map(f_columns)
                .collect()
        },
    ))
}

fn f_columns(comparison: &Comparison) -> [String; 4] {
    let Comparison {
        baseline,
        scores,
        mean_z,
        ..
    } = comparison;
    [
        score(baseline.f_measure),
        score(scores.f_measure),
        z(comparison.z["f_measure"]),
        z(*mean_z),
    ]
}

fn f_change(comparison: &Comparison) -> String {
    let change = comparison.scores.f_measure - comparison.baseline.f_measure;
    format!("{change:+.3}{}", mark(comparison.z["f_measure"]))
}

fn score(value: f64) -> String {
    format!("{value:.4} ")
}

fn z(value: Option<f64>) -> String {
    value.map_or("- ".into(), |z| format!("{z:+.2}{}", mark(value)))
}

fn mark(z: Option<f64>) -> char {
    if z.is_some_and(|z| z.abs() > SIGNIFICANT) {
        '*'
    } else {
        ' '
    }
}

fn row(label: &str, cells: impl IntoIterator<Item: ToString>) -> Row {
    once(label.to_owned())
        .chain(cells.into_iter().map(|cell| cell.to_string()))
        .collect()
}

fn per_tracker(
    test: &DrawReport,
    title: &str,
    header: impl IntoIterator<Item: ToString>,
    cells: impl Fn(&Standing) -> Row,
) -> String {
    table(
        row(title, header),
        test.trackers
            .iter()
            .map(|tracker| row(&tracker.name, cells(tracker))),
    )
}

/// Labels to the left and numbers to the right, each column as wide as its widest cell.
fn table(header: Row, rows: impl Iterator<Item = Row>) -> String {
    let rows: Vec<Row> = once(header).chain(rows).collect();
    let width = |column: usize| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(|cell| cell.chars().count())
            .max()
    };
    let widths: Vec<usize> = (0..).map_while(width).collect();
    let line = |row: &Row| {
        let numbers = row
            .iter()
            .zip(&widths)
            .skip(1)
            .map(|(cell, width)| format!("  {cell:>width$}"));
        let line: String = once(format!("{:1$}", row[0], widths[0]))
            .chain(numbers)
            .collect();
        line.trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

//! Beats from a table: finds the column of times, and the one that counts the bar.

use beat_core::Beat;

use super::{labels, time_problem};
use crate::{
    Result,
    error::refuse,
    table::{Row, Table},
};

const TIME: &[&str] = &[
    "time",
    "times",
    "seconds",
    "time_s",
    "time_sec",
    "timestamp",
    "beat_time",
    "beat_times",
    "start",
    "onset",
];
const POSITION: &[&str] = &[
    "position",
    "beat_position",
    "beat_in_bar",
    "beat_number",
    "beat",
    "label",
];
const LAYOUTS: &str =
    "write a line as \"time\", \"time position\", \"time bar.beat\" or \"time position bar\"";
/// Without names, positions are sought only this far along a row.
const MAX_COLUMNS: usize = 8;

pub(super) fn parse(table: &Table) -> Result<Vec<Beat>> {
    let rows: Vec<Row<'_>> = table.rows().collect();
    let named_time = table.column(TIME);
    let Some(first) = rows.first() else {
        return match table.headers().next() {
            Some(_) if named_time.is_none() => refuse(format!("holds no times; {LAYOUTS}")),
            _ => Ok(Vec::new()),
        };
    };
    let time = named_time.unwrap_or_else(|| unnamed_time_column(table, &rows));
    let mut times: Vec<f64> = Vec::with_capacity(rows.len());
    for row in &rows {
        let seconds = row.number(time)?;
        if let Some(problem) = time_problem(times.last().copied(), seconds) {
            return Err(row.error(problem));
        }
        times.push(seconds);
    }
    let columns: Vec<usize> = match table.column(POSITION).filter(|&column| column != time) {
        Some(column) => vec![column],
        None => (time + 1
            ..rows
                .iter()
                .map(|row| row.len())
                .max()
                .unwrap_or(0)
                .min(time + MAX_COLUMNS))
            .filter(|&column| !holds_end_times(&rows, column, &times))
            .collect(),
    };
    let best = (columns.iter())
        .filter_map(|&column| {
            labels::positions(
                &rows
                    .iter()
                    .map(|row| (row.cell(column), row.parse(column)))
                    .collect::<Vec<_>>(),
            )
        })
        .min_by(|one, other| other.regularity.total_cmp(&one.regularity));
    let whole_times = rows
        .iter()
        .all(|row| row.cell(time).bytes().all(|byte| byte.is_ascii_digit()));
    let repeats = times.windows(2).any(|pair| pair[0] == pair[1]);
    if whole_times
        && best
            .as_ref()
            .is_some_and(|best| repeats || best.regularity < 0.5)
    {
        return Err(first.error(format!(
            "the times are whole and the next column does not count a bar; use decimal points, and {LAYOUTS}"
        )));
    }
    let positions = best.map_or_else(|| vec![0; times.len()], |best| best.positions);
    Ok(times
        .into_iter()
        .zip(positions)
        .map(|(time, position)| Beat::at(time).with_position(position))
        .collect())
}

/// The first column with a number, unless it only numbers the rows.
fn unnamed_time_column(table: &Table, rows: &[Row<'_>]) -> usize {
    let column = |index| {
        rows.iter()
            .map(move |row| row.parse(index).unwrap_or(f64::NAN))
    };
    let steps = |index| {
        column(index)
            .zip(column(index).skip(1))
            .map(|(one, next)| next - one)
    };
    let counts_rows = rows.len() > 4
        && steps(0).all(|step| step == 1.0)
        && column(0).all(|number| number.fract() == 0.0);
    // Fractions up to .4 could be bar.beat labels, at 60 BPM.
    let indexed = table
        .headers()
        .next_back()
        .is_some_and(|names| names.cell(0).is_empty())
        || counts_rows
            && steps(1).all(|step| step > 0.0)
            && column(1).any(|time| time.fract() > 0.45);
    (usize::from(indexed)..rows[0].len())
        .find(|&column| rows[0].parse(column).is_some())
        .unwrap_or(0)
}

/// Whether a column holds Audacity's ends of labels, each between its start and the next one's.
fn holds_end_times(rows: &[Row<'_>], column: usize, times: &[f64]) -> bool {
    let nexts = times.iter().skip(1).chain([&f64::INFINITY]);
    rows.iter()
        .zip(times)
        .zip(nexts)
        .all(|((row, &start), &next)| {
            let decimals = row
                .cell(column)
                .rsplit_once(['.', ','])
                .map_or(0, |(_, after)| after.len());
            row.parse(column).is_some_and(|end| {
                end == start && rows.len() > 4
                    || decimals > 1 && (start..=next + 1e-3).contains(&end)
            })
        })
}

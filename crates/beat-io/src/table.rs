//! Tables of numbers, as programs, people and spreadsheets save them.

use crate::{Error, Result, error::refuse};

/// The layout is judged from about this many lines, spread over the file.
const SAMPLE: usize = 200;

/// Rows of cells, with the rows of titles and names above them set apart.
#[derive(Debug, Default)]
pub(crate) struct Table {
    /// Every cell, end to end.
    text: String,
    /// Cell `i` is `text[bounds[i]..bounds[i + 1]]`.
    bounds: Vec<u32>,
    /// Each row's line number and first cell.
    rows: Vec<(u32, u32)>,
    first_data_row: usize,
    decimal_comma: bool,
}

/// One row of a [`Table`].
#[derive(Debug, Clone, Copy)]
pub(crate) struct Row<'a> {
    table: &'a Table,
    bounds: &'a [u32],
    line: usize,
}

impl Table {
    /// Splits at tabs, semicolons, bars, commas or spaces. Passes over blank rows and comments.
    pub(crate) fn parse(text: &str) -> Result<Self> {
        if u32::try_from(2 * text.len()).is_err() {
            return refuse("is over the limit of 2 GiB for a table; split it");
        }
        let lines = || {
            (1..)
                .zip(text.lines().flat_map(|line| line.split('\r')))
                .filter(|(_, line)| has_content(line))
        };
        let step = lines().count().div_ceil(SAMPLE).max(1);
        let sample: Vec<&str> = lines().step_by(step).map(|(_, line)| line).collect();
        let mut splitter = separator(&sample).map(Splitter::new);
        let mut table = Self {
            bounds: vec![0],
            ..Self::default()
        };
        for (number, line) in lines() {
            table.rows.push((number, table.bounds.len() as u32 - 1));
            let push = |cell: &str| {
                table.text.push_str(cell.trim().trim_matches('"').trim());
                table.bounds.push(table.text.len() as u32);
            };
            match &mut splitter {
                Some(splitter) => splitter.split(line, push),
                None => line
                    .split([' ', '\t'])
                    .filter(|cell| !cell.is_empty())
                    .for_each(push),
            }
        }
        table.decimal_comma = table.has_decimal_commas(step);
        table.first_data_row = table.find_data(step)?;
        Ok(table)
    }

    /// The rows above the data: titles, names and units.
    pub(crate) fn headers(&self) -> impl DoubleEndedIterator<Item = Row<'_>> {
        (0..self.first_data_row).map(|index| self.row(index))
    }

    /// The rows of data.
    pub(crate) fn rows(&self) -> impl ExactSizeIterator<Item = Row<'_>> + Clone {
        (self.first_data_row..self.rows.len()).map(|index| self.row(index))
    }

    /// The column under the first of `names` that heads one. Case and a unit in brackets are ignored.
    pub(crate) fn column(&self, names: &[&str]) -> Option<usize> {
        names.iter().find_map(|name| {
            self.headers().rev().find_map(|row| {
                row.cells().position(|cell| {
                    let bare = cell.split(['(', '[']).next().unwrap_or(cell);
                    bare.trim().eq_ignore_ascii_case(name)
                })
            })
        })
    }

    fn row(&self, index: usize) -> Row<'_> {
        let (line, first) = self.rows[index];
        let end = self
            .rows
            .get(index + 1)
            .map_or(self.bounds.len() - 1, |next| next.1 as usize);
        Row {
            table: self,
            bounds: &self.bounds[first as usize..=end],
            line: line as usize,
        }
    }

    fn sample(&self, step: usize) -> impl Iterator<Item = Row<'_>> {
        (0..self.rows.len())
            .step_by(step)
            .map(|index| self.row(index))
    }

    fn has_decimal_commas(&self, step: usize) -> bool {
        let (mut commas, mut points) = (0, 0);
        for cell in self.sample(step).flat_map(Row::cells) {
            commas += usize::from(is_decimal_comma(cell));
            points += usize::from(cell.contains('.') && cell.parse::<f64>().is_ok());
        }
        // Labels such as 12.3 keep their points beside times with commas.
        commas > 0 && 2 * commas >= points
    }

    /// The first row with a number in the first column that mostly holds numbers.
    fn find_data(&self, step: usize) -> Result<usize> {
        let mut counts = Vec::new();
        for row in self.sample(step) {
            counts.resize(counts.len().max(row.len()), 0);
            for (column, count) in counts.iter_mut().enumerate().take(row.len()) {
                *count += usize::from(row.parse(column).is_some());
            }
        }
        let most = counts.iter().copied().max().unwrap_or(0);
        let mut numeric = (0..counts.len()).filter(|&column| 2 * counts[column] > most);
        let Some(key) = numeric.next() else {
            return Ok(self.rows.len());
        };
        let first = (0..self.rows.len())
            .position(|index| self.row(index).parse(key).is_some())
            .unwrap_or(0);
        // A row of numbers with one bad cell is no header, though pandas' ",0,1" is.
        if let Some(above) = first.checked_sub(1).map(|index| self.row(index))
            && above.cell(key + 1) != "0"
            && (numeric.any(|column| above.parse(column).is_some())
                || above.len() <= 2 && above.cells().any(is_spoilt_number))
        {
            above.number(key)?;
        }
        Ok(first)
    }
}

impl<'a> Row<'a> {
    /// The number of cells, empty ones included.
    pub(crate) fn len(self) -> usize {
        self.bounds.len() - 1
    }

    /// A cell without its quotes and spaces; empty past the end of the row.
    pub(crate) fn cell(self, column: usize) -> &'a str {
        match self.bounds.get(column..column + 2) {
            Some(&[start, end]) => &self.table.text[start as usize..end as usize],
            _ => "",
        }
    }

    pub(crate) fn cells(self) -> impl Iterator<Item = &'a str> {
        (0..self.len()).map(move |column| self.cell(column))
    }

    /// The number in a cell, which may be NaN or infinite. A clock time gives its seconds.
    pub(crate) fn parse(self, column: usize) -> Option<f64> {
        parse_number(self.cell(column), self.table.decimal_comma)
    }

    /// As [`Row::parse`], with an error that names the line and the cell.
    pub(crate) fn number(self, column: usize) -> Result<f64> {
        self.parse(column).ok_or_else(|| {
            let cell: String = self.cell(column).chars().take(40).collect();
            let example = if self.table.decimal_comma {
                "1234,5"
            } else {
                "1234.5"
            };
            self.error(format!(
                "column {} holds {cell:?}; write a number such as {example}",
                column + 1
            ))
        })
    }

    /// An error that names this row's line.
    pub(crate) fn error(self, problem: impl Into<String>) -> Error {
        Error::Line {
            line: self.line,
            problem: problem.into(),
        }
    }
}

/// Cuts lines one at a time, so that a stray quote in a title cannot swallow the rows below it.
struct Splitter {
    separator: u8,
    /// Made for the first line with quotes, as that takes longer than reading a short file.
    reader: Option<csv_core::Reader>,
    cell: Vec<u8>,
}

impl Splitter {
    fn new(separator: u8) -> Self {
        Self {
            separator,
            reader: None,
            cell: Vec::new(),
        }
    }

    fn split(&mut self, line: &str, mut push: impl FnMut(&str)) {
        if !line.contains('"') {
            return line.split([char::from(self.separator)]).for_each(push);
        }
        let build = || {
            csv_core::ReaderBuilder::new()
                .delimiter(self.separator)
                .build()
        };
        let reader = self.reader.get_or_insert_with(build);
        reader.reset();
        self.cell.resize(line.len() + 1, 0);
        let (mut rest, mut filled) = (line.as_bytes(), 0);
        loop {
            let (state, read, written) = reader.read_field(rest, &mut self.cell[filled..]);
            rest = &rest[read..];
            filled += written;
            match state {
                csv_core::ReadFieldResult::InputEmpty => {}
                csv_core::ReadFieldResult::Field { .. } => {
                    push(str::from_utf8(&self.cell[..filled]).unwrap_or_default());
                    filled = 0;
                }
                _ => return,
            }
        }
    }
}

/// Lines that start with a backslash are Audacity's frequency ranges.
fn has_content(line: &str) -> bool {
    let line = line.trim_start_matches(|c: char| c.is_whitespace() || ",;|\"\u{1a}".contains(c));
    !(line.is_empty()
        || line.starts_with(['%', '\\'])
        || line.starts_with('#') && !is_spreadsheet_error(line)
        || ["//", "```", "sep="]
            .iter()
            .any(|start| line.starts_with(start)))
}

fn is_spoilt_number(cell: &str) -> bool {
    let last_word = cell.rsplit(' ').next().unwrap_or(cell);
    last_word.contains(['.', '．'])
        && last_word.chars().filter(|c| !c.is_numeric()).count() == 1
        && last_word.len() > 2
        || is_spreadsheet_error(cell)
        || ["n/a", "na", "null", "none"]
            .iter()
            .any(|word| cell.eq_ignore_ascii_case(word))
}

fn is_spreadsheet_error(line: &str) -> bool {
    ["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!"]
        .iter()
        .any(|error| line.starts_with(error))
}

/// The separator of most lines of data, or `None` for runs of spaces and tabs.
fn separator(sample: &[&str]) -> Option<u8> {
    let has_digit = |line: &&str| line.bytes().any(|byte| byte.is_ascii_digit());
    let (data, titles): (Vec<&str>, Vec<&str>) = sample.iter().copied().partition(has_digit);
    let data = if data.is_empty() { &titles } else { &data };
    let unquoted = |line: &str, mark: u8| {
        line.split('"')
            .step_by(2)
            .any(|part| part.trim().contains(char::from(mark)))
    };
    let mark = b";|\t,".iter().copied().find(|&mark| {
        let holds = |line: &&&str| unquoted(line, mark) || mark == b'\t' && line.starts_with('\t');
        2 * data.iter().filter(holds).count() >= data.len().max(1)
    })?;
    match mark {
        // Typed files mix tabs with spaces, and line columns up with several.
        b'\t' if data.iter().any(|line| is_spaced_numbers(line)) => None,
        b',' if !titles.iter().any(|line| line.contains(',')) && commas_are_decimal(data) => None,
        _ => Some(mark),
    }
}

fn is_spaced_numbers(line: &str) -> bool {
    line.split('\t').any(|cell| {
        let mut words = cell.split(' ').filter(|word| !word.is_empty());
        words.clone().count() > 1 && words.all(|word| word.parse::<f64>().is_ok())
    })
}

/// Whether lines such as `12,5` hold one number, not a whole time and a place in the bar.
fn commas_are_decimal(lines: &[&str]) -> bool {
    let words = || {
        lines
            .iter()
            .flat_map(|line| line.split([' ', '\t']))
            .filter(|word| !word.is_empty())
    };
    let no_position = |word: &str| match word.split_once(',') {
        Some((_, after)) => {
            after.len() > 1 && (after.starts_with('0') || !after.parse().is_ok_and(|n: u8| n <= 16))
        }
        None => word.parse::<f64>().is_ok(),
    };
    words()
        .filter(|word| word.contains(','))
        .all(is_decimal_comma)
        && words().any(no_position)
}

fn is_decimal_comma(cell: &str) -> bool {
    cell.contains(',') && !cell.ends_with(',') && cell.replacen(',', ".", 1).parse::<f64>().is_ok()
}

fn parse_number(cell: &str, decimal_comma: bool) -> Option<f64> {
    let (decimal, thousands) = if decimal_comma {
        (',', '.')
    } else {
        ('.', ',')
    };
    if !cell.contains(thousands)
        && let Ok(number) = cell.parse()
    {
        return Some(number);
    }
    // With no decimal mark after it, "1,234" could be either.
    let mark = cell.rfind(decimal);
    if cell.rfind(thousands) > mark {
        return None;
    }
    let grouping = [thousands, '\u{a0}', '\u{202f}', '\''];
    let (whole, fraction) = cell.split_at(mark.unwrap_or(cell.len()));
    if whole.split(grouping).skip(1).any(|group| group.len() != 3) {
        return None;
    }
    let plain =
        (whole.replace(grouping, "") + &fraction.replace(decimal, ".")).replace('\u{2212}', "-");
    let parts = plain.split(':');
    // A fourth part would be frames, at a rate that is not known.
    if parts.clone().count() > 3 {
        return None;
    }
    parts.into_iter().try_fold(0.0, |total, part| {
        Some(60.0 * total + part.parse::<f64>().ok()?)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn numbers(text: &str) -> Result<Vec<[f64; 2]>> {
        Table::parse(text)?
            .rows()
            .map(|row| Ok([row.number(0)?, row.number(1)?]))
            .collect()
    }

    #[test]
    fn every_usual_way_of_saving_gives_the_same_numbers() {
        for text in [
            "0.5\t4\n1002.25\t1\n",
            "  0.5   4 \r\n\r\n1002.25\t1",
            "0.5,4\r1002.25,1\r,\r",
            "My \"song, take 2\n\ntime, position\ns, count\n0.5, \"4\"\n\"1,002.25\", 1\n",
            "sep=;\nZeit;Schlag;\n0,5;4;\n1.002,25;1;\n",
            "0,5 4\n1002,25 1\n",
            "```\n# note\n5e-1|4.0\n16:42.25|1\n```",
        ] {
            assert_eq!(
                numbers(text).unwrap(),
                [[0.5, 4.0], [1002.25, 1.0]],
                "{text:?}"
            );
        }
    }

    #[test]
    fn a_lone_column_may_have_decimal_commas() {
        let table = Table::parse("0,48\n0,96\n1,44\n").unwrap();
        let column: Vec<_> = table.rows().map(|row| row.number(0).unwrap()).collect();
        assert_eq!(column, [0.48, 0.96, 1.44]);
        assert_eq!(numbers("1,4\n2,1\n").unwrap(), [[1.0, 4.0], [2.0, 1.0]]);
    }

    #[test]
    fn bad_and_ambiguous_cells_name_their_line() {
        for (text, line) in [
            ("time,position\nn/a,4\n1.0,1\n1.5,2\n", "line 2"),
            ("time,position\n#N/A,4\n1.0,1\n1.5,2\n", "line 2"),
            ("0.5;1\n\n1.5;2\n2.5;3\n1,234;4\n", "line 5"),
        ] {
            let message = numbers(text).unwrap_err().to_string();
            assert!(message.starts_with(line), "{text:?}: {message}");
        }
    }
}

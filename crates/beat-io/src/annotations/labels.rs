//! Places in the bar from a column of labels.

/// The longest bar that a label may count.
const LONGEST_BAR: u32 = 32;

/// A column read as places in the bar.
pub(super) struct Counting {
    /// From 1, and 0 where unknown.
    pub positions: Vec<u8>,
    /// The share of beats that count on from the one before, or start a bar.
    pub regularity: f64,
}

/// Reads labels, each with its value as a number. `None` if they say nothing of the bar.
pub(super) fn positions(labels: &[(&str, Option<f64>)]) -> Option<Counting> {
    let whole = |number: f64| (number.fract() == 0.0 && number >= 0.0).then_some(number as u32);
    let is_plain = |&(text, number): &(&str, Option<f64>)| match number {
        Some(number) => !text.contains(':') && (whole(number).is_some() || number.is_nan()),
        None => after_bar(text).is_none(),
    };
    let plain = labels.iter().all(is_plain);
    let counts: Vec<Option<u32>> = (labels.iter())
        .map(|&(text, number)| {
            if plain {
                number.and_then(whole).or_else(|| flag(text))
            } else {
                after_bar(text)
            }
        })
        .collect();
    let known = || counts.iter().flatten().copied();
    let (lowest, highest) = (known().min()?, known().max()?);
    let follows = |before, after| {
        counts
            .windows(2)
            .filter(|pair| *pair == [Some(before), Some(after)])
            .count()
    };
    let repeats = counts
        .windows(2)
        .filter(|pair| pair[0].is_some() && pair[0] == pair[1])
        .count();
    let (positions, derived): (Vec<u32>, _) = if (lowest, highest) == (0, 1) {
        (
            count_from(counts.iter().map(|&count| count == Some(1))),
            true,
        )
    } else if plain && lowest < highest && known().is_sorted() && 2 * repeats >= counts.len() - 1 {
        // Numbers of bars. The first may be an upbeat, which counting back shows.
        (
            count_from((0..counts.len()).map(|at| at > 0 && counts[at] != counts[at - 1])),
            true,
        )
    } else if highest > LONGEST_BAR || highest > 8 && repeats == 0 && known().is_sorted() {
        return None;
    } else {
        let from_zero = follows(highest, 0) > follows(highest, 1) && follows(0, 1) > 0;
        (
            counts
                .iter()
                .map(|count| count.map_or(0, |count| count + u32::from(from_zero)))
                .collect(),
            false,
        )
    };
    let regular =
        |pair: &&[u32]| pair[0] > 0 && pair[1] == pair[0] + 1 || pair[0] > 1 && pair[1] == 1;
    let regularity = match positions.len() {
        1 => 1.0,
        length => positions.windows(2).filter(regular).count() as f64 / (length - 1) as f64,
    };
    // Fractions that do not count are strengths or durations.
    (plain || regularity >= 0.5).then(|| Counting {
        positions: positions
            .into_iter()
            .map(|position| u8::try_from(position).unwrap_or(0))
            .collect(),
        // A column that states positions wins over one that only implies them.
        regularity: if derived {
            0.6 * regularity
        } else {
            regularity
        },
    })
}

/// The beat of `12.3`, `12:3` or `12|3`.
fn after_bar(label: &str) -> Option<u32> {
    let (bar, beat) = label.split_once(['.', ',', ':', '|'])?;
    bar.parse::<i32>().ok().and(beat.parse().ok())
}

fn flag(label: &str) -> Option<u32> {
    match label.to_ascii_lowercase().as_str() {
        "true" | "downbeat" | "db" => Some(1),
        "false" | "beat" | "b" => Some(0),
        _ => None,
    }
}

/// Counts on from each downbeat, and back from the first by the length of the first whole bar.
fn count_from(downbeats: impl Iterator<Item = bool>) -> Vec<u32> {
    let mut positions: Vec<u32> = downbeats
        .scan(0, |position, downbeat| {
            *position = if downbeat {
                1
            } else {
                *position + u32::from(*position > 0)
            };
            Some(*position)
        })
        .collect();
    let mut starts = (0..positions.len()).filter(|&at| positions[at] == 1);
    if let (Some(first), Some(second)) = (starts.next(), starts.next()) {
        let bar = (1..=(second - first) as u32).rev();
        positions[..first]
            .iter_mut()
            .rev()
            .zip(bar)
            .for_each(|(position, count)| *position = count);
    }
    positions
}

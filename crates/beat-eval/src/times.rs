//! Operations on ordered lists of times that several metrics share.

use crate::{Error, Result};

const LATEST: f64 = 1e9;

pub(crate) fn check(reference: &[f64], estimate: &[f64]) -> Result<()> {
    for (list, times) in [("reference", reference), ("estimate", estimate)] {
        let mut previous = f64::NEG_INFINITY;
        for (index, &time) in times.iter().enumerate() {
            if !(-LATEST..LATEST).contains(&time) {
                return Err(Error::Time { list, index, time });
            }
            if time < previous {
                return Err(Error::Order { list, index, time });
            }
            previous = time;
        }
    }
    Ok(())
}

/// The times from `start` on.
pub(crate) fn from(times: &[f64], start: f64) -> &[f64] {
    &times[times.partition_point(|&time| time < start)..]
}

/// Each query with the index of the nearest target, the first on ties. `targets` is not empty.
pub(crate) fn nearest<'a>(
    queries: &'a [f64],
    targets: &'a [f64],
) -> impl Iterator<Item = (f64, usize)> + 'a {
    // `before` is the first of the equal targets just below the query.
    let (mut before, mut after) = (0, 0);
    queries.iter().map(move |&query| {
        while targets.get(after).is_some_and(|&target| target < query) {
            if targets[after] > targets[before] {
                before = after;
            }
            after += 1;
        }
        let later_is_nearer = targets
            .get(after)
            .is_some_and(|target| target - query < query - targets[before]);
        (query, if later_is_nearer { after } else { before })
    })
}

/// The reference heard otherwise: off the beat, at double tempo, and at half in both phases.
pub(crate) fn other_levels(reference: &[f64]) -> [Vec<f64>; 4] {
    let midpoints: Vec<f64> = reference
        .windows(2)
        .map(|pair| pair[0] + 0.5 * (pair[1] - pair[0]))
        .collect();
    let pairs = reference
        .iter()
        .zip(&midpoints)
        .flat_map(|(&beat, &midpoint)| [beat, midpoint]);
    let doubled = pairs.chain(reference.last().copied()).collect();
    let halved = |first| reference.iter().copied().skip(first).step_by(2).collect();
    [midpoints, doubled, halved(0), halved(1)]
}

/// The median gap between neighbours; `None` with fewer than two times.
pub(crate) fn median_gap(times: &[f64]) -> Option<f64> {
    let mut gaps: Vec<f64> = times.windows(2).map(|pair| pair[1] - pair[0]).collect();
    let count = gaps.len();
    let lower = *gaps
        .select_nth_unstable_by(count.checked_sub(1)? / 2, f64::total_cmp)
        .1;
    let upper = *gaps.select_nth_unstable_by(count / 2, f64::total_cmp).1;
    Some(0.5 * (lower + upper))
}

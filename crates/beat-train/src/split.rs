//! Seeded splits that keep each group, such as a song or a dancer, on one side.

use std::collections::BTreeMap;

use fastrand::Rng;

/// Deals items to parts of about the given `shares`, and gives the indices in each part.
///
/// `groups` has one entry for each item. No part is empty while there are groups to spare.
///
/// ```
/// let parts = beat_train::split(&["ann", "bo", "ann", "cy"], &[0.5, 0.5], 7);
/// assert!(parts.iter().any(|part| part.contains(&0) && part.contains(&2)));
/// ```
pub fn split<G: Ord>(groups: &[G], shares: &[f64], seed: u64) -> Vec<Vec<usize>> {
    let mut members = BTreeMap::<_, Vec<usize>>::new();
    for (index, group) in groups.iter().enumerate() {
        members.entry(group).or_default().push(index);
    }
    let mut members: Vec<_> = members.into_values().collect();
    Rng::with_seed(seed).shuffle(&mut members);
    let mut parts = vec![Vec::new(); shares.len()];
    for group in members {
        let open = parts
            .iter_mut()
            .zip(shares)
            .filter(|(_, share)| **share > 0.0);
        let fullness = |(part, share): &(&mut Vec<usize>, &f64)| part.len() as f64 / **share;
        if let Some((part, _)) = open.min_by(|a, b| fullness(a).total_cmp(&fullness(b))) {
            part.extend(group);
        }
    }
    parts.iter_mut().for_each(|part| part.sort_unstable());
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_have_their_shares_and_whole_groups() {
        let groups: Vec<usize> = (0..200).map(|item| item / 2).collect();
        let parts = split(&groups, &[0.7, 0.2, 0.1], 1);
        assert_eq!(
            parts.iter().map(Vec::len).collect::<Vec<_>>(),
            [140, 40, 20]
        );
        assert!(
            parts
                .iter()
                .all(|part| part.iter().all(|item| part.contains(&(item ^ 1))))
        );
        assert_ne!(parts, split(&groups, &[0.7, 0.2, 0.1], 2));
    }
}

//! Statistics over a window that moves along a sequence, and shrinks at its ends.

/// The mean of the values up to `reach` places from each.
pub(crate) fn mean(values: &[f32], reach: usize) -> Vec<f32> {
    let mut sums = vec![0.0; values.len() + 1];
    let mut total = 0.0;
    for (sum, &value) in sums[1..].iter_mut().zip(values) {
        total += f64::from(value);
        *sum = total;
    }
    (0..values.len())
        .map(|n| {
            let (start, end) = (n.saturating_sub(reach), (n + reach + 1).min(values.len()));
            (sums[end] - sums[start]) as f32 / (end - start) as i32 as f32
        })
        .collect()
}

/// The least or greatest, as `pick` decides, of the values up to `reach` places from each.
pub(crate) fn extreme(values: &[f32], reach: usize, pick: impl Fn(f32, f32) -> f32) -> Vec<f32> {
    let (Some(&first), Some(&last)) = (values.first(), values.last()) else {
        return Vec::new();
    };
    let mut spans = [&vec![first; reach], values, &vec![last; reach]].concat();
    // Each pass doubles the span that a place stands for.
    let mut span = 1;
    while span <= 2 * reach {
        let shift = span.min(2 * reach + 1 - span);
        spans = spans
            .iter()
            .zip(&spans[shift..])
            .map(|(&a, &b)| pick(a, b))
            .collect();
        span += shift;
    }
    spans
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*};

    proptest! {
        #[test]
        fn moving_statistics_equal_plain_ones(values in vec(0f32..1.0, 0..60), reach in 0..20_usize) {
            let (means, tops) = (super::mean(&values, reach), super::extreme(&values, reach, f32::max));
            prop_assert_eq!((means.len(), tops.len()), (values.len(), values.len()));
            for n in 0..values.len() {
                let near = &values[n.saturating_sub(reach)..values.len().min(n + reach + 1)];
                prop_assert_eq!(tops[n], near.iter().copied().fold(0.0, f32::max));
                prop_assert!((means[n] - near.iter().sum::<f32>() / near.len() as f32).abs() < 1e-5);
            }
        }
    }
}

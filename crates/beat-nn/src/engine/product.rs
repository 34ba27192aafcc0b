//! The one matrix kernel, behind convolutions, LSTMs and all their gradients.
//!
//! Each result is summed in the same order whatever the tile, so cutting the rows differently
//! never changes a bit.

use fearless_simd::{Level, dispatch, prelude::*};

use super::pointwise::{load, store};

/// `for i in 0..rows`, for at most 8, written out. Left as a loop, a tile's sums pass through memory.
macro_rules! unrolled {
    (for $i:ident in 0..$rows:ident $body:block) => { unrolled!($i, $rows, $body, 0 1 2 3 4 5 6 7) };
    ($i:ident, $rows:ident, $body:block, $($n:literal)*) => { $(if const { $n < $rows } { let $i: usize = $n; $body })* };
}

/// What a [`Product`] is added to.
#[derive(Debug, Clone, Copy)]
pub enum Start<'a> {
    /// One row of values, the same for every row.
    Bias(&'a [f32]),
    /// What the output already holds.
    Output,
}

/// `c[i][j] = start + Σ a[i][k] · b[k][j]`, summed over `k` and over several parts of `a` and `b`.
///
/// Both may be read a vector past their last value, so they come from
/// [`Buffer::padded`](super::Buffer::padded).
#[derive(Debug, Clone, Copy)]
pub struct Product<'a> {
    /// The range of `i`.
    pub rows: usize,
    /// The range of `j`.
    pub columns: usize,
    /// The range of `k`.
    pub depth: usize,
    /// The left matrix.
    pub a: &'a [f32],
    /// Values from one `i` to the next, or from one `k` to the next if `transposed`.
    pub a_stride: usize,
    /// Whether `a` is stored as `a[k][i]`.
    pub transposed: bool,
    /// The right matrix.
    pub b: &'a [f32],
    /// Values from one `k` to the next.
    pub b_stride: usize,
    /// How many products are summed.
    pub parts: usize,
    /// Values from one part to the next, in `a` and in `b`.
    pub part_strides: (usize, usize),
}

impl<'a> Product<'a> {
    /// The product of two dense matrices.
    pub fn dense(a: &'a [f32], b: &'a [f32], rows: usize, depth: usize, columns: usize) -> Self {
        Self {
            rows,
            columns,
            depth,
            a,
            a_stride: depth,
            transposed: false,
            b,
            b_stride: columns,
            parts: 1,
            part_strides: (0, 0),
        }
    }

    /// As [`Product::dense`], with `a` stored as `depth` runs of `rows`.
    pub fn dense_transposed(
        a: &'a [f32],
        b: &'a [f32],
        rows: usize,
        depth: usize,
        columns: usize,
    ) -> Self {
        Self {
            a_stride: rows,
            transposed: true,
            ..Self::dense(a, b, rows, depth, columns)
        }
    }

    /// Writes the result to `c`, whose rows are `c_stride` values apart.
    pub fn write(&self, start: Start<'_>, c: &mut [f32], c_stride: usize) {
        dispatch!(Level::new(), simd => self.panels(simd, start, c, c_stride));
    }

    /// Covers the columns with the largest tiles that the registers hold.
    #[inline(always)]
    fn panels<S: Simd>(&self, simd: S, start: Start<'_>, c: &mut [f32], c_stride: usize) {
        let mut column = 0;
        macro_rules! panel {
            ($rows:literal, $vectors:literal, $transposed:literal) => {{
                self.panel_apart::<S, $rows, $vectors, $transposed>(
                    simd, column, start, c, c_stride,
                );
                $vectors
            }};
            ($rows:literal, $vectors:literal) => {
                if self.transposed {
                    panel!($rows, $vectors, true)
                } else {
                    panel!($rows, $vectors, false)
                }
            };
        }
        while column < self.columns {
            let left = (self.columns - column).div_ceil(S::f32s::LEN);
            let vectors = if self.rows <= 2 && !self.transposed {
                // One row needs many columns to hide the latency of its sums.
                match left {
                    8.. => panel!(1, 8, false),
                    4.. => panel!(1, 4, false),
                    3 => panel!(1, 3, false),
                    _ => panel!(1, 1, false),
                }
            } else if left == 1 {
                panel!(8, 1)
            } else if const { S::f32s::LEN < 16 } {
                panel!(6, 2)
            } else {
                match left {
                    2 => panel!(8, 2),
                    3 | 5 | 6 => panel!(8, 3),
                    _ => panel!(6, 4),
                }
            };
            column += vectors * S::f32s::LEN;
        }
    }

    /// Merged into one function, the tiles' sums were spilled from their registers.
    #[inline(never)]
    fn panel_apart<S: Simd, const R: usize, const V: usize, const TRANSPOSED: bool>(
        &self,
        simd: S,
        column: usize,
        start: Start<'_>,
        c: &mut [f32],
        c_stride: usize,
    ) {
        simd.vectorize(
            #[inline(always)]
            || self.panel::<S, R, V, TRANSPOSED>(simd, column, start, c, c_stride),
        );
    }

    /// All rows of `V` vectors of columns, `R` rows at a time.
    #[inline(always)]
    fn panel<S: Simd, const R: usize, const V: usize, const TRANSPOSED: bool>(
        &self,
        simd: S,
        column: usize,
        start: Start<'_>,
        c: &mut [f32],
        c_stride: usize,
    ) {
        let lanes = S::f32s::LEN;
        let Self {
            depth,
            a_stride,
            b_stride,
            ..
        } = *self;
        let last_width = (self.columns - column - (V - 1) * lanes).min(lanes);
        let zero = S::f32s::splat(simd, 0.0);
        for first in (0..self.rows).step_by(R) {
            // A short last tile repeats its final row, and stores it once.
            let last = (self.rows - first).min(R) - 1;
            let mut sums = [[zero; V]; R];
            unrolled!(for i in 0..R {
                let values = match start {
                    Start::Bias(bias) => &bias[column..],
                    Start::Output => &c[(first + i.min(last)) * c_stride + column..],
                };
                let (whole, rest) = values.split_at((V - 1) * lanes);
                for v in 0..V - 1 {
                    sums[i][v] = S::f32s::from_slice(simd, &whole[v * lanes..][..lanes]);
                }
                sums[i][V - 1] = load(simd, rest);
            });
            for part in 0..self.parts {
                let a = &self.a[part * self.part_strides.0..];
                let b = &self.b[part * self.part_strides.1 + column..];
                let mut rows = [a; R];
                if !TRANSPOSED {
                    for i in 0..R {
                        rows[i] = &a[(first + i.min(last)) * a_stride..][..depth];
                    }
                }
                for k in 0..depth {
                    let values = &b[k * b_stride..][..V * lanes];
                    let mut right = [zero; V];
                    for v in 0..V {
                        right[v] = S::f32s::from_slice(simd, &values[v * lanes..][..lanes]);
                    }
                    let across = if TRANSPOSED {
                        &a[k * a_stride + first..][..R]
                    } else {
                        a
                    };
                    for i in 0..R {
                        let left =
                            S::f32s::splat(simd, if TRANSPOSED { across[i] } else { rows[i][k] });
                        for v in 0..V {
                            sums[i][v] = left.mul_add(right[v], sums[i][v]);
                        }
                    }
                }
            }
            unrolled!(for i in 0..R {
                if i <= last {
                    let out =
                        &mut c[(first + i) * c_stride + column..][..(V - 1) * lanes + last_width];
                    let (whole, rest) = out.split_at_mut((V - 1) * lanes);
                    for v in 0..V - 1 {
                        sums[i][v].store_slice(&mut whole[v * lanes..][..lanes]);
                    }
                    store::<S>(sums[i][V - 1], rest);
                }
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::engine::Buffer;
    use crate::testing::noise;

    /// Every instruction set that this machine has, since each tiles differently.
    fn levels() -> Vec<Level> {
        let mut levels = vec![Level::new(), Level::baseline()];
        #[cfg(target_arch = "x86_64")]
        levels.extend(Level::new().as_avx2().map(Level::Avx2));
        levels.dedup_by_key(|level| std::mem::discriminant(level));
        levels
    }

    proptest! {
        #[test]
        fn matches_a_plain_sum(rows in 1..20usize, depth in 1..20usize, columns in 1..150usize, parts in 1..4usize, transposed: bool, seed: u64) {
            let a = Buffer::from(&noise(parts * rows * depth, seed)[..]);
            let b = Buffer::from(&noise(parts * depth * columns, !seed)[..]);
            let dense = if transposed { Product::dense_transposed } else { Product::dense };
            let product = Product { parts, part_strides: (rows * depth, depth * columns), ..dense(a.padded(), b.padded(), rows, depth, columns) };
            let before = noise(rows * (columns + 1), 7);
            for level in levels() {
                let mut c = before.clone();
                dispatch!(level, simd => product.panels(simd, Start::Output, &mut c, columns + 1));
                for (at, (&found, &start)) in c.iter().zip(&before).enumerate() {
                    let (i, j) = (at / (columns + 1), at % (columns + 1));
                    let term = |n: usize| {
                        let (part, k) = (n / depth, n % depth);
                        a[part * rows * depth + if transposed { k * rows + i } else { i * depth + k }] * b[n * columns + j]
                    };
                    // The column between the rows must be left alone.
                    let sum: f32 = if j < columns { (0..parts * depth).map(term).sum() } else { 0.0 };
                    prop_assert!((found - start - sum).abs() < 1e-4, "{:?} at {}, {}", level, i, j);
                }
            }
        }
    }
}

//! Storage for the scores of beat starts.
//!
//! Inside a beat the bar pointer moves deterministically, so only the frame where a beat starts
//! needs a score. No score depends on the frames just before it, so the recursions fill a block of
//! frames at once, one in each SIMD lane.

/// Frames in one vector.
pub(super) const LANES: usize = 16;
/// Frames on a page, roughly. Tests use short pages, to cross many with short input.
const PAGE: usize = if cfg!(test) { 128 } else { 512 };

/// The shape shared by all pages of one recursion.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Layout {
    pub(super) rows: usize,
    /// Frames repeated from the page before, so that no step back leaves the page.
    pub(super) history: usize,
    /// Frames that one block settles. Lanes past these are overwritten by the next block.
    pub(super) block: usize,
    /// New frames on a page.
    pub(super) frames: usize,
    /// Distance between rows.
    pub(super) stride: usize,
}

impl Layout {
    /// For steps between beats of `shortest` to `longest` frames.
    pub(super) fn new(rows: usize, shortest: usize, longest: usize) -> Self {
        let history = longest.next_multiple_of(LANES);
        let block = shortest.min(LANES);
        let frames = PAGE.max(history).next_multiple_of(block);
        // An odd number of cache lines spreads the rows over all cache sets.
        let stride = ((history + frames + LANES - block).div_ceil(LANES) | 1) * LANES;
        Self {
            rows,
            history,
            block,
            frames,
            stride,
        }
    }
}

/// A log-probability, up to a constant.
pub(super) trait Score: Copy + Default + PartialOrd {
    /// The score of what cannot happen.
    const IMPOSSIBLE: Self;

    fn is_possible(self) -> bool;

    /// The score less a possible `offset`.
    fn less(self, offset: Self) -> Self;
}

impl Score for f32 {
    const IMPOSSIBLE: Self = Self::NEG_INFINITY;

    fn is_possible(self) -> bool {
        self > Self::IMPOSSIBLE
    }

    fn less(self, offset: Self) -> Self {
        self - offset
    }
}

/// One row of scores for each state, over a stretch of frames.
#[derive(Debug, Clone, Default)]
pub(super) struct Page<T> {
    values: Vec<T>,
    /// Values skipped so that rows start on a cache line.
    skip: usize,
}

impl<T: Score> Page<T> {
    /// Makes room for a layout, with any scores in it.
    pub(super) fn fit(&mut self, layout: &Layout) {
        let length = layout.rows * layout.stride + LANES;
        if self.values.len() < length {
            self.values = vec![T::default(); length];
            self.skip = self
                .values
                .as_ptr()
                .align_offset(LANES * size_of::<T>())
                .min(LANES);
        }
    }

    pub(super) fn scores(&self) -> &[T] {
        &self.values[self.skip..]
    }

    pub(super) fn scores_mut(&mut self) -> &mut [T] {
        &mut self.values[self.skip..]
    }

    /// Takes its history from the end of `before`, less the best score there, so that scores stay
    /// small however long the input is. Returns that score.
    #[inline(always)]
    pub(super) fn follow(&mut self, before: &Self, layout: &Layout) -> T {
        self.fit(layout);
        let tails = || {
            let rows = before
                .scores()
                .chunks_exact(layout.stride)
                .take(layout.rows);
            rows.map(|row| &row[layout.frames..][..layout.history])
        };
        let higher = |top: T, score: T| if score > top { score } else { top };
        let mut tops = [T::IMPOSSIBLE; LANES];
        for tail in tails() {
            for block in tail.as_chunks::<LANES>().0 {
                tops = std::array::from_fn(|lane| higher(tops[lane], block[lane]));
            }
        }
        let top = tops.into_iter().fold(T::IMPOSSIBLE, higher);
        let offset = if top.is_possible() { top } else { T::default() };
        for (row, tail) in self
            .scores_mut()
            .chunks_exact_mut(layout.stride)
            .zip(tails())
        {
            for (score, old) in row.iter_mut().zip(tail) {
                *score = old.less(offset);
            }
        }
        offset
    }
}

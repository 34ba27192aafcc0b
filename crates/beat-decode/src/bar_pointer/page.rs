//! Storage for the scores of beat starts.
//!
//! Inside a beat the bar pointer moves deterministically, so only the frame where a beat starts
//! needs a score. No score depends on the frames just before it, so the recursions fill a block of
//! frames at once, one in each SIMD lane.

/// Frames in one vector.
pub(super) const LANES: usize = 16;
/// Frames on a page, roughly.
const PAGE: usize = 256;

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

/// One row of scores for each state, over a stretch of frames.
#[derive(Debug, Clone, Default)]
pub(super) struct Page {
    values: Vec<f32>,
    /// Values skipped so that rows start on a cache line.
    skip: usize,
}

impl Page {
    /// Makes room for a layout. The scores are left as they were.
    pub(super) fn fit(&mut self, layout: &Layout) {
        let length = layout.rows * layout.stride + LANES;
        if self.values.len() < length {
            self.values = vec![0.0; length];
            self.skip = self
                .values
                .as_ptr()
                .align_offset(LANES * size_of::<f32>())
                .min(LANES);
        }
    }

    pub(super) fn scores(&self) -> &[f32] {
        &self.values[self.skip..]
    }

    pub(super) fn scores_mut(&mut self) -> &mut [f32] {
        &mut self.values[self.skip..]
    }

    /// Takes its history from the end of `before`, less a constant that keeps `f32` precise.
    ///
    /// Returns that constant.
    #[inline(always)]
    pub(super) fn follow(&mut self, before: &Self, layout: &Layout) -> f32 {
        self.fit(layout);
        let tails = || {
            let rows = before
                .scores()
                .chunks_exact(layout.stride)
                .take(layout.rows);
            rows.map(|row| &row[layout.frames..][..layout.history])
        };
        let mut tops = [f32::NEG_INFINITY; LANES];
        for tail in tails() {
            for (top, &score) in tops.iter_mut().zip(&tail[layout.history - LANES..]) {
                *top = if score > *top { score } else { *top };
            }
        }
        let top = tops.into_iter().fold(f32::NEG_INFINITY, f32::max);
        let offset = if top.is_finite() { top } else { 0.0 };
        for (row, tail) in self
            .scores_mut()
            .chunks_exact_mut(layout.stride)
            .zip(tails())
        {
            for (score, old) in row.iter_mut().zip(tail) {
                *score = old - offset;
            }
        }
        offset
    }
}

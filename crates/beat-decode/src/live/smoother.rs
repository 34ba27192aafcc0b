//! The backward recursion, which revises past beats by the beats that followed them.

use fearless_simd::{Simd, f32x8, prelude::*};

use super::{
    filter::Filter,
    model::{LANES, Lanes, Model, load},
};

#[derive(Debug, Clone)]
pub(super) struct Smoother {
    /// For each age, the likelihood of all later frames if an interval ends there.
    /// A row of ones comes first, for the intervals that end after the present.
    rows: Vec<Lanes>,
    sources: Vec<(usize, f32)>,
    scratch: [Vec<Lanes>; 2],
}

impl Smoother {
    pub fn new(model: &Model, memory: usize) -> Self {
        let row = vec![[1.0; LANES]; model.width()];
        Self {
            rows: row.repeat(memory + 1),
            sources: vec![(0, 0.0); model.longest + 1],
            scratch: [row.clone(), row],
        }
    }

    /// Makes the filter's probabilities exact for the latest `depth` frames.
    #[inline(always)]
    pub fn revise<S: Simd>(&mut self, simd: S, model: &Model, filter: &mut Filter, depth: usize) {
        let (width, count) = (model.width(), model.tempi.len());
        let [first, second] = &mut self.scratch;
        let mut resting = 1.0;
        self.sources.fill((0, 1.0));
        for (age, frame) in filter.frames[..depth].iter().enumerate() {
            model.cross_interval(simd, &self.rows, &self.sources, first);

            let forward = filter.rows[frame.row..].chunks_exact(count);
            let mut starting = 0.0;
            for (group, (later, forward)) in first.chunks_exact_mut(count).zip(forward).enumerate()
            {
                let likelihood = load(simd, &model.likelihoods(frame.evidence, group));
                let mut chance = f32x8::splat(simd, 0.0);
                let mut start = chance;
                for ((later, forward), tempo) in later.iter_mut().zip(forward).zip(&model.tempi) {
                    chance += load(simd, later) * load(simd, forward);
                    let from_here = load(simd, later) * likelihood * tempo.bias;
                    start += from_here * tempo.start;
                    from_here.store_array(later);
                }
                (chance * frame.normaliser)
                    .store_array(&mut filter.past[age * model.groups + group]);
                starting += (start * load(simd, &model.slot_prior[group])).reduce_sum();
            }

            let start = (age + 1) * width;
            let row = &mut self.rows[start..][..width];
            model.change_slot(simd, &model.backward, first, second);
            model.change_tempo(simd, second, row);
            resting *= frame.evidence.no_music;
            for value in row.as_flattened_mut() {
                *value += model.stop * resting;
            }
            resting = (resting * model.keep_resting + starting) * frame.normaliser;

            self.sources[0] = (start, 1.0);
            self.sources.rotate_right(1);
            for (_, scale) in &mut self.sources {
                *scale = (*scale * frame.normaliser).max(1e-24);
            }
        }
    }
}

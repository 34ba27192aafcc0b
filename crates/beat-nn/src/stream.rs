//! Running a network on frames as they come.

use std::sync::Arc;

use crate::Model;
use crate::engine::{Buffer, Frames, Graph, Packed, flush};

/// Frames sent through all the layers together: enough to fill tiles, few enough to stay in cache.
const BLOCK: usize = 96;

/// The frames of one signal that some layer has yet to read.
#[derive(Debug)]
struct Queue {
    values: Buffer,
    width: usize,
    first: usize,
    end: usize,
    /// The earliest frame that is still wanted.
    wanted: usize,
    /// Frames held before the unwanted ones are dropped.
    room: usize,
    /// What the layer that writes this signal remembers.
    state: Buffer,
}

impl Queue {
    fn frames(&self) -> Frames<'_> {
        Frames {
            values: self.values.padded(),
            width: self.width,
            first: self.first,
            end: self.end,
        }
    }

    /// Makes room for the frames up to `end`, and gives their values to be filled.
    fn grow(&mut self, end: usize) -> (&mut [f32], &mut Buffer) {
        if end - self.first > self.room || self.wanted == self.end {
            self.values
                .copy_within((self.wanted - self.first) * self.width.., 0);
            self.first = self.wanted;
        }
        let held = (self.end - self.first) * self.width;
        self.end = end;
        self.values.resize((end - self.first) * self.width);
        (&mut self.values[held..], &mut self.state)
    }
}

/// Frames of a signal that can be waiting at once, for a reader that is late or that looks back.
pub(crate) fn backlog(graph: &Graph) -> Vec<usize> {
    let mut frames = vec![0; graph.signals.len()];
    for (node, reader) in graph.nodes().iter().zip(&graph.signals[1..]) {
        let history = match node.op {
            crate::Op::Conv(conv) => (conv.taps - 1 - conv.ahead) * conv.dilation,
            crate::Op::Extend { frames } => frames,
            _ => 0,
        };
        for &input in &node.inputs {
            let signal = graph.signals[input];
            frames[input] =
                frames[input].max(history + (reader.delay - signal.delay).div_ceil(signal.step));
        }
    }
    frames
}

/// One member of a model, from feature frames to logits.
///
/// Unless the network needs its whole input, memory is bounded and `push` does not allocate.
#[derive(Debug)]
pub struct Stream {
    model: Model,
    /// The member's, with those of large matrices rounded to their packed twins.
    weights: Arc<Buffer>,
    packed: Vec<Option<Packed>>,
    queues: Vec<Queue>,
    /// Frames of logits given out.
    given: usize,
}

impl Stream {
    /// Runs the model's first member, which is its only one unless it is an ensemble.
    pub fn new(model: &Model) -> Self {
        Self::of_member(model, 0)
    }

    pub(crate) fn of_member(model: &Model, member: usize) -> Self {
        let graph = model.graph();
        // After a stride is undone, or frames are added, a signal runs a little ahead of the input.
        let lead = 2 * graph
            .signals
            .iter()
            .map(|signal| signal.step)
            .fold(4, usize::max);
        let queues = graph
            .signals
            .iter()
            .zip(backlog(graph))
            .map(|(signal, backlog)| {
                let (width, room) = (
                    signal.shape.width(),
                    2 * backlog + (BLOCK + lead).div_ceil(signal.step) + 1,
                );
                let values = Buffer::with_capacity(room * width);
                Queue {
                    values,
                    width,
                    first: 0,
                    end: 0,
                    wanted: 0,
                    room,
                    state: Buffer::default(),
                }
            });
        let mut weights = Arc::clone(&model.members[member]);
        let mut stream = Self {
            model: model.clone(),
            packed: Packed::layers(graph, &mut weights),
            weights,
            queues: queues.collect(),
            given: 0,
        };
        stream.reset();
        stream
    }

    /// Takes whole frames of features, and appends the frames of logits that they complete.
    pub fn push(&mut self, features: &[f32], logits: &mut Vec<f32>) {
        let streams = self.model.graph().delay().is_some();
        for block in features.chunks(BLOCK * self.queues[0].width) {
            let input = &mut self.queues[0];
            let (values, _) = input.grow(input.end + block.len() / input.width);
            values
                .iter_mut()
                .zip(block)
                .for_each(|(value, &feature)| *value = flush(feature));
            if streams {
                self.advance(false, logits);
            }
        }
    }

    /// Ends the input, and appends the remaining logits.
    pub fn finish(&mut self, logits: &mut Vec<f32>) {
        self.advance(true, logits);
    }

    /// Forgets all input.
    pub fn reset(&mut self) {
        for queue in &mut self.queues {
            (queue.first, queue.end, queue.wanted) = (0, 0, 0);
        }
        for (node, queue) in self.model.graph().nodes().iter().zip(&mut self.queues[1..]) {
            node.reset_state(&mut queue.state);
        }
        self.given = 0;
    }

    /// The logits of a whole input, whatever was pushed before.
    pub fn logits(&mut self, features: &[f32]) -> Vec<f32> {
        let mut logits = Vec::new();
        self.reset();
        self.push(features, &mut logits);
        self.finish(&mut logits);
        logits
    }

    fn advance(&mut self, ended: bool, logits: &mut Vec<f32>) {
        let graph = self.model.graph();
        let (nodes, whole) = (graph.nodes(), graph.delay().is_none());
        for (index, node) in nodes.iter().enumerate() {
            let (earlier, rest) = self.queues.split_at_mut(index + 1);
            let inputs = [node.inputs[0], node.inputs[node.inputs.len() - 1]]
                .map(|input| earlier[input].frames());
            let frames = rest[0].end..node.ready(inputs[0].end.min(inputs[1].end), ended);
            if !frames.is_empty() {
                let (out, state) = rest[0].grow(frames.end);
                let packed = self.packed[index].as_ref();
                node.run_with(&self.weights, packed, inputs, frames, state, out);
            }
            if whole {
                // Every signal spans the whole input here, so each is freed after its last reader.
                let unread = |input: &&usize| {
                    nodes[index + 1..]
                        .iter()
                        .all(|later| !later.inputs.contains(input))
                };
                node.inputs
                    .iter()
                    .filter(unread)
                    .for_each(|&input| earlier[input].values = Buffer::default());
            }
        }
        let output = self.queues[nodes.len()].frames();
        let end = output.end.min(self.queues[0].end);
        if end > self.given {
            logits.extend_from_slice(&output.from(self.given)[..(end - self.given) * output.width]);
            self.given = end;
        }
        self.queues
            .iter_mut()
            .for_each(|queue| queue.wanted = queue.end);
        self.queues[nodes.len()].wanted = self.given;
        for (index, node) in nodes.iter().enumerate() {
            let next = self.queues[index + 1].end;
            for &input in &node.inputs {
                let queue = &mut self.queues[input];
                queue.wanted = queue.wanted.min(node.first_read(next, queue.end));
            }
        }
        if ended {
            self.reset();
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{noise, plain_logits, zoo};

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(12))]

        #[test]
        fn layers_match_their_plain_twins(frames in 0..60usize, seed: u64) {
            for model in zoo(seed) {
                let features = noise(frames * model.graph().inputs(), seed);
                let (fast, plain) = (Stream::new(&model).logits(&features), plain_logits(&model, &features));
                prop_assert_eq!(fast.len(), frames * model.graph().outputs());
                for (fast, plain) in fast.iter().zip(plain) {
                    prop_assert!((f64::from(*fast) - plain).abs() < 2e-4 * plain.abs().max(1.0), "{} against {}", fast, plain);
                }
            }
        }

        #[test]
        fn chunking_changes_nothing_and_queues_never_grow(frames in 0..700usize, longest in 1..200usize, seed: u64) {
            for model in zoo(seed) {
                let (width, delay) = (model.graph().inputs(), model.graph().delay());
                let features = noise(frames * width, seed);
                let (mut stream, mut logits, mut rng) = (Stream::new(&model), Vec::new(), fastrand::Rng::with_seed(seed));
                let capacities = |stream: &Stream| stream.queues.iter().map(|queue| queue.values.capacity()).collect::<Vec<_>>();
                let (built, mut pushed) = (capacities(&stream), 0);
                while pushed < frames {
                    let end = frames.min(pushed + rng.usize(0..=longest));
                    stream.push(&features[pushed * width..end * width], &mut logits);
                    pushed = end;
                    if let Some(delay) = delay {
                        prop_assert!(logits.len() / model.graph().outputs() + delay >= pushed);
                        prop_assert_eq!(&capacities(&stream), &built);
                    }
                }
                stream.finish(&mut logits);
                prop_assert_eq!(logits, stream.logits(&features));
            }
        }
    }
}

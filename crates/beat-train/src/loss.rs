//! The losses, with their gradients in the logits. Each is a mean over an example's frames.

use beat_nn::engine::{apply, flush, softmax};
use beat_nn::{Function, Readout};

use crate::{Example, Head, Label, Link};

/// Logits and the gradient in them, for the frames of one example.
pub(crate) struct Logits<'a> {
    pub values: &'a [f32],
    pub gradient: &'a mut [f32],
    pub width: usize,
}

impl Logits<'_> {
    /// Adds the gradient of the example's loss, and gives the loss.
    pub fn loss(&mut self, example: &Example, readout: &Readout, periodicity: f32) -> f32 {
        let mut loss: f32 = example.heads.iter().map(|head| self.head_loss(head)).sum();
        let link = if matches!(readout, Readout::Sigmoid { .. }) {
            Link::Sigmoid
        } else {
            Link::Softmax
        };
        let probabilities = self.probabilities(0..readout.logits(), link);
        let frames = probabilities
            .chunks_exact(readout.logits())
            .zip(self.gradient.chunks_exact_mut(self.width));
        for ((p, gradient), label) in frames.zip(&example.labels) {
            loss += label_loss(readout, label, p, gradient);
        }
        if let Some(period) = example
            .period
            .filter(|&period| periodicity > 0.0 && period >= 1.0)
        {
            loss += self.periodicity_loss(
                readout,
                &probabilities,
                period.round() as usize,
                periodicity,
            );
        }
        let share = self.width as f32 / self.values.len() as f32;
        self.gradient
            .iter_mut()
            .for_each(|value| *value = flush(*value * share));
        loss * share
    }

    fn probabilities(&self, columns: std::ops::Range<usize>, link: Link) -> Vec<f32> {
        let mut values = Vec::with_capacity(self.values.len() / self.width * columns.len());
        self.values
            .chunks_exact(self.width)
            .for_each(|frame| values.extend_from_slice(&frame[columns.clone()]));
        match link {
            Link::Sigmoid => apply(Function::Sigmoid, &mut values),
            Link::Softmax => softmax(&mut values, columns.len()),
        }
        values
    }

    fn head_loss(&mut self, head: &Head) -> f32 {
        let classes = head.logits.len();
        let probabilities = self.probabilities(head.logits.clone(), head.link);
        let frames = probabilities
            .chunks_exact(classes)
            .zip(head.targets.chunks_exact(classes));
        let mut loss = 0.0;
        for (((p, targets), gradient), &weight) in frames
            .zip(self.gradient.chunks_exact_mut(self.width))
            .zip(&head.weights)
        {
            let total = targets.iter().sum::<f32>();
            for ((&p, &target), gradient) in p
                .iter()
                .zip(targets)
                .zip(&mut gradient[head.logits.clone()])
            {
                loss += match head.link {
                    Link::Sigmoid => binary_loss(p, target, weight, gradient),
                    Link::Softmax => {
                        *gradient += weight * (p * total - target);
                        surprise(p, weight * target)
                    }
                };
            }
        }
        loss
    }

    /// Pedersoli and Goto's loss: how much each period of the activation differs from the next.
    /// The last period, which may be cut short, is left out.
    fn periodicity_loss(
        &mut self,
        readout: &Readout,
        probabilities: &[f32],
        period: usize,
        weight: f32,
    ) -> f32 {
        let classes = readout.logits();
        let shares = match readout {
            Readout::Sigmoid { .. } => &[1.0][..],
            Readout::Softmax { beat, .. } => beat,
        };
        let beats: Vec<f32> = probabilities
            .chunks_exact(classes)
            .map(|p| dot(p, shares))
            .collect();
        let mut loss = 0.0;
        for first in 0..beats.len().div_ceil(period).saturating_sub(2) * period {
            let difference = beats[first] - beats[first + period];
            loss += weight * difference.abs();
            for (frame, slope) in [(first, weight), (first + period, -weight)] {
                let gradient = &mut self.gradient[frame * self.width..];
                for ((gradient, p), share) in gradient
                    .iter_mut()
                    .zip(&probabilities[frame * classes..])
                    .zip(shares)
                {
                    *gradient += slope * difference.signum() * p * (share - beats[frame]);
                }
            }
        }
        loss
    }
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn surprise(probability: f32, weight: f32) -> f32 {
    if weight == 0.0 {
        0.0
    } else {
        -weight * (probability + 1e-9).ln()
    }
}

fn binary_loss(p: f32, target: f32, weight: f32, gradient: &mut f32) -> f32 {
    *gradient += weight * (p - target);
    surprise(p, weight * target) + surprise(1.0 - p, weight * (1.0 - target))
}

fn label_loss(readout: &Readout, label: &Label, p: &[f32], gradient: &mut [f32]) -> f32 {
    let Readout::Softmax { beat, downbeat } = readout else {
        let targets = [
            (label.beat, label.beat_weight),
            (label.downbeat, label.downbeat_weight),
        ];
        return p
            .iter()
            .zip(targets)
            .zip(gradient)
            .map(|((&p, (target, weight)), gradient)| binary_loss(p, target, weight, gradient))
            .sum();
    };
    // The classes pool into no beat, other beat and downbeat; without bar labels the last two are one.
    let with_bars = label.downbeat_weight > 0.0 && !downbeat.is_empty();
    let split = |beat: f32, downbeat: f32| [1.0 - beat, beat - downbeat, downbeat];
    let shares = |class: usize| split(beat[class], if with_bars { downbeat[class] } else { 0.0 });
    let targets = split(
        label.beat,
        if with_bars {
            label.downbeat.min(label.beat)
        } else {
            0.0
        },
    );
    let pooled = [0, 1, 2].map(|group| {
        p.iter()
            .enumerate()
            .map(|(class, p)| p * shares(class)[group])
            .sum::<f32>()
    });
    let pulls = [0, 1, 2].map(|group| targets[group] / (pooled[group] + 1e-20));
    for (class, (p, gradient)) in p.iter().zip(gradient).enumerate() {
        *gradient += label.beat_weight * p * (1.0 - dot(&pulls, &shares(class)));
    }
    pooled
        .iter()
        .zip(targets)
        .map(|(&p, target)| surprise(p, label.beat_weight * target))
        .sum()
}

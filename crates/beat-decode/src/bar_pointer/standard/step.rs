//! What is measured at each beat of a path.

use beat_core::Anchor;

use super::curve::{Curve, RATE};
use super::lattice::Node;
use crate::bars::Accent;
use crate::excerpt::Excerpt;

/// Frames to each side of a beat whose activation it explains.
const BEAT_REACH: usize = 3;

#[derive(Debug, Clone, Copy)]
pub(super) struct Step {
    pub(super) node: Node,
    pub(super) time: f64,
    /// The height of its peak over the background.
    pub(super) height: f32,
    /// The smoothed activation on the beat.
    pub(super) on_beat: f32,
    /// The mean activation from half a period before to half a period after.
    pub(super) around: f32,
    /// The area of the peaks on the beat.
    pub(super) explained: f32,
    /// The area of the peaks in the rest of its period.
    pub(super) unexplained: f32,
    pub(super) anchored: bool,
    pub(super) accent: Accent,
    /// Whether there is music here, so that the beat is given out.
    pub(super) kept: bool,
}

impl Step {
    pub(super) fn measure(
        node: Node,
        anchor: Option<&Anchor>,
        curve: &Curve,
        excerpt: &Excerpt,
    ) -> Self {
        let index = node.frame - curve.first;
        let span =
            |reach: usize| index.saturating_sub(reach)..(index + reach + 1).min(curve.peaks.len());
        let whole = span((node.period as usize / 2).max(BEAT_REACH));
        let explained: f32 = curve.peaks[span(BEAT_REACH)].iter().sum();
        let (peak, height) = excerpt.peak(excerpt.spec.origin + node.frame as f64 / RATE);
        let time = anchor.map_or(peak, |anchor| anchor.time);
        Self {
            node,
            time,
            height: (height - (curve.smooth[index] - curve.peaks[index])).max(0.0),
            on_beat: curve.smooth[index],
            around: curve.smooth[whole.clone()].iter().sum::<f32>() / whole.len() as f32,
            explained,
            unexplained: (curve.peaks[whole].iter().sum::<f32>() - explained).max(0.0),
            anchored: anchor.is_some(),
            accent: Accent::measure(excerpt, time, anchor.is_some_and(|anchor| anchor.downbeat)),
            kept: false,
        }
    }

    /// For a beat that an anchor moved: the peak that it was moved from shows that there is music.
    pub(super) fn heard_off_beat(self, curve: &Curve, excerpt: &Excerpt) -> Self {
        let frames = self
            .node
            .frame
            .saturating_sub(self.node.period as usize)
            .max(curve.first)..=self.node.frame;
        let peak = |frame: &usize| curve.peaks[frame - curve.first];
        let frame = frames
            .max_by(|a, b| peak(a).total_cmp(&peak(b)))
            .unwrap_or(self.node.frame);
        let Self {
            height, on_beat, ..
        } = Self::measure(Node { frame, ..self.node }, None, curve, excerpt);
        Self {
            height,
            on_beat,
            ..self
        }
    }
}

//! Puts decoded packets where they belong in time.

use std::collections::VecDeque;

use super::{Damage, Layout};
use crate::{Result, error::refuse};

/// Past this many seconds of silence in all, it is the timestamps that are wrong.
const MAX_SILENCE: f64 = 3600.0;
/// Silence is given out this many frames at a time.
const SILENT_BLOCK: u64 = 1 << 13;

/// Some silence, and then a stretch of the decoded audio. All in seconds.
#[derive(Debug, Clone, Copy)]
pub(super) struct Edit {
    pub silence: f64,
    pub start: f64,
    pub end: f64,
}

impl Edit {
    /// Everything after an encoder's delay.
    pub(super) fn after(delay: f64) -> Self {
        Self {
            silence: 0.0,
            start: delay,
            end: f64::INFINITY,
        }
    }
}

pub(super) struct Timeline {
    layout: Layout,
    /// The edits to come, in frames: silence, start and end.
    edits: VecDeque<[u64; 3]>,
    /// Frames of the decoded audio that are behind us.
    consumed: u64,
    /// Frames given out.
    written: u64,
    /// Frames lost before `packet`.
    gap: u64,
    silence_left: u64,
    packet: Vec<f32>,
    /// Frames of `packet` that are behind us.
    used: usize,
}

impl Timeline {
    pub(super) fn new(layout: Layout, edits: &[Edit]) -> Result<Self> {
        let in_frames = |edit: &Edit| {
            [edit.silence, edit.start, edit.end].map(|seconds| layout.frames(seconds))
        };
        let mut timeline = Self {
            layout,
            edits: edits.iter().map(in_frames).collect(),
            consumed: 0,
            written: 0,
            gap: 0,
            silence_left: layout.frames(MAX_SILENCE),
            packet: Vec::new(),
            used: 0,
        };
        timeline.allow_silence(layout.frames(edits.iter().map(|edit| edit.silence).sum()))?;
        Ok(timeline)
    }

    fn allow_silence(&mut self, frames: u64) -> Result<()> {
        match self.silence_left.checked_sub(frames) {
            Some(left) => self.silence_left = left,
            None => return refuse("has over an hour of gaps in its timestamps; export it again"),
        }
        Ok(())
    }

    /// Seconds given out.
    pub(super) fn time(&self) -> f64 {
        self.layout.seconds(self.written)
    }

    /// Seconds of decoded audio and gaps taken in.
    pub(super) fn reached(&self) -> f64 {
        self.layout.seconds(self.consumed)
    }

    /// Whether the last edit has ended.
    pub(super) fn is_complete(&self) -> bool {
        self.edits.is_empty()
    }

    /// Takes the samples of a packet that belongs at `time`, or up to `slack` seconds before it.
    pub(super) fn put(
        &mut self,
        samples: &mut Vec<f32>,
        time: f64,
        slack: f64,
        damage: &mut Vec<Damage>,
    ) -> Result<()> {
        let gap = self.layout.frames(time).saturating_sub(self.consumed);
        if gap > self.layout.frames(slack) {
            self.allow_silence(gap)?;
            self.gap = gap;
            let (now, lost) = (self.time(), self.layout.seconds(gap));
            match damage.last_mut() {
                // A few frames of rubbish may decode inside one damaged stretch.
                Some(Damage::Lost { start, seconds }) if now - (*start + *seconds) < 0.25 => {
                    *seconds = now + lost - *start
                }
                _ => damage.push(Damage::Lost {
                    start: now,
                    seconds: lost,
                }),
            }
        }
        std::mem::swap(&mut self.packet, samples);
        self.used = 0;
        Ok(())
    }

    /// Replaces `block` by the next samples, which may be none. False when it needs a packet.
    pub(super) fn take(&mut self, block: &mut Vec<f32>) -> bool {
        let channels = self.layout.channels;
        block.clear();
        let Some([silence, start, end]) = self.edits.front_mut() else {
            return false;
        };
        if *silence > 0 {
            let count = SILENT_BLOCK.min(*silence);
            *silence -= count;
            self.written += count;
            block.resize(count as usize * channels, 0.0);
            return true;
        }
        if self.consumed >= *end {
            self.edits.pop_front();
            return true;
        }
        let ready = if self.gap > 0 {
            self.gap.min(SILENT_BLOCK)
        } else {
            (self.packet.len() / channels - self.used) as u64
        };
        let shown = self.consumed >= *start;
        let count = ready.min(if shown { *end } else { *start } - self.consumed);
        let samples = if shown { count as usize * channels } else { 0 };
        if self.gap > 0 {
            self.gap -= count;
            block.resize(samples, 0.0);
        } else {
            block.extend_from_slice(&self.packet[self.used * channels..][..samples]);
            self.used += count as usize;
        }
        self.consumed += count;
        self.written += (samples / channels) as u64;
        count > 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edits_cut_and_pad_and_gaps_keep_later_audio_in_place() {
        let edits = [
            Edit {
                silence: 0.002,
                start: 0.001,
                end: 0.003,
            },
            Edit::after(0.004),
        ];
        let mut timeline = Timeline::new(Layout::new(1000, 1).unwrap(), &edits).unwrap();
        let (mut all, mut block, mut damage) = (Vec::<f32>::new(), Vec::new(), Vec::new());
        for (time, mut samples) in [(0.0, vec![1.0, 2.0, 3.0, 4.0, 5.0]), (0.007, vec![8.0])] {
            timeline.put(&mut samples, time, 0.0, &mut damage).unwrap();
            while timeline.take(&mut block) {
                all.extend(&block);
            }
        }
        assert_eq!(all, [0.0f32, 0.0, 2.0, 3.0, 5.0, 0.0, 0.0, 8.0]);
        assert_eq!(
            damage,
            [Damage::Lost {
                start: 0.005,
                seconds: 0.002
            }]
        );
        assert!(timeline.put(&mut vec![], 1e9, 0.0, &mut damage).is_err());
    }
}

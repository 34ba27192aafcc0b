//! The bar-pointer decoder.

mod madmom;
mod page;
mod standard;

use beat_core::{Activation, Beat, Decoder, Hints, Lookahead, Result, Spec, Summary};

use madmom::Madmom;
use standard::Standard;

/// Finds the likeliest path of a pointer that moves through the bar at a slowly changing tempo.
///
/// The default setting takes probabilities or saliences at any frame rate, and every hint. It
/// searches 40 to 260 BPM and bars of 2 to 7 beats, follows changes of tempo and metre and cuts
/// between pieces, and gives no beats where there is no pulse. Beats come out at most two
/// minutes after their frame (16 with anchors or a level), so memory does not grow with the input.
///
/// Keep one for many inputs: it reuses its memory.
///
/// ```
/// use beat_decode::{Activation, BarPointer, Decoder, Hints, Spec};
///
/// // Peaks at 140 BPM, at 70 frames a second.
/// let activations: Vec<Activation> = (0..1400).map(|frame| f32::from(frame % 30 == 0).into()).collect();
/// let hints = Hints { bpm: Some(75.0), ..Hints::default() };
///
/// let track = BarPointer::default().decode(&activations, &Spec::new(70.0), &hints)?;
/// assert!((track.summary.bpm.unwrap() - 70.0).abs() < 0.01);
/// # Ok::<(), beat_decode::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct BarPointer(Setting);

#[derive(Debug, Clone)]
enum Setting {
    Standard(Box<Standard>),
    Madmom(Box<Madmom>),
}

impl Default for BarPointer {
    fn default() -> Self {
        Self(Setting::Standard(Box::default()))
    }
}

impl BarPointer {
    /// Gives the beats of madmom's `DBNBeatTrackingProcessor`, once the input has ended.
    ///
    /// Of the hints it takes a tempo and its limits.
    pub fn madmom_beats() -> Self {
        Self(Setting::Madmom(Box::new(Madmom::new(false))))
    }

    /// Gives the beats and positions of madmom's `DBNDownBeatTrackingProcessor` with bars of 3 and
    /// 4, fed `max(beat - downbeat, 1e-6)` and `downbeat`, once the input has ended.
    ///
    /// Of the hints it takes a tempo, its limits and bar lengths.
    pub fn madmom_downbeats() -> Self {
        Self(Setting::Madmom(Box::new(Madmom::new(true))))
    }

    fn setting(&self) -> &dyn Decoder {
        match &self.0 {
            Setting::Standard(decoder) => decoder,
            Setting::Madmom(decoder) => decoder,
        }
    }

    fn setting_mut(&mut self) -> &mut dyn Decoder {
        match &mut self.0 {
            Setting::Standard(decoder) => decoder,
            Setting::Madmom(decoder) => decoder,
        }
    }
}

impl Decoder for BarPointer {
    fn prepare(&mut self, spec: &Spec, hints: &Hints) -> Result<()> {
        self.setting_mut().prepare(spec, hints)
    }

    fn push(&mut self, activations: &[Activation], out: &mut Vec<Beat>) -> Result<()> {
        self.setting_mut().push(activations, out)
    }

    fn finish(&mut self, out: &mut Vec<Beat>) -> Result<Summary> {
        self.setting_mut().finish(out)
    }

    fn reset(&mut self) {
        self.setting_mut().reset();
    }

    fn lookahead(&self) -> Lookahead {
        self.setting().lookahead()
    }

    fn max_output(&self, frames: usize) -> usize {
        self.setting().max_output(frames)
    }
}

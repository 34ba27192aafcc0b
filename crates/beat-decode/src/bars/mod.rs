//! Bars, from beats that are known.

mod accent;
mod metres;

use beat_core::{Activation, Beat, Error, Hints, Result, Scale, Spec};

use crate::excerpt::{Excerpt, highest};
pub(crate) use accent::{Accent, has_downbeats};
use accent::{BEAT_REACH, Known};
pub(crate) use metres::Metres;

/// Finds the place in the bar of beats that are already known, from their times in rising order.
///
/// Of the hints it takes bar lengths, and anchors on the given beats. Without downbeat activations
/// it goes by how high each beat's peak is.
///
/// ```
/// use beat_decode::{Activation, Hints, Spec, find_downbeats};
///
/// // A waltz with a pickup, at 10 frames a second.
/// let times: Vec<f64> = (0..24).map(|n| f64::from(n) * 0.5).collect();
/// let activations: Vec<Activation> = (0..120)
///     .map(|frame| [f32::from(frame % 5 == 0), f32::from(frame % 15 == 5)].into())
///     .collect();
/// let spec = Spec { downbeats: true, ..Spec::new(10.0) };
///
/// let beats = find_downbeats(&times, &activations, &spec, &Hints::default())?;
/// let positions: Vec<u8> = beats.iter().filter_map(|beat| beat.position).map(u8::from).collect();
/// assert_eq!(positions[..5], [3, 1, 2, 3, 1]);
/// # Ok::<(), beat_decode::Error>(())
/// ```
pub fn find_downbeats(
    times: &[f64],
    activations: &[Activation],
    spec: &Spec,
    hints: &Hints,
) -> Result<Vec<Beat>> {
    spec.check()?;
    hints.check()?;
    spec.check_activations(0, activations)?;
    if hints.bpm.or(hints.min_bpm).or(hints.max_bpm).is_some() || hints.level.is_some() {
        return Err(Error::Hints(
            "the beats are given, so a hint cannot change their tempo; drop the tempo hints".into(),
        ));
    }
    if let Some(n) =
        (0..times.len()).find(|&n| !(times[n].is_finite() && (n == 0 || times[n - 1] < times[n])))
    {
        return Err(Error::Input(format!(
            "beat {} is at {} s; give finite times in rising order",
            n + 1,
            times[n]
        )));
    }
    let scale = match spec.scale {
        Scale::Probability => 1.0,
        Scale::Salience => highest(activations).max(f32::MIN_POSITIVE).recip(),
    };
    let excerpt = Excerpt {
        spec,
        first: 0,
        frames: activations,
        scale,
    };
    let mut accents: Vec<Accent> = times
        .iter()
        .map(|&time| Accent::measure(&excerpt, time, false))
        .collect();
    for anchor in &hints.anchors {
        let n = times.partition_point(|&time| time < anchor.time - BEAT_REACH);
        if times
            .get(n)
            .is_none_or(|&time| time > anchor.time + BEAT_REACH)
        {
            return Err(Error::Hints(format!(
                "the anchor at {} s is on none of the given beats; move or drop it",
                anchor.time
            )));
        }
        if anchor.downbeat {
            accents[n].known = Known::Anchor;
        }
    }
    let mut beats: Vec<Beat> = times.iter().copied().map(Beat::at).collect();
    Metres::new(spec, hints).label(&accents, &mut beats)?;
    Ok(beats)
}

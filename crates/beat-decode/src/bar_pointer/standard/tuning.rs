//! The settings that differ between the two scales.

use beat_core::Scale;

#[derive(Debug, Clone, Copy)]
pub(super) struct Tuning {
    /// Seconds to each side over which activations are smoothed.
    pub(super) smoothing: f64,
    /// How much a downbeat counts on top of its beat.
    pub(super) downbeat_weight: f32,
    /// The share of the local peak height from which a peak speaks for a beat.
    pub(super) threshold: f32,
    /// How far that share rises for low peaks: 0 if only relative height matters.
    pub(super) doubt: f32,
    /// A beat's evidence counts in proportion to this power of its length.
    pub(super) length_power: f32,
    /// The cost of changing tempo by a factor of e.
    pub(super) stiffness: f32,
    /// The deviation of one interval from the tempo at 120 BPM, in lattice frames.
    pub(super) jitter: f32,
    /// The cost of a cut, after which tempo and phase are free.
    pub(super) cut: f32,
    /// The tempo that listeners tap most readily.
    pub(super) usual_bpm: f32,
    /// The cost, for each second, of being an octave from that tempo.
    pub(super) unusual: f32,
    /// Beats that stand less far above the mean activation, as a ratio, are noise.
    pub(super) min_contrast: f32,
    /// So are beats whose peaks are lower on average.
    pub(super) min_height: f32,
    /// A passage's outermost beat under this share of each of the next two was only expected.
    pub(super) min_edge: f32,
    /// The logistic model of a beat being right: a bias, and a weight for each clue.
    pub(super) confidence: [f32; 7],
}

/// A network has chosen the metrical level already, so its peaks are followed closely.
const PROBABILITY: Tuning = Tuning {
    smoothing: 0.05,
    downbeat_weight: 0.1,
    threshold: 0.32,
    doubt: 0.2,
    length_power: 0.3,
    stiffness: 40.0,
    jitter: 1.2,
    cut: 7.0,
    usual_bpm: 115.0,
    unusual: 0.0,
    min_contrast: 1.5,
    min_height: 0.06,
    min_edge: 0.4,
    confidence: [-3.18, 0.8, 0.12, -0.61, 0.1, 1.39, -0.39],
};

/// An onset function peaks at every note, so steadiness and a usual tempo must choose among them.
const SALIENCE: Tuning = Tuning {
    smoothing: 0.04,
    downbeat_weight: 0.1,
    threshold: 0.32,
    doubt: 0.0,
    length_power: 0.55,
    stiffness: 50.0,
    jitter: 0.9,
    cut: 7.0,
    usual_bpm: 120.0,
    unusual: 0.7,
    min_contrast: 1.12,
    min_height: 0.03,
    min_edge: 0.0,
    confidence: [0.3, 0.47, 1.16, -0.4, 0.1, 0.7, -0.56],
};

impl Tuning {
    /// For a hint that may leave out every other peak: the downbeats must be among those kept.
    pub(super) fn thinning(self) -> Self {
        Self {
            downbeat_weight: 0.7,
            ..self
        }
    }

    pub(super) fn of(scale: Scale) -> Self {
        match scale {
            Scale::Probability => PROBABILITY,
            Scale::Salience => SALIENCE,
        }
    }
}

//! The observation model: how much a frame speaks for a beat, a downbeat or no music.

use beat_core::{Activation, Scale, Spec};

/// Reads activations of either scale as probabilities, from the past alone.
#[derive(Debug, Clone)]
pub(super) struct Probabilities {
    scale: Scale,
    /// What is kept of `mean`, `peak` and `last` from one frame to the next.
    keep: [f64; 3],
    mean: RunningMean,
    peak: f64,
    last: f64,
}

impl Probabilities {
    /// Seconds over which a salience's mean, its peak and one onset fade.
    const MEMORY: [f64; 3] = [2.0, 4.0, 0.015];
    /// An onset must be this many times the mean, above the mean, to be certain: noise never is.
    const CONTRAST: f64 = 2.0;

    pub fn new(spec: &Spec) -> Self {
        Self {
            scale: spec.scale,
            keep: Self::MEMORY.map(|seconds| (-1.0 / (seconds * spec.fps)).exp()),
            mean: RunningMean::default(),
            peak: 0.0,
            last: 0.0,
        }
    }

    pub fn reset(&mut self) {
        (self.mean, self.peak, self.last) = (RunningMean::default(), 0.0, 0.0);
    }

    pub fn of(&mut self, activation: Activation) -> Activation {
        if self.scale == Scale::Probability {
            return activation;
        }
        // The offsets keep long silence from fading these into denormals, which are slow.
        let tiny = f64::from(f32::MIN_POSITIVE);
        let salience = f64::from(activation.beat) + tiny;
        let mean = self.mean.push(salience, self.keep[0]);
        let rise = (salience - mean).max(0.0);
        self.peak = rise.max(self.peak * self.keep[1]).max(tiny);
        let share = rise / self.peak.max(Self::CONTRAST * mean);
        self.last = share.max(self.last * self.keep[2]).max(1e-6);
        let beat = 0.9 * self.last;
        Activation {
            beat: beat as f32,
            downbeat: (beat * (f64::from(activation.downbeat) / salience).min(1.0)) as f32,
        }
    }
}

/// An exponential mean that is unbiased from the first value on.
#[derive(Debug, Clone, Copy, Default)]
struct RunningMean {
    sum: f64,
    weight: f64,
}

impl RunningMean {
    fn push(&mut self, value: f64, keep: f64) -> f64 {
        self.sum = self.sum * keep + value;
        self.weight = self.weight * keep + 1.0;
        self.sum / self.weight
    }
}

/// Likelihoods of one frame, each relative to that of a frame between two beats.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Evidence {
    pub downbeat: f32,
    pub other_beat: f32,
    pub no_music: f32,
}

/// The activation that speaks neither for nor against a beat, in music of the usual level.
const NEUTRAL: f32 = 0.135;
/// The level is the mean activation of the last few seconds, and at least this.
const USUAL_LEVEL: f32 = 0.08;

/// The neutral activation is at least this many times the level, so that a flat one holds no beat.
const ABOVE_LEVEL: f32 = 1.3;

const LEVEL_SECONDS: f32 = 3.0;

/// Keeps a certain activation from outweighing all that came before.
const DOUBT: f32 = 0.1;
/// The likelihood of a beat that leaves no trace.
const UNHEARD: f32 = 0.03;
/// The power of a downbeat's odds, and the activation below which they say little.
const DOWNBEAT_SHARPNESS: f32 = 1.3;
const DOWNBEAT_DOUBT: f32 = 0.04;
/// How fast, per second, an activation 1 above the level speaks against there being no music.
const MUSIC_RATE: f32 = 30.0;

#[derive(Debug, Clone)]
pub(super) struct Observer {
    fps: f32,
    downbeats: bool,
    keep: f64,
    level: RunningMean,
    /// The weighted shares of downbeat in the recent beats, and their weights.
    shares: [RunningMean; 2],
}

impl Observer {
    pub fn new(spec: &Spec) -> Self {
        Self {
            fps: spec.fps as f32,
            downbeats: spec.downbeats,
            keep: (-1.0 / (f64::from(LEVEL_SECONDS) * spec.fps)).exp(),
            level: RunningMean::default(),
            shares: Default::default(),
        }
    }

    pub fn reset(&mut self) {
        (self.level, self.shares) = Default::default();
    }

    /// The share of downbeat in the recent beats, and at least one in four.
    ///
    /// A downbeat must stand out from this, or equal clicks would each start a new bar.
    fn usual_share(&mut self, beat: f32, share: f32) -> f32 {
        let (weight, keep) = (f64::from(beat).powi(2), self.keep.sqrt());
        let shares = self.shares[0].push(weight * f64::from(share) + 0.001, keep);
        let weights = self.shares[1].push(weight + 0.004, keep);
        ((shares / weights) as f32).max(0.25)
    }

    pub fn weigh(&mut self, probability: Activation) -> Evidence {
        let beat = probability.beat.max(1e-6);
        let level = (self.level.push(beat.into(), self.keep) as f32).max(USUAL_LEVEL);
        let neutral = (NEUTRAL * (level / USUAL_LEVEL).sqrt()).max(ABOVE_LEVEL * level);
        let odds = |p: f32| p / (1.0 + DOUBT - p.min(1.0));
        let any_beat = UNHEARD + odds(beat) / odds(neutral);

        let (downbeat, other_beat) = if self.downbeats {
            // A faint beat says little of its place in the bar, so it is drawn to one in four.
            let share =
                (probability.downbeat.min(beat) + 0.25 * DOWNBEAT_DOUBT) / (beat + DOWNBEAT_DOUBT);
            let usual = self.usual_share(beat, share);
            let odds = (share / (1.0 - share) * (1.0 - usual) / usual).powf(DOWNBEAT_SHARPNESS);
            let other = any_beat / (0.75 + 0.25 * odds);
            (other * odds, other)
        } else {
            (any_beat, any_beat)
        };
        Evidence {
            downbeat,
            other_beat,
            no_music: 1.0 / (1.0 + MUSIC_RATE * (beat - level).max(0.0) / self.fps),
        }
    }
}

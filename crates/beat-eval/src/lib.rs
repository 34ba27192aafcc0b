//! Scores detected beats against annotations. Times are in seconds.
//!
//! The beat metrics equal those of mir_eval 0.8.2, and take time in proportion to the number of
//! beats. Each is a plain function of two ordered lists of times, and drops nothing:
//!
//! ```
//! let truth = [0.5, 1.0, 1.5, 2.0];
//! let found = [0.51, 1.02, 1.5, 2.2]; // The last is 200 ms late.
//! assert_eq!(beat_eval::f_measure(&truth, &found)?, 0.75);
//! # Ok::<(), beat_eval::Error>(())
//! ```
//!
//! [`evaluate`] gives every score of one file, downbeats and tempo included, after skipping its
//! start as the literature does. [`Overall`] sums up a data set, and [`Comparison`] tests the
//! difference between two trackers. [`Agreement`] needs no annotations, and [`stream`] asks how a
//! tracker copes with a playlist.

mod agreement;
mod continuity;
mod error;
mod information;
mod matching;
mod scores;
mod significance;
pub mod stream;
mod tempo;
mod times;

pub use agreement::{Agreement, Vote};
pub use continuity::{Continuity, continuity, goto};
pub use error::{Error, Result};
pub use information::information_gain;
pub use matching::{Cemgil, cemgil, f_measure, p_score};
pub use scores::{BeatScores, Overall, STANDARD_SKIP, Scores, evaluate};
pub use significance::Comparison;
pub use tempo::{TempoAccuracy, TempoPair, TempoScore, tempo_accuracy, tempo_score};

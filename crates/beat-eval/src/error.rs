//! Why beats could not be scored.

/// The result of scoring.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why beats could not be scored.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A time is NaN, infinite or absurdly large.
    #[error("beat {} of the {list} is at {time}; give times in seconds, below 1e9", index + 1)]
    Time {
        /// "reference" or "estimate".
        list: &'static str,
        /// Counted from 0.
        index: usize,
        /// The time found.
        time: f64,
    },
    /// Times decrease.
    #[error("beat {} of the {list} ({time} s) is earlier than the one before it; sort the beats", index + 1)]
    Order {
        /// "reference" or "estimate".
        list: &'static str,
        /// Counted from 0.
        index: usize,
        /// The time found.
        time: f64,
    },
    /// A setting cannot work. The text names it and the fix.
    #[error("{0}")]
    Setting(String),
}

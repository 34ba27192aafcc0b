//! Live tracking.

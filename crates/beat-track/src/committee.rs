//! Committees of trackers.

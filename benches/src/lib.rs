//! The workspace's benches, as an unpublished package.

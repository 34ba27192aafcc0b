//! The workspace's examples, as an unpublished package.

//! Beat, downbeat and tempo metrics.

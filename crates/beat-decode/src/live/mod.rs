//! Causal decoders.

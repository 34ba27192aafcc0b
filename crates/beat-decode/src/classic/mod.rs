//! The field's classic decoders.

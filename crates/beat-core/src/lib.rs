//! Types and streaming traits shared by the beat tracking crates.

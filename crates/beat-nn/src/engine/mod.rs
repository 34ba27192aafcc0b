//! The checked graph and the kernels that run it, for writing a trainer. Trackers need none of it.
//!
//! Unlike the rest of the crate, these functions trust their caller: a slice that is too short
//! for the stated sizes is a bug, and panics.

mod buffer;
mod graph;
mod layers;
mod lstm;
mod packed;
mod pointwise;
mod product;
mod window;

pub use buffer::Buffer;
pub use graph::{Graph, Node, Tensor};
pub use layers::{Frames, moments};
pub use lstm::advance_lstm;
pub(crate) use packed::Packed;
pub use pointwise::{apply, flush, softmax};
pub use product::{Product, Start};
pub use window::Window;

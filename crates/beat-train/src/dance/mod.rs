//! Training on dance.
//!
//! A [`Take`] is one recorded dance, and a [`Folder`] reads them from keypoint files. [`Dances`]
//! varies them without end, for any dance model. [`recipe`] is how the bundled models are made, and
//! [`paper`] the system that they are compared with.

mod camera;
mod chance;
mod dataset;
mod faults;
mod figures;
mod folder;
pub mod paper;
pub mod recipe;
mod take;
#[cfg(test)]
mod tests;

pub use dataset::Dances;
pub use folder::Folder;
pub use take::Take;

//! Training on dance.
//!
//! A [`Take`] is one recorded dance, and [`Dances`] varies takes without end, for any dance model.
//! [`recipe`] is how the bundled models are made, and [`paper`] the system they are compared with.

mod camera;
mod chance;
mod dataset;
mod faults;
mod figures;
pub mod paper;
pub mod recipe;
mod take;
#[cfg(test)]
mod tests;

pub use dataset::Dances;
pub use take::Take;

//! Fast streaming neural networks for beat tracking.

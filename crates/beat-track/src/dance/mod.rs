//! Beats from a dancer's movement.

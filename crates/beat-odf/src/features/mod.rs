//! Front ends of the bundled and imported networks.

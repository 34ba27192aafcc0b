//! Renders labelled training music and trains the bundled music models.

fn main() {}

//! Scene files, checked and turned into plain values.

pub(crate) mod look;
pub(crate) mod physics;

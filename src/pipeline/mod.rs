//! The loop that takes frames from the solver, the cache or a volume's files to the renderer.

mod failure;

pub(crate) use failure::Failure;

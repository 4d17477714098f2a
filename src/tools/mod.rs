//! Commands that are built on top of the pipeline.

pub(crate) mod bench;
pub(crate) mod compare;
pub(crate) mod farm;
pub(crate) mod slice;
pub(crate) mod watch;

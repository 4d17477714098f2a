//! The `plumetrace` command as its users run it, with a module for each topic.

mod bench;
mod cache;
mod compare;
mod eval;
mod farm;
mod faults;
#[cfg(feature = "gpu")]
mod gpu;
mod library;
mod openvdb;
mod playback;
mod run;
mod setup;
mod support;
mod volumes;

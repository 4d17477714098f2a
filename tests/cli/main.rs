//! The `plumetrace` command as its users run it, with a module for each topic.

mod eval;
mod openvdb;
mod support;

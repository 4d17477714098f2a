//! Sparse smoke, laid out for rays.

mod build;
mod density;
mod lookup;
mod nodes;
mod packet;
mod probe;
mod tint;
mod tree;

pub(super) use build::Census;
pub(super) use density::Density;
pub(super) use lookup::{Lookup, Probe};
pub(super) use nodes::{BRICK_NODES, Node, node_offset, node_offsets, read, read_lane};
pub(super) use packet::Course;
pub(super) use tint::Tint;
pub(super) use tree::BrickTree;

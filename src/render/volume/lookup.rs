//! What is kept between the loops of a read.

use crate::render::lanes::{LANES, Stored};

/// Sixteen points on their way to being looked up in a tree.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub(crate) struct Lookup {
    pub(super) cell: [[i32; LANES]; 3],
    pub fraction: Stored,
    /// Of each cell's brick, in a tree that is all root.
    pub(super) offset: [i32; LANES],
    /// Once fetched.
    pub slot: [i32; LANES],
    pub peak: [f32; LANES],
}

/// Sixteen points on their way to being read.
#[derive(Clone, Copy, Default)]
pub(crate) struct Probe {
    pub lookup: Lookup,
    pub(super) column: [i32; LANES],
    pub(super) corners: [[u32; 4]; LANES],
}

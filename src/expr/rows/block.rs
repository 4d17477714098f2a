//! The values that an instruction sweeps.

use crate::expr::op::MAX_OPERANDS;

/// A multiple of every vector's width that holds the 257 faces of 256 cells. Not being a power of
/// two, it also spreads the registers over the sets of the first-level cache.
pub(super) const BLOCK_POINTS: usize = 272;

/// One value at each point of a block.
#[derive(Clone, Debug)]
#[repr(align(64))]
pub(super) struct Block(pub [f32; BLOCK_POINTS]);

pub(super) type Operands<'a> = [&'a [f32]; MAX_OPERANDS];

//! Bricks that hold four numbers at each corner of their cells.

use fearless_simd::prelude::*;
use fearless_simd::{f32x4, f32x8};
use glam::{IVec3, Vec3A, Vec4};

use crate::render::lanes::{Ints, lerp};

pub(crate) const BRICK_NODES: usize = 9 * 9 * 9;

/// A plain array, so that fresh zeroed memory costs nothing until it is used.
pub(crate) type Node = [f32; 4];

/// From a cell's lowest node to its highest.
const CELL_REACH: usize = 81 + 9 + 1;

#[inline]
pub(crate) fn node_offset(node: IVec3) -> usize {
    ((node.z * 9 + node.y) * 9 + node.x) as usize
}

/// [`node_offset`], lane by lane.
#[inline(always)]
pub(crate) fn node_offsets<S: Simd>([x, y, z]: [Ints<S>; 3]) -> Ints<S> {
    (z * 9 + y) * 9 + x
}

/// Trilinear, in the cell whose lowest node is the `first`.
pub(crate) fn read(nodes: &[Node], first: usize, fraction: Vec3A) -> Vec4 {
    let node = |offset: usize| Vec4::from(nodes[first + offset]);
    let row = |offset: usize| node(offset).lerp(node(offset + 1), fraction.x);
    let plane = |offset: usize| row(offset).lerp(row(offset + 9), fraction.y);
    plane(0).lerp(plane(81), fraction.z)
}

/// As [`read`], with the two nodes of each row in one register.
#[inline(always)]
pub(crate) fn read_lane<S: Simd>(
    simd: S,
    nodes: &[Node],
    first: usize,
    fraction: [f32; 3],
) -> f32x4<S> {
    let cell: &[f32] = bytemuck::cast_slice(&nodes[first..first + CELL_REACH + 1]);
    let (y, z) = (f32x8::splat(simd, fraction[1]), f32x8::splat(simd, fraction[2]));
    let near = lerp(row(simd, cell, 0), row(simd, cell, 9), y);
    let far = lerp(row(simd, cell, 81), row(simd, cell, 90), y);
    let (low, high) = lerp(near, far, z).split();
    lerp(low, high, f32x4::splat(simd, fraction[0]))
}

#[inline(always)]
fn row<S: Simd>(simd: S, cell: &[f32], node: usize) -> f32x8<S> {
    f32x8::from_slice(simd, &cell[4 * node..][..8])
}

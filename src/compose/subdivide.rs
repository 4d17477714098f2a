//! Halves the voxels of dense smoke, with new values that follow the curve of its edge.
//!
//! The face of dense smoke lies far out in its density's tail, which falls several times over from
//! one voxel to the next. Straight lines between such values bulge, and the bulges show as ripples.
//! The tail's fourth root is nearly straight, so that is what is interpolated.

use std::collections::BTreeSet;

use glam::{DAffine3, DVec3, IVec3};

use crate::grid::cubic::monotone_cubic;
use crate::grid::resample::Voxels;
use crate::grid::sparse::{BRICK_SIDE, Brick, SparseGrid, cube};
use crate::grid::voxel::{Voxel, is_empty};
use crate::tasks;

/// A new brick lies among five old voxels along each axis, and the cubic reads one more each way.
const WINDOW: i32 = BRICK_SIDE / 2 + 3;

/// Every second voxel is an old one. The grid has no tiles, and no negative value.
pub(super) fn subdivided<T: Voxel>(grid: &SparseGrid<T>) -> SparseGrid<T> {
    let roots = grid.map(|value| each(value, |_, part| part.sqrt().sqrt()));
    let around = |brick: &Brick<T>| {
        let origin = 2 * brick.origin;
        cube(3).map(move |step| (origin + (step - 1) * BRICK_SIDE).to_array())
    };
    let origins: BTreeSet<_> = grid.bricks().iter().flat_map(around).collect();
    let voxels = Voxels::of(&roots);
    let new_brick = |origin: IVec3| {
        let mut reader = voxels.reader();
        let window: Vec<_> = cube(WINDOW).map(|offset| reader(origin / 2 + offset - 1)).collect();
        let roots = (0..3).fold(window, |values, _| along_rows(&values));
        let values = std::array::from_fn(|offset| each(roots[offset], |_, root| root.powi(4)));
        let brick = Brick { origin, values: Box::new(values) };
        (!is_empty(&brick)).then_some(brick)
    };
    let bricks =
        tasks::map(origins, |origin| new_brick(origin.into())).into_iter().flatten().collect();
    SparseGrid::new(
        grid.index_to_world() * DAffine3::from_scale(DVec3::splat(0.5)),
        bricks,
        Vec::new(),
    )
}

/// Subdivides along the fastest axis and makes it the slowest, so three passes do every axis.
fn along_rows<T: Voxel>(values: &[T]) -> Vec<T> {
    let between = |x: usize| {
        values.chunks_exact(WINDOW as usize).map(move |row| {
            let four: &[f32] = bytemuck::cast_slice(&row[x / 2..][..4]);
            let part = |part: usize| [0, 1, 2, 3].map(|voxel| four[voxel * T::COMPONENTS + part]);
            each(
                row[x / 2 + 1],
                |number, old| if x % 2 == 1 { monotone_cubic(part(number), 0.5) } else { old },
            )
        })
    };
    (0..BRICK_SIDE as usize).flat_map(between).collect()
}

/// Changes each of a voxel's numbers, given its place among them.
#[inline]
fn each<T: Voxel>(mut value: T, change: impl Fn(usize, f32) -> f32) -> T {
    let parts: &mut [f32] = bytemuck::cast_slice_mut(std::slice::from_mut(&mut value));
    parts.iter_mut().enumerate().for_each(|(number, part)| *part = change(number, *part));
    value
}

//! Colour and velocity as products with their amounts, in which form they can be summed.

use glam::{Vec3, Vec4};

use crate::grid::resample::nearest;
use crate::grid::sparse::{Brick, HugeTiles, SparseGrid, cleaned};
use crate::tasks;

/// At each voxel with some amount: a value times that, and the amount.
pub(super) fn weighted(
    amounts: &SparseGrid<f32>,
    weight: f32,
    values: Option<&SparseGrid<Vec3>>,
    usual: Vec3,
    held: impl Fn(Vec3) -> Vec3 + Sync,
) -> Result<SparseGrid<Vec4>, HugeTiles> {
    let (to_world, bricks) =
        (amounts.index_to_world(), amounts.all_bricks(&|it| cleaned(it) > 0.0)?);
    let weigh = |brick: &Brick<f32>| {
        let values = values.map(|grid| nearest(grid, to_world, brick.origin));
        let products = std::array::from_fn(|offset| {
            let value = values.as_ref().map_or(usual, |values| held(values[offset]));
            value.extend(1.0) * (weight * cleaned(brick.values[offset]))
        });
        Brick { origin: brick.origin, values: Box::new(products) }
    };
    Ok(SparseGrid::new(to_world, tasks::map(&bricks, |it| weigh(it)), Vec::new()))
}

/// The same for a colour, which is white where there is no grid.
pub(super) fn pigment(
    density: &SparseGrid<f32>,
    colors: Option<&SparseGrid<Vec3>>,
) -> Result<SparseGrid<Vec4>, HugeTiles> {
    weighted(density, 1.0, colors, Vec3::ONE, cleaned_color)
}

/// With each part from 0 to 1.
#[inline]
pub(super) fn cleaned_color(color: Vec3) -> Vec3 {
    color.map(|part| cleaned(part).min(1.0))
}

/// The values again, from sums of such products.
pub(super) fn means(sums: &SparseGrid<Vec4>) -> SparseGrid<Vec3> {
    sums.map(mean)
}

/// The same for one sum. It is zero where there is no amount.
#[inline]
pub(super) fn mean(sum: Vec4) -> Vec3 {
    sum.truncate() / sum.w.max(f32::MIN_POSITIVE)
}

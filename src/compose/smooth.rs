//! Rounds off the voxels of dense smoke, whose face would otherwise show them as steps.

use std::collections::BTreeSet;

use glam::{IVec3, Vec3};

use super::subdivide::subdivided;
use super::weighted::{means, pigment};
use crate::frame::Frame;
use crate::grid::resample::Voxels;
use crate::grid::sparse::{BRICK_SIDE, Brick, HugeTiles, SparseGrid, cleaned, cube};
use crate::grid::voxel::{Voxel, is_empty};
use crate::tasks;

/// Voxels along a brick and its margin.
const WINDOW: i32 = BRICK_SIDE + 4;
/// Once any smoke is smoothed this far, its voxels are halved too, unless there are more bricks
/// than this. So many become 17 million voxels.
const SUBDIVIDING_AMOUNT: f32 = 0.6;
const MOST_SUBDIVIDED_BRICKS: usize = 4096;

/// A frame's scalars and colour. `amount` is from 0 to 1 at each point.
pub(crate) fn smoothed(
    frame: &Frame,
    amount: &(dyn Fn(Vec3) -> f32 + Sync),
) -> Result<Frame, HugeTiles> {
    let scalar = |grid: &SparseGrid<f32>| {
        let bricks = grid.all_bricks(&|it| it > 0.0)?.into_iter().map(|it| it.into_owned());
        let grid = SparseGrid::new(grid.index_to_world(), bricks.collect(), Vec::new());
        Ok(smooth(&grid.map(cleaned), amount))
    };
    let scalars = frame.scalars.iter().map(|(name, grid)| Ok((name.clone(), scalar(grid)?)));
    let scalars = scalars.collect::<Result<_, HugeTiles>>()?;
    let (density, color) = match &frame.color {
        None => (scalar(&frame.density)?, None),
        Some(colors) => {
            let sums = smooth(&pigment(&frame.density, Some(colors))?, amount);
            (sums.map(|sum| sum.w), Some(means(&sums)))
        }
    };
    Ok(Frame { time: frame.time, color, scalars, ..Frame::of(density) })
}

/// Along each axis, by the kernel (a, 4 − 2a, a) / 4 twice over: at an amount of 1 that is
/// (1, 4, 6, 4, 1) / 16, which takes away all of a pattern that repeats every two voxels.
fn smooth<T: Voxel>(grid: &SparseGrid<T>, amount: &(dyn Fn(Vec3) -> f32 + Sync)) -> SparseGrid<T> {
    let around = |brick: &Brick<T>| {
        let origin = brick.origin;
        cube(3).map(move |step| (origin + (step - 1) * BRICK_SIDE).to_array())
    };
    let origins: BTreeSet<_> = grid.bricks().iter().flat_map(around).collect();
    let (voxels, to_world) = (Voxels::of(grid), grid.index_to_world());
    let amount_at =
        |origin: IVec3| amount(to_world.transform_point3(origin.as_dvec3() + 3.5).as_vec3());
    let smooth_brick = |origin: IVec3| {
        let side = 0.25 * amount_at(origin);
        if side == 0.0 {
            return grid.brick(origin).cloned();
        }
        let (far, near) = (side * side, 2.0 * side * (1.0 - 2.0 * side));
        let kernel = [far, near, 1.0 - 2.0 * (far + near), near, far];
        let mut reader = voxels.reader();
        let window: Vec<_> = cube(WINDOW).map(|offset| reader(origin + offset - 2)).collect();
        let values = (0..3).fold(window, |values, _| along_rows(&values, kernel));
        let brick = Brick { origin, values: values.into_boxed_slice().try_into().ok()? };
        (!is_empty(&brick)).then_some(brick)
    };
    let bricks = tasks::map(origins, |origin| smooth_brick(origin.into()));
    let smooth = SparseGrid::new(to_world, bricks.into_iter().flatten().collect(), Vec::new());
    let is_full = |brick: &Brick<T>| amount_at(brick.origin) >= SUBDIVIDING_AMOUNT;
    let is_wanted =
        smooth.bricks().len() <= MOST_SUBDIVIDED_BRICKS && smooth.bricks().iter().any(is_full);
    if is_wanted { subdivided(&smooth) } else { smooth }
}

/// Filters along the fastest axis and makes it the slowest, so three passes do every axis.
fn along_rows<T: Voxel>(values: &[T], kernel: [f32; 5]) -> Vec<T> {
    let filtered = |x: usize| {
        let rows = values.chunks_exact(WINDOW as usize);
        rows.map(move |row| (0..5).fold(T::default(), |sum, tap| sum + row[x + tap] * kernel[tap]))
    };
    (0..BRICK_SIDE as usize).flat_map(filtered).collect()
}

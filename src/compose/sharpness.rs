//! Gives a blended grid the sharpness of those that it was blended from.
//!
//! Interpolation blurs, and so does the mean of two grids that do not quite agree. Whole frames have
//! neither, so they would stand out as a pulse.

use glam::IVec3;

use crate::grid::resample::Voxels;
use crate::grid::sparse::{BRICK_SIDE, Brick, SparseGrid, brick_offset, cube};
use crate::tasks;

/// The most of the Laplacian that is taken away. It triples the finest ripple along an axis.
const STRONGEST: f64 = 0.5;
const HALVINGS: u32 = 24;

/// Σ|∇ρ|² / Σρ², in voxels. Summing by parts makes the first of them −Σρ∇²ρ.
pub(super) fn sharpness(grid: &SparseGrid<f32>) -> f64 {
    dot(grid, &negative_laplacian(grid)) / dot(grid, grid).max(f64::MIN_POSITIVE)
}

/// ρ − k∇²ρ, for the least k that gives the `wanted` sharpness. Its total is kept, and none of it is
/// negative.
pub(super) fn sharpened(grid: SparseGrid<f32>, wanted: f64) -> SparseGrid<f32> {
    let once = negative_laplacian(&grid);
    let [m0, m1, m2, m3] = [
        dot(&grid, &grid),
        dot(&grid, &once),
        dot(&once, &once),
        dot(&once, &negative_laplacian(&once)),
    ];
    let is_enough =
        |k: f64| m1 + 2.0 * k * m2 + k * k * m3 >= wanted * (m0 + 2.0 * k * m1 + k * k * m2);
    if is_enough(0.0) {
        return grid;
    }
    let (mut low, mut high) = (0.0, STRONGEST);
    for _ in 0..HALVINGS {
        let middle = f64::midpoint(low, high);
        *(if is_enough(middle) { &mut high } else { &mut low }) = middle;
    }
    let bricks = tasks::map(grid.bricks().iter().zip(once.bricks()), |(own, once)| Brick {
        origin: own.origin,
        values: Box::new(std::array::from_fn(|at| {
            (own.values[at] + high as f32 * once.values[at]).max(0.0)
        })),
    });
    let sharp = SparseGrid::new(grid.index_to_world(), bricks, Vec::new());
    let total = |grid: &SparseGrid<f32>| grid.values().map(f64::from).sum::<f64>();
    let kept = (total(&grid) / total(&sharp).max(f64::MIN_POSITIVE)) as f32;
    sharp.map(|value| value * kept)
}

/// In the grid's own bricks.
fn negative_laplacian(grid: &SparseGrid<f32>) -> SparseGrid<f32> {
    let voxels = Voxels::of(grid);
    let bricks = tasks::map(grid.bricks(), |Brick { origin, values }| {
        let mut sums = Box::new(values.map(|value| 6.0 * value));
        for step in IVec3::AXES.into_iter().flat_map(|step| [step, -step]) {
            let mut beyond = voxels.reader();
            for (sum, voxel) in sums.iter_mut().zip(cube(BRICK_SIDE).map(|voxel| voxel + step)) {
                let is_own = voxel & !(BRICK_SIDE - 1) == IVec3::ZERO;
                *sum -= if is_own {
                    values[brick_offset(voxel)]
                } else {
                    beyond(origin.saturating_add(voxel))
                };
            }
        }
        Brick { origin: *origin, values: sums }
    });
    SparseGrid::new(grid.index_to_world(), bricks, Vec::new())
}

/// Of two grids with the same bricks. They are added in order, so threads cannot change the rounding.
fn dot(one: &SparseGrid<f32>, other: &SparseGrid<f32>) -> f64 {
    let of_brick = |(one, other): (&Brick<f32>, &Brick<f32>)| -> f64 {
        one.values.iter().zip(other.values.iter()).map(|(a, b)| f64::from(*a) * f64::from(*b)).sum()
    };
    tasks::map(one.bricks().iter().zip(other.bricks()), of_brick).iter().sum()
}

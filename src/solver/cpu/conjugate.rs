//! Preconditioned conjugate gradients (Hestenes and Stiefel 1952) for A x = b.

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::lanes::{Largest, larger, load, splat};
use super::laplacian::Laplacian;
use super::multigrid::Multigrid;
use super::slabs::{Slab, map_planes};
use crate::grid::dense::DenseGrid;
use crate::scene::physics::Preconditioner;
use crate::solver::backend::Projection;

/// Planes that one thread turns and measures while they are in its cache.
const TURN_THICKNESS: i32 = 16;

/// The grids of a solve. The ghosts of `direction` and `preconditioned` are zero.
pub(super) struct Vectors<'a> {
    /// Comes in as b.
    pub residual: &'a mut DenseGrid,
    /// What comes in is ignored.
    pub solution: &'a mut DenseGrid,
    pub direction: &'a mut DenseGrid,
    pub preconditioned: &'a mut DenseGrid,
    pub spare: &'a mut DenseGrid,
}

/// Iterates from zero, once at least, until no residual is above `aim`. Returns the iterations.
pub(super) fn solve(
    level: Level,
    multigrid: &mut Multigrid,
    projection: &Projection,
    vectors: Vectors,
    aim: f32,
    iteration_limit: u32,
) -> u32 {
    let Vectors { residual, solution, direction, preconditioned, spare } = vectors;
    let mut last_alignment = None;
    let (mut first, mut least) = (None, f32::INFINITY);
    for iteration in 1.. {
        let alignment = match projection.preconditioner {
            Preconditioner::Multigrid => multigrid.cycle(residual, spare, preconditioned),
            Preconditioner::None => copy_and_square(residual, preconditioned),
        };
        let laplacian = multigrid.laplacian();
        if last_alignment.is_none() {
            std::mem::swap(direction, preconditioned);
        }
        let turn = last_alignment.map(|last: f64| (&*preconditioned, (alignment / last) as f32));
        let curvature = turn_and_measure(level, laplacian, turn, direction);
        let length = if curvature == 0.0 { 0.0 } else { (alignment / curvature) as f32 };

        let layout = laplacian.layout;
        let step = Step { length, is_first: iteration == 1 };
        let largest = map_planes(
            [&mut *solution, residual],
            layout,
            layout.cells.z,
            |z, planes| {
                let [solution, residual] = planes else { unreachable!("two grids were given") };
                let direction = around(direction, z);
                dispatch!(level, simd => advance(simd, laplacian, z, direction, step, solution, residual))
            },
        );
        let largest = largest.into_iter().fold(0.0, larger);
        least = least.min(largest);
        let has_rebounded =
            projection.has_rebounded([*first.get_or_insert(largest), least, largest]);
        let is_stuck = has_rebounded || !largest.is_finite() || length == 0.0;
        if largest <= aim || is_stuck || iteration >= iteration_limit {
            return iteration;
        }
        last_alignment = Some(alignment);
    }
    unreachable!("the iteration limit ends the loop")
}

pub(super) fn around(grid: &DenseGrid, z: i32) -> [&[f32]; 3] {
    [z - 1, z, z + 1].map(|z| grid.plane(z))
}

fn copy_and_square(source: &DenseGrid, copy: &mut DenseGrid) -> f64 {
    let layout = source.layout();
    let squares = map_planes([copy], layout, layout.cells.z, |z, planes| {
        let mut sum = 0.0;
        for y in 0..layout.cells.y {
            let row = &source.row(y, z)[..layout.cells.x as usize];
            planes[0][layout.row_start(y)..][..row.len()].copy_from_slice(row);
            sum += f64::from(row.iter().map(|value| value * value).sum::<f32>());
        }
        sum
    });
    squares.into_iter().sum()
}

/// Sets the direction to `turn.0 + turn.1 × direction`, and returns direction · A direction.
fn turn_and_measure(
    level: Level,
    laplacian: &Laplacian,
    turn: Option<(&DenseGrid, f32)>,
    direction: &mut DenseGrid,
) -> f64 {
    let layout = laplacian.layout;
    let measure = |z: i32, planes: [&[f32]; 3]| dispatch!(level, simd => curvature(simd, laplacian, z, planes));
    // A slab measures the planes whose neighbours are its own; those at its ends wait.
    let slab_curvatures = |mut slab: Slab| {
        let planes = slab.planes.clone();
        let mut curvatures = vec![None; planes.len()];
        for z in planes.clone() {
            if let Some((toward, kept)) = turn {
                let direction = slab.plane(0, z);
                dispatch!(level, simd => turn_plane(simd, laplacian, z, toward.plane(z), kept, direction));
            }
            if z - 2 >= planes.start {
                curvatures[(z - 1 - planes.start) as usize] =
                    Some(measure(z - 1, slab.around(0, z - 1)));
            }
        }
        curvatures
    };
    let slabs = Slab::cut([&mut *direction], layout, layout.cells.z, TURN_THICKNESS);
    let early: Vec<_> = slabs.into_par_iter().flat_map_iter(slab_curvatures).collect();
    let all = (early.into_par_iter().zip(0..layout.cells.z).with_min_len(TURN_THICKNESS as usize))
        .map(|(early, z)| early.unwrap_or_else(|| measure(z, around(direction, z))));
    all.collect::<Vec<_>>().into_iter().sum()
}

#[simd]
fn turn_plane<S: Simd>(
    simd: S,
    laplacian: &Laplacian,
    z: i32,
    toward: &[f32],
    kept: f32,
    direction: &mut [f32],
) {
    for y in 0..laplacian.layout.cells.y {
        let row = laplacian.row(y, z);
        for (direction, toward) in row.of_mut(direction).iter_mut().zip(row.of(toward)) {
            load(simd, direction).mul_add(kept, load(simd, toward)).store_array(direction);
        }
    }
}

#[simd]
fn curvature<S: Simd>(simd: S, laplacian: &Laplacian, z: i32, planes: [&[f32]; 3]) -> f64 {
    let mut sum = 0.0;
    for y in 0..laplacian.layout.cells.y {
        let row = laplacian.row(y, z);
        let around = row.neighbourhood(planes);
        let mut row_sum = splat(simd, 0.0);
        for packet in 0..row.len() {
            let (own, applied) = around.apply(simd, row.stencil(packet), packet);
            row_sum = own.mul_add(applied, row_sum);
        }
        sum += f64::from(row_sum.reduce_sum());
    }
    sum
}

#[derive(Clone, Copy)]
struct Step {
    length: f32,
    /// The solution is zero before it, whatever its grid holds.
    is_first: bool,
}

/// Moves along the direction, and returns the largest residual that is left.
#[simd]
fn advance<S: Simd>(
    simd: S,
    laplacian: &Laplacian,
    z: i32,
    direction: [&[f32]; 3],
    step: Step,
    solution: &mut [f32],
    residual: &mut [f32],
) -> f32 {
    let mut largest = Largest::new(simd);
    for y in 0..laplacian.layout.cells.y {
        let row = laplacian.row(y, z);
        let (around, solution, residual) =
            (row.neighbourhood(direction), row.of_mut(solution), row.of_mut(residual));
        for packet in 0..row.len() {
            let (own, applied) = around.apply(simd, row.stencil(packet), packet);
            let so_far =
                if step.is_first { splat(simd, 0.0) } else { load(simd, &solution[packet]) };
            own.mul_add(step.length, so_far).store_array(&mut solution[packet]);
            let left = applied.mul_add(-step.length, load(simd, &residual[packet]));
            left.store_array(&mut residual[packet]);
            largest.include(left);
        }
    }
    largest.value()
}

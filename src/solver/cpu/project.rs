//! The projection: finds the pressure whose gradient takes the divergence out of the flow.
//!
//! Pressures here are in m/s: the change that they make to the velocity across one cell. The whole
//! pressure in `f32` is too coarse to meet the tolerance on a large grid, so the last step's
//! pressure is taken as given, and only the correction to it is solved for.

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;
use glam::IVec3;

use super::conjugate::{Vectors, around, solve};
use super::lanes::{Largest, larger, load};
use super::laplacian::Laplacian;
use super::multigrid::Multigrid;
use super::slabs::map_planes;
use crate::grid::dense::{Beyond, DenseGrid, Layout, Site, indices};
use crate::solver::backend::{Projection, Solve};
use crate::solver::fields::Fields;
use crate::solver::sources::{Obstacles, Span};

pub(super) fn project(
    level: Level,
    multigrid: &mut Multigrid,
    fields: &mut Fields,
    scratch: &mut [DenseGrid; 6],
    obstacles: &Obstacles,
    cell_size: f32,
    projection: &Projection,
) -> Solve {
    let [residual, solution, direction, preconditioned, spare, _] = scratch;
    for grid in [&mut *solution, direction, preconditioned, &mut fields.pressure] {
        grid.fill_ghosts(Site::Center, Beyond::ZERO);
    }
    // Turns a pressure into m/s, and a speed into cells per step.
    let scale = projection.dt / cell_size;
    let target = Target { layers: projection.target, cell_size };
    let mut outcome = Solve::default();
    for round in 0..Projection::ROUNDS {
        let given = if round == 0 && projection.applies_last_pressure { scale } else { 0.0 };
        set_right_side(level, multigrid.laplacian(), fields, given, target, residual);
        // Rounding leaves a mean that no pressure can remove, and multigrid would chase it.
        obstacles.remove_sealed_means(residual);
        let vectors = Vectors { residual, solution, direction, preconditioned, spare };
        let aim = Projection::AIM * projection.tolerance / scale;
        let limit = projection.iteration_limit - outcome.iterations;
        outcome.iterations += solve(level, multigrid, projection, vectors, aim, limit);

        subtract_gradient(level, multigrid.laplacian(), fields, (given, scale), solution, spare);
        outcome.divergence = scale * largest_excess(level, multigrid.laplacian(), fields, target);
        let is_settled =
            outcome.divergence <= projection.tolerance || !outcome.divergence.is_finite();
        if is_settled || outcome.iterations >= projection.iteration_limit {
            break;
        }
        fields.pressure.fill_ghosts(Site::Center, Beyond::ZERO);
    }
    outcome
}

/// The outflow that is wanted.
#[derive(Clone, Copy)]
pub(super) struct Target<'a> {
    pub layers: &'a [Vec<Span>],
    pub cell_size: f32,
}

impl Target<'_> {
    /// Writes it into a plane and returns that, unless it is zero there.
    fn plane<'p>(&self, layout: Layout, z: i32, plane: &'p mut Vec<f32>) -> Option<&'p [f32]> {
        for layer in self.layers {
            let layer = &layer[layer.partition_point(|span| span.run.first.z < z)..];
            for Span { run, value } in layer.iter().take_while(|span| span.run.first.z == z) {
                plane.resize(layout.plane, 0.0);
                let start = layout.row_start(run.first.y) + run.first.x as usize;
                for cell in &mut plane[start..][..run.length as usize] {
                    *cell += value * self.cell_size;
                }
            }
        }
        (!plane.is_empty()).then_some(plane)
    }
}

/// b = target − outflow − A (`given` × pressure).
fn set_right_side(
    level: Level,
    laplacian: &Laplacian,
    fields: &Fields,
    given: f32,
    target: Target,
    right_side: &mut DenseGrid,
) {
    let layout = fields.layout;
    map_planes([right_side], layout, layout.cells.z, |z, planes| {
        let mut buffer = Vec::new();
        let target = target.plane(layout, z, &mut buffer);
        let result = Some((given, &mut *planes[0]));
        dispatch!(level, simd => shortfall(simd, laplacian, z, fields, target, result))
    });
}

/// The largest |outflow − target| of an air cell, in m/s.
pub(super) fn largest_excess(
    level: Level,
    laplacian: &Laplacian,
    fields: &Fields,
    target: Target,
) -> f32 {
    let layout = fields.layout;
    let planes = map_planes([], layout, layout.cells.z, |z, _| {
        let mut buffer = Vec::new();
        let target = target.plane(layout, z, &mut buffer);
        dispatch!(level, simd => shortfall(simd, laplacian, z, fields, target, None))
    });
    planes.into_iter().fold(0.0, larger)
}

/// The largest |target − outflow| in a plane. With a scale for the pressure and a plane to fill,
/// it also stores what would be short after that pressure's push.
#[simd]
fn shortfall<S: Simd>(
    simd: S,
    laplacian: &Laplacian,
    z: i32,
    fields: &Fields,
    target: Option<&[f32]>,
    result: Option<(f32, &mut [f32])>,
) -> f32 {
    let layout = fields.layout;
    let [u, v, w] = fields.velocity.each_ref().map(|grid| &grid[layout.plane_start(z)..]);
    let pressure = around(&fields.pressure, z);
    let (mut largest, mut result) = (Largest::new(simd), result);
    for y in 0..layout.cells.y {
        let row = laplacian.row(y, z);
        let low = [row.of(u), row.of(v), row.of(w)];
        let high = [
            row.shifted(u, 1),
            row.shifted(v, layout.row as isize),
            row.shifted(w, layout.plane as isize),
        ];
        let target = target.map(|plane| row.of(plane));
        let pressure = row.neighbourhood(pressure);
        let mut result = result.as_mut().map(|(given, plane)| (*given, row.of_mut(plane)));
        for packet in 0..row.len() {
            let stencil = row.stencil(packet);
            let mut short = load(simd, target.map_or(&[0.0; 8], |target| &target[packet]));
            for axis in 0..3 {
                short -= load(simd, &high[axis][packet]) - load(simd, &low[axis][packet]);
            }
            let short = stencil.in_air(short);
            largest.include(short);
            if let Some((given, result)) = &mut result {
                let (_, push) = pressure.apply(simd, stencil, packet);
                push.mul_add(-*given, short).store_array(&mut result[packet]);
            }
        }
    }
    largest.value()
}

/// Pushes the air with `given` × the pressure plus the correction, and adds the correction, over
/// `scale`, to the pressure.
fn subtract_gradient(
    level: Level,
    laplacian: &Laplacian,
    fields: &mut Fields,
    (given, scale): (f32, f32),
    correction: &DenseGrid,
    spare: &mut DenseGrid,
) {
    let Fields { layout, velocity, pressure, .. } = fields;
    map_planes(velocity.iter_mut().chain([&mut *spare]), *layout, layout.cells.z, |z, planes| {
        let pressures = [around(pressure, z), around(correction, z)];
        dispatch!(level, simd => push_low_faces::<_, true>(simd, laplacian, z, pressures, (given, scale), planes));
    });
    push_last_faces(laplacian, velocity, |cell| given * pressure.at(cell) + correction.at(cell));
    std::mem::swap(pressure, spare);
}

/// Pushes the air with `scale` × the pressure, which stays as it is.
pub(super) fn push_by_pressure(
    level: Level,
    laplacian: &Laplacian,
    fields: &mut Fields,
    scale: f32,
) {
    let Fields { layout, velocity, pressure, .. } = fields;
    pressure.fill_ghosts(Site::Center, Beyond::ZERO);
    map_planes(&mut *velocity, *layout, layout.cells.z, |z, planes| {
        let pressures = [around(pressure, z); 2];
        dispatch!(level, simd => push_low_faces::<_, false>(simd, laplacian, z, pressures, (scale, scale), planes));
    });
    push_last_faces(laplacian, velocity, |cell| scale * pressure.at(cell));
}

/// The high faces of the last cells, which are no cell's low faces.
fn push_last_faces(
    laplacian: &Laplacian,
    velocity: &mut [DenseGrid; 3],
    inside: impl Fn(IVec3) -> f32,
) {
    let cells = laplacian.layout.cells;
    for (axis, velocity) in velocity.iter_mut().enumerate() {
        for cell in indices(IVec3::AXES[axis] * (cells - 1), cells) {
            let weight = laplacian.weight(cell, axis, 1);
            if weight > 0.0 {
                *velocity.at_mut(cell + IVec3::AXES[axis]) += weight * inside(cell);
            }
        }
    }
}

/// `planes` are the three velocities and, with a correction, the new pressure.
#[simd]
fn push_low_faces<S: Simd, const IS_CORRECTED: bool>(
    simd: S,
    laplacian: &Laplacian,
    z: i32,
    pressures: [[&[f32]; 3]; 2],
    scales: (f32, f32),
    planes: &mut [&mut [f32]],
) {
    let (given, scale) = scales;
    let [u, v, w, total @ ..] = planes else { unreachable!("the velocities were given") };
    for y in 0..laplacian.layout.cells.y {
        let row = laplacian.row(y, z);
        let (pressure, correction) =
            (row.neighbourhood(pressures[0]), row.neighbourhood(pressures[1]));
        let mut velocity = [row.of_mut(u), row.of_mut(v), row.of_mut(w)];
        let total = if IS_CORRECTED { row.of_mut(total[0]) } else { &mut [] };
        for packet in 0..row.len() {
            let stencil = row.stencil(packet);
            let (own, own_correction) =
                (load(simd, &pressure.own[packet]), load(simd, &correction.own[packet]));
            for (axis, velocity) in velocity.iter_mut().enumerate() {
                let drop = load(simd, &pressure.beside[axis][0][packet]) - own;
                let more = load(simd, &correction.beside[axis][0][packet]) - own_correction;
                let drop = if IS_CORRECTED { drop.mul_add(given, more) } else { drop * given };
                let weight = load(simd, &stencil.weights[axis][0]);
                drop.mul_add(weight, load(simd, &velocity[packet]))
                    .store_array(&mut velocity[packet]);
            }
            if IS_CORRECTED {
                own_correction.mul_add(scale.recip(), own).store_array(&mut total[packet]);
            }
        }
    }
}

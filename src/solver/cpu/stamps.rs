//! Writing emitters and colliders into the fields.

use glam::{IVec3, Vec3};

use crate::channel::{Channel, Emission};
use crate::grid::dense::{DenseGrid, Site, indices};
use crate::scene::physics::Domain;
use crate::solver::fields::Fields;
use crate::solver::mask::Run;
use crate::solver::sources::{Body, Obstacles, Stamp};

/// The scalars of some grid, however they are stored.
pub(super) trait Scalars {
    /// Visits some cells, each with its place in the list.
    fn update(&mut self, channel: Channel, cells: &[IVec3], visit: impl FnMut(usize, &mut f32));
}

impl Scalars for Fields {
    fn update(
        &mut self,
        channel: Channel,
        cells: &[IVec3],
        mut visit: impl FnMut(usize, &mut f32),
    ) {
        let (layout, grid) = (self.layout, &mut *self[channel]);
        cells.iter().enumerate().for_each(|(nth, &cell)| visit(nth, &mut grid[layout.index(cell)]));
    }
}

pub(super) fn emit_scalars(scalars: &mut impl Scalars, stamp: &Stamp, seconds: f32) {
    let mut densities = Vec::new();
    if stamp.scalars.keys().any(|channel| channel.is_tint()) {
        let given = &stamp.scalars[&Channel::Density];
        scalars.update(Channel::Density, &stamp.cells, |cell, &mut density| {
            densities
                .push([density, Emission::Amount.apply(density, given[cell], seconds, [0.0; 2])]);
        });
    }
    for channel in stamp.channels() {
        let (given, rule) =
            (&stamp.scalars[&channel], channel.row().emission.expect("it is a scalar"));
        scalars.update(channel, &stamp.cells, |cell, value| {
            let density = densities.get(cell).copied().unwrap_or_default();
            *value = rule.apply(*value, given[cell], seconds, density);
        });
    }
}

pub(super) fn emit(fields: &mut Fields, stamp: &Stamp, seconds: f32) {
    emit_scalars(fields, stamp, seconds);
    for (velocity, faces) in fields.velocity.iter_mut().zip(&stamp.faces) {
        for emitted in faces {
            let velocity = velocity.at_mut(emitted.face);
            *velocity += emitted.grip * (emitted.velocity - *velocity);
        }
    }
}

pub(super) fn clear_solids(grid: &mut DenseGrid, obstacles: &Obstacles) {
    let layout = grid.layout();
    for run in obstacles.bodies.iter().flat_map(|body| &body.runs) {
        grid[layout.index(run.first)..][..run.length as usize].fill(0.0);
    }
}

/// Sets the faces across `axis` that touch a solid to `value` there, and then the walls to zero.
pub(super) fn hold_faces(
    grid: &mut DenseGrid,
    axis: usize,
    domain: &Domain,
    obstacles: &Obstacles,
    value: impl Fn(&Body, Vec3) -> f32,
) {
    let (layout, site) = (grid.layout(), Site::Face(axis));
    for body in &obstacles.bodies {
        for run in &body.runs {
            for first in [run.first, run.first + site.step()] {
                let faces = Run { first, ..*run }.cells();
                for (held, face) in grid[layout.index(first)..].iter_mut().zip(faces) {
                    *held = value(body, face.as_vec3() + site.offset());
                }
            }
        }
    }
    for side in (0..2).filter(|&side| !domain.open[axis][side]) {
        let low = site.step() * layout.cells * side as i32;
        let high = low + layout.cells * (IVec3::ONE - site.step()) + site.step();
        indices(low, high).for_each(|face| *grid.at_mut(face) = 0.0);
    }
}

//! Writing emitters and colliders into the fields.

use glam::IVec3;

use crate::channel::{Channel, Emission};
use crate::grid::block::{Block, Place};
use crate::grid::dense::Site;
use crate::grid::patches::{Patch, Patches, patch_offset};
use crate::solver::fields::{Fields, Scalars};
use crate::solver::mask::Run;
use crate::solver::sources::{EmittedFace, Obstacles, Stamp};

pub(super) fn emit_scalars(scalars: &mut Scalars, stamp: &Stamp, seconds: f32) {
    for channel in stamp.channels() {
        let (given, rule) =
            (&stamp.scalars[&channel], channel.row().emission.expect("it is a scalar"));
        let mut grid = scalars.remove(&channel).expect("the scene has this scalar");
        let density = channel
            .is_tint()
            .then(|| (&scalars[&Channel::Density], &stamp.scalars[&Channel::Density]));
        grid.update(
            &stamp.cells,
            |&cell| cell,
            |place, range, patch| {
                let density = density.map(|(grid, given)| (grid.patch(place), given));
                for (nth, at) in range.map(|nth| (nth, patch_offset(stamp.cells[nth]))) {
                    let density = density.map_or([0.0; 2], |(before, given)| {
                        [
                            before[at],
                            Emission::Amount.apply(before[at], given[nth], seconds, [0.0; 2]),
                        ]
                    });
                    patch[at] = rule.apply(patch[at], given[nth], seconds, density);
                }
            },
        );
        scalars.insert(channel, grid);
    }
}

pub(super) fn emit(fields: &mut Fields, stamp: &Stamp, seconds: f32) {
    emit_scalars(&mut fields.scalars, stamp, seconds);
    for (velocity, faces) in fields.velocity.iter_mut().zip(&stamp.faces) {
        velocity.update(faces, |it| it.face, |_, range, patch| grip(patch, &faces[range]));
    }
}

/// The faces lie in the patch.
pub(super) fn grip(patch: &mut Patch, faces: &[EmittedFace]) {
    for emitted in faces {
        let velocity = &mut patch[patch_offset(emitted.face)];
        *velocity += emitted.grip * (emitted.velocity - *velocity);
    }
}

/// Gives the cells that colliders have swept their values from before the step.
pub(super) fn refill(next: &mut Patches, before: &Patches, refills: &[[IVec3; 2]]) {
    next.update(
        refills,
        |it| it[0],
        |_, range, patch| {
            let before = before.cursor();
            refills[range]
                .iter()
                .for_each(|&[cell, source]| patch[patch_offset(cell)] = before(source));
        },
    );
}

pub(super) fn clear_solids(grid: &mut Patches, obstacles: &Obstacles) {
    if obstacles.solid.bounds().is_some() {
        grid.change(|place, patch| {
            for (run, _) in obstacles.bodies.iter().flat_map(|body| body.runs_in(place)) {
                patch.row_mut(run.first, run.length).fill(0.0);
            }
        });
    }
}

/// Sets a patch's faces across `axis` that touch a solid to `value` of its velocity along that axis,
/// and then its walls to zero.
pub(super) fn hold_faces(
    (place, patch): (Place, &mut Patch),
    axis: usize,
    obstacles: &Obstacles,
    value: impl Fn(f32) -> f32,
) {
    let (site, tiling) = (Site::Face(axis), &obstacles.tiling);
    for body in &obstacles.bodies {
        // Between two solid cells the lower one's velocity holds, as on the GPU.
        for shift in [IVec3::ZERO, site.step()] {
            for (run, added) in
                [place.beside(axis, 0), place].into_iter().flat_map(|it| body.runs_in(it))
            {
                let first = run.first + shift;
                let faces = Block { low: first, high: first + IVec3::new(run.length, 1, 1) }
                    .within(place.block());
                let faces = Run {
                    first: faces.low,
                    length: if faces.is_empty() { 0 } else { faces.size().x },
                };
                faces.cells().for_each(|face| {
                    let velocity =
                        body.motion.transform_point3(face.as_vec3() + site.offset()) + added;
                    patch[patch_offset(face)] = value(velocity[axis]);
                });
            }
        }
    }
    for side in (0..2).filter(|&side| !tiling.open[axis][side]) {
        let wall = tiling.bounds.layer(axis, [tiling.bounds.low, tiling.bounds.high][side][axis]);
        patch.clear(wall.within(place.block()));
    }
}

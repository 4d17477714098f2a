//! The scene's own forces, and their shadows, a patch at a time.

use std::borrow::Cow;

use glam::Vec3;

use crate::channel::Channel;
use crate::expr::{NonFinite, PointInput, Row};
use crate::force::distance_to_collider;
use crate::grid::arena::PatchBox;
use crate::grid::block::{Block, PATCH_SIDE, Place};
use crate::grid::dense::Site;
use crate::scene::physics::{Domain, Shadow};
use crate::solver::SolverError;
use crate::solver::fields::{Fields, positions};
use crate::solver::mask::CellMask;
use crate::solver::sources::{DENSE_SMOKE, ForceField, Obstacles};

pub(super) struct FieldForces<'a> {
    domain: &'a Domain,
    fields: &'a Fields,
    forces: &'a [ForceField],
    obstacles: &'a Obstacles,
    /// Only if some force is shadowed by smoke.
    dense_smoke: Option<CellMask>,
}

impl<'a> FieldForces<'a> {
    pub(super) fn new(
        domain: &'a Domain,
        fields: &'a Fields,
        obstacles: &'a Obstacles,
        forces: &'a [ForceField],
    ) -> Self {
        let dense_smoke = forces.iter().any(|force| force.smoke_shadow.is_some()).then(|| {
            let bits = |row: &[f32]| {
                row.iter().rev().fold(0, |bits, &it| bits << 1 | u16::from(it >= DENSE_SMOKE))
            };
            let patches = fields[Channel::Density].map(|place, patch| {
                let rows = patch.as_chunks::<{ PATCH_SIDE as usize }>().0;
                (place, Box::new(std::array::from_fn(|row| bits(&rows[row]))))
            });
            CellMask::of_patches(domain.bounds, patches)
        });
        Self { domain, fields, forces, obstacles, dense_smoke }
    }

    /// Adds their accelerations to one patch for each axis.
    pub(super) fn add_to_patch(
        &self,
        place: Place,
        sums: &mut [PatchBox],
    ) -> Result<(), SolverError> {
        if self.forces.is_empty() {
            return Ok(());
        }
        let (fields, cells) = (self.fields, self.fields.tiling.cells(place));
        let (width, count) = (cells.size().x, cells.count() as usize);
        let reads = |input| self.forces.iter().any(|force| force.reads(input));
        let mut velocity = [(); 3].map(|()| Vec::new());
        if reads(PointInput::Velocity) {
            let flow = fields.flow_in(place)?;
            for (axis, centered) in velocity.iter_mut().enumerate() {
                centered.reserve(count);
                for first in cells.row_starts() {
                    centered.extend(
                        flow.faces(axis, first, width).map(|[low, high]| 0.5 * (low + high)),
                    );
                }
            }
        }
        let air: [Cow<[f32]>; 4] =
            Channel::READABLE.map(|channel| match fields.scalar_patch(channel, place) {
                patch if count == patch.len() => patch[..].into(),
                patch => Vec::from_iter(cells.row_starts().map(|it| patch.row(it, width)))
                    .concat()
                    .into(),
            });
        let position = positions(self.domain, cells, Site::Center);
        let row = Row {
            position: position.each_ref().map(Vec::as_slice),
            velocity: velocity.each_ref().map(Vec::as_slice),
            air: air.each_ref().map(AsRef::as_ref),
            ..Row::default()
        };
        let mut pull = [(); 3].map(|()| vec![0.0; count]);
        for force in self.forces {
            force.acceleration.evaluate_row(&row, pull.each_mut().map(Vec::as_mut_slice))?;
            self.shade(force, &row, cells, &mut pull)?;
            for (patch, pull) in sums.iter_mut().zip(&pull) {
                for (first, pull) in cells.row_starts().zip(pull.chunks(width as usize)) {
                    patch
                        .row_mut(first, width)
                        .iter_mut()
                        .zip(pull)
                        .for_each(|(sum, pull)| *sum += pull);
                }
            }
        }
        Ok(())
    }

    /// Weakens the pull on some cells where the nearest obstacle upstream is within its shadow's distance.
    fn shade(
        &self,
        force: &ForceField,
        row: &Row,
        cells: Block,
        pull: &mut [Vec<f32>; 3],
    ) -> Result<(), NonFinite> {
        let casters = [
            (&force.collider_shadow, Some(&self.obstacles.solid)),
            (&force.smoke_shadow, self.dense_smoke.as_ref()),
        ];
        let mut shadows = Vec::new();
        for (is_of_colliders, caster) in [true, false].into_iter().zip(casters) {
            if let (Some(Shadow { distance, effect }), Some(mask)) = caster {
                let [mut distances, mut effects] = [(); 2].map(|()| vec![0.0; pull[0].len()]);
                distance.evaluate_row(row, [&mut distances])?;
                effect.evaluate_row(row, [&mut effects])?;
                // Without a box, the colliders that are far from the smoke have no cells.
                let mask = Some(mask).filter(|_| self.domain.is_box() || !is_of_colliders);
                shadows.push((mask, distances, effects));
            }
        }
        for (x, cell) in cells.indices().enumerate().take_while(|_| !shadows.is_empty()) {
            let Some(upstream) = (-Vec3::new(pull[0][x], pull[1][x], pull[2][x])).try_normalize()
            else {
                continue;
            };
            let hits = shadows.iter().filter_map(|(mask, distances, effects)| {
                let size = self.domain.cell_size;
                let distance = match mask {
                    Some(mask) => mask.distance_along(cell, upstream, distances[x] / size)? * size,
                    None => distance_to_collider(
                        &self.obstacles.shapes,
                        self.domain.cell_center(cell),
                        upstream,
                        distances[x],
                    )?,
                };
                Some((distance, effects[x]))
            });
            if let Some((_, effect)) = hits.min_by(|one, other| one.0.total_cmp(&other.0)) {
                pull.iter_mut().for_each(|component| component[x] *= 1.0 - effect);
            }
        }
        Ok(())
    }
}

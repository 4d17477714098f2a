//! The scene's own forces, and their shadows, a row at a time.

use glam::{IVec3, Vec3};

use super::slabs::map_planes;
use crate::channel::Channel;
use crate::expr::{Field, NonFinite, PointInput, Row};
use crate::grid::dense::{Site, indices};
use crate::scene::physics::{Domain, Shadow};
use crate::solver::fields::{Fields, RowPositions};
use crate::solver::mask::CellMask;
use crate::solver::sources::{DENSE_SMOKE, ForceField};

pub(super) struct FieldForces<'a> {
    domain: &'a Domain,
    fields: &'a Fields,
    forces: &'a [ForceField],
    solid: &'a CellMask,
    /// Only if some force is shadowed by smoke.
    dense_smoke: Option<CellMask>,
    reads_velocity: bool,
}

impl<'a> FieldForces<'a> {
    pub(super) fn new(
        domain: &'a Domain,
        fields: &'a Fields,
        solid: &'a CellMask,
        forces: &'a [ForceField],
    ) -> Self {
        let dense_smoke = forces.iter().any(|force| force.smoke_shadow.is_some()).then(|| {
            let mut mask = CellMask::empty(fields.layout.cells);
            let density = &fields[Channel::Density];
            indices(IVec3::ZERO, fields.layout.cells)
                .filter(|&cell| density.at(cell) >= DENSE_SMOKE)
                .for_each(|cell| mask.insert(cell));
            mask
        });
        let reads_velocity = forces.iter().any(|force| {
            let shadows = force.collider_shadow.iter().chain(&force.smoke_shadow);
            let mut parts = shadows
                .flat_map(|shadow| [&shadow.distance, &shadow.effect])
                .chain([&force.acceleration]);
            parts.any(|field: &Field| field.reads(PointInput::Velocity))
        });
        Self { domain, fields, forces, solid, dense_smoke, reads_velocity }
    }

    /// Adds their accelerations to one plane for each axis.
    pub(super) fn add_to_plane(&self, z: i32, planes: &mut [&mut [f32]]) -> Result<(), NonFinite> {
        if self.forces.is_empty() {
            return Ok(());
        }
        let (fields, layout) = (self.fields, self.fields.layout);
        let width = layout.cells.x as usize;
        let mut positions = RowPositions::new(self.domain, Site::Center);
        let [mut velocity, mut pull] = [(); 2].map(|()| [(); 3].map(|()| vec![0.0; width]));
        let clean = vec![0.0; width];
        for y in 0..layout.cells.y {
            let first = layout.index(IVec3::new(0, y, z));
            for (axis, centered) in velocity.iter_mut().enumerate().filter(|_| self.reads_velocity)
            {
                let faces = &fields.velocity[axis][first..];
                for ((centered, low), high) in
                    centered.iter_mut().zip(faces).zip(&faces[layout.stride(axis)..])
                {
                    *centered = 0.5 * (low + high);
                }
            }
            let row = Row {
                position: positions.of(y, z),
                velocity: velocity.each_ref().map(Vec::as_slice),
                air: Channel::READABLE.map(|channel| {
                    fields.scalars.get(&channel).map_or(&clean[..], |grid| &grid[first..][..width])
                }),
                ..Row::default()
            };
            for force in self.forces {
                force.acceleration.evaluate_row(&row, pull.each_mut().map(Vec::as_mut_slice))?;
                self.shade(force, &row, IVec3::new(0, y, z), &mut pull)?;
                for (plane, pull) in planes.iter_mut().zip(&pull) {
                    let sums = &mut plane[layout.row_start(y)..][..width];
                    sums.iter_mut().zip(pull).for_each(|(sum, pull)| *sum += pull);
                }
            }
        }
        Ok(())
    }

    /// Weakens a row's pull where the nearest obstacle upstream is within its shadow's distance.
    fn shade(
        &self,
        force: &ForceField,
        row: &Row,
        first: IVec3,
        pull: &mut [Vec<f32>; 3],
    ) -> Result<(), NonFinite> {
        let casters = [
            (&force.collider_shadow, Some(self.solid)),
            (&force.smoke_shadow, self.dense_smoke.as_ref()),
        ];
        let mut shadows = Vec::new();
        for caster in casters {
            if let (Some(Shadow { distance, effect }), Some(mask)) = caster {
                let [mut distances, mut effects] = [(); 2].map(|()| vec![0.0; pull[0].len()]);
                distance.evaluate_row(row, [&mut distances])?;
                effect.evaluate_row(row, [&mut effects])?;
                shadows.push((mask, distances, effects));
            }
        }
        for x in (0..pull[0].len()).take_while(|_| !shadows.is_empty()) {
            let Some(upstream) = (-Vec3::new(pull[0][x], pull[1][x], pull[2][x])).try_normalize()
            else {
                continue;
            };
            let hits = shadows.iter().filter_map(|(mask, distances, effects)| {
                let reach = distances[x] / self.domain.cell_size;
                Some((mask.distance_along(first.with_x(x as i32), upstream, reach)?, effects[x]))
            });
            if let Some((_, effect)) = hits.min_by(|one, other| one.0.total_cmp(&other.0)) {
                pull.iter_mut().for_each(|component| component[x] *= 1.0 - effect);
            }
        }
        Ok(())
    }
}

/// The sum of some forces at every cell's centre, by axis and without padding.
pub(in crate::solver) fn accelerations(
    domain: &Domain,
    fields: &Fields,
    solid: &CellMask,
    forces: &[ForceField],
) -> Result<Vec<Vec<f32>>, crate::solver::SolverError> {
    let forces = FieldForces::new(domain, fields, solid, forces);
    let layout = fields.layout;
    let mut sums = Fields::new(domain.cells, &[])?.velocity;
    let outcomes =
        map_planes(&mut sums, layout, layout.cells.z, |z, planes| forces.add_to_plane(z, planes));
    outcomes.into_iter().collect::<Result<(), _>>()?;
    Ok(sums.iter().map(|sum| sum.to_packed(Site::Center)).collect())
}

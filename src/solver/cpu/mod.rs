//! The stages of the step on the CPU's cores, eight cells at a time.

mod adoption;
mod advect;
mod advect_rows;
mod budgets;
mod burn;
mod conjugate;
mod detail;
mod force_fields;
mod forces;
mod guard;
mod inflow;
mod lanes;
mod laplacian;
mod multigrid;
mod project;
mod reach;
mod rooms;
mod sample;
mod slabs;
mod speeds;
mod stamps;
mod sums;
mod viscosity;

#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Instant;

use fearless_simd::Level;
use glam::Vec3;
use rayon::prelude::*;

pub(super) use detail::Detail;
pub(crate) use detail::DetailWork;
use force_fields::FieldForces;
pub(super) use force_fields::accelerations;
use forces::Push;
use multigrid::Multigrid;
use project::Target;
use reach::Reach;
use slabs::Workspace;
pub(super) use sums::plane_sums;

use super::SolverError;
use super::backend::{ADVECT, Backend, FORCES, PROJECT, Projection, Solve, Stages, Total};
use super::combustion::Reaction;
use super::fields::Fields;
use super::sources::{Forces, Obstacles, OutsideAir, Span, Stamp};
use crate::channel::Channel;
use crate::expr::Field;
use crate::grid::dense::{Beyond, DenseGrid, Layout, Site};
use crate::scene::physics::{Advection, Domain};

pub(super) struct Cpu {
    level: Level,
    domain: Domain,
    fields: Fields,
    /// Every stage may leave anything finite in these.
    scratch: [DenseGrid; 6],
    /// Made when it is first needed. Its ghosts are filled.
    blended: Option<[DenseGrid; 3]>,
    /// Of the batch that is being carried.
    reach: Reach,
    obstacles: Arc<Obstacles>,
    multigrid: Multigrid,
    /// The solids have changed since the multigrid was set up.
    is_multigrid_stale: bool,
    force_workspace: Workspace,
    /// Known while the velocity is unchanged, and then its ghosts are filled too.
    top_speeds: Option<Vec3>,
    stages: Stages,
}

/// Velocity, pressure and the scalars, six scratch grids, and about two more for multigrid and the
/// slabs' work space. Reflection keeps a second flow.
pub(super) fn bytes_needed(layout: Layout, scalars: usize, advection: Advection) -> u64 {
    let grids = 4 + scalars as u64 + 6 + 2 + 3 * u64::from(advection == Advection::Reflection);
    (layout.len() as u64).saturating_mul(grids * size_of::<f32>() as u64)
}

impl Cpu {
    pub(super) fn new(domain: Domain, fields: Fields, level: Level) -> Result<Self, SolverError> {
        let layout = fields.layout;
        let grid = || DenseGrid::new(layout);
        let obstacles = Arc::new(Obstacles::new(&domain, &[], &[], 1.0));
        Ok(Self {
            level,
            domain,
            fields,
            scratch: [grid()?, grid()?, grid()?, grid()?, grid()?, grid()?],
            multigrid: Multigrid::new(level, &obstacles.solid, domain.open)?,
            blended: None,
            is_multigrid_stale: false,
            reach: Reach::Everywhere,
            obstacles,
            force_workspace: forces::workspace(layout)?,
            top_speeds: None,
            stages: Stages::default(),
        })
    }

    /// Runs some work, and adds its time to one of the totals.
    fn timed<T>(&mut self, total: Total, run: impl FnOnce(&mut Self) -> T) -> T {
        let start = Instant::now();
        let outcome = run(self);
        *total(&mut self.stages) += start.elapsed().as_secs_f64();
        outcome
    }

    /// The same for work that changes the velocity.
    fn stage<T>(&mut self, total: Total, run: impl FnOnce(&mut Self) -> T) -> T {
        let outcome = self.timed(total, run);
        self.top_speeds = None;
        outcome
    }

    fn speeds(&mut self) -> Vec3 {
        *(self.top_speeds)
            .get_or_insert_with(|| speeds::top_speeds(self.level, &mut self.fields.velocity))
    }

    fn update_multigrid(&mut self) {
        if std::mem::take(&mut self.is_multigrid_stale) {
            self.multigrid.set_solids(&self.obstacles.solid, self.domain.open);
        }
    }

    fn push(&mut self, forces: &Forces, dt: f32) -> Result<(), SolverError> {
        for (axis, velocity) in self.fields.velocity.iter_mut().enumerate() {
            velocity.fill_ghosts(Site::Face(axis), Beyond::NEAREST);
        }
        let Self { level, domain, fields, obstacles, force_workspace, scratch, .. } = self;
        let field_forces = FieldForces::new(domain, fields, &obstacles.solid, &forces.fields);
        let push = Push { level: *level, fields, forces, field_forces, dt };
        push.apply(force_workspace, &mut scratch[..3])?;
        fields.velocity.swap_with_slice(&mut scratch[..3]);
        Ok(())
    }
}

impl Backend for Cpu {
    fn set_velocity(&mut self, velocity: &Field) -> Result<(), SolverError> {
        Ok(self.stage(FORCES, |cpu| cpu.fields.set_velocity(&cpu.domain, velocity))?)
    }

    fn blend_flow(&mut self, [own, earlier]: [f32; 2]) -> Result<(), SolverError> {
        let grid = || DenseGrid::new(self.fields.layout);
        let mut blended = match self.blended.take() {
            Some(blended) => blended,
            None => [grid()?, grid()?, grid()?],
        };
        self.timed(ADVECT, |cpu| {
            cpu.speeds();
            let length = cpu.fields.layout.plane;
            for (blended, velocity) in blended.iter_mut().zip(&cpu.fields.velocity) {
                let planes = blended.par_chunks_mut(length).zip(velocity.par_chunks(length));
                planes.with_min_len(8).for_each(|(blended, velocity)| {
                    let samples = blended.iter_mut().zip(velocity);
                    samples.for_each(|(blend, speed)| *blend = own * speed + earlier * *blend);
                });
            }
        });
        self.blended = Some(blended);
        Ok(())
    }

    fn push_by_pressure(&mut self, dt: f32) -> Result<(), SolverError> {
        self.stage(PROJECT, |Self { level, multigrid, fields, domain, .. }| {
            project::push_by_pressure(*level, multigrid.laplacian(), fields, dt / domain.cell_size);
        });
        Ok(())
    }

    fn admit(&mut self, outside: &Arc<OutsideAir>, dt: f32) -> Result<(), SolverError> {
        self.stage(ADVECT, |Self { fields, domain, .. }| {
            for side in &outside.sides {
                inflow::admit(&mut fields.velocity, side, dt / domain.cell_size);
            }
        });
        Ok(())
    }

    fn place_colliders(&mut self, obstacles: &Arc<Obstacles>) -> Result<(), SolverError> {
        self.is_multigrid_stale |=
            !Arc::ptr_eq(obstacles, &self.obstacles) && obstacles.solid != self.obstacles.solid;
        self.obstacles = Arc::clone(obstacles);
        Ok(())
    }

    fn emit(&mut self, stamps: &[(Arc<Stamp>, f32)]) -> Result<(), SolverError> {
        for (stamp, seconds) in stamps {
            self.stage(FORCES, |cpu| stamps::emit(&mut cpu.fields, stamp, *seconds));
        }
        Ok(())
    }

    fn dilute_fuel(&mut self, dt: f32) -> Result<(), SolverError> {
        self.timed(ADVECT, |cpu| burn::dilute(&mut cpu.fields, dt / cpu.domain.cell_size));
        Ok(())
    }

    fn burn(&mut self, reaction: &Reaction, reports: bool) -> Result<Vec<Span>, SolverError> {
        Ok(self.timed(FORCES, |Self { level, fields, domain, .. }| {
            burn::spread(fields, reaction.front(domain.cell_size));
            burn::burn(*level, fields, reaction, reports)
        }))
    }

    fn add_forces(&mut self, forces: &Forces, dt: f32) -> Result<(), SolverError> {
        self.stage(FORCES, |cpu| cpu.push(forces, dt))
    }

    fn clear_solids(&mut self) -> Result<(), SolverError> {
        self.timed(FORCES, |Self { fields, obstacles, .. }| {
            fields.scalars.values_mut().for_each(|grid| stamps::clear_solids(grid, obstacles));
        });
        Ok(())
    }

    fn hold_boundaries(&mut self) -> Result<(), SolverError> {
        let hold = |cpu: &mut Self| {
            for (axis, velocity) in cpu.fields.velocity.iter_mut().enumerate() {
                stamps::hold_faces(velocity, axis, &cpu.domain, &cpu.obstacles, |body, face| {
                    body.motion.transform_point3(face)[axis]
                });
            }
        };
        self.stage(FORCES, hold);
        Ok(())
    }

    fn diffuse(&mut self, spread: f32) -> Result<(), SolverError> {
        let diffuse = |cpu: &mut Self| {
            let is_free = &mut cpu.scratch[0];
            for (axis, velocity) in cpu.fields.velocity.iter_mut().enumerate() {
                is_free.fill(1.0);
                stamps::hold_faces(is_free, axis, &cpu.domain, &cpu.obstacles, |_, _| 0.0);
                viscosity::diffuse(velocity, Site::Face(axis), is_free, spread);
            }
        };
        self.stage(FORCES, diffuse);
        Ok(())
    }

    fn project(&mut self, projection: &Projection) -> Result<Solve, SolverError> {
        let project = |cpu: &mut Self| {
            cpu.update_multigrid();
            let Self { level, multigrid, fields, scratch, obstacles, domain, .. } = cpu;
            project::project(
                *level,
                multigrid,
                fields,
                scratch,
                obstacles,
                domain.cell_size,
                projection,
            )
        };
        Ok(self.stage(PROJECT, project))
    }

    fn largest_divergence(&mut self) -> Result<f32, SolverError> {
        self.update_multigrid();
        let cell_size = self.domain.cell_size;
        let none = Target { layers: &[], cell_size };
        Ok(project::largest_excess(self.level, self.multigrid.laplacian(), &self.fields, none)
            / cell_size)
    }

    fn top_speeds(&mut self) -> Result<Vec3, SolverError> {
        Ok(self.timed(ADVECT, Self::speeds))
    }

    fn fields(&mut self, _: &[Channel]) -> Result<&Fields, SolverError> {
        self.speeds();
        Ok(&self.fields)
    }

    fn forget_pressure(&mut self) -> Result<(), SolverError> {
        self.fields.pressure.fill(0.0);
        Ok(())
    }

    fn stages(&self) -> Stages {
        self.stages
    }
}

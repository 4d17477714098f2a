//! The stages of the step on the CPU: a patch to a task, and eight cells at a time.

mod advect;
mod batch;
mod budgets;
mod burn;
mod detail;
mod force_fields;
mod forces;
mod guard;
mod inflow;
mod lanes;
mod near;
mod prefetch;
mod pressure;
mod retile;
mod rooms;
mod sample;
mod speeds;
mod stamps;
mod sums;
mod tracer;
mod traces;
mod viscosity;
mod voxels;

#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Instant;

use fearless_simd::Level;
use glam::Vec3;

use batch::Batch;
pub(super) use detail::Detail;
pub(crate) use detail::DetailWork;
use force_fields::FieldForces;
use forces::Push;
pub(super) use forces::accelerations;
use pressure::{Multigrid, Pressure};
pub(super) use speeds::Speeds;
pub(super) use sums::{Sums, flow_sums, smoke_sums};
use voxels::Voxels;

use super::SolverError;
use super::advection::Flow;
use super::backend::{Backend, Projection, Solve, Stages, Total};
use super::combustion::Reaction;
use super::fields::Fields;
use super::sources::{Forces, Obstacles, OutsideAir, Span, Stamp};
use crate::channel::Channel;
use crate::expr::Field;
use crate::grid::dense::Site;
use crate::grid::patches::{Patch, Patches};
use crate::grid::tiling::Tiling;
use crate::scene::physics::{Advection, Domain};
use crate::tasks::Graph;

pub(super) struct Cpu {
    level: Level,
    domain: Domain,
    fields: Fields,
    /// Known while the velocity is unchanged.
    speeds: Option<Arc<Speeds>>,
    /// The second flow, and its speeds once they are known.
    blended: ([Patches; 3], Option<Arc<Speeds>>),
    batch: Batch,
    obstacles: Arc<Obstacles>,
    /// That of the last projection.
    multigrid: Option<Multigrid>,
    /// The solids or the patches have changed since.
    is_multigrid_stale: bool,
    stages: Stages,
    /// Each stage's tasks, if they are being counted.
    graphs: Stages<Graph>,
}

/// For each patch of air: the velocity, the pressure, the scalars, and the most that any stage takes
/// beside them. `faces` is the patches that a component of the velocity has for each.
pub(super) fn bytes_per_patch(faces: f64, scalars: usize, advection: Advection) -> f64 {
    /// Conjugate gradients' five, and the coarse levels' and the equation's.
    const SOLVE: f64 = 5.7;
    let (flows, carried): (f64, f64) = match advection {
        Advection::SemiLagrangian => (3.0, 3.0),
        Advection::MacCormack => (3.0, 9.0),
        Advection::Reflection => (6.0, 9.0),
    };
    (flows * faces + 1.0 + scalars as f64 + SOLVE.max(carried * faces)) * size_of::<Patch>() as f64
}

impl Cpu {
    pub(super) fn new(domain: Domain, fields: Fields, level: Level) -> Self {
        Self {
            level,
            domain,
            obstacles: Arc::new(Obstacles::at_rest(&domain, Arc::clone(&fields.tiling), &[])),
            fields,
            speeds: None,
            blended: Default::default(),
            batch: Batch::default(),
            multigrid: None,
            is_multigrid_stale: true,
            stages: Stages::default(),
            graphs: Stages::default(),
        }
    }

    /// Runs some work, and adds its time to one of the totals.
    fn timed<T>(&mut self, total: Total, run: impl FnOnce(&mut Self) -> T) -> T {
        let (start, mut graph) = (Instant::now(), std::mem::take(self.graphs.of(total)));
        let outcome = graph.record_if_counting(|| run(self));
        *self.graphs.of(total) = graph;
        *self.stages.of(total) += start.elapsed().as_secs_f64();
        outcome
    }

    /// The same for work that changes the velocity.
    fn stage<T>(&mut self, total: Total, run: impl FnOnce(&mut Self) -> T) -> T {
        let outcome = self.timed(total, run);
        self.speeds = None;
        outcome
    }

    fn find_speeds(&mut self, flow: Flow) -> &Arc<Speeds> {
        let (velocity, speeds) = match flow {
            Flow::Velocity => (&self.fields.velocity, &mut self.speeds),
            Flow::Blended => (&self.blended.0, &mut self.blended.1),
        };
        speeds.get_or_insert_with(|| Arc::new(Speeds::of(self.level, velocity)))
    }

    /// With the equation of the solids as they are, or else as the last projection had them.
    fn pressure(&mut self, is_current: bool) -> Pressure<'_> {
        if is_current && std::mem::take(&mut self.is_multigrid_stale) {
            self.multigrid = None;
        }
        let Self { level, domain, fields, obstacles, multigrid, .. } = self;
        let multigrid = multigrid
            .get_or_insert_with(|| Multigrid::new(*level, &fields.tiling, &obstacles.solid));
        Pressure {
            level: *level,
            cell_size: domain.cell_size,
            multigrid,
            fields,
            regions: &obstacles.regions,
        }
    }

    fn push(&mut self, forces: &Forces, dt: f32) -> Result<(), SolverError> {
        let Self { level, domain, fields, obstacles, .. } = self;
        let field_forces = FieldForces::new(domain, fields, obstacles, &forces.fields);
        let accelerations = Push { level: *level, fields, forces, field_forces }.accelerations()?;
        for (component, acceleration) in fields.velocity.iter_mut().enumerate().zip(&accelerations)
        {
            forces::push_faces(&fields.tiling, component, acceleration, dt)?;
        }
        Ok(())
    }
}

impl Backend for Cpu {
    fn retile(&mut self, tiling: &Arc<Tiling>, outside: &OutsideAir) -> Result<(), SolverError> {
        Ok(self.stage(Total::Forces, |Self { domain, fields, multigrid, .. }| {
            *multigrid = None;
            retile::retile(fields, tiling, (domain, outside))
        })?)
    }

    fn set_velocity(&mut self, velocity: &Field) -> Result<(), SolverError> {
        Ok(self.stage(Total::Forces, |cpu| cpu.fields.set_velocity(&cpu.domain, velocity))?)
    }

    fn blend_flow(&mut self, [own, earlier]: [f32; 2]) -> Result<(), SolverError> {
        self.timed(Total::Advect, |Self { fields, blended: (flow, speeds), .. }| {
            *speeds = None;
            for (axis, (blended, velocity)) in flow.iter_mut().zip(&fields.velocity).enumerate() {
                retile::refit(blended, &fields.tiling, Site::Face(axis));
                blended.change(|place, blended| {
                    let samples = blended.iter_mut().zip(velocity.patch(place).iter());
                    samples.for_each(|(blend, speed)| *blend = own * speed + earlier * *blend);
                });
            }
        });
        Ok(())
    }

    fn push_by_pressure(&mut self, dt: f32) -> Result<(), SolverError> {
        self.stage(Total::Project, |cpu| cpu.pressure(false).push_again(dt));
        Ok(())
    }

    fn admit(&mut self, outside: &Arc<OutsideAir>, dt: f32) -> Result<(), SolverError> {
        self.stage(Total::Advect, |Self { fields, domain, .. }| {
            inflow::admit(fields, (domain, outside), dt)
        })
    }

    fn place_colliders(&mut self, obstacles: &Arc<Obstacles>) -> Result<(), SolverError> {
        self.is_multigrid_stale |=
            !Arc::ptr_eq(obstacles, &self.obstacles) && obstacles.solid != self.obstacles.solid;
        self.obstacles = Arc::clone(obstacles);
        Ok(())
    }

    fn emit(&mut self, stamps: &[(Arc<Stamp>, f32)]) -> Result<(), SolverError> {
        for (stamp, seconds) in stamps {
            self.timed(Total::Forces, |cpu| stamps::emit(&mut cpu.fields, stamp, *seconds));
            self.speeds.take_if(|_| stamp.faces.iter().any(|faces| !faces.is_empty()));
        }
        Ok(())
    }

    fn dilute_fuel(&mut self, dt: f32) -> Result<(), SolverError> {
        Ok(self.timed(
            Total::Advect,
            |Self { fields: Fields { tiling, velocity, scalars, .. }, domain, .. }| {
                let fuel = scalars.get_mut(&Channel::Fuel).expect("there is fire");
                burn::dilute(Voxels { coarse: *domain, scale: 1 }, (tiling, velocity), dt, fuel)
            },
        )?)
    }

    fn burn(&mut self, reaction: &Reaction, reports: bool) -> Result<Vec<Span>, SolverError> {
        self.timed(Total::Forces, |Self { level, fields, domain, .. }| {
            burn::spread(domain.bounds, reaction.front(domain.cell_size), &mut fields.scalars)?;
            Ok(burn::burn(*level, reaction, &mut fields.scalars, reports))
        })
    }

    fn add_forces(&mut self, forces: &Forces, dt: f32) -> Result<(), SolverError> {
        self.stage(Total::Forces, |cpu| cpu.push(forces, dt))
    }

    fn clear_solids(&mut self) -> Result<(), SolverError> {
        self.timed(Total::Forces, |Self { fields, obstacles, .. }| {
            fields.scalars.values_mut().for_each(|grid| stamps::clear_solids(grid, obstacles));
        });
        Ok(())
    }

    fn hold_boundaries(&mut self) -> Result<(), SolverError> {
        self.stage(Total::Forces, |Self { fields, obstacles, .. }| {
            for (axis, velocity) in fields.velocity.iter_mut().enumerate() {
                velocity.change(|place, patch| {
                    stamps::hold_faces((place, patch), axis, obstacles, |speed| speed);
                });
            }
        });
        Ok(())
    }

    fn diffuse(&mut self, spread: f32) -> Result<(), SolverError> {
        self.stage(Total::Forces, |Self { fields, obstacles, .. }| {
            for (axis, velocity) in fields.velocity.iter_mut().enumerate() {
                viscosity::diffuse(velocity, axis, obstacles, spread);
            }
        });
        Ok(())
    }

    fn project(&mut self, projection: &Projection) -> Result<Solve, SolverError> {
        Ok(self.stage(Total::Project, |cpu| cpu.pressure(true).project(projection)))
    }

    fn largest_divergence(&mut self) -> Result<f32, SolverError> {
        Ok(self.pressure(true).largest_divergence())
    }

    fn top_speeds(&mut self) -> Result<Vec3, SolverError> {
        Ok(self.speeds()?.top)
    }

    fn speeds(&mut self) -> Result<Arc<Speeds>, SolverError> {
        Ok(self.timed(Total::Advect, |cpu| Arc::clone(cpu.find_speeds(Flow::Velocity))))
    }

    fn fields(&mut self, _: &[Channel]) -> Result<&Fields, SolverError> {
        Ok(&self.fields)
    }

    fn forget_pressure(&mut self) -> Result<(), SolverError> {
        self.fields.pressure.change(|_, patch| patch.fill(0.0));
        Ok(())
    }

    fn stages(&self) -> Stages {
        self.stages
    }

    fn graphs(&self) -> Stages<Graph> {
        self.graphs.clone()
    }
}

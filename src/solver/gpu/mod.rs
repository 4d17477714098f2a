//! The stages of the step as compute shaders. The fields stay on the device.

mod advect;
mod budgets;
mod burn;
mod colliders;
mod commands;
mod conjugate;
mod device;
mod emitters;
mod fields;
mod forces;
mod grid;
mod inflow;
mod kernels;
mod lists;
mod maxima;
mod multigrid;
mod pipelines;
mod project;
mod sealed;

#[cfg(test)]
mod tests;

use std::sync::Arc;

use glam::{IVec3, Vec3};
use wgpu::Buffer;

use budgets::Tallies;
use colliders::Colliders;
use commands::Commands;
use conjugate::Conjugate;
use device::Device;
use emitters::Stamps;
use fields::{DeviceFields, Mirror, fill_ghosts};
use grid::{Grid, merged};
use inflow::DeviceOutside;
use kernels::BLEND;
use maxima::Maxima;
use multigrid::{COARSE_WEIGHT_GRIDS, Multigrid};
use sealed::SealedAir;

use super::SolverError;
use super::backend::{Backend, Projection, Solve, Stages, Total};
use super::combustion::Reaction;
use super::dense_fields::DenseFields;
use super::fields::Fields;
use super::sources::{Forces, Obstacles, OutsideAir, Span, Stamp};
use crate::channel::Channel;
use crate::expr::Field;
use crate::grid::tiling::Tiling;
use crate::scene::physics::Domain;

pub(super) struct Gpu {
    commands: Commands,
    domain: Domain,
    grid: Grid,
    fields: DeviceFields,
    /// Every stage may leave anything finite in these.
    scratch: [Buffer; 6],
    /// These three are made when they are first needed. The flow has its ghosts filled.
    blended: Option<[Buffer; 3]>,
    tallies: Option<Tallies>,
    outside: Option<DeviceOutside>,
    mirror: Mirror,
    colliders: Colliders,
    sealed_air: Option<SealedAir>,
    stamps: Stamps,
    multigrid: Multigrid,
    /// The solids have changed since the multigrid was set up.
    is_multigrid_stale: bool,
    conjugate: Conjugate,
    maxima: Buffer,
    /// Known while the velocity is unchanged.
    top_speeds: Option<Vec3>,
}

impl Gpu {
    pub(super) fn new(domain: Domain, fields: DenseFields) -> Result<Self, SolverError> {
        Self::on(Device::shared()?, domain, fields)
    }

    fn on(device: Arc<Device>, domain: Domain, host: DenseFields) -> Result<Self, SolverError> {
        check_size(&device, &domain)?;
        let grid = Grid::new(&device, &domain, 1);
        let mut gpu = Self {
            domain,
            fields: DeviceFields::upload(&device, &host)?,
            scratch: [(); 6].map(|()| device.storage(grid.bytes())),
            blended: None,
            tallies: None,
            outside: None,
            is_multigrid_stale: true,
            mirror: Mirror::new(&device, &domain, host),
            colliders: Colliders::new(&device, &domain, grid.layout.cells),
            sealed_air: SealedAir::new(&device, &grid, &Obstacles::new(&domain, &[], &[], 1.0)),
            stamps: Stamps::default(),
            multigrid: Multigrid::new(&device, &domain),
            conjugate: Conjugate::new(&device, &grid),
            maxima: device.storage(size_of::<Maxima>()),
            top_speeds: None,
            grid,
            commands: Commands::new(device),
        };
        gpu.queue(Total::Project, Self::update_multigrid)?;
        Ok(gpu)
    }

    /// Runs a stage that may change any field. The device works on it while the host goes on.
    fn stage<T>(
        &mut self,
        stage: Total,
        run: impl FnOnce(&mut Self) -> Result<T, SolverError>,
    ) -> Result<T, SolverError> {
        self.commands.stage = stage;
        self.top_speeds = None;
        self.mirror.invalidate();
        let outcome = run(self)?;
        self.commands.submit();
        self.commands.device.check().map(|()| outcome)
    }

    /// A stage that needs no answer from the device.
    fn queue(&mut self, stage: Total, run: impl FnOnce(&mut Self)) -> Result<(), SolverError> {
        self.stage(stage, |gpu| {
            run(gpu);
            Ok(())
        })
    }
}

/// The largest buffer is a field, or in a very thin domain the first coarse level's weights.
fn largest_buffer(domain: &Domain) -> u64 {
    let samples = merged(domain, 1).len().max(COARSE_WEIGHT_GRIDS * merged(domain, 2).len());
    (samples * size_of::<f32>()) as u64
}

fn check_size(device: &Device, domain: &Domain) -> Result<(), SolverError> {
    let (needed, limit) = (largest_buffer(domain), device.largest_buffer());
    if needed <= limit {
        return Ok(());
    }
    let longest = merged(domain, 1).cells.max_element() as usize;
    let fits = |resolution: &usize| {
        let cells = domain.cells().map(|count| (count * resolution).div_ceil(longest));
        largest_buffer(&Domain::of_box(domain.origin, domain.cell_size, cells, domain.open))
            <= limit
    };
    Err(SolverError::Gpu(format!(
        "this domain needs buffers of {} MiB, and {} allows {} MiB; lower `domain.resolution` to \
         {} or less, or use `--backend cpu`",
        needed.div_ceil(1 << 20),
        device.name,
        limit >> 20,
        (1..longest).rev().find(fits).unwrap_or(1),
    )))
}

impl Backend for Gpu {
    fn retile(&mut self, _: &Arc<Tiling>, _: &OutsideAir) -> Result<(), SolverError> {
        Err(SolverError::Gpu(super::NEEDS_A_BOX.into()))
    }

    fn set_velocity(&mut self, velocity: &Field) -> Result<(), SolverError> {
        self.stage(Total::Forces, |gpu| gpu.design_flow(velocity))
    }

    fn blend_flow(&mut self, weights: [f32; 2]) -> Result<(), SolverError> {
        self.queue(Total::Advect, |Self { commands, grid, fields, blended, .. }| {
            let new = || [(); 3].map(|()| commands.device.storage(grid.bytes()));
            for (channel, blend) in
                Channel::VELOCITY.into_iter().zip(&*blended.get_or_insert_with(new))
            {
                let launch =
                    commands.launch(&BLEND, grid).given(weights).reading([&fields[channel]]);
                launch.writing([blend]).over_samples(IVec3::ONE);
                fill_ghosts(commands, grid, blend, channel.site());
            }
        })
    }

    fn push_by_pressure(&mut self, dt: f32) -> Result<(), SolverError> {
        self.queue(Total::Project, |gpu| gpu.push_again(dt))
    }

    fn admit(&mut self, air: &Arc<OutsideAir>, dt: f32) -> Result<(), SolverError> {
        self.queue(Total::Advect, |Self { commands, grid, fields, outside, domain, .. }| {
            outside.take_if(|kept| !Arc::ptr_eq(&kept.source, air));
            let outside =
                outside.get_or_insert_with(|| DeviceOutside::upload(&commands.device, air));
            outside.admit(commands, grid, fields, dt / domain.cell_size);
        })
    }

    fn place_colliders(&mut self, obstacles: &Arc<Obstacles>) -> Result<(), SolverError> {
        self.queue(
            Total::Project,
            |Self { commands, grid, colliders, sealed_air, is_multigrid_stale, .. }| {
                if colliders.place(&commands.device, grid.layout, obstacles) {
                    *is_multigrid_stale = true;
                    *sealed_air = SealedAir::new(&commands.device, grid, obstacles);
                }
            },
        )
    }

    fn emit(&mut self, stamps: &[(Arc<Stamp>, f32)]) -> Result<(), SolverError> {
        self.queue(Total::Forces, |gpu| {
            gpu.stamps.apply(&mut gpu.commands, &gpu.grid, &gpu.fields, stamps);
        })
    }

    fn dilute_fuel(&mut self, dt: f32) -> Result<(), SolverError> {
        self.queue(Total::Advect, |gpu| gpu.thin_fuel(dt))
    }

    fn burn(&mut self, reaction: &Reaction, reports: bool) -> Result<Vec<Span>, SolverError> {
        self.stage(Total::Forces, |gpu| gpu.react(reaction, reports))
    }

    fn add_forces(&mut self, forces: &Forces, dt: f32) -> Result<(), SolverError> {
        self.stage(Total::Forces, |gpu| gpu.push(forces, dt))
    }

    fn clear_solids(&mut self) -> Result<(), SolverError> {
        self.queue(Total::Forces, |Self { commands, grid, fields, colliders, .. }| {
            fields.scalars.values().for_each(|buffer| colliders.clear(commands, grid, buffer));
        })
    }

    fn hold_boundaries(&mut self) -> Result<(), SolverError> {
        self.queue(Total::Forces, |Self { commands, grid, fields, colliders, .. }| {
            for (axis, component) in fields.velocity.iter().enumerate() {
                colliders.hold(commands, grid, component, axis);
            }
        })
    }

    fn diffuse(&mut self, spread: f32) -> Result<(), SolverError> {
        self.queue(Total::Forces, |gpu| gpu.spread_momentum(spread))
    }

    fn project(&mut self, projection: &Projection) -> Result<Solve, SolverError> {
        self.stage(Total::Project, |gpu| gpu.remove_divergence(projection))
    }

    fn largest_divergence(&mut self) -> Result<f32, SolverError> {
        self.queue(Total::Project, Self::update_multigrid)?;
        Ok(self.stage(Total::Project, Self::survey_afresh)?.excess / self.domain.cell_size)
    }

    fn top_speeds(&mut self) -> Result<Vec3, SolverError> {
        match self.top_speeds {
            Some(speeds) => Ok(speeds),
            None => Ok(self.stage(Total::Advect, Self::survey_afresh)?.speeds),
        }
    }

    fn fields(&mut self, wanted: &[Channel]) -> Result<&Fields, SolverError> {
        self.mirror.refresh(&mut self.commands, &self.fields, wanted)
    }

    fn forget_pressure(&mut self) -> Result<(), SolverError> {
        self.queue(Total::Project, |gpu| gpu.commands.clear(&gpu.fields.pressure))
    }

    fn stages(&self) -> Stages {
        self.commands.stages
    }

    fn adapter(&self) -> Option<&str> {
        Some(&self.commands.device.name)
    }

    fn warnings(&self) -> Vec<String> {
        let Device { name, is_software, .. } = &*self.commands.device;
        Vec::from_iter(is_software.then(|| {
            format!(
                "{name} is a software adapter, not a GPU; `--backend cpu` is many times faster. If \
                 this machine has a GPU, install its Vulkan driver"
            )
        }))
    }
}

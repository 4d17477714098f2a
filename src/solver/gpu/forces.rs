//! What changes the velocity before the projection: forces, viscosity, or a designed flow.

use glam::IVec3;
use wgpu::{Buffer, BufferUsages};

use super::Gpu;
use super::device::Device;
use super::grid::groups;
use super::kernels::{ACCELERATE, DESIGN_FLOW, DIFFUSE, FORCE_FIELD, PUSH, SAMPLE_TILE, SPIN};
use super::maxima::Maxima;
use crate::channel::Channel;
use crate::expr::{Field, wgsl_library};
use crate::scene::physics::{Domain, Shadow};
use crate::solver::fields::Fields;
use crate::solver::sources::{ForceField, Forces};
use crate::solver::{SolverError, cpu};

impl Gpu {
    pub(super) fn push(&mut self, forces: &Forces, dt: f32) -> Result<(), SolverError> {
        let Self { commands, grid, fields, scratch: [acceleration @ .., spin, _, _], .. } = self;
        fields.fill_velocity_ghosts(commands, grid);
        if forces.vorticity != 0.0 {
            commands
                .launch(&SPIN, grid)
                .reading(&fields.velocity)
                .writing([&*spin])
                .over_samples(IVec3::ZERO);
        }
        (commands.launch(&ACCELERATE, grid).given([
            forces.buoyancy,
            forces.weight,
            forces.vorticity,
        ]))
        .reading(fields.velocity.iter().chain([
            &fields[Channel::Density],
            &fields[Channel::Temperature],
            spin,
        ]))
        .writing(&*acceleration)
        .over_samples(IVec3::ZERO);

        if !forces.fields.is_empty() {
            self.commands.clear(&self.maxima);
            forces.fields.iter().for_each(|force| self.add_force_field(force));
            if self.met_non_finite()? {
                let obstacles = self.colliders.placed(&self.domain);
                let fields = self.mirror.refresh(
                    &mut self.commands,
                    &self.fields,
                    &self.fields.channels(),
                )?;
                cpu::accelerations(&self.domain, fields, &obstacles, &forces.fields)?;
                return Err(only_on_the_gpu("a force"));
            }
        }

        (self.commands.launch(&PUSH, &self.grid).given([dt]))
            .reading(&self.scratch[..3])
            .writing(&self.fields.velocity)
            .over_samples(IVec3::ONE);
        Ok(())
    }

    /// Adds to the acceleration in the first three scratch grids.
    fn add_force_field(&mut self, force: &ForceField) {
        let Self { commands, grid, fields, scratch, colliders, maxima, domain, .. } = self;
        // A shadow that reaches no distance is none.
        let none = Shadow { distance: Field::scalar(0.0), effect: Field::scalar(0.0) };
        let shadows = [&force.collider_shadow, &force.smoke_shadow];
        let [collider, smoke] = shadows.map(|shadow| shadow.as_ref().unwrap_or(&none));
        let (functions, constants) = translate(
            &commands.device,
            &[
                ("pull", &force.acceleration),
                ("collider_distance", &collider.distance),
                ("collider_effect", &collider.effect),
                ("smoke_distance", &smoke.distance),
                ("smoke_effect", &smoke.effect),
            ],
        );
        let is_shadowed = shadows.iter().any(|shadow| shadow.is_some());
        let has_fire = fields.scalars.contains_key(&Channel::Fuel);
        let definitions = format!(
            "const IS_SHADOWED = {is_shadowed};\nconst HAS_FIRE = {has_fire};\n{functions}"
        );
        let fire = Channel::FIRE.map(|it| &fields[if has_fire { it } else { Channel::Density }]);
        (commands.launch(&FORCE_FIELD, grid).defining(&definitions).given(placement(domain)))
            .reading(&fields.velocity)
            .reading([
                &fields[Channel::Density],
                &fields[Channel::Temperature],
                &colliders.solids,
                &constants,
            ])
            .reading(fire)
            .writing(scratch[..3].iter().chain([&*maxima]))
            .over_samples(IVec3::ZERO);
    }

    pub(super) fn design_flow(&mut self, velocity: &Field) -> Result<(), SolverError> {
        let Self { commands, grid, fields, maxima, domain, .. } = self;
        commands.clear(maxima);
        for (axis, component) in fields.velocity.iter().enumerate() {
            let (functions, constants) =
                translate(&commands.device, &[("designed", &velocity.component(axis))]);
            (commands.launch(&DESIGN_FLOW, grid).defining(&functions))
                .given(placement(domain).into_iter().chain(IVec3::AXES[axis].as_vec3().to_array()))
                .reading([&constants])
                .writing([component, maxima])
                .over_samples(IVec3::ONE);
        }
        if self.met_non_finite()? {
            Fields::new(self.domain.tiling(), &[]).set_velocity(&self.domain, velocity)?;
            return Err(only_on_the_gpu("`solver.velocity`"));
        }
        Ok(())
    }

    /// If so, the caller evaluates the same on the host, whose error names the place and the cause.
    fn met_non_finite(&mut self) -> Result<bool, SolverError> {
        Ok(Maxima::from_words(&self.commands.read(&[&self.maxima])?).fault != 0)
    }

    pub(super) fn spread_momentum(&mut self, spread: f32) {
        let Self { commands, grid, fields, colliders, scratch: [is_held, follows, ..], .. } = self;
        for (own_axis, component) in fields.velocity.iter().enumerate() {
            colliders.mark_held(commands, grid, is_held, own_axis);
            let step = IVec3::AXES[own_axis];
            let IVec3 { x, y, z } = grid.layout.cells + step;
            for (axis, (across, up)) in [(y, z), (x, z), (x, y)].into_iter().enumerate() {
                (commands
                    .launch(&DIFFUSE, grid)
                    .given(step.as_vec3().to_array())
                    .given([axis as f32, spread]))
                .reading([&*is_held])
                .writing([component, follows])
                .over(groups(IVec3::new(across, up, 1), SAMPLE_TILE, 1));
            }
        }
    }
}

/// Fields as WGSL functions with these names, and the numbers that they read in this step.
fn translate(device: &Device, fields: &[(&str, &Field)]) -> (String, Buffer) {
    // A buffer cannot be empty, so the first number is a spare.
    let (mut functions, mut constants) = (wgsl_library(), vec![0.0]);
    for (name, field) in fields {
        let translated = field.wgsl(name, constants.len());
        functions += &translated.source;
        constants.extend(translated.constants);
    }
    (functions, device.upload(bytemuck::cast_slice::<f32, _>(&constants), BufferUsages::STORAGE))
}

/// The start of `Placement` in `expression.wgsl`.
fn placement(domain: &Domain) -> [f32; 4] {
    domain.cell_center(IVec3::ZERO).extend(domain.cell_size).to_array()
}

fn only_on_the_gpu(what: &str) -> SolverError {
    SolverError::Gpu(format!(
        "{what} is NaN or infinite on the GPU, though not on the CPU. It is probably at the edge \
         of a function's domain, where rounding decides: clamp that argument, or use \
         `--backend cpu`"
    ))
}

//! Advection: semi-Lagrangian, and MacCormack on top of it.

use wgpu::Buffer;

use super::Gpu;
use super::commands::Commands;
use super::fields::{DeviceFields, fill_ghosts};
use super::grid::Grid;
use super::kernels::{CORRECT, FETCH};
use crate::grid::Interpolation;
use crate::grid::dense::Site;
use crate::scene::physics::Advection;
use crate::solver::backend::Transport;

impl Gpu {
    pub(super) fn carry_everything(&mut self, transport: &Transport) {
        let Self { commands, grid, fields, scratch, colliders, domain, .. } = self;
        fields.fill_velocity_ghosts(commands, grid);
        let DeviceFields { velocity, scalars, .. } = fields;
        let [results @ .., spare, _, _] = scratch;
        let cells_per_speed = transport.dt / domain.cell_size;
        let flow =
            Flow { grid, velocity, solids: &colliders.solids, spare, transport, cells_per_speed };

        for (&channel, cargo) in scalars {
            let kept = transport.rates.kept(channel, transport.dt);
            fill_ghosts(commands, grid, cargo, Site::Center);
            flow.carry(commands, cargo, Site::Center, kept, &results[0]);
            std::mem::swap(cargo, &mut results[0]);
        }
        if transport.carries_velocity {
            for (axis, result) in results.iter().enumerate() {
                flow.carry(commands, &velocity[axis], Site::Face(axis), 1.0, result);
            }
            std::mem::swap(velocity, results);
        }
    }
}

/// One step's flow, and how things are carried along it.
struct Flow<'a> {
    grid: &'a Grid,
    /// With its ghosts filled.
    velocity: &'a [Buffer; 3],
    solids: &'a Buffer,
    spare: &'a Buffer,
    transport: &'a Transport,
    cells_per_speed: f32,
}

impl Flow<'_> {
    /// The cargo's ghosts are filled. Smoke keeps the share `kept` of itself.
    fn carry(
        &self,
        commands: &mut Commands,
        cargo: &Buffer,
        site: Site,
        kept: f32,
        result: &Buffer,
    ) {
        let Self { grid, velocity, solids, spare, transport, cells_per_speed } = *self;
        let [x, y, z] = site.step().to_array();
        let is_cubic = transport.interpolation == Interpolation::Cubic;
        let definitions =
            format!("const SITE = vec3i({x}, {y}, {z});\nconst IS_CUBIC = {is_cubic};");
        let is_maccormack = transport.scheme == Advection::MacCormack;
        let numbers = [cells_per_speed, kept, is_maccormack.into()];

        (commands.launch(&FETCH, grid).defining(&definitions).given(numbers))
            .reading(velocity.iter().chain([cargo, solids]))
            .writing(if is_maccormack { [spare, result] } else { [result, spare] })
            .over_samples(site.step());
        if is_maccormack {
            fill_ghosts(commands, grid, spare, site);
            (commands.launch(&CORRECT, grid).defining(&definitions).given(numbers))
                .reading(velocity.iter().chain([spare, cargo]))
                .writing([result])
                .over_samples(site.step());
        }
    }
}

//! The passes of advection.

use super::Gpu;
use super::fields::fill_ghosts;
use super::kernels::{CORRECT, FADE, FETCH};
use crate::channel::Channel;
use crate::grid::Interpolation;
use crate::grid::dense::Site;
use crate::solver::SolverError;
use crate::solver::advection::{BATCH, Carrier, Transport};
use crate::solver::backend::ADVECT;

/// The next values are in the first three scratch buffers. Between `carry` and `correct`, the other
/// three hold the traces' origins.
impl Carrier for Gpu {
    fn carry(&mut self, batch: &[Channel], transport: &Transport) -> Result<(), SolverError> {
        self.queue(ADVECT, |Self { commands, grid, fields, scratch, colliders, domain, .. }| {
            fields.fill_velocity_ghosts(commands, grid);
            let numbers = [transport.dt / domain.cell_size, transport.is_corrected.into()];
            for (index, &channel) in batch.iter().enumerate() {
                let (source, site) = (&fields[channel], channel.site());
                if site == Site::Center {
                    fill_ghosts(commands, grid, source, site);
                }
                (commands.launch(&FETCH, grid).defining(&definitions(site, transport)))
                    .given(numbers)
                    .reading(fields.velocity.iter().chain([source, &colliders.solids]))
                    .writing([&scratch[index], &scratch[BATCH + index]])
                    .over_samples(site.step());
            }
        })
    }

    fn correct(&mut self, batch: &[Channel], transport: &Transport) -> Result<(), SolverError> {
        self.queue(ADVECT, |Self { commands, grid, fields, scratch, domain, .. }| {
            let (next, corrected) = scratch.split_at_mut(BATCH);
            for (index, &channel) in batch.iter().enumerate() {
                let site = channel.site();
                fill_ghosts(commands, grid, &next[index], site);
                (commands.launch(&CORRECT, grid).defining(&definitions(site, transport)))
                    .given([transport.dt / domain.cell_size])
                    .reading(fields.velocity.iter().chain([&next[index], &fields[channel]]))
                    .writing([&corrected[index]])
                    .over_samples(site.step());
            }
            next.swap_with_slice(corrected);
        })
    }

    fn accept(&mut self, batch: &[Channel], kept: &[f32]) -> Result<(), SolverError> {
        self.queue(ADVECT, |Self { commands, grid, fields, scratch, .. }| {
            for ((&channel, next), &kept) in batch.iter().zip(scratch).zip(kept) {
                if channel.site() == Site::Center {
                    let launch = commands.launch(&FADE, grid).given([kept]).writing([&*next]);
                    launch.over_samples(Site::Center.step());
                }
                std::mem::swap(&mut fields[channel], next);
            }
        })
    }
}

/// What `trace.wgsl` needs to know when it is compiled.
pub(super) fn definitions(site: Site, transport: &Transport) -> String {
    let [x, y, z] = site.step().to_array();
    let is_cubic = transport.interpolation == Interpolation::Cubic;
    format!("const SITE = vec3i({x}, {y}, {z});\nconst IS_CUBIC = {is_cubic};")
}

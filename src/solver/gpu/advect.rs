//! The passes of advection.

use wgpu::Buffer;

use super::Gpu;
use super::budgets::{Tallies, add_shares};
use super::fields::{download, fill_clean_ghosts, fill_ghosts};
use super::kernels::{CORRECT, FADE, FETCH, REFILL};
use crate::channel::Channel;
use crate::grid::Interpolation;
use crate::grid::dense::Site;
use crate::solver::SolverError;
use crate::solver::advection::{BATCH, Carrier, Flow, Transport};
use crate::solver::backend::Total;
use crate::solver::conservation::{Budget, Nodes};

/// The next values are in the first three scratch buffers. Between `carry` and `correct`, the other
/// three hold the traces' origins.
impl Carrier for Gpu {
    fn carry(&mut self, batch: &[Channel], transport: &Transport) -> Result<(), SolverError> {
        self.queue(
            Total::Advect,
            |Self { commands, grid, fields, scratch, blended, colliders, domain, .. }| {
                let flow = flow(transport, &fields.velocity, blended);
                fields.fill_velocity_ghosts(commands, grid);
                let numbers = [transport.dt / domain.cell_size, transport.is_corrected.into()];
                for (index, &channel) in batch.iter().enumerate() {
                    let (source, site) = (&fields[channel], channel.site());
                    if site == Site::Center {
                        fill_clean_ghosts(commands, grid, source);
                    }
                    (commands.launch(&FETCH, grid).defining(&definitions(site, transport)))
                        .given(numbers)
                        .reading(flow.iter().chain([source, &colliders.solids_before]))
                        .writing([&scratch[index], &scratch[BATCH + index]])
                        .over_samples(site.step());
                }
            },
        )
    }

    fn correct(&mut self, batch: &[Channel], transport: &Transport) -> Result<(), SolverError> {
        self.queue(
            Total::Advect,
            |Self { commands, grid, fields, scratch, blended, domain, .. }| {
                let flow = flow(transport, &fields.velocity, blended);
                let (next, corrected) = scratch.split_at_mut(BATCH);
                for (index, &channel) in batch.iter().enumerate() {
                    let site = channel.site();
                    fill_ghosts(commands, grid, &next[index], site);
                    (commands.launch(&CORRECT, grid).defining(&definitions(site, transport)))
                        .given([transport.dt / domain.cell_size])
                        .reading(flow.iter().chain([&next[index], &fields[channel]]))
                        .writing([&corrected[index]])
                        .over_samples(site.step());
                }
                next.swap_with_slice(corrected);
            },
        )
    }

    fn follow_colliders(&mut self, batch: &[Channel]) -> Result<(), SolverError> {
        self.queue(Total::Advect, |Self { commands, grid, fields, scratch, colliders, .. }| {
            let Some(refills) = &colliders.refills else { return };
            for (&channel, next) in batch.iter().zip(&*scratch) {
                for (cells, groups) in &refills.0 {
                    let launch = commands.launch(&REFILL, grid).reading([cells, &fields[channel]]);
                    launch.writing([next]).over(*groups);
                }
                colliders.clear(commands, grid, next);
            }
        })
    }

    fn tally(
        &mut self,
        batch: &[Channel],
        transport: &Transport,
    ) -> Result<(Nodes, Vec<Vec<Budget>>), SolverError> {
        self.stage(Total::Advect, |gpu| {
            let Self {
                commands, grid, fields, scratch, colliders, tallies, mirror, domain, ..
            } = gpu;
            let nodes = Nodes::over(grid.layout.cells);
            let tallies = tallies.get_or_insert_with(|| Tallies::new(&commands.device, grid));
            let definitions = definitions(Site::Center, transport);
            let trace = (definitions.as_str(), transport.dt / domain.cell_size);
            let mut all = vec![vec![Budget::default(); nodes.len()]; batch.len()];
            for (index, (&channel, copy)) in batch.iter().zip(&mut all).enumerate() {
                let (scalar, solids) = ([&fields[channel], &scratch[index]], &colliders.solids);
                let budgets =
                    tallies.tally(commands, grid, trace, &fields.velocity, scalar, solids);
                commands.submit();
                let copy = bytemuck::cast_slice_mut(copy);
                download(&commands.device, budgets, &mirror.readable, copy)?;
            }
            Ok((nodes, all))
        })
    }

    fn restore(&mut self, _: &[Channel], shares: &[Vec<f32>]) -> Result<(), SolverError> {
        self.queue(Total::Advect, |Self { commands, grid, scratch, colliders, .. }| {
            for (index, shares) in shares.iter().enumerate() {
                let scalar = [&scratch[index], &scratch[BATCH + index]];
                add_shares(commands, grid, shares, scalar, &colliders.solids);
                scratch.swap(index, BATCH + index);
            }
        })
    }

    fn accept(&mut self, batch: &[Channel], kept: &[f32]) -> Result<(), SolverError> {
        self.queue(Total::Advect, |Self { commands, grid, fields, scratch, .. }| {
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

fn flow<'a>(
    transport: &Transport,
    velocity: &'a [Buffer; 3],
    blended: &'a Option<[Buffer; 3]>,
) -> &'a [Buffer; 3] {
    match transport.flow {
        Flow::Velocity => velocity,
        Flow::Blended => blended.as_ref().expect("a flow was blended"),
    }
}

/// What `trace.wgsl` needs to know when it is compiled.
fn definitions(site: Site, transport: &Transport) -> String {
    let [x, y, z] = site.step().to_array();
    let is_cubic = transport.interpolation == Interpolation::Cubic;
    format!("const SITE = vec3i({x}, {y}, {z});\nconst IS_CUBIC = {is_cubic};")
}

//! The sums and the correction of `conservation`. The nodes' shares are worked out on the host.

use glam::IVec3;
use wgpu::{Buffer, BufferUsages};

use super::Gpu;
use super::advect::definitions;
use super::device::Device;
use super::fields::download;
use super::grid::groups;
use super::kernels::{RESTORE, SAMPLE_TILE, TALLY_BLOCKS, TALLY_NODES};
use crate::channel::Channel;
use crate::grid::dense::Site;
use crate::solver::SolverError;
use crate::solver::advection::{BATCH, Transport};
use crate::solver::conservation::{Budget, Nodes};

/// The nodes in a block's window, as `nodes.wgsl` has it.
const WINDOW_NODES: usize = 64;

pub(super) struct Tallies {
    windows: Buffer,
    budgets: Buffer,
}

impl Tallies {
    fn new(device: &Device, counts: IVec3) -> Self {
        let blocks = (counts - 1).element_product() as usize;
        Self {
            windows: device.storage(blocks * WINDOW_NODES * size_of::<Budget>()),
            budgets: device.storage(counts.element_product() as usize * size_of::<Budget>()),
        }
    }
}

impl Gpu {
    pub(super) fn tally_budgets(
        &mut self,
        batch: &[Channel],
        transport: &Transport,
    ) -> Result<(Nodes, Vec<Vec<Budget>>), SolverError> {
        let Self { commands, grid, fields, scratch, colliders, tallies, mirror, domain, .. } = self;
        let (nodes, counts) = (Nodes::over(grid.layout.cells), Nodes::counts(grid.layout.cells));
        let Tallies { windows, budgets } =
            &*tallies.get_or_insert_with(|| Tallies::new(&commands.device, counts));
        let mut all = vec![vec![Budget::default(); nodes.len()]; batch.len()];
        for (index, (&channel, copy)) in batch.iter().zip(&mut all).enumerate() {
            (commands.launch(&TALLY_BLOCKS, grid).defining(&definitions(Site::Center, transport)))
                .given([transport.dt / domain.cell_size])
                .reading(&fields.velocity)
                .reading([&fields[channel], &scratch[index], &colliders.solids])
                .writing([windows])
                .over((counts - 1).as_uvec3());
            let launch = commands.launch(&TALLY_NODES, grid).reading([windows]).writing([budgets]);
            launch.over(groups(counts, SAMPLE_TILE, 1));
            commands.submit();
            download(&commands.device, budgets, &mirror.readable, bytemuck::cast_slice_mut(copy))?;
        }
        Ok((nodes, all))
    }

    pub(super) fn add_shares(&mut self, shares: &[Vec<f32>]) {
        let Self { commands, grid, scratch, colliders, .. } = self;
        for (index, shares) in shares.iter().enumerate() {
            let shares =
                commands.device.upload(bytemuck::cast_slice(shares), BufferUsages::STORAGE);
            (commands.launch(&RESTORE, grid).reading([
                &shares,
                &scratch[index],
                &colliders.solids,
            ]))
            .writing([&scratch[BATCH + index]])
            .over_samples(Site::Center.step());
            scratch.swap(index, BATCH + index);
        }
    }
}

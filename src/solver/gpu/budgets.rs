//! The sums and the correction of `conservation`. The nodes' shares are worked out on the host.

use wgpu::{Buffer, BufferUsages};

use super::commands::Commands;
use super::device::Device;
use super::grid::{Grid, groups};
use super::kernels::{RESTORE, SAMPLE_TILE, TALLY_BLOCKS, TALLY_NODES};
use crate::grid::dense::Site;
use crate::solver::conservation::{Budget, Nodes};

/// The nodes in a block's window, as `nodes.wgsl` has it.
const WINDOW_NODES: usize = 64;

pub(super) struct Tallies {
    windows: Buffer,
    budgets: Buffer,
}

impl Tallies {
    pub(super) fn new(device: &Device, grid: &Grid) -> Self {
        let counts = Nodes::counts(grid.layout.cells);
        let blocks = (counts - 1).element_product() as usize;
        Self {
            windows: device.storage(blocks * WINDOW_NODES * size_of::<Budget>()),
            budgets: device.storage(counts.element_product() as usize * size_of::<Budget>()),
        }
    }

    /// Gives a buffer with each node's [`Budget`], for a scalar before and after its advection.
    pub(super) fn tally(
        &self,
        commands: &mut Commands,
        grid: &Grid,
        (definitions, cells_per_speed): (&str, f32),
        velocity: &[Buffer; 3],
        [before, after]: [&Buffer; 2],
        solids: &Buffer,
    ) -> &Buffer {
        let (Self { windows, budgets }, counts) = (self, Nodes::counts(grid.layout.cells));
        (commands.launch(&TALLY_BLOCKS, grid).defining(definitions))
            .given([cells_per_speed])
            .reading(velocity)
            .reading([before, after, solids])
            .writing([windows])
            .over((counts - 1).as_uvec3());
        let launch = commands.launch(&TALLY_NODES, grid).reading([windows]).writing([budgets]);
        launch.over(groups(counts, SAMPLE_TILE, 1));
        budgets
    }
}

/// Writes into `restored` an advected scalar plus its nodes' shares of each cell's room.
pub(super) fn add_shares(
    commands: &mut Commands,
    grid: &Grid,
    shares: &[f32],
    [advected, restored]: [&Buffer; 2],
    solids: &Buffer,
) {
    let shares = commands.device.upload(bytemuck::cast_slice(shares), BufferUsages::STORAGE);
    (commands.launch(&RESTORE, grid).reading([&shares, advected, solids]))
        .writing([restored])
        .over_samples(Site::Center.step());
}

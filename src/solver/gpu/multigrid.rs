//! One symmetric V-cycle, as the preconditioner (McAdams, Sifakis and Teran 2010).
//!
//! The smoother is Jacobi's with Chebyshev weights. A coarse cell gets the sum of its eight
//! children's residuals, and gives each of them its correction.

use wgpu::Buffer;

use super::commands::{Commands, Launch};
use super::device::Device;
use super::grid::{Grid, groups, merged};
use super::kernels::{
    COARSE_LEVEL, FINEST_LEVEL, Kernel, LAST_SWEEP, LINK, LevelKernels, QUAD_TILE, SAMPLE_TILE,
};
use crate::scene::physics::Domain;
use crate::solver::smoother::sweep_weights;

/// A coarse level stores each axis's weights, and one over the diagonal.
pub(super) const COARSE_WEIGHT_GRIDS: usize = 4;

pub(super) struct Multigrid {
    /// Finest first, down to one cell; there are two at least.
    levels: Vec<Level>,
    /// For every level but the finest, whose grids the caller lends: the right side, the solution
    /// and a spare.
    vectors: Vec<[Buffer; 3]>,
}

struct Level {
    grid: Grid,
    /// As `finest_level.wgsl` or `coarse_level.wgsl` reads them.
    weights: Buffer,
    kernels: &'static LevelKernels,
    sweep_weights: Vec<f32>,
}

/// The buffers of a cycle on one level.
#[derive(Clone, Copy)]
pub(super) struct Cycle<'a> {
    pub right_side: &'a Buffer,
    pub solution: &'a Buffer,
    pub spare: &'a Buffer,
    /// The cycle is skipped if this says that the solve is done.
    pub progress: &'a Buffer,
    /// Gets each workgroup's part of the dot product of the right side and the solution.
    pub parts: Option<&'a Buffer>,
}

impl Multigrid {
    /// Its weights are not set yet.
    pub(super) fn new(device: &Device, domain: &Domain) -> Self {
        let longest = merged(domain, 1).cells.max_element().max(2) as usize;
        let mut multigrid = Self { levels: Vec::new(), vectors: Vec::new() };
        for depth in 0..=longest.next_power_of_two().ilog2() as usize {
            let grid = Grid::new(device, domain, 1 << depth);
            let (weight_bytes, kernels) = if depth == 0 {
                (grid.layout.len(), &FINEST_LEVEL)
            } else {
                multigrid.vectors.push([(); 3].map(|()| device.storage(grid.bytes())));
                (COARSE_WEIGHT_GRIDS * grid.bytes(), &COARSE_LEVEL)
            };
            let weights = device.storage(weight_bytes);
            multigrid.levels.push(Level {
                grid,
                weights,
                kernels,
                sweep_weights: sweep_weights(depth),
            });
        }
        multigrid
    }

    /// The finest level's weights.
    pub(super) fn links(&self) -> &Buffer {
        &self.levels[0].weights
    }

    pub(super) fn set_solids(&self, commands: &mut Commands, solids: &Buffer) {
        commands
            .launch(&LINK, &self.levels[0].grid)
            .reading([solids])
            .writing([self.links()])
            .over_quads();
        for [fine, coarse] in self.levels.array_windows() {
            let layout = coarse.grid.layout;
            // Counted in rows, so that it is exact in `f32`.
            (commands
                .launch(&fine.kernels.coarsen, &fine.grid)
                .given([(layout.len() / layout.row) as f32]))
            .reading([&fine.weights])
            .writing([&coarse.weights])
            .over(groups(layout.cells, SAMPLE_TILE, 1));
        }
    }

    /// Sets the solution to about A⁻¹ × the right side.
    pub(super) fn cycle(&self, commands: &mut Commands, cycle: Cycle) {
        self.cycle_from(0, commands, cycle);
    }

    fn cycle_from(&self, depth: usize, commands: &mut Commands, cycle: Cycle) {
        let level = &self.levels[depth];
        let LevelKernels { first_sweeps, sweep, restrict, prolong, .. } = level.kernels;
        let Some([coarse_right_side, correction, coarse_spare]) = self.vectors.get(depth) else {
            // One cell is left, and one division solves it.
            return level
                .launch(commands, first_sweeps, cycle)
                .given([1.0, 0.0])
                .writing([cycle.solution])
                .over_quads();
        };

        // The sweeps swap these an even number of times, so the last one writes the solution.
        let (mut smoothed, mut next) = (cycle.solution, cycle.spare);
        let (first_two, rest) = level.sweep_weights.split_at(2);
        level
            .launch(commands, first_sweeps, cycle)
            .given(first_two.iter().copied())
            .writing([smoothed])
            .over_quads();
        for &weight in rest {
            level
                .launch(commands, sweep, cycle)
                .given([weight])
                .reading([smoothed])
                .writing([next])
                .over_quads();
            std::mem::swap(&mut smoothed, &mut next);
        }

        let [x, y] = QUAD_TILE;
        let blocks = groups(level.grid.layout.cells, [4 * x, 2 * y], 2);
        level
            .launch(commands, restrict, cycle)
            .reading([smoothed])
            .writing([coarse_right_side])
            .over(blocks);
        let coarse = Cycle {
            right_side: coarse_right_side,
            solution: correction,
            spare: coarse_spare,
            parts: None,
            ..cycle
        };
        self.cycle_from(depth + 1, commands, coarse);

        // The weights come in reverse, which makes the cycle symmetric.
        for (index, &weight) in level.sweep_weights.iter().enumerate().rev() {
            let (kernel, correction, parts) = match cycle.parts {
                _ if index + 1 == level.sweep_weights.len() => (prolong, Some(correction), None),
                Some(parts) if index == 0 => (&LAST_SWEEP, None, Some(parts)),
                _ => (sweep, None, None),
            };
            (level.launch(commands, kernel, cycle).given([weight]))
                .reading([smoothed].into_iter().chain(correction))
                .writing([next].into_iter().chain(parts))
                .over_quads();
            std::mem::swap(&mut smoothed, &mut next);
        }
    }
}

impl Level {
    /// Every kernel of a cycle reads these buffers first.
    fn launch<'a>(
        &'a self,
        commands: &'a mut Commands,
        kernel: &'a Kernel,
        cycle: Cycle<'a>,
    ) -> Launch<'a> {
        commands.launch(kernel, &self.grid).reading([
            &self.weights,
            cycle.progress,
            cycle.right_side,
        ])
    }
}

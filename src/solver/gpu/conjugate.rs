//! Preconditioned conjugate gradients for A x = b, with every number kept on the device.
//!
//! The host queues as many iterations as the last solve took before it looks. Those that turn out
//! not to be needed do nothing, so the result does not depend on how many were queued.

use bytemuck::{Pod, Zeroable};
use glam::UVec3;
use wgpu::Buffer;

use super::commands::Commands;
use super::device::Device;
use super::grid::Grid;
use super::kernels::{ADVANCE, CONCLUDE, COPY_RESIDUAL, TURN};
use super::multigrid::{Cycle, Multigrid};
use crate::scene::physics::Preconditioner;
use crate::solver::SolverError;

/// Plain iterations are short and many, so this many are queued between looks.
const PLAIN_BATCH: u32 = 16;

/// `Progress` of `progress.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Progress {
    scalars: [f32; 5],
    iterations: u32,
    is_done: u32,
}

pub(super) struct Conjugate {
    pub progress: Buffer,
    /// Each workgroup's part of a dot product.
    pub parts: Buffer,
    /// What the last solve took.
    expected_iterations: u32,
}

/// How to iterate, and when to stop.
#[derive(Clone, Copy)]
pub(super) struct Goal {
    pub preconditioner: Preconditioner,
    /// The largest residual allowed.
    pub aim: f32,
    pub iteration_limit: u32,
}

/// `phase` of `conclude.wgsl`: the pass that has just run.
#[derive(Clone, Copy, PartialEq)]
enum After {
    Preconditioner,
    Turn,
    Advance,
}

impl Conjugate {
    pub(super) fn new(device: &Device, grid: &Grid) -> Self {
        let parts =
            device.storage(grid.quad_groups().element_product() as usize * size_of::<f32>());
        Self { progress: device.storage(size_of::<Progress>()), parts, expected_iterations: 1 }
    }

    /// Takes b in the first scratch grid, leaves x in the second, and uses the next three. It
    /// iterates from zero, once at least, and returns how often.
    pub(super) fn solve(
        &mut self,
        commands: &mut Commands,
        matrix: (&Grid, &Multigrid),
        maxima: &Buffer,
        scratch: &mut [Buffer; 6],
        goal: Goal,
    ) -> Result<u32, SolverError> {
        let mut queued = 0;
        let mut batch = self.expected_iterations;
        loop {
            for _ in 0..batch {
                self.iterate(commands, matrix, maxima, scratch, goal, queued == 0);
                commands.submit();
                queued += 1;
            }
            let words = commands.read(&[&self.progress])?;
            let progress: Progress = *bytemuck::from_bytes(bytemuck::cast_slice(&words));
            if progress.is_done != 0 {
                self.expected_iterations = progress.iterations;
                return Ok(progress.iterations);
            }
            batch = if goal.preconditioner == Preconditioner::None { PLAIN_BATCH } else { 1 };
        }
    }

    fn iterate(
        &self,
        commands: &mut Commands,
        (grid, multigrid): (&Grid, &Multigrid),
        maxima: &Buffer,
        scratch: &mut [Buffer; 6],
        goal: Goal,
        is_first: bool,
    ) {
        let Self { progress, parts, .. } = self;
        let [residual, solution, direction, preconditioned, spare, _] = scratch;
        let (preconditioner, links) = (goal.preconditioner, multigrid.links());
        let conclude = |commands: &mut Commands, after: After| {
            let count =
                if after == After::Advance { 0 } else { grid.quad_groups().element_product() };
            let numbers =
                [f32::from(after as u8), count as f32, goal.aim, goal.iteration_limit as f32];
            commands
                .launch(&CONCLUDE, grid)
                .given(numbers)
                .given([(preconditioner == Preconditioner::Multigrid).into()])
                .reading([parts])
                .writing([progress, maxima])
                .over(UVec3::ONE);
        };

        match preconditioner {
            Preconditioner::Multigrid => {
                let cycle = Cycle {
                    right_side: residual,
                    solution: preconditioned,
                    spare,
                    progress,
                    parts: Some(parts),
                };
                multigrid.cycle(commands, cycle);
            }
            Preconditioner::None => (commands.launch(&COPY_RESIDUAL, grid))
                .reading([links, progress, residual])
                .writing([preconditioned, parts])
                .over_quads(),
        }
        conclude(commands, After::Preconditioner);

        let last_direction = if is_first { &*preconditioned } else { &*direction };
        (commands.launch(&TURN, grid).reading([links, progress, preconditioned, last_direction]))
            .writing([spare, parts])
            .over_quads();
        std::mem::swap(direction, spare);
        conclude(commands, After::Turn);

        (commands.launch(&ADVANCE, grid).reading([links, progress, direction]))
            .writing([solution, residual, maxima])
            .over_quads();
        conclude(commands, After::Advance);
    }
}

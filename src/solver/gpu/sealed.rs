//! The regions of air that reach no open side, and the removal of a grid's mean over each.

use bytemuck::{Pod, Zeroable};
use glam::UVec3;
use wgpu::{Buffer, BufferUsages};

use super::commands::Commands;
use super::device::Device;
use super::grid::Grid;
use super::kernels::REMOVE_MEANS;
use crate::solver::sources::Obstacles;

const RUNS_IN_PIECE: usize = 64;
/// The workgroups that every device allows along one axis of a dispatch.
const WIDEST_DISPATCH: u32 = 65_535;

/// `Piece` of `remove_means.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Piece {
    runs: [u32; 2],
    region: [u32; 2],
    share: f32,
}

pub(super) struct SealedAir {
    runs: Buffer,
    pieces: Buffer,
    totals: Buffer,
    groups: UVec3,
}

impl SealedAir {
    /// `None` if all the air reaches an open side.
    pub(super) fn new(device: &Device, grid: &Grid, obstacles: &Obstacles) -> Option<Self> {
        let mut sealed: Vec<_> = obstacles.regions.sealed_runs().collect();
        sealed.sort_by_key(|&(_, region, _)| region);
        let (mut runs, mut pieces) = (Vec::new(), Vec::new());
        for members in sealed.chunk_by(|one, other| one.1 == other.1) {
            let region = [0, members.len().div_ceil(RUNS_IN_PIECE)];
            let region = region.map(|offset| (pieces.len() + offset) as u32);
            let share = (members[0].2 as f32).recip();
            for piece in members.chunks(RUNS_IN_PIECE) {
                let own = [0, piece.len()].map(|offset| (runs.len() + offset) as u32);
                pieces.push(Piece { runs: own, region, share });
                runs.extend(
                    piece.iter().map(|(run, ..)| [grid.layout.index(run.first) as i32, run.length]),
                );
            }
        }
        let count = pieces.len() as u32;
        (count > 0).then(|| Self {
            runs: device.upload(bytemuck::cast_slice(&runs), BufferUsages::STORAGE),
            pieces: device.upload(bytemuck::cast_slice(&pieces), BufferUsages::STORAGE),
            totals: device.storage(pieces.len() * size_of::<f32>()),
            groups: UVec3::new(count.min(WIDEST_DISPATCH), count.div_ceil(WIDEST_DISPATCH), 1),
        })
    }

    pub(super) fn remove_means(&self, commands: &mut Commands, grid: &Grid, values: &Buffer) {
        for is_second_pass in [0.0, 1.0] {
            (commands.launch(&REMOVE_MEANS, grid).given([is_second_pass]))
                .reading([&self.runs, &self.pieces])
                .writing([values, &self.totals])
                .over(self.groups);
        }
    }
}

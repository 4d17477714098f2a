//! The fine grid's geometry: its sides, and the solids in it.

use std::io;

use glam::IVec3;

use crate::grid::dense::{Beyond, DenseGrid, Layout};
use crate::grid::patches::{Block, Patch, Patches, Place, patch_offset};
use crate::scene::physics::Domain;
use crate::solver::mask::CellMask;

/// The solver's cells, each cut into `scale`³ voxels.
#[derive(Clone, Copy)]
pub(super) struct Voxels {
    pub coarse: Domain,
    pub scale: i32,
}

impl Voxels {
    pub fn domain(&self) -> Domain {
        self.coarse.refined(self.scale as u32)
    }

    pub fn block(&self) -> Block {
        Block { low: IVec3::ZERO, high: self.coarse.extent() * self.scale }
    }

    /// The solver's cells under some voxels.
    pub fn cells_under(&self, voxels: Block) -> Block {
        voxels.within(self.block()).coarsened(self.scale)
    }

    pub fn may_touch(&self, solid: &CellMask, voxels: Block) -> bool {
        let cells = voxels.coarsened(self.scale);
        solid.may_touch(cells.low, cells.high - 1)
    }

    /// Which of some voxels lie in solid cells, counted from the first of them.
    pub fn solid_in(&self, solid: &CellMask, voxels: Block) -> CellMask {
        let mut mask = CellMask::empty(voxels.size());
        for cell in voxels.coarsened(self.scale).indices().filter(|&cell| solid.contains(cell)) {
            let own = self.of_cell(cell).within(voxels).shifted(-voxels.low);
            own.indices().for_each(|voxel| mask.insert(voxel));
        }
        mask
    }

    pub fn of_cell(&self, cell: IVec3) -> Block {
        Block { low: cell * self.scale, high: (cell + 1) * self.scale }
    }

    pub fn clear_solids(&self, solid: &CellMask, place: Place, patch: &mut Patch) {
        let own = place.block();
        if self.may_touch(solid, own) {
            for cell in self.cells_under(own).indices().filter(|&cell| solid.contains(cell)) {
                clear(self.of_cell(cell).within(own), patch);
            }
        }
    }

    /// Empties the part of a patch that sticks out of the domain.
    pub fn clip(&self, place: Place, patch: &mut Patch) {
        for axis in 0..3 {
            let mut beyond = place.block();
            beyond.low[axis] = beyond.low[axis].max(self.block().high[axis]);
            clear(beyond, patch);
        }
    }

    /// Copies some voxels into a window, with ghosts. False if it has nothing to copy.
    pub fn gather(
        &self,
        smoke: &Patches,
        (voxels, beyond): (Block, Beyond),
        window: &mut DenseGrid,
    ) -> io::Result<bool> {
        /// As far past a side as any stencil reads.
        const LAYERS: i32 = 3;
        window.reshape(Layout::new(voxels.size().to_array().map(|count| count as usize)))?;
        if !smoke.gather(voxels.low, window) {
            return Ok(false);
        }
        let inside = self.block().shifted(-voxels.low);
        let held = window.layout().with_ghosts().within(inside.grown(LAYERS));
        for (axis, side) in (0..3).flat_map(|axis| [(axis, 0), (axis, 1)]) {
            let mut ghosts = held;
            let nearest = if side == 0 {
                ghosts.high[axis] = ghosts.high[axis].min(inside.low[axis]);
                inside.low[axis]
            } else {
                ghosts.low[axis] = ghosts.low[axis].max(inside.high[axis]);
                inside.high[axis] - 1
            };
            if !(beyond.zero[axis][side] || ghosts.is_empty()) {
                for ghost in ghosts.indices() {
                    let mut source = ghost;
                    source[axis] = nearest;
                    *window.at_mut(ghost) = window.at(source);
                }
            }
        }
        Ok(true)
    }
}

/// A grid for [`Voxels::gather`], which grows if it must.
pub(super) fn window() -> io::Result<DenseGrid> {
    DenseGrid::new(Layout::new([43; 3]))
}

fn clear(voxels: Block, patch: &mut Patch) {
    if !voxels.is_empty() {
        let firsts = Block { high: voxels.high.with_x(voxels.low.x + 1), ..voxels };
        for first in firsts.indices() {
            patch[patch_offset(first)..][..voxels.size().x as usize].fill(0.0);
        }
    }
}

//! The geometry of a grid of scalars: the solver's own cells, or the detail's finer voxels.

use glam::IVec3;

use crate::grid::block::{Block, Place};
use crate::grid::patches::Patch;
use crate::scene::physics::Domain;
use crate::solver::mask::{CellMask, ROWS, bits_between, row_of};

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
        self.of_cells(self.coarse.bounds)
    }

    /// The solver's cells under some voxels.
    pub fn cells_under(&self, voxels: Block) -> Block {
        voxels.within(self.block()).coarsened(self.scale)
    }

    pub fn touches(&self, solid: &CellMask, voxels: Block) -> bool {
        solid.touches(voxels.coarsened(self.scale))
    }

    /// Those of some voxels that lie in solid cells.
    pub fn solid_in(&self, solid: &CellMask, voxels: Block) -> CellMask {
        let voxels = voxels.within(self.block());
        let of_patch = |place: Place| {
            let (mut bits, part) = (Box::new([0; ROWS]), voxels.within(place.block()));
            for cell in self.cells_under(part).indices().filter(|&cell| solid.contains(cell)) {
                let own = self.of_cell(cell).within(part).shifted(-place.block().low);
                own.row_starts()
                    .for_each(|first| bits[row_of(first)] |= bits_between(own.low.x, own.high.x));
            }
            (place, bits)
        };
        let near =
            voxels.places().filter(|place| self.touches(solid, voxels.within(place.block())));
        CellMask::of_patches(self.block(), near.map(of_patch))
    }

    pub fn of_cells(&self, cells: Block) -> Block {
        Block { low: cells.low * self.scale, high: cells.high * self.scale }
    }

    pub fn of_cell(&self, cell: IVec3) -> Block {
        self.of_cells(Block { low: cell, high: cell + 1 })
    }

    pub fn clear_solids(&self, solid: &CellMask, place: Place, patch: &mut Patch) {
        let own = place.block();
        if self.touches(solid, own) {
            for cell in self.cells_under(own).indices().filter(|&cell| solid.contains(cell)) {
                patch.clear(self.of_cell(cell).within(own));
            }
        }
    }
}

//! Keeps each cloud of fine smoke at the total that it has in the solver's cells.
//!
//! So detail changes where smoke is, by a cell or so, and never how much there is: it is conserved
//! if the solver's is. It is the mass fixer of `conservation`, with a node for each patch.

use std::collections::BTreeMap;
use std::io;

use fearless_simd::Level;
use glam::IVec3;

use crate::grid::block::{Block, PATCH_SIDE, Place};
use crate::grid::patches::{Patch, Patches};
use crate::solver::conservation::{Budget, Nodes};
use crate::solver::cpu::rooms::Rooms;
use crate::solver::cpu::voxels::Voxels;
use crate::solver::mask::CellMask;
use crate::tasks;

/// What a patch takes toward its own cells' total. It keeps the fine smoke from drifting away from
/// the solver's; more would pass the solver's blur on to it.
const LARGEST_OWN_SHARE: f64 = 0.02;

pub(super) struct Totals<'a> {
    pub level: Level,
    pub voxels: Voxels,
    pub solid: &'a CellMask,
    /// How many voxels each patch's air moved. Errors are made by moving, so still smoke pays none.
    pub moved: &'a BTreeMap<Place, f32>,
}

impl Totals<'_> {
    pub fn restore(&self, coarse: &Patches, fine: &mut Patches) -> io::Result<()> {
        let (mut nodes, mut budgets) = (Nodes::default(), Vec::<Budget>::new());
        let mut add = |place: Place, part: Budget| {
            let number = nodes.add(place.index());
            budgets.resize(nodes.len(), Budget::default());
            budgets[number].add(part);
            number
        };
        for (place, sent) in
            coarse.map(|place, patch| self.wanted(place, patch)).into_iter().flatten()
        {
            add(place, Budget { sent, ..Budget::default() });
        }
        let places = Vec::from_iter(fine.places());
        let weight = |place: &Place| self.moved.get(place).map_or(0.0, |moved| moved.min(1.0));
        let found = tasks::map(&places, |place| -> io::Result<_> {
            let solid = self.voxels.solid_in(self.solid, place.block().grown(1));
            Ok(Rooms::new(self.level, fine, *place, &solid)?.map(|rooms| {
                let room = [0, 1].map(|way| sum(&rooms.patches[way], rooms.cells) * weight(place));
                (Budget { sent: 0.0, held: sum(fine.patch(*place), rooms.cells), room }, rooms)
            }))
        });
        let mut patches = Vec::new();
        for ((&place, patch), found) in fine.0.iter_mut().zip(found) {
            patches.extend(
                found?.map(|(part, rooms)| (add(place, part), weight(&place), rooms, patch)),
            );
        }

        let shares = nodes.shares_up_to(&budgets, LARGEST_OWN_SHARE);
        tasks::light(&mut patches, &|_, (node, weight, Rooms { cells, patches }, patch)| {
            let share = shares[*node] * *weight;
            for first in cells.row_starts() {
                let rooms = patches[usize::from(share > 0.0)].row(first, cells.size().x);
                patch
                    .row_mut(first, cells.size().x)
                    .iter_mut()
                    .zip(rooms)
                    .for_each(|(value, room)| *value += share * room);
            }
        });
        Ok(())
    }

    /// What a patch of the solver's cells holds, in voxels. Each cell counts toward the patch of its
    /// first voxel.
    fn wanted(&self, place: Place, cells: &Patch) -> Vec<(Place, f32)> {
        let scale = self.voxels.scale;
        let first = |patch: IVec3| (patch * PATCH_SIDE + scale - 1).div_euclid(IVec3::splat(scale));
        let of_patch = |fine: Place| {
            let own = Block { low: first(fine.index()), high: first(fine.index() + 1) };
            (fine, sum(cells, own) * scale.pow(3) as f32)
        };
        self.voxels
            .of_cells(place.block())
            .places()
            .map(of_patch)
            .filter(|it| it.1 != 0.0)
            .collect()
    }
}

fn sum(patch: &Patch, samples: Block) -> f32 {
    let mut columns = [0.0; PATCH_SIDE as usize];
    for first in samples.row_starts() {
        columns
            .iter_mut()
            .zip(patch.row(first, samples.size().x))
            .for_each(|(sum, value)| *sum += value);
    }
    columns.iter().sum()
}

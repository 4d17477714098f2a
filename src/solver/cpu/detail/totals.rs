//! Keeps each cloud of fine smoke at the total that it has in the solver's cells.
//!
//! So detail changes where smoke is, by a cell or so, and never how much there is: it is conserved
//! if the solver's is. It is the mass fixer of `conservation`, with a node for each patch.

use std::collections::BTreeMap;
use std::io;

use fearless_simd::{Level, dispatch};
use glam::IVec3;
use rayon::prelude::*;

use super::carry::{ACROSS, PATCHES_IN_A_TASK};
use super::voxels::{Voxels, window};
use crate::grid::dense::{Beyond, DenseGrid, rows};
use crate::grid::patches::{PATCH_SIDE, Patch, Patches, Place, empty_patch};
use crate::solver::conservation::{Budget, Nodes};
use crate::solver::cpu::advect_rows::Stretch;
use crate::solver::cpu::lanes::Packet;
use crate::solver::cpu::rooms::{Rooms, mend_rooms_near_solids, rooms_in_air};
use crate::solver::mask::CellMask;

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
    pub fn restore(&self, coarse: &DenseGrid, fine: &mut Patches) -> io::Result<()> {
        let nodes = Nodes { counts: self.voxels.block().coarsened(PATCH_SIDE).high };
        let node = |place: &Place| nodes.index(place.index()).expect("a patch is in the domain");
        let mut budgets = self.wanted(coarse, nodes);
        let patches: Vec<_> = fine.0.iter().collect();
        let rooms = (patches.into_par_iter().with_min_len(PATCHES_IN_A_TASK))
            .map_init(window, |window, (&place, patch)| {
                let rooms = self.rooms(fine, place, window.as_mut().map_err(|it| it.kind())?)?;
                Ok((sum(patch), rooms.each_ref().map(|room| sum(room)), rooms))
            })
            .collect::<io::Result<Vec<_>>>()?;
        let weight = |place: &Place| self.moved.get(place).map_or(0.0, |moved| moved.min(1.0));
        for (place, (held, room, _)) in fine.0.keys().zip(&rooms) {
            let budget = &mut budgets[node(place)];
            *budget = Budget { held: *held, room: room.map(|it| it * weight(place)), ..*budget };
        }

        let shares = nodes.shares_up_to(&budgets, LARGEST_OWN_SHARE);
        let patches: Vec<_> = fine.0.iter_mut().zip(rooms).collect();
        patches.into_par_iter().for_each(|((place, patch), (_, _, rooms))| {
            let share = shares[node(place)] * weight(place);
            let room = &rooms[usize::from(share > 0.0)];
            patch.iter_mut().zip(room.iter()).for_each(|(value, room)| *value += share * room);
        });
        Ok(())
    }

    /// What the solver's cells hold, in voxels. Each counts toward the patch of its first voxel.
    fn wanted(&self, coarse: &DenseGrid, nodes: Nodes) -> Vec<Budget> {
        let (scale, cells) = (self.voxels.scale, coarse.layout().cells);
        let first = |patch: IVec3| ((patch * PATCH_SIDE + scale - 1) / scale).min(cells);
        let row_of_patches = |(y, z): (i32, i32)| {
            let (low, high) = (first(IVec3::new(0, y, z)), first(IVec3::new(0, y + 1, z + 1)));
            let mut columns = vec![0.0; cells.x as usize];
            for (y, z) in rows(high - low) {
                let row = coarse.row(low.y + y, low.z + z);
                columns.iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
            }
            (0..nodes.counts.x).map(move |x| {
                let [low, high] = [x, x + 1].map(|x| first(IVec3::splat(x)).x as usize);
                let sent = columns[low..high].iter().sum::<f32>() * scale.pow(3) as f32;
                Budget { sent, ..Budget::default() }
            })
        };
        let all: Vec<_> = rows(nodes.counts).collect();
        all.into_par_iter().flat_map_iter(row_of_patches).collect()
    }

    /// Each voxel's room to fall, and to rise.
    fn rooms(
        &self,
        fine: &Patches,
        place: Place,
        window: &mut DenseGrid,
    ) -> io::Result<[Box<Patch>; 2]> {
        let Self { level, voxels, solid, .. } = *self;
        let is_near_solid = voxels.may_touch(solid, place.block().grown(1));
        let held = place.block().grown(is_near_solid.into());
        voxels.gather(fine, (held, Beyond::NEAREST), window)?;
        let solid = is_near_solid.then(|| voxels.solid_in(solid, held));
        let (layout, corner) = (window.layout(), place.block().low - held.low);
        let [mut to_fall, mut to_rise] = [empty_patch(), empty_patch()];
        let results = to_fall.as_chunks_mut().0.chunks_mut(ACROSS);
        let results = results.zip(to_rise.as_chunks_mut().0.chunks_mut(ACROSS));
        for ((to_fall, to_rise), (y, z)) in results.zip(rows(place.block().size())) {
            let stretch = Stretch { layout, first: corner + IVec3::new(0, y, z) };
            let mut rooms = [Rooms::default(); ACROSS];
            dispatch!(level, simd => rooms_in_air(simd, &stretch, window, &mut rooms));
            if let Some(solid) = &solid {
                mend_rooms_near_solids(&stretch, window, solid, &mut rooms);
            }
            for (packet, rooms) in rooms.into_iter().enumerate() {
                [to_fall[packet], to_rise[packet]] = rooms;
            }
        }
        voxels.clip(place, &mut to_fall);
        voxels.clip(place, &mut to_rise);
        Ok([to_fall, to_rise])
    }
}

fn sum(patch: &Patch) -> f32 {
    let add = |sums: Packet, values: &Packet| std::array::from_fn(|at| sums[at] + values[at]);
    patch.as_chunks().0.iter().fold(Packet::default(), add).iter().sum()
}

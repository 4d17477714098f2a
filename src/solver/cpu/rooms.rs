//! How far each cell may fall or rise without making a new extreme, as `conservation` defines it.

use std::io;

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;
use glam::IVec3;

use super::lanes::{in_packets, load_at, packet_of, packet_starts};
use crate::grid::arena::PatchBox;
use crate::grid::block::{Block, Place, SIDES, outward};
use crate::grid::dense::{Beyond, LANES};
use crate::grid::patches::{Patches, patch_offset};
use crate::grid::window::{Ghosts, Window};
use crate::solver::conservation::room;
use crate::solver::mask::CellMask;

pub(super) struct Rooms {
    /// Whole packets. The patch is zero outside them, and so has no room there.
    pub cells: Block,
    /// To fall, and to rise. They hold anything outside those cells.
    pub patches: Vec<PatchBox>,
}

impl Rooms {
    /// Of one patch of a grid, if that holds anything. The grid's bounds are those of the mask.
    pub fn new(
        level: Level,
        grid: &Patches,
        place: Place,
        solid: &CellMask,
    ) -> io::Result<Option<Self>> {
        let Some(occupied) = grid.patch(place).occupied_block(0.0) else { return Ok(None) };
        let cells = in_packets(occupied.shifted(place.block().low));
        let window = Window::of(grid, cells, Ghosts::BESIDE, (solid.cells(), Beyond::NEAREST))?;
        let mut rooms = Self { cells, patches: PatchBox::many(2) };
        dispatch!(level, simd => in_air(simd, &window, &mut rooms));
        if solid.touches(cells.grown(1)) {
            rooms.mend_near_solids(&window, solid);
        }
        // Ghosts are not zero, but have no room.
        let inside = solid.cells().within(place.block());
        rooms.patches.iter_mut().for_each(|patch| patch.clip(place, inside));
        Ok(Some(rooms))
    }

    /// A solid is empty, but gives the air beside it no room.
    fn mend_near_solids(&mut self, values: &Window, solid: &CellMask) {
        for first in packet_starts(self.cells) {
            let packet = Block { low: first, high: first + IVec3::new(LANES as i32, 1, 1) };
            let has_room =
                self.patches.iter().any(|it| it.packets()[packet_of(first)] != [0.0; LANES]);
            if !has_room || !solid.touches(packet.grown(1)) {
                continue;
            }
            for cell in packet.indices() {
                let beside = SIDES.into_iter().map(|(axis, side)| cell + outward(axis, side));
                let air =
                    beside.filter(|&other| !solid.contains(other)).map(|other| values.at(other));
                let value = values.at(cell);
                let range =
                    air.fold([value; 2], |[low, high], other| [low.min(other), high.max(other)]);
                let rooms = if solid.contains(cell) { [0.0; 2] } else { room(value, range) };
                self.patches
                    .iter_mut()
                    .zip(rooms)
                    .for_each(|(patch, room)| patch[patch_offset(cell)] = room);
            }
        }
    }
}

#[simd]
fn in_air<S: Simd>(simd: S, window: &Window, rooms: &mut Rooms) {
    let [to_fall, to_rise] = &mut rooms.patches[..] else { unreachable!("there are two ways") };
    let (layout, values) = (window.layout(), &window[..]);
    for first in packet_starts(rooms.cells) {
        let start = layout.index(first - window.cells.low);
        let value = load_at(simd, values, start);
        let (mut low, mut high) = (value, value);
        for apart in [1, layout.row, layout.plane] {
            let (one, other) =
                (load_at(simd, values, start - apart), load_at(simd, values, start + apart));
            (low, high) = (low.min(one).min(other), high.max(one).max(other));
        }
        (value - low).min(value.abs()).store_array(&mut to_fall.packets_mut()[packet_of(first)]);
        (high - value).min(value.abs()).store_array(&mut to_rise.packets_mut()[packet_of(first)]);
    }
}

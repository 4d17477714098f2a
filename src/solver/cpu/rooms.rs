//! How far each cell may fall or rise without making a new extreme, as `conservation` defines it.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use glam::IVec3;

use super::advect_rows::Stretch;
use super::lanes::{Packet, load, packets};
use crate::grid::dense::{DenseGrid, LANES};
use crate::solver::conservation::room;
use crate::solver::mask::CellMask;

/// A packet's room to fall, and to rise.
pub(super) type Rooms = [Packet; 2];

#[simd]
pub(super) fn rooms_in_air<S: Simd>(
    simd: S,
    stretch: &Stretch,
    after: &[f32],
    rooms: &mut [Rooms],
) {
    let (layout, count) = (stretch.layout, rooms.len());
    let start = layout.index(stretch.first);
    let own = packets(after, start, count);
    let beside = [1, layout.row, layout.plane]
        .map(|apart| [packets(after, start - apart, count), packets(after, start + apart, count)]);
    for (packet, [to_fall, to_rise]) in rooms.iter_mut().enumerate() {
        let value = load(simd, &own[packet]);
        let (mut low, mut high) = (value, value);
        for other in beside.as_flattened() {
            let other = load(simd, &other[packet]);
            (low, high) = (low.min(other), high.max(other));
        }
        (value - low).min(value.abs()).store_array(to_fall);
        (high - value).min(value.abs()).store_array(to_rise);
    }
}

/// A solid is empty, but gives the air beside it no room.
pub(super) fn mend_rooms_near_solids(
    stretch: &Stretch,
    after: &DenseGrid,
    solid: &CellMask,
    rooms: &mut [Rooms],
) {
    let width = stretch.layout.cells.x;
    for (x, rooms) in (stretch.first.x..).step_by(LANES).zip(rooms) {
        let first = stretch.first.with_x(x);
        if *rooms == Rooms::default()
            || !solid.may_touch(first - 1, first + IVec3::new(LANES as i32, 1, 1))
        {
            continue;
        }
        for (x, lane) in (x..width).zip(0..LANES) {
            let cell = first.with_x(x);
            let beside = IVec3::AXES.into_iter().flat_map(|step| [cell - step, cell + step]);
            let air = beside.filter(|&other| !solid.contains(other)).map(|other| after.at(other));
            let value = after.at(cell);
            let range =
                air.fold([value; 2], |[low, high], other| [low.min(other), high.max(other)]);
            [rooms[0][lane], rooms[1][lane]] =
                if solid.contains(cell) { [0.0; 2] } else { room(value, range) };
        }
    }
}

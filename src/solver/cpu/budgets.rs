//! The sums and the correction of `conservation`, a row at a time.
//!
//! A packet is one row of a block of 8³ cells, which lies between eight nodes. Each block keeps its
//! own sums, and they are added to the nodes in one order, so threads change no bit.

use std::ops::Range;

use fearless_simd::{Level, dispatch, f32x8, prelude::*};
use fearless_simd_macros::simd;
use glam::{IVec3, Vec3, Vec4};
use rayon::prelude::*;

use super::advect::{Row, Tracer};
use super::advect_rows::Traces;
use super::lanes::{LANE_NUMBERS, Packet, load, packet_count, packets, splat};
use super::reach::Reach;
use super::rooms::{Rooms, mend_rooms_near_solids, rooms_in_air};
use super::slabs::map_planes;
use crate::grid::dense::{DenseGrid, LANES, Site, indices};
use crate::solver::conservation::{Budget, Nodes, SPACING};
use crate::solver::mask::{CellMask, corner};

const _: () = assert!(SPACING as usize == LANES);
/// Nodes along each axis that a block's air can reach: its own two, and one more on each side.
const WINDOW: usize = 4;

/// One block's sums for one scalar, lane by lane.
#[derive(Clone)]
struct Sums {
    /// For each node of the window; x runs fastest.
    sent: [Packet; WINDOW * WINDOW * WINDOW],
    /// Held and both rooms, for the block's four lines of nodes along x.
    own: [[Packet; 3]; 4],
    is_used: bool,
}

impl Sums {
    const ZERO: Self = Self {
        sent: [[0.0; LANES]; WINDOW * WINDOW * WINDOW],
        own: [[[0.0; LANES]; 3]; 4],
        is_used: false,
    };

    /// What the block adds to its nodes, each given from the block's lowest.
    fn budgets(&self) -> impl Iterator<Item = (IVec3, Budget)> {
        let window = indices(IVec3::NEG_ONE, IVec3::splat(WINDOW as i32 - 1)).zip(&self.sent);
        let sent = window
            .map(|(node, lanes)| (node, Budget { sent: lanes.iter().sum(), ..Budget::default() }));
        let own = (0..8).map(|index| {
            let tent = |lane: f32| 1.0 - (lane / SPACING as f32 - (index & 1) as f32).abs();
            let [held, room @ ..] = self.own[index as usize / 2].map(|lanes| {
                lanes.iter().zip(LANE_NUMBERS).map(|(sum, lane)| sum * tent(lane)).sum()
            });
            (corner(index), Budget { sent: 0.0, held, room })
        });
        sent.filter(|(_, budget)| budget.sent != 0.0).chain(own)
    }
}

pub(super) struct Tally<'a> {
    /// Forward in time.
    pub tracer: Tracer<'a>,
    pub open: [[bool; 2]; 3],
    /// When the step ends.
    pub solid: &'a CellMask,
    pub before: Vec<&'a DenseGrid>,
    /// Their ghosts hold the nearest samples.
    pub after: &'a [DenseGrid],
}

impl Tally<'_> {
    pub(super) fn run(&self) -> (Nodes, Vec<Vec<Budget>>) {
        let layout = self.after[0].layout();
        let slabs = (0..layout.cells.z).into_par_iter().step_by(SPACING as usize);
        let parts: Vec<_> =
            slabs.map(|z| self.of_slab(z..layout.cells.z.min(z + SPACING))).collect();
        let nodes = Nodes::over(layout.cells);
        let mut budgets = vec![vec![Budget::default(); nodes.len()]; self.after.len()];
        for (scalar, node, part) in parts.into_iter().flatten() {
            let sum = &mut budgets[scalar][nodes.index(node).expect("air is kept in the domain")];
            (sum.sent, sum.held) = (sum.sent + part.sent, sum.held + part.held);
            sum.room = [0, 1].map(|way| sum.room[way] + part.room[way]);
        }
        (nodes, budgets)
    }

    /// A slab is one block thick. Each part has its scalar and its node.
    fn of_slab(&self, planes: Range<i32>) -> Vec<(usize, IVec3, Budget)> {
        let (layout, level) = (self.after[0].layout(), self.tracer.level);
        let mut sums = vec![vec![Sums::ZERO; packet_count(layout.cells.x)]; self.after.len()];
        let (mut traces, mut rooms, mut parts) = (Traces::default(), Vec::new(), Vec::new());
        for first in (0..layout.cells.y).step_by(SPACING as usize) {
            for z in planes.clone() {
                for y in first..layout.cells.y.min(first + SPACING) {
                    let row = Row::new(layout, Site::Center, y, z, self.tracer.reach);
                    for (after, sums) in self.after.iter().zip(&mut sums) {
                        let row = find_rooms(level, &row, after, self.solid, &mut rooms);
                        dispatch!(level, simd => sum_own(simd, &row, after, &rooms, sums));
                    }
                    let before: Vec<_> =
                        self.before.iter().map(|grid| grid.row(y, z).as_chunks().0).collect();
                    let row =
                        row.narrowed(|packet| before.iter().any(|row| row[packet] != [0.0; LANES]));
                    if !row.packets.is_empty() {
                        self.tracer.trace(&row, Site::Center, &mut traces);
                        dispatch!(level, simd => sum_sent(simd, self, &row, &traces, &before, &mut sums));
                    }
                }
            }
            for (scalar, blocks) in sums.iter_mut().enumerate() {
                for (x, sums) in blocks.iter_mut().enumerate().filter(|(_, sums)| sums.is_used) {
                    let lowest = IVec3::new(x as i32, first / SPACING, planes.start / SPACING);
                    parts.extend(sums.budgets().map(|(node, part)| (scalar, lowest + node, part)));
                    *sums = Sums::ZERO;
                }
            }
        }
        parts
    }
}

/// Gives the part of a row that holds anything, and leaves its rooms in `rooms`.
fn find_rooms(
    level: Level,
    row: &Row,
    after: &DenseGrid,
    solid: &CellMask,
    rooms: &mut Vec<Rooms>,
) -> Row {
    let IVec3 { y, z, .. } = row.stretch.first;
    let values = after.row(y, z).as_chunks().0;
    let row = row.narrowed(|packet| values[packet] != [0.0; LANES]);
    rooms.resize(row.packets.len(), Rooms::default());
    dispatch!(level, simd => rooms_in_air(simd, &row.stretch, after, rooms));
    if solid.bounds().is_some() {
        mend_rooms_near_solids(&row.stretch, after, solid, rooms);
    }
    row
}

/// Each lane's x, in a packet of a row.
#[inline(always)]
fn xs<S: Simd>(simd: S, packet: usize) -> f32x8<S> {
    f32x8::load_array(simd, LANE_NUMBERS) + (packet * LANES) as f32
}

#[simd]
fn sum_own<S: Simd>(simd: S, row: &Row, after: &DenseGrid, rooms: &[Rooms], sums: &mut [Sums]) {
    let (layout, first) = (row.stretch.layout, row.stretch.first);
    let Vec3 { y, z, .. } = (first % SPACING).as_vec3() / SPACING as f32;
    let tents = [(1.0 - y) * (1.0 - z), y * (1.0 - z), (1.0 - y) * z, y * z];
    let values = packets(after, layout.index(first), rooms.len());
    for ((packet, value), room) in row.packets.clone().zip(values).zip(rooms) {
        let (is_inside, zero) = (xs(simd, packet).simd_lt(layout.cells.x as f32), splat(simd, 0.0));
        let terms = [
            is_inside.select(load(simd, value), zero),
            is_inside.select(load(simd, &room[0]), zero),
            is_inside.select(load(simd, &room[1]), zero),
        ];
        if terms[0].simd_eq(0.0).all_true() {
            continue;
        }
        let sums = &mut sums[packet];
        sums.is_used = true;
        for (line, tent) in sums.own.iter_mut().zip(tents) {
            for (sum, term) in line.iter_mut().zip(terms) {
                term.mul_add(tent, load(simd, sum)).store_array(sum);
            }
        }
    }
}

#[simd]
fn sum_sent<S: Simd>(
    simd: S,
    tally: &Tally,
    row: &Row,
    traces: &Traces,
    before: &[&[Packet]],
    sums: &mut [Vec<Sums>],
) {
    let (layout, first, count) = (row.stretch.layout, row.stretch.first, row.packets.len());
    let (start, zero) = (layout.index(first), splat(simd, 0.0));
    let faces = [0, 1, 2].map(|axis| {
        [0, layout.stride(axis)]
            .map(|apart| packets(&tally.tracer.flow[axis], start + apart, count))
    });
    for (index, packet) in row.packets.clone().enumerate() {
        let own = [xs(simd, packet), splat(simd, first.y as f32), splat(simd, first.z as f32)];
        let block = first.with_x((packet * LANES) as i32) / SPACING * SPACING;
        let ways = traces.displacements(index);
        let (mut outflow, mut staying) = (zero, splat(simd, 1.0));
        let mut tents = [[zero; WINDOW]; 3];
        for axis in 0..3 {
            outflow += load(simd, &faces[axis][1][index]) - load(simd, &faces[axis][0][index]);
            let (way, cells) = (load(simd, &ways[axis]), layout.cells[axis] as f32);
            let [is_low_open, is_high_open] = tally.open[axis];
            if is_low_open {
                staying *= (own[axis] + way + 1.0).max(0.0).min(1.0);
            }
            if is_high_open {
                staying *= (-(own[axis] + way) + cells).max(0.0).min(1.0);
            }
            let end = (own[axis] + way.max(-SPACING as f32).min(SPACING as f32))
                .max(0.0)
                .min(cells - 1.0);
            let among_nodes = (end - block[axis] as f32) * (1.0 / SPACING as f32) + 1.0;
            for (node, tent) in tents[axis].iter_mut().enumerate() {
                *tent = (-(among_nodes - node as f32).abs() + 1.0).max(0.0);
            }
        }
        let growth = outflow.mul_add(tally.tracer.cells_per_speed, 1.0) * staying;
        let growth = own[0].simd_lt(layout.cells.x as f32).select(growth, zero);
        for (before, sums) in before.iter().zip(sums.iter_mut()) {
            let (amount, sums) = (load(simd, &before[packet]) * growth, &mut sums[packet]);
            sums.is_used = true;
            for (z, plane) in
                sums.sent.as_chunks_mut::<{ WINDOW * WINDOW }>().0.iter_mut().enumerate()
            {
                let amount = amount * tents[2][z];
                if amount.simd_eq(0.0).all_true() {
                    continue;
                }
                for (y, line) in plane.as_chunks_mut::<WINDOW>().0.iter_mut().enumerate() {
                    let amount = amount * tents[1][y];
                    for (sum, tent) in line.iter_mut().zip(tents[0]) {
                        amount.mul_add(tent, load(simd, sum)).store_array(sum);
                    }
                }
            }
        }
    }
}

/// Writes `after` to `restored`, with its nodes' shares of each cell's room.
pub(super) fn restore(
    level: Level,
    (reach, solid): (&Reach, &CellMask),
    after: &[DenseGrid],
    shares: &[Vec<f32>],
    restored: &mut [DenseGrid],
) {
    let layout = after[0].layout();
    let nodes = Nodes::over(layout.cells);
    map_planes(restored, layout, layout.cells.z, |z, planes| {
        let mut rooms = Vec::new();
        for ((plane, after), shares) in planes.iter_mut().zip(after).zip(shares) {
            for y in 0..layout.cells.y {
                let row = Row::new(layout, Site::Center, y, z, reach);
                let row = find_rooms(level, &row, after, solid, &mut rooms);
                let restored = row.alone_in(plane);
                if restored.is_empty() {
                    continue;
                }
                let lines = [0, 2, 4, 6].map(|index| {
                    let node = IVec3::new(0, y, z) / SPACING + corner(index);
                    &shares[nodes.index(node).expect("a cell lies between nodes")..]
                });
                dispatch!(level, simd => restore_row(simd, &row, lines, after, &rooms, restored));
            }
        }
    });
}

/// `lines` are the shares of the four lines of nodes around the row; y runs fastest.
#[simd]
fn restore_row<S: Simd>(
    simd: S,
    row: &Row,
    lines: [&[f32]; 4],
    after: &DenseGrid,
    rooms: &[Rooms],
    restored: &mut [Packet],
) {
    let Vec3 { y, z, .. } = (row.stretch.first % SPACING).as_vec3() / SPACING as f32;
    let tents = Vec4::new((1.0 - y) * (1.0 - z), y * (1.0 - z), (1.0 - y) * z, y * z);
    let shares_at = |node: usize| {
        let shares = Vec4::from(lines.map(|line| line[node]));
        [shares.min(Vec4::ZERO).dot(tents), shares.max(Vec4::ZERO).dot(tents)]
    };
    let along = f32x8::load_array(simd, LANE_NUMBERS) * (1.0 / SPACING as f32);
    let values = packets(after, row.stretch.layout.index(row.stretch.first), rooms.len());
    let mut low = shares_at(row.packets.start);
    for (((packet, value), rooms), restored) in
        row.packets.clone().zip(values).zip(rooms).zip(restored)
    {
        let (high, mut value) = (shares_at(packet + 1), load(simd, value));
        for way in 0..2 {
            let share = along.mul_add(high[way] - low[way], low[way]);
            value = share.mul_add(load(simd, &rooms[way]), value);
        }
        value.store_array(restored);
        low = high;
    }
}

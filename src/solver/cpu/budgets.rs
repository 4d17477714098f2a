//! The sums and the correction of `conservation`, a patch at a time.
//!
//! A packet is one row of a block of 8³ cells, which lies between eight nodes. Each block keeps its
//! own sums, and they are added to the nodes in one order, so threads change no bit.

use std::collections::BTreeSet;
use std::io;

use fearless_simd::{Level, dispatch, f32x8, prelude::*};
use fearless_simd_macros::simd;
use glam::{IVec3, Vec3, Vec4};

use super::lanes::{
    LANE_NUMBERS, Packet, in_packets, load, load_at, packet_of, packet_starts, splat,
};
use super::rooms::Rooms;
use super::tracer::{Plane, Tracer};
use super::traces::Traces;
use crate::grid::block::{Block, PATCH_SIDE, Place, PlaceMap};
use crate::grid::dense::{LANES, Site};
use crate::grid::patches::{Patch, Patches};
use crate::grid::sparse::cube;
use crate::grid::window::Ghosts;
use crate::solver::conservation::{Budget, Nodes, SPACING};
use crate::solver::fields::FlowWindow;
use crate::solver::mask::{CellMask, corner};
use crate::tasks;

const _: () = assert!(SPACING as usize == LANES && PATCH_SIDE == 2 * SPACING);
/// Nodes along each axis that a block's air can reach: its own two, and one more on each side.
const WINDOW: usize = 4;
/// The same for a patch, which has two blocks along each.
const PATCH_WINDOW: i32 = WINDOW as i32 + 1;

/// One block's sums for one scalar, lane by lane.
#[derive(Clone)]
struct BlockSums {
    /// For each node of the window; x runs fastest.
    sent: [Packet; WINDOW * WINDOW * WINDOW],
    /// Held and both rooms, for the block's four lines of nodes along x.
    own: [[Packet; 3]; 4],
    is_used: bool,
}

impl BlockSums {
    const ZERO: Self = Self {
        sent: [[0.0; LANES]; WINDOW * WINDOW * WINDOW],
        own: [[[0.0; LANES]; 3]; 4],
        is_used: false,
    };

    /// What the block adds to its nodes, each given from the block's lowest.
    fn budgets(&self) -> impl Iterator<Item = (IVec3, Budget)> {
        let window = cube(WINDOW as i32).map(|node| node - 1).zip(&self.sent);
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

/// The block of its patch that a cell lies in; x runs fastest.
#[inline(always)]
fn block_of(cell: IVec3) -> usize {
    ((cell & (PATCH_SIDE - 1)) / SPACING).dot(IVec3::new(1, 2, 4)) as usize
}

/// The weights of the four lines of nodes around a row; y runs fastest.
#[inline(always)]
fn tents(first: IVec3) -> [f32; 4] {
    let Vec3 { y, z, .. } = (first & (SPACING - 1)).as_vec3() / SPACING as f32;
    [(1.0 - y) * (1.0 - z), y * (1.0 - z), (1.0 - y) * z, y * z]
}

pub(super) struct Tally<'a> {
    /// Forward in time.
    pub tracer: Tracer<'a>,
    /// When the step ends.
    pub solid: &'a CellMask,
    pub before: Vec<&'a Patches>,
    pub after: &'a [Patches],
}

/// What one patch finds for one scalar.
type Found = (Vec<(IVec3, Budget)>, Option<Rooms>);
/// The nodes, and each scalar's budgets and rooms.
type Tallied = (Nodes, Vec<Vec<Budget>>, Vec<PlaceMap<Rooms>>);

impl Tally<'_> {
    pub(super) fn run(&self) -> io::Result<Tallied> {
        let places = BTreeSet::from_iter(
            self.before.iter().copied().chain(self.after).flat_map(Patches::places),
        );
        let places =
            Vec::from_iter(places.into_iter().filter(|&it| self.tracer.tiling.contains(it)));
        let (mut nodes, mut budgets) =
            (Nodes::default(), vec![Vec::<Budget>::new(); self.after.len()]);
        let mut rooms = Vec::from_iter(self.after.iter().map(|_| PlaceMap::default()));
        for (&place, found) in places.iter().zip(tasks::map(&places, |&place| self.of_patch(place)))
        {
            for (((parts, own), budgets), rooms) in
                found?.into_iter().zip(&mut budgets).zip(&mut rooms)
            {
                rooms.extend(own.map(|own| (place, own)));
                for (node, part) in parts {
                    let number = nodes.add(node);
                    budgets.resize(nodes.len(), Budget::default());
                    budgets[number].add(part);
                }
            }
        }
        budgets.iter_mut().for_each(|budgets| budgets.resize(nodes.len(), Budget::default()));
        Ok((nodes, budgets, rooms))
    }

    fn of_patch(&self, place: Place) -> io::Result<Vec<Found>> {
        let (tracer, level) = (&self.tracer, self.tracer.level);
        let mut sums = vec![[BlockSums::ZERO; 8]; self.after.len()];
        let before = Vec::from_iter(self.before.iter().map(|grid| grid.patch(place)));
        if let Some(cells) =
            before.iter().filter_map(|it| it.occupied_block(0.0)).reduce(Block::with)
        {
            let cells = cells.shifted(place.block().low);
            let packets = in_packets(cells).within(tracer.tiling.bounds);
            let flow = tracer.window(place, packets, tracer.reach(cells), Ghosts::LINEAR)?;
            let traces = &mut Traces::default();
            tracer.each_plane(&flow, (cells, Site::Center), &[], traces, &mut |plane, traces| {
                let traced = (plane, traces);
                dispatch!(level, simd => sum_sent(simd, tracer, traced, &flow, &before, &mut sums));
            });
        }
        let of_scalar = |(after, sums): (&Patches, &mut [BlockSums; 8])| {
            let rooms = Rooms::new(level, after, place, self.solid)?;
            rooms.iter().for_each(
                |it| dispatch!(level, simd => sum_own(simd, after.patch(place), it, sums)),
            );
            let mut budgets = [Budget::default(); PATCH_WINDOW.pow(3) as usize];
            for (block, sums) in cube(2).zip(sums).filter(|(_, sums)| sums.is_used) {
                for (node, part) in sums.budgets() {
                    let strides = IVec3::new(1, PATCH_WINDOW, PATCH_WINDOW * PATCH_WINDOW);
                    budgets[(block + node + 1).dot(strides) as usize].add(part);
                }
            }
            let nodes = cube(PATCH_WINDOW).map(|node| 2 * place.index() + node - 1);
            Ok((nodes.zip(budgets).filter(|(_, budget)| !budget.is_empty()).collect(), rooms))
        };
        self.after.iter().zip(&mut sums).map(of_scalar).collect()
    }
}

#[simd]
fn sum_own<S: Simd>(simd: S, after: &Patch, rooms: &Rooms, sums: &mut [BlockSums; 8]) {
    let patches = [after, &rooms.patches[0], &rooms.patches[1]];
    for first in packet_starts(rooms.cells) {
        let mut terms = [splat(simd, 0.0); 3];
        for (term, patch) in terms.iter_mut().zip(patches) {
            *term = load(simd, &patch.packets()[packet_of(first)]);
        }
        if terms[0].simd_eq(0.0).all_true() {
            continue;
        }
        let sums = &mut sums[block_of(first)];
        sums.is_used = true;
        for (line, tent) in sums.own.iter_mut().zip(tents(first)) {
            for (sum, term) in line.iter_mut().zip(terms) {
                term.mul_add(tent, load(simd, sum)).store_array(sum);
            }
        }
    }
}

#[simd]
fn sum_sent<S: Simd>(
    simd: S,
    tracer: &Tracer,
    (plane, traces): (&Plane, &Traces),
    flow: &FlowWindow,
    before: &[&Patch],
    sums: &mut [[BlockSums; 8]],
) {
    let (layout, zero) = (plane.stretch.layout, splat(simd, 0.0));
    let velocity = [&flow.0[0][..], &flow.0[1][..], &flow.0[2][..]];
    for (index, first) in packet_starts(plane.samples).enumerate() {
        if before.iter().all(|patch| patch.packets()[packet_of(first)] == [0.0; LANES]) {
            continue;
        }
        // Places are counted from the block's first cell.
        let (block, start) = (first & -SPACING, flow.0[0].index(first));
        let (within, bounds) = ((first - block).as_vec3(), tracer.tiling.bounds.shifted(-block));
        let own =
            [f32x8::load_array(simd, LANE_NUMBERS), splat(simd, within.y), splat(simd, within.z)];
        let (ways, is_inside) = (traces.displacements(index), own[0].simd_lt(bounds.high.x as f32));
        let (mut outflow, mut staying) = (zero, splat(simd, 1.0));
        let mut tents = [[zero; WINDOW]; 3];
        for axis in 0..3 {
            outflow += load_at(simd, velocity[axis], start + layout.stride(axis))
                - load_at(simd, velocity[axis], start);
            let way = is_inside.select(load(simd, &ways[axis]), zero);
            let (low, high) = (bounds.low[axis] as f32, bounds.high[axis] as f32);
            let [is_low_open, is_high_open] = tracer.tiling.open[axis];
            if is_low_open {
                staying *= (own[axis] + way + (1.0 - low)).max(0.0).min(1.0);
            }
            if is_high_open {
                staying *= (-(own[axis] + way) + high).max(0.0).min(1.0);
            }
            let end =
                (own[axis] + way.max(-SPACING as f32).min(SPACING as f32)).max(low).min(high - 1.0);
            let among_nodes = end * (1.0 / SPACING as f32) + 1.0;
            for (node, tent) in tents[axis].iter_mut().enumerate() {
                *tent = (-(among_nodes - node as f32).abs() + 1.0).max(0.0);
            }
        }
        let growth = is_inside.select(outflow.mul_add(tracer.cells_per_speed, 1.0) * staying, zero);
        for (before, sums) in before.iter().zip(sums.iter_mut()) {
            let amount = load(simd, &before.packets()[packet_of(first)]) * growth;
            let sums = &mut sums[block_of(first)];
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

/// Adds to each cell its nodes' shares of its room.
pub(super) fn restore(
    level: Level,
    (nodes, shares): (&Nodes, &[f32]),
    rooms: &PlaceMap<Rooms>,
    grid: &mut Patches,
) {
    grid.change(|place, patch| {
        let Some(rooms) = rooms.get(&place) else { return };
        let share =
            |node: IVec3| nodes.index(2 * place.index() + node).map_or(0.0, |it| shares[it]);
        let shares = Vec::from_iter(cube(3).map(share));
        dispatch!(level, simd => restore_patch(simd, &shares, rooms, patch));
    });
}

/// `shares` are those of the patch's 3³ nodes.
#[simd]
fn restore_patch<S: Simd>(simd: S, shares: &[f32], rooms: &Rooms, patch: &mut Patch) {
    let along = f32x8::load_array(simd, LANE_NUMBERS) * (1.0 / SPACING as f32);
    for first in packet_starts(rooms.cells) {
        let lowest = ((first & (PATCH_SIDE - 1)) / SPACING).dot(IVec3::new(1, 3, 9)) as usize;
        let (packet, tents) = (packet_of(first), Vec4::from(tents(first)));
        let [low, high] = [lowest, lowest + 1].map(|node| {
            let shares =
                Vec4::new(shares[node], shares[node + 3], shares[node + 9], shares[node + 12]);
            [shares.min(Vec4::ZERO).dot(tents), shares.max(Vec4::ZERO).dot(tents)]
        });
        let mut value = load(simd, &patch.packets()[packet]);
        for way in 0..2 {
            let share = along.mul_add(high[way] - low[way], low[way]);
            value = share.mul_add(load(simd, &rooms.patches[way].packets()[packet]), value);
        }
        value.store_array(&mut patch.packets_mut()[packet]);
    }
}

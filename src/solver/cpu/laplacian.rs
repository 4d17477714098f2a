//! The pressure equation's matrix on one grid, without the matrix.
//!
//! (A p)(cell) = Σ over its six faces of weight × (p − the neighbour's p), where p is zero in the
//! ghosts. A weight is the face's open area over the distance between the two pressures: 1 between
//! cells of air, 0 at a wall or a solid, and 2 at an open side, where the pressure is zero on the
//! face itself.

use std::collections::HashMap;
use std::hash::Hash;

use fearless_simd::{f32x8, prelude::*};
use glam::IVec3;

use super::adoption::{Adoption, adopt};
use super::lanes::{Packet, load, packet_count, packets, splat};
use crate::grid::dense::{LANES, Layout, indices};
use crate::solver::mask::{CellMask, corner};

/// A cell's faces, as an axis and a side: 0 for low and 1 for high.
pub(super) const SIDES: [(usize, usize); 6] = [(0, 0), (0, 1), (1, 0), (1, 1), (2, 0), (2, 1)];

/// From a cell to its neighbour across a face.
pub(super) fn outward(axis: usize, side: usize) -> IVec3 {
    IVec3::AXES[axis] * (2 * side as i32 - 1)
}

/// The weights of one packet of cells.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
pub(super) struct Stencil {
    /// By axis, low face first.
    pub weights: [[Packet; 2]; 3],
    /// One over their sum, and zero for a cell that is not part of the equation.
    pub inverse_diagonal: Packet,
}

impl Stencil {
    fn invert_diagonal(&mut self) {
        self.inverse_diagonal = std::array::from_fn(|lane| {
            let diagonal: f32 = self.weights.iter().flatten().map(|weights| weights[lane]).sum();
            if diagonal > 0.0 { diagonal.recip() } else { 0.0 }
        });
    }

    /// `values` in the cells that are part of the equation, and zero in the others.
    #[inline(always)]
    pub(super) fn in_air<S: Simd>(&self, values: f32x8<S>) -> f32x8<S> {
        let simd = values.simd;
        load(simd, &self.inverse_diagonal).simd_gt(0.0).select(values, splat(simd, 0.0))
    }
}

/// Away from solids most packets are alike, so each kind is stored once and stays in the cache.
pub(super) struct Laplacian {
    pub layout: Layout,
    stencils: Vec<Stencil>,
    /// For each packet, in memory order.
    kinds: Vec<u32>,
}

impl Laplacian {
    pub(super) fn new(layout: Layout, solid: &CellMask, open: [[bool; 2]; 3]) -> Self {
        let cells = layout.cells;
        let solids_near = |packet: IVec3| {
            let byte = |step: IVec3| {
                let at = (packet + step)
                    .clamp(IVec3::ZERO, cells.with_x(packet_count(cells.x) as i32) - 1);
                solid.row(at.y, at.z)[at.x as usize]
            };
            let ends = byte(IVec3::NEG_X) & 0x80 | byte(IVec3::X) & 1;
            let [below, above, behind, ahead] =
                [IVec3::NEG_Y, IVec3::Y, IVec3::NEG_Z, IVec3::Z].map(byte);
            u64::from_le_bytes([byte(IVec3::ZERO), ends, below, above, behind, ahead, 0, 0])
        };
        Self::build(layout, solids_near, |cell, axis, side| {
            let neighbour = cell + outward(axis, side);
            if solid.contains(cell) || solid.contains(neighbour) {
                0.0
            } else if (0..cells[axis]).contains(&neighbour[axis]) {
                1.0
            } else if open[axis][side] {
                2.0
            } else {
                0.0
            }
        })
    }

    /// The same equation on cells twice as wide. This level's cells are `width` of the finest,
    /// of which there are `finest`; the last along an axis may be narrower.
    pub(super) fn coarser(
        &self,
        layout: Layout,
        finest: IVec3,
        width: i32,
    ) -> (Self, Vec<Adoption>) {
        let fine = self.layout.cells;
        let children = |packet: IVec3| {
            let fine_packets = fine.with_x(packet_count(fine.x) as i32);
            std::array::from_fn::<_, 8, _>(|child| {
                let at = 2 * packet + corner(child as i32);
                if at.cmplt(fine_packets).all() {
                    self.kinds_in_row(at.y, at.z)[at.x as usize]
                } else {
                    u32::MAX
                }
            })
        };
        // Twice the distance between the centres on either side of a face.
        let gap = |(axis, face): (usize, i32), width: i32| {
            let edge = |index: i32| (index * width).clamp(0, finest[axis]);
            (edge(face + 1) - edge(face - 1)) as f32
        };
        let shrink = |fine, coarse| gap(fine, width) / gap(coarse, 2 * width);
        let mut coarse = Self::build(layout, children, |cell, axis, side| {
            let (mut low, mut high) = (2 * cell, (2 * cell + 2).min(fine));
            low[axis] = if side == 0 { low[axis] } else { high[axis] - 1 };
            high[axis] = low[axis] + 1;
            let sum: f32 = indices(low, high).map(|child| self.weight(child, axis, side)).sum();
            sum * shrink((axis, low[axis] + side as i32), (axis, cell[axis] + side as i32))
        });
        let adoptions = adopt(self, &mut coarse, shrink);
        (coarse, adoptions)
    }

    /// The cells that pass a test, which must be one that packets of a kind pass alike.
    pub(super) fn cells_where(&self, test: impl Fn(IVec3) -> bool) -> Vec<IVec3> {
        let cells = self.layout.cells;
        let mut lanes_by_kind: Vec<Option<Vec<i32>>> = vec![None; self.stencils.len()];
        let mut found = Vec::new();
        for (packet, &kind) in
            indices(IVec3::ZERO, cells.with_x(packet_count(cells.x) as i32)).zip(&self.kinds)
        {
            let cell = |lane: i32| packet.with_x(packet.x * LANES as i32 + lane);
            let lanes = lanes_by_kind[kind as usize].get_or_insert_with(|| {
                (0..LANES as i32)
                    .filter(|&lane| cell(lane).x < cells.x && test(cell(lane)))
                    .collect()
            });
            found.extend(lanes.iter().map(|&lane| cell(lane)));
        }
        found
    }

    /// Adds to the weights of some faces, each given by the cell above it and its axis.
    pub(super) fn change_weights(&mut self, changes: HashMap<(IVec3, usize), f32>) {
        let (cells, shared) = (self.layout.cells, self.stencils.len());
        for ((face, axis), change) in changes {
            for (cell, side) in [(face, 0), (face - IVec3::AXES[axis], 1)] {
                if !(0..cells[axis]).contains(&cell[axis]) {
                    continue;
                }
                let row = (cell.z * cells.y + cell.y) as usize * packet_count(cells.x);
                let kind = &mut self.kinds[row + cell.x as usize / LANES];
                if (*kind as usize) < shared {
                    self.stencils.push(self.stencils[*kind as usize]);
                    *kind = self.stencils.len() as u32 - 1;
                }
                let weight =
                    &mut self.stencils[*kind as usize].weights[axis][side][cell.x as usize % LANES];
                // A face that loses all its area is closed, whatever rounding leaves of it.
                *weight =
                    Some(*weight + change).filter(|left| *left > 1e-4 * *weight).unwrap_or(0.0);
            }
        }
        self.stencils[shared..].iter_mut().for_each(Stencil::invert_diagonal);
    }

    /// `surroundings` tells packets apart, together with their distance from the grid's ends.
    fn build<K: Copy + Eq + Hash>(
        layout: Layout,
        surroundings: impl Fn(IVec3) -> K,
        weight: impl Fn(IVec3, usize, usize) -> f32,
    ) -> Self {
        let counts = layout.cells.with_x(packet_count(layout.cells.x) as i32);
        let stencil = |packet: IVec3| {
            let mut stencil = Stencil::default();
            let first = packet.with_x(packet.x * LANES as i32);
            for (lane, x) in (first.x..layout.cells.x).take(LANES).enumerate() {
                for (axis, side) in SIDES {
                    stencil.weights[axis][side][lane] = weight(first.with_x(x), axis, side);
                }
            }
            stencil.invert_diagonal();
            stencil
        };
        let (mut stencils, mut known, mut last) = (Vec::new(), HashMap::new(), None);
        let kind = |packet: IVec3| {
            let ends = 3 * packet.min(IVec3::ONE) + (counts - 1 - packet).min(IVec3::splat(2));
            let key = (surroundings(packet), ends.dot(IVec3::new(1, 6, 36)));
            let kind = match last {
                Some((last_key, kind)) if last_key == key => kind,
                _ => *known.entry(key).or_insert_with(|| {
                    stencils.push(stencil(packet));
                    stencils.len() as u32 - 1
                }),
            };
            last = Some((key, kind));
            kind
        };
        let kinds = indices(IVec3::ZERO, counts).map(kind).collect();
        Self { layout, stencils, kinds }
    }

    #[inline(always)]
    fn kinds_in_row(&self, y: i32, z: i32) -> &[u32] {
        let count = packet_count(self.layout.cells.x);
        &self.kinds[(z * self.layout.cells.y + y) as usize * count..][..count]
    }

    /// Whether a cell is part of the equation.
    pub(super) fn is_air(&self, cell: IVec3) -> bool {
        self.row(cell.y, cell.z).stencil(cell.x as usize / LANES).inverse_diagonal
            [cell.x as usize % LANES]
            > 0.0
    }

    pub(super) fn weight(&self, cell: IVec3, axis: usize, side: usize) -> f32 {
        let kind = self.kinds_in_row(cell.y, cell.z)[cell.x as usize / LANES];
        self.stencils[kind as usize].weights[axis][side][cell.x as usize % LANES]
    }

    #[inline(always)]
    pub(super) fn row(&self, y: i32, z: i32) -> StencilRow<'_> {
        let kinds = self.kinds_in_row(y, z);
        StencilRow {
            layout: self.layout,
            start: self.layout.row_start(y),
            stencils: &self.stencils,
            kinds,
        }
    }
}

/// The stencils of one row, and that row of any plane.
pub(super) struct StencilRow<'a> {
    layout: Layout,
    start: usize,
    stencils: &'a [Stencil],
    kinds: &'a [u32],
}

impl<'a> StencilRow<'a> {
    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        self.kinds.len()
    }

    #[inline(always)]
    pub(super) fn stencil(&self, packet: usize) -> &'a Stencil {
        &self.stencils[self.kinds[packet] as usize]
    }

    #[inline(always)]
    pub(super) fn of<'p>(&self, plane: &'p [f32]) -> &'p [Packet] {
        self.shifted(plane, 0)
    }

    #[inline(always)]
    pub(super) fn shifted<'p>(&self, plane: &'p [f32], samples: isize) -> &'p [Packet] {
        packets(plane, self.start.wrapping_add_signed(samples), self.len())
    }

    #[inline(always)]
    pub(super) fn of_mut<'p>(&self, plane: &'p mut [f32]) -> &'p mut [Packet] {
        super::lanes::packets_mut(plane, self.start, self.len())
    }

    /// The row and its neighbours, given its plane between the two beside it.
    #[inline(always)]
    pub(super) fn neighbourhood<'p>(
        &self,
        [behind, plane, ahead]: [&'p [f32]; 3],
    ) -> Neighbourhood<'p> {
        let row = self.layout.row as isize;
        Neighbourhood {
            own: self.of(plane),
            beside: [
                [self.shifted(plane, -1), self.shifted(plane, 1)],
                [self.shifted(plane, -row), self.shifted(plane, row)],
                [self.of(behind), self.of(ahead)],
            ],
        }
    }
}

pub(super) struct Neighbourhood<'a> {
    pub own: &'a [Packet],
    pub beside: [[&'a [Packet]; 2]; 3],
}

impl Neighbourhood<'_> {
    /// A packet's values, and A times them. Taking the differences first keeps a large, smooth
    /// pressure from drowning its own Laplacian in rounding.
    #[inline(always)]
    pub(super) fn apply<S: Simd>(
        &self,
        simd: S,
        stencil: &Stencil,
        packet: usize,
    ) -> (f32x8<S>, f32x8<S>) {
        let own = load(simd, &self.own[packet]);
        let mut sides = [own; 2];
        for (side, sum) in sides.iter_mut().enumerate() {
            for axis in 0..3 {
                let drop = own - load(simd, &self.beside[axis][side][packet]);
                let weight = load(simd, &stencil.weights[axis][side]);
                *sum = if axis == 0 { drop * weight } else { drop.mul_add(weight, *sum) };
            }
        }
        (own, sides[0] + sides[1])
    }
}

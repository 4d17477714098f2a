//! The pressure equation's matrix on one grid, without the matrix.
//!
//! (A p)(cell) = Σ over its six faces of weight × (p − the neighbour's p), where p is zero outside
//! the air. A weight is the face's open area over the distance between the two pressures: 1 between
//! cells of air, 0 at a wall or a solid, and 2 at an open side, where the pressure is zero on the
//! face itself.

use std::sync::Arc;

use glam::IVec3;
use rustc_hash::FxHashMap;

use super::stencil::{Around, Equation, OWN, Stencil, Upcoming};
use crate::grid::arena::PatchBox;
use crate::grid::block::{Block, PATCH_SIDE, Place, SIDES};
use crate::grid::dense::LANES;
use crate::grid::patches::{CLEAR, Patch};
use crate::grid::sparse::cube;
use crate::grid::tiling::Tiling;
use crate::solver::cpu::lanes::{packet_of, packet_starts};
use crate::solver::cpu::prefetch::Address;
use crate::solver::mask::{Bits, CellMask, ROWS, bits_of, corner, flood_corners, row_of};
use crate::tasks;

const SIDE: usize = PATCH_SIDE as usize;

/// A number for each cell: a patch for each of a tiling's, in order.
pub(super) type Vector = Vec<PatchBox>;

/// The distance across a fine face over that across a coarse one, each given as an axis and an index.
pub(super) type Shrink<'a> = dyn Fn((usize, i32), (usize, i32)) -> f32 + Sync + 'a;

pub(super) struct Laplacian {
    pub tiling: Arc<Tiling>,
    /// For each patch, and last for where there is none.
    equations: Vec<Equation>,
    /// Each is a place in those.
    neighbours: Vec<Around<usize>>,
}

impl Laplacian {
    pub(super) fn new(tiling: &Arc<Tiling>, solid: &CellMask) -> Self {
        Self::of(
            Arc::clone(tiling),
            tasks::map(&tiling.places, |&place| finest(tiling, solid, place)),
        )
    }

    fn of(tiling: Arc<Tiling>, mut equations: Vec<Equation>) -> Self {
        let number = |place| tiling.number(place).unwrap_or(tiling.places.len());
        let neighbours = tasks::light(&mut equations, &|own, _| {
            let beside = |(axis, side)| number(tiling.places[own].beside(axis, side));
            std::array::from_fn(|nth| SIDES.get(nth).copied().map_or(own, beside))
        });
        equations.push(Equation::of_no_air());
        Self { tiling, equations, neighbours }
    }

    /// Its patches.
    pub(super) fn len(&self) -> usize {
        self.neighbours.len()
    }

    #[inline(always)]
    pub(super) fn equation(&self, number: usize) -> &Equation {
        &self.equations[number]
    }

    pub(super) fn equation_at(&self, place: Place) -> &Equation {
        &self.equations[self.tiling.number(place).unwrap_or(self.len())]
    }

    /// One that is not there has the number [`Self::len`].
    pub(super) fn neighbours(&self, number: usize) -> Around<usize> {
        self.neighbours[number]
    }

    pub(super) fn around<'a>(&self, number: usize, vector: &'a [PatchBox]) -> Around<&'a Patch> {
        self.neighbours[number].map(|it| vector.get(it).map_or(&CLEAR, |patch| patch))
    }

    /// For the task with a patch's number, which reads the neighbours in one vector or two.
    pub(super) fn upcoming(
        &self,
        next: usize,
        whole: [Address; 3],
        read: [&[PatchBox]; 2],
    ) -> Upcoming {
        let next = next.min(self.len() - 1);
        let [_, _, sides @ .., _] = self.neighbours[next];
        let sides = read.map(|vector| sides.map(|number| Address::ahead(vector, number)));
        Upcoming { whole, sides, kinds: self.equations[next].address() }
    }

    pub(super) fn weight(&self, cell: IVec3, axis: usize, side: usize) -> f32 {
        self.equation_at(Place::of_sample(cell)).weight(cell, axis, side)
    }

    /// Whether a cell is within the bounds, and not outside the air.
    pub(super) fn has(&self, cell: IVec3) -> bool {
        self.equation_at(Place::of_sample(cell)).present[row_of(cell)]
            >> (cell.x & (PATCH_SIDE - 1))
            & 1
            != 0
    }

    /// Adds to the weights of some faces, each given by the cell above it and its axis.
    pub(super) fn change_weights(&mut self, changes: FxHashMap<(IVec3, usize), f32>) {
        for ((face, axis), change) in changes {
            for (cell, side) in [(face, 0), (face - IVec3::AXES[axis], 1)] {
                if let Some(number) =
                    self.tiling.number(Place::of_sample(cell)).filter(|_| self.has(cell))
                {
                    self.equations[number].add_to_weight(cell, axis, side, change);
                }
            }
        }
    }

    /// The same equation on cells twice as wide, and those of them that a wall splits.
    ///
    /// A coarse cell is outside the air if any of its children is (McAdams et al. 2010).
    pub(super) fn coarser(&self, shrink: &Shrink) -> (Self, Vec<IVec3>) {
        let (bounds, open) = (self.tiling.bounds.coarsened(2), self.tiling.open);
        let parents = self.tiling.places.iter().map(|place| Place::new(place.index() >> 1));
        let parents = Tiling::new(bounds, open, parents.collect()).places;
        let patches = tasks::map(&parents, |&place| self.parent(place, bounds, shrink));
        let (mut places, mut equations, mut split) = (Vec::new(), Vec::new(), Vec::new());
        for (place, (equation, own)) in parents.into_iter().zip(patches) {
            if equation.present != [0; ROWS] {
                places.push(place);
                equations.push(equation);
                split.extend(own);
            }
        }
        (Self::of(Arc::new(Tiling::new(bounds, open, places)), equations), split)
    }

    /// One patch of the coarser equation, and its cells that a wall splits.
    fn parent(&self, place: Place, bounds: Block, shrink: &Shrink) -> (Equation, Vec<IVec3>) {
        let (fine, cells) = (self.tiling.bounds, place.block().within(bounds));
        let (mut coarse, mut split) = (Equation::new(cells.size(), [0; ROWS]), Vec::new());
        for below in cube(2).map(|step| Place::new(2 * place.index() + step)) {
            let (children, inside) = (self.equation_at(below), bits_of(below, fine));
            let mut known = FxHashMap::default();
            for first in packet_starts(below.block().coarsened(2).within(cells)) {
                let rows = [0, 1, SIDE, SIDE + 1].map(|more| row_of(2 * first) + more);
                let absent = rows
                    .iter()
                    .fold(0, |absent, &row| absent | inside[row] & !children.present[row]);
                let lanes = (0..LANES as i32)
                    .filter(|lane| first.x + lane < cells.high.x && absent >> (2 * lane) & 3 == 0);
                let present = lanes.fold(0u16, |bits, lane| bits | 1 << lane);
                coarse.present[row_of(first)] |= present << (first.x & (PATCH_SIDE - 1));

                let kinds = rows.map(|row| [children.kind(2 * row), children.kind(2 * row + 1)]);
                let ends = [
                    (first - bounds.low).min(IVec3::ONE),
                    (bounds.high - first).min(IVec3::new(10, 3, 3)),
                ];
                let lane = |lane: usize| {
                    Some(first + IVec3::X * lane as i32).filter(|_| present >> lane & 1 != 0)
                };
                let (kind, lanes) = known.entry((kinds, present, ends)).or_insert_with(|| {
                    let weight = |cell: IVec3, axis: usize, side: usize| {
                        let own = Block { low: 2 * cell, high: (2 * cell + 2).min(fine.high) };
                        let face = own.layer(axis, [own.low, own.high - 1][side][axis]);
                        let sum: f32 =
                            face.indices().map(|child| children.weight(child, axis, side)).sum();
                        sum * shrink(
                            (axis, face.low[axis] + side as i32),
                            (axis, cell[axis] + side as i32),
                        )
                    };
                    let stencil = Stencil::new(|nth, axis, side| {
                        lane(nth).map_or(0.0, |it| weight(it, axis, side))
                    });
                    let is_split = |nth: &usize| {
                        lane(*nth).is_some_and(|cell| strays(children, fine, cell) != 0)
                    };
                    (coarse.add_kind(stencil), Vec::from_iter((0..LANES).filter(is_split)))
                });
                coarse.set_kind(packet_of(first), *kind);
                split.extend(lanes.iter().filter_map(|&nth| lane(nth)));
            }
        }
        (coarse, split)
    }
}

/// One patch of the equation on the solver's own cells.
fn finest(tiling: &Tiling, solid: &CellMask, place: Place) -> Equation {
    let air_in = |place: Place| match tiling.contains(place) {
        true => solid.complement(place, tiling.bounds),
        false => [0; ROWS],
    };
    let cells = tiling.cells(place);
    let air: Around<Bits> = std::array::from_fn(|nth| {
        air_in(SIDES.get(nth).map_or(place, |it| place.beside(it.0, it.1)))
    });
    let open = SIDES.map(|(axis, side)| match tiling.is_open(place, axis, side) {
        true => bits_of(place, cells.layer(axis, [cells.low, cells.high - 1][side][axis])),
        false => [0; ROWS],
    });
    let mut equation = Equation::new(cells.size(), bits_of(place, cells));
    let mut known = FxHashMap::default();
    for (row, &own) in air[OWN].iter().enumerate().filter(|(_, own)| **own != 0) {
        let (y, z) = (row % SIDE, row / SIDE);
        let beside = [
            own << 1 | air[0][row] >> (SIDE - 1),
            own >> 1 | air[1][row] << (SIDE - 1),
            if y > 0 { air[OWN][row - 1] } else { air[2][row + SIDE - 1] },
            if y < SIDE - 1 { air[OWN][row + 1] } else { air[3][row + 1 - SIDE] },
            if z > 0 { air[OWN][row - SIDE] } else { air[4][row + ROWS - SIDE] },
            if z < SIDE - 1 { air[OWN][row + SIDE] } else { air[5][row + SIDE - ROWS] },
        ];
        // For each side: the cells that it joins to air, and those that it opens.
        let faces: [_; 6] = std::array::from_fn(|nth| [own & beside[nth], own & open[nth][row]]);
        let kinds = known.entry(faces).or_insert_with(|| {
            [0, LANES].map(|first| {
                equation.add_kind(Stencil::new(|lane, axis, side| {
                    let [joined, open] =
                        faces[2 * axis + side].map(|bits| bits >> (first + lane) & 1);
                    f32::from(joined + 2 * open)
                }))
            })
        });
        equation.set_kind(2 * row, kinds[0]);
        equation.set_kind(2 * row + 1, kinds[1]);
    }
    equation
}

/// The children of air that no open face joins to their parent's largest group, as corner bits.
pub(super) fn strays(fine: &Equation, bounds: Block, parent: IVec3) -> u8 {
    let (mut air, mut joined) = (0u8, [0u8; 3]);
    for index in 0..8 {
        let child = 2 * parent + corner(index);
        if bounds.contains(child) && fine.is_air(child) {
            air |= 1 << index;
            for (axis, joined) in joined.iter_mut().enumerate() {
                let has_sibling = child[axis] + 1 < bounds.high[axis];
                *joined |= u8::from(has_sibling && fine.weight(child, axis, 1) > 0.0) << index;
            }
        }
    }
    let groups = (0..8).map(|index| flood_corners(air & 1 << index, joined));
    air & !groups.max_by_key(|group| group.count_ones()).unwrap_or(0)
}

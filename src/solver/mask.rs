//! Sets of cells, one bit each.

use std::ops::Range;

use glam::{IVec3, Vec3};

use crate::grid::block::{Block, PATCH_SIDE, Place, PlaceMap};
use crate::grid::patches::patch_offset;

/// Cells side by side along x, in one patch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Run {
    pub first: IVec3,
    pub length: i32,
}

impl Run {
    pub(super) fn xs(&self) -> Range<i32> {
        self.first.x..self.first.x + self.length
    }

    pub(super) fn cells(self) -> impl Iterator<Item = IVec3> {
        self.xs().map(move |x| self.first.with_x(x))
    }
}

/// A patch's cells: a number for each row, whose lowest bit is the lowest x.
pub(super) type Bits = [u16; ROWS];
pub(super) const ROWS: usize = (PATCH_SIDE * PATCH_SIDE) as usize;

/// The number of a cell's row in its patch.
#[inline(always)]
pub(super) fn row_of(cell: IVec3) -> usize {
    patch_offset(cell) / PATCH_SIDE as usize
}

/// The bits of a row from `low` up to but not including `high`, counted from the patch's side.
#[inline(always)]
pub(super) fn bits_between(low: i32, high: i32) -> u16 {
    ((1u32 << high) - (1 << low)) as u16
}

/// The part of a patch that lies in a block.
pub(super) fn bits_of(place: Place, block: Block) -> Bits {
    let (mut bits, own) = ([0; ROWS], block.within(place.block()).shifted(-place.block().low));
    own.row_starts().for_each(|first| bits[row_of(first)] = bits_between(own.low.x, own.high.x));
    bits
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct CellMask {
    /// Of the grid.
    cells: Block,
    patches: PlaceMap<Box<Bits>>,
    /// The lowest and highest index in the set, by axis.
    bounds: Option<(IVec3, IVec3)>,
}

/// Where a line meets a cell of a set.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Walk {
    /// The share of the line travelled before it, if there is one.
    pub blocked_at: Option<f32>,
    /// The cell before it, or else the cell in which the line ends.
    pub last_clear: IVec3,
}

impl CellMask {
    pub(super) fn empty(cells: Block) -> Self {
        Self { cells, patches: PlaceMap::default(), bounds: None }
    }

    pub(super) fn of_patches(
        cells: Block,
        patches: impl IntoIterator<Item = (Place, Box<Bits>)>,
    ) -> Self {
        let mut mask = Self::empty(cells);
        for (place, bits) in patches {
            let mut seen = [0u16; 3];
            for (row, &bits) in bits.iter().enumerate() {
                let any = u16::from(bits != 0);
                seen = [seen[0] | bits, seen[1] | any << (row % 16), seen[2] | any << (row / 16)];
            }
            if seen[0] != 0 {
                let end = |bit: fn(u16) -> u32| IVec3::from(seen.map(|it| bit(it) as i32));
                mask.enclose(place.block().low + end(u16::trailing_zeros));
                mask.enclose(place.block().low + end(u16::ilog2));
                mask.patches.insert(place, bits);
            }
        }
        mask
    }

    pub(super) fn cells(&self) -> Block {
        self.cells
    }

    pub(super) fn bounds(&self) -> Option<(IVec3, IVec3)> {
        self.bounds
    }

    #[inline]
    pub(super) fn patch(&self, place: Place) -> Option<&Bits> {
        self.patches.get(&place).map(|bits| &**bits)
    }

    /// The cells of a block, in one patch, that are not in the set.
    pub(super) fn complement(&self, place: Place, block: Block) -> Bits {
        let mut bits = bits_of(place, block);
        bits.iter_mut()
            .zip(self.patch(place).into_iter().flatten())
            .for_each(|(row, own)| *row &= !own);
        bits
    }

    fn enclose(&mut self, cell: IVec3) {
        let (low, high) = self.bounds.unwrap_or((cell, cell));
        self.bounds = Some((low.min(cell), high.max(cell)));
    }

    pub(super) fn insert(&mut self, cell: IVec3) {
        let bits =
            self.patches.entry(Place::of_sample(cell)).or_insert_with(|| Box::new([0; ROWS]));
        bits[row_of(cell)] |= 1 << (cell.x & (PATCH_SIDE - 1));
        self.enclose(cell);
    }

    /// The bounds stay as they are.
    pub(super) fn remove(&mut self, cell: IVec3) {
        if let Some(bits) = self.patches.get_mut(&Place::of_sample(cell)) {
            bits[row_of(cell)] &= !(1 << (cell.x & (PATCH_SIDE - 1)));
        }
    }

    /// A cell outside the grid counts as the nearest one inside, so that a wall which reaches
    /// the edge has no way around it.
    #[inline]
    pub(super) fn contains(&self, cell: IVec3) -> bool {
        let cell = self.cells.nearest(cell);
        let bits = self.patch(Place::of_sample(cell));
        bits.is_some_and(|bits| bits[row_of(cell)] >> (cell.x & (PATCH_SIDE - 1)) & 1 != 0)
    }

    /// Whether it contains any of some cells.
    #[inline]
    pub(super) fn touches(&self, cells: Block) -> bool {
        let Some((first, last)) = self.bounds else { return false };
        let (low, high) = (self.cells.nearest(cells.low), self.cells.nearest(cells.high - 1));
        let cells = Block { low: low.max(first), high: high.min(last) + 1 };
        cells.places().any(|place| {
            let own = cells.within(place.block()).shifted(-place.block().low);
            let wanted = bits_between(own.low.x, own.high.x);
            self.patch(place)
                .is_some_and(|bits| own.row_starts().any(|it| bits[row_of(it)] & wanted != 0))
        })
    }

    /// Follows `start + t·line` from face to face (Amanatides and Woo 1987), for `t` in `shares`.
    /// Cell centres are at whole numbers. The cell at the start is not tested.
    pub(super) fn walk(&self, start: IVec3, line: Vec3, shares: Range<f32>) -> Walk {
        let step = line.signum().as_ivec3();
        let per_cell = line.abs().recip();
        let crossed = (line.abs() * shares.start + 0.5).floor();
        let mut cell = start + step * crossed.as_ivec3();
        let mut next = (crossed + 0.5) * per_cell;
        loop {
            let axis = next.min_position();
            if next[axis] >= shares.end {
                return Walk { blocked_at: None, last_clear: cell };
            }
            let ahead = cell + IVec3::AXES[axis] * step;
            if self.contains(ahead) {
                return Walk { blocked_at: Some(next[axis]), last_clear: cell };
            }
            cell = ahead;
            next[axis] += per_cell[axis];
        }
    }

    /// How far, in cells, a ray from a cell's centre goes before it enters another cell of the
    /// set, if that is within `reach`. `direction` has length 1.
    pub(super) fn distance_along(&self, start: IVec3, direction: Vec3, reach: f32) -> Option<f32> {
        let (low, high) = self.bounds?;
        let [to_low, to_high] = [(low - start).as_vec3() - 0.5, (high - start).as_vec3() + 0.5]
            .map(|offset| offset / direction);
        let enters = to_low.min(to_high).max_element();
        let leaves = to_low.max(to_high).min_element();
        // Both margins keep rounding from deciding which side of the bounds a point is on.
        let distances = (enters - 0.01).max(0.0)..(leaves - 0.01).min(reach);
        (!distances.is_empty()).then(|| self.walk(start, direction, distances).blocked_at)?
    }
}

/// The runs of a patch's cells, in memory order.
pub(super) fn runs_of(place: Place, bits: &Bits) -> Vec<Run> {
    let mut runs = Vec::new();
    for (row, &bits) in place.block().row_starts().zip(bits) {
        let mut left = bits;
        while left != 0 {
            let start = left.trailing_zeros() as i32;
            let length = (left >> start).trailing_ones() as i32;
            runs.push(Run { first: row + IVec3::X * start, length });
            left &= !bits_between(start, start + length);
        }
    }
    runs
}

/// The corner of a unit cube with this index; x runs fastest.
pub(super) fn corner(index: i32) -> IVec3 {
    IVec3::new(index & 1, index >> 1 & 1, index >> 2)
}

/// The corners of a cube, as bits, that its edges lead to from `reached`. `joined` has, by axis,
/// the low ends of the edges that may be used.
pub(super) fn flood_corners(mut reached: u8, joined: [u8; 3]) -> u8 {
    const LOW_ENDS: [u8; 3] = [0x55, 0x33, 0x0F];
    loop {
        let grown = (0..3).fold(reached, |grown, axis| {
            let (edges, apart) = (joined[axis] & LOW_ENDS[axis], 1 << axis);
            grown | (grown & edges) << apart | (grown >> apart) & edges
        });
        if grown == reached {
            return reached;
        }
        reached = grown;
    }
}

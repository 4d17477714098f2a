//! Sets of cells, one bit each.

use std::ops::Range;

use glam::{IVec3, Vec3};

use crate::grid::dense::rows;

/// Cells side by side along x.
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

#[derive(Clone, Debug, PartialEq)]
pub(super) struct CellMask {
    cells: IVec3,
    /// Each row starts a new byte, and the lowest bit is the lowest x.
    bytes: Vec<u8>,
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
    pub(super) fn empty(cells: IVec3) -> Self {
        let bytes = vec![0; (cells.x as usize).div_ceil(8) * (cells.y * cells.z) as usize];
        Self { cells, bytes, bounds: None }
    }

    pub(super) fn cells(&self) -> IVec3 {
        self.cells
    }

    pub(super) fn bounds(&self) -> Option<(IVec3, IVec3)> {
        self.bounds
    }

    #[inline]
    fn row_bytes(&self, y: i32, z: i32) -> Range<usize> {
        let length = (self.cells.x as usize).div_ceil(8);
        let start = (z * self.cells.y + y) as usize * length;
        start..start + length
    }

    #[inline]
    pub(super) fn row(&self, y: i32, z: i32) -> &[u8] {
        &self.bytes[self.row_bytes(y, z)]
    }

    pub(super) fn insert(&mut self, cell: IVec3) {
        let start = self.row_bytes(cell.y, cell.z).start;
        self.bytes[start + cell.x as usize / 8] |= 1 << (cell.x % 8);
        let (low, high) = self.bounds.unwrap_or((cell, cell));
        self.bounds = Some((low.min(cell), high.max(cell)));
    }

    /// The bounds stay as they are.
    pub(super) fn remove(&mut self, cell: IVec3) {
        let start = self.row_bytes(cell.y, cell.z).start;
        self.bytes[start + cell.x as usize / 8] &= !(1 << (cell.x % 8));
    }

    /// A cell outside the grid counts as the nearest one inside, so that a wall which reaches
    /// the edge has no way around it.
    #[inline]
    pub(super) fn contains(&self, cell: IVec3) -> bool {
        let cell = cell.clamp(IVec3::ZERO, self.cells - 1);
        self.row(cell.y, cell.z)[cell.x as usize / 8] >> (cell.x % 8) & 1 != 0
    }

    /// False only if no cell from `low` to `high`, both included, is in the set.
    #[inline]
    pub(super) fn may_touch(&self, low: IVec3, high: IVec3) -> bool {
        let Some((first, last)) = self.bounds else { return false };
        let (low, high) = (low.min(self.cells - 1).max(first), high.max(IVec3::ZERO).min(last));
        low.cmple(high).all()
            && rows(high - low + 1).any(|(y, z)| {
                let row = self.row(low.y + y, low.z + z);
                row[low.x as usize / 8..=high.x as usize / 8].iter().any(|&byte| byte != 0)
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

/// The runs of `xs`, in the row that holds `row`, where `test` is true.
pub(super) fn runs_where(
    row: IVec3,
    xs: Range<i32>,
    mut test: impl FnMut(IVec3) -> bool,
    runs: &mut Vec<Run>,
) {
    let mut follows_run = false;
    for cell in xs.map(|x| row.with_x(x)) {
        let passes = test(cell);
        match runs.last_mut() {
            Some(run) if passes && follows_run => run.length += 1,
            _ if passes => runs.push(Run { first: cell, length: 1 }),
            _ => {}
        }
        follows_run = passes;
    }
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

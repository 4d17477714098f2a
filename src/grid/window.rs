//! A dense copy of a patch's surroundings, with ghosts, for the kernels to read.

use std::cell::RefCell;
use std::io;
use std::ops::{Deref, DerefMut};

use glam::IVec3;

use super::block::{Block, PATCH_SIDE, SIDES};
use super::dense::{Beyond, DenseGrid, Layout};
use super::patches::{CLEAR, Patch, Patches, patch_offset};

const SIDE: usize = PATCH_SIDE as usize;
/// Most windows reach no more samples than this into the patches on either side, along x.
const FRINGE: usize = 4;
/// Cells along the side of the smallest that is made. Most windows fit in it.
const USUAL_SIDE: usize = 40;
/// Samples in the largest that is kept for the next task.
const LARGEST_KEPT: usize = 1 << 20;

thread_local! {
    static IDLE: RefCell<Vec<DenseGrid>> = const { RefCell::new(Vec::new()) };
}

/// It dereferences to its grid, whose sample zero is `cells.low`.
pub(crate) struct Window {
    /// Absent only while it is dropped.
    grid: Option<DenseGrid>,
    pub cells: Block,
}

/// How many ghosts a gathering fills, below a window's cells and above them.
#[derive(Clone, Copy)]
pub(crate) struct Ghosts(i32, i32);

impl Ghosts {
    pub(crate) const NONE: Self = Self(0, 0);
    /// For each cell's neighbours, and its high faces.
    pub(crate) const BESIDE: Self = Self(1, 1);
    /// For a linear read at up to one sample outside.
    pub(crate) const LINEAR: Self = Self(1, 2);
    pub(crate) const ALL: Self = Self(2, 3);
}

impl Window {
    /// Its samples may hold anything.
    pub(crate) fn new(cells: Block) -> io::Result<Self> {
        let idle = IDLE.with_borrow_mut(Vec::pop);
        let mut grid = idle.map_or_else(|| DenseGrid::new(Layout::new([USUAL_SIDE; 3])), Ok)?;
        grid.reshape(Layout::new(cells.size().as_usizevec3().into()))?;
        Ok(Self { grid: Some(grid), cells })
    }

    /// Of a grid that ends at `bounds`.
    pub(crate) fn of(
        patches: &Patches,
        cells: Block,
        ghosts: Ghosts,
        (bounds, beyond): (Block, Beyond),
    ) -> io::Result<Self> {
        let mut window = Self::new(cells)?;
        let wanted = window.with(ghosts);
        window.copy(patches, wanted.within(bounds));
        window.fill_beyond(wanted, bounds, beyond);
        Ok(window)
    }

    /// Its cells, and some ghosts.
    pub(crate) fn with(&self, Ghosts(below, above): Ghosts) -> Block {
        Block { low: self.cells.low - below, high: self.cells.high + above }
    }

    #[inline(always)]
    pub(crate) fn index(&self, sample: IVec3) -> usize {
        self.layout().index(sample - self.cells.low)
    }

    #[inline(always)]
    pub(crate) fn at(&self, sample: IVec3) -> f32 {
        self[self.index(sample)]
    }

    /// From the sample `first` on.
    #[inline(always)]
    pub(crate) fn row(&self, first: IVec3, length: i32) -> &[f32] {
        &self[self.index(first)..][..length as usize]
    }

    /// The rest of it may then hold anything.
    pub(super) fn copy(&mut self, patches: &Patches, samples: Block) {
        let start = (samples.low.x + FRINGE as i32) & -PATCH_SIDE;
        let is_one_patch_wide = (start - FRINGE as i32..=start).contains(&samples.low.x)
            && samples.high.x <= start + (SIDE + FRINGE) as i32;
        if is_one_patch_wide && self.layout().row >= SIDE + 2 * FRINGE {
            let own =
                Block { low: samples.low.with_x(start), high: samples.high.with_x(start + 1) };
            for place in own.places().filter(|_| !samples.is_empty()) {
                let along = [place.beside(0, 0), place, place.beside(0, 1)];
                self.copy_with_fringes(
                    along.map(|it| patches.patch(it)),
                    place.block().within(own),
                );
            }
            return;
        }
        for place in samples.places() {
            self.copy_part(patches.patch(place), place.block().within(samples));
        }
    }

    /// Copies the rows that begin at some samples of the middle patch, each with the ends of those beside
    /// it. That writes each of its cache lines once, and not three times.
    fn copy_with_fringes(&mut self, patches: [&Patch; 3], starts: Block) {
        let (layout, size) = (self.layout(), starts.size().as_usizevec3());
        let (to, from) = (self.index(starts.low) - FRINGE, patch_offset(starts.low) / SIDE);
        let [before, own, after] = patches.map(|patch| patch.as_chunks::<SIDE>().0);
        let window = &mut self[..];
        for z in 0..size.z {
            for y in 0..size.y {
                let from = (from + z * SIDE + y) % (SIDE * SIDE);
                let row =
                    &mut window[to + z * layout.plane + y * layout.row..][..SIDE + 2 * FRINGE];
                row[..FRINGE].copy_from_slice(&before[from][SIDE - FRINGE..]);
                row[FRINGE..][..SIDE].copy_from_slice(&own[from]);
                row[FRINGE + SIDE..].copy_from_slice(&after[from][..FRINGE]);
            }
        }
    }

    /// Rows of a length that is known when compiling are a few moves each, and not a call.
    fn copy_part(&mut self, patch: &Patch, part: Block) {
        macro_rules! by_length {
            ($($length:literal)*) => {
                match part.size().x {
                    $($length => self.copy_rows::<$length>(patch, part),)*
                    _ => unreachable!("it lies in one patch"),
                }
            };
        }
        by_length!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16);
    }

    fn copy_rows<const LENGTH: usize>(&mut self, patch: &Patch, part: Block) {
        let (layout, to, from) = (self.layout(), self.index(part.low), patch_offset(part.low));
        let (window, size) = (&mut self[..], part.size().as_usizevec3());
        for z in 0..size.z {
            for y in 0..size.y {
                let (to, from) =
                    (to + z * layout.plane + y * layout.row, from + (z * SIDE + y) * SIDE);
                window[to..to + LENGTH].copy_from_slice(&patch[from..from + LENGTH]);
            }
        }
    }

    /// Fills those of the `wanted` samples that lie past a grid's `bounds`.
    pub(crate) fn fill_beyond(&mut self, wanted: Block, bounds: Block, beyond: Beyond) {
        let mut filled = wanted.within(bounds);
        for (axis, side) in SIDES.into_iter().filter(move |_| !filled.is_empty()) {
            let mut ghosts = filled;
            (ghosts.low[axis], ghosts.high[axis]) = match side {
                0 => (wanted.low[axis], filled.low[axis]),
                _ => (filled.high[axis], wanted.high[axis]),
            };
            if beyond.zero[axis][side] {
                ghosts
                    .places()
                    .for_each(|place| self.copy_part(&CLEAR, place.block().within(ghosts)));
            } else {
                self.extend(ghosts, filled);
            }
            filled = filled.with(ghosts);
        }
        if filled.is_empty() {
            self.fill(0.0);
        }
    }

    /// Gives each sample of `part` the value of the nearest in `from`, which does not overlap it.
    pub(super) fn extend(&mut self, part: Block, from: Block) {
        if part.is_empty() {
            return;
        }
        let (layout, corner) = (self.layout(), self.cells.low);
        let (part, from, window) = (part.shifted(-corner), from.shifted(-corner), &mut self[..]);
        let [start, end] = [from.low.x, from.high.x].map(|x| x.clamp(part.low.x, part.high.x));
        for z in part.low.z..part.high.z {
            for y in part.low.y..part.high.y {
                let row = IVec3::new(0, y, z);
                let [to, source] = [row, from.nearest(row).with_x(0)].map(|it| layout.index(it));
                let at = |row: usize, x: i32| row.wrapping_add_signed(x as isize);
                if start < end {
                    window.copy_within(at(source, start)..at(source, end), at(to, start));
                }
                for x in (part.low.x..start).chain(end..part.high.x) {
                    window[at(to, x)] = window[at(source, x.min(from.high.x - 1).max(from.low.x))];
                }
            }
        }
    }
}

impl Deref for Window {
    type Target = DenseGrid;

    #[inline(always)]
    fn deref(&self) -> &DenseGrid {
        self.grid.as_ref().expect("it is not being dropped")
    }
}

impl DerefMut for Window {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut DenseGrid {
        self.grid.as_mut().expect("it is not being dropped")
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        let grid = self.grid.take().filter(|grid| grid.len() <= LARGEST_KEPT);
        IDLE.with_borrow_mut(|idle| idle.extend(grid));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_window_holds_what_the_patches_do_on_both_sides_of_the_origin() {
        let value = |at: IVec3| (1 + at.dot(IVec3::new(1, 100, 10_000)).abs()) as f32;
        let filled = Block { low: IVec3::new(-20, -3, 5), high: IVec3::new(9, 18, 7) };
        let mut patches = Patches::default();
        patches.set(filled.indices().map(|at| (at, value(at))).collect());
        assert_eq!(Patches::from_packed(&patches.to_packed()).as_ref(), Some(&patches));
        assert_eq!(Patches::from_dense(filled, &patches.to_dense(filled)), patches);
        let occupied = crate::grid::patches::occupied([&patches], 0.0);
        assert_eq!(occupied.into_values().reduce(Block::with), Some(filled));

        let cells = Block { low: IVec3::new(-19, 11, -2), high: IVec3::new(7, 20, 12) };
        let bounds = Block { low: filled.low.with_z(-40), high: filled.high };
        let beyond = Beyond { zero: [[true, false], [false, true], [false; 2]] };
        Window::new(cells.grown(3)).unwrap().fill(f32::NAN);
        let window = Window::of(&patches, cells, Ghosts::ALL, (bounds, beyond)).unwrap();
        for at in window.with(Ghosts::ALL).indices() {
            let nearest = bounds.nearest(at);
            let is_zero = at.x < nearest.x || at.y > nearest.y || !filled.contains(nearest);
            assert_eq!(window.at(at), if is_zero { 0.0 } else { value(nearest) }, "{at}");
        }
    }
}

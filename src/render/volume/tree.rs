//! Finds the brick at a place, or how much empty space is around it.

use glam::{IVec3, Vec3A};

use crate::grid::sparse::{BRICK_SIDE, cube, cuboid};

/// Each level below the root splits a cell 2⁴ ways along each axis.
const SPLIT_BITS: i32 = 4;
const CHILDREN: usize = 1 << (3 * SPLIT_BITS);
/// The root may have this many cells for each brick, which is half a byte a voxel.
const ROOT_CELLS_PER_BRICK: i64 = 32;
const SMALL_ROOT: i64 = 1 << 15;

/// One cell of the tree.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Entry {
    /// A brick's number, or where a cell's children start. An empty cell has its side here, in voxels.
    pub slot: u32,
    /// A brick's largest value, above zero. An empty cell has minus the number of shells of
    /// cells around it that are empty too.
    pub peak: f32,
}

impl Entry {
    fn empty(depth: i32) -> Self {
        Self { slot: (BRICK_SIDE as u32) << (SPLIT_BITS * depth), peak: 0.0 }
    }

    #[inline]
    pub fn is_occupied(self) -> bool {
        self.peak > 0.0
    }
}

/// A dense table over the bricks' bounds, with more levels only where that would be wasteful.
///
/// Bricks are indexed in steps of 8 voxels. *Local* coordinates are voxels from the table's lowest
/// corner, so they are small and never negative.
#[derive(Debug)]
pub(crate) struct BrickTree {
    /// The index of the brick at the local origin.
    pub corner: IVec3,
    /// In bricks.
    size: IVec3,
    /// The highest local coordinates inside the table.
    pub high: Vec3A,
    /// Levels below the root.
    pub(super) depth: i32,
    pub(super) root_size: IVec3,
    pub(super) entries: Vec<Entry>,
    /// Each slot's brick index.
    pub bricks: Vec<IVec3>,
}

impl BrickTree {
    /// Gives each brick, listed by index and peak, its position in the list as its slot.
    pub fn new(bricks: impl Iterator<Item = (IVec3, f32)>) -> Self {
        let (bricks, peaks): (Vec<_>, Vec<_>) = bricks.unzip();
        let corner = bricks.iter().copied().reduce(IVec3::min).unwrap_or_default();
        let size = bricks.iter().copied().fold(corner, IVec3::max) - corner + 1;
        let root_at = |depth: i32| ((size - 1) >> (SPLIT_BITS * depth)) + 1;
        let allowed = SMALL_ROOT.max(ROOT_CELLS_PER_BRICK * bricks.len() as i64);
        let mut depth = 0;
        while root_at(depth).as_i64vec3().element_product() > allowed {
            depth += 1;
        }
        let root_size = root_at(depth);
        let entries = vec![Entry::empty(depth); root_size.element_product() as usize];
        let high = (size * BRICK_SIDE).as_vec3a().map(f32::next_down);
        let mut tree = Self { corner, size, high, depth, root_size, entries, bricks };
        for (slot, peak) in peaks.into_iter().enumerate() {
            tree.insert(tree.bricks[slot] - corner, Entry { slot: slot as u32, peak });
        }
        tree.measure_clearances();
        tree
    }

    /// The entry for a brick, counted from `corner` and inside the table.
    #[inline(always)]
    pub fn find(&self, brick: IVec3) -> Entry {
        if self.depth == 0 { self.entries[self.root_offset(brick)] } else { self.descend(brick) }
    }

    /// Out of line, since few trees have more than a root.
    #[cold]
    #[inline(never)]
    pub(super) fn descend(&self, brick: IVec3) -> Entry {
        let mut entry = self.entries[self.root_offset(brick >> (SPLIT_BITS * self.depth))];
        for depth in (0..self.depth).rev() {
            if entry.is_occupied() {
                entry = self.entries[entry.slot as usize + child_offset(brick, depth)];
            }
        }
        entry
    }

    /// The brick with this index, wherever that is.
    #[inline]
    pub fn get(&self, index: IVec3) -> Option<Entry> {
        let brick = index - self.corner;
        let is_inside = brick.cmpge(IVec3::ZERO).all() && brick.cmplt(self.size).all();
        is_inside.then(|| self.find(brick)).filter(|entry| entry.is_occupied())
    }

    /// The local coordinates of a slot's lowest voxel.
    pub fn local_origin(&self, slot: usize) -> IVec3 {
        (self.bricks[slot] - self.corner) * BRICK_SIDE
    }

    /// How far past a cell's side a ray must go for rounding to place it in the next, in voxels.
    #[inline]
    pub fn overshoot(&self) -> f32 {
        self.high.max_element() * 4.0 * f32::EPSILON
    }

    /// A slot's values and `margin` more all round, x fastest. `values` holds `side`³ for each slot.
    pub fn window<T: Copy + Default>(
        &self,
        slot: usize,
        values: &[T],
        side: i32,
        margin: i32,
    ) -> Vec<T> {
        let (width, rings) = (side + 2 * margin, (margin + side - 1) / side);
        let mut window = vec![T::default(); width.pow(3) as usize];
        for step in cube(2 * rings + 1).map(|step| step - rings) {
            let Some(neighbour) = self.get(self.bricks[slot] + step) else { continue };
            let source = &values[neighbour.slot as usize * side.pow(3) as usize..];
            let origin = step * side + margin;
            let (low, high) = (origin.max(IVec3::ZERO), (origin + side).min(IVec3::splat(width)));
            let length = (high.x - low.x) as usize;
            for z in low.z..high.z {
                for y in low.y..high.y {
                    let from = ((z - origin.z) * side + y - origin.y) * side + low.x - origin.x;
                    window[((z * width + y) * width + low.x) as usize..][..length]
                        .copy_from_slice(&source[from as usize..][..length]);
                }
            }
        }
        window
    }

    #[inline]
    fn root_offset(&self, cell: IVec3) -> usize {
        ((cell.z * self.root_size.y + cell.y) * self.root_size.x + cell.x) as usize
    }

    fn insert(&mut self, brick: IVec3, leaf: Entry) {
        let mut offset = self.root_offset(brick >> (SPLIT_BITS * self.depth));
        for depth in (0..self.depth).rev() {
            if !self.entries[offset].is_occupied() {
                self.entries[offset] = Entry { slot: self.entries.len() as u32, peak: 1.0 };
                self.entries.extend([Entry::empty(depth); CHILDREN]);
            }
            offset = self.entries[offset].slot as usize + child_offset(brick, depth);
        }
        self.entries[offset] = leaf;
    }

    /// The chessboard distance from each root cell to an occupied one, by a sweep each way
    /// (Rosenfeld and Pfaltz 1966).
    fn measure_clearances(&mut self) {
        let padded = self.root_size + 2;
        let offset = |cell: IVec3| ((cell.z * padded.y + cell.y) * padded.x + cell.x) as usize;
        let center = offset(IVec3::ONE);
        let earlier: Vec<_> = cube(3).take(13).map(|cell| center - offset(cell)).collect();
        let cells: Vec<_> = cuboid(self.root_size).map(|cell| offset(cell + 1)).collect();
        let mut distances = vec![u8::MAX - 1; padded.element_product() as usize];
        for (&cell, entry) in cells.iter().zip(&self.entries) {
            let nearest = earlier.iter().map(|back| distances[cell - back] + 1);
            distances[cell] =
                if entry.is_occupied() { 0 } else { nearest.fold(u8::MAX - 1, u8::min) };
        }
        for (&cell, entry) in cells.iter().zip(&mut self.entries).rev() {
            let nearest = earlier.iter().map(|ahead| distances[cell + ahead] + 1);
            distances[cell] = nearest.fold(distances[cell], u8::min);
            if !entry.is_occupied() {
                entry.peak = 1.0 - f32::from(distances[cell]);
            }
        }
    }
}

/// Which of its parent's children holds a brick, `depth` levels above the bricks.
#[inline]
fn child_offset(brick: IVec3, depth: i32) -> usize {
    let child = brick >> (SPLIT_BITS * depth) & ((1 << SPLIT_BITS) - 1);
    (child.x | child.y << SPLIT_BITS | child.z << (2 * SPLIT_BITS)) as usize
}

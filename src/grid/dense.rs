//! Dense grids with a border of ghost samples, so that stencils need no test for the edge.

use std::io;
use std::ops::{Deref, DerefMut, Range};
use std::sync::atomic::{AtomicUsize, Ordering};

use glam::IVec3;
use memmap2::MmapMut;

/// Rows are padded to a whole number of vectors of this many samples.
pub(crate) const LANES: usize = 8;

/// A cubic read at -1 or at `n` reaches samples -2 and `n + 2`.
const GHOSTS_BELOW: usize = 2;
const GHOSTS_ABOVE: usize = 3;

const HUGE_PAGE: usize = 2 << 20;

/// Where the samples of a box of cells lie in memory: x runs fastest, then y, then z.
///
/// Along each axis, samples -2 to `n + 2` exist. A row starts on a vector boundary at x = 0, and
/// its two low ghosts are the last samples of the row before. So that they are in the same plane,
/// a plane starts with one spare row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Layout {
    pub cells: IVec3,
    /// Samples from one row to the next.
    pub row: usize,
    /// Samples from one plane to the next.
    pub plane: usize,
}

impl Layout {
    pub(crate) fn new(cells: [usize; 3]) -> Self {
        let row = (cells[0] + GHOSTS_BELOW + GHOSTS_ABOVE).next_multiple_of(LANES);
        let plane = row * (1 + cells[1] + GHOSTS_BELOW + GHOSTS_ABOVE);
        Self { cells: IVec3::from(cells.map(|count| count as i32)), row, plane }
    }

    /// Samples in a grid. A vector read at the last ghost stays inside the spare row at the end.
    pub(crate) fn len(&self) -> usize {
        self.plane * (self.cells.z as usize + GHOSTS_BELOW + GHOSTS_ABOVE) + self.row
    }

    pub(crate) fn stride(&self, axis: usize) -> usize {
        [1, self.row, self.plane][axis]
    }

    /// Where x = 0 of a row lies within its plane.
    #[inline(always)]
    fn row_start(&self, y: i32) -> usize {
        (y + 1 + GHOSTS_BELOW as i32) as usize * self.row
    }

    #[inline(always)]
    fn plane_start(&self, z: i32) -> usize {
        (z + GHOSTS_BELOW as i32) as usize * self.plane
    }

    #[inline(always)]
    pub(crate) fn index(&self, at: IVec3) -> usize {
        (self.plane_start(at.z) + self.row_start(at.y)).wrapping_add_signed(at.x as isize)
    }

    /// How many samples a grid at `site` has along each axis.
    #[cfg(any(test, feature = "gpu"))]
    pub(crate) fn extent(&self, site: Site) -> IVec3 {
        self.cells + site.step()
    }
}

/// Where in its cell a sample sits (Harlow and Welch 1965).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Site {
    Center,
    /// The cell's low face along this axis. There is one more of these than there are cells.
    Face(usize),
}

impl Site {
    /// One cell along a face's axis; zero for a centre.
    pub(crate) fn step(self) -> IVec3 {
        match self {
            Self::Center => IVec3::ZERO,
            Self::Face(axis) => IVec3::AXES[axis],
        }
    }

    /// From the cell's centre to the sample, in cells.
    pub(crate) fn offset(self) -> glam::Vec3 {
        -0.5 * self.step().as_vec3()
    }
}

/// What lies past each side of a grid: zero, or else the nearest sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Beyond {
    /// By axis, low side first.
    pub zero: [[bool; 2]; 3],
}

impl Beyond {
    pub(crate) const NEAREST: Self = Self { zero: [[false; 2]; 3] };
    pub(crate) const ZERO: Self = Self { zero: [[true; 2]; 3] };
}

/// One number for each sample of a [`Layout`], zero at first. It dereferences to all of them.
pub(crate) struct DenseGrid {
    layout: Layout,
    memory: MmapMut,
    bytes: Range<usize>,
}

impl DenseGrid {
    pub(crate) fn new(layout: Layout) -> io::Result<Self> {
        // Grids that all began on a page boundary would compete for the same cache sets.
        static MADE: AtomicUsize = AtomicUsize::new(0);
        let skew = MADE.fetch_add(1, Ordering::Relaxed) % 16 * 21 * 64;
        let length = skew + layout.len() * size_of::<f32>();
        // Huge pages spare the address cache, but only whole, aligned ones are given.
        let page = if length > HUGE_PAGE / 2 { HUGE_PAGE } else { 1 };
        let memory = MmapMut::map_anon(length.next_multiple_of(page) + page)?;
        let start = memory.as_ptr().align_offset(page);
        // A kernel without them refuses, which does no harm.
        #[cfg(target_os = "linux")]
        let _ = memory.advise(memmap2::Advice::HugePage);
        let bytes = start + skew..start + length;
        Ok(Self { layout, memory, bytes })
    }

    /// Takes another layout, in the same memory if it fits. Its samples may then hold anything.
    pub(crate) fn reshape(&mut self, layout: Layout) -> io::Result<()> {
        let end = self.bytes.start + layout.len() * size_of::<f32>();
        if end <= self.memory.len() {
            (self.layout, self.bytes.end) = (layout, end);
        } else {
            *self = Self::new(layout)?;
        }
        Ok(())
    }

    pub(crate) fn layout(&self) -> Layout {
        self.layout
    }

    #[cfg(test)]
    pub(crate) fn at(&self, at: IVec3) -> f32 {
        self[self.layout.index(at)]
    }

    #[cfg(test)]
    pub(crate) fn at_mut(&mut self, at: IVec3) -> &mut f32 {
        let index = self.layout.index(at);
        &mut self[index]
    }

    /// From x = 0 to the end of the row's padding.
    #[cfg(any(test, feature = "gpu"))]
    pub(crate) fn row(&self, y: i32, z: i32) -> &[f32] {
        &self[self.layout.index(IVec3::new(0, y, z))..][..self.layout.row]
    }

    /// The samples without ghosts or padding.
    #[cfg(any(test, feature = "gpu"))]
    pub(crate) fn to_packed(&self, site: Site) -> Vec<f32> {
        let extent = self.layout.extent(site);
        let mut packed = Vec::with_capacity(extent.element_product() as usize);
        for (y, z) in rows(extent) {
            packed.extend_from_slice(&self.row(y, z)[..extent.x as usize]);
        }
        packed
    }

    /// The reverse of [`Self::to_packed`].
    #[cfg(any(test, feature = "gpu"))]
    pub(crate) fn set_packed(&mut self, site: Site, packed: &[f32]) {
        let extent = self.layout.extent(site);
        for ((y, z), row) in rows(extent).zip(packed.chunks_exact(extent.x as usize)) {
            let start = self.layout.index(IVec3::new(0, y, z));
            self[start..][..row.len()].copy_from_slice(row);
        }
    }
}

impl Deref for DenseGrid {
    type Target = [f32];

    #[inline(always)]
    fn deref(&self) -> &[f32] {
        bytemuck::cast_slice(&self.memory[self.bytes.clone()])
    }
}

impl DerefMut for DenseGrid {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f32] {
        bytemuck::cast_slice_mut(&mut self.memory[self.bytes.clone()])
    }
}

/// The y and z of every row of a box at the origin, in memory order.
pub(crate) fn rows(extent: IVec3) -> impl Iterator<Item = (i32, i32)> {
    (0..extent.z).flat_map(move |z| (0..extent.y).map(move |y| (y, z)))
}

/// Every index from `low` up to but not including `high`, in memory order.
pub(crate) fn indices(low: IVec3, high: IVec3) -> impl Iterator<Item = IVec3> {
    rows(high - low)
        .flat_map(move |(y, z)| (low.x..high.x).map(move |x| IVec3::new(x, low.y + y, low.z + z)))
}

//! Sharing a grid among threads, in slabs of whole planes.
//!
//! No result may depend on where the slabs are cut: sums are kept plane by plane, and what a slab
//! needs from beyond its ends it computes again.

use std::io;
use std::ops::Range;

use rayon::prelude::*;

use crate::grid::dense::{DenseGrid, Layout};

/// Handing out less work than this many samples costs more than it saves.
const SMALLEST_TASK: usize = 16_000;

/// Some planes of several grids.
pub(super) struct Slab<'a> {
    pub planes: Range<i32>,
    plane_length: usize,
    grids: Vec<&'a mut [f32]>,
}

impl<'a> Slab<'a> {
    /// Cuts the first `depth` planes of some grids of one layout.
    pub(super) fn cut(
        grids: impl IntoIterator<Item = &'a mut DenseGrid>,
        layout: Layout,
        depth: i32,
        thickness: i32,
    ) -> Vec<Self> {
        let slab = |first: i32| Self {
            planes: first..depth.min(first + thickness),
            plane_length: layout.plane,
            grids: Vec::new(),
        };
        let mut slabs: Vec<_> = (0..depth).step_by(thickness as usize).map(slab).collect();
        for grid in grids {
            let parts = grid.planes_mut(0..depth).chunks_mut(thickness as usize * layout.plane);
            slabs.iter_mut().zip(parts).for_each(|(slab, part)| slab.grids.push(part));
        }
        slabs
    }

    fn samples(&self, z: i32) -> Range<usize> {
        let start = (z - self.planes.start) as usize * self.plane_length;
        start..start + self.plane_length
    }

    pub(super) fn plane(&mut self, grid: usize, z: i32) -> &mut [f32] {
        let samples = self.samples(z);
        &mut self.grids[grid][samples]
    }

    pub(super) fn around(&self, grid: usize, z: i32) -> [&[f32]; 3] {
        [z - 1, z, z + 1].map(|z| &self.grids[grid][self.samples(z)])
    }
}

/// Calls `visit` with each z and that plane of every grid, and returns its results in order.
pub(super) fn map_planes<'a, T: Send>(
    grids: impl IntoIterator<Item = &'a mut DenseGrid>,
    layout: Layout,
    depth: i32,
    visit: impl Fn(i32, &mut [&mut [f32]]) -> T + Sync,
) -> Vec<T> {
    (Slab::cut(grids, layout, depth, 1).into_par_iter())
        .with_min_len(SMALLEST_TASK.div_ceil(layout.plane))
        .map(|mut slab| visit(slab.planes.start, &mut slab.grids))
        .collect()
}

/// Planes of work space for each slab, so that passes can follow one another through the cache
/// instead of through memory.
pub(super) struct Workspace {
    /// Planes in a slab; even, so that a slab is whole on the next coarser grid too.
    pub thickness: i32,
    layout: Layout,
    rings: usize,
    memory: DenseGrid,
}

impl Workspace {
    /// `overlap` is how many planes past each end a slab computes again.
    pub(super) fn new(
        layout: Layout,
        depth: i32,
        rings: usize,
        overlap: usize,
    ) -> io::Result<Self> {
        let thickness = (depth as usize)
            .div_ceil(2 * rayon::current_num_threads())
            .max(4 * overlap)
            .max(SMALLEST_TASK / layout.plane)
            .next_multiple_of(2);
        let planes = (depth as usize).div_ceil(thickness) * rings * Ring::PLANES;
        let cells = [layout.cells.x as usize, layout.cells.y as usize, planes];
        let memory = DenseGrid::new(Layout::new(cells))?;
        Ok(Self { thickness: thickness as i32, layout, rings, memory })
    }

    /// The rings of each slab.
    pub(super) fn rings(&mut self) -> impl IndexedParallelIterator<Item = Vec<Ring<'_>>> {
        let ring_length = self.layout.plane * Ring::PLANES;
        let planes = self.memory.layout().cells.z;
        (self.memory.planes_mut(0..planes).par_chunks_mut(ring_length * self.rings))
            .map(move |memory| memory.chunks_mut(ring_length).map(Ring).collect())
    }
}

/// The last three planes of a pass.
pub(super) struct Ring<'a>(&'a mut [f32]);

impl Ring<'_> {
    const PLANES: usize = 3;

    fn samples(&self, z: i32) -> Range<usize> {
        let length = self.0.len() / Self::PLANES;
        let start = z.rem_euclid(Self::PLANES as i32) as usize * length;
        start..start + length
    }

    pub(super) fn plane(&self, z: i32) -> &[f32] {
        &self.0[self.samples(z)]
    }

    pub(super) fn plane_mut(&mut self, z: i32) -> &mut [f32] {
        let samples = self.samples(z);
        &mut self.0[samples]
    }

    pub(super) fn around(&self, z: i32) -> [&[f32]; 3] {
        [z - 1, z, z + 1].map(|z| self.plane(z))
    }
}

//! One patch: a dense cube of 16³ samples.

use std::ops::{Deref, DerefMut};

use glam::IVec3;

use super::block::{Block, PATCH_SIDE, Place};
use super::dense::LANES;

pub(crate) const PATCH_SAMPLES: usize = 4096;
pub(crate) const PATCH_PACKETS: usize = PATCH_SAMPLES / LANES;
const SIDE: usize = PATCH_SIDE as usize;

/// x runs fastest, then y, then z. Each row is one cache line.
#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub(crate) struct Patch([f32; PATCH_SAMPLES]);

/// It stands in for a patch that is not there.
pub(crate) static CLEAR: Patch = Patch([0.0; PATCH_SAMPLES]);

impl Deref for Patch {
    type Target = [f32; PATCH_SAMPLES];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Patch {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

/// Where a sample lies within its patch.
#[inline(always)]
pub(crate) fn patch_offset(sample: IVec3) -> usize {
    let IVec3 { x, y, z } = sample & (PATCH_SIDE - 1);
    ((z * PATCH_SIDE + y) * PATCH_SIDE + x) as usize
}

impl Patch {
    #[inline(always)]
    pub(crate) fn packets(&self) -> &[[f32; LANES]; PATCH_PACKETS] {
        bytemuck::cast_ref(self)
    }

    #[inline(always)]
    pub(crate) fn packets_mut(&mut self) -> &mut [[f32; LANES]; PATCH_PACKETS] {
        bytemuck::cast_mut(self)
    }

    /// From the sample `first` on.
    #[inline(always)]
    pub(crate) fn row(&self, first: IVec3, length: i32) -> &[f32] {
        &self.0[patch_offset(first)..][..length as usize]
    }

    #[inline(always)]
    pub(crate) fn row_mut(&mut self, first: IVec3, length: i32) -> &mut [f32] {
        &mut self.0[patch_offset(first)..][..length as usize]
    }

    pub(crate) fn is_clear(&self) -> bool {
        let is_clear =
            |plane: &[f32]| plane.iter().fold(0, |bits, it| bits | it.to_bits()) << 1 == 0;
        self.0.chunks(SIDE * SIDE).all(is_clear)
    }

    pub(crate) fn sum(&self) -> f64 {
        let add =
            |sums: [f32; SIDE], row: &[f32; SIDE]| std::array::from_fn(|at| sums[at] + row[at]);
        let of_plane =
            |rows: &[[f32; SIDE]]| rows.iter().fold([0.0; SIDE], add).iter().sum::<f32>();
        self.0.as_chunks().0.chunks(SIDE).map(|rows| f64::from(of_plane(rows))).sum()
    }

    /// The greatest size of any sample.
    pub(crate) fn largest(&self) -> f32 {
        // Sizes are in the order of their bits, which compare in SIMD.
        f32::from_bits(self.0.iter().fold(0, |most, it| most.max(it.abs().to_bits() as i32)) as u32)
    }

    /// Empties some samples that lie in it.
    pub(crate) fn clear(&mut self, samples: Block) {
        samples.row_starts().for_each(|first| self.row_mut(first, samples.size().x).fill(0.0));
    }

    /// Empties it, at `place`, outside some samples.
    pub(crate) fn clip(&mut self, place: Place, kept: Block) {
        let mut left = place.block();
        for axis in [2, 1, 0] {
            let (mut below, mut above) = (left, left);
            (below.high[axis], above.low[axis]) = (kept.low[axis], kept.high[axis]);
            self.clear(below.within(left));
            self.clear(above.within(left));
            left.low[axis] = left.low[axis].max(kept.low[axis]);
            left.high[axis] = left.high[axis].min(kept.high[axis]);
        }
    }

    /// The least block that holds all that is above `faint` in size, counted from its own corner.
    pub(crate) fn occupied_block(&self, faint: f32) -> Option<Block> {
        let (mut columns, mut rows) = ([0; SIDE], [[0; SIDE]; 2]);
        for (z, plane) in self.0.as_chunks::<SIDE>().0.chunks(SIDE).enumerate() {
            for (y, values) in plane.iter().enumerate() {
                let seen =
                    values.map(|it| i32::from(it.abs().to_bits() as i32 > faint.to_bits() as i32));
                columns.iter_mut().zip(seen).for_each(|(column, seen)| *column |= seen);
                let any = seen.into_iter().fold(0, |any, seen| any | seen);
                rows[0][y] |= any;
                rows[1][z] |= any;
            }
        }
        let [x, y, z] = [columns, rows[0], rows[1]].map(|seen| {
            let is_seen = |&seen: &i32| seen != 0;
            Some([seen.iter().position(is_seen)?, seen.iter().rposition(is_seen)? + 1])
        });
        let ends = [x?, y?, z?];
        let [low, high] = [0, 1].map(|side| IVec3::from(ends.map(|ends| ends[side] as i32)));
        Some(Block { low, high })
    }
}

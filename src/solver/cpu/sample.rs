//! Reading a grid at eight points at once, linearly or with the monotone cubic.
//!
//! Neighbours mostly move together, so the eight stencils usually lie side by side and each of
//! their samples is one vector load. Otherwise each lane loads its own rows of four, and those are
//! transposed. Either is quicker than a hardware gather.

use fearless_simd::{f32x4, f32x8, i32x8, prelude::*};

use super::lanes::{LANE_NUMBERS, splat};
use crate::grid::dense::{LANES, Layout};

/// A packet's place in the grid, from which its lanes look elsewhere.
#[derive(Clone, Copy)]
pub(super) struct Home<S: Simd> {
    simd: S,
    /// Of the first lane.
    pub index: usize,
    /// The displacements that stay between samples -1 and `n`.
    least: [f32x8<S>; 3],
    most: [f32x8<S>; 3],
    layout: Layout,
}

/// Eight points between samples.
#[derive(Clone, Copy)]
pub(super) struct Points<S: Simd> {
    /// From each lane's own sample to the lowest of the eight around its point.
    pub offset: i32x8<S>,
    fraction: [f32x8<S>; 3],
}

impl<S: Simd> Home<S> {
    #[inline(always)]
    pub(super) fn new(simd: S, layout: Layout, first: glam::IVec3) -> Self {
        let own = [
            f32x8::load_array(simd, LANE_NUMBERS) + first.x as f32,
            splat(simd, first.y as f32),
            splat(simd, first.z as f32),
        ];
        let (mut least, mut most) = (own, own);
        for axis in 0..3 {
            least[axis] = splat(simd, -1.0) - own[axis];
            most[axis] = splat(simd, layout.cells[axis] as f32) - own[axis];
        }
        Self { simd, index: layout.index(first), least, most, layout }
    }

    /// Moves on to the next packet of the row.
    #[inline(always)]
    pub(super) fn advance(&mut self) {
        self.index += LANES;
        self.least[0] -= LANES as f32;
        self.most[0] -= LANES as f32;
    }

    /// Displacements are in cells. Keeping them relative keeps their precision on large grids.
    #[inline(always)]
    pub(super) fn locate(&self, displacement: [f32x8<S>; 3]) -> Points<S> {
        let mut fraction = displacement;
        let mut whole = [i32x8::splat(self.simd, 0); 3];
        for axis in 0..3 {
            let inside = displacement[axis].max(self.least[axis]).min(self.most[axis]);
            let floor = inside.floor();
            fraction[axis] = inside - floor;
            whole[axis] = floor.to_int();
        }
        let offset =
            whole[0] + whole[1] * self.layout.row as i32 + whole[2] * self.layout.plane as i32;
        Points { offset, fraction }
    }

    /// The eight samples around each point; x runs fastest.
    #[inline(always)]
    pub(super) fn corners(&self, grid: &[f32], offset: i32x8<S>) -> [f32x8<S>; 8] {
        let Layout { row, plane, .. } = self.layout;
        let length = grid.len() - plane - row;
        let rows = [
            &grid[..length],
            &grid[row..][..length],
            &grid[plane..][..length],
            &grid[plane + row..][..length],
        ];
        let mut corners = [splat(self.simd, 0.0); 8];
        if let Some(start) = shared_start(self.index, offset) {
            for (index, row) in rows.iter().enumerate() {
                let row = &row[start..start + LANES + 1];
                corners[2 * index] = f32x8::from_slice(self.simd, &row[..LANES]);
                corners[2 * index + 1] = f32x8::from_slice(self.simd, &row[1..]);
            }
        } else {
            let starts = lane_starts(self.index, offset);
            for (index, row) in rows.iter().enumerate() {
                [corners[2 * index], corners[2 * index + 1], _, _] = fours(self.simd, row, &starts);
            }
        }
        corners
    }

    #[inline(always)]
    pub(super) fn linear(&self, grid: &[f32], points: &Points<S>) -> f32x8<S> {
        let corners = self.corners(grid, points.offset);
        let [x, y, z] = points.fraction;
        let near = lerp(lerp(corners[0], corners[1], x), lerp(corners[2], corners[3], x), y);
        let far = lerp(lerp(corners[4], corners[5], x), lerp(corners[6], corners[7], x), y);
        lerp(near, far, z)
    }

    /// `grid::cubic::monotone_cubic` along x, then y, then z.
    #[inline(always)]
    pub(super) fn cubic(&self, grid: &[f32], points: &Points<S>) -> f32x8<S> {
        let simd = self.simd;
        let Layout { row, plane, .. } = self.layout;
        let length = grid.len() - 3 * (plane + row);
        let offset = points.offset - (1 + row + plane) as i32;
        let (along_x, along_y) = (Hermite::at(points.fraction[0]), Hermite::at(points.fraction[1]));
        let mut planes = [splat(simd, 0.0); 4];
        let mut rows = planes;
        if let Some(start) = shared_start(self.index, offset) {
            for (z, value) in planes.iter_mut().enumerate() {
                for (y, value) in rows.iter_mut().enumerate() {
                    let samples = &grid[start + z * plane + y * row..][..LANES + 3];
                    *value = along_x.between([
                        f32x8::from_slice(simd, &samples[..LANES]),
                        f32x8::from_slice(simd, &samples[1..][..LANES]),
                        f32x8::from_slice(simd, &samples[2..][..LANES]),
                        f32x8::from_slice(simd, &samples[3..]),
                    ]);
                }
                *value = along_y.between(rows);
            }
        } else {
            let starts = lane_starts(self.index, offset);
            for (z, value) in planes.iter_mut().enumerate() {
                for (y, value) in rows.iter_mut().enumerate() {
                    let samples = &grid[z * plane + y * row..][..length];
                    *value = along_x.between(fours(simd, samples, &starts));
                }
                *value = along_y.between(rows);
            }
        }
        Hermite::at(points.fraction[2]).between(planes)
    }
}

#[inline(always)]
fn lerp<S: Simd>(from: f32x8<S>, to: f32x8<S>, share: f32x8<S>) -> f32x8<S> {
    (to - from).mul_add(share, from)
}

/// The Hermite basis at one fraction, shared by all the rows along an axis.
#[derive(Clone, Copy)]
struct Hermite<S: Simd> {
    chord: f32x8<S>,
    /// Halved, since the slopes come as differences over two cells.
    slopes: [f32x8<S>; 2],
}

impl<S: Simd> Hermite<S> {
    #[inline(always)]
    fn at(t: f32x8<S>) -> Self {
        let rest = t - 1.0;
        let half = t * rest * 0.5;
        Self { chord: t * t * t.mul_add(-2.0, 3.0), slopes: [half * rest, half * t] }
    }

    #[inline(always)]
    fn between(&self, [f0, f1, f2, f3]: [f32x8<S>; 4]) -> f32x8<S> {
        let chord = f2 - f1;
        let steepest = chord * 6.0;
        let (low, high) = (steepest.min(0.0), steepest.max(0.0));
        let value = chord.mul_add(self.chord, f1);
        let value = (f2 - f0).max(low).min(high).mul_add(self.slopes[0], value);
        (f3 - f1).max(low).min(high).mul_add(self.slopes[1], value)
    }
}

/// The least and greatest of the eight samples around each point.
#[inline(always)]
pub(super) fn range<S: Simd>(corners: [f32x8<S>; 8]) -> (f32x8<S>, f32x8<S>) {
    let (mut low, mut high) = (corners[0], corners[0]);
    for &corner in &corners[1..] {
        (low, high) = (low.min(corner), high.max(corner));
    }
    (low, high)
}

#[inline(always)]
fn shared_start<S: Simd>(index: usize, offset: i32x8<S>) -> Option<usize> {
    let start = (index as i32 + offset[0]) as u32 as usize;
    offset.simd_eq(offset[0]).all_true().then_some(start)
}

#[inline(always)]
fn lane_starts<S: Simd>(index: usize, offset: i32x8<S>) -> [u32; LANES] {
    let lanes = i32x8::load_array(offset.simd, [0, 1, 2, 3, 4, 5, 6, 7]);
    (offset + lanes + index as i32).cast_unsigned().to_array()
}

/// The four samples from each start, as one vector for each of the four.
#[inline(always)]
fn fours<S: Simd>(simd: S, samples: &[f32], starts: &[u32; LANES]) -> [f32x8<S>; 4] {
    let mut pairs = [[0.0; LANES]; 4];
    for (lane, pair) in pairs.iter_mut().enumerate() {
        let (low, high) = (starts[lane] as usize, starts[lane + 4] as usize);
        let low = f32x4::from_slice(simd, &samples[low..low + 4]);
        *pair = low.combine(f32x4::from_slice(simd, &samples[high..high + 4])).to_array();
    }
    transpose_halves(simd, pairs)
}

/// Transposes the 4×4 matrix in the low halves of four vectors, and the one in the high halves.
#[inline(always)]
fn transpose_halves<S: Simd>(simd: S, rows: [[f32; LANES]; 4]) -> [f32x8<S>; 4] {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = simd.level().as_avx2() {
        let [a, b, c, d] = bytemuck::cast(transpose_halves_avx2(avx2, bytemuck::cast(rows)));
        return [
            f32x8::load_array(simd, a),
            f32x8::load_array(simd, b),
            f32x8::load_array(simd, c),
            f32x8::load_array(simd, d),
        ];
    }
    let [a, b, c, d] = rows;
    let mut columns = [splat(simd, 0.0); 4];
    for (low, column) in columns.iter_mut().enumerate() {
        let high = low + 4;
        let values = [a[low], b[low], c[low], d[low], a[high], b[high], c[high], d[high]];
        *column = f32x8::load_array(simd, values);
    }
    columns
}

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::{__m256, _mm256_shuffle_ps, _mm256_unpackhi_ps, _mm256_unpacklo_ps};

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    #[inline(always)]
    fn transpose_halves_avx2(avx2: Avx2, rows: [__m256; 4]) -> [__m256; 4] {
        let [a, b, c, d] = rows;
        let (ab_low, cd_low) = (_mm256_unpacklo_ps(a, b), _mm256_unpacklo_ps(c, d));
        let (ab_high, cd_high) = (_mm256_unpackhi_ps(a, b), _mm256_unpackhi_ps(c, d));
        [
            _mm256_shuffle_ps::<0x44>(ab_low, cd_low),
            _mm256_shuffle_ps::<0xEE>(ab_low, cd_low),
            _mm256_shuffle_ps::<0x44>(ab_high, cd_high),
            _mm256_shuffle_ps::<0xEE>(ab_high, cd_high),
        ]
    }
);

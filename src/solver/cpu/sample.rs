//! Reading a grid at eight points at once, linearly or with the monotone cubic.
//!
//! Neighbours mostly move together, so the eight stencils usually lie side by side and each of
//! their samples is one vector load. Otherwise each lane loads its own rows of four, and those are
//! transposed. Either is quicker than a hardware gather.

use fearless_simd::{f32x4, f32x8, i32x8, prelude::*};

use glam::{IVec3, Vec3};

use super::lanes::{LANE_NUMBERS, Packet, load, splat};
use crate::grid::dense::{LANES, Layout};

/// Eight points between samples.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
pub(super) struct Points {
    /// The index of the lowest of the eight samples around each.
    pub origins: [i32; LANES],
    fractions: [Packet; 3],
}

/// Finds the points that lie `velocities × scale + shift` cells from the samples from `first` on.
/// Keeping the displacements apart from the samples' indices keeps their precision on large grids.
#[inline(always)]
pub(super) fn locate<S: Simd>(
    simd: S,
    layout: Layout,
    first: IVec3,
    velocities: [&[Packet]; 3],
    (scale, shift): (f32, Vec3),
    points: &mut [Points],
) {
    // Points stay between samples -1 and n.
    let lanes = [f32x8::load_array(simd, LANE_NUMBERS), splat(simd, 0.0), splat(simd, 0.0)];
    let (mut least, mut most) = (lanes, lanes);
    for axis in 0..3 {
        least[axis] = splat(simd, (-1 - first[axis]) as f32) - lanes[axis];
        most[axis] = splat(simd, (layout.cells[axis] - first[axis]) as f32) - lanes[axis];
    }
    let mut own = lane_numbers(simd) + layout.index(first) as i32;
    let count = points.len();
    let velocities = [&velocities[0][..count], &velocities[1][..count], &velocities[2][..count]];
    for (packet, points) in points.iter_mut().enumerate() {
        let mut whole = [own; 3];
        for axis in 0..3 {
            let displacement = load(simd, &velocities[axis][packet]).mul_add(scale, shift[axis]);
            let inside = displacement.max(least[axis]).min(most[axis]);
            let floor = inside.floor();
            (inside - floor).store_array(&mut points.fractions[axis]);
            whole[axis] = floor.to_int();
        }
        let rows = whole[1] * layout.row as i32 + whole[2] * layout.plane as i32;
        (own + whole[0] + rows).store_array(&mut points.origins);
        own += LANES as i32;
        least[0] -= LANES as f32;
        most[0] -= LANES as f32;
    }
}

/// A grid as the four rows of a linear stencil, which are one length and so share one check.
pub(super) struct Corners<'a> {
    rows: [&'a [f32]; 4],
    /// Samples from one row to the next.
    stride: usize,
}

impl<'a> Corners<'a> {
    #[inline(always)]
    pub(super) fn new(grid: &'a [f32], Layout { row, plane, .. }: Layout) -> Self {
        let length = grid.len() - plane - row;
        let rows = [
            &grid[..length],
            &grid[row..][..length],
            &grid[plane..][..length],
            &grid[plane + row..][..length],
        ];
        Self { rows, stride: row }
    }

    /// The eight samples around each point; x runs fastest.
    #[inline(always)]
    fn around<S: Simd>(&self, simd: S, origins: &[i32; LANES]) -> [f32x8<S>; 8] {
        // The next row's stencils will lie about one row further on, and need one new row in each
        // plane. The nearer plane has mostly been read already.
        prefetch(simd, self.rows[1], self.stride, [origins[3]]);
        prefetch(simd, self.rows[3], self.stride, [origins[0], origins[3], origins[7]]);
        let mut corners = [splat(simd, 0.0); 8];
        if are_side_by_side(simd, origins) {
            let start = origins[0] as u32 as usize;
            for (index, row) in self.rows.iter().enumerate() {
                let row = &row[start..start + LANES + 1];
                corners[2 * index] = f32x8::from_slice(simd, &row[..LANES]);
                corners[2 * index + 1] = f32x8::from_slice(simd, &row[1..]);
            }
        } else {
            for (index, row) in self.rows.iter().enumerate() {
                [corners[2 * index], corners[2 * index + 1], _, _] = fours(simd, row, origins);
            }
        }
        corners
    }

    #[inline(always)]
    pub(super) fn linear<S: Simd>(&self, simd: S, points: &Points) -> f32x8<S> {
        let corners = self.around(simd, &points.origins);
        let [x, y, z] = &points.fractions;
        let (x, y, z) = (load(simd, x), load(simd, y), load(simd, z));
        let near = lerp(lerp(corners[0], corners[1], x), lerp(corners[2], corners[3], x), y);
        let far = lerp(lerp(corners[4], corners[5], x), lerp(corners[6], corners[7], x), y);
        lerp(near, far, z)
    }

    /// The least and greatest of the eight samples around each point.
    #[inline(always)]
    pub(super) fn range<S: Simd>(&self, simd: S, origins: &[i32; LANES]) -> (f32x8<S>, f32x8<S>) {
        let [a, b, c, d, e, f, g, h] = self.around(simd, origins);
        (
            a.min(b).min(c.min(d)).min(e.min(f).min(g.min(h))),
            a.max(b).max(c.max(d)).max(e.max(f).max(g.max(h))),
        )
    }
}

/// `grid::cubic::monotone_cubic` along x, then y, then z.
#[inline(always)]
pub(super) fn cubic<S: Simd>(simd: S, grid: &[f32], layout: Layout, points: &Points) -> f32x8<S> {
    let Layout { row, plane, .. } = layout;
    let length = grid.len() - 3 * (plane + row);
    let starts = (i32x8::load_array(simd, points.origins) - (1 + row + plane) as i32).to_array();
    for z in 0..4 {
        prefetch(simd, grid, z * plane + 4 * row, [starts[3]]);
    }
    let [x, y, z] = &points.fractions;
    let (along_x, along_y) = (Hermite::at(load(simd, x)), Hermite::at(load(simd, y)));
    let mut planes = [splat(simd, 0.0); 4];
    let mut rows = planes;
    if are_side_by_side(simd, &points.origins) {
        for (z, value) in planes.iter_mut().enumerate() {
            for (y, value) in rows.iter_mut().enumerate() {
                let samples = &grid[starts[0] as u32 as usize + z * plane + y * row..][..LANES + 3];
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
        for (z, value) in planes.iter_mut().enumerate() {
            for (y, value) in rows.iter_mut().enumerate() {
                *value =
                    along_x.between(fours(simd, &grid[z * plane + y * row..][..length], &starts));
            }
            *value = along_y.between(rows);
        }
    }
    Hermite::at(load(simd, z)).between(planes)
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

#[inline(always)]
pub(super) fn lane_numbers<S: Simd>(simd: S) -> i32x8<S> {
    i32x8::load_array(simd, [0, 1, 2, 3, 4, 5, 6, 7])
}

#[inline(always)]
fn are_side_by_side<S: Simd>(simd: S, origins: &[i32; LANES]) -> bool {
    (lane_numbers(simd) + origins[0]).simd_eq(i32x8::load_array_ref(simd, origins)).all_true()
}

/// Starts to bring the samples `ahead` of `starts` into the cache. They need not exist.
///
/// The processor cannot foresee where traces end, so without this most rows wait for memory.
#[inline(always)]
fn prefetch<S: Simd, const N: usize>(simd: S, samples: &[f32], ahead: usize, starts: [i32; N]) {
    #[cfg(target_arch = "x86_64")]
    if let Some(sse) = simd.level().as_sse4_2() {
        for start in starts {
            prefetch_sse(sse, samples.as_ptr().wrapping_add(start as u32 as usize + ahead));
        }
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (simd, samples, ahead, starts);
}

/// The four samples from each start, as one vector for each of the four.
#[inline(always)]
fn fours<S: Simd>(simd: S, samples: &[f32], starts: &[i32; LANES]) -> [f32x8<S>; 4] {
    let mut pairs = [[0.0; LANES]; 4];
    for (lane, pair) in pairs.iter_mut().enumerate() {
        let (low, high) = (starts[lane] as u32 as usize, starts[lane + 4] as u32 as usize);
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
use std::arch::x86_64::{
    __m256, _MM_HINT_T0, _mm_prefetch, _mm256_shuffle_ps, _mm256_unpackhi_ps, _mm256_unpacklo_ps,
};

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

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    #[inline(always)]
    fn prefetch_sse(sse: Sse4_2, sample: *const f32) {
        _mm_prefetch::<_MM_HINT_T0>(sample.cast());
    }
);

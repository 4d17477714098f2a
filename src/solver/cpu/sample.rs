//! Reading a grid at eight points at once, linearly or with the monotone cubic.
//!
//! Neighbours mostly move together, so the eight stencils usually lie side by side and each of
//! their samples is one vector load. Otherwise each lane loads its own rows of four, and those are
//! transposed. Either is quicker than a hardware gather.

use fearless_simd::{f32x4, f32x8, i32x8, prelude::*};
use glam::{IVec3, Vec3};

use super::lanes::{LANE_NUMBERS, PLANE, Packet, in_packets, load, splat};
use crate::grid::block::Block;
use crate::grid::dense::{LANES, Layout};
use crate::grid::window::Window;

/// Eight points between samples.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
pub(super) struct Points {
    /// The index of the lowest of the eight samples around each.
    origins: [i32; LANES],
    fractions: [Packet; 3],
}

/// Some rows of packets in one plane of a window, from its sample `first` on.
#[derive(Clone, Copy)]
pub(super) struct Stretch {
    pub layout: Layout,
    pub first: IVec3,
    /// Packets in each row.
    pub across: usize,
    pub rows: usize,
}

impl Stretch {
    /// The packets that have some samples of one plane.
    pub(super) fn new(window: &Window, samples: Block) -> Self {
        let samples = in_packets(samples);
        let (across, rows) = (samples.size().x as usize / LANES, samples.size().y as usize);
        Self { layout: window.layout(), first: samples.low - window.cells.low, across, rows }
    }

    pub(super) fn len(&self) -> usize {
        self.across * self.rows
    }

    /// Its first sample in the window, and the samples from that to its last.
    #[inline(always)]
    pub(super) fn extent(&self) -> (usize, usize) {
        (self.layout.index(self.first), (self.rows - 1) * self.layout.row + self.across * LANES)
    }

    /// Visits the packets of one column: each one's number, and how far it lies from the first sample.
    #[inline(always)]
    pub(super) fn each_in_column(&self, column: usize, mut visit: impl FnMut(usize, usize)) {
        // Numbers that cannot overflow leave one check on each read.
        let (mut packet, mut offset) = (column, (column * LANES) as u32);
        for _ in 0..self.rows {
            visit(packet % PLANE, offset as usize);
            (packet, offset) = (packet + self.across, offset + self.layout.row as u32);
        }
    }
}

/// Finds the points that lie `velocities × scale + shift` cells from the samples of a stretch.
/// Keeping the displacements apart from the samples' indices keeps their precision on large grids.
#[inline(always)]
pub(super) fn locate<S: Simd>(
    simd: S,
    &Stretch { layout, first, across, rows }: &Stretch,
    velocities: [&[Packet]; 3],
    (scale, shift): (f32, Vec3),
    points: &mut [Points],
) {
    let count = across * rows;
    let velocities = [&velocities[0][..count], &velocities[1][..count], &velocities[2][..count]];
    let (points, zero) = (&mut points[..count], splat(simd, 0.0));
    let strides = [1, layout.row as i32, layout.plane as i32];
    for column in 0..across {
        // Points stay between samples -1 and n.
        let lanes = [f32x8::load_array(simd, LANE_NUMBERS) + (column * LANES) as f32, zero, zero];
        let (mut least, mut most) = (lanes, lanes);
        for axis in 0..3 {
            least[axis] = splat(simd, (-1 - first[axis]) as f32) - lanes[axis];
            most[axis] = splat(simd, (layout.cells[axis] - first[axis]) as f32) - lanes[axis];
        }
        let mut own = lane_numbers(simd) + (layout.index(first) + column * LANES) as i32;
        let mut packet = column;
        while packet < count {
            let (points, mut whole) = (&mut points[packet], [own; 3]);
            for axis in 0..3 {
                let displacement =
                    load(simd, &velocities[axis][packet]).mul_add(scale, shift[axis]);
                let inside = displacement.max(least[axis]).min(most[axis]);
                let floor = inside.floor();
                (inside - floor).store_array(&mut points.fractions[axis]);
                whole[axis] = floor.to_int();
            }
            (own + whole[0] + whole[1] * strides[1] + whole[2] * strides[2])
                .store_array(&mut points.origins);
            own += strides[1];
            least[1] -= 1.0;
            most[1] -= 1.0;
            packet += across;
        }
    }
}

/// A grid as the four rows of a linear stencil, which are one length and so share one check.
pub(super) struct Corners<'a> {
    rows: [&'a [f32]; 4],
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
        Self { rows }
    }

    /// The eight samples around each point; x runs fastest.
    #[inline(always)]
    fn around<S: Simd>(&self, simd: S, origins: &[i32; LANES]) -> [f32x8<S>; 8] {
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
    pub(super) fn at<S: Simd>(&self, simd: S, points: &Points) -> (Cube<S>, [f32x8<S>; 3]) {
        let [x, y, z] = &points.fractions;
        (Cube(self.around(simd, &points.origins)), [load(simd, x), load(simd, y), load(simd, z)])
    }
}

/// The eight samples around each of eight points.
pub(super) struct Cube<S: Simd>(pub [f32x8<S>; 8]);

impl<S: Simd> Cube<S> {
    #[inline(always)]
    pub(super) fn linear(&self, [x, y, z]: [f32x8<S>; 3]) -> f32x8<S> {
        let corners = &self.0;
        let near = lerp(lerp(corners[0], corners[1], x), lerp(corners[2], corners[3], x), y);
        let far = lerp(lerp(corners[4], corners[5], x), lerp(corners[6], corners[7], x), y);
        lerp(near, far, z)
    }

    /// The least and the greatest.
    #[inline(always)]
    pub(super) fn range(&self) -> [f32x8<S>; 2] {
        let [a, b, c, d, e, f, g, h] = self.0;
        [
            a.min(b).min(c.min(d)).min(e.min(f).min(g.min(h))),
            a.max(b).max(c.max(d)).max(e.max(f).max(g.max(h))),
        ]
    }
}

/// `grid::cubic::monotone_cubic` along x, then y, then z.
#[inline(always)]
pub(super) fn cubic<S: Simd>(simd: S, grid: &[f32], layout: Layout, points: &Points) -> f32x8<S> {
    let Layout { row, plane, .. } = layout;
    let length = grid.len() - 3 * (plane + row);
    let starts = (i32x8::load_array(simd, points.origins) - (1 + row + plane) as i32).to_array();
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
fn lane_numbers<S: Simd>(simd: S) -> i32x8<S> {
    i32x8::load_array(simd, [0, 1, 2, 3, 4, 5, 6, 7])
}

#[inline(always)]
fn are_side_by_side<S: Simd>(simd: S, origins: &[i32; LANES]) -> bool {
    (lane_numbers(simd) + origins[0]).simd_eq(i32x8::load_array_ref(simd, origins)).all_true()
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

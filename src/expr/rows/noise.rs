//! Gradient noise in SIMD lanes, the tuned twin of [`crate::expr::noise`].
//!
//! On a line along x, the corners in one lattice plane add up to a single ramp, and the noise is a
//! blend of the two nearest ramps. A grid's row is such a line, so it hashes each plane once rather
//! than twice for every point. Points that lie anywhere get the same bits by the long way.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::Operands;
use crate::expr::noise::{AXIS_STRIDES, MIXERS, Noise, UNIT_PER_HASH};

/// The most planes that one block of a line may cross; a multiple of every vector's width.
const MOST_PLANES: usize = 128;
/// Below this, neighbouring planes are distinct numbers.
const LARGEST_PLANE: f32 = (1 << 23) as f32;

/// Takes the seed and the coordinates.
#[inline(always)]
pub(super) fn fill<S: Simd>(simd: S, noise: Noise, operands: &Operands, result: &mut [f32]) {
    match noise.dimensions {
        2 => fill_in::<S, 2>(simd, noise.slope, operands, result),
        3 => fill_in::<S, 3>(simd, noise.slope, operands, result),
        _ => fill_in::<S, 4>(simd, noise.slope, operands, result),
    }
}

#[simd]
fn fill_in<S: Simd, const DIMENSIONS: usize>(
    simd: S,
    slope: Option<usize>,
    operands: &Operands,
    result: &mut [f32],
) {
    let lanes = S::f32s::LEN;
    let xs = operands[1];
    let Some(plane_count) = planes_crossed(simd, &operands[..=DIMENSIONS]) else {
        for (start, vector) in (0..).step_by(lanes).zip(result.chunks_exact_mut(lanes)) {
            let line = Line::<S, DIMENSIONS>::through(simd, slope, operands, start);
            let x = S::f32s::from_slice(simd, &xs[start..start + lanes]);
            let plane = x.floor().to_int_precise::<S::i32s>();
            blend::<S>(slope, x, line.ramp(simd, plane), line.ramp(simd, plane + 1))
                .store_slice(vector);
        }
        return;
    };

    let line = Line::<S, DIMENSIONS>::through(simd, slope, operands, 0);
    let first_plane = xs[0].floor();
    let (mut rises, mut heights) = ([0.0; MOST_PLANES], [0.0; MOST_PLANES]);
    for start in (0..plane_count).step_by(lanes) {
        let planes =
            S::i32s::from_fn(simd, |lane| lane as i32) + (first_plane as i32 + start as i32);
        let [rise, height] = line.ramp(simd, planes);
        rise.store_slice(&mut rises[start..start + lanes]);
        height.store_slice(&mut heights[start..start + lanes]);
    }

    let (mut cell, mut next_plane) = (0, first_plane + 1.0);
    for (xs, vector) in xs.chunks_exact(lanes).zip(result.chunks_exact_mut(lanes)) {
        let x = S::f32s::from_slice(simd, xs);
        let mut left = [S::f32s::splat(simd, rises[cell]), S::f32s::splat(simd, heights[cell])];
        let mut right =
            [S::f32s::splat(simd, rises[cell + 1]), S::f32s::splat(simd, heights[cell + 1])];
        while xs[lanes - 1] >= next_plane {
            let is_past = x.simd_ge(next_plane);
            (cell, next_plane) = (cell + 1, next_plane + 1.0);
            left = [is_past.select(right[0], left[0]), is_past.select(right[1], left[1])];
            right = [
                is_past.select(S::f32s::splat(simd, rises[cell + 1]), right[0]),
                is_past.select(S::f32s::splat(simd, heights[cell + 1]), right[1]),
            ];
        }
        blend::<S>(slope, x, left, right).store_slice(vector);
    }
}

/// How many planes enclose the points, if only x changes among them, it never falls, and they are
/// close enough to share planes.
#[inline(always)]
fn planes_crossed<S: Simd>(simd: S, operands: &[&[f32]]) -> Option<usize> {
    let lanes = S::f32s::LEN;
    let xs = operands[1];
    let (first, last) = (xs[0], xs[xs.len() - 1]);
    let planes = last.floor() - first.floor() + 2.0;
    let is_compact = planes <= MOST_PLANES.min(xs.len()) as f32 && first.abs() < LARGEST_PLANE;
    if !is_compact || xs.len() == lanes {
        return None;
    }
    let mut is_line = S::mask32s::splat(simd, true);
    for (index, values) in operands.iter().enumerate() {
        if index != 1 {
            for vector in values.chunks_exact(lanes) {
                is_line &= S::f32s::from_slice(simd, vector).simd_eq(values[0]);
            }
        }
    }
    // Each point against the next; the last vector is moved back by one to stay inside.
    for start in (0..xs.len()).step_by(lanes) {
        let pair = &xs[start.min(xs.len() - lanes - 1)..][..=lanes];
        is_line &= S::f32s::from_slice(simd, &pair[..lanes])
            .simd_le(S::f32s::from_slice(simd, &pair[1..]));
    }
    is_line.all_true().then_some(planes as usize)
}

/// What a line along x needs of its corners in any one lattice plane.
struct Line<S: Simd, const DIMENSIONS: usize> {
    /// Each corner's input to the hash, without the plane's part.
    keys: [S::u32s; 8],
    /// What each component of a corner's gradient is multiplied by.
    factors: [[S::f32s; DIMENSIONS]; 8],
}

impl<S: Simd, const DIMENSIONS: usize> Line<S, DIMENSIONS> {
    const CORNERS: usize = 1 << (DIMENSIONS - 1);

    /// A line through each of the points from `start` on.
    #[inline(always)]
    fn through(simd: S, slope: Option<usize>, operands: &Operands, start: usize) -> Self {
        let lanes = start..start + S::f32s::LEN;
        let one = S::f32s::splat(simd, 1.0);
        let mut keys =
            [mix::<S>(bits::<S>(S::f32s::from_slice(simd, &operands[0][lanes.clone()]))); 8];
        let mut factors = [[one; DIMENSIONS]; 8];
        // Each axis doubles the corners. Factor 0 is the weight so far, and factor k is that times
        // the offset along k; along `slope`, each is differentiated.
        for axis in 1..DIMENSIONS {
            let coordinate = S::f32s::from_slice(simd, &operands[axis + 1][lanes.clone()]);
            let index: S::u32s = coordinate.floor().to_int_precise::<S::i32s>().bitcast();
            let t = coordinate - coordinate.floor();
            let mut shares = [one - fade::<S>(t), fade::<S>(t)];
            let mut offsets = [shares[0] * t, shares[1] * (t - 1.0)];
            if slope == Some(axis) {
                let rate = fade_slope::<S>(t);
                offsets = [shares[0] - rate * t, shares[1] + rate * (t - 1.0)];
                shares = [-rate, rate];
            }
            let known = 1 << (axis - 1);
            for corner in 0..known {
                keys[corner] += index * AXIS_STRIDES[axis];
                keys[corner + known] = keys[corner] + AXIS_STRIDES[axis];
                let before = factors[corner];
                for side in 0..2 {
                    let after = &mut factors[corner + side * known];
                    for earlier in 0..axis {
                        after[earlier] = before[earlier] * shares[side];
                    }
                    after[axis] = before[0] * offsets[side];
                }
            }
        }
        Self { keys, factors }
    }

    /// The ramp's rise per unit of x, and its height in the plane.
    #[inline(always)]
    fn ramp(&self, simd: S, plane: S::i32s) -> [S::f32s; 2] {
        let plane_key = plane.bitcast::<S::u32s>() * AXIS_STRIDES[0];
        let (zero, one) = (S::f32s::splat(simd, 0.0), S::f32s::splat(simd, 1.0));
        let (mut rise, mut height) = (zero, zero);
        for (&key, factors) in self.keys.iter().zip(&self.factors).take(Self::CORNERS) {
            let hash: S::i32s = mix::<S>(key + plane_key).bitcast();
            let along: S::f32s = hash.to_float();
            let (mut across, mut length_squared) = (zero, along.mul_add(along, one));
            for (axis, &factor) in factors.iter().enumerate().skip(1) {
                let component: S::f32s = (hash << (8 * axis as u32)).to_float();
                across = component.mul_add(factor, across);
                length_squared = component.mul_add(component, length_squared);
            }
            let to_unit = one / length_squared.sqrt();
            rise = (along * factors[0]).mul_add(to_unit, rise);
            height = across.mul_add(to_unit, height);
        }
        [rise, height]
    }
}

/// Fades from the ramp of the plane before `x` to that of the plane after it.
#[inline(always)]
fn blend<S: Simd>(
    slope: Option<usize>,
    x: S::f32s,
    left: [S::f32s; 2],
    right: [S::f32s; 2],
) -> S::f32s {
    let t = x - x.floor();
    let from = left[0].mul_add(t, left[1]);
    let change = right[0].mul_add(t - 1.0, right[1]) - from;
    if slope == Some(0) {
        fade_slope::<S>(t).mul_add(change, fade::<S>(t).mul_add(right[0] - left[0], left[0]))
    } else {
        fade::<S>(t).mul_add(change, from)
    }
}

#[inline(always)]
fn fade<S: Simd>(t: S::f32s) -> S::f32s {
    t * t * t * t.mul_add(6.0, -15.0).mul_add(t, 10.0)
}

#[inline(always)]
fn fade_slope<S: Simd>(t: S::f32s) -> S::f32s {
    let hump = t * (t - 1.0);
    hump * hump * 30.0
}

#[inline(always)]
pub(super) fn hash<S: Simd>(a: S::f32s, b: S::f32s) -> S::f32s {
    let key = mix::<S>(bits::<S>(a) + AXIS_STRIDES[0]) + bits::<S>(b);
    (mix::<S>(key) >> 8).bitcast::<S::i32s>().to_float::<S::f32s>() * UNIT_PER_HASH
}

#[inline(always)]
fn bits<S: Simd>(x: S::f32s) -> S::u32s {
    (x + 0.0).to_bits()
}

#[inline(always)]
fn mix<S: Simd>(mut key: S::u32s) -> S::u32s {
    key = (key ^ (key >> 16)) * MIXERS[0];
    key = (key ^ (key >> 15)) * MIXERS[1];
    key ^ (key >> 16)
}

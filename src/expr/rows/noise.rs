//! The tuned twins of [`crate::expr::noise`]: the same sums, with x factored out of them.

use fearless_simd::prelude::*;

use super::lattice::Line;
use crate::expr::noise::{AXIS_STRIDES, CURL_BALANCE, CURL_SCALE, MIXERS, UNIT_PER_HASH};

/// Gradient noise. In each plane it is one ramp, with a rise per unit of x and a height.
pub(super) struct Gradient<S: Simd, const DIMENSIONS: usize> {
    /// Each corner's input to the hash, without the plane's part.
    keys: [S::u32s; 8],
    /// What each component of a corner's gradient is multiplied by: the corner's weight for x, and
    /// that times the offset for the others.
    factors: [[S::f32s; DIMENSIONS]; 8],
}

impl<S: Simd, const DIMENSIONS: usize> Line<S, 2, 1> for Gradient<S, DIMENSIONS> {
    #[inline(always)]
    fn through(simd: S, seed: S::f32s, across: [S::f32s; 3]) -> Self {
        let mut keys = [mix::<S>(bits::<S>(seed)); 8];
        let mut factors = [[S::f32s::splat(simd, 1.0); DIMENSIONS]; 8];
        // Each axis doubles the corners.
        for axis in 1..DIMENSIONS {
            let sides = Side::<S>::both(across[axis - 1], axis);
            let known = 1 << (axis - 1);
            for corner in 0..known {
                let (key, before) = (keys[corner], factors[corner]);
                for (side, corner) in sides.iter().zip([corner, corner + known]) {
                    keys[corner] = key + side.key;
                    for earlier in 0..axis {
                        factors[corner][earlier] = before[earlier] * side.share;
                    }
                    factors[corner][axis] = factors[corner][0] * side.offset;
                }
            }
        }
        Self { keys, factors }
    }

    #[inline(always)]
    fn plane(&self, simd: S, index: S::i32s) -> [S::f32s; 2] {
        let plane_key = index.bitcast::<S::u32s>() * AXIS_STRIDES[0];
        let (zero, one) = (S::f32s::splat(simd, 0.0), S::f32s::splat(simd, 1.0));
        let (mut rise, mut height) = (zero, zero);
        for corner in 0..1 << (DIMENSIONS - 1) {
            let (hash, factors) = (mix::<S>(self.keys[corner] + plane_key), &self.factors[corner]);
            let along = draw::<S>(hash, 0);
            let (mut across, mut length_squared) = (zero, along.mul_add(along, one));
            for (axis, &factor) in factors.iter().enumerate().skip(1) {
                let component = draw::<S>(hash, 8 * axis);
                across = component.mul_add(factor, across);
                length_squared = component.mul_add(component, length_squared);
            }
            let to_unit = one / length_squared.sqrt();
            rise = (along * factors[0]).mul_add(to_unit, rise);
            height = across.mul_add(to_unit, height);
        }
        [rise, height]
    }

    #[inline(always)]
    fn blend(t: S::f32s, [left, right]: &[[S::f32s; 2]; 2]) -> [S::f32s; 1] {
        let from = left[0].mul_add(t, left[1]);
        [fade::<S>(t).mul_add(right[0].mul_add(t - 1.0, right[1]) - from, from)]
    }
}

/// Curl noise. At the offset u from a plane whose share is s(u), that plane's flow is
/// (s·(c₀ − u·c₁), s·c₂ + s′·(u·c₃ − c₄), s·c₅ + s′·(u·c₆ + c₇)).
pub(super) struct Curl<S: Simd> {
    seed_key: S::u32s,
    y: [Side<S>; 2],
    z: [Side<S>; 2],
    time: S::f32s,
}

impl<S: Simd> Line<S, 8, 3> for Curl<S> {
    #[inline(always)]
    fn through(_: S, seed: S::f32s, [y, z, time]: [S::f32s; 3]) -> Self {
        Self { seed_key: mix::<S>(bits::<S>(seed)), y: Side::both(y, 1), z: Side::both(z, 2), time }
    }

    #[inline(always)]
    fn plane(&self, simd: S, index: S::i32s) -> [S::f32s; 8] {
        let plane_key = self.seed_key + index.bitcast::<S::u32s>() * AXIS_STRIDES[0];
        let zero = S::f32s::splat(simd, 0.0);
        // The hashes come first and apart, so that the processor overlaps their long chains.
        let mut draws = [(plane_key, plane_key, zero); 4];
        for (corner, (old, new, share)) in draws.iter_mut().enumerate() {
            let key = plane_key + self.y[corner % 2].key + self.z[corner / 2].key;
            let [before, after] = Side::<S>::both(self.time + unit::<S>(key), 3);
            (*old, *new) = (mix::<S>(key + before.key), mix::<S>(key + after.key));
            *share = after.share;
        }
        let mut c = [zero; 8];
        for (corner, &(old, new, share)) in draws.iter().enumerate() {
            let mut drawn = [zero; 6];
            for (component, value) in drawn.iter_mut().enumerate() {
                let old = draw::<S>(old, 5 * component);
                *value = (draw::<S>(new, 5 * component) - old).mul_add(share, old);
            }
            let [vx, vy, vz, ax, ay, az] = drawn;
            let (y, z) = (&self.y[corner % 2], &self.z[corner / 2]);
            // The weight in the plane with its derivatives, and the potential there.
            let (w, wy, wz) = (y.share * z.share, y.rate * z.share, y.share * z.rate);
            let qx = ax.mul_add(CURL_BALANCE, vy.mul_sub(z.offset, vz * y.offset));
            let qy = ay.mul_sub(CURL_BALANCE, vx * z.offset);
            let qz = az.mul_add(CURL_BALANCE, vx * y.offset);
            c = [
                (w + w).mul_add(vx, wy.mul_add(qz, wz.mul_add(-qy, c[0]))),
                wy.mul_add(vy, wz.mul_add(vz, c[1])),
                wz.mul_add(qx, c[2]),
                w.mul_add(vy, c[3]),
                w.mul_add(qz, c[4]),
                wy.mul_add(-qx, c[5]),
                w.mul_add(vz, c[6]),
                w.mul_add(qy, c[7]),
            ];
        }
        (c[2], c[5]) = (c[3].mul_add(2.0, c[2]), c[6].mul_add(2.0, c[5]));
        for coefficient in &mut c {
            *coefficient *= CURL_SCALE;
        }
        c
    }

    #[inline(always)]
    fn blend(t: S::f32s, [left, right]: &[[S::f32s; 8]; 2]) -> [S::f32s; 3] {
        let (share, rate, u) = (fade::<S>(t), fade_slope::<S>(t), t - 1.0);
        let x = left[1].mul_add(-t, left[0]);
        let y = right[3].mul_sub(u, right[4]) - left[3].mul_sub(t, left[4]);
        let z = right[6].mul_add(u, right[7]) - left[6].mul_add(t, left[7]);
        [
            share.mul_add(right[1].mul_add(-u, right[0]) - x, x),
            rate.mul_add(y, share.mul_add(right[2] - left[2], left[2])),
            rate.mul_add(z, share.mul_add(right[5] - left[5], left[5])),
        ]
    }
}

/// One side of the lattice cell along one axis.
struct Side<S: Simd> {
    /// Its part of the input to the hash.
    key: S::u32s,
    offset: S::f32s,
    share: S::f32s,
    /// The derivative of the share.
    rate: S::f32s,
}

impl<S: Simd> Side<S> {
    #[inline(always)]
    fn both(coordinate: S::f32s, axis: usize) -> [Self; 2] {
        let index: S::i32s = coordinate.floor().to_int_precise();
        let key = index.bitcast::<S::u32s>() * AXIS_STRIDES[axis];
        let t = coordinate - coordinate.floor();
        let (share, rate) = (fade::<S>(t), fade_slope::<S>(t));
        [
            Self { key, offset: t, share: -share + 1.0, rate: -rate },
            Self { key: key + AXIS_STRIDES[axis], offset: t - 1.0, share, rate },
        ]
    }
}

#[inline(always)]
fn draw<S: Simd>(hash: S::u32s, shift: usize) -> S::f32s {
    (hash << shift as u32).bitcast::<S::i32s>().to_float()
}

#[inline(always)]
fn unit<S: Simd>(hash: S::u32s) -> S::f32s {
    draw::<S>(hash >> 8, 0) * UNIT_PER_HASH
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
    unit::<S>(mix::<S>(key))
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

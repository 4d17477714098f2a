//! Arithmetic on sixteen rays at once.

use std::f32::consts::{LN_2, LOG2_E, PI};
use std::ops::{Add, Mul, Sub};

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16, mask32x16};
use glam::{Affine3A, Mat3A, Vec3A};

use super::camera::Ray;

pub(super) const LANES: usize = 16;

pub(super) type Floats<S> = f32x16<S>;
pub(super) type Ints<S> = i32x16<S>;
pub(super) type Mask<S> = mask32x16<S>;

/// Sixteen vectors in memory, axis by axis.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
pub(super) struct Stored(pub [[f32; LANES]; 3]);

impl Stored {
    #[inline(always)]
    pub fn get(&self, lane: usize) -> Vec3A {
        Vec3A::new(self.0[0][lane], self.0[1][lane], self.0[2][lane])
    }

    #[inline(always)]
    pub fn set(&mut self, lane: usize, value: Vec3A) {
        [self.0[0][lane], self.0[1][lane], self.0[2][lane]] = value.to_array();
    }

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> Vectors<S> {
        let [x, y, z] = self.0;
        Vectors { x: x.simd_into(simd), y: y.simd_into(simd), z: z.simd_into(simd) }
    }
}

/// Sixteen rays, each with the metres after which it stops. Unused lanes have no length.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Packet {
    pub origin: Stored,
    pub direction: Stored,
    pub length: [f32; LANES],
}

impl Packet {
    #[inline]
    pub fn ray(&self, lane: usize) -> Ray {
        Ray { origin: self.origin.get(lane), direction: self.direction.get(lane) }
    }
}

/// Any number of rays, packed for the kernels.
#[derive(Default)]
pub(super) struct Rays {
    pub packets: Vec<Packet>,
    count: usize,
}

impl Rays {
    pub fn with_capacity(rays: usize) -> Self {
        Self { packets: Vec::with_capacity(rays.div_ceil(LANES)), count: 0 }
    }

    pub fn clear(&mut self) {
        self.packets.clear();
        self.count = 0;
    }

    #[inline]
    pub fn push(&mut self, ray: &Ray, length: f32) {
        let lane = self.count % LANES;
        if lane == 0 {
            self.packets.push(Packet::default());
        }
        let packet = &mut self.packets[self.count / LANES];
        packet.origin.set(lane, ray.origin);
        packet.direction.set(lane, ray.direction);
        packet.length[lane] = length;
        self.count += 1;
    }
}

/// Sixteen vectors in registers.
#[derive(Clone, Copy)]
pub(super) struct Vectors<S: Simd> {
    pub x: Floats<S>,
    pub y: Floats<S>,
    pub z: Floats<S>,
}

impl<S: Simd> Vectors<S> {
    #[inline(always)]
    pub fn splat(simd: S, value: Vec3A) -> Self {
        let [x, y, z] = value.to_array();
        Self { x: x.simd_into(simd), y: y.simd_into(simd), z: z.simd_into(simd) }
    }

    #[inline(always)]
    pub fn store(self) -> Stored {
        Stored([*self.x, *self.y, *self.z])
    }

    #[inline(always)]
    pub fn dot(self, other: Self) -> Floats<S> {
        self.x.mul_add(other.x, self.y.mul_add(other.y, self.z * other.z))
    }

    /// `self + direction × distance`.
    #[inline(always)]
    pub fn along(self, direction: Self, distance: Floats<S>) -> Self {
        Self {
            x: direction.x.mul_add(distance, self.x),
            y: direction.y.mul_add(distance, self.y),
            z: direction.z.mul_add(distance, self.z),
        }
    }

    /// As vectors, through a matrix.
    #[inline(always)]
    pub fn turned(self, matrix: &Mat3A) -> Self {
        let simd = self.x.token();
        (Self::splat(simd, matrix.x_axis) * self.x)
            .along(Self::splat(simd, matrix.y_axis), self.y)
            .along(Self::splat(simd, matrix.z_axis), self.z)
    }

    /// As points, through a transform.
    #[inline(always)]
    pub fn moved(self, transform: &Affine3A) -> Self {
        self.turned(&transform.matrix3) + Self::splat(self.x.token(), transform.translation)
    }

    /// Whether each is in the box from the origin to `high`.
    #[inline(always)]
    pub fn is_inside(self, high: Vec3A) -> Mask<S> {
        let inside = self.clamped(high);
        inside.x.simd_eq(self.x) & inside.y.simd_eq(self.y) & inside.z.simd_eq(self.z)
    }

    /// Into the box from the origin to `high`.
    #[inline(always)]
    pub fn clamped(self, high: Vec3A) -> Self {
        Self {
            x: self.x.max(0.0).min(high.x),
            y: self.y.max(0.0).min(high.y),
            z: self.z.max(0.0).min(high.z),
        }
    }

    /// 1 over each part, taking a zero as a tiny number of its sign.
    #[inline(always)]
    pub fn inverse(self) -> Self {
        Self { x: inverse(self.x), y: inverse(self.y), z: inverse(self.z) }
    }

    /// `self` in the chosen lanes, and `other` in the rest.
    #[inline(always)]
    pub fn or(self, chosen: Mask<S>, other: Self) -> Self {
        Self {
            x: chosen.select(self.x, other.x),
            y: chosen.select(self.y, other.y),
            z: chosen.select(self.z, other.z),
        }
    }
}

impl<S: Simd> Add for Vectors<S> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { x: self.x + other.x, y: self.y + other.y, z: self.z + other.z }
    }
}

impl<S: Simd> Sub for Vectors<S> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { x: self.x - other.x, y: self.y - other.y, z: self.z - other.z }
    }
}

impl<S: Simd> Mul for Vectors<S> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self { x: self.x * other.x, y: self.y * other.y, z: self.z * other.z }
    }
}

impl<S: Simd> Mul<Floats<S>> for Vectors<S> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, scale: Floats<S>) -> Self {
        Self { x: self.x * scale, y: self.y * scale, z: self.z * scale }
    }
}

/// Stands in for a direction's zero part, so that distances to planes are huge and never NaN.
pub(super) const TINY: f32 = 1e-20;

#[inline(always)]
fn inverse<S: Simd>(value: Floats<S>) -> Floats<S> {
    value.abs().max(TINY).copysign(value).recip()
}

#[inline(always)]
pub(super) fn lerp<S: Simd, V: SimdFloat<S>>(from: V, to: V, share: V) -> V {
    (to - from).mul_add(share, from)
}

/// The lanes that are set in a mask.
#[inline(always)]
pub(super) fn chosen<S: Simd>(mask: Mask<S>) -> impl Iterator<Item = usize> {
    bits(mask.to_bitmask() as u32).map(|lane| lane % LANES)
}

/// The positions of a number's set bits.
#[inline(always)]
pub(super) fn bits(mut number: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let position = (number != 0).then(|| number.trailing_zeros() as usize);
        number &= number.wrapping_sub(1);
        position
    })
}

/// The polynomial with these coefficients, highest power first.
#[inline(always)]
fn polynomial<S: Simd, const N: usize>(x: Floats<S>, coefficients: [f32; N]) -> Floats<S> {
    let mut sum = Floats::splat(x.token(), coefficients[0]);
    for &coefficient in &coefficients[1..] {
        sum = sum.mul_add(x, coefficient);
    }
    sum
}

/// exp(−depth), to 4 parts in a million, for a depth of zero or more.
#[inline(always)]
pub(super) fn transmittance<S: Simd>(depth: Floats<S>) -> Floats<S> {
    // Anything dimmer is black, and its products would be slow denormal numbers.
    const DARKEST: f32 = 40.0;
    let depth = depth.min(DARKEST);
    let halvings: Ints<S> = depth.mul_add(LOG2_E, 0.5).to_int();
    let rest = halvings.to_float::<Floats<S>>().mul_sub(LN_2, depth);
    let series = polynomial(rest, [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0]);
    (series.bitcast::<Ints<S>>() - (halvings << 23)).bitcast()
}

/// The natural logarithm of a positive number, to 2 parts in a million.
#[inline(always)]
pub(super) fn logarithm<S: Simd>(value: Floats<S>) -> Floats<S> {
    let bits: Ints<S> = value.bitcast();
    let exponent = (bits - std::f32::consts::FRAC_1_SQRT_2.to_bits() as i32) >> 23;
    let mantissa: Floats<S> = (bits - (exponent << 23)).bitcast();
    // ln m = 2·artanh((m − 1)/(m + 1)).
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let series = ratio * polynomial(ratio * ratio, [2.0 / 7.0, 0.4, 2.0 / 3.0, 2.0]);
    exponent.to_float::<Floats<S>>().mul_add(LN_2, series)
}

/// The point of the unit circle that is `share` of a turn from (−1, 0), to 1 part in 10,000.
#[inline(always)]
pub(super) fn on_circle<S: Simd>(share: Floats<S>) -> [Floats<S>; 2] {
    let half = (share - 0.5) * PI;
    let square = half * half;
    let sin =
        half * polynomial(square, [1.0 / 362_880.0, -1.0 / 5040.0, 1.0 / 120.0, -1.0 / 6.0, 1.0]);
    let cos = polynomial(square, [1.0 / 40_320.0, -1.0 / 720.0, 1.0 / 24.0, -0.5, 1.0]);
    [cos.mul_sub(cos, sin * sin), sin * cos * 2.0]
}

#[cfg(test)]
mod tests {
    use fearless_simd::dispatch;

    use super::*;

    fn check_functions<S: Simd>(simd: S) {
        for step in 1..=1000 {
            let share = step as f32 / 1000.0;
            let lanes = Floats::splat(simd, share);
            assert!((transmittance(lanes * 30.0)[0] / (-30.0 * share).exp() - 1.0).abs() < 1e-5);
            assert!((logarithm(lanes * lanes)[3] - 2.0 * share.ln()).abs() < 1e-5);
            let [x, y] = on_circle(lanes);
            let (sin, cos) = (2.0 * PI * share).sin_cos();
            assert!((x[7] + cos).abs() < 1e-4 && (y[7] + sin).abs() < 1e-4);
        }
    }

    #[test]
    fn lane_functions_match_their_twins_in_the_standard_library() {
        for level in crate::simd::levels() {
            dispatch!(level, simd => check_functions(simd));
        }
    }
}

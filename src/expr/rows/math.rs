//! Elementary functions in SIMD lanes: each reduces its argument to a short interval and sums a
//! Taylor series there, to within a few roundings. A lane outside a function's domain gives NaN,
//! and the caller asks the standard library for it instead.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_2_PI, FRAC_PI_2, FRAC_PI_4, LN_2, LOG2_E, PI, SQRT_2};

use fearless_simd::prelude::*;

/// Each constant as a sum whose leading parts have so few bits that their products with a whole
/// number are exact (Cody and Waite 1980).
const QUARTER_TURN: [f32; 3] = [201.0 / 128.0, 2029.0 / 4_194_304.0, 7.549_79e-8];
const LOG_TWO: [f32; 2] = [355.0 / 512.0, -2.121_944_4e-4];
/// Up to here the count of quarter turns has the 13 bits that [`QUARTER_TURN`] leaves room for.
const LARGEST_ANGLE: f32 = 8192.0;
/// Within ± this, eˣ is a normal number.
const LARGEST_EXPONENT: f32 = 87.0;
const MANTISSA_BITS: u32 = f32::MANTISSA_DIGITS - 1;

/// sin(x + `quarter_turns` · π/2).
#[inline(always)]
pub(super) fn sine<S: Simd>(simd: S, x: S::f32s, quarter_turns: i32) -> S::f32s {
    let turns = (x * FRAC_2_PI).round_ties_even();
    let r = x - turns * QUARTER_TURN[0] - turns * QUARTER_TURN[1] - turns * QUARTER_TURN[2];
    let odd =
        r * series(simd, r * r, [1.0, -1.0 / 6.0, 1.0 / 120.0, -1.0 / 5040.0, 1.0 / 362_880.0]);
    let even = series(simd, r * r, [1.0, -0.5, 1.0 / 24.0, -1.0 / 720.0, 1.0 / 40_320.0]);
    let quadrant = turns.to_int::<S::i32s>() + quarter_turns;
    let value = (quadrant & 1).simd_eq(0).select(odd, even);
    only_where(
        simd,
        x.abs().simd_lt(LARGEST_ANGLE),
        (quadrant & 2).simd_eq(0).select(value, -value),
    )
}

/// What would be subnormal is 0, which keeps a Gaussian's tails from slowing the solver.
#[inline(always)]
pub(super) fn exp<S: Simd>(simd: S, x: S::f32s) -> S::f32s {
    let is_tiny = x.simd_lt(-LARGEST_EXPONENT);
    let zero = S::f32s::splat(simd, 0.0);
    let x = is_tiny.select(zero, x);
    let doublings = (x * LOG2_E).round_ties_even();
    let r = x - doublings * LOG_TWO[0] - doublings * LOG_TWO[1];
    let terms = [1.0, 1.0, 0.5, 1.0 / 6.0, 1.0 / 24.0, 1.0 / 120.0, 1.0 / 720.0, 1.0 / 5040.0];
    let scale: S::f32s = ((doublings.to_int::<S::i32s>() + 127) << MANTISSA_BITS).bitcast();
    only_where(
        simd,
        x.simd_lt(LARGEST_EXPONENT),
        is_tiny.select(zero, series(simd, r, terms) * scale),
    )
}

/// With x = 2ᵏ·m and m between √½ and √2, ln m = 2·atanh((m − 1)/(m + 1)).
#[inline(always)]
pub(super) fn log<S: Simd>(simd: S, x: S::f32s) -> S::f32s {
    let bits: S::i32s = x.bitcast();
    let doublings = (bits - FRAC_1_SQRT_2.to_bits() as i32) >> MANTISSA_BITS;
    let m: S::f32s = (bits - (doublings << MANTISSA_BITS)).bitcast();
    let s = (m - 1.0) / (m + 1.0);
    let log_m = s * series(simd, s * s, [2.0, 2.0 / 3.0, 2.0 / 5.0, 2.0 / 7.0, 2.0 / 9.0]);
    let is_ordinary = x.simd_ge(f32::MIN_POSITIVE) & x.simd_le(f32::MAX);
    only_where(simd, is_ordinary, doublings.to_float::<S::f32s>() * LN_2 + log_m)
}

/// Whole exponents are left out, since 3² must be exactly 9.
#[inline(always)]
pub(super) fn power<S: Simd>(simd: S, base: S::f32s, exponent: S::f32s) -> S::f32s {
    let value = exp(simd, exponent * log(simd, base));
    let value = (base.simd_eq(0.0) & exponent.simd_gt(0.0)).select(base.abs(), value);
    only_where(simd, exponent.floor().simd_lt(exponent), value)
}

/// Folds the plane into one octant, then turns that back by 45° wherever it is past 22.5°.
#[inline(always)]
pub(super) fn atan2<S: Simd>(simd: S, y: S::f32s, x: S::f32s) -> S::f32s {
    let is_steep = y.abs().simd_gt(x.abs());
    let tangent = is_steep.select(x, y).abs() / is_steep.select(y, x).abs();
    let is_far = tangent.simd_gt(SQRT_2 - 1.0);
    let t = is_far.select((tangent - 1.0) / (tangent + 1.0), tangent);
    let terms =
        [1.0, -1.0 / 3.0, 1.0 / 5.0, -1.0 / 7.0, 1.0 / 9.0, -1.0 / 11.0, 1.0 / 13.0, -1.0 / 15.0];
    let angle = t * series(simd, t * t, terms);
    let angle = is_far.select(angle + FRAC_PI_4, angle);
    let angle = is_steep.select(-angle + FRAC_PI_2, angle);
    x.simd_lt(0.0).select(-angle + PI, angle).copysign(y)
}

/// Σ termsₖ·xᵏ, by Horner's rule.
#[inline(always)]
fn series<S: Simd, const N: usize>(simd: S, x: S::f32s, terms: [f32; N]) -> S::f32s {
    let mut sum = S::f32s::splat(simd, terms[N - 1]);
    for &term in terms[..N - 1].iter().rev() {
        sum = sum.mul_add(x, term);
    }
    sum
}

#[inline(always)]
fn only_where<S: Simd>(simd: S, is_valid: S::mask32s, value: S::f32s) -> S::f32s {
    is_valid.select(value, S::f32s::splat(simd, f32::NAN))
}

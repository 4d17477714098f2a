//! Scattering, for sixteen rays at once. `phase` is the plain twin.

use std::f32::consts::PI;

use fearless_simd::prelude::*;

use crate::render::lanes::{self, Floats, Vectors};
use crate::render::phase::HenyeyGreenstein;

/// [`HenyeyGreenstein::pdf`], lane by lane.
#[inline(always)]
pub(super) fn phase<S: Simd>(phase: HenyeyGreenstein, cos_turn: Floats<S>) -> Floats<S> {
    let g = phase.g;
    let base = cos_turn.mul_add(-2.0 * g, 1.0 + g * g).max(phase.least_base());
    Floats::splat(base.token(), (1.0 - g * g) / (4.0 * PI)) / (base * base.sqrt())
}

/// [`HenyeyGreenstein::cos_turn`], lane by lane.
#[inline(always)]
pub(super) fn cos_turn<S: Simd>(
    HenyeyGreenstein { g }: HenyeyGreenstein,
    u: Floats<S>,
) -> Floats<S> {
    let even = u.mul_sub(2.0, 1.0);
    let bent = (even + g) / even.mul_add(g, 1.0);
    bent.mul_sub(bent, 1.0).mul_add(-0.5 * g, bent).max(-1.0).min(1.0)
}

/// [`crate::render::phase::turn`], lane by lane, with the axes of Duff et al. (2017).
#[inline(always)]
pub(super) fn turn<S: Simd>(axis: Vectors<S>, cos: Floats<S>, around: Floats<S>) -> Vectors<S> {
    let Vectors { x, y, z } = axis;
    let sign = Floats::splat(x.token(), 1.0).copysign(z);
    let a = -(sign + z).recip();
    let b = x * y * a;
    let across = Vectors { x: (sign * x * x).mul_add(a, 1.0), y: sign * b, z: -sign * x };
    let up = Vectors { x: b, y: (y * y).mul_add(a, sign), z: -y };
    let (sin, side) = ((-cos).mul_add(cos, 1.0).sqrt(), lanes::on_circle(around));
    let turned = (axis * cos).along(across, side[0] * sin).along(up, side[1] * sin);
    turned * turned.dot(turned).mul_add(-0.5, 1.5)
}

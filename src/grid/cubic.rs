//! Monotone cubic interpolation along one axis.

/// The value a share `t` of the way from `f1` to `f2`, given their outer neighbours.
///
/// A Hermite cubic with central slopes, each clamped to between 0 and three times the chord's
/// (Fritsch and Carlson 1980). Fedkiw, Stam and Jensen (2001) only zero a slope of the wrong sign,
/// which still lets (0, 0, 0.01, 1) dip below zero.
pub(crate) fn monotone_cubic([f0, f1, f2, f3]: [f32; 4], t: f32) -> f32 {
    let chord = f2 - f1;
    let limit = |slope: f32| slope.max((3.0 * chord).min(0.0)).min((3.0 * chord).max(0.0));
    let (d1, d2) = (limit(0.5 * (f2 - f0)), limit(0.5 * (f3 - f1)));
    let value = f1 + t * (d1 + t * (3.0 * chord - 2.0 * d1 - d2 + t * (d1 + d2 - 2.0 * chord)));
    // Only rounding can take the value out of range.
    value.max(f1.min(f2)).min(f1.max(f2))
}

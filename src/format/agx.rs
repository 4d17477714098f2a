//! The AgX view (Sobotka 2021), as Blender has it: bright colours pale toward white, as on film.
//!
//! Colours are drawn in toward grey, each channel goes through one S-curve over its logarithm, and
//! most of the colour is let out again. The matrices' columns act on linear light.

use std::sync::LazyLock;

use glam::{Mat3, Vec3};

const MIDDLE_GREY: f32 = 0.18;
/// The stops below and above middle grey that the curve spans.
const STOPS: [f32; 2] = [10.0, 6.5];
/// The curve's slope at middle grey, and the power that its result is encoded with.
const SLOPE: f32 = 2.4;
const ENCODING: f32 = 2.4;
/// The curve turns hues toward the secondaries. This share of that is kept.
const HUE_SHIFT: f32 = 0.4;

const REC_709_TO_2020: Mat3 = Mat3::from_cols_array(&[
    0.627_404, 0.069_097, 0.016_391, 0.329_283, 0.919_540, 0.088_013, 0.043_313, 0.011_362,
    0.895_595,
]);
const INSET: Mat3 = Mat3::from_cols_array(&[
    0.856_627, 0.137_319, 0.111_898, 0.095_121, 0.761_242, 0.076_799, 0.048_252, 0.101_439,
    0.811_302,
]);
/// What is undone afterwards: a little less than the inset, and without its turn.
const RESTORED: Mat3 = Mat3::from_cols_array(&[
    0.899_797, 0.111_421, 0.111_421, 0.087_200, 0.875_576, 0.087_200, 0.013_003, 0.013_003,
    0.801_379,
]);

/// A float's bits rise nearly as its logarithm, so their top ones index the curve: 32 to a stop.
const FRACTION_BITS: u32 = 18;
const DARKEST: f32 = 1.0 / 8192.0;
const BRIGHTEST: f32 = 32.0;

struct Tables {
    before: Mat3,
    after: Mat3,
    curve: Vec<f32>,
}

static TABLES: LazyLock<Tables> = LazyLock::new(|| {
    let steps = DARKEST.to_bits() >> FRACTION_BITS..=(BRIGHTEST.to_bits() >> FRACTION_BITS) + 1;
    Tables {
        before: INSET * REC_709_TO_2020,
        after: (RESTORED * REC_709_TO_2020).inverse(),
        curve: steps.map(|step| curve(f32::from_bits(step << FRACTION_BITS))).collect(),
    }
});

/// Linear light to linear screen values between 0 and 1.
pub(super) fn apply(light: Vec3) -> Vec3 {
    let tables = &*TABLES;
    let inset = tables.before * light;
    let toned = inset.map(|channel| {
        let bits = channel.clamp(DARKEST, BRIGHTEST).to_bits() - DARKEST.to_bits();
        let (step, rest) = ((bits >> FRACTION_BITS) as usize, bits % (1 << FRACTION_BITS));
        let (low, high) = (tables.curve[step], tables.curve[step + 1]);
        low + (high - low) * (rest as f32 / (1 << FRACTION_BITS) as f32)
    });
    // The curve keeps the channels' order, so a hue is where the middle one lies between the others.
    let span = |color: Vec3| color.max_element() - color.min_element();
    let hue = (inset - inset.min_element()) / span(inset).max(f32::MIN_POSITIVE);
    let unshifted = toned.min_element() + hue * span(toned);
    (tables.after * unshifted.lerp(toned, HUE_SHIFT)).clamp(Vec3::ZERO, Vec3::ONE)
}

/// Each half is t / (1 + t^1.5)^(2/3), scaled to leave middle grey at the slope and end at 0 or 1.
fn curve(light: f32) -> f32 {
    let (stops, pivot) = ((light / MIDDLE_GREY).log2(), MIDDLE_GREY.powf(ENCODING.recip()));
    let (run, rise) = if stops < 0.0 { (STOPS[0], pivot) } else { (STOPS[1], 1.0 - pivot) };
    let straight = |stops: f32| SLOPE * stops / (STOPS[0] + STOPS[1]);
    let scale = (rise.powf(-1.5) - straight(run).powf(-1.5)).powf(-2.0 / 3.0);
    let t = straight(stops.abs().min(run)) / scale;
    let bent = scale * t / (1.0 + t.powf(1.5)).powf(2.0 / 3.0);
    (pivot + bent.copysign(stops)).max(0.0).powf(ENCODING)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn greys_stay_grey_and_follow_the_curve_from_black_through_middle_grey_to_white() {
        for step in 0..=400 {
            let light = MIDDLE_GREY * (step as f32 / 20.0 - 12.0).exp2();
            assert!(
                apply(Vec3::splat(light)).abs_diff_eq(Vec3::splat(curve(light)), 1e-3),
                "{light}"
            );
        }
        let ends = Vec3::from([0.0, MIDDLE_GREY, 17.0].map(curve));
        assert!(ends.abs_diff_eq(Vec3::new(0.0, MIDDLE_GREY, 1.0), 1e-5), "{ends}");
    }

    #[test]
    fn a_pure_colour_pales_toward_white_as_it_brightens() {
        let greens = [1.0, 10.0, 100.0, 1e6].map(|red| apply(Vec3::X * red).y);
        assert!(greens.is_sorted() && greens[0] < 0.1 && greens[3] > 0.99, "{greens:?}");
    }
}

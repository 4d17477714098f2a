//! A clear sky, by the fit of Preetham, Shirley and Smits (1999).

use std::f32::consts::{FRAC_PI_2, PI};

use glam::{Mat3A, UVec2, Vec2, Vec3A, Vec4};

use super::{SkyMap, direction_of};
use crate::tasks;

const SIZE: UVec2 = UVec2::new(256, 128);
/// The air's optical depth over that of its molecules alone: a clear day.
const TURBIDITY: f32 = 2.5;
/// The irradiance of the sun that goes with the fit's luminances, in kilolux.
const SUN_KILOLUX: f32 = 100.0;
/// Once the sun has set, the sky dims by e for each this many radians that it sinks.
const TWILIGHT: f32 = 0.02;
/// Far below the horizon, the sky has this share of the horizon's radiance, as hazy land has.
const LAND: f32 = 0.3;

/// Perez's five coefficients, each as a slope in turbidity and an offset, for x and luminance.
const PEREZ: [[[f32; 2]; 2]; 5] = [
    [[-0.0193, 0.1787], [-0.2592, -1.4630]],
    [[-0.0665, -0.3554], [0.0008, 0.4275]],
    [[-0.0004, -0.0227], [0.2125, 5.3251]],
    [[-0.0641, 0.1206], [-0.8989, -2.5771]],
    [[-0.0033, -0.0670], [0.0452, 0.3703]],
];
/// The zenith's x. Rows go with turbidity², ¹ and ⁰, and columns with the sun's angle³ to ⁰.
const ZENITH: [[f32; 4]; 3] = [
    [0.00166, -0.00375, 0.00209, 0.0],
    [-0.02903, 0.06377, -0.03202, 0.00394],
    [0.11693, -0.21196, 0.06052, 0.25886],
];
const XYZ_TO_REC_709: Mat3A = Mat3A::from_cols(
    Vec3A::new(3.2406, -0.9689, 0.0557),
    Vec3A::new(-1.5372, 1.8758, -0.2040),
    Vec3A::new(-0.4986, 0.0415, 1.0570),
);

impl SkyMap {
    /// For a sun of irradiance 1 in this direction. The sun itself is not in it.
    pub fn daylight(toward_sun: Vec3A) -> Self {
        let from_zenith = toward_sun.y.clamp(-1.0, 1.0).acos();
        let sun_angle = from_zenith.min(FRAC_PI_2);
        let level = toward_sun.with_y(0.0).normalize_or(Vec3A::X);
        let sun = level * sun_angle.sin() + Vec3A::Y * sun_angle.cos();
        let dimming = ((sun_angle - from_zenith) / TWILIGHT).max(-30.0).exp() / SUN_KILOLUX;
        let scale = zenith(sun_angle) / perez(1.0, sun.y) * Vec2::new(1.0, dimming);

        let texel = |number: u32| {
            let place = Vec2::new((number % SIZE.x) as f32, (number / SIZE.x) as f32) + 0.5;
            let direction = direction_of(place, SIZE);
            let above = direction.with_y(direction.y.max(0.01)).normalize();
            let Vec2 { x, y: luminance } = perez(above.y, above.dot(sun)) * scale;
            // The fit's y is purple at the horizon and green at sunset. Measured daylight keeps to
            // the CIE's curve, so y is taken from that.
            let y = (2.87 - 3.0 * x) * x - 0.275;
            let color = XYZ_TO_REC_709 * Vec3A::new(x, y, 1.0 - x - y) * (luminance / y);
            let land = LAND + (1.0 - LAND) * (10.0 * direction.y.min(0.0)).exp();
            (color.max(Vec3A::ZERO) * land).into()
        };
        Self::new(SIZE, tasks::tabulate(SIZE.element_product() as usize, |at| texel(at as u32)))
    }
}

/// Its chromaticity x, and its luminance in kcd/m².
fn zenith(sun_angle: f32) -> Vec2 {
    let powers = Vec4::new(sun_angle.powi(3), sun_angle.powi(2), sun_angle, 1.0);
    let x = ZENITH.into_iter().fold(0.0, |sum, row| sum * TURBIDITY + Vec4::from(row).dot(powers));
    let chi = (4.0 / 9.0 - TURBIDITY / 120.0) * (PI - 2.0 * sun_angle);
    Vec2::new(x, (4.0453 * TURBIDITY - 4.9710) * chi.tan() - 0.2155 * TURBIDITY + 2.4192)
}

/// (1 + A·e^(B / cos θ))·(1 + C·e^(D·γ) + E·cos²γ), at θ from the zenith and γ from the sun.
fn perez(cos_zenith: f32, cos_sun: f32) -> Vec2 {
    let [a, b, c, d, e] =
        PEREZ.map(|[slope, offset]| Vec2::from(slope) * TURBIDITY + Vec2::from(offset));
    let from_sun = cos_sun.clamp(-1.0, 1.0).acos();
    (1.0 + a * (b / cos_zenith).exp()) * (1.0 + c * (d * from_sun).exp() + e * cos_sun * cos_sun)
}

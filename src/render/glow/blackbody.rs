//! The colour of a hot body.

use glam::{DMat3, DVec3, Vec3};

/// Planck's second radiation constant, hc/k, in nm·K.
const SECOND_CONSTANT: f64 = 1.438_777e7;

/// The CIE 1931 observer's x̄, ȳ and z̄, every 20 nm from 380 nm.
const OBSERVER: [[f64; 3]; 20] = [
    [0.0014, 0.0, 0.0065],
    [0.0143, 0.0004, 0.0679],
    [0.1344, 0.004, 0.6456],
    [0.3483, 0.023, 1.7471],
    [0.2908, 0.06, 1.6692],
    [0.0956, 0.139, 0.813],
    [0.0049, 0.323, 0.272],
    [0.0633, 0.71, 0.0782],
    [0.2904, 0.954, 0.0203],
    [0.5945, 0.995, 0.0039],
    [0.9163, 0.87, 0.0017],
    [1.0622, 0.631, 0.0008],
    [0.8544, 0.381, 0.0002],
    [0.4479, 0.175, 0.0],
    [0.1649, 0.061, 0.0],
    [0.0468, 0.017, 0.0],
    [0.0114, 0.0041, 0.0],
    [0.0029, 0.001, 0.0],
    [0.0007, 0.00025, 0.0],
    [0.00017, 0.00006, 0.0],
];

const XYZ_TO_REC709: DMat3 = DMat3::from_cols(
    DVec3::new(3.2406, -0.9689, 0.0557),
    DVec3::new(-1.5372, 1.8758, -0.204),
    DVec3::new(-0.4986, 0.0415, 1.057),
);
const LUMINANCE: DVec3 = DVec3::new(0.2126, 0.7152, 0.0722);

/// Linear Rec. 709 of luminance 1. Below about 1900 K that cannot hold it, and blue is cut at zero.
pub(in crate::render) fn color(kelvin: f32) -> Vec3 {
    let color = (XYZ_TO_REC709 * tristimulus(kelvin.into())).max(DVec3::ZERO);
    (color / color.dot(LUMINANCE)).as_vec3()
}

/// Planck's law as the observer sees it, up to a factor.
fn tristimulus(kelvin: f64) -> DVec3 {
    let seen = OBSERVER.iter().zip((380..).step_by(20)).map(|(&response, nanometres)| {
        let wavelength = f64::from(nanometres);
        DVec3::from(response)
            / (wavelength.powi(5) * (SECOND_CONSTANT / (wavelength * kelvin)).exp_m1())
    });
    seen.sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chromaticities_lie_on_the_planckian_locus() {
        // The middle one is CIE illuminant A.
        for (kelvin, x, y) in
            [(1000.0, 0.6528, 0.3445), (2856.0, 0.4476, 0.4074), (6500.0, 0.3135, 0.3237)]
        {
            let found = tristimulus(kelvin) / tristimulus(kelvin).element_sum();
            assert!((found.x - x).hypot(found.y - y) < 0.002, "{kelvin} K: {found}");
        }
    }

    #[test]
    fn embers_are_red_and_daylight_is_white() {
        assert!(color(800.0).x > 50.0 * color(800.0).y);
        assert!(color(6500.0).abs_diff_eq(Vec3::ONE, 0.06), "{}", color(6500.0));
    }
}

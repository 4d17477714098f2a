//! The noise functions have the statistics that were measured on SeExpr's.

use glam::{Vec3, vec3};

use super::{field, in_lanes, scattered, value};
use crate::expr::Point;
use crate::simd;

fn samples(text: &str) -> Vec<Vec3> {
    let text = format!("t = 100 * hash($P[0], $P[1], $P[2]); {text}");
    in_lanes(&field(&text, 0.0), simd::level(), &scattered(40_000, 100.0))
}

fn mean(values: impl ExactSizeIterator<Item = f32>) -> f32 {
    let count = values.len() as f64;
    (values.map(f64::from).sum::<f64>() / count) as f32
}

#[test]
fn each_noise_has_the_mean_spread_and_range_of_the_original() {
    for (text, expected_mean, expected_rms, range) in [
        ("snoise($P)", 0.0, 0.189, [-0.68, 0.69]),
        ("vnoise($P)", 0.0, 0.189, [-0.68, 0.69]),
        ("vnoise4($P, t)", 0.0, 0.169, [-0.60, 0.59]),
        ("[noise($P), noise($P[1], $P[2], t), cnoise($P)[2]]", 0.5, 0.094, [0.16, 0.85]),
        ("noise($P, t)", 0.5, 0.110, [0.15, 0.85]),
        (
            "[noise($P, $P[1], $P[2], t), cnoise4($P, t)[1], 0.5 + snoise4($P, t) / 2]",
            0.5,
            0.085,
            [0.2, 0.8],
        ),
        ("pnoise($P, 8)", 0.0, 0.185, [-0.62, 0.59]),
        ("vfbm($P)", 0.0, 0.218, [-0.85, 0.88]),
        ("vfbm4($P, t)", 0.0, 0.195, [-0.85, 0.76]),
        ("fbm($P)", 0.5, 0.109, [0.07, 0.94]),
        ("fbm4($P, t)", 0.5, 0.098, [0.07, 0.88]),
        ("vturbulence($P)", 0.304, 0.126, [0.01, 0.96]),
        ("turbulence($P)", 0.652, 0.063, [0.50, 0.98]),
        ("hash($P)", 0.5, 0.289, [0.0, 1.0]),
        ("ccellnoise($P)", 0.51, 0.289, [0.0, 1.0]),
        ("cvoronoi($P)", 0.51, 0.289, [0.0, 1.0]),
        ("voronoi($P)", 0.51, 0.289, [0.0, 1.0]),
        ("voronoi($P, 2)", 0.492, 0.149, [0.01, 1.0]),
        ("voronoi($P, 3)", 0.711, 0.108, [0.29, 1.17]),
        ("voronoi($P, 4)", 0.219, 0.173, [0.0, 1.01]),
        ("voronoi($P, 5)", 0.866, 0.288, [0.0, 1.0]),
    ] {
        let samples = samples(text);
        for axis in 0..3 {
            let values = || samples.iter().map(|sample| sample[axis]);
            let average = mean(values());
            let rms = mean(values().map(|value| (value - average).powi(2))).sqrt();
            let extremes = [values().fold(f32::MAX, f32::min), values().fold(f32::MIN, f32::max)];
            let report = format!("{text}: mean {average}, RMS {rms}, range {extremes:?}");
            // SeExpr's own figures are those of one table of 256 gradients, good to a few percent.
            assert!((average - expected_mean).abs() < 0.015, "{report}");
            assert!((rms / expected_rms - 1.0).abs() < 0.05, "{report}");
            // The extremes of a sample wander by most of a standard deviation.
            assert!(
                (0..2).all(|end| (extremes[end] - range[end]).abs() < expected_rms),
                "{report}"
            );
        }
    }
}

#[test]
fn the_components_of_vector_noise_are_unrelated() {
    let samples = samples("vnoise($P) / 0.189");
    for (a, b) in [(0, 1), (1, 2), (2, 0)] {
        // Four standard errors of a correlation over 40,000 samples.
        assert!(mean(samples.iter().map(|sample| sample[a] * sample[b])).abs() < 0.02);
    }
}

#[test]
fn gradient_noise_vanishes_on_the_lattice() {
    for text in ["vnoise($P)", "vnoise4($P, 3)", "pnoise($P, 4)", "vfbm($P)", "vturbulence($P)"] {
        assert_eq!(value(text, vec3(-3.0, 0.0, 17.0)), Vec3::ZERO, "{text}");
    }
}

#[test]
fn identities_between_the_noises_hold() {
    for (a, b) in [
        ("vfbm($P, 1.9)", "vnoise($P)"),
        ("vfbm($P, -4)", "vnoise($P)"),
        ("vfbm($P, 20)", "vfbm($P, 8)"),
        ("vfbm($P, 3 + ($P[0] > 9))", "vfbm($P, 3)"),
        ("pnoise($P + [3, -8, 5], [3, 4, 5])", "pnoise($P, [3, 4, 5])"),
        ("pnoise([4 - 1e-6, $P[1], $P[2]], 4)", "pnoise([0, $P[1], $P[2]], 4)"),
        ("cellnoise($P)", "cellnoise(floor($P) + 0.5)"),
        ("voronoi($P, 2, 1)", "dist($P, pvoronoi($P, 1))"),
        ("voronoi($P, 2, 0.5, 0.3)", "voronoi($P + 0.3 * vfbm(2 * $P, 4), 2)"),
    ] {
        let points = scattered(200, 4.0);
        let differences = in_lanes(&field(&format!("{a} - {b}"), 0.0), simd::level(), &points);
        assert!(differences.iter().all(|difference| difference.length() < 1e-5), "{a}");
    }
}

#[test]
fn curl_noise_has_unit_rms_length_and_no_divergence() {
    for text in ["curlnoise($P)", "curlnoise4($P, t)"] {
        let rms = mean(samples(text).iter().map(|sample| sample.length_squared())).sqrt();
        assert!((rms - 1.0).abs() < 0.015, "{text}: {rms}");

        let curl = field(&format!("t = 0.3; {text}"), 0.0);
        let step = 1.0 / 512.0;
        let (mut divergence, mut terms) = (0.0, 0.0);
        for point in scattered(200, 2.0) {
            let slopes = [0, 1, 2].map(|axis| {
                let at = |offset| curl.at(&Point::at(point + Vec3::AXES[axis] * offset)).unwrap();
                (at(step) - at(-step))[axis] / (2.0 * step)
            });
            divergence += Vec3::from(slopes).element_sum().abs();
            terms += Vec3::from(slopes).abs().element_sum();
        }
        // What is left is the rounding of the differences.
        assert!(divergence < 1e-3 * terms, "{text}: {divergence} of {terms}");
    }
}

#[test]
fn curl_noise_does_not_show_its_lattice_in_its_strength() {
    for place in ["0", "[0.5, 0, 0]", "[0, 0.5, 0.5]", "0.5", "[0.2, 0.3, 0.8]"] {
        for time in [0.0, 0.5] {
            let samples = samples(&format!("curlnoise4(floor($P) + {place}, {time})"));
            let rms = mean(samples.iter().map(|sample| sample.length_squared())).sqrt();
            assert!((rms - 1.0).abs() < 0.1, "at {place} and time {time}: {rms}");
        }
    }
}

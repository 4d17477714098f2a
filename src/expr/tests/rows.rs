//! The SIMD kernels against the plain evaluator, at every level that this processor has.

use glam::{Vec3, vec3};

use super::{agrees, field, in_lanes, scattered};
use crate::expr::Point;
use crate::expr::op::Unary;
use crate::simd;

const NOISES: [&str; 5] =
    ["noise($P, $P[1])", "vnoise($P)", "vnoise4($P, 0.7)", "curlnoise($P)", "curlnoise4($P, -2.4)"];

#[track_caller]
fn assert_matches_plain(text: &str, points: &[Vec3], tolerance: f32) {
    let field = field(text, 0.5);
    for level in simd::levels() {
        for (&point, found) in points.iter().zip(in_lanes(&field, level, points)) {
            let plain = field.program().evaluate(&Point::at(point));
            assert!(agrees(found, plain, tolerance), "{text} at {point}: {found}, not {plain}");
        }
    }
}

fn line(count: usize, spacing: f32) -> Vec<Vec3> {
    (0..count).map(|index| vec3(-2.0 + spacing * index as f32, 0.37, -5.81)).collect()
}

#[test]
fn every_instruction_matches_its_plain_twin_on_ordinary_and_extreme_numbers() {
    let sizes = [0.0, 1e-40, 1e-20, 0.5, 1.0, 2.5, 3.0, 88.0, 1e4, 1e30, f32::INFINITY, f32::NAN];
    let extremes = sizes.into_iter().flat_map(|size| [size, -size]);
    let mut points: Vec<_> =
        extremes.clone().flat_map(|x| extremes.clone().map(move |y| vec3(x, y, 1.0))).collect();
    points.extend([1.0, 20.0, 8000.0].into_iter().flat_map(|reach| scattered(1000, reach)));
    for function in Unary::ALL.iter().filter(|function| **function != Unary::Negate) {
        // A few roundings of an `f32`.
        assert_matches_plain(&format!("{}($P)", function.name()), &points, 4e-7);
    }
    for (formula, tolerance) in [
        ("[x + y, x - y, x * y]", 0.0),
        ("[x / y, fmod(x, y), -x]", 0.0),
        ("[min(x, y), max(x, y), x ? y : 2]", 0.0),
        ("[x < y, x <= y, x == y]", 0.0),
        ("[x != y, x == x && y == y ? hash(x, y) : 0, 0]", 0.0),
        ("atan2(y, x)", 4e-7),
        // The rounding of y·ln x, which reaches 87, is the relative error of the power.
        ("x ^ y", 2e-5),
    ] {
        assert_matches_plain(&format!("x = $P[0]; y = $P[1]; {formula}"), &points, tolerance);
    }
}

#[test]
fn noise_matches_its_plain_twin_on_lines_and_scattered_points() {
    for text in NOISES {
        assert_matches_plain(text, &scattered(300, 50.0), 2e-5);
        for spacing in [0.0, 0.013, 0.25, 0.9, 7.0, -0.1] {
            assert_matches_plain(text, &line(300, spacing), 2e-5);
        }
        assert_matches_plain(&format!("$P += [3e9, 0, 0]; {text}"), &line(40, 0.1), 2e-5);
        assert_matches_plain(&format!("$P = [sin($P[0]), 0.3, 0.4]; {text}"), &line(99, 0.1), 2e-5);
    }
}

#[test]
fn a_point_has_the_same_bits_alone_as_in_a_row() {
    let points = line(70, 0.11);
    for text in NOISES.into_iter().chain(["sin($P * 5000) + exp($P)"]) {
        let field = field(text, 0.0);
        for level in simd::levels() {
            let alone: Vec<_> =
                points.iter().map(|&at| in_lanes(&field, level, &[at])[0]).collect();
            assert_eq!(in_lanes(&field, level, &points), alone, "{text}");
        }
    }
}

#[test]
fn rows_of_awkward_lengths_match_their_plain_twin_to_the_end() {
    for count in [0, 1, 3, 8, 15, 16, 17, 271, 272, 273, 545] {
        assert_matches_plain("[1 / ($P[0] + 3), snoise($P), $time]", &line(count, 0.05), 1e-5);
    }
}

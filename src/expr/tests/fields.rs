//! Fields: how they combine, and how they report a value that is not finite.

use glam::{Affine3A, Vec3, vec3};

use super::field;
use crate::expr::{Field, Point, PointInput, Row};

#[test]
fn a_row_names_the_expression_the_point_and_the_time_of_a_nan() {
    let row = Row { position: [&[1.0, -4.0], &[2.0; 2], &[3.0; 2]], ..Row::default() };
    let fault = field("sqrt($P[0])", 1.5).evaluate_row(&row, [&mut [0.0; 2]]).unwrap_err();
    assert_eq!(
        fault.to_string(),
        "`test` is not a number (NaN) at $P = [-4, 2, 3] when $time = 1.5"
    );
}

#[test]
fn an_infinite_constant_is_an_error_and_not_a_constant() {
    let field = field("1 / $time", 0.0);
    assert_eq!(field.constant(), None);
    assert_eq!(
        field.at(&Point::default()).unwrap_err().to_string(),
        "`test` is infinite at every point when $time = 0"
    );
}

#[test]
fn a_fault_in_a_part_is_blamed_on_that_part_in_its_own_space() {
    let parts = [("a", &field("1 / $P[0]", 2.0)), ("b", &Field::scalar(3.0))];
    let product = Field::compose("the product", "a * b", &parts);
    let moved = product.placed(Affine3A::from_translation(Vec3::X)).component(1);
    let fault = moved.at(&Point::at(vec3(1.0, 5.0, 0.0))).unwrap_err();
    assert_eq!((&*fault.label, fault.position), ("`test`", Some(vec3(0.0, 5.0, 0.0))));
    let overflow = product.at(&Point::at(Vec3::splat(5e-39))).unwrap_err();
    assert_eq!((&*overflow.label, overflow.time), ("the product", Some(2.0)));
}

#[test]
fn a_row_reads_every_input() {
    let row = Row {
        position: [&[1.0], &[2.0], &[3.0]],
        velocity: [&[10.0], &[20.0], &[30.0]],
        air: [&[100.0], &[2000.0], &[3000.0], &[2000.0]],
        ..Row::default()
    };
    let mut results = [[0.0]; 3];
    let sum = field("$P + $V + $density - $temperature + $fuel - $flame", 0.0);
    sum.evaluate_row(&row, results.each_mut().map(|result| &mut result[..])).unwrap();
    assert_eq!(results, [[-889.0], [-878.0], [-867.0]]);
}

#[test]
fn a_component_drops_the_work_of_the_others() {
    let field = field("[$density, $time, $V[0]]", 4.0);
    assert!(!field.component(0).reads(PointInput::Velocity));
    assert_eq!(field.component(1).constant(), Some(Vec3::splat(4.0)));
}

#[test]
fn fields_are_equal_when_they_compute_the_same() {
    assert_eq!(field("2 * $P", 0.0), field("2 * $P", 1.0));
    assert_ne!(field("$time * $P", 0.0), field("$time * $P", 1.0));
}

#[test]
fn neighbouring_seeds_give_different_noise() {
    let at = |seed| Field::noise(3.0, 0.4, seed).at(&Point::at(Vec3::splat(0.1))).unwrap();
    assert_eq!(at(7), at(7));
    assert!(at(0) != at(1) && at(u32::MAX) != at(u32::MAX - 1) && at(0) != at(1 << 16));
}

#[cfg(feature = "gpu")]
#[test]
fn wgsl_keeps_its_text_from_step_to_step_and_passes_what_changes_in_the_buffer() {
    let [early, late] = [0.0, 2.0].map(|time| {
        let gust = field("$time > 1 ? $P[0] * ($time + 1) : 0.5", time);
        let parts = [("gust", &gust), ("gain", &Field::scalar(2.0))];
        Field::compose("", "gust * gain", &parts).wgsl("gust", 5)
    });
    assert_eq!(early.source, late.source);
    assert!(late.source.contains("expr_constant(7u)") && !late.source.contains("(4u)"));
    assert_eq!((early.constants, late.constants), (vec![1.0, 0.0, 2.0], vec![3.0, 1.0, 2.0]));
}

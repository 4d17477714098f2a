//! What expressions mean.

use glam::{Vec3, vec3};

use super::{Reference, agrees, compile, field, in_lanes, reference_rows, scattered, value};
use crate::expr::{Expression, Point, PointInput, Scope, Type, library};
use crate::simd;

#[test]
fn every_reference_value_from_seexpr_is_reproduced_by_both_evaluators() {
    assert_eq!(reference_rows().count(), 160);
    for Reference { text, position, time, expected } in reference_rows() {
        let field = field(text, time);
        let mut found = vec![field.at(&Point::at(position)).unwrap()];
        found.push(field.program().evaluate(&Point::at(position)));
        found.extend(
            simd::levels().into_iter().map(|level| in_lanes(&field, level, &[position])[0]),
        );
        assert!(
            found.iter().all(|&v| agrees(v, expected, 1e-5)),
            "{text}: {found:?}, not {expected}"
        );
    }
}

#[test]
fn the_defects_of_seexpr_are_not_copied() {
    let position = vec3(0.5, -2.0, 3.0);
    for (text, expected) in [
        ("$P[0] > 0 ? 7 : $P", Vec3::splat(7.0)),
        ("length(abs($P)) > 1", Vec3::ONE),
        ("if ($P[0] > 0) { $P = 2 * $P; } $P", 2.0 * position),
        ("a = 0; b = 0; if ($P[0] > 0) { a = 1; if ($P[1] > 0) { b = 1; } } [a, b, 0]", Vec3::X),
        ("angle($P, 3 * $P)", Vec3::ZERO),
        ("1 +\r\n\\t2", Vec3::splat(3.0)),
    ] {
        assert_eq!(value(text, position), expected, "{text}");
    }
}

#[test]
fn corner_cases_follow_the_reference() {
    let position = vec3(0.0, -2.0, 3.0);
    for (text, expected) in [
        ("dist($P, [4, 1, 3])", Vec3::splat(5.0)),
        ("up($P, [0, -3, 0])", -position),
        ("up($P, [0, 3, 0]) + up($P, 0)", 2.0 * position),
        ("[gaussstep($P[0], 0, 1) * 256, curve($P[1]), cycle(3, 5, 2)]", vec3(1.0, 0.0, 5.0)),
        ("[wchoose(0.5, 7, 0, 8, 0), wchoose(0, 7, 0, 8, 1), pick(1, 4, 2)]", vec3(7.0, 8.0, 4.0)),
        ("[pick(1, 4, 5, 0, 0, 9), voronoi($P, 6), $P[1] ^ $P[2]]", vec3(4.0, 0.0, -8.0)),
        ("curve($P[0], 0, 1, 1, 0, 5, 1, 1, 9, 1)", Vec3::splat(5.0)),
        ("$P[0] > 0 ? log($P[0]) : 4", Vec3::splat(4.0)),
        ("hash($P[0]) == hash(-$P[0])", Vec3::ONE),
    ] {
        assert!(agrees(value(text, position), expected, 1e-6), "{text}: {}", value(text, position));
    }
}

#[test]
fn pick_draws_in_proportion_to_its_weights() {
    let points = scattered(8000, 100.0);
    let drawn = in_lanes(&field("pick($P[0], 3, 6, 2, 0, 5)", 0.0), simd::level(), &points);
    for (integer, weight) in [(3.0, 2.0), (4.0, 0.0), (5.0, 5.0), (6.0, 1.0)] {
        let count = drawn.iter().filter(|value| value.x == integer).count() as f32;
        // Four standard deviations of a count.
        assert!((count - 1000.0 * weight).abs() <= 4.0 * (1000.0_f32 * weight).sqrt(), "{integer}");
    }
}

#[test]
fn an_expression_knows_its_type_and_what_it_reads() {
    let scope = Scope::new(&PointInput::OF_AIR)
        .with_variable("gust", Type::Scalar, Vec3::X * 2.0)
        .with_variable("idle", Type::Vector, Vec3::ONE);
    let expression = Expression::compile("unused = $V; $P * $gust * $frame", &scope, "").unwrap();
    assert_eq!(expression.value_type(), Type::Vector);
    assert!(expression.reads(PointInput::Position) && !expression.reads(PointInput::Velocity));
    assert!(expression.is_animated() && !compile("$density").unwrap().is_animated());
    assert_eq!(expression.variables(), ["gust"]);
    assert_eq!(expression.bind(0.0, 3.0).at(&Point::at(Vec3::ONE)), Ok(Vec3::splat(6.0)));
    assert_eq!(compile("a = 1; if (0) { a = $P; } a").unwrap().value_type(), Type::Vector);
}

#[test]
fn long_flat_chains_are_not_nesting() {
    assert_eq!(value(&format!("0{}", "+$P".repeat(5000)), Vec3::ONE), Vec3::splat(5000.0));
    assert_eq!(value(&format!("{}7", "$P<0?1:".repeat(1000)), Vec3::ONE), Vec3::splat(7.0));
    let branches = "if ($P < 0) { a = 1; } else ".repeat(500);
    assert_eq!(value(&format!("{branches} {{ a = 7; }} a"), Vec3::ONE), Vec3::splat(7.0));
}

#[test]
fn every_function_can_be_called_and_is_documented() {
    let manual = include_str!("../../../docs/expressions.md");
    for name in library::public_names() {
        let calls = (1..8).map(|count| format!("{name}($P{})", ", 1".repeat(count - 1)));
        assert!(calls.filter(|call| compile(call).is_ok()).count() > 0, "{name}");
        let mut words = manual.split(|c: char| !c.is_ascii_alphanumeric());
        assert!(words.any(|word| word == name), "`{name}` is not in the manual");
    }
}

//! The forces against their closed forms.

use std::f32::consts::FRAC_PI_2;

use glam::{Affine3A, Quat, Vec3, vec3};

use super::{acceleration, in_world};
use crate::expr::{Expression, Field, Point, PointInput, Scope};
use crate::scene::physics::{Force, ForceKind};

fn force(kind: ForceKind) -> Force {
    Force {
        kind,
        to_world: Affine3A::IDENTITY,
        multiplier: Field::scalar(1.0),
        on_air: Field::scalar(1.0),
        on_particles: None,
        collider_shadow: None,
        smoke_shadow: None,
    }
}

fn expression(text: &str) -> Field {
    Expression::compile(text, &Scope::new(&PointInput::OF_AIR), "`gust`").unwrap().bind(0.0, 0.0)
}

fn turbulence(seed: u32, time: f32) -> Field {
    let [strength, size, speed] = [3.0, 0.25, 2.0].map(Field::scalar);
    acceleration(&force(ForceKind::Turbulence { strength, size, speed, seed, time }), 0.1)
}

/// Twice the size, with its own x along the world's y, and its origin at (5, 0, 0).
fn placement() -> Affine3A {
    let turn = Quat::from_rotation_z(FRAC_PI_2);
    Affine3A::from_scale_rotation_translation(Vec3::splat(2.0), turn, Vec3::X * 5.0)
}

#[track_caller]
fn assert_near(found: Vec3, expected: Vec3) {
    assert!(
        found.distance(expected) <= 1e-5 * expected.length().max(1.0),
        "{found}, not {expected}"
    );
}

#[test]
fn a_field_moves_turns_and_stretches_with_its_force_but_keeps_its_strength() {
    let kind = ForceKind::Field { acceleration: expression("[$P[0], 0, 0]") };
    let force = Force { to_world: placement(), multiplier: Field::scalar(10.0), ..force(kind) };
    let point = Point::at(vec3(5.0, 6.0, 0.0));
    assert_near(acceleration(&force, 0.1).at(&point).unwrap(), Vec3::Y * 30.0);
    assert_near(in_world(&expression("$P"), placement()).at(&point).unwrap(), Vec3::X * 3.0);
}

#[test]
fn drag_opposes_the_air_however_its_force_is_placed() {
    let kind = ForceKind::Field { acceleration: expression("-$V") };
    let drag = acceleration(&Force { to_world: placement(), ..force(kind) }, 0.1);
    let velocity = vec3(1.0, 2.0, 3.0);
    assert_near(drag.at(&Point { velocity, ..Point::default() }).unwrap(), -velocity);
}

#[test]
fn wind_closes_the_gap_exponentially_at_any_rate() {
    let (target, velocity) = (Vec3::X * 4.0, Vec3::Y);
    let pull = |rate: f32, dt| {
        let kind =
            ForceKind::Wind { velocity: Field::uniform(target), rate: Field::scalar(rate / 2.0) };
        let wind = Force { multiplier: Field::scalar(2.0), ..force(kind) };
        acceleration(&wind, dt).at(&Point { velocity, ..Point::default() }).unwrap()
    };
    for rate in [0.0, 1e-4, 0.19, 0.21, 5.0, 1e9] {
        let closed_share = -(-rate * 0.1_f32).exp_m1();
        assert_near(pull(rate, 0.1), (target - velocity) * closed_share / 0.1);
    }
    assert_near(pull(5.0, 0.0), (target - velocity) * 5.0);
}

#[test]
fn a_vortex_turns_right_handed_and_peaks_at_its_radius() {
    let kind = ForceKind::Vortex { strength: Field::scalar(5.0), radius: Field::scalar(0.2) };
    let vortex = acceleration(&force(kind), 0.1);
    for (distance, pull) in [(0.0, 0.0), (0.1, 4.0), (0.2, 5.0), (0.4, 4.0)] {
        assert_near(vortex.at(&Point::at(vec3(distance, 7.0, 0.0))).unwrap(), Vec3::NEG_Z * pull);
        assert_near(vortex.at(&Point::at(Vec3::Z * distance)).unwrap(), Vec3::X * pull);
    }
}

#[test]
fn turbulence_has_its_strength_and_follows_its_seed_and_the_time() {
    let points = || (0..2000).map(|index| Point::at(vec3(0.731, 0.377, 0.119) * index as f32));
    let mean_product = |a: &Field, b: &Field| {
        points().map(|point| a.at(&point).unwrap().dot(b.at(&point).unwrap())).sum::<f32>() / 2000.0
    };
    let field = turbulence(1, 0.15);
    assert!((mean_product(&field, &field).sqrt() / 3.0 - 1.0).abs() < 0.1);
    assert!(mean_product(&field, &turbulence(1, 0.16)) > 8.0, "it changes smoothly");
    assert!(mean_product(&field, &turbulence(1, 1.15)).abs() < 0.5, "it is new after a while");
    assert!(mean_product(&field, &turbulence(2, 0.15)).abs() < 0.5, "each seed is its own");
}

#[test]
fn a_nan_in_a_force_names_the_expression_that_made_it() {
    let kind =
        ForceKind::Vortex { strength: expression("sqrt($P[1])"), radius: Field::scalar(1.0) };
    let fault = acceleration(&force(kind), 0.1).at(&Point::at(Vec3::NEG_Y)).unwrap_err();
    assert_eq!(fault.label, "`gust`");
}

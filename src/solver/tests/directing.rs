//! Colliders, blasts and forces.

use super::*;

/// Smoke is blown hard at a wall that cuts the box in two, with `normal` pointing away from it.
fn assert_no_smoke_crosses(collider: &str, normal: Vec3) {
    for solver in [
        "advection = 'semi-lagrangian'",
        "advection = 'maccormack', interpolation = 'linear'",
        "advection = 'reflection', conserve = true",
        "velocity = '[0.7, 3, -0.4]'",
    ] {
        let mut trial = Trial::in_unit_box(&format!(
            "domain.resolution = 20
             solver = {{ steps_per_frame = 1, {solver} }}
             emitter = [{{ shape.sphere = {{ center = [0.5, 0.2, 0.5], radius = 0.12 }}, velocity = [0, 4, 0] }}]
             [[collider]]
             {collider}"
        ))
        .after(12);
        let height = |at: Vec3| (at - 0.5).dot(normal);
        assert!(
            trial.smoke_where(|at| (-0.1..0.0).contains(&height(at))) > 3.0,
            "smoke reaches the wall"
        );
        assert_eq!(trial.smoke_where(|at| height(at) > 0.0), 0.0, "{solver}");
    }
}

#[test]
fn no_smoke_crosses_a_plate_a_quarter_of_a_cell_thick() {
    let plate = "shape.box = { center = [0.5, 0.5, 0.5], size = [4, 0.0125, 4] }";
    assert_no_smoke_crosses(plate, Vec3::Y);
    let tilt = glam::Quat::from_rotation_z(0.6) * glam::Quat::from_rotation_x(0.4);
    let degrees = [0.4f32, 0.0, 0.6].map(f32::to_degrees);
    assert_no_smoke_crosses(&format!("{plate}\nrotate = {degrees:?}"), tilt * Vec3::Y);
}

#[test]
fn no_smoke_crosses_an_open_mesh() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("sheet.obj");
    std::fs::write(&path, "v -1 0.05 -1\nv 2 0.95 -1\nv 2 0.95 2\nv -1 0.05 2\nf 1 2 3 4\n")
        .unwrap();
    assert_no_smoke_crosses(
        &format!("shape.mesh.file = '{}'", path.display()),
        Vec3::new(-0.3, 1.0, 0.0).normalize(),
    );
}

#[test]
fn a_moving_collider_pushes_air_and_holds_no_smoke() {
    for open in ["[]", "['-x', '+x']"] {
        let mut trial = Trial::in_unit_box(&format!(
            "domain.resolution = 24
             domain.open = {open}
             initial.density = '1'
             collider = [{{ shape.sphere = {{ center = [0.3, 0.5, 0.5], radius = 0.15 }}, translate = '[0.8 * $time, 0, 0]' }}]"
        ))
        .after(6);
        assert_eq!(trial.smoke_where(|at| at.distance(Vec3::splat(0.5)) < 0.15), 0.0);
        assert!(trial.smoke_where(|at| at.x > 0.7) > 3000.0, "the smoke ahead is kept");
        let ahead = trial
            .velocity()
            .into_iter()
            .find(|cell| cell.0.distance(Vec3::new(0.69, 0.52, 0.52)) < 0.02);
        // Potential flow there, 0.19 m from the centre, is U·(R / r)³: about half of U.
        assert!((0.3..0.8).contains(&ahead.unwrap().1.x), "{ahead:?}");
    }
}

#[test]
fn a_hollow_collider_seals_a_pocket_that_still_converges() {
    let walls = (0..6).map(|wall| {
        let (mut center, mut size) = ([0.5; 3], [0.52; 3]);
        (center[wall / 2], size[wall / 2]) = (0.25 + 0.5 * (wall % 2) as f32, 0.02);
        format!("[[collider]]\nshape.box = {{ center = {center:?}, size = {size:?} }}\n")
    });
    let mut trial = Trial::in_unit_box(&format!(
        "domain.resolution = 26
         emitter = [{{ shape.sphere = {{ center = [0.5, 0.45, 0.5], radius = 0.1 }}, expansion = 4 }}]
         {}",
        walls.collect::<String>()
    ))
    .after(12);
    assert!(trial.simulation.statistics().max_divergence <= 1e-4);
    assert!(trial.measures().smoke_m3 > 0.005);
    assert_eq!(trial.smoke_where(|at| (at - 0.5).abs().max_element() > 0.25), 0.0);
}

#[test]
fn a_blast_sends_its_volume_outward() {
    let mut trial = Trial::in_unit_box(
        "domain.resolution = 32
         emitter = [{ shape.box = { center = [0.5, 0.5, 0.5], size = [0.25, 0.25, 0.25] }, temperature = 0, expansion = 5 }]",
    )
    .after(1);
    let divergence = trial.values(Quantity::Divergence);
    assert_within(
        0.01,
        f64::from(divergence.iter().sum::<f32>()) / 32f64.powi(3),
        5.0 * 0.25f64.powi(3),
    );
}

#[test]
fn wind_brings_the_air_to_its_velocity_at_its_rate() {
    let mut trial = Trial::in_unit_box(
        "domain.resolution = 8\nforce.wind = [{ velocity = [2, 0, 0], rate = 1.5 }]",
    )
    .after(24);
    assert_within(1e-3, trial.top_speed().into(), 2.0 * (1.0 - (-1.5f64).exp()));
}

#[test]
fn the_nearer_obstacle_upstream_shadows_a_force() {
    let trial = Trial::in_unit_box(
        "domain.resolution = 20
         initial.density = '$P[0] > 0.5 && $P[0] < 0.55 && $P[2] < 0.5'
         collider = [{ shape.box = { center = [0.3, 0.25, 0.5], size = [0.08, 0.48, 2] } }]
         [[force.field]]
         expression = '[2, 0, 0]'
         shadow.collider = { distance = 0.5, effect = 1 }
         shadow.smoke = { distance = 0.2, effect = 0.25 }",
    );
    let forces = trial.vectors(trial.simulation.forces_at(0.0).unwrap());
    for (at, expected) in [
        ([0.125, 0.225, 0.725], 2.0),
        ([0.625, 0.225, 0.725], 0.0),
        ([0.925, 0.225, 0.725], 2.0),
        ([0.625, 0.775, 0.725], 2.0),
        ([0.625, 0.225, 0.225], 1.5),
        ([0.775, 0.225, 0.225], 0.0),
    ] {
        let found = forces.iter().find(|cell| cell.0.distance(at.into()) < 0.01).unwrap();
        assert_eq!(found.1, Vec3::X * expected, "at {at:?}");
    }
}

#[test]
fn a_long_sealed_duct_converges_while_a_plate_squeezes_it() {
    let trial = Trial::new(fixtures::SQUEEZED_DUCT).after(3);
    assert!(trial.simulation.statistics().max_divergence <= 2e-5);
}

#[test]
fn a_stiff_wind_does_not_overshoot_at_any_weight() {
    let wind = "force.wind = [{ velocity = [2, 0, 0], rate = 1000, applies_to = { air = 5 } }]";
    let mut trial = Trial::in_unit_box(&format!("domain.resolution = 8\n{wind}")).after(5);
    assert_within(1e-4, trial.top_speed().into(), 2.0);
}

#[test]
fn a_state_of_version_1_resumes_with_the_wind_that_had_risen_by_then() {
    let mut trial = Trial::in_unit_box(
        "domain.resolution = 8
         force.wind = [{ velocity = [1, 0, 0], rate = 2 }]",
    )
    .after(3);
    let mut state = trial.simulation.state().unwrap();
    state.fields.retain(|(name, _)| name != "outside");
    state.clock = Clock::after_frames(3, trial.scene.animation());
    let mut resumed = Simulation::resume(&trial.scene, BackendKind::Cpu, state).unwrap();
    let (_, outside) = resumed.state().unwrap().fields.pop().unwrap();
    let fastest = outside.into_iter().fold(0.0, f32::max);
    assert_within(1e-4, fastest.into(), 1.0 - f64::exp(-2.0 * 3.0 / 24.0));
}

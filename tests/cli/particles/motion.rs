//! Births and motion, against known answers.

use glam::Vec3;

use super::{assert_near, simulated};

/// One second, in one frame, of one system with these keys.
fn second(tables: &str, keys: &str) -> String {
    format!("animation = {{ frames = 1, fps = 1 }}\n{tables}\n[[particles]]\nname = 'p'\n{keys}")
}

const BODY: &str = "motion = 'inertial'\npoints = [[0, 1, 0]]\nsubsteps = 1000\n";

#[test]
fn a_tracer_in_a_rotation_keeps_its_radius_and_converges_at_third_order() {
    // The rate grows with time, so each stage must be at its own time. The angle is t + t².
    let flow = "solver.velocity = '[-$P[1], $P[0], 0] * (1 + 2 * $time)'";
    let [coarse, fine] = [16, 32].map(|steps| {
        simulated(&second(flow, &format!("points = [[1, 0, 0]]\nsubsteps = {steps}")), "")[0]
            .position
    });
    let exact = Vec3::new(2_f32.cos(), 2_f32.sin(), 0.0);
    let order = (coarse.distance(exact) / fine.distance(exact)).log2();
    assert!((2.8..3.2).contains(&order), "{order}");
    assert!((fine.length() - 1.0).abs() < 1e-4, "{fine}");
}

#[test]
fn a_tracer_follows_solved_air_and_leaves_by_an_open_side() {
    let tunnel =
        "domain = { min = [0, 0, 0], max = [2, 1, 1], resolution = 8, open = ['-x', '+x'] }
        initial.velocity = [0.5, 0, 0]
        solver.advection = 'semi-lagrangian'";
    let left = simulated(&second(tunnel, "points = [[0.7, 0.3, 0.6], [1.8, 0.5, 0.5]]"), "");
    assert_eq!(left.len(), 1);
    assert_near(left[0].position, [1.2, 0.3, 0.6], 0.02);
}

#[test]
fn the_velocity_is_updated_before_the_position() {
    let fallen = simulated(&second("", BODY), "--set particles.p.substeps=4")[0];
    // ½·g·t²·(1 + 1/n); the other order would give 1 − 1/n.
    assert_near(fallen.position, [0.0, 1.0 - 0.5 * 9.81 * 1.25, 0.0], 1e-5);
}

#[test]
fn drag_tends_to_the_terminal_speed_in_the_wind_at_any_step() {
    let scene = second("solver.velocity = [3, 0, 0]", &format!("{BODY}mass = 2\ndrag = 200"));
    let settled = simulated(&scene, "--set particles.p.substeps=1")[0];
    assert_near(settled.velocity, [3.0, -0.0981, 0.0], 1e-5);
}

#[test]
fn forces_act_by_their_weight_and_not_in_a_shadow() {
    let speed = |more: &str| {
        let force = format!("[[force.field]]\nexpression = [2, 0, 0]\n{more}");
        simulated(&second(&force, &format!("{BODY}gravity = 0")), "")[0].velocity
    };
    assert_near(speed(""), [2.0, 0.0, 0.0], 1e-3);
    assert_near(speed("applies_to.p = 0.25"), [0.5, 0.0, 0.0], 1e-3);
    assert_near(speed("applies_to.air = 1"), [0.0; 3], 0.0);
    let wall =
        "shadow.collider.distance = 2\n[[collider]]\nshape.box = { center = [-1, 1, 0], size = 1 }";
    assert_near(speed(wall), [0.0; 3], 0.0);
}

#[test]
fn a_bounce_keeps_its_share_of_the_speed_however_thin_the_wall() {
    let thrown = format!("{BODY}gravity = 0\nvelocity = [1, -10, 0]\nbounce = 0.4\nfriction = 0");
    let plate = "[[collider]]\nshape.box = { center = [0, -0.0005, 0], size = [9, 0.001, 9] }";
    for floor in ["ground.height = 0", plate] {
        let after = simulated(&second(floor, &thrown), "--set particles.p.substeps=1")[0];
        assert_near(after.velocity, [1.0, 4.0, 0.0], 1e-4);
        assert_near(after.position, [1.0, 3.6, 0.0], 1e-3);
    }
}

#[test]
fn a_moving_collider_bats_a_particle_away() {
    let bat = "[[collider]]\nshape.box = { center = '[2 * $time - 1, 1, 0]', size = 1 }";
    let hit =
        simulated(&second(bat, &format!("{BODY}gravity = 0")), "--set particles.p.substeps=10");
    assert_near(hit[0].velocity, [3.0, 0.0, 0.0], 1e-3);
}

#[test]
fn a_law_reads_the_particle_and_is_held_to_its_limits() {
    let keys = "motion = 'inertial'\ngravity = 0\npoints = [[0, 0, 0], [4, 0, 0]]\nflavors = 2
        mass = '1 + 2 * $id'\nlaw = '[($center - $P)[0], $mass + $age, 5 * $flavor]'";
    let free = simulated(&second("", keys), "");
    assert_near(free[0].velocity, [3.0, 2.0, 0.0], 1e-5);
    assert_near(free[1].velocity, [-1.0, 4.0, 5.0], 1e-5);
    for limit in ["max_speed", "max_acceleration"] {
        let held = simulated(&second("", keys), &format!("--set particles.p.{limit}=0.5"));
        assert!((held[1].velocity.length() - 0.5).abs() < 1e-6);
    }
}

#[test]
fn attraction_within_a_radius_equals_the_sum_over_all_pairs() {
    let matrix = [[1.0, -2.0], [3.0, 0.5]];
    let cloud = "motion = 'inertial'\ngravity = 0\ncount = 700\nflavors = 2\nshape.box.size = 2\n";
    let still = simulated(&second("", cloud), "");
    let rule = format!("{cloud}attraction = {{ matrix = {matrix:?}, radius = 0.2 }}");
    let pulled = simulated(&second("", &rule), "");
    assert!(pulled.iter().filter(|one| one.velocity != Vec3::ZERO).count() > 500);
    for (own, pulled) in still.iter().zip(pulled) {
        let pulls = still.iter().map(|other| {
            let offset = other.position - own.position;
            let strength = matrix[own.flavor as usize][other.flavor as usize];
            offset.normalize_or_zero() * strength * (1.0 - offset.length() / 0.2).max(0.0)
        });
        assert_near(pulled.velocity, pulls.sum::<Vec3>().into(), 1e-4);
    }
}

#[test]
fn a_rate_bears_evenly_in_its_shape_and_the_old_die() {
    let alive = simulated(
        &second("", "shape.sphere.radius = 2\nrate = 4000\nlifetime = 0.4999\nsubsteps = 7"),
        "",
    );
    assert!(alive.len().abs_diff(2000) <= 1, "{}", alive.len());
    assert!(alive.windows(2).all(|pair| (pair[0].age - pair[1].age - 2.5e-4).abs() < 1e-6));
    assert!(alive.iter().all(|one| one.position.length() <= 2.0));
    let in_core = alive.iter().filter(|one| one.position.length() < 1.0).count();
    assert!(in_core.abs_diff(250) < 50, "{in_core}");
}

#[test]
fn the_figure_eight_closes_after_one_period() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/scenes/figure-eight.toml");
    let scene = std::fs::read_to_string(path).unwrap();
    let start = [[0.970_004_4, -0.243_087_53, 0.0], [-0.970_004_4, 0.243_087_53, 0.0], [0.0; 3]];
    let (whole, third) = (simulated(&scene, ""), simulated(&scene, "--set animation.frames=32"));
    for body in 0..3 {
        assert_near(whole[body].position, start[body], 3e-3);
        // A third of the way round, each is where another began.
        assert!(third[body].position.distance(start[body].into()) > 0.9);
    }
}

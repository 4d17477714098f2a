//! Smoke carried by flows that are given.

use super::*;

/// The L1 error of a bump that is carried a quarter of a metre, a quarter of a cell a step.
fn bump_error(cells: u32, advection: &str, interpolation: &str) -> f32 {
    let thickness = 1.0 / f64::from(cells);
    let mut trial = Trial::new(&format!(
        "domain = {{ min = [0, 0, 0], max = [1, {thickness}, {thickness}], resolution = {cells}, open = ['-x', '+x'] }}
         animation.fps = 1
         initial.density = 'exp(-pow(($P[0] - 0.35) / 0.08, 2))'
         [solver]
         velocity = '[0.25, 0, 0]'
         steps_per_frame = {cells}
         advection = '{advection}'
         interpolation = '{interpolation}'"
    ))
    .after(1);
    let error =
        |(at, density): (Vec3, f32)| (density - (-((at.x - 0.6) / 0.08).powi(2)).exp()).abs();
    trial.density().into_iter().map(error).sum::<f32>() / cells as f32
}

#[test]
fn a_smooth_bump_converges_at_first_order_for_linear_and_second_for_cubic() {
    for (advection, interpolation, orders) in [
        ("semi-lagrangian", "linear", 0.8..1.2),
        ("semi-lagrangian", "cubic", 1.7..2.5),
        ("maccormack", "linear", 1.6..2.5),
        ("maccormack", "cubic", 1.6..2.5),
    ] {
        let errors = [128, 256, 512].map(|cells| bump_error(cells, advection, interpolation));
        let order = (errors[0] / errors[2]).log2() / 2.0;
        println!("{advection}, {interpolation}: L1 errors {errors:?}, order {order:.2}");
        assert!(orders.contains(&order), "{advection}, {interpolation}: order {order}");
    }
}

#[test]
fn a_slotted_sphere_comes_back_after_one_turn_and_cubic_loses_less() {
    let [linear, cubic] = ["linear", "cubic"].map(|interpolation| {
        let mut trial = Trial::new(&format!(
            "domain = {{ min = [-1, -1, -0.35], max = [1, 1, 0.35], resolution = 80 }}
             initial.density = 'length($P - [0, 0.5, 0]) < 0.3 && (abs($P[0]) > 0.07 || $P[1] > 0.6)'
             animation.fps = 60
             [solver]
             velocity = '[-$P[1], $P[0], 0] * 6.2831853'
             steps_per_frame = 1
             interpolation = '{interpolation}'"
        ));
        let (start, first) = (trial.density(), trial.measures());
        let mut trial = trial.after(60);
        let last = trial.measures();
        // An Euler trace would spiral in by 28%, or 0.14 m. The midpoint rule lags by 0.006 m.
        let drift = glam::DVec3::from(last.centroid_m).distance(first.centroid_m.into());
        assert!(drift < 0.02, "{interpolation} drifts {drift} m");
        assert!(last.density_range[0] >= 0.0 && last.density_range[1] <= 1.0);
        let loss: f32 = start.iter().zip(trial.density()).map(|(then, now)| (then.1 - now.1).abs()).sum();
        (loss, last.sharpness)
    });
    assert!(cubic.0 < 0.7 * linear.0 && cubic.1 > linear.1, "{cubic:?} against {linear:?}");
}

#[test]
fn fading_is_per_second_whatever_the_steps() {
    for steps in [1, 7] {
        let mut trial = Trial::in_unit_box(&format!(
            "domain.resolution = 4
             initial = {{ density = '1', temperature = '2' }}
             solver = {{ dissipation = 0.5, cooling = 2, buoyancy = 0, steps_per_frame = {steps} }}"
        ))
        .after(24);
        assert_within(1e-4, trial.measures().smoke_m3, (-0.5f64).exp());
        let temperature = trial.values(Quantity::Scalar(Channel::Temperature))[0];
        assert_within(1e-4, temperature.into(), 2.0 * (-2.0f64).exp());
    }
}

#[test]
fn clean_air_comes_in_at_an_open_side() {
    let mut trial = Trial::in_unit_box(
        "domain.resolution = 16\ninitial.density = '1'\nsolver.velocity = '[0.5, 0, 0]'",
    )
    .after(24);
    assert_within(0.03, trial.measures().smoke_m3, 0.5);
    assert!(trial.smoke_where(|at| at.x < 0.2) < 1.0);
}

#[test]
fn an_emitter_fills_its_volume_even_if_smaller_than_a_cell() {
    for (radius, tolerance) in [(0.25, 0.03), (0.01, 1e-3)] {
        let mut trial = Trial::in_unit_box(&format!(
            "domain.resolution = 20
             [[emitter]]
             shape.sphere = {{ center = [0.5, 0.5, 0.5], radius = {radius} }}
             temperature = 0"
        ))
        .after(2);
        assert_within(
            tolerance,
            trial.measures().smoke_m3,
            4.0 / 3.0 * std::f64::consts::PI * f64::powi(radius, 3),
        );
    }
}

#[test]
fn a_rate_adds_smoke_only_while_the_emitter_is_on() {
    let mut trial = Trial::in_unit_box(
        "domain.resolution = 10
         [[emitter]]
         shape.box = { center = [0.5, 0.5, 0.5], size = [0.4, 0.4, 0.4] }
         density = 0
         temperature = 0
         density_rate = 3
         start = 0.11
         end = 0.32",
    )
    .after(12);
    assert_within(1e-4, trial.measures().smoke_m3, 0.064 * 3.0 * 0.21);
}

#[test]
fn a_fast_emitter_leaves_a_trail_without_gaps() {
    let mut trial = Trial::in_unit_box(
        "domain.resolution = 41
         solver.steps_per_frame = 1
         [[emitter]]
         shape.sphere = { center = [0.1, 0.5, 0.5], radius = 0.04 }
         translate = '[$time * 24 * 0.8, 0, 0]'
         temperature = 0",
    )
    .after(1);
    let on_path =
        |at: Vec3| (0.1..0.9).contains(&at.x) && at.with_x(0.5).distance(Vec3::splat(0.5)) < 0.01;
    let trail: Vec<_> = trial.density().into_iter().filter(|cell| on_path(cell.0)).collect();
    assert!(trail.len() > 30 && trail.iter().all(|cell| cell.1 > 0.99), "{trail:?}");
}

#[test]
fn colours_mix_by_amount() {
    let emitter = |color: &str, rate: u32| {
        format!(
            "[[emitter]]\nshape.box = {{ center = [0.5, 0.5, 0.5], size = [0.5, 0.5, 0.5] }}
             density = 0\ntemperature = 0\ndensity_rate = {rate}\ncolor = {color}\n"
        )
    };
    let text =
        format!("domain.resolution = 8\n{}{}", emitter("[1, 0, 0]", 3), emitter("[0, 0, 1]", 1));
    let frame = Trial::in_unit_box(&text).after(3).simulation.frame(&Default::default()).unwrap();
    assert!(
        frame.color.unwrap().get(IVec3::splat(4)).abs_diff_eq(Vec3::new(0.75, 0.0, 0.25), 1e-5)
    );
}

#[test]
fn a_small_box_off_the_grid_emits_its_volume() {
    for center in [0.5, 0.513, 0.53] {
        let mut trial = Trial::in_unit_box(&format!(
            "domain.resolution = 10
             [[emitter]]
             shape.box = {{ center = [{center}, {center}, {center}], size = [0.3, 0.3, 0.3] }}
             temperature = 0"
        ))
        .after(1);
        // At worst, each of the 72 eighths along its edges counts a quarter too much: 18 in 216.
        assert_within(0.09, trial.measures().smoke_m3, 0.027);
    }
}

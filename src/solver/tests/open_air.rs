//! Air without a box.

use super::*;
use crate::grid::block::Place;

const BALL: &str = "emitter = [{ shape.sphere = { center = [0.01, 0.2, 0.005], radius = 0.1 } }]\n";

fn plume(domain: &str) -> Trial {
    Trial::new(&format!("domain = {{ {domain} }}\nsolver.advection = 'maccormack'\n{BALL}"))
}

#[test]
fn a_wider_margin_comes_nearer_to_a_large_open_box() {
    let measure = |domain: &str| {
        let found = plume(&format!("cell_size = 0.025, {domain}")).after(30).measures();
        [found.smoke_m3, found.centroid_m[1], found.kinetic_energy]
    };
    let large = measure("min = [-1.6, 0, -1.6], max = [1.6, 2.8, 1.6]");
    let errors = [1, 16, 40].map(|margin| {
        let found = measure(&format!("floor = 0, margin = {margin}"));
        (0..3).map(|nth| (found[nth] / large[nth] - 1.0).abs()).fold(0.0, f64::max)
    });
    assert!(
        errors[0] < 0.1 && errors[2] < 0.005 && errors.is_sorted_by(|one, next| one > next),
        "{errors:?}"
    );
}

#[test]
fn threads_and_resuming_after_any_step_change_no_bit() {
    let text = "edition = 2
        domain = { cell_size = 0.04, floor = -0.3 }
        detail.scale = 2
        solver = { dissipation = 6, cooling = 6, viscosity = 1e-4 }
        force.wind = [{ velocity = '[2 + sin(9 * $time), 0, $P[1]]', rate = 4, shadow.collider = {} }]
        collider = [{ shape.sphere.radius = 0.12, translate = '[0.5 - $time, 0.2, 0]' }]
        [[emitter]]
        shape.sphere.radius = 0.12
        translate = '[-3 * $time, 0, 0]'
        velocity = [1, 1, 0]
        color = [1, 0.5, 0]
        fuel = 0.5
        start = 0.06
        [[particles]]
        name = 'sparks'
        motion = 'inertial'
        points = [[0, 0, 0], [0, 1, 0]]
        velocities = [[0, 2, 14], [-9, 0, 0]]
        trail = { density = 0.3 }";
    let steps = 16;
    let run = |threads: usize, resumes: bool| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| {
            let (Trial { scene, mut simulation }, mut has_freed) = (Trial::new(text), false);
            for _ in 0..steps {
                let before = simulation.tiling().places.clone();
                simulation.step().unwrap();
                has_freed |= before.iter().any(|&place| !simulation.tiling().contains(place));
                if resumes {
                    simulation =
                        Simulation::resume(&scene, BackendKind::Cpu, simulation.state().unwrap())
                            .unwrap();
                }
            }
            assert!(has_freed && simulation.measures().unwrap().flame_m3 > Some(0.0));
            let bits = |(name, values): (String, Vec<f32>)| {
                (name, Vec::from_iter(values.iter().map(|it| it.to_bits())))
            };
            Vec::from_iter(simulation.state().unwrap().fields.into_iter().map(bits))
        })
    };
    let plain = run(1, false);
    for (threads, resumes) in [(5, false), (2, true)] {
        for (found, expected) in run(threads, resumes).iter().zip(&plain) {
            assert!(found == expected, "{} differs on {threads} threads", found.0);
        }
    }
}

#[test]
#[ignore = "a long run, which .ci/run makes"]
fn a_plume_that_dissipates_keeps_a_steady_size_and_stays_calm_for_a_minute() {
    let solver = "solver = { dissipation = 3, cooling = 3 }\ndetail.scale = 1\nanimation.fps = 12";
    let mut trial = Trial::new(&format!(
        "edition = 2\ndomain = {{ cell_size = 0.05, floor = 0 }}\n{solver}\n{BALL}"
    ));
    let (mut patches, mut speeds) = ([0; 3], [0.0f32; 3]);
    for frame in 0..60 * 12 {
        trial.simulation.advance().unwrap();
        let third = frame / (20 * 12);
        patches[third] = patches[third].max(trial.simulation.tiling().places.len());
        speeds[third] = speeds[third].max(trial.measures().top_speed.unwrap());
    }
    assert!(patches[2] as f32 <= 1.25 * patches[0] as f32, "{patches:?}");
    // Unhindered, air would gain √(2 b D) in the ball, and then b / cooling.
    let unhindered = (2.0f32 * 1.5 * 0.2).sqrt() + 1.5 / 3.0;
    assert!(speeds[2] <= 1.15 * speeds[0] && speeds[0] < unhindered, "{speeds:?}");
}

#[test]
fn all_the_air_is_freed_when_the_smoke_has_gone_and_comes_back_for_more() {
    let mut trial = Trial::new(
        "edition = 2
         solver = { dissipation = 40, cooling = 40 }
         emitter = [{ shape.sphere.radius = 0.1, end = 0.1 }, { shape.sphere.radius = 0.1, start = 1 }]",
    )
    .after(20);
    assert_eq!(trial.simulation.tiling().places, []);
    let clear = trial.measures();
    assert_eq!(
        (clear.smoke_m3, clear.density_range, clear.detail.unwrap().voxels),
        (0.0, [0.0; 2], 0)
    );
    assert!(trial.after(6).measures().smoke_m3 > 0.003);
}

#[test]
fn plumes_a_kilometre_apart_each_take_the_cells_of_one() {
    let ball =
        |x: f32| format!("{{ shape.sphere = {{ center = [{x}, 0.25, 0], radius = 0.125 }} }}");
    let run = |balls: &str| {
        let mut trial =
            Trial::new(&format!("domain.cell_size = 0.03125\nemitter = [{balls}]")).after(12);
        (trial.simulation.statistics().cell_steps, trial.measures().smoke_m3)
    };
    let (one, two) = (run(&ball(0.0)), run(&[ball(-500.0), ball(500.0)].join(",")));
    assert_eq!(two.0, 2 * one.0);
    assert_within(1e-3, two.1, 2.0 * one.1);
}

#[test]
fn a_wind_carries_a_puff_at_its_own_speed_with_no_loss() {
    // The wind comes up as 4·(1 − e^(−2t)), and so goes 4·(t − (1 − e^(−2t)) / 2).
    let mut trial = Trial::new(
        "edition = 2
         domain.cell_size = 0.03
         solver = { buoyancy = 0, disturbance = 0 }
         force.wind = [{ velocity = [-4, 0, 0], rate = 2 }]
         emitter = [{ shape.sphere.radius = 0.15, end = 0.01 }]
         particles = [{ name = 'far', points = [[0, 50, 0]], lifetime = 9 }]",
    )
    .after(1);
    let start = trial.measures().smoke_m3;
    let mut trial = trial.after(47);
    let (end, way) = (trial.measures(), -4.0 * (2.0 - (1.0 - (-4.0f64).exp()) / 2.0));
    assert_within(0.02, end.centroid_m[0], way);
    assert_within(0.02, end.detail.unwrap().centroid_m[0], way);
    assert_within(0.005, end.smoke_m3, start);
    assert_within(0.01, end.top_speed.unwrap().into(), 4.0 * (1.0 - (-4.0f64).exp()));
    assert!(!trial.simulation.tiling().contains(Place::new(IVec3::ZERO)));
    // Far from any air, a tracer feels the same wind.
    let tracer = trial.simulation.whole_frame().unwrap().particles[0][0].position;
    assert_within(0.02, tracer.x.into(), way);
}

#[test]
fn a_wall_that_is_far_from_the_air_still_shelters_it() {
    let drift = |shadow: &str| {
        let text = format!(
            "domain.cell_size = 0.03
             solver.buoyancy = 0
             force.wind = [{{ velocity = [2, 0, 0], rate = 5{shadow} }}]
             collider = [{{ shape.box = {{ center = [-4, 0, 0], size = [0.1, 1e3, 1e3] }} }}]
             emitter = [{{ shape.sphere.radius = 0.1, end = 0.01 }}]"
        );
        Trial::new(&text).after(12).measures().centroid_m[0]
    };
    let [open, sheltered] = ["", ", shadow.collider.distance = 9"].map(drift);
    assert!(open > 0.5 && sheltered.abs() < 1e-3, "{open} and {sheltered}");
}

#[test]
fn heavy_smoke_spreads_on_a_floor_or_a_vast_collider_and_none_passes() {
    let slab = "collider = [{ shape.box = { center = [0, -50.32, 0], size = [900, 100, 900] } }]";
    for ground in ["domain.floor = -0.3", slab] {
        let mut trial = Trial::new(&format!(
            "edition = 2
             domain.cell_size = 0.04
             {ground}
             detail.scale = 1
             solver = {{ buoyancy = 0, weight = 6 }}
             emitter = [{{ shape.sphere.radius = 0.15, end = 0.01 }}]"
        ))
        .after(1);
        let start = trial.measures().smoke_m3;
        let mut trial = trial.after(35);
        let end = trial.measures();
        assert_within(0.005, end.smoke_m3, start);
        assert!((-0.3..-0.15).contains(&end.centroid_m[1]), "{end:?}");
        assert_eq!(trial.smoke_where(|at| at.y < -0.32), 0.0);
    }
}

#[test]
fn a_fast_emitter_leaves_the_trail_that_it_does_in_a_box() {
    let trail = |domain: &str| {
        let text = format!(
            "domain = {{ cell_size = 0.05{domain} }}
             solver = {{ advection = 'reflection', interpolation = 'linear', buoyancy = 0.2, vorticity = 0 }}
             emitter = [{{ shape.sphere.radius = 0.2, translate = '[-40 * $time, 0, 0]', end = 0.25 }}]"
        );
        let mut trial = Trial::new(&text).after(12);
        let along = Vec::from_iter(trial.density().into_iter().filter(|cell| cell.1 > 0.0));
        let in_layer = |x: i32| {
            along
                .iter()
                .filter(|cell| (cell.0.x / 0.05).floor() as i32 == x)
                .map(|it| it.1)
                .sum::<f32>()
        };
        Vec::from_iter((-190..-5).map(in_layer))
    };
    let (open, boxed) = (trail(""), trail(", min = [-11.2, -1.2, -1.2], max = [0.8, 1.2, 1.2]"));
    for (x, (open, boxed)) in open.into_iter().zip(boxed).enumerate() {
        assert!(
            boxed > 40.0 && (open / boxed - 1.0).abs() < 0.01,
            "{open} against {boxed} in layer {x}"
        );
    }
}

#[test]
fn air_that_is_too_fast_for_its_steps_is_refused_by_name() {
    let text =
        "domain.cell_size = 0.02\nsolver.steps_per_frame = 1\ninitial.velocity = [60, 0, 0]\n";
    let failure =
        Trial::new(&format!("{text}{BALL}")).simulation.advance().unwrap_err().to_string();
    assert!(failure.contains("125 cells") && failure.contains("steps_per_frame"), "{failure}");
}

#[test]
fn an_emitter_of_fuel_alone_is_a_fire() {
    let text = "edition = 2\nemitter = [{ shape.sphere.radius = 0.2, fuel = 1 }]";
    let measures = Trial::new(text).after(3).measures();
    assert!(measures.flame_m3 > Some(0.003) && measures.smoke_m3 > 0.0, "{measures:?}");
}

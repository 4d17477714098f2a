//! The solved flow.

use super::*;

fn plume(resolution: u32, solver: &str) -> Trial {
    Trial::new(&format!(
        "domain = {{ min = [0, 0, 0], max = [1, 1.5, 1], resolution = {resolution} }}
         solver = {{ {solver} }}
         emitter = [{{ shape.sphere = {{ center = [0.5, 0.25, 0.5], radius = 0.15 }} }}]"
    ))
}

#[test]
fn a_taylor_green_vortex_decays_at_twice_the_viscosity() {
    let energy_kept = |viscosity: f64, advection: &str| {
        let mut trial = Trial::new(&format!(
            "domain = {{ min = [0, 0, 0], max = [3.14159265, 3.14159265, 0.2], resolution = 48, open = [] }}
             initial.velocity = '0.2 * [sin($P[0]) * cos($P[1]), -cos($P[0]) * sin($P[1]), 0]'
             solver = {{ viscosity = {viscosity}, vorticity = 0, steps_per_frame = 2, advection = '{advection}' }}"
        ));
        let start = trial.measures().kinetic_energy;
        trial.after(24).measures().kinetic_energy / start
    };
    // Backward Euler is off by ν²·t·dt, under 0.6% here.
    for viscosity in [0.0, 0.1, 0.5] {
        for advection in ["semi-lagrangian", "reflection"] {
            assert_within(0.01, energy_kept(viscosity, advection).sqrt(), (-2.0 * viscosity).exp());
        }
    }
}

#[test]
fn pressure_cancels_any_gradient_in_a_closed_box() {
    for push in [
        "initial.temperature = '1'",
        "force.field = [{ expression = '[2, 1, -3]' }]",
        "force.field = [{ expression = '4 * ($P - [0.5, 0.5, 0.5])' }]",
    ] {
        let text = format!("domain.resolution = 21\ndomain.open = []\n{push}");
        // Unopposed, each would reach about 2 m/s.
        let speed = Trial::in_unit_box(&text).after(24).top_speed();
        assert!(speed < 1e-3, "{push} stirs the air to {speed} m/s");
    }
}

#[test]
fn a_mirror_symmetric_scene_stays_symmetric() {
    for scheme in [SCHEMES[1], SCHEMES[2], SCHEMES[4]] {
        let density = plume(48, scheme).after(8).density();
        for row in density.chunks(32) {
            let pairs = row.iter().zip(row.iter().rev());
            pairs.for_each(|(left, right)| {
                assert!((left.1 - right.1).abs() < 2e-3, "{left:?} and {right:?}")
            });
        }
    }
}

#[test]
fn twice_the_resolution_or_the_steps_makes_the_same_early_plume() {
    let run = |resolution, steps| {
        plume(resolution, &format!("steps_per_frame = {steps}")).after(24).measures()
    };
    let base = run(48, 2);
    assert!(base.centroid_m[1] > 0.35, "the plume rises");
    for finer in [run(96, 2), run(48, 4)] {
        assert_within(0.1, finer.smoke_m3, base.smoke_m3);
        assert_within(0.1, finer.centroid_m[1], base.centroid_m[1]);
    }
}

#[test]
fn confinement_keeps_the_flow_spinning() {
    let [without, with] =
        [0, 6].map(|strength| plume(36, &format!("vorticity = {strength}")).after(20).measures());
    assert!(with.enstrophy > 1.2 * without.enstrophy);
}

#[test]
fn automatic_steps_keep_air_within_four_cells() {
    // 12 m/s for 1/24 s is 15 cells of 1/30 m.
    let trial =
        Trial::in_unit_box("domain.resolution = 30\nsolver.velocity = '[12, 0, 0]'").after(2);
    assert_eq!(trial.simulation.statistics().steps, 8);
    // 15.5 m/s takes five advections a frame, and so three steps of reflection, which count as six.
    let text = "edition = 2\ndomain.resolution = 30\ninitial.velocity = [15.5, 0, 0]";
    assert_eq!(Trial::in_unit_box(text).after(2).simulation.statistics().steps, 12);
}

#[test]
fn a_preroll_is_the_same_as_frames_that_are_not_kept() {
    let text = "domain.resolution = 16\nemitter = [{ shape.sphere = { center = [0.5, 0.3, 0.5], radius = 0.2 } }]\n";
    let rolled = Trial::in_unit_box(&format!("{text}animation.preroll = 0.5")).after(1).measures();
    assert_within(1e-4, rolled.smoke_m3, Trial::in_unit_box(text).after(13).measures().smoke_m3);
}

#[test]
fn neither_threads_nor_a_resume_change_a_bit() {
    let text = "domain = { min = [0, 0, 0], max = [1, 1, 1.1], resolution = 61 }
         emitter = [{ shape.sphere = { center = [0.5, 0.3, 0.5], radius = 0.2 }, noise = 0.5, color = [1, 0.5, 0], expansion = 1 }]
         force = { turbulence = [{ strength = 2 }], wind = [{ velocity = '[$time, 0, $P[1]]' }] }
         collider = [{ shape.sphere = { center = [0.3, 0.6, 0.5], radius = 0.1 }, translate = '[$time, 0, 0]' }]";
    let bits = |solver: &str, threads: usize, stop: u32| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| {
            let mut trial =
                Trial::new(&format!("{text}\nsolver = {{ {solver}, viscosity = 1e-4 }}"))
                    .after(stop);
            if stop > 0 {
                let state = trial.simulation.state().unwrap();
                trial.simulation =
                    Simulation::resume(&trial.scene, BackendKind::Cpu, state).unwrap();
            }
            let fields = trial.after(4 - stop).simulation.state().unwrap().fields;
            fields.into_iter().flat_map(|field| field.1).map(f32::to_bits).collect::<Vec<_>>()
        })
    };
    for solver in ["advection = 'maccormack'", "advection = 'reflection', conserve = true"] {
        let straight = bits(solver, 1, 0);
        assert!(straight == bits(solver, 5, 0), "threads change the result of {solver}");
        assert!(straight == bits(solver, 2, 2), "a resume changes the result of {solver}");
    }
}

#[test]
fn a_blow_up_names_its_frame_and_a_likely_cause() {
    let mut trial = plume(12, "buoyancy = 1e9, steps_per_frame = 1");
    let error = (0..10).find_map(|_| trial.simulation.advance().err()).unwrap().to_string();
    assert!(error.starts_with("frame 1: ") && error.contains("probably"), "{error}");
}

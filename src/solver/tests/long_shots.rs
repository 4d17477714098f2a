//! Air that is left to run: it stays calm, keeps its swirls, and says when it has run away.

use super::*;

/// The kinetic energy at some whole seconds, in rising order.
fn energies<const N: usize>(mut trial: Trial, seconds: [u32; N]) -> [f64; N] {
    seconds.map(|second| {
        while trial.simulation.frames_done() < 24 * second {
            trial.simulation.advance().unwrap();
        }
        trial.measures().kinetic_energy
    })
}

#[test]
#[ignore = "a long run, which .ci/run makes"]
fn a_plume_in_an_open_box_becomes_steady() {
    for edition in EDITIONS {
        let [early, later @ ..] =
            energies(Trial::fault("plume-runs-away", &[edition]), [3, 10, 30]);
        for energy in later {
            assert!((early / 3.0..early * 3.0).contains(&energy), "{edition}: {early}, {later:?}");
        }
    }
}

#[test]
fn open_sides_give_stirred_air_no_energy() {
    for changes in [&[][..], &["edition=2", "solver.advection=reflection"]] {
        let [[open], [closed]] = [&[][..], &["domain.open=[]"]].map(|sides| {
            energies(Trial::fault("stirred-air-runs-away", &[changes, sides].concat()), [4])
        });
        assert!((closed / 2.0..closed * 2.0).contains(&open), "{changes:?}: {open}, {closed}");
    }
}

#[test]
fn a_puff_settles() {
    for edition in EDITIONS {
        let [early, late] = energies(Trial::fault("puff-never-settles", &[edition]), [2, 20]);
        assert!(late < early, "{edition}: from {early} to {late}");
    }
}

#[test]
fn confinement_leaves_clear_air_alone() {
    let [without, with] = ["solver.vorticity=0", "solver.vorticity=5"].map(|strength| {
        energies(Trial::fault("puff-never-settles", &[strength, "emitter.0.density=0"]), [1])
    });
    assert!(with == without && with[0] > 0.0, "{with:?} is not {without:?}");
}

#[test]
fn wind_blows_in_and_through_at_its_full_speed() {
    for scheme in SCHEMES {
        let mut trial = Trial::in_unit_box(&format!(
            "domain.resolution = 12
             solver = {{ {scheme}, vorticity = 0 }}
             initial.density = '1'
             force.wind = [{{ velocity = [2, 0, -1], rate = 1 }}]"
        ))
        .after(240);
        for (at, velocity) in trial.velocity() {
            assert!(velocity.distance(Vec3::new(2.0, 0.0, -1.0)) < 0.01, "{velocity} at {at}");
        }
        assert_eq!(trial.measures().smoke_m3, 0.0, "{scheme}");
    }
}

#[test]
fn air_that_starts_with_one_velocity_keeps_it() {
    let text = "domain.resolution = 8\ninitial.velocity = [1.5, 0, 0]";
    assert_within(1e-4, Trial::in_unit_box(text).after(48).top_speed().into(), 1.5);
}

#[test]
fn reflection_keeps_the_energy_of_a_steady_vortex() {
    for interpolation in ["solver.interpolation=linear", "solver.interpolation=cubic"] {
        let changes = ["solver.advection=reflection", interpolation];
        let [energy] = energies(Trial::fault("steady-vortex", &changes), [10]);
        assert!((0.95..=1.01).contains(&(energy / 0.03125)), "{interpolation}: {energy}");
    }
}

#[test]
fn the_frame_rate_barely_changes_a_plume_in_edition_2() {
    let smoke = |change: &str, frames: u32| {
        Trial::fault("frame-rate", &["edition=2", change]).after(frames).measures().smoke_m3
    };
    let usual = smoke("animation.fps=24", 48);
    assert_within(0.08, smoke("animation.fps=60", 120), usual);
    assert_within(0.08, smoke("animation.time_scale=0.1", 480), usual);
}

#[test]
#[ignore = "a long run, which .ci/run makes"]
fn the_rings_of_the_leapfrog_scene_pass_through_each_other_twice() {
    // Free-slip walls are mirrors, so a quarter of the rings moves as the whole does.
    let quarter =
        ["domain.min=[-0.25, 0, 0]", "domain.open=['-x', '+x', '+y', '+z']", "detail.scale=1"];
    let mut trial = Trial::load("scenes/leapfrog.toml", &quarter);
    let cells = trial.centers();
    let mut leads = Vec::new();
    for _ in 0..trial.scene.animation().frames / 4 {
        trial = trial.after(4);
        let fields = trial.simulation.state().unwrap().fields;
        // The mean of a colour's place along the rings' axis, and of its distance from it.
        let [red, blue] = ["red", "blue"].map(|name| {
            let (_, amounts) = fields.iter().find(|field| field.0 == name).unwrap();
            let places = cells.iter().map(|at| glam::Vec2::new(at.x, at.y.hypot(at.z)));
            let moment: glam::Vec2 = places.zip(amounts).map(|(at, amount)| at * amount).sum();
            moment / amounts.iter().sum::<f32>()
        });
        leads.push(red - blue);
    }
    let passes: Vec<_> = leads.windows(2).filter(|pair| pair[0].x * pair[1].x < 0.0).collect();
    assert!(passes.len() >= 2, "{leads:?}");
    for pass in &passes[..2] {
        assert!(
            pass[1].y * pass[1].x.signum() < -0.03,
            "the ring that passes is not inside: {leads:?}"
        );
    }
}

#[test]
fn the_rates_of_the_solver_may_change_in_time() {
    let fog = |solver: &str| {
        Trial::in_unit_box(&format!(
            "domain.resolution = 8
             domain.open = ['-y', '+y']
             initial = {{ density = '1', temperature = '1' }}
             solver = {{ {solver} }}"
        ))
    };
    let faded =
        fog("buoyancy = 0, dissipation = '2 * $time', cooling = { keys = [[0, 0], [1, 4]] }")
            .after(24)
            .measures();
    assert_within(1e-4, faded.smoke_m3, (-1f64).exp());
    assert_within(1e-4, faded.heat_m3.unwrap(), (-2f64).exp());

    for late in ["buoyancy = '$time > 0.5'", "buoyancy = 0, weight = '$time > 0.5'"] {
        let mut trial = fog(late).after(12);
        assert_eq!(trial.top_speed(), 0.0);
        assert_within(1e-3, trial.after(1).top_speed().into(), 1.0 / 24.0);
    }
    let [never, late] = ["solver.vorticity=0", "solver.vorticity=4 * ($time > 1)"]
        .map(|strength| energies(Trial::fault("sealed-smoke", &[strength]), [1, 2]));
    assert!(late[0] == never[0] && late[1] > never[1], "{late:?} against {never:?}");
}

#[test]
fn a_flow_that_runs_away_is_stopped_early_with_its_frame_and_cause() {
    for (change, cause) in [
        ("force.field.0={ expression = '100 * $V' }", "a force that reads `$V`"),
        ("solver.vorticity=2000", "`solver.vorticity`"),
        ("solver.buoyancy=3e4", "`solver.buoyancy`"),
    ] {
        let mut trial = Trial::fault("sealed-smoke", &[change, "domain.resolution=16"]);
        let stop = (1..=240).find_map(|frame| Some((frame, trial.simulation.advance().err()?)));
        let (frame, error) = stop.unwrap_or_else(|| panic!("{change} is not stopped"));
        let (opening, error) = (format!("frame {frame}: the flow has run away"), error.to_string());
        assert!(error.starts_with(&opening) && error.contains(cause), "{change}: {error}");
        let steps = trial.simulation.statistics().steps;
        assert!(steps < 400, "{change} took {steps} steps");
    }
}

#[test]
fn air_that_is_only_fast_is_simulated() {
    let jet = ["emitter.0.velocity=[150, 0, 0]", "domain.resolution=24"];
    assert_eq!(Trial::fault("puff-never-settles", &jet).after(2).simulation.warnings(), [""; 0]);

    let gale = "domain.resolution = 24\nforce.wind = [{ velocity = [150, 0, 0], rate = 100 }]";
    let warnings = Trial::in_unit_box(gale).after(2).simulation.warnings();
    assert!(
        warnings[0].starts_with("frame 1: ") && warnings[0].contains("a force"),
        "{warnings:?}"
    );
}

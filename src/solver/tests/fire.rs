//! Burning, against the solutions of its equations.

use super::*;
use crate::frame::GridSet;

const STILL: &str = "solver = { buoyancy = 0, vorticity = 0, disturbance = 0 }\n";

impl Trial {
    fn scalar(&mut self, channel: Channel) -> Vec<(Vec3, f32)> {
        let values = self.values(Quantity::Scalar(channel));
        self.centers().into_iter().zip(values).collect()
    }

    /// ∫ dV of one of a frame's grids, which are the fine ones if there is detail.
    fn shown_total(&mut self, name: &str) -> f64 {
        let grids = GridSet { scalars: [name.to_owned()].into(), velocity: false };
        let frame = self.simulation.frame(&grids).unwrap();
        let grid = &frame.scalars[name];
        let values = grid.bricks().iter().flat_map(|brick| brick.values.iter());
        values.map(|&value| f64::from(value)).sum::<f64>()
            * grid.index_to_world().matrix3.determinant()
    }
}

fn changed(text: &str, changes: &[&str]) -> Trial {
    let changes: Vec<_> = changes.iter().map(ToString::to_string).collect();
    Trial::of(
        Scene::parse_at(Path::new("test.toml"), text, &changes).unwrap_or_else(|it| panic!("{it}")),
    )
}

#[test]
fn a_sealed_uniform_box_follows_the_exact_solution() {
    let text = format!(
        "{UNIT_BOX}{STILL}domain.resolution = 4\ndomain.open = []
        initial = {{ fuel = 0.9, temperature = 0.5 }}
        fire = {{ ignition = 0.3, burn_rate = 4, heat = 2, expansion = 3, lifetime = 2, soot = 0.6 }}"
    );
    let time: f64 = 0.5;
    let fuel = 0.9 * (-4.0 * time).exp();
    let lost = time / 2.0;
    // With radiation the temperature has no closed form, so it is integrated in small steps.
    let temperature = |radiation: f64| {
        (0..100_000).fold(0.5, |own: f64, step| {
            let burning = 4.0 * 0.9 * (-4.0 * time * (f64::from(step) + 0.5) / 1e5).exp();
            own + (2.0 * burning - radiation * own.powi(4)) * time / 1e5
        })
    };
    for edition in EDITIONS {
        for (steps, radiation) in [(1, 0.0), (10, 0.0), (1, 0.8), (10, 0.8)] {
            let changes =
                [format!("solver.steps_per_frame={steps}"), format!("fire.radiation={radiation}")];
            let mut trial = changed(&text, &[edition, &changes[0], &changes[1]]).after(12);
            let found = trial.measures();
            assert_within(0.01, found.fuel_m3.unwrap(), fuel);
            assert_within(0.01, found.heat_m3.unwrap(), temperature(radiation));
            assert_within(0.01, found.flame_m3.unwrap(), 0.9 - fuel - lost);
            assert_within(0.01, found.smoke_m3, 0.6 * lost);
            assert_within(0.01, trial.shown_total("flame"), 0.9 - fuel - lost);
            assert_within(0.01, trial.shown_total("temperature"), temperature(radiation));
        }
    }
}

/// Fuel that is lit at one end, or in the middle. What has burnt stays hot.
const FUSE: &str = "solver = { buoyancy = 0, vorticity = 0, disturbance = 0 }
    domain = { min = [0, 0, 0], max = [2, 0.2, 0.2], resolution = 50 }
    initial = { fuel = 'abs($P[1] - 0.1) < 0.05 && abs($P[2] - 0.1) < 0.05', temperature = '$P[0] < 0.1' }
    fire = { expansion = 0, radiation = 0, burn_rate = 200, lifetime = 100 }";

#[test]
fn a_line_of_fuel_burns_along_at_its_speed_of_spread() {
    for (spread, frames) in [(0.2, 48), (1.0, 12), (4.0, 4)] {
        for change in ["edition=1", "edition=2", "solver.steps_per_frame=7", "fire.heat=20"] {
            let mut trial = changed(FUSE, &[change, &format!("fire.spread={spread}")]);
            let fuel =
                |trial: &mut Trial| [trial.measures().fuel_m3.unwrap(), trial.shown_total("fuel")];
            let in_a_metre = fuel(&mut trial).map(|fuel| fuel / 2.0);
            let mut trial = trial.after(frames);
            let (before, after) = (fuel(&mut trial), fuel(&mut trial.after(frames)));
            for grid in 0..2 {
                let metres = (before[grid] - after[grid]) / in_a_metre[grid];
                assert_within(0.1, metres / (f64::from(frames) / 24.0), spread);
            }
        }
    }
}

#[test]
fn a_front_grows_as_a_ball() {
    let changes = [
        "domain={ min = [-1, -1, -1], max = [1, 1, 1], resolution = 40 }",
        "initial={ fuel = 1, temperature = 'length($P) < 0.2' }",
        "fire.spread=1.2",
    ];
    for (place, fuel) in changed(FUSE, &changes).after(12).scalar(Channel::Fuel) {
        let is_burnt = fuel < 0.5;
        assert!(
            if is_burnt { place.length() < 0.8 * 1.1 } else { place.length() > 0.8 * 0.85 },
            "{place}"
        );
    }
}

#[test]
fn below_ignition_nothing_burns() {
    for edition in EDITIONS {
        let mut trial = changed(FUSE, &[edition, "initial.temperature=0.199", "fire.spread=3"]);
        let before = trial.measures();
        let mut trial = trial.after(12);
        assert_eq!((trial.measures().fuel_m3, trial.shown_total("flame")), (before.fuel_m3, 0.0));
        assert_eq!(trial.measures().heat_m3, before.heat_m3);
    }
}

const FIREBALL: &str = "solver = { buoyancy = 0, vorticity = 0, disturbance = 0 }
    domain = { min = [-1, -1, -1], max = [1, 1, 1], resolution = 32, open = ['-x', '+x', '-y', '+y', '-z', '+z'] }
    detail.scale = 1
    initial = { fuel = 'smoothstep(0.4 - length($P), 0, 0.2)', temperature = 1 }
    fire = { expansion = 2, burn_rate = 6, radiation = 0, lifetime = 1e6, spread = 0 }";

/// ∫∇·u dV, which is what leaves through the sides in a second.
fn outflow(trial: &mut Trial) -> f64 {
    let cell = f64::from(trial.scene.domain().unwrap().cell_size).powi(3);
    let divergence = trial.values(Quantity::Divergence);
    divergence.into_iter().map(f64::from).sum::<f64>() * cell
}

#[test]
fn in_the_open_the_volume_that_burning_adds_leaves_and_no_fuel_is_made() {
    for (edition, tolerance) in EDITIONS.into_iter().zip([0.06, 0.02]) {
        let mut trial =
            changed(FIREBALL, &[edition, "animation.fps=48", "solver.steps_per_frame=1"]);
        let (fuel, mut left) = (trial.measures().fuel_m3.unwrap(), 0.0);
        for _ in 0..48 {
            trial = trial.after(1);
            left += outflow(&mut trial) / 48.0;
        }
        assert_within(tolerance, left, 2.0 * fuel);
    }
}

#[test]
fn a_fireball_in_a_sealed_room_is_solved_in_more_steps() {
    for edition in EDITIONS {
        let changes = [
            edition,
            "domain.open=[]",
            "fire.expansion=8",
            "fire.burn_rate=30",
            "solver.buoyancy=9",
        ];
        let mut trial = changed(FIREBALL, &changes).after(1);
        let mild = changed(FIREBALL, &[&changes[..], &["fire.expansion=0"]].concat()).after(1);
        let [steps, fewer] = [&trial, &mild].map(|it| it.simulation.statistics().steps);
        assert!(steps >= 2 * fewer, "{steps} and {fewer}");
        assert!(outflow(&mut trial).abs() < 1e-2 && trial.top_speed() > 1.0);
        assert!(trial.after(23).simulation.statistics().max_divergence <= 1e-4);
    }
}

#[test]
fn sparks_light_fuel_and_leave_their_own() {
    let spark = |trail: &str| {
        let spark = format!(
            "particles=[{{ name = 'spark', points = [[1, 0.1, 0.1]], lifetime = 0.1, trail = {trail} }}]"
        );
        changed(FUSE, &["edition=2", "initial.temperature=0", &spark]).after(12).measures()
    };
    let (cold, hot, oily) = (spark("{}"), spark("{ temperature = 1 }"), spark("{ fuel = 9 }"));
    assert_eq!(cold.flame_m3, Some(0.0));
    assert!(hot.fuel_m3.unwrap() < 0.85 * cold.fuel_m3.unwrap() && oily.fuel_m3 > cold.fuel_m3);
}

#[test]
fn forces_and_expansion_read_the_fire_unless_a_variable_has_the_name() {
    let calm = ["fire.expansion=0", "fire.burn_rate=0"];
    let speed =
        |changes: &[&str]| changed(FIREBALL, &[&calm, changes].concat()).after(2).top_speed();
    let push = "force.field=[{ expression = '[0, 9 * $fuel, 0]' }]";
    assert!(speed(&[push]) > 0.2);
    assert_eq!(speed(&["force.field=[{ expression = '[0, 9 * $flame, 0]' }]"]), 0.0);
    assert_eq!(speed(&[push, "variables.fuel=0"]), 0.0);
    assert_eq!(speed(&["force.field=[{ expression = 'fuel = 0; [0, fuel, 0]' }]"]), 0.0);

    let emitter =
        "emitter=[{ shape.box.size = 1.5, density = 0, temperature = 0, expansion = '3 * $fuel' }]";
    let mut trial = changed(FIREBALL, &[calm[0], calm[1], emitter]).after(1);
    assert_within(0.01, outflow(&mut trial), 3.0 * trial.measures().fuel_m3.unwrap());
}

const TORCH: &str = "edition = 2
    domain = { min = [0, 0, 0], max = [1, 1.5, 1], resolution = 18 }
    emitter = [{ shape.sphere = { center = [0.5, 0.2, 0.5], radius = 0.15 }, fuel = 1, color = [1, 0, 0] }]
    collider = [{ shape.sphere.radius = 0.1, translate = '[0.5, 0.7 + 0.3 * ($time > 0.2), 0.5]' }]";

#[test]
fn a_fire_resumes_with_the_same_bits() {
    for advection in ["solver.advection=reflection", "solver.advection=maccormack"] {
        let mut whole = changed(TORCH, &[advection]).after(4);
        let state = whole.simulation.state().unwrap();
        assert!(state.fields.iter().any(|(name, _)| name == "expansion.0"));
        let simulation = Simulation::resume(&whole.scene, BackendKind::Cpu, state).unwrap();
        let resumed = Trial { scene: whole.scene.clone(), simulation };
        assert!(
            resumed.after(4).simulation.state().unwrap()
                == whole.after(4).simulation.state().unwrap()
        );
    }
}

#[test]
fn a_fire_burns_steadily_for_half_a_minute() {
    let mut trial = changed(TORCH, &["collider=[]", "detail.scale=1"]).after(48);
    let early = trial.measures();
    let late = trial.after(28 * 24).measures();
    assert_within(0.5, late.flame_m3.unwrap(), early.flame_m3.unwrap());
    assert!(late.top_speed.unwrap() < 6.0, "{late:?}");
}

#[test]
fn a_scene_without_fuel_or_flame_has_no_channels_for_them() {
    let scalars =
        |change: &str| changed(TORCH, &["emitter.0.color=1", change]).scene.scalars().len();
    assert_eq!(["emitter.0.fuel=0", "emitter.0.fuel=0.1"].map(scalars), [2, 4]);
}

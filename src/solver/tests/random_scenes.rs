//! Small random scenes, for 30 simulated seconds: no energy comes from nowhere.

use std::f32::consts::PI;
use std::fmt::Write;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;

use super::*;

const SEEDS: u64 = 36;
const FPS: u32 = 24;
const SECONDS: u32 = 30;

/// What a source can have given the air of a unit box, as a root-mean-square speed.
enum Supply {
    /// It cannot take the air past this speed.
    Speed(f32),
    /// It has this root-mean-square acceleration.
    Push(f32),
    /// A ball that drives the air at a speed.
    Ball { radius: f32, speed: f32 },
}

impl Supply {
    fn after(&self, seconds: f32) -> f32 {
        match *self {
            Self::Speed(speed) => speed,
            Self::Push(acceleration) => acceleration * seconds,
            // The air that it holds and that it has passed through gains ½v², and its pressure does
            // as much work again on the air around.
            Self::Ball { radius, speed } => {
                let volume = PI * radius * radius * (4.0 / 3.0 * radius + speed * seconds);
                speed * (2.0 * volume).min(1.0).sqrt()
            }
        }
    }
}

struct RandomScene {
    text: String,
    supplies: Vec<Supply>,
    /// The whole second at which the jets, the turbulence and the colliders stop.
    stop: u32,
}

impl RandomScene {
    /// If it is not `forced`, it has no buoyancy, weight, confinement or wind.
    fn new(seed: u64, is_forced: bool) -> Self {
        let random = &mut Pcg32::seed_from_u64(seed);
        let vector = |random: &mut Pcg32, reach: f32| {
            Vec3::from([0; 3].map(|_| random.random_range(-reach..reach)))
        };
        let mut open = vec!["-x", "+x", "-y", "+y", "-z", "+z"];
        let open_share = [0.0, 0.4, 0.7, 1.0][random.random_range(0..4)];
        open.retain(|_| random.random_bool(open_share));
        let [buoyancy, weight, vorticity] =
            [2.0, 1.0, 2.0].map(|most| random.random_range(0.0..most) * f32::from(is_forced));
        let (stop, scheme) = (random.random_range(1..=8), SCHEMES[seed as usize % SCHEMES.len()]);
        let mut text = format!(
            "domain.resolution = {}
             domain.open = {open:?}
             solver = {{ {scheme}, conserve = {}, buoyancy = {buoyancy}, weight = {weight}, vorticity = {vorticity} }}\n",
            random.random_range(9..17),
            random.random_bool(0.5),
        );
        // Smoke at a density and temperature of 1 rises or sinks by a metre at most.
        let mut supplies = vec![Supply::Speed((2.0 * f32::max(buoyancy, weight)).sqrt())];

        for _ in 0..random.random_range(1..=2) {
            let (center, velocity) = (0.5 + vector(random, 0.4), vector(random, 2.0));
            let radius = random.random_range(0.1..0.2);
            let shape = format!("shape.sphere = {{ center = {center}, radius = {radius} }}");
            writeln!(text, "[[emitter]]\n{shape}\nvelocity = {velocity}\nend = {stop}").unwrap();
            supplies.push(Supply::Ball { radius, speed: velocity.length() });
        }
        if random.random_bool(0.5) {
            let (strength, size) = (random.random_range(0.05..0.4), random.random_range(0.2..0.6));
            let keys = format!("strength = {strength}\nsize = {size}\nseed = {seed}");
            writeln!(text, "[[force.turbulence]]\n{keys}\nmultiplier = '$time < {stop}'").unwrap();
            supplies.push(Supply::Push(strength));
        }
        if random.random_bool(0.5) {
            let (swing, rate) = (vector(random, 0.3), random.random_range(1.0..5.0));
            let radius = random.random_range(0.08..0.2);
            let path = format!("'0.5 + {swing} * sin({rate} * min($time, {stop}))'");
            writeln!(text, "[[collider]]\nshape.sphere.radius = {radius}\ntranslate = {path}")
                .unwrap();
            supplies.push(Supply::Ball { radius, speed: swing.length() * rate });
        }
        if is_forced && random.random_bool(0.5) {
            let (velocity, rate) = (vector(random, 1.5), random.random_range(0.2..3.0));
            writeln!(text, "[[force.wind]]\nvelocity = {velocity}\nrate = {rate}").unwrap();
            supplies.push(Supply::Speed(velocity.length()));
        }
        Self { text, supplies, stop }
    }

    /// The kinetic energy after each frame, which is first held against what was supplied.
    fn energies(&self) -> Vec<f64> {
        let mut trial = Trial::in_unit_box(&self.text);
        let energy = |frame: u32| {
            trial.simulation.advance().unwrap_or_else(|error| panic!("{error}\n{}", self.text));
            let seconds = frame.min(self.stop * FPS) as f32 / FPS as f32;
            let speed: f32 = self.supplies.iter().map(|supply| supply.after(seconds)).sum();
            let (energy, most) = (trial.measures().kinetic_energy, f64::from(0.5 * speed * speed));
            assert!(energy <= most, "{energy} is above {most} in frame {frame} of\n{}", self.text);
            energy
        };
        (1..=SECONDS * FPS).map(energy).collect()
    }
}

#[test]
#[ignore = "a long run, which .ci/run makes"]
fn the_air_has_no_more_energy_than_was_supplied() {
    for seed in 0..SEEDS {
        let energies = RandomScene::new(seed, true).energies();
        assert!(energies.iter().any(|&energy| energy > 1e-4), "seed {seed} stirs nothing");
    }
}

#[test]
#[ignore = "a long run, which .ci/run makes"]
fn unforced_air_gains_no_energy_once_its_sources_stop() {
    for seed in SEEDS..2 * SEEDS {
        let scene = RandomScene::new(seed, false);
        let energies = &scene.energies()[(scene.stop * FPS - 1) as usize..];
        let most = energies.iter().copied().fold(0.0, f64::max);
        assert!(most <= 1.02 * energies[0], "{} grows to {most} in\n{}", energies[0], scene.text);
    }
}

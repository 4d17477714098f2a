//! Whole simulations against answers that are known.

mod conservation;
mod detail;
mod directing;
mod disturbance;
mod fire;
mod flow;
mod imported;
mod long_shots;
mod open_air;
mod random_scenes;
mod transport;

use std::path::Path;

use glam::{IVec3, Vec3};

use super::*;
use crate::channel::Channel;
use crate::scene::Scene;

const UNIT_BOX: &str = "domain.min = [0, 0, 0]\ndomain.max = [1, 1, 1]\n";

const EDITIONS: [&str; 2] = ["edition=1", "edition=2"];
const SCHEMES: [&str; 6] = [
    "advection = 'semi-lagrangian', interpolation = 'linear'",
    "advection = 'semi-lagrangian', interpolation = 'cubic'",
    "advection = 'maccormack', interpolation = 'linear'",
    "advection = 'maccormack', interpolation = 'cubic'",
    "advection = 'reflection', interpolation = 'linear'",
    "advection = 'reflection', interpolation = 'cubic'",
];

struct Trial {
    scene: Scene,
    simulation: Simulation,
}

impl Trial {
    fn new(text: &str) -> Self {
        Self::of(Scene::parse("test.toml", text).unwrap_or_else(|error| panic!("{error}")))
    }

    fn load(path: &str, changes: &[&str]) -> Self {
        let changes: Vec<_> = changes.iter().map(ToString::to_string).collect();
        let scene = Scene::load(Path::new(env!("CARGO_MANIFEST_DIR")).join(path), &changes);
        Self::of(scene.unwrap_or_else(|error| panic!("{error}")))
    }

    /// A scene that a solver easily gets wrong. Detail changes no flow, so it is off unless asked for.
    fn fault(name: &str, changes: &[&str]) -> Self {
        Self::load(
            &format!("tests/faults/air/{name}.toml"),
            &[&["detail.scale=1"], changes].concat(),
        )
    }

    fn of(scene: Scene) -> Self {
        Self { simulation: Simulation::new(&scene, BackendKind::Cpu).unwrap(), scene }
    }

    fn in_unit_box(text: &str) -> Self {
        Self::new(&format!("{UNIT_BOX}{text}"))
    }

    fn after(mut self, frames: u32) -> Self {
        (0..frames).for_each(|_| self.simulation.advance().unwrap());
        self
    }

    fn measures(&mut self) -> Measures {
        self.simulation.measures().unwrap()
    }

    /// Each cell's centre, in memory order.
    fn centers(&self) -> Vec<Vec3> {
        let domain = self.scene.domain().unwrap();
        let cells = self.simulation.tiling().hull().unwrap().indices();
        cells.map(|cell| domain.cell_center(cell)).collect()
    }

    /// A scalar in each cell of the least box around its air, in memory order.
    fn values(&mut self, quantity: Quantity) -> Vec<f32> {
        let inspection = self.simulation.inspect(quantity).unwrap();
        inspection.components[0].to_dense(inspection.cells)
    }

    fn solid(&mut self) -> Vec<bool> {
        let inspection = self.simulation.inspect(Quantity::Pressure).unwrap();
        inspection.cells.indices().map(|cell| inspection.is_solid(cell)).collect()
    }

    fn density(&mut self) -> Vec<(Vec3, f32)> {
        self.centers().into_iter().zip(self.values(Quantity::Scalar(Channel::Density))).collect()
    }

    fn smoke_where(&mut self, test: impl Fn(Vec3) -> bool) -> f32 {
        self.density().into_iter().filter(|cell| test(cell.0)).map(|cell| cell.1).sum()
    }

    fn velocity(&mut self) -> Vec<(Vec3, Vec3)> {
        let inspection = self.simulation.inspect(Quantity::Velocity).unwrap();
        self.vectors(inspection)
    }

    fn top_speed(&mut self) -> f32 {
        self.velocity().into_iter().map(|cell| cell.1.length()).fold(0.0, f32::max)
    }

    fn vectors(&self, inspection: Inspection) -> Vec<(Vec3, Vec3)> {
        let components =
            Vec::from_iter(inspection.components.iter().map(|it| it.to_dense(inspection.cells)));
        let vector = |index: usize| Vec3::from([0, 1, 2].map(|axis| components[axis][index]));
        self.centers()
            .into_iter()
            .enumerate()
            .map(|(index, center)| (center, vector(index)))
            .collect()
    }
}

#[track_caller]
fn assert_within(share: f64, found: f64, expected: f64) {
    assert!((found / expected - 1.0).abs() <= share, "{found} is not within {share} of {expected}");
}

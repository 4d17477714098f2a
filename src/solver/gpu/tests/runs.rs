//! Whole simulations: against the CPU's, against themselves, and across checkpoints.

use std::path::Path;

use glam::DVec3;

use super::*;
use crate::scene::Scene;
use crate::solver::{BackendKind, Measures, Simulation};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn load(path: impl AsRef<Path>, resolution: u32) -> Scene {
    // The first second is the first one simulated: turbulence magnifies rounding in a pre-roll too.
    let changes = [format!("domain.resolution={resolution}"), "animation.preroll=0".into()];
    Scene::load(Path::new(ROOT).join(path), &changes).unwrap()
}

fn advanced(mut simulation: Simulation, frames: u32) -> Simulation {
    (0..frames).for_each(|_| simulation.advance().unwrap());
    simulation
}

fn run(scene: &Scene, backend: BackendKind, frames: u32) -> Simulation {
    advanced(Simulation::new(scene, backend).unwrap(), frames)
}

/// The volumes of smoke and flame agree to `share` of themselves, and the smoke's centroid to that
/// share of the domain's shortest side.
#[track_caller]
fn assert_alike(found: &Measures, expected: &Measures, scene: &Scene, share: f64, what: &str) {
    let domain = scene.domain().unwrap();
    let side = f64::from((domain.max() - domain.min()).min_element());
    let apart = DVec3::from(found.centroid_m).distance(expected.centroid_m.into());
    let is_near = |found: f64, expected: f64| (found - expected).abs() <= share * expected;
    let is_alike = is_near(found.smoke_m3, expected.smoke_m3)
        && is_near(found.flame_m3.unwrap(), expected.flame_m3.unwrap())
        && apart <= share * side;
    assert!(is_alike, "{what}: {found:?} is not {expected:?}");
}

#[test]
fn every_shipped_scene_agrees_with_the_cpu_over_its_first_second() {
    if !has_adapter() {
        return;
    }
    let shipped = std::fs::read_dir(Path::new(ROOT).join("scenes"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    // A scene of particles alone has one cell of air, and no smoke.
    let simulated = shipped.filter(|path| {
        path.extension().is_some_and(|kind| kind == "toml")
            && Scene::load(path, &[])
                .unwrap()
                .domain()
                .is_some_and(|domain| domain.is_box() && domain.cell_count() > 1)
    });
    let paths: Vec<_> = simulated.chain(["benches/cases/plume.toml".into()]).collect();
    assert!(paths.len() > 2);
    for path in paths {
        let scene = load(&path, 24);
        let mut both = [BackendKind::Cpu, BackendKind::Gpu].map(|backend| run(&scene, backend, 0));
        // A candle makes flame and no smoke.
        let mut most_m3 = 0.0;
        for frame in 1..=scene.animation().fps.ceil() as u32 {
            let [expected, found] = both.each_mut().map(|simulation| {
                simulation.advance().unwrap();
                simulation.measures().unwrap()
            });
            assert_alike(
                &found,
                &expected,
                &scene,
                0.02,
                &format!("{} in frame {frame}", path.display()),
            );
            most_m3 = (found.smoke_m3 + found.flame_m3.unwrap()).max(most_m3);
        }
        assert!(most_m3 > 0.0, "{} has no smoke or flame to compare", path.display());
    }
}

#[test]
fn the_faults_of_long_shots_are_mended_as_on_the_cpu() {
    if !has_adapter() {
        return;
    }
    let run = |name: &str, edition: u32, frames: u32| {
        let path = Path::new(ROOT).join(format!("tests/faults/air/{name}.toml"));
        let changes = [format!("edition={edition}"), "domain.resolution=16".into()];
        let scene = Scene::load(path, &changes).unwrap();
        [BackendKind::Cpu, BackendKind::Gpu]
            .map(|backend| run(&scene, backend, frames).measures().unwrap())
    };
    let is_near = |found: f64, expected: f64, share: f64| (found / expected - 1.0).abs() <= share;
    for (name, edition, frames) in [("puff-never-settles", 1, 120), ("steady-vortex", 2, 48)] {
        let [expected, found] = run(name, edition, frames).map(|measures| measures.kinetic_energy);
        assert!(is_near(found, expected, 0.1), "{name}: {found} is not {expected}");
    }
    for (name, frames) in [("sealed-smoke", 48), ("moving-box", 12), ("paddle-in-fog", 24)] {
        let [expected, found] = run(name, 2, frames).map(|measures| measures.smoke_m3);
        assert!(is_near(found, expected, 0.01), "{name}: {found} is not {expected}");
    }
}

#[test]
fn a_long_sealed_duct_converges_while_a_plate_squeezes_it() {
    if !has_adapter() {
        return;
    }
    let scene = Scene::parse("duct.toml", SQUEEZED_DUCT).unwrap();
    assert!(run(&scene, BackendKind::Gpu, 8).statistics().max_divergence <= 2e-5);
}

#[test]
fn a_run_repeats_bit_for_bit_even_across_a_checkpoint() {
    if !has_adapter() {
        return;
    }
    let scene = load("benches/cases/plume.toml", 45);
    let whole = run(&scene, BackendKind::Gpu, 8).state().unwrap();
    let halfway = run(&scene, BackendKind::Gpu, 4).state().unwrap();
    assert!(halfway.fields != whole.fields);
    let resumed = Simulation::resume(&scene, BackendKind::Gpu, halfway).unwrap();
    assert!(advanced(resumed, 4).state().unwrap() == whole);
}

#[test]
fn either_back_end_goes_on_from_the_others_checkpoint() {
    if !has_adapter() {
        return;
    }
    let scene = load("benches/cases/plume.toml", 30);
    let expected = run(&scene, BackendKind::Cpu, 12).measures().unwrap();
    for [first, second] in
        [[BackendKind::Cpu, BackendKind::Gpu], [BackendKind::Gpu, BackendKind::Cpu]]
    {
        let state = run(&scene, first, 8).state().unwrap();
        let mut resumed = Simulation::resume(&scene, second, state.clone()).unwrap();
        assert!(resumed.state().unwrap() == state);
        assert_alike(
            &advanced(resumed, 4).measures().unwrap(),
            &expected,
            &scene,
            1e-3,
            &format!("from {first:?}"),
        );
    }
}

#[test]
fn each_stage_is_timed() {
    if !has_adapter() {
        return;
    }
    let Stages { advect, forces, project } =
        run(&load("benches/cases/plume.toml", 24), BackendKind::Gpu, 2).statistics().stages;
    assert!(advect > 0.0 && forces > 0.0 && project > 0.0);
}

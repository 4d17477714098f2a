//! Fine smoke: true to the solver's, sharper than it, and bound by the same rules.

use glam::DVec3;

use super::*;
use crate::frame::Frame;
use crate::grid::sparse::{BRICK_SIDE, brick_offset, cube};

/// Colour, a mesh that moves, trails and reflection, on a grid whose voxels are no whole patches.
const BUSY: &str = concat!(
    "edition = 2
     domain.resolution = 14
     initial.density = 'length($P - [0.8, 0.8, 0.5]) < 0.12'
     emitter = [{ shape.sphere = { center = [0.4, 0.25, 0.5], radius = 0.15 }, color = [1, 0.5, 0], velocity = [0.3, 1.5, 0], noise = 0.5 }]
     particles = [{ name = 'sparks', points = [[0.2, 0.5, 0.5]], motion = 'inertial', velocity = [1, 1, 0], trail = {} }]
     [[collider]]
     scale = 0.5
     translate = '[0.3 + $time, 0.6, 0.5]'
     shape.mesh.file = '",
    env!("CARGO_MANIFEST_DIR"),
    "/tests/faults/air/box.obj'\n"
);

/// Each voxel with smoke: its centre in metres, and its density.
fn voxels(frame: &Frame) -> Vec<(Vec3, f32)> {
    let all = frame.density.bricks().iter().flat_map(|brick| {
        cube(BRICK_SIDE).map(|step| (brick.origin + step, brick.values[brick_offset(step)]))
    });
    let place = |at: IVec3| frame.density.index_to_world().transform_point3(at.as_dvec3());
    all.filter(|voxel| voxel.1 != 0.0).map(|(at, density)| (place(at).as_vec3(), density)).collect()
}

fn fine(trial: &mut Trial) -> Vec<(Vec3, f32)> {
    voxels(&trial.simulation.whole_frame().unwrap())
}

#[test]
fn the_solved_flow_has_the_same_bits_whatever_the_detail() {
    let solved = |detail: &str| {
        let mut trial = Trial::in_unit_box(&format!("{BUSY}[detail]\n{detail}")).after(8);
        let mut state = trial.simulation.state().unwrap();
        state.fields.retain(|(name, _)| !name.starts_with("detail."));
        (state, fine(&mut trial))
    };
    let (state, coarse) = solved("scale = 1");
    let mut seen = vec![coarse];
    for detail in ["scale = 2", "scale = 2\nseed = 1", "scale = 2\nturbulence = 0", "scale = 5"] {
        let (other, smoke) = solved(detail);
        assert!(other == state && !seen.contains(&smoke), "{detail}");
        seen.push(smoke);
    }
}

#[test]
fn fine_smoke_has_the_solvers_total_and_centroid_and_is_sharper() {
    for changes in [&[][..], &["solver={}"], &["solver={}", "edition=2", "domain.resolution=48"]] {
        let mut trial =
            Trial::load("benches/cases/detail.toml", &[changes, &["detail.scale=3"]].concat());
        let cell = f64::from(trial.scene.domain().unwrap().cell_size);
        for _ in 0..4 {
            trial = trial.after(18);
            let (coarse, frame) = (trial.measures(), trial.simulation.whole_frame().unwrap());
            let smoke = voxels(&frame);
            let sum: f64 = smoke.iter().map(|voxel| f64::from(voxel.1)).sum();
            let moment: DVec3 = smoke.iter().map(|&(at, it)| (at * it).as_dvec3()).sum();
            assert_within(0.01, sum * (cell / 3.0).powi(3), coarse.smoke_m3);
            let apart = (moment / sum).distance(coarse.centroid_m.into()) / cell;
            assert!(apart < 2.0, "{changes:?}: the centroids are {apart} cells apart");

            let reported = coarse.detail.unwrap();
            assert_eq!(reported.voxels, smoke.len() as u64);
            assert_within(1e-4, reported.smoke_m3, sum * (cell / 3.0).powi(3));
            assert!((moment / sum).distance(reported.centroid_m.into()) < 1e-4);
            let sharpness = reported.sharpness / coarse.sharpness;
            assert!(sharpness >= 2.5, "{changes:?}: {sharpness} times as sharp");
        }
    }
}

#[test]
fn the_sharpness_of_fine_smoke_is_that_of_a_solver_with_those_cells() {
    // Two of the box's faces lie between patches.
    let initial =
        "initial.density = '($P[0] > 1 / 3 && $P[1] < 2 / 3 && $P[2] > 0.8) * (1 + $P[2])'";
    let [coarse, fine] = ["domain.resolution = 48", "domain.resolution = 12\ndetail.scale = 4"]
        .map(|grid| Trial::in_unit_box(&format!("{initial}\n{grid}")).measures());
    assert_within(1e-4, fine.detail.unwrap().sharpness, coarse.sharpness);
}

#[test]
fn a_sealed_box_keeps_its_fine_smoke_and_makes_no_new_extreme() {
    let mut trial =
        Trial::fault("sealed-smoke", &["edition=2", "domain.resolution=16", "detail.scale=3"]);
    let before = trial.measures().smoke_m3;
    for _ in 0..30 {
        trial = trial.after(24);
        assert_within(0.01, trial.measures().detail.unwrap().smoke_m3, before);
        assert!(fine(&mut trial).iter().all(|voxel| (0.0..=1.0).contains(&voxel.1)));
    }
}

#[test]
fn threads_and_resuming_after_any_step_change_no_bit() {
    let start = || Trial::in_unit_box(&format!("solver.steps_per_frame = 2\n{BUSY}"));
    let on = |threads: usize| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| start().after(10).simulation.state().unwrap())
    };
    let Trial { scene, mut simulation } = start();
    for _ in 0..20 {
        simulation.step().unwrap();
        let state = simulation.state().unwrap();
        simulation = Simulation::resume(&scene, BackendKind::Cpu, state).unwrap();
    }
    let resumed = simulation.state().unwrap();
    assert!(resumed == on(1) && resumed == on(5));
}

#[test]
fn no_fine_smoke_crosses_a_thin_wall() {
    for rotate in ["[0, 0, 0]", "[0, 25, 20]"] {
        let mut trial = Trial::in_unit_box(&format!(
            "edition = 2
             domain.resolution = 16
             detail.turbulence = 5
             solver.steps_per_frame = 1
             emitter = [{{ shape.sphere = {{ center = [0.2, 0.5, 0.5], radius = 0.12 }}, velocity = [9, 0, 0] }}]
             collider = [{{ shape.box.size = [0.001, 9, 9], rotate = {rotate}, translate = [0.55, 0.5, 0.5] }}]"
        ))
        .after(24);
        let to_wall = trial.scene.physics_at(0.0).unwrap().colliders[0].to_world().inverse();
        // A tilted wall is made of whole cells, so each voxel is on the side of its cell.
        let cells = fine(&mut trial).into_iter().map(|(at, _)| ((at * 16.0).floor() + 0.5) / 16.0);
        assert!(cells.into_iter().all(|at| to_wall.transform_point3(at).x < 0.0), "{rotate}");
        let wall = &trial.scene.physics_at(0.0).unwrap().colliders[0];
        assert!(fine(&mut trial).iter().any(|(at, _)| wall.signed_distance(*at) < 0.06));
    }
}

#[test]
fn a_box_that_starts_suddenly_keeps_its_fine_smoke() {
    let mut trial = Trial::fault("moving-box", &["edition=2", "detail.scale=2"]);
    for frame in 1..=12 {
        trial = trial.after(1);
        let center = Vec3::new(0.4 + frame as f32 / 12.0, 0.5, 0.5);
        assert!(fine(&mut trial).iter().all(|(at, _)| (at - center).abs().max_element() < 0.2));
        // Its sharp initial edge falls half a voxel further in.
        let measures = trial.measures();
        assert_within(0.1, measures.detail.unwrap().smoke_m3, measures.smoke_m3);
    }
}

#[test]
fn a_paddle_cannot_thin_fine_fog() {
    let changes = ["edition=2", "domain.resolution=20", "detail.scale=3"];
    let mut trial = Trial::fault("paddle-in-fog", &changes).after(24);
    let solid = trial.solid();
    let smoke = fine(&mut trial);
    assert_eq!(smoke.len(), 27 * solid.iter().filter(|is_solid| !**is_solid).count());
    assert!(smoke.iter().all(|voxel| voxel.1 > 0.98));
}

#[test]
fn still_air_leaves_fine_smoke_still() {
    let mut trial = Trial::in_unit_box(
        "edition = 2
         domain.resolution = 12
         initial.density = 'max(0, snoise($P * 9)) > 0.1'",
    );
    let before = fine(&mut trial);
    assert!(before.len() > 1000 && fine(&mut trial.after(48)) == before);
}

#[test]
fn an_even_wind_has_no_eddies_however_long_its_steps() {
    // Each step is 24 cells, and 72 voxels.
    let mut trial = Trial::new(
        "domain = { min = [0, 0, 0], max = [8, 1, 1], resolution = 64 }
         detail.scale = 3
         solver = { velocity = [72, 0, 0], steps_per_frame = 1 }
         initial.density = 'length($P - 0.5) < 0.3'",
    );
    let before = fine(&mut trial);
    let after = fine(&mut trial.after(2));
    let mean = |smoke: &[(Vec3, f32)]| {
        smoke.iter().map(|(at, it)| at * it).sum::<Vec3>()
            / smoke.iter().map(|it| it.1).sum::<f32>()
    };
    assert!((mean(&after) - mean(&before)).abs_diff_eq(Vec3::X * 6.0, 0.01));
    let is_in_ball =
        |(at, it): &(Vec3, f32)| *it < 0.01 || at.distance(Vec3::new(6.5, 0.5, 0.5)) < 0.35;
    assert!(after.iter().all(is_in_ball));
}

#[test]
fn emitters_are_cut_at_the_fine_size_and_keep_their_colour() {
    let mut trial = Trial::in_unit_box(
        "domain.resolution = 8
         detail.scale = 4
         solver.buoyancy = 0
         emitter = [{ shape.box = { center = [0.5, 0.5, 0.5], size = [0.0625, 0.5, 0.5] }, color = [1, 0.5, 0] }]",
    )
    .after(1);
    let frame = trial.simulation.whole_frame().unwrap();
    let smoke = voxels(&frame);
    assert!(
        smoke.len() == 2 * 16 * 16 && smoke.iter().all(|voxel| voxel.1 > 0.99),
        "{}",
        smoke.len()
    );
    assert_eq!(frame.color.unwrap().get(IVec3::splat(16)), Vec3::new(1.0, 0.5, 0.0));
    assert!(frame.scalars["temperature"].get(IVec3::splat(16)) > 0.99);
}

#[test]
fn edition_2_gives_the_same_smoke_at_any_size() {
    // Under one buoyancy, time goes as the root of the size.
    let shape = |size: f32| {
        let mut trial = Trial::new(&format!(
            "edition = 2
             animation.time_scale = {}
             domain = {{ min = [0, 0, 0], max = [{size}, {size}, {size}], resolution = 20 }}
             emitter = [{{ shape.sphere = {{ center = {}, radius = {} }} }}]",
            size.sqrt(),
            Vec3::new(0.5, 0.25, 0.5) * size,
            0.15 * size,
        ));
        trial = trial.after(30);
        let (all, size) = (trial.measures(), f64::from(size));
        let fine = all.detail.unwrap();
        [fine.smoke_m3 / size.powi(3), fine.sharpness * size * size, all.enstrophy / size.powi(2)]
    };
    let usual = shape(1.0);
    for size in [0.1, 100.0] {
        shape(size).into_iter().zip(usual).for_each(|(it, usual)| assert_within(0.01, it, usual));
    }
}

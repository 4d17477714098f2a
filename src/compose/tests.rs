use glam::{DVec2, DVec3, IVec3, Vec3};

use super::sharpness::sharpness;
use super::{between, coarsened, cross_faded, merged, smoothed};
use crate::frame::{Frame, Particle};
use crate::grid::resample::nearest;
use crate::grid::resample::sum;
use crate::grid::sparse::{BRICK_SIDE, SparseGrid, cube};
use crate::render::tests::{grid, puff};
use crate::scene::Scene;
use crate::solver::{BackendKind, Simulation};

/// ∫ρ dV, and the centroid.
fn moments(grid: &SparseGrid<f32>) -> (f64, DVec3) {
    let (to_world, mut sum, mut moment) = (grid.index_to_world(), 0.0, DVec3::ZERO);
    for brick in grid.all_bricks(&|it| it > 0.0).unwrap() {
        for (voxel, &value) in cube(BRICK_SIDE).zip(brick.values.iter()) {
            sum += f64::from(value);
            moment +=
                to_world.transform_point3((brick.origin + voxel).as_dvec3()) * f64::from(value);
        }
    }
    (sum * to_world.matrix3.determinant(), moment / sum)
}

fn small_puff(side: i32, x: f32) -> Frame {
    Frame::of(grid(side, |point| puff(1.6 * (point - Vec3::X * x))))
}

#[test]
fn merging_keeps_the_amount_and_place_of_smoke_on_the_finest_voxels() {
    let (coarse, fine) = (small_puff(17, -0.1), small_puff(40, 0.15));
    let both = merged(&[&coarse, &fine]).unwrap();
    let [first, second, all] = [&coarse, &fine, &both].map(|frame| moments(&frame.density));
    assert_eq!(both.density.index_to_world(), fine.density.index_to_world());
    assert!((all.0 / (first.0 + second.0) - 1.0).abs() < 0.003, "{all:?}");
    assert!(all.1.abs_diff_eq((first.1 * first.0 + second.1 * second.0) / all.0, 0.002));
}

#[test]
fn colour_and_velocity_mix_by_density_and_other_scalars_add() {
    let even = |density: f32| {
        let mut frame = Frame::of(grid(8, |_| density));
        frame.scalars.insert("heat".into(), grid(8, |_| 2.0));
        frame
    };
    let red = Frame { color: Some(grid(8, |_| Vec3::X)), ..even(3.0) };
    let moving = Frame { velocity: Some(grid(8, |_| Vec3::Y * 8.0)), ..even(1.0) };
    let both = merged(&[&red, &moving]).unwrap();
    let to_world = both.density.index_to_world();
    let read = |grid: &Option<_>| nearest(grid.as_ref().unwrap(), to_world, IVec3::ZERO)[100];
    assert!(read(&both.color).abs_diff_eq(Vec3::new(1.0, 0.25, 0.25), 1e-5));
    assert!(read(&both.velocity).abs_diff_eq(Vec3::Y * 2.0, 1e-3));
    assert!((moments(&both.scalars["heat"]).0 - 4.0).abs() < 1e-5);
}

#[test]
fn smoothing_keeps_the_amount_place_and_colour_of_smoke() {
    let color = Vec3::new(0.9, 0.5, 0.1);
    let frame = Frame { color: Some(grid(24, |_| color)), ..small_puff(24, 0.05) };
    let before = moments(&frame.density);
    for amount in [0.3, 1.0] {
        let smooth = smoothed(&frame, &|_| amount).unwrap();
        let after = moments(&smooth.density);
        assert!((after.0 / before.0 - 1.0).abs() < 0.005, "{amount}: {after:?} against {before:?}");
        assert!(after.1.abs_diff_eq(before.1, 1e-3));
        for brick in smooth.density.bricks() {
            let to_world = smooth.density.index_to_world();
            let colors = nearest(smooth.color.as_ref().unwrap(), to_world, brick.origin);
            let mut smoky = colors.iter().zip(brick.values.iter()).filter(|it| *it.1 > 1e-6);
            assert!(smoky.all(|(found, _)| found.abs_diff_eq(color, 1e-3)));
        }
    }
}

/// The root of the summed squares of their difference.
fn distance(one: &SparseGrid<f32>, other: &SparseGrid<f32>) -> f64 {
    let difference = sum(vec![one.clone(), other.map(|it| -it)]).unwrap().unwrap();
    difference.values().map(|it| f64::from(it).powi(2)).sum::<f64>().sqrt()
}

#[test]
fn a_puff_in_an_even_flow_is_carried_with_its_heat_and_its_colour() {
    let at = |x: f32| {
        let Frame { density, .. } = small_puff(48, x);
        Frame {
            scalars: [("flame".to_owned(), density.map(|it| 2.0 * it))].into(),
            color: Some(grid(48, |point| Vec3::new(0.5 + point.x - x, 0.2, 0.9))),
            velocity: Some(grid(16, |_| Vec3::X * 0.6)),
            ..Frame::of(density)
        }
    };
    let (before, after) = (at(-0.15), at(0.15));
    for (start, share) in [(Some(&before), 0.3), (Some(&before), 0.5), (None, 0.6)] {
        let (found, expected) =
            (between(start, &after, share, 0.5).unwrap(), at(0.3 * share - 0.15));
        let size = distance(&expected.density, &expected.density.emptied());
        assert!(distance(&found.density, &expected.density) < 0.02 * size, "at {share}");
        assert!(distance(&found.scalars["flame"], &expected.scalars["flame"]) < 0.04 * size);
        let [found, expected] = [found, expected].map(|it| it.color.unwrap().get(IVec3::splat(24)));
        assert!(found.abs_diff_eq(expected, 0.005), "{found}, not {expected}");
    }
}

#[test]
fn where_one_frame_has_no_usable_velocity_a_frame_between_has_the_other_s() {
    let moving = |velocity| Frame { velocity: Some(grid(8, |_| velocity)), ..small_puff(8, 0.0) };
    for unknown in [Vec3::ZERO, Vec3::new(1.0, f32::NAN, 0.0), Vec3::INFINITY] {
        let made = between(Some(&moving(unknown)), &moving(Vec3::X), 0.25, 0.1).unwrap();
        assert_eq!(made.velocity.unwrap().get(IVec3::splat(4)), Vec3::X, "{unknown}");
    }
}

#[test]
fn frames_half_way_beat_a_cross_fade_and_are_as_sharp_as_their_neighbours() {
    let emitter =
        "emitter = [{ shape.sphere = { center = [0.5, 0.2, 0.5], radius = 0.1 }, noise = 0.5 }]";
    for air in [
        "domain = { min = [0, 0, 0], max = [1, 1.5, 1], resolution = 60 }",
        "edition = 2\ndomain.cell_size = 0.03",
    ] {
        let scene = Scene::parse("a.toml", &format!("{air}\n{emitter}")).unwrap();
        let mut simulation = Simulation::new(&scene, BackendKind::Cpu).unwrap();
        let mut errors = DVec2::ZERO;
        for _ in 0..3 {
            (0..10).for_each(|_| simulation.advance().unwrap());
            let [before, own, after] = [(); 3].map(|()| {
                simulation.advance().unwrap();
                simulation.whole_frame().unwrap()
            });
            let made = between(Some(&before), &after, 0.5, 1.0 / 12.0).unwrap().density;
            let faded = cross_faded([&before, &after], 0.5).unwrap().density;
            let error = DVec2::from([&made, &faded].map(|it| distance(it, &own.density)));
            let pulse =
                sharpness(&made) / sharpness(&before.density).midpoint(sharpness(&after.density));
            eprintln!(
                "{air}: {} of a cross-fade's error, {pulse} of the sharpness",
                error.x / error.y
            );
            // At first the smoke has hardly left its source, whose noise between frames no frame tells of.
            assert!(error.x < error.y && (pulse - 1.0).abs() < 0.04);
            errors += error;
        }
        eprintln!("over the shot: {}", errors.x / errors.y);
        assert!(errors.x <= 0.5 * errors.y);
    }
}

#[test]
fn particles_fly_their_arcs_between_frames_and_live_only_their_lives() {
    let thrown = |id: u32, born: f32, lifetime: f32, time: f32| {
        let age = time - born;
        let (position, velocity) = (
            Vec3::new(9.0 * age, 3.0 * age - 5.0 * age * age, 0.0),
            Vec3::new(9.0, 3.0 - 10.0 * age, 0.0),
        );
        (0.0..lifetime).contains(&age).then_some(Particle {
            position,
            velocity,
            age,
            lifetime,
            mass: 1.0,
            flavor: 0,
            id,
        })
    };
    let at = |time: f32| {
        let lives = [(0.0, 9.0), (0.0, 0.22), (0.0, 0.28), (0.23, 9.0), (0.27, 9.0)];
        let particles = Vec::from_iter(
            (0..).zip(lives).filter_map(|(id, (born, life))| thrown(id, born, life, time)),
        );
        Frame { particles: vec![particles.into()], ..small_puff(8, 0.0) }
    };
    let (found, expected) = (
        between(Some(&at(0.2)), &at(0.3), 0.5, 0.1).unwrap().particles.remove(0),
        at(0.25).particles.remove(0),
    );
    assert_eq!(Vec::from_iter(found.iter().map(|it| it.id)), [0, 2, 3]);
    assert!(found[0].position.abs_diff_eq(expected[0].position, 1e-5));
    assert!(found.iter().zip(&*expected).all(|(a, b)| a.position.abs_diff_eq(b.position, 0.013) && (a.age - b.age).abs() < 1e-6));

    let swarm = |x: f32| Frame {
        particles: vec![Vec::from_iter((0..1000).filter_map(|id| thrown(id, 0.0, 9.0, x))).into()],
        ..small_puff(8, 0.0)
    };
    let mixed = cross_faded([&swarm(0.0), &swarm(1.0)], 0.3).unwrap().particles.remove(0);
    assert_eq!(mixed.len(), 1000);
    assert!(mixed.iter().filter(|it| it.age > 0.0).count().abs_diff(300) < 5);
}

#[test]
fn coarsening_keeps_the_amount_and_place_of_smoke() {
    let frame = small_puff(100, 0.2);
    let (coarse, (amount, place)) = (coarsened(&frame, 50).density, moments(&frame.density));
    assert!(coarse.bricks().len() <= 50 && coarse.index_to_world().x_axis.x > 0.015);
    assert!(
        (moments(&coarse).0 / amount - 1.0).abs() < 1e-5
            && moments(&coarse).1.distance(place) < 1e-3
    );
}

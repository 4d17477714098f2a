use glam::{DVec3, IVec3, Vec3};

use super::{merged, smoothed};
use crate::frame::Frame;
use crate::grid::resample::nearest;
use crate::grid::sparse::{BRICK_SIDE, SparseGrid, cube};
use crate::render::tests::{grid, puff};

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

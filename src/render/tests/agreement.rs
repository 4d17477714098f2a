//! The ray marcher against its plain twin and against the path tracer.

use super::*;
use crate::scene::look::{Finish, Solid};
use crate::shape::PlacedShape;

pub(super) fn daylight() -> Shot {
    Shot::puff().seen_from([1.5, 1.5, 2.5], [0.1, -0.2, 0.0], 26.0).with(|look| {
        look.lights = vec![sun([0.5, -1.0, -0.3], 3.0), sky(0.3)];
        (look.ground, look.smoke.albedo) = (Some(GROUND), Vec3::new(0.95, 0.6, 0.3));
    })
}

#[test]
fn the_cached_marcher_is_within_two_percent_of_the_plain_one() {
    for interpolation in [Interpolation::Linear, Interpolation::Cubic] {
        let shot = Shot::puff().sized(12).with(|look| look.smoke.interpolation = interpolation);
        let bias = bias(&shot.pair(Way::Cached, 4), &shot.pair(Way::Plain, 32));
        assert!(bias < 0.02, "{interpolation:?}: {bias}");
    }
}

#[test]
fn the_plain_marcher_matches_the_path_tracer() {
    assert_matches_path_tracer(&Shot::puff().sized(8), Way::Plain, 64, 2048);
    assert_matches_path_tracer(&daylight().sized(8).bouncing(16), Way::Plain, 256, 512);
}

#[test]
fn each_number_of_bounces_matches_the_path_tracer() {
    for bounces in [1, 2, 3, 64] {
        assert_matches_path_tracer(&Shot::puff().bouncing(bounces), Way::Cached, 32, 512);
        assert_matches_path_tracer(&daylight().bouncing(bounces), Way::Cached, 32, 128);
    }
}

#[test]
fn thick_white_steam_matches_the_path_tracer() {
    let shot = Shot::puff()
        .bouncing(200)
        .with(|look| (look.smoke.extinction, look.smoke.albedo) = (Some(40.0), Vec3::splat(0.99)));
    assert_matches_path_tracer(&shot, Way::Cached, 64, 512);
}

#[test]
fn strong_backlight_matches_the_path_tracer() {
    let shot = Shot::puff().bouncing(64).with(|look| {
        (look.lights, look.smoke.anisotropy) = (vec![quad([-0.4, 0.1, -2.5], 0.6, 60.0)], 0.8)
    });
    assert_matches_path_tracer(&shot, Way::Cached, 64, 1024);
}

#[test]
fn a_camera_inside_the_smoke_matches_the_path_tracer() {
    for bounces in [1, 64] {
        let shot =
            Shot::puff().bouncing(bounces).seen_from([0.05, 0.1, 0.2], [-0.3, 0.0, -1.0], 70.0);
        assert_matches_path_tracer(&shot, Way::Cached, 64, 512);
    }
}

#[test]
fn a_coarse_puff_that_fills_the_frame_matches_the_path_tracer() {
    let shot =
        Shot::puff().of(grid(12, puff)).bouncing(64).seen_from([0.3, 0.4, 2.5], [0.0; 3], 15.0);
    assert_matches_path_tracer(
        &shot.with(|look| look.smoke.extinction = Some(20.0)),
        Way::Cached,
        64,
        512,
    );
}

#[test]
fn smoke_that_the_ground_cuts_through_matches_the_path_tracer() {
    let shot =
        daylight().bouncing(16).with(|look| look.ground = Some(Ground { height: -0.1, ..GROUND }));
    assert_matches_path_tracer(&shot, Way::Cached, 32, 256);
}

#[test]
fn solids_in_the_smoke_match_the_path_tracer() {
    let solids = vec![
        Solid {
            shape: PlacedShape::sphere(Vec3::new(0.2, 0.0, 0.25), 0.2),
            finish: Finish::Matte { albedo: Albedo::Even(Vec3::new(0.3, 0.6, 0.9)) },
        },
        Solid {
            shape: PlacedShape::cuboid(Vec3::new(-0.2, 0.25, 0.0), Vec3::new(0.4, 0.01, 0.4)),
            finish: Finish::Holdout,
        },
    ];
    for bounces in [1, 16] {
        let shot = daylight().bouncing(bounces).with(|look| look.solids = solids.clone());
        assert_matches_path_tracer(&shot, Way::Cached, 64, 256);
    }
}

#[test]
fn coloured_smoke_matches_the_path_tracer() {
    let mut shot = Shot::puff().bouncing(16);
    shot.frame.color = Some(grid(24, |point| {
        if point.y > 0.0 { Vec3::new(1.0, 0.3, 0.2) } else { Vec3::new(0.2, 0.5, 1.0) }
    }));
    assert_matches_path_tracer(&shot, Way::Cached, 64, 1024);
}

#[test]
fn a_large_thin_volume_in_cells_coarser_than_its_voxels_matches_the_path_tracer() {
    assert_matches_path_tracer(&Shot::puff().of(grid(192, puff)).bouncing(8), Way::Cached, 16, 256);
}

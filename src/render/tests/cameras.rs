//! Depth of field, and parallel rays.

use super::agreement::daylight;
use super::blur::spread;
use super::*;

/// A faint ball in pixels of 1/32 m.
fn ball_from(distance: f32, lens: Lens) -> Shot {
    let ball = grid(32, |point| (1.0 - point.length() / 0.12).max(0.0));
    let fov = 2.0 * (0.5 / distance).atan().to_degrees();
    let shot = Shot::puff().of(ball).seen_from([0.0, 0.0, distance], [0.0; 3], fov).sized(32);
    shot.with(|look| (look.smoke.extinction, look.lens) = (Some(0.1), lens))
}

#[test]
fn parallel_rays_show_a_thing_as_large_from_any_distance() {
    let (sum, variance) = spread(&ball_from(100.0, Lens::default()), 0.0, 3);
    for distance in [0.6, 30.0] {
        let lens = Lens { orthographic: Some(1.0), ..Lens::default() };
        let found = spread(&ball_from(distance, lens), 0.0, 3);
        assert!((found.0 / sum - 1.0).abs() < 0.01 && found.1.abs_diff_eq(variance, 5e-5));
    }
}

/// A disc of diameter D adds D²/16 to the variance along each axis.
#[test]
fn a_lens_spreads_a_thing_over_its_circle_of_confusion() {
    let (sum, variance) = spread(&ball_from(20.0, Lens::default()), 0.0, 3);
    for orthographic in [None, Some(1.0)] {
        for (focus_distance, diameter) in [(None, 0.0), (Some(10.0), 0.5), (Some(40.0), 0.25)] {
            let lens = Lens { aperture: 0.5, focus_distance, orthographic };
            let found = spread(&ball_from(20.0, lens), 0.0, 3);
            let added = (found.1 - variance) * 16.0 - diameter * diameter;
            assert!((found.0 / sum - 1.0).abs() < 0.02, "{lens:?}: {} against {sum}", found.0);
            assert!(
                added.abs().max_element() < 0.003 + 0.02 * diameter * diameter,
                "{lens:?}: {added}"
            );
        }
    }
}

#[test]
fn both_cameras_match_the_path_tracer() {
    for lens in [
        Lens { aperture: 0.4, focus_distance: Some(2.0), orthographic: None },
        Lens { orthographic: Some(1.4), ..Lens::default() },
    ] {
        let shot = daylight().bouncing(16).with(|look| look.lens = lens);
        assert_matches_path_tracer(&shot, Way::Cached, 32, 256);
    }
}

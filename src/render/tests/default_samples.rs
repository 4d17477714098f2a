//! The ray marcher as most people use it, at four samples.

use super::agreement::daylight;
use super::*;
use crate::format::vdb::{self, Selection};
use crate::frame::GridSet;
use crate::scene::look::{Finish, Solid};
use crate::shape::PlacedShape;

const SAMPLES: u32 = 4;

/// Of one picture of a pair, over its RMS.
fn noise([first, second]: &[Image; 2]) -> f64 {
    difference(first, second) / 2_f64.sqrt()
}

#[test]
fn three_clouds_match_the_path_tracer() {
    let read = |bytes| vdb::decode(bytes, &Selection::of(&GridSet::default())).unwrap().0.density;
    let billow = Shot::puff()
        .of(read(include_bytes!("../../../benches/cases/billow.vdb")))
        .seen_from([0.5, 0.9, 3.0], [0.0, 0.8, 0.0], 20.0)
        .with(|look| look.smoke.extinction = Some(40.0));
    let wisps = grid(64, |point| {
        let sheets = (11.0 * point.x + 3.0 * (9.0 * point.y).sin() + 5.0 * point.z).sin();
        puff(point) * (1.0 - 3.0 * sheets.abs()).max(0.0)
    });
    let wisps = daylight().of(wisps).with(|look| look.smoke.extinction = Some(30.0));
    for shot in [Shot::puff(), billow, wisps] {
        let shot = shot.sized(64).bouncing(32);
        let (ours, truth) = (shot.pair(Way::Cached, SAMPLES), shot.pair(Way::Path, 512));
        let brightness = (mean(&ours[0]) + mean(&ours[1])) / (mean(&truth[0]) + mean(&truth[1]));
        // So small a picture has the fewest photons, and so the widest average.
        let bias = bias(&ours, &truth);
        assert!(brightness.abs_diff_eq(Vec4::ONE, 0.015) && bias < 0.03, "{brightness}, {bias}");
    }
}

#[test]
fn the_ground_and_solids_have_no_grain_and_keep_their_light() {
    let ball = Solid {
        shape: PlacedShape::sphere(Vec3::new(0.0, -0.2, 0.7), 0.3),
        finish: Finish::Matte { albedo: Albedo::Even(Vec3::splat(0.7)) },
    };
    let shot = daylight().bouncing(8).with(|look| {
        (look.lights, look.solids) = (vec![sky(0.5), quad([-1.5, 1.2, 0.8], 1.0, 5.0)], vec![ball]);
    });
    // The camera is between the smoke and a patch of the ball, or of the ground beside it.
    for target in [[0.0, 0.1, 0.7], [0.5, -0.5, 0.6]] {
        let shot = shot.clone().seen_from([0.2, 1.5, 0.8], target, 8.0);
        let pair = shot.clone().sized(192).pair(Way::Cached, SAMPLES);
        let ratio = mean(&pair[0]) / mean(&shot.picture(Way::Path, 256));
        assert!(noise(&pair) < 0.01, "{target:?}: {}", noise(&pair));
        assert!(ratio.abs_diff_eq(Vec4::ONE, 0.015), "{target:?}: {ratio}");
    }
}

/// The smoke crosses bricks, and thickens until its cells are divided. The camera follows it.
#[test]
fn moving_smoke_does_not_flicker() {
    let picture = |frame: u8| {
        let shift = Vec3::X * (0.013 * f32::from(frame) - 0.07);
        let shot = Shot::puff().of(grid(40, |point| puff(1.2 * (point - shift)))).bouncing(16);
        let shot = shot.seen_from((shift + Vec3::Z * 2.5).into(), shift.into(), 16.0).sized(48);
        let shot = shot.with(|look| {
            look.smoke.extinction = Some(26.0 + 2.0 * f32::from(frame));
            look.lights = vec![sun([1.0, -1.0, -0.5], 3.0), sky(0.1)];
        });
        shot.picture(Way::Cached, SAMPLES)
    };
    let pictures: Vec<_> = (0..12).map(picture).collect();
    for [before, now, after] in pictures.array_windows() {
        let jump = (mean(before) + mean(after)).x / (2.0 * mean(now).x) - 1.0;
        assert!(jump.abs() < 0.007 && difference(now, after) < 0.04, "{jump}");
    }
}

/// A hard-edged ball of 16 voxels. Steps on its face show as light that changes from pixel to pixel.
#[test]
fn smoothing_takes_the_steps_off_dense_smoke_and_leaves_distant_smoke_alone() {
    let ball = Shot::puff().of(grid(20, |point| f32::from(point.length() < 0.4))).with(|look| {
        (look.smoke.extinction, look.lights) = (Some(200.0), vec![sun([0.4, -0.4, -1.0], 3.0)]);
    });
    let picture = |pixels: u32, fov: f32, smoothing: Option<f32>| {
        let shot = ball.clone().seen_from([0.3, 0.4, 2.5], [0.0; 3], fov).sized(pixels);
        shot.with(|look| look.smoke.smoothing = smoothing).picture(Way::Cached, 16)
    };
    let roughness = |image: Image| {
        let bends = |row: &[[f32; 4]]| -> f32 {
            row.windows(9).map(|it| (it[0][0] + it[8][0] - 2.0 * it[4][0]).powi(2)).sum()
        };
        image.pixels.chunks(64).map(bends).sum::<f32>().sqrt() / mean(&image).x
    };
    let [stepped, smooth] = [Some(0.0), None].map(|it| roughness(picture(64, 9.0, it)));
    assert!(smooth < 0.25 * stepped, "{smooth} against {stepped}");
    assert_eq!(picture(16, 22.0, None), picture(16, 22.0, Some(0.0)));
}

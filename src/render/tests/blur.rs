//! Motion blur of smoke and glow.

use glam::{DVec2, Vec3};

use super::{Shot, Way, grid, sky};
use crate::scene::look::{Glow, GlowColors};

/// A faint ball that moves to the right, seen from afar in pixels of 1/32 m.
fn drifting(speed: f32, velocity_voxels: i32) -> Shot {
    let ball = grid(32, |point| (1.0 - point.length() / 0.12).max(0.0));
    let fov = 2.0 * (0.5_f32 / 100.0).atan().to_degrees();
    let mut shot = Shot::puff().of(ball).seen_from([0.0, 0.0, 100.0], [0.0; 3], fov).sized(32);
    shot.frame.velocity = Some(grid(velocity_voxels, |_| Vec3::X * speed));
    shot.with(|look| look.smoke.extinction = Some(0.1))
}

/// One channel's sum, and its variance about the picture's middle, in m².
pub(super) fn spread(shot: &Shot, shutter: f32, channel: usize) -> (f64, DVec2) {
    let image = shot.clone().with(|look| look.shutter = shutter).picture(Way::Cached, 16);
    let (mut sum, mut moment) = (0.0, DVec2::ZERO);
    for (offset, pixel) in image.pixels.iter().enumerate() {
        let place = (DVec2::new((offset % 32) as f64, (offset / 32) as f64) - 15.5) / 32.0;
        sum += f64::from(pixel[channel]);
        moment += place * place * f64::from(pixel[channel]);
    }
    (sum, moment / sum)
}

/// A streak of length L adds L²/12 to the variance along it, and nothing across.
#[track_caller]
fn assert_streaks(shot: &Shot, shutter: f32, channel: usize, metres: f64) {
    let (sharp, blurred) = (spread(shot, 0.0, channel), spread(shot, shutter, channel));
    assert!((blurred.0 / sharp.0 - 1.0).abs() < 0.01, "{sharp:?} became {blurred:?}");
    let added = (blurred.1 - sharp.1) * 12.0;
    assert!((added.x.sqrt() / metres - 1.0).abs() < 0.02 && added.y.abs() < 1e-3, "{added}");
}

#[test]
fn smoke_blurs_by_speed_times_shutter_time() {
    assert_streaks(&drifting(4.0, 32), 0.1, 3, 0.4);
}

#[test]
fn velocity_may_have_its_own_voxels() {
    assert_streaks(&drifting(-10.0, 10), 0.05, 3, 0.5);
}

#[test]
fn colour_moves_with_its_smoke() {
    let mut shot = drifting(4.0, 32);
    shot.frame.color =
        Some(grid(32, |point| Vec3::new(1.0, f32::from(point.length() < 0.08), 0.0)));
    assert_streaks(
        &shot.with(|look| look.lights = vec![super::sun([0.0, 0.0, -1.0], 1.0)]),
        0.1,
        1,
        0.4,
    );
}

#[test]
fn glow_blurs_too() {
    let glow = Glow { colors: GlowColors::BlackBody([800.0, 2200.0]), ..super::glow::glow() };
    let mut shot = drifting(4.0, 32)
        .with(|look| (look.lights, look.smoke.glow) = (vec![sky(0.0)], Some(glow)));
    shot.frame.scalars.insert("heat".into(), shot.frame.density.clone());
    assert_streaks(&shot, 0.1, 0, 0.4);
}

#[test]
fn wild_speeds_are_cut_with_a_warning_and_broken_ones_are_still() {
    let open = |speed: f32| drifting(speed, 32).with(|look| look.shutter = 0.1).render();
    assert!(open(1e9).warnings[0].contains("velocity_scale"));
    assert!(open(f32::NAN).image.pixels == open(0.0).image.pixels);
}

//! Glow, against closed forms and the path tracer.

use glam::{IVec3, Vec3, Vec4, Vec4Swizzles};

use super::{GROUND, Shot, WAYS, Way, assert_matches_path_tracer, bias, grid, mean, sky, slab};
use crate::render::glow::blackbody;
use crate::scene::look::{Glow, GlowColors};

pub(in crate::render) fn glow() -> Glow {
    Glow {
        grid: "heat".into(),
        range: Some([0.0, 1.0]),
        color_grid: None,
        color_range: None,
        colors: GlowColors::BlackBody([2500.0, 4000.0]),
        intensity: Some(5.0),
    }
}

/// The puff in the dark, with a hot ball in it.
fn ember(center: Vec3, radius: f32) -> Shot {
    let mut shot =
        Shot::puff().with(|look| (look.lights, look.smoke.glow) = (vec![sky(0.0)], Some(glow())));
    shot.frame
        .scalars
        .insert("heat".into(), grid(24, |point| 2.0 - 2.0 * point.distance(center) / radius));
    shot
}

#[test]
fn a_glowing_slab_matches_its_integral() {
    for extinction in [0.0, 0.05, 0.4] {
        let glow = Glow { range: Some([0.0, 2.0]), ..glow() };
        let mut shot = Shot::puff().of(slab(IVec3::new(4, 4, 2))).with(|look| {
            look.lights = vec![sky(0.0)];
            (look.smoke.extinction, look.smoke.albedo) = (Some(extinction), Vec3::ZERO);
            look.smoke.glow = Some(glow.clone());
        });
        shot.frame.scalars.insert("heat".into(), shot.frame.density.clone());
        let shot = shot.seen_from([0.0, 0.0, 100.0], [0.0; 3], 1.0);
        // ∫ T ε along a ray, halfway up the range. Heat and smoke rise through one voxel at each face.
        let (mut expected, mut through) = (Vec3::ZERO, 1.0);
        for z in (0..1700).map(|step| (step as f32 + 0.5) * 0.01) {
            let value = z.min(17.0 - z).min(1.0);
            let (share, kept) = (0.5 * value, (-0.005 * extinction * value).exp());
            let emission = blackbody::color(2500.0 + 1500.0 * share) * (5.0 * share * share);
            expected += emission * (through * kept * 0.01);
            through *= kept * kept;
        }
        for way in WAYS {
            let found = mean(&shot.picture(way, if way == Way::Path { 256 } else { 8 })).xyz();
            assert!(
                (found / expected).abs_diff_eq(Vec3::ONE, 0.015),
                "{way:?}, {extinction}: {found} for {expected}"
            );
        }
    }
}

#[test]
fn white_smoke_hides_none_of_the_light_of_a_glowing_ball() {
    // Both are round, so a far camera gets the same share of the power with smoke or without.
    let shot = ember(Vec3::ZERO, 0.2).of(grid(24, |point| (8.0 * (0.4 - point.length())).min(1.0)));
    let shot = shot.seen_from([0.0, 0.0, 20.0], [0.0; 3], 3.0).bouncing(256);
    let lit = |extinction: f32, way: Way, samples: u32| {
        let shot = shot.clone().with(|look| {
            (look.smoke.extinction, look.smoke.albedo) = (Some(extinction), Vec3::ONE)
        });
        mean(&shot.picture(way, samples)).x
    };
    let bare = lit(0.0, Way::Cached, 256);
    for (way, samples) in [(Way::Path, 512), (Way::Cached, 64)] {
        let share = lit(6.0, way, samples) / bare;
        assert!((share - 1.0).abs() < 0.025, "{way:?}: {share}");
    }
}

#[test]
fn the_marchers_light_smoke_by_its_glow_as_the_path_tracer_does() {
    let shot = ember(Vec3::new(0.1, -0.1, 0.0), 0.3);
    assert_matches_path_tracer(&shot, Way::Cached, 32, 512);
    assert_matches_path_tracer(&shot, Way::Plain, 32, 512);
    assert_matches_path_tracer(&shot.bouncing(16), Way::Cached, 32, 512);
}

#[test]
fn a_glow_of_few_voxels_keeps_its_halo_at_the_default_samples() {
    for (radius, extinction) in [(0.3, 2.0), (0.15, 4.0)] {
        let shot = ember(Vec3::new(0.1, -0.1, 0.0), radius)
            .with(|look| look.smoke.extinction = Some(extinction));
        let [ours, truth] =
            [(Way::Cached, 4), (Way::Path, 2048)].map(|(way, samples)| shot.pair(way, samples));
        let bias = bias(&ours, &truth);
        assert!(bias < 0.025, "{radius}, {extinction}: {bias}");
    }
}

#[test]
fn glow_lights_the_ground_as_in_the_path_tracer() {
    let shot = ember(Vec3::new(0.0, -0.2, 0.0), 0.25).with(|look| look.ground = Some(GROUND));
    let shot = shot.seen_from([0.0, 0.0, 2.5], [0.0, -0.5, 0.8], 8.0).bouncing(4);
    let [ours, truth] = [(Way::Cached, 128), (Way::Path, 2048)]
        .map(|(way, samples)| mean(&shot.picture(way, samples)).x);
    assert!((ours / truth - 1.0).abs() < 0.03, "{ours} for {truth}");
}

#[test]
fn glow_shows_without_smoke_and_has_no_alpha() {
    let shot = ember(Vec3::ZERO, 0.3).of(grid(8, |_| 0.0)).bouncing(4);
    for way in WAYS {
        let found = mean(&shot.picture(way, 2));
        assert!(found.x > 0.1 && found.w == 0.0, "{way:?}: {found}");
    }
}

#[test]
fn glow_has_a_layer_that_sums_with_the_lights_to_the_picture() {
    let shot = ember(Vec3::ZERO, 0.3)
        .with(|look| (look.lights, look.layers.lights) = (vec![sky(0.5)], true));
    for way in [Way::Cached, Way::Path] {
        let image = shot.picture(way, 4);
        let [sky, glow] = ["sky", "glow"].map(|name| image.layer(name).unwrap());
        assert_eq!(image.channels.len(), 6);
        assert!(sky.iter().all(|color| (color.x - color.z).abs() < 0.01));
        for ((&pixel, &sky), &glow) in image.pixels.iter().zip(&sky).zip(&glow) {
            assert!(Vec4::from(pixel).xyz().abs_diff_eq(sky + glow, 1e-4));
        }
    }
}

/// The mean radiance of a clear slab 16 m deep, whose heat is 1 and whose tone is 3.
fn slab_radiance(keys: &Glow, way: Way) -> Vec3 {
    let mut shot = Shot::puff().of(slab(IVec3::new(4, 4, 2))).with(|look| {
        (look.lights, look.smoke.extinction) = (vec![sky(0.0)], Some(0.0));
        look.smoke.glow = Some(keys.clone());
    });
    let heat = shot.frame.density.clone();
    shot.frame.scalars.extend([("tone".into(), heat.map(|it| 3.0 * it)), ("heat".into(), heat)]);
    mean(&shot.seen_from([0.0, 0.0, 100.0], [0.0; 3], 1.0).picture(way, 32)).xyz()
}

#[test]
fn one_grid_gives_the_brightness_and_another_a_place_on_the_ramp() {
    let ramp = vec![(0.25, Vec3::X), (0.5, Vec3::Y), (1.0, Vec3::Z)];
    let keys = Glow {
        color_grid: Some("tone".into()),
        color_range: Some([0.0, 4.0]),
        colors: GlowColors::Ramp(ramp),
        // Only the inside glows, where both grids are even.
        range: Some([0.99, 1.0]),
        ..glow()
    };
    for way in WAYS {
        let found = slab_radiance(&keys, way) / (5.0 * 15.0);
        assert!(found.abs_diff_eq(Vec3::new(0.0, 0.5, 0.5), 0.01), "{way:?}: {found}");
    }
}

#[test]
fn the_grid_is_interpolated_before_it_is_mapped() {
    // Between the last voxel and clear air the heat falls evenly, so ∫s² is a third of the way
    // down to the range's start. Mapping the voxels would give half a voxel, whatever the range.
    for (low, edge) in [(0.0, 1.0 / 3.0), (0.7, 0.1)] {
        let keys = Glow {
            range: Some([low, 1.0]),
            colors: GlowColors::Ramp(vec![(0.0, Vec3::ONE)]),
            ..glow()
        };
        for way in WAYS {
            let metres = slab_radiance(&keys, way).x / 5.0;
            assert!((metres - 15.0 - 2.0 * edge).abs() < 0.03, "{way:?} from {low}: {metres}");
        }
    }
}

#[test]
fn flames_that_lie_apart_light_the_ground_as_in_the_path_tracer() {
    let mut shot = ember(Vec3::ZERO, 0.2).with(|look| look.ground = Some(GROUND));
    let flames = |point: Vec3| 2.0 - 20.0 * point.abs().distance(Vec3::new(0.35, 0.3, 0.0));
    shot.frame.scalars.insert("heat".into(), grid(48, flames));
    let shot = shot.seen_from([0.0, 0.0, 2.5], [0.0, -0.5, 0.8], 8.0).bouncing(1);
    let [ours, truth] = [(Way::Cached, 64), (Way::Path, 1024)]
        .map(|(way, samples)| mean(&shot.picture(way, samples)).x);
    assert!((ours / truth - 1.0).abs() < 0.03, "{ours} for {truth}");
}

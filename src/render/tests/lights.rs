//! Points, spots and uneven skies, against exact answers and against the path tracer.

use std::f32::consts::{FRAC_1_PI, PI, TAU};

use glam::{UVec2, Vec2};

use super::agreement::daylight;
use super::features::shadow_on_ground;
use super::*;
use crate::scene::look::{Lamp, Spot};
use crate::sky::SkyMap;

fn lamp(position: [f32; 3], intensity: f32, radius: f32, spot: Option<Spot>) -> Light {
    let intensity = Vec3::splat(intensity);
    let kind = LightKind::Lamp(Lamp { position: position.into(), intensity, radius, spot });
    Light { name: format!("lamp at {position:?}"), kind }
}

fn photographed(degrees: f32, width: u32, radiance: impl Fn(u32, u32) -> Vec3) -> Light {
    let texels = (0..width * width / 2).map(|at| radiance(at % width, at / width)).collect();
    let map = SkyMap::new(UVec2::new(width, width / 2), texels).into();
    patterned_sky(1.0, SkyPattern::Image { map, degrees })
}

/// A black sky with a sun of irradiance 1, half-way up toward −Z before it is turned.
fn photographed_sun(degrees: f32) -> Light {
    let steradians = 4.0 * (TAU / 1024.0) * (PI / 512.0) * 0.5_f32.sqrt();
    let is_sun = |x, y| (511..513).contains(&x) && (127..129).contains(&y);
    photographed(degrees, 1024, |x, y| Vec3::splat(f32::from(is_sun(x, y)) / steradians))
}

fn evening() -> Light {
    photographed(40.0, 64, |x, y| match (x, y) {
        (20, 11) => Vec3::new(300.0, 200.0, 100.0),
        (40..46, 6..12) => Vec3::splat(4.0),
        _ => Vec3::new(0.1, 0.2, 0.4) * (0.2 + x.abs_diff(32) as f32 / 20.0),
    })
}

/// Holds a row of white ground, one metre under a light, to its irradiance at each distance from it.
#[track_caller]
fn assert_lights_the_ground(light: Light, irradiance: impl Fn(f32) -> f32) {
    let shot = Shot::puff().of(grid(8, |_| 0.0)).seen_from([0.0, 5.0, 0.0], [0.0; 3], 30.0);
    let shot = shot.sized(32).with(|look| {
        look.ground = Some(Ground { height: 0.0, albedo: Albedo::Even(Vec3::ONE), ..GROUND });
        (look.lights, look.lens.orthographic) = (vec![light], Some(2.0));
        look.settings.light_samples = Some(16);
    });
    for way in WAYS {
        let image = shot.picture(way, if way == Way::Path { 2048 } else { 256 });
        for x in 0..32 {
            let distance = ((Vec2::new(x as f32, 16.0) - 15.5) / 16.0).length();
            let (found, exact) = (pixel(&image, x, 16).x, irradiance(distance) * FRAC_1_PI);
            assert!((found - exact).abs() < 0.005, "{way:?}, {x}: {found} against {exact}");
        }
    }
}

#[test]
fn a_point_and_a_ball_follow_the_inverse_square() {
    for radius in [0.0, 0.05] {
        assert_lights_the_ground(lamp([0.0, 1.0, 0.0], 1.0, radius, None), |x| {
            (1.0 + x * x).powf(-1.5)
        });
    }
}

#[test]
fn a_spot_dims_evenly_with_the_angle_between_its_cones() {
    let spot = Spot { look_at: Vec3::ZERO, degrees: [29.0, 74.0] };
    assert_lights_the_ground(lamp([0.0, 1.0, 0.0], 1.0, 0.0, Some(spot)), |x| {
        ((37.0 - x.atan().to_degrees()) / 22.5).clamp(0.0, 1.0) * (1.0 + x * x).powf(-1.5)
    });
}

#[test]
fn lamps_match_the_path_tracer() {
    let spot = Spot { look_at: Vec3::new(0.0, 0.1, 0.0), degrees: [12.0, 24.0] };
    for lights in [
        vec![lamp([-1.2, 1.0, 0.6], 10.0, 0.0, Some(spot)), lamp([0.8, 0.0, 0.5], 1.0, 0.0, None)],
        vec![lamp([0.1, 0.0, 0.1], 0.5, 0.25, None)],
    ] {
        for bounces in [1, 16] {
            let shot = daylight().bouncing(bounces).with(|look| look.lights = lights.clone());
            assert_matches_path_tracer(&shot, Way::Cached, 32, 1024);
        }
    }
}

#[test]
fn an_even_picture_of_a_sky_lights_as_an_even_sky_does() {
    let under = |sky: Light| daylight().bouncing(4).with(|look| look.lights = vec![sky]);
    let (even, picture) = (under(sky(0.5)), under(photographed(9.0, 8, |_, _| Vec3::splat(0.5))));
    for way in WAYS {
        let ratio = mean(&picture.picture(way, 16)) / mean(&even.picture(way, 16));
        assert!(ratio.abs_diff_eq(Vec4::ONE, 0.01), "{way:?}: {ratio}");
    }
}

#[test]
fn a_photographed_sun_casts_the_sharp_shadow_of_a_sun_where_it_is_turned_to() {
    for shadow_catcher in [false, true] {
        let real = shadow_on_ground().sized(16).with(|look| {
            look.smoke.extinction = Some(10.0);
            look.ground.as_mut().unwrap().shadow_catcher = shadow_catcher;
        });
        // A right-handed quarter turn takes −Z to −X.
        let shot = real.clone().with(|look| look.lights = vec![photographed_sun(90.0)]);
        for (way, samples) in [(Way::Cached, 4), (Way::Plain, 16), (Way::Path, 64)] {
            let (found, exact) = (shot.picture(way, samples), real.picture(way, samples));
            let level = |image: &Image, x| pixel(image, x, 8)[3 * usize::from(shadow_catcher)];
            let step = (level(&exact, 0) - level(&exact, 15)).abs();
            let differs = |&x: &usize| (level(&found, x) - level(&exact, x)).abs() > 0.02 * step;
            assert!(step > 0.1 && (0..16).filter(differs).count() <= 2, "{way:?}");
        }
    }
}

#[test]
fn a_photographed_sky_and_daylight_match_the_path_tracer() {
    let sun_direction = Vec3::new(0.5, -0.4, -0.3);
    let clear = patterned_sky(3.0, SkyPattern::Daylight { sun_direction });
    for lights in [vec![evening()], vec![clear]] {
        let shot = daylight().bouncing(16).with(|look| look.lights = lights);
        assert_matches_path_tracer(&shot, Way::Cached, 32, 512);
        assert_matches_path_tracer(&shot.sized(8), Way::Plain, 256, 1024);
    }
}

#[test]
fn a_sky_has_one_layer_for_all_of_its_parts() {
    let sky_alone = daylight().bouncing(8).with(|look| look.lights = vec![evening()]);
    let shot = sky_alone.clone().with(|look| {
        look.lights.push(lamp([0.8, 0.0, 0.5], 1.0, 0.0, None));
        (look.lights[1].name, look.layers.lights) = ("lamp".to_owned(), true);
    });
    for way in WAYS {
        let image = shot.picture(way, 32);
        let [sky, lamp] = [0, 1].map(|light| {
            let layer = image.layer(&shot.look.lights[light].name).unwrap();
            layer.iter().map(|pixel| pixel[0]).sum::<f32>() / 256.0
        });
        assert!(image.channels.len() == 6 && ((sky + lamp) / mean(&image).x - 1.0).abs() < 1e-3);
        assert!((sky / mean(&sky_alone.picture(way, 32)).x - 1.0).abs() < 0.03, "{way:?}");
    }
}

#[test]
fn samples_of_every_light_in_lanes_match_their_plain_twin() {
    use fearless_simd::prelude::*;

    use crate::render::lanes::{Floats, Vectors};
    use crate::render::light::Light;
    use crate::render::random::{Random, Seed};

    fn check<S: Simd>(simd: S, light: &Light) {
        let mut random = Random::new(Seed::new(8), 0);
        for _ in 0..200 {
            let (point, u) = ((4.0 * random.point().xyz() - 2.0).into(), random.point().xy());
            let numbers = u.to_array().map(|it| Floats::splat(simd, it));
            let found = light.sample_lanes(Vectors::splat(simd, point), numbers);
            let Some(plain) = light.sample(point, u) else {
                assert!(found.weight[5] <= 0.0);
                continue;
            };
            assert!(found.direction.store().get(5).abs_diff_eq(plain.direction, 1e-4));
            assert!((found.weight[5] - plain.weight).abs() < 1e-4 * plain.weight.max(0.1));
            assert!((found.distance[5].recip() - plain.distance.recip()).abs() < 1e-3);
            assert_eq!(found.tint.map_or(glam::Vec3A::ONE, |tints| tints.get(5)), plain.tint);
        }
    }

    let spot = Some(Spot { look_at: Vec3::ZERO, degrees: [40.0, 90.0] });
    let lamps = [(0.0, None), (0.4, None), (0.0, spot)].map(|(r, it)| lamp([1.0; 3], 1.0, r, it));
    let others = [quad([0.0, 1.0, 1.0], 0.8, 1.0), sun([1.0, -1.0, 0.0], 1.0), evening()];
    for light in Light::all_of(&[lamps, others].concat()) {
        for level in crate::simd::levels() {
            fearless_simd::dispatch!(level, simd => check(simd, &light));
        }
    }
}

//! Answers that are known from closed forms, tables and symmetry.

use std::f32::consts::{FRAC_PI_2, PI};

use super::*;
use crate::render::light;
use crate::render::random::{Random, Seed, Strata};

/// A slab 32 voxels deep, seen head-on through its middle. A step errs only on the ramps at its faces.
fn wall(optical_depth: f32) -> Shot {
    let shot = Shot::puff().of(slab(IVec3::splat(4))).seen_from([0.0, 0.0, 200.0], [0.0; 3], 1.0);
    shot.sized(8).with(|look| look.smoke.extinction = Some(optical_depth / 32.0))
}

#[test]
fn optical_depth_one_gives_an_alpha_of_0_632() {
    let expected = 1.0 - (-1.0_f32).exp();
    for step in [None, Some(0.1), Some(0.37), Some(0.75), Some(1.0)] {
        for jitter in [true, false] {
            let shot =
                wall(1.0).with(|look| (look.settings.step, look.settings.jitter) = (step, jitter));
            let unlit = shot.clone().with(|look| look.settings.integrator = Integrator::Density);
            for image in
                [shot.picture(Way::Cached, 4), shot.picture(Way::Plain, 1), unlit.render().image]
            {
                assert!(
                    image.pixels.iter().all(|pixel| (pixel[3] - expected).abs() < 0.002),
                    "step {step:?}"
                );
            }
        }
    }
    assert!((mean(&wall(1.0).picture(Way::Path, 4096)).w - expected).abs() < 0.002);
}

#[test]
fn white_smoke_vanishes_under_a_uniform_sky() {
    let shot = Shot::puff()
        .bouncing(u32::MAX)
        .with(|look| (look.lights, look.smoke.albedo) = (vec![sky(1.0)], Vec3::ONE));
    // Every path ends in the sky with all that it had.
    assert!(colors(&shot.picture(Way::Path, 8)).all(|color| color.abs_diff_eq(DVec3::ONE, 1e-5)));
    let marched = shot.picture(Way::Cached, 32);
    assert!(mean(&marched).w > 0.3, "the smoke must be there to vanish");
    assert!((mean(&marched).x - 1.0).abs() < 0.005, "{}", mean(&marched));
    assert!(colors(&marched).all(|color| color.abs_diff_eq(DVec3::ONE, 0.04)));
}

/// The share of a sun's light, falling along −z, that leaves a wide slab on the `side` of z.
fn scattered_share(shot: &Shot, side: f32, way: Way, samples: u32) -> f32 {
    // Gauss–Legendre on (0, 1), over the angle from the normal.
    const NODES: [(f32, f32); 3] =
        [(0.033_765, 0.085_662), (0.169_395, 0.180_381), (0.380_690, 0.233_957)];
    let nodes = NODES.into_iter().flat_map(|(node, weight)| [(node, weight), (1.0 - node, weight)]);
    let share = |(node, weight): (f32, f32)| {
        let (sin, cos) = (FRAC_PI_2 * node).sin_cos();
        let surface = Vec3::Z * 4.0 * side;
        let position = surface + Vec3::new(sin, 0.0, cos * side) * 2000.0;
        let view = shot.clone().seen_from(position.into(), surface.into(), cos * 1.5);
        let view = view.with(|look| look.settings.seed = node.to_bits().into());
        2.0 * PI * mean(&view.picture(way, samples)).x * sin * cos * weight * FRAC_PI_2
    };
    nodes.map(share).sum()
}

/// 8 m deep and 128 m wide, lit head-on.
fn lit_slab(optical_depth: f32, anisotropy: f32) -> Shot {
    Shot::puff().of(slab(IVec3::new(16, 16, 1))).bouncing(1000).with(|look| {
        look.lights = vec![sun([0.0, 0.0, -1.0], 1.0)];
        (look.smoke.extinction, look.smoke.anisotropy) = (Some(optical_depth / 8.0), anisotropy);
    })
}

#[test]
fn a_slab_reflects_and_transmits_as_van_de_hulst_tabulates() {
    let shot = lit_slab(2.0, 0.75);
    // Few photons turn right round, so the marcher's reflection has about 1.3% of noise.
    for (way, samples, tolerance) in [(Way::Path, 256, 0.015), (Way::Cached, 16, 0.04)] {
        let reflected = scattered_share(&shot, 1.0, way, samples);
        let transmitted = scattered_share(&shot, -1.0, way, samples) + (-2.0_f32).exp();
        assert!((reflected / 0.09739 - 1.0).abs() < tolerance, "{way:?} reflects {reflected}");
        assert!((transmitted / 0.66096 - 1.0).abs() < tolerance, "{way:?} transmits {transmitted}");
    }
}

#[test]
fn a_half_space_reflects_as_chandrasekhar_found() {
    // What comes back from below an optical depth of 10 is under a part in 10,000.
    let shot = lit_slab(10.0, 0.0);
    for (way, samples, tolerance) in [(Way::Path, 128, 0.01), (Way::Cached, 16, 0.02)] {
        let reflected = scattered_share(&shot, 1.0, way, samples);
        assert!((reflected / 0.414_947 - 1.0).abs() < tolerance, "{way:?} reflects {reflected}");
    }
}

#[test]
fn a_quad_and_its_four_quarters_give_the_same_picture() {
    let part = |offset: Vec3, side: f32| {
        let position = Vec3::new(-1.2, 0.0, 0.0) + offset;
        let quad = Quad {
            position,
            look_at: position + Vec3::X,
            up: Vec3::Y,
            size: [side; 2],
            radiance: Vec3::splat(9.0),
        };
        Light { name: offset.to_string(), kind: LightKind::Quad(quad) }
    };
    let quarters = cuboid(IVec3::new(1, 2, 2))
        .map(|corner| part((corner.as_vec3() - 0.5).with_x(0.0) * 0.5, 0.5));
    let whole = Shot::puff().sized(8).with(|look| look.lights = vec![part(Vec3::ZERO, 1.0)]);
    let split = whole.clone().with(|look| look.lights = quarters.collect());
    for (way, samples) in [(Way::Cached, 64), (Way::Plain, 64), (Way::Path, 4096)] {
        let difference = difference(&split.picture(way, samples), &whole.picture(way, samples));
        assert!(difference < 0.02, "{way:?} differs by {difference}");
    }
}

fn lamp_inside() -> Shot {
    Shot::puff().with(|look| look.lights = vec![quad([-0.1, 0.0, 0.1], 0.2, 30.0)])
}

#[test]
fn a_quad_inside_the_smoke_is_right_and_makes_no_fireflies() {
    for bounces in [1, 4] {
        assert_matches_path_tracer(
            &lamp_inside().sized(8).bouncing(bounces),
            Way::Cached,
            256,
            65_536,
        );
    }
    // Smoke that scatters once cannot outshine the light that it scatters.
    for way in WAYS {
        let image = lamp_inside().sized(96).picture(way, 1);
        assert!(colors(&image).all(|color| color.x <= 2.0 * 30.0), "{way:?}");
    }
}

#[test]
fn smoke_behind_a_light_casts_no_shadow() {
    // A wall of smoke stands on the left, out of view and behind the light.
    let scene = |wall: f32| {
        let smoke = grid(48, |point| if point.x < -0.42 { wall } else { puff(point * 2.5) });
        Shot::puff()
            .of(smoke)
            .seen_from([0.0, 0.0, 2.5], [0.0; 3], 8.0)
            .sized(4)
            .with(|look| look.lights = vec![quad([-0.3, 0.0, 0.0], 0.1, 100.0)])
    };
    for (way, samples) in [(Way::Cached, 16), (Way::Plain, 64), (Way::Path, 4096)] {
        let ratio =
            mean(&scene(20.0).picture(way, samples)).x / mean(&scene(0.0).picture(way, samples)).x;
        assert!((ratio - 1.0).abs() < 0.02, "{way:?}: {ratio}");
    }
}

#[test]
fn a_scene_a_thousand_times_the_size_gives_the_same_picture() {
    let scaled = |scale: f32| {
        let small = grid(24, puff);
        let to_world = DAffine3::from_scale(DVec3::splat(scale.into())) * small.index_to_world();
        let shot = Shot::puff().of(SparseGrid::new(to_world, small.bricks().to_vec(), Vec::new()));
        shot.seen_from([0.3 * scale, 0.4 * scale, 2.5 * scale], [0.0; 3], 30.0)
            .sized(8)
            .bouncing(8)
            .with(|look| {
                look.lights = vec![
                    quad([-1.5 * scale, 1.2 * scale, scale], scale, 40.0),
                    sun([1.0, -2.0, 0.5], 2.0),
                    sky(0.2),
                ];
                look.ground = Some(Ground { height: -0.5 * scale, ..GROUND });
                look.smoke.extinction = Some(8.0 / scale);
            })
    };
    for way in WAYS {
        for scale in [1000.0, 0.001] {
            // The random numbers are the same, so only a few rounded decisions differ.
            let difference =
                difference(&scaled(scale).picture(way, 32), &scaled(1.0).picture(way, 32));
            assert!(difference < 0.005, "{way:?} at {scale}: {difference}");
        }
    }
}

#[test]
fn stratified_light_samples_vary_less_than_independent_ones() {
    const POINTS: u32 = 16;
    let light = light::Light::all_of(&[quad([-1.5, 1.2, 0.8], 1.0, 1.0)]).remove(0);
    // The light that gets past an edge which hides part of the quad.
    let seen = |u: Vec4| {
        light
            .sample(Vec3::ZERO.into(), u.xy())
            .filter(|seen| seen.direction.y > 0.55)
            .map_or(0.0, |seen| seen.weight)
    };
    let variance = |estimate: &dyn Fn(Seed) -> f32| {
        let estimates: Vec<_> = (0..500).map(|seed| estimate(Seed::new(seed))).collect();
        let mean = estimates.iter().sum::<f32>() / 500.0;
        estimates.iter().map(|estimate| (estimate - mean).powi(2)).sum::<f32>()
    };
    let stratified = variance(&|seed| {
        (0..POINTS).map(|point| seen(Strata::new(seed, 0, POINTS).point(point))).sum()
    });
    let independent =
        variance(&|seed| (0..POINTS).map(|point| seen(Random::new(seed, point).point())).sum());
    assert!(stratified < independent / 3.0, "{stratified} against {independent}");
}

#[test]
fn a_large_step_gives_noise_when_jittered_and_bands_when_not() {
    // A wedge that deepens to the right, so its alpha is smooth along a row and even down a column.
    let wedge = grid(32, |point| f32::from(point.z < point.x));
    let shot = Shot::puff().of(wedge).seen_from([0.0, 0.0, 100.0], [0.0; 3], 0.45).sized(48);
    let shot = shot.with(|look| look.smoke.extinction = Some(1.0));
    let columns = |step: f32, jitter: bool| {
        let shot = shot
            .clone()
            .with(|look| (look.settings.step, look.settings.jitter) = (Some(step), jitter));
        let image = shot.picture(Way::Cached, 4);
        (0..48)
            .map(|x| (0..48).map(|y| pixel(&image, x, y).w).sum::<f32>() / 48.0)
            .collect::<Vec<_>>()
    };
    let worst = |jitter| {
        columns(6.0, jitter)
            .iter()
            .zip(columns(0.5, true))
            .map(|(a, b)| (a - b).abs())
            .fold(0.0, f32::max)
    };
    assert!(worst(true) < 0.01, "{}", worst(true));
    assert!(worst(false) > 0.04, "{}", worst(false));
}

#[test]
fn a_still_volume_does_not_flicker() {
    for way in WAYS {
        let mut shot = Shot::puff().bouncing(8);
        let first = shot.picture(way, 2);
        shot.frame.time = 7.5;
        assert_eq!(shot.picture(way, 2), first);
    }
}

#[test]
fn multiple_scattering_has_no_blotches_that_moving_smoke_would_show_as_flicker() {
    // Another seed gives every photon another path, as moving smoke does.
    let [first, second] = Shot::puff().sized(96).bouncing(64).pair(Way::Cached, 4);
    assert!(difference(&first, &second) / 2_f64.sqrt() < 0.025, "{}", difference(&first, &second));
}

#[test]
fn faulty_voxels_are_empty_and_give_one_warning() {
    let with_faults = |faults: [f32; 4]| {
        let is_faulty = |point: Vec3| point.y.abs() < 0.05;
        Shot::puff().bouncing(4).of(grid(24, |point| {
            if is_faulty(point) {
                faults[((point.x + 0.5) * 24.0) as usize % 4]
            } else {
                puff(point)
            }
        }))
    };
    for way in WAYS {
        let faulty =
            with_faults([f32::NAN, -3.0, f32::INFINITY, f32::NEG_INFINITY]).by(way, 2).render();
        let clean = with_faults([0.0; 4]).by(way, 2).render();
        assert_eq!(faulty.image, clean.image);
        assert_eq!((faulty.warnings.len(), clean.warnings.len()), (1, 0));
    }
}

#[test]
fn any_number_of_threads_gives_the_same_bits() {
    let mut shot =
        Shot::puff().sized(27).bouncing(8).seen_from([0.1, 0.0, 0.45], [0.0; 3], 70.0).with(
            |look| {
                look.lights.extend([sun([1.0, -2.0, 0.5], 2.0), sky(0.2)]);
                look.ground = Some(GROUND);
                look.layers = Layers {
                    depth: true,
                    lights: true,
                    shadow: true,
                    motion: true,
                    six_way: true,
                    deep: true,
                };
            },
        );
    shot.frame.color = Some(grid(24, |point| point + 0.5));
    for way in WAYS {
        let on = |threads| {
            rayon::ThreadPoolBuilder::new()
                .num_threads(threads)
                .build()
                .unwrap()
                .install(|| shot.picture(way, 3))
        };
        assert!(on(1) == on(5), "{way:?}");
    }
}

#[test]
fn bare_ground_follows_lamberts_law() {
    let shot = Shot::puff()
        .of(grid(8, |_| 0.0))
        .seen_from([0.0, 3.0, 1.0], [0.0; 3], 20.0)
        .sized(4)
        .bouncing(4);
    let shot = shot.with(|look| {
        (look.ground, look.lights) = (Some(GROUND), vec![sun([3.0, -4.0, 0.0], 2.0), sky(0.3)])
    });
    let expected = Vec3::splat(0.5 * (2.0 * 0.8 / PI + 0.3)).extend(1.0);
    for way in WAYS {
        assert!(mean(&shot.picture(way, 4)).abs_diff_eq(expected, 1e-4), "{way:?}");
    }
}

#[test]
fn ground_under_a_square_light_follows_its_form_factor() {
    // Once close enough to be sampled by angle, and once by area.
    for height in [0.05_f32, 0.6, 3.0] {
        let ratio = 0.5 / (0.25 + height * height).sqrt();
        let expected = 0.5 * 4.0 / PI * ratio * ratio.atan();
        let shot = Shot::puff()
            .of(grid(8, |_| 0.0))
            .seen_from([0.0, 5.0, 5.0], [0.0, -0.5, 0.0], 0.01)
            .sized(4);
        let shot = shot.with(|look| {
            let position = Vec3::Y * (height - 0.5);
            let quad = Quad {
                position,
                look_at: -Vec3::Y,
                up: Vec3::Y,
                size: [1.0; 2],
                radiance: Vec3::ONE,
            };
            (look.ground, look.lights[0].kind) = (Some(GROUND), LightKind::Quad(quad));
        });
        for way in WAYS {
            let ratio = mean(&shot.picture(way, 4096)).x / expected;
            assert!((ratio - 1.0).abs() < 0.01, "{way:?} at {height}: {ratio}");
        }
    }
}

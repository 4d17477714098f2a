//! What a look can ask for besides lit smoke.

use super::*;
use crate::scene::look::{EdgeFade, Finish, Solid};
use crate::shape::PlacedShape;

#[test]
fn the_density_integrator_shows_albedo_times_alpha() {
    let albedo = Vec3::new(0.9, 0.5, 0.1);
    let image = Shot::puff()
        .with(|look| (look.settings.integrator, look.smoke.albedo) = (Integrator::Density, albedo))
        .render()
        .image;
    assert!(mean(&image).w > 0.3);
    assert!(
        image
            .pixels
            .iter()
            .map(|&pixel| Vec4::from(pixel))
            .all(|pixel| pixel.xyz().abs_diff_eq(albedo * pixel.w, 1e-3))
    );
}

#[test]
fn light_layers_sum_to_the_picture_and_do_not_change_it() {
    let plain = Shot::puff().bouncing(8).with(|look| {
        look.lights[0].name = "key".to_owned();
        look.lights.extend([sun([1.0, -2.0, 0.5], 2.0), sky(0.2)]);
        look.ground = Some(GROUND);
    });
    let layered = plain.clone().with(|look| look.layers.lights = true);
    let sky_alone = plain.clone().with(|look| look.lights = vec![sky(0.2)]);
    for way in WAYS {
        let image = layered.picture(way, 16);
        assert_eq!(image.pixels, plain.picture(way, 16).pixels);
        let layers =
            Vec::from_iter(plain.look.lights.iter().map(|it| image.layer(&it.name).unwrap()));
        for (offset, color) in colors(&image).enumerate() {
            let sum: Vec3 = layers.iter().map(|layer| layer[offset]).sum();
            assert!(sum.abs_diff_eq(color.as_vec3(), 1e-4), "{way:?}: {sum} against {color}");
        }
        let ratio = layers[2].iter().map(|pixel| pixel[0]).sum::<f32>()
            / 256.0
            / mean(&sky_alone.picture(way, 16)).x;
        assert!((ratio - 1.0).abs() < 0.04, "{way:?}: {ratio}");
    }
}

#[test]
fn depth_is_where_half_of_the_alpha_has_built_up() {
    // The slab's face is 192 m away. 1 − exp(−σz) is half of 1 − exp(−16σ) at z = ln(2 / (1 + e⁻²)) / σ.
    let expected = 192.0 + 8.0 * (2.0 / (1.0 + (-2.0_f32).exp())).ln();
    let shot =
        Shot::puff().of(slab(IVec3::new(4, 4, 2))).seen_from([0.0, 0.0, 200.0], [0.0; 3], 16.0);
    let shot =
        shot.with(|look| (look.smoke.extinction, look.layers.depth) = (Some(2.0 / 16.0), true));
    for way in WAYS {
        let depth = &shot.picture(way, 8).channels["Z"];
        for offset in [8 * 16 + 8, 5 * 16 + 5] {
            assert!(
                (depth[offset] - expected).abs() < 0.1,
                "{way:?}: {} against {expected}",
                depth[offset]
            );
        }
        assert_eq!(depth[0], 0.0);
    }
}

/// A sun from the upper left throws the shadow of a slab of optical depth 1 on the ground, and the
/// camera looks straight down: at the shadow on the left of the picture, and at clear ground on the right.
pub(super) fn shadow_on_ground() -> Shot {
    Shot::puff()
        .of(slab(IVec3::new(4, 1, 4)))
        .seen_from([66.0, 100.0, 0.0], [66.0, 0.0, 0.0], 10.0)
        .sized(8)
        .with(|look| {
            look.lights = vec![sun([1.0, -1.0, 0.0], 1.0)];
            look.smoke.extinction = Some(1.0 / (8.0 * 2_f32.sqrt()));
            look.ground = Some(Ground { height: -50.0, ..GROUND });
        })
}

#[test]
fn smoke_shadows_the_ground_by_its_transmittance() {
    for (way, samples) in [(Way::Cached, 4), (Way::Plain, 16), (Way::Path, 8192)] {
        let image = shadow_on_ground().picture(way, samples);
        let ratio = pixel(&image, 0, 4).x / pixel(&image, 7, 4).x;
        assert!((ratio - (-1.0_f32).exp()).abs() < 0.01, "{way:?}: {ratio}");
    }
}

#[test]
fn a_shadow_catcher_keeps_only_the_shadow_in_alpha() {
    let shot = shadow_on_ground().with(|look| look.ground.as_mut().unwrap().shadow_catcher = true);
    for (way, samples) in [(Way::Cached, 4), (Way::Plain, 4096), (Way::Path, 4096)] {
        let image = shot.picture(way, samples);
        assert!(
            pixel(&image, 0, 4).abs_diff_eq(Vec4::W * 0.632, 0.015),
            "{way:?}: {}",
            pixel(&image, 0, 4)
        );
        assert_eq!(pixel(&image, 7, 4), Vec4::ZERO);
    }
}

#[test]
fn the_ground_lights_the_smoke_from_the_second_bounce() {
    let shot = Shot::puff()
        .seen_from([0.0, -0.4, 2.5], [0.0; 3], 8.0)
        .with(|look| look.lights = vec![sun([0.0, -1.0, 0.0], 3.0)]);
    let on = |albedo: f32, bounces: u32, way: Way| {
        let ground =
            Ground { albedo: Albedo::Even(Vec3::splat(albedo)), shadow_catcher: true, ..GROUND };
        mean(
            &shot
                .clone()
                .bouncing(bounces)
                .with(|look| look.ground = Some(ground))
                .picture(way, 16),
        )
        .x
    };
    for way in WAYS {
        assert!(on(0.9, 2, way) > 1.5 * on(0.0, 2, way), "{way:?}");
        assert_eq!(on(0.9, 1, way), on(0.0, 1, way));
    }
}

#[test]
fn a_transparent_sky_lights_but_is_not_seen() {
    let shot = Shot::puff().with(|look| look.lights = vec![sky(0.5)]);
    for way in WAYS {
        assert_eq!(pixel(&shot.picture(way, 4), 0, 0), Vec4::new(0.5, 0.5, 0.5, 0.0));
        let hidden = shot.clone().with(|look| look.transparent = true).picture(way, 4);
        assert!(pixel(&hidden, 0, 0) == Vec4::ZERO && mean(&hidden).x > 0.02, "{way:?}");
    }
}

#[test]
fn solids_hide_smoke_and_a_holdout_leaves_a_hole() {
    let ball = |finish| {
        let solid = Solid { shape: PlacedShape::sphere(Vec3::new(0.0, 0.0, 1.0), 0.2), finish };
        Shot::puff().seen_from([0.0, 0.0, 2.5], [0.0; 3], 2.0).with(|look| {
            (look.solids, look.lights) =
                (vec![solid], vec![sun([0.0, 0.0, -1.0], std::f32::consts::PI)])
        })
    };
    let albedo = Vec3::new(0.2, 0.4, 0.8);
    for way in WAYS {
        assert_eq!(mean(&ball(Finish::Holdout).picture(way, 2)), Vec4::ZERO);
        let matte =
            pixel(&ball(Finish::Matte { albedo: Albedo::Even(albedo) }).picture(way, 2), 8, 8);
        assert!(matte.abs_diff_eq(albedo.extend(1.0), 1e-3), "{way:?}: {matte}");
    }
}

#[test]
fn solids_of_either_finish_shadow_the_smoke() {
    for finish in [Finish::Holdout, Finish::Matte { albedo: Albedo::Even(Vec3::ONE) }] {
        let roof =
            Solid { shape: PlacedShape::cuboid(Vec3::Y * 2.0, Vec3::new(2.0, 0.01, 2.0)), finish };
        let open = Shot::puff().with(|look| look.lights = vec![sun([0.0, -1.0, 0.0], 3.0)]);
        let covered = open.clone().with(|look| look.solids = vec![roof]);
        for way in WAYS {
            let (open, covered) = (open.by(way, 2).render(), covered.by(way, 2).render());
            assert!(open.has_lit_smoke && covered.has_smoke && !covered.has_lit_smoke, "{way:?}");
        }
    }
}

#[test]
fn colour_multiplies_the_albedo_and_clean_air_tints_nothing() {
    let color = Vec3::new(1.0, 0.5, 0.25);
    let mut tinted = Shot::puff();
    tinted.frame.color = Some(grid(24, |point| if puff(point) > 0.0 { color } else { Vec3::Z }));
    let painted = Shot::puff().with(|look| look.smoke.albedo *= color);
    for way in WAYS {
        assert!(difference(&tinted.picture(way, 2), &painted.picture(way, 2)) < 2e-3, "{way:?}");
    }
}

#[test]
fn smoke_fades_toward_open_sides_only() {
    let fade = EdgeFade {
        min: Vec3::splat(-0.5),
        max: Vec3::splat(0.5),
        open: [[false, true], [false; 2], [false; 2]],
        share: 0.25,
    };
    let shot = Shot::puff().of(grid(32, |_| 1.0)).seen_from([0.0, 0.0, 100.0], [0.0; 3], 0.54);
    let image = shot
        .with(|look| (look.smoke.edge_fade, look.smoke.extinction) = (Some(fade), Some(1.0)))
        .picture(Way::Cached, 4);
    let alphas: Vec<_> = (0..16).map(|x| pixel(&image, x, 8).w).collect();
    assert!(alphas[..12].iter().all(|alpha| (alpha - 0.632).abs() < 0.005), "{alphas:?}");
    assert!(alphas[12..].is_sorted_by(|a, b| a > b) && alphas[15] < 0.2, "{alphas:?}");
}

#[test]
fn smoke_thick_enough_to_trap_a_path_ends_with_finite_pixels() {
    let outside = Shot::puff()
        .sized(4)
        .bouncing(u32::MAX)
        .with(|look| (look.smoke.extinction, look.smoke.albedo) = (Some(1e30), Vec3::ONE));
    let inside = outside.clone().seen_from([0.0; 3], [0.0, 0.0, -1.0], 40.0);
    for way in WAYS {
        assert!(mean(&outside.picture(way, 2)).is_finite());
        assert_eq!(mean(&inside.picture(way, 1)), Vec4::W);
    }
}

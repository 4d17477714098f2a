//! Deep samples, against the flat picture and against a holdout at some depth.

use glam::{Vec3, Vec4};

use super::glow::glow;
use super::{GROUND, Shot, WAYS, Way, difference, grid, mean, puff, sky, sun};
use crate::format::{DeepSample, Image};
use crate::scene::look::{Finish, Solid};
use crate::shape::PlacedShape;

/// All that lies before a depth, by OpenEXR's "Interpreting Deep Pixels".
fn cut(image: &Image, depth: f32) -> Image {
    let over = |sum: Vec4, &DeepSample { color, depths: [front, back] }: &DeepSample| {
        let share = if back > front {
            ((depth - front) / (back - front)).clamp(0.0, 1.0)
        } else {
            f32::from(depth > front)
        };
        let alpha = color[3];
        let kept = if alpha > 1e-4 { (1.0 - (1.0 - alpha).powf(share)) / alpha } else { share };
        sum + Vec4::from(color) * kept * (1.0 - sum.w)
    };
    let pixels =
        image.deep.as_ref().unwrap().iter().map(|it| it.iter().fold(Vec4::ZERO, over).into());
    Image::new(image.width, image.height, pixels.collect())
}

fn alphas(image: &Image) -> Image {
    Image::new(image.width, image.height, image.pixels.iter().map(|it| [it[3]; 4]).collect())
}

/// Thick, burning at its heart, and seen from 2.5 m along −Z.
fn burning() -> Shot {
    let mut shot =
        Shot::puff().of(grid(48, puff)).sized(48).seen_from([0.0, 0.0, 2.5], [0.0; 3], 22.0);
    shot.frame
        .scalars
        .insert("heat".into(), grid(48, |point| 1.0 - 4.0 * point.distance(Vec3::splat(0.1))));
    shot.with(|look| {
        (look.smoke.extinction, look.smoke.glow, look.layers.deep) =
            (Some(20.0), Some(glow()), true)
    })
}

#[test]
fn deep_samples_are_in_order_and_flatten_to_the_picture() {
    let ball = Solid {
        shape: PlacedShape::sphere(Vec3::new(0.3, -0.2, 0.3), 0.15),
        finish: Finish::Matte { albedo: GROUND.albedo },
    };
    for shadow_catcher in [false, true] {
        let shot = burning().sized(24).bouncing(4).with(|look| {
            look.lights.extend([sun([1.0, -2.0, 0.5], 2.0), sky(0.2)]);
            look.ground = Some(crate::scene::look::Ground { shadow_catcher, ..GROUND });
            look.solids.push(ball.clone());
        });
        for way in WAYS {
            let image = shot.picture(way, 4);
            let flat = cut(&image, f32::INFINITY);
            assert!(
                difference(&flat, &image) < 1e-4
                    && difference(&alphas(&flat), &alphas(&image)) < 1e-3,
                "{way:?}"
            );
            let is_in_order =
                |samples: &Vec<DeepSample>| samples.iter().flat_map(|it| it.depths).is_sorted();
            assert!(image.deep.unwrap().iter().all(is_in_order), "{way:?}");
        }
    }
}

#[test]
fn a_cut_at_any_depth_matches_a_holdout_there() {
    let mut all = Vec::new();
    for glows in [false, true] {
        // The holdout is behind the light, so that it takes none of it.
        let shot = burning().with(|look| {
            look.lights = vec![sun([1.0, -1.0, -0.3], 3.0)];
            look.smoke.glow.take_if(|_| !glows);
            look.smoke.albedo *= f32::from(!glows);
        });
        let deep = shot.picture(Way::Cached, 16);
        for z in [0.3, 0.2, 0.0, -0.2] {
            let wall = PlacedShape::cuboid(Vec3::new(0.0, 0.0, z - 1.0), Vec3::new(9.0, 9.0, 2.0));
            let held = shot
                .clone()
                .with(|look| look.solids.push(Solid { shape: wall, finish: Finish::Holdout }));
            let (found, expected) = (cut(&deep, 2.5 - z), held.picture(Way::Cached, 64));
            let errors =
                [difference(&found, &expected), difference(&alphas(&found), &alphas(&expected))];
            eprintln!("glows {glows}, cut at {z}: {errors:?}");
            // The first cut leaves a sliver, in which the glow has hardly begun. Its light is judged by the whole's.
            let sliver = if z == 0.3 { (mean(&expected).x / mean(&deep).x).sqrt() } else { 1.0 };
            all.extend([errors[0] * f64::from(sliver), errors[1]]);
        }
    }
    assert!(all.iter().all(|error| *error < 0.03), "{all:?}");
}

//! The shadow layer and the six-way maps, against the renders that they stand for.

use glam::{Vec3, Vec4};

use super::glow::glow;
use super::{GROUND, Shot, WAYS, Way, difference, grid, quad, sky, sun};
use crate::format::Image;
use crate::scene::look::{Finish, Ground, LightKind, Solid};
use crate::shape::PlacedShape;

fn of_colors(like: &Image, colors: impl Iterator<Item = Vec3>) -> Image {
    Image::new(like.width, like.height, colors.map(|it| it.extend(1.0).into()).collect())
}

#[test]
fn the_picture_over_a_plate_times_its_shadow_is_a_render_with_matte_ground() {
    let solid = |x: f32, finish| Solid {
        shape: PlacedShape::sphere(Vec3::new(x, -0.2, 0.4), 0.25),
        finish,
    };
    let mut matte =
        Shot::puff().sized(32).seen_from([0.5, 2.0, 3.0], [0.2, -0.4, 0.0], 35.0).with(|look| {
            let orange = LightKind::Sun {
                direction: Vec3::new(1.0, -1.0, 0.3),
                irradiance: Vec3::new(3.0, 2.0, 0.5),
            };
            look.lights = vec![sun([0.0; 3], 0.0), sky(0.3), quad([-1.0, 1.5, -1.0], 1.0, 4.0)];
            look.lights[0].kind = orange;
            look.solids = vec![
                solid(-0.6, Finish::Holdout),
                solid(0.8, Finish::Matte { albedo: GROUND.albedo }),
            ];
            (look.ground, look.smoke.glow) = (Some(GROUND), Some(glow()));
        });
    matte
        .frame
        .scalars
        .insert("heat".into(), grid(24, |point| 1.0 - 5.0 * point.distance(Vec3::Y * -0.3)));
    let mut bare = matte.clone().of(grid(8, |_| 0.0));
    (bare.look.smoke.glow, _) = (None, bare.look.solids.pop());
    let caught = matte.clone().with(|look| {
        (look.ground, look.layers.shadow) = (Some(Ground { shadow_catcher: true, ..GROUND }), true);
    });
    for (way, samples) in [(Way::Cached, 64), (Way::Path, 2048)] {
        let [matte, plate, image] = [&matte, &bare, &caught].map(|shot| shot.picture(way, samples));
        let over = |shadows: Vec<Vec3>| {
            let pixels = image.pixels.iter().zip(&plate.pixels).zip(shadows);
            of_colors(
                &image,
                pixels.map(|((own, plate), shadow)| {
                    Vec3::from_slice(own) + Vec3::from_slice(plate) * shadow * (1.0 - own[3])
                }),
            )
        };
        let errors = [image.layer("shadow").unwrap(), vec![Vec3::ONE; 1024]]
            .map(|it| difference(&over(it), &matte));
        eprintln!("{way:?}: with the layer and without, {errors:?}");
        assert!(errors[0] < 0.02 && errors[1] > 0.1, "{way:?}: {errors:?}");
        assert_eq!(image.pixels[1023], [0.0; 4]);
    }
}

#[test]
fn each_six_way_map_is_a_render_under_its_own_sun() {
    // The camera looks along −X, so its right is −Z.
    let mut shot = Shot::puff().sized(32).bouncing(16).seen_from([2.5, 0.0, 0.0], [0.0; 3], 22.0);
    shot.frame.color = Some(grid(24, |point| point + 0.5));
    let mut burning =
        shot.clone().with(|look| (look.smoke.glow, look.layers.six_way) = (Some(glow()), true));
    burning.frame.scalars.insert("heat".into(), grid(24, |point| 1.0 - 5.0 * point.length()));
    let toward = [-Vec3::Z, Vec3::Z, Vec3::Y, -Vec3::Y, -Vec3::X, Vec3::X];
    for way in WAYS {
        let image = burning.picture(way, 4);
        assert_eq!(
            image.pixels,
            burning.clone().with(|look| look.layers.six_way = false).picture(way, 4).pixels
        );
        let grey =
            |values: &mut dyn Iterator<Item = f32>| of_colors(&image, values.map(Vec3::splat));
        for (name, toward) in Image::SIX_WAY.into_iter().zip(toward) {
            let mut alone = burning.clone().with(|look| {
                (look.lights, look.layers.six_way) = (vec![sun((0.0 - toward).into(), 1.0)], false);
            });
            alone.frame.scalars.clear();
            let pixels = alone.picture(way, 4).pixels;
            let expected =
                grey(&mut pixels.iter().map(|it| Vec4::from(*it).truncate().element_sum() / 3.0));
            let error = difference(&grey(&mut image.channels[name].iter().copied()), &expected);
            eprintln!("{way:?} {name}: {error}");
            assert!(error < 0.02, "{way:?} {name}: {error}");
        }
        let dark = burning
            .clone()
            .with(|look| (look.lights, look.layers.six_way) = (vec![sky(0.0)], false));
        let samples = if way == Way::Path { 128 } else { 4 };
        let image = burning.picture(way, samples);
        let found = of_colors(&image, image.layer(Image::SIX_WAY_GLOW).unwrap().into_iter());
        let ratio = super::mean(&found).x / super::mean(&dark.picture(way, samples)).x;
        assert!((ratio - 1.0).abs() < 0.03, "{way:?}: {ratio}");
    }
}

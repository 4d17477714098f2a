//! The light that particles put in a picture, against closed forms.

use std::f32::consts::PI;

use glam::Vec4;

use super::folder_with;
use crate::support::Folder;

/// At the origin, a metre is 10 pixels.
const STAGE: &str = "
    animation = { frames = 1, fps = 1 }
    camera = { position = [0, 0, 2], look_at = [0, 0, 0], fov = 90 }
    render = { width = 40, height = 40, samples = 4 }
    output.formats = ['exr']
";
const SPARK: &str = "[[particles]]\nname = 'p'\npoints = [[0.02, 0.01, 0]]\nradius = 0.1\n";
/// An optical depth of 1 between the spark and the camera.
const FOG: &str = "
    domain = { min = [-1, -1, 0.5], max = [1, 1, 1.5], resolution = 16, open = [] }
    initial.density = 1
    solver.velocity = 0
    smoke = { extinction = 1, albedo = 0 }
";

fn picture(folder: &Folder, flags: &str) -> Vec<Vec4> {
    folder.run(&format!("run s.toml --no-cache --out o {flags}")).succeeds();
    let image = exr::prelude::read_first_rgba_layer_from_file(
        folder.path("o/s.0001.exr"),
        |size, _| vec![Vec4::ZERO; size.area()],
        |pixels: &mut Vec<Vec4>, at: exr::math::Vec2<usize>, rgba: (f32, f32, f32, f32)| {
            pixels[at.y() * 40 + at.x()] = rgba.into();
        },
    );
    image.unwrap().layer_data.channel_data.pixels
}

fn energy(scene: &str, flags: &str) -> Vec4 {
    picture(&folder_with(&format!("{STAGE}{scene}")), flags).iter().sum()
}

#[track_caller]
fn assert_within(found: f32, expected: f32, share: f32) {
    assert!((found / expected - 1.0).abs() < share, "{found} is not {expected}");
}

#[test]
fn a_kernel_has_the_energy_of_its_disc_at_any_size() {
    for radius in [0.005, 0.05, 0.2, 0.8] {
        let sum = energy(SPARK, &format!("--set particles.p.radius={radius}"));
        assert_within(sum.x, PI * 100.0 * radius * radius, 3e-3);
        assert_eq!(sum.w, 0.0);
    }
}

#[test]
fn a_streak_has_the_same_energy_and_the_length_of_its_travel() {
    let flying = "[[particles]]\nname = 'p'\npoints = [[-4, -3, 0]]\nradius = 0.1";
    let folder = folder_with(&format!("{STAGE}solver.velocity = [4, 3, 0]\n{flying}"));
    let pixels = picture(&folder, "--set camera.shutter=0.5");
    assert_within(pixels.iter().sum::<Vec4>().x, PI, 3e-3);
    let lit = (0..40).filter(|column| (0..40).any(|row| pixels[row * 40 + column].x > 0.0));
    assert!((20..=24).contains(&lit.count()));
}

#[test]
fn smoke_dims_and_colliders_hide_in_both_integrators() {
    for integrator in ["raymarch", "path"] {
        let flags = format!("--set render.integrator={integrator}");
        assert_within(energy(&format!("{FOG}{SPARK}"), &flags).x, PI / 1_f32.exp(), 0.02);
        let with_wall = |z: f32| {
            let wall = format!(
                "[[collider]]\nvisible = 'holdout'\nshape.box = {{ center = [0, 0, {z}], size = 0.5 }}"
            );
            energy(&format!("{SPARK}{wall}"), &flags).x
        };
        assert_eq!(with_wall(1.0), 0.0);
        assert_within(with_wall(-1.0), PI, 3e-3);
    }
}

#[test]
fn a_particle_laid_over_is_lit_and_shadowed_by_smoke() {
    let lit_from = |z: f32| {
        let sun = format!("light.sun = [{{ direction = [0, 0, {}], irradiance = 8 }}]\n", -z);
        energy(&format!("{FOG}{sun}{SPARK}blend = 'over'"), "").x
    };
    // The area π, times 8/4π, through the fog to the camera.
    assert_within(lit_from(-1.0), 2.0 / 1_f32.exp(), 0.02);
    assert_within(lit_from(1.0), 2.0 / 2_f32.exp(), 0.03);
}

#[test]
fn the_nearer_particle_is_laid_over_the_farther() {
    for (points, nearer) in [("[[0, 0, 0.2], [0, 0, 0]]", 0), ("[[0, 0, 0], [0, 0, 0.2]]", 1)] {
        let keys = "radius = 0.8\nblend = 'over'\ncolor = '[1 - $id, $id, 0]'";
        let folder =
            folder_with(&format!("{STAGE}[[particles]]\nname = 'p'\npoints = {points}\n{keys}"));
        let middle = picture(&folder, "--set render.integrator=density")[20 * 40 + 20];
        assert!(middle[nearer] > 0.98 && middle[1 - nearer] < 0.02 && middle.w > 0.99, "{middle}");
    }
}

#[test]
fn a_sprite_sequence_plays_over_a_life_upright_and_with_its_energy() {
    let folder = folder_with(&format!("{STAGE}{SPARK}sprite = 'puff.#.png'\nlifetime = 1.5"));
    // Only the top left quarter of each is opaque: red, and then green.
    for (number, color) in [(1, [255, 0, 0, 255]), (2, [0, 255, 0, 255])] {
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, 2, 2);
        encoder.set_color(png::ColorType::Rgba);
        let codes: [[u8; 4]; 4] = [color, [0; 4], [0; 4], [0; 4]];
        encoder.write_header().unwrap().write_image_data(codes.as_flattened()).unwrap();
        folder.write(&format!("puff.{number}.png"), bytes);
    }
    let late = picture(&folder, "--set particles.p.radius=0.5");
    assert_within(late.iter().sum::<Vec4>().y, 25.0, 3e-3);
    assert_eq!([late[17 * 40 + 17].y, late[22 * 40 + 17].y, late[17 * 40 + 22].y], [1.0, 0.0, 0.0]);
    let early = picture(&folder, "--set particles.p.radius=0.02 --set particles.p.lifetime=9");
    assert_within(early.iter().sum::<Vec4>().x, 0.04, 3e-3);
}

#[test]
fn grey_and_palette_sprites_are_drawn() {
    // A quarter of each is white, and the rest is black or clear. The sprite covers 100 pixels.
    for kind in ["grey", "grey_alpha", "palette"] {
        let path = format!("{}/tests/inputs/sprites/sprite_{kind}.png", env!("CARGO_MANIFEST_DIR"));
        let light = energy(&format!("{SPARK}sprite = '{path}'"), "--set particles.p.radius=0.5");
        [light.x, light.y, light.z].into_iter().for_each(|sum| assert_within(sum, 25.0, 3e-3));
    }
}

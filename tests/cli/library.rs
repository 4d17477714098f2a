//! The library against the command.

use exr::prelude::read_first_rgba_layer_from_file;
use plumetrace::{Scene, Simulation};

use crate::support::Folder;

#[test]
fn the_library_gives_the_commands_smoke_and_picture() {
    let folder = Folder::with_plume();
    let json = folder.json("run plume.toml --out .");
    let scene = Scene::load(folder.path("plume.toml")).unwrap();
    let mut simulation = Simulation::new(&scene).unwrap();
    (0..scene.frame_count()).for_each(|_| simulation.step().unwrap());
    let frame = simulation.frame().unwrap();
    assert_eq!(frame.number(), 4);

    let density = frame.density();
    let cell = density.position([1, 0, 0])[0] - density.position([0, 0, 0])[0];
    let smoke: f64 = density.cells().map(|(_, [value])| f64::from(value) * cell.powi(3)).sum();
    assert!((smoke / json["simulate"]["smoke_m3"].as_f64().unwrap() - 1.0).abs() < 1e-3);
    assert!(frame.velocity().unwrap().get([8, 4, 8])[1] > 0.3);

    let store =
        |pixels: &mut Vec<[f32; 4]>, at: exr::math::Vec2<usize>, rgba: (f32, f32, f32, f32)| {
            pixels[at.y() * 32 + at.x()] = rgba.into();
        };
    let file = read_first_rgba_layer_from_file(
        folder.path("plume.0004.exr"),
        |size, _| vec![[0.0; 4]; size.area()],
        store,
    );
    let image = scene.render(&frame).unwrap();
    let as_half = |pixel: &[f32; 4]| pixel.map(|value| half::f16::from_f32(value).to_f32());
    assert!(image.pixels().iter().map(as_half).eq(file.unwrap().layer_data.channel_data.pixels));
}

#[test]
fn the_library_needs_no_box() {
    let text = "edition = 2
        animation.frames = 6
        render = { width = 20, height = 30, samples = 1 }
        emitter = [{ shape.sphere = { center = [-5, -5, -5], radius = 0.1 } }]";
    let scene = Scene::parse("free", text).unwrap();
    let mut simulation = Simulation::new(&scene).unwrap();
    (0..scene.frame_count()).for_each(|_| simulation.step().unwrap());
    let frame = simulation.frame().unwrap();
    let density = frame.density();
    let is_near = |index| density.position(index).iter().all(|along| (along + 5.0).abs() < 0.5);
    assert!(density.cells().all(|(index, [value])| value < 0.01 || is_near(index)));
    assert!(scene.render(&frame).unwrap().pixels()[15 * 20 + 10][3] > 0.9);
}

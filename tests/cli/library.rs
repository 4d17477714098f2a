//! The library against the command.

use exr::prelude::read_first_rgba_layer_from_file;
use plumetrace::{Cancellation, Frame, Scene, Simulation};

use crate::support::{Folder, TINY_PLUME};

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

#[test]
fn a_frame_that_is_read_from_a_cache_has_its_grids_and_gives_the_same_picture() {
    let folder = Folder::with_plume();
    let fire =
        ["emitter.0.fuel=1", "emitter.0.temperature=2", "cache.grids=density,temperature,vel,fuel"];
    folder.run(&format!("simulate plume.toml --cache c --set {}", fire.join(" --set "))).succeeds();
    let scene = Scene::load_with(folder.path("plume.toml"), &fire).unwrap();
    let mut simulation = Simulation::new(&scene).unwrap();
    (0..4).for_each(|_| simulation.step().unwrap());
    let frames =
        [simulation.frame().unwrap(), Frame::read(folder.path("c/plume.0004.vdb"), 4).unwrap()];
    for frame in &frames {
        assert!(
            [frame.fuel(), frame.flame()].iter().all(|grid| grid.unwrap().cells().count() > 50)
        );
    }
    assert!(scene.render(&frames[0]).unwrap() == scene.render(&frames[1]).unwrap());
    assert!(
        Frame::read(folder.path("plume.toml"), 1).unwrap_err().to_string().contains("plume.toml")
    );
}

#[test]
fn cancelled_work_fails_and_can_be_done_later() {
    let (scene, cancellation) =
        (Scene::parse("plume", TINY_PLUME).unwrap(), Cancellation::default());
    let mut simulation = Simulation::new(&scene).unwrap();
    simulation.step_until(&cancellation).unwrap();
    cancellation.clone().cancel();
    assert!(simulation.step_until(&cancellation).is_err());
    simulation.step().unwrap();
    let frame = simulation.frame().unwrap();
    assert!(
        frame.number() == 2
            && scene.render_until(&frame, &cancellation).is_err()
            && scene.render(&frame).is_ok()
    );
}

#[test]
fn an_error_says_where_its_mistake_lies() {
    let place = |text: &str, overrides: &[&str]| {
        let error = Scene::parse_with("é.toml", text, overrides).err().unwrap();
        error.position().map(|it| (it.source.clone(), it.start, it.end)).unwrap()
    };
    let text = "# é\r\nvariables = { a = 1 } # é\r\nrender = { width = 'é', height = 1 }";
    assert_eq!(place(text, &[]), ("é.toml".to_owned(), [3, 20], [3, 23]));
    assert_eq!(place(TINY_PLUME, &["render.width=-5"]), ("--set".to_owned(), [1, 14], [1, 16]));
    assert!(Scene::load("absent.toml").err().unwrap().position().is_none());
}

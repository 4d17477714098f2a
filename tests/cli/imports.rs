//! Volumes and cameras from Blender and Houdini, in `tests/faults/imports`.

use std::fs;
use std::path::Path;

use exr::prelude::read_first_rgba_layer_from_file;
use glam::{Vec2, Vec4};

use crate::support::Folder;

const PUFF: &str = "blender_puff/data/fluid_data_0012.vdb";
const SMALL: &str = "--set render={width=48,height=48,samples=1}";
/// Looks along −Z from afar, at 20 pixels to the metre, with the origin at pixel (40, 60).
const STAGE: &str = "
    camera = { position = [0, 1, 200], look_at = [0, 1, 0], focal_length = 1800 }
    render = { width = 80, height = 80, samples = 4, integrator = 'density' }
    smoke.extinction = 0.01
";

/// A folder with a copy of each of those files and folders.
fn with(names: &[&str]) -> Folder {
    fn copy(name: &str, folder: &Folder) {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/faults/imports").join(name);
        if path.is_file() {
            return folder.write(name, fs::read(path).unwrap());
        }
        for entry in path.read_dir().unwrap() {
            copy(&format!("{name}/{}", entry.unwrap().file_name().display()), folder);
        }
    }
    let folder = Folder::new();
    names.iter().for_each(|name| copy(name, &folder));
    folder
}

/// The centre and the colour of each pixel.
#[derive(PartialEq)]
struct Picture(Vec<(Vec2, Vec4)>);

impl Picture {
    /// The first that `line` makes, and what it says.
    fn of(folder: &Folder, line: &str) -> (Self, String) {
        let _ = fs::remove_dir_all(folder.path("out"));
        let said = folder.run(&format!("{line} --out out --set output.formats=exr")).succeeds();
        let name = folder.list("out").into_iter().find(|name| name.ends_with(".exr")).unwrap();
        let image = read_first_rgba_layer_from_file(
            folder.path("out").join(name),
            |_, _| Vec::new(),
            |pixels: &mut Vec<_>, at: exr::math::Vec2<usize>, rgba: (f32, f32, f32, f32)| {
                pixels.push((Vec2::new(at.x() as f32, at.y() as f32) + 0.5, Vec4::from(rgba)));
            },
        );
        let mut pixels = image.unwrap().layer_data.channel_data.pixels;
        pixels.sort_by_key(|(at, _)| (at.y as u32, at.x as u32));
        (Self(pixels), said.stderr)
    }

    /// Of `keys` on the [`STAGE`].
    fn staged(folder: &Folder, keys: &str, flags: &str) -> Self {
        folder.write("shot.toml", format!("{STAGE}{keys}"));
        Self::of(folder, &format!("render shot.toml {flags}")).0
    }

    /// Weighted by alpha.
    fn mean(&self, value: impl Fn(Vec2) -> Vec2) -> Vec2 {
        let sum: Vec2 = self.0.iter().map(|&(at, rgba)| value(at) * rgba.w).sum();
        sum / self.0.iter().map(|(_, rgba)| rgba.w).sum::<f32>()
    }

    fn centroid(&self) -> Vec2 {
        self.mean(|at| at)
    }

    fn variance(&self) -> Vec2 {
        let centroid = self.centroid();
        self.mean(|at| (at - centroid).powf(2.0))
    }

    /// The length in metres of the even streak that makes this of a `sharp` picture on the stage.
    fn streak(&self, sharp: &Self) -> Vec2 {
        (12.0 * (self.variance() - sharp.variance()).max(Vec2::ZERO)).powf(0.5) / 20.0
    }
}

#[test]
fn a_blender_cache_moves_only_in_edition_2_or_when_it_is_asked_to() {
    let folder = with(&["blender_puff"]);
    let keys = format!("volume = {{ file = '{PUFF}', up_axis = 'z' }}");
    let picture = |flags| Picture::staged(&folder, &keys, flags);
    let (stored, placed) = (picture(""), picture("--set volume.placement=blender"));
    // The file's first voxel is at the origin, and Blender's at (−0.975, −0.975, 0.025).
    let shift = (placed.centroid() - stored.centroid()) / 20.0;
    assert!(shift.abs_diff_eq(Vec2::new(-0.975, -0.025), 0.01), "{shift}");
    assert!(
        picture("--set edition=2") == picture("--set edition=2 --set volume.placement=blender")
    );
    let by_hand = picture("--set volume.translate=[-0.975,0.025,0.975]");
    assert!(by_hand.centroid().distance(placed.centroid()) < 0.01);

    fs::remove_dir_all(folder.path("blender_puff/config")).unwrap();
    assert!(picture("--set edition=2").centroid().distance(stored.centroid()) < 0.01);
}

#[test]
fn a_blender_cache_with_no_scene_stands_upright_in_its_place_and_is_saved_so() {
    let folder = with(&["blender_adaptive"]);
    let camera = "--set camera={position=[0,1,200],look_at=[0,1,0],focal_length=1800}";
    let line = format!(
        "render blender_adaptive/data/fluid_data_####.vdb {camera} --save-scene saved.toml \
         --set render={{width=80,height=80,samples=1}}"
    );
    let (picture, said) = Picture::of(&folder, &line);
    assert!(!said.contains("warning"), "{said}");
    let source = Vec2::new(40.0, 60.0 - 20.0 * 0.35);
    assert!(picture.centroid().distance(source) < 0.6, "{}", picture.centroid());
    assert!(Picture::of(&folder, "render saved.toml").0 == picture);

    let mut from_within = folder.command(&["check", "fluid_data_####.vdb"]);
    let output = from_within.current_dir(folder.path("blender_adaptive/data")).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

#[test]
fn a_blender_puff_is_blurred_by_its_true_speed() {
    let folder = with(&["blender_puff"]);
    let keys = format!("volume = {{ file = '{PUFF}', up_axis = 'z', placement = 'blender' }}");
    let sharp = Picture::staged(&folder, &keys, "");
    let half_a_second = "--set camera.shutter=1 --set animation.fps=2";
    let speed = Picture::staged(&folder, &keys, half_a_second).streak(&sharp).y / 0.5;
    // This is the root of the mean square, which the ring's fast core raises above its rise.
    // OpenVDB's values give 1.15 m/s.
    assert!((speed / 1.15 - 1.0).abs() < 0.05, "{speed}");
}

#[test]
fn without_its_config_a_blender_cache_says_what_cannot_be_known() {
    let folder = with(&["blender_puff"]);
    let line = format!("render {PUFF} {SMALL}");
    folder.write("blender_puff/config/config_0012.uni", "junk");
    folder.run(&line).exits(1).says("config_0012.uni").says("damaged");
    fs::remove_file(folder.path("blender_puff/config/config_0012.uni")).unwrap();
    folder.run(&line).exits(1).says("config_0012.uni is missing");

    fs::remove_dir_all(folder.path("blender_puff/config")).unwrap();
    folder.run(&line).succeeds().says("`config` folder").says("position").says("speed");
    folder.run(&format!("{line} --set volume.placement=blender")).exits(1).says("is missing");
}

#[test]
fn a_picture_is_made_again_when_only_the_config_changes() {
    let folder = with(&["blender_puff"]);
    let rendered =
        || folder.json(&format!("render {PUFF} {SMALL}"))["render"]["frames_rendered"].take();
    assert_eq!([rendered(), rendered()], [1, 0]);
    let config = |number| format!("blender_puff/config/config_{number}.uni");
    folder.write(&config("0012"), folder.read(&config("0013")));
    assert_eq!(rendered(), 1);
}

#[test]
fn blenders_colours_show_and_its_finer_smoke_is_mentioned_and_renders() {
    let folder = with(&["blender_color"]);
    let finer = "blender_color/noise/fluid_noise_####.vdb";
    let front = "--set camera={position=[0.25,0.5,3],look_at=[0.25,0.5,0]}";
    for file in ["blender_color/data/fluid_data_####.vdb", finer] {
        let (picture, said) = Picture::of(&folder, &format!("render {file} {SMALL} {front}"));
        assert_eq!(said.replace('\\', "/").contains(finer), file != finer, "{said}");
        let [left, right] = [false, true].map(|is_right| {
            let half = picture.0.iter().filter(|(at, _)| (at.x > 24.0) == is_right);
            half.map(|(_, rgba)| rgba).sum::<Vec4>()
        });
        assert!(left.x > 5.0 * left.z && right.z > 5.0 * right.x, "{left} and {right}");
    }
}

#[test]
fn a_camera_from_blender_fits_its_plate_given_the_sensors_height() {
    let folder = with(&["blender_camera.toml", "blender_camera.chan"]);
    let line = "run blender_camera.toml --no-cache --set camera.sensor_height=24";
    let (picture, said) = Picture::of(&folder, &format!("{line} --set render.samples=16"));
    assert!(picture.centroid().distance(Vec2::new(218.0, 51.4)) < 0.3, "{}", picture.centroid());
    assert!(!said.contains("warning"), "{said}");
    folder.run(&format!("{line} --set camera.fov=30")).succeeds().says("does nothing");
}

#[test]
fn velocity_in_three_float_grids_blurs() {
    let folder = with(&["split_velocity.vdb"]);
    let keys = "volume.file = 'split_velocity.vdb'";
    let sharp = Picture::staged(&folder, keys, "");
    for flags in ["", "--set volume.velocity_grid=vel"] {
        let blurred = Picture::staged(&folder, keys, &format!("--set camera.shutter=1 {flags}"));
        let streak = blurred.streak(&sharp);
        // The grids hold 20 m/s along X. Spreading over voxels of 0.1 m adds a little.
        assert!((streak.x / (20.0 / 24.0) - 1.0).abs() < 0.05 && streak.y < 0.1, "{streak}");
    }
    let wrong = "render shot.toml --set camera.shutter=1 --set volume.velocity_grid=wind";
    folder.run(wrong).succeeds().says("no grid `wind`");
}

#[test]
fn smoke_is_untinted_where_its_colour_is_inactive() {
    let folder = with(&["inactive_color.vdb", "split_velocity.vdb"]);
    let [(found, said), (uncolored, _)] = ["inactive_color", "split_velocity"]
        .map(|name| Picture::of(&folder, &format!("render {name}.vdb {SMALL}")));
    assert!(!said.contains("warning"), "{said}");
    let [found, uncolored] = [found, uncolored].map(|it| it.0.iter().map(|it| it.1).sum::<Vec4>());
    assert!((found / uncolored).abs_diff_eq(Vec4::ONE, 0.01), "{found} is not {uncolored}");
}

#[test]
fn info_lists_every_grid_of_a_file_with_a_frustum() {
    let folder = with(&["frustum.vdb"]);
    let grids = folder.json("info frustum.vdb")["grids"].take();
    assert_eq!([&grids[0]["name"], &grids[1]["name"]], ["density", "other"]);
    assert_eq!([&grids[0]["sum"], &grids[1]["sum"]], [1728.0, 1728.0]);
    assert!(grids[0]["bounds"].is_array() && grids[1]["bounds"].is_null());
    assert!(folder.run("info frustum.vdb").succeeds().stdout.contains("a frustum"));
    folder.run("render frustum.vdb --set volume.grid=other").exits(1).says("frustum transform");
}

//! What a compositor takes: shadows, plates, motion, blur, deep pictures and the camera's matrices.

use std::process::Command;

use glam::{Mat4, Vec2, Vec3, Vec4};
use image::{Rgb, RgbImage};

use crate::support::{Folder, Outcome, outside};

/// Pixels are 1/32 m. A ball of smoke hangs in an even flow, and nothing else moves.
const DRIFTING: &str = r#"
animation = { frames = 2, fps = 10 }
domain = { min = [-1, -1, -1], max = [1, 1, 1], resolution = 32 }
variables = { air = 0, eye = 0, ball = 0 }
solver = { velocity = "[$air, 0.5 * $air, 0]", vorticity = 0 }
initial.density = "0.2 * max(1 - length($P + 0.1 * [$air, 0.5 * $air, 0]) / 0.25, 0)"
camera = { position = "[$eye * ($time - 0.1), 0, 5]", look_at = "[$eye * ($time - 0.1), 0, 0]", orthographic = 2 }
smoke = { extinction = 1, edge_fade = 0 }
light.sun = [{ direction = [0, 0, -1] }]
render = { width = 64, height = 64 }
output.formats = ["exr"]
"#;

const BALL: &str = "--set initial.density=0 --set collider=[{shape={sphere={radius=0.2}},translate='[$ball*($time-0.1),0,0]'}]";

/// Renders the first frame of [`DRIFTING`] to `a/a.0001.exr`.
fn drifting(flags: &str) -> Folder {
    let folder = Folder::new();
    folder.write("a.toml", DRIFTING);
    folder.run(&format!("run a.toml --out a --frames 1 {flags}")).succeeds();
    folder
}

/// The sum of a channel in a picture 64 pixels wide, its centroid, and its variance along the rows.
fn moments(values: &[f32]) -> (f32, Vec2, f32) {
    let places = values
        .iter()
        .enumerate()
        .map(|(at, it)| (Vec2::new((at % 64) as f32, (at / 64) as f32) + 0.5, *it));
    let sum: f32 = values.iter().sum();
    let middle = places.clone().map(|(place, value)| place * value).sum::<Vec2>() / sum;
    (
        sum,
        middle,
        places.map(|(place, value)| (place.x - middle.x).powi(2) * value).sum::<f32>() / sum,
    )
}

#[test]
fn a_streak_is_as_long_as_the_way_that_its_thing_goes_against_the_camera() {
    for (thing, speed, channel) in [("", "air", "A"), (BALL, "ball", "A"), (BALL, "ball", "R")] {
        for (own, eye) in [(4, 0), (0, 4), (4, 4), (3, -2)] {
            let flags = format!(
                "{thing} --set variables.{speed}={own} --set variables.eye={eye} --set render.samples=16"
            );
            let [sharp, blurred] = [0, 1].map(|shutter| {
                moments(
                    &drifting(&format!("{flags} --set camera.shutter={shutter}"))
                        .channel("a/a.0001.exr", channel),
                )
            });
            // A streak of length L adds L²/12 to the variance along it.
            let (found, expected) =
                (12.0 * (blurred.2 - sharp.2), (3.2 * (own - eye) as f32).powi(2));
            assert!(
                (found - expected).abs() < 5.0 + 0.04 * expected,
                "{flags}: {found}, not {expected}"
            );
            assert!(
                (blurred.0 / sharp.0 - 1.0).abs() < 0.02 && blurred.1.distance(sharp.1) < 0.15,
                "{flags}: {blurred:?} {sharp:?}"
            );
        }
    }
}

/// One that is in the middle in the first frame.
fn particle([x, y]: [f32; 2]) -> String {
    let start = format!("points=[[{},{},0]],velocities=[[{x},{y},0]]", -0.1 * x, -0.1 * y);
    format!(
        "--set initial.density=0 --set particles=[{{name='a',motion='inertial',gravity=[0,0,0],drag=0,{start},radius=0.2,blend='over'}}]"
    )
}

#[test]
fn a_particle_streaks_by_its_way_against_the_camera() {
    let spread = |own: f32, eye: f32| {
        let flags =
            format!("{} --set variables.eye={eye} --set camera.shutter=1", particle([own, 0.0]));
        moments(&drifting(&flags).channel("a/a.0001.exr", "A")).2
    };
    let (still, moving) = (spread(0.0, 0.0), spread(4.0, 0.0));
    assert!(
        moving > still + 10.0
            && (spread(0.0, 4.0) - moving).abs() < 0.1
            && (spread(4.0, 4.0) - still).abs() < 0.1
    );
}

#[test]
fn a_cut_leaves_no_streak_and_every_integrator_blurs_alike() {
    let alphas = |flags: &str| {
        drifting(&format!("{BALL} --set render.samples=16 {flags}")).channel("a/a.0001.exr", "A")
    };
    let cut = "--set camera={position='[$frame<1,0,5]',look_at='[$frame<1,0,0]',orthographic=2}";
    assert_eq!(alphas(&format!("{cut} --set camera.shutter=1")), alphas(cut));
    let spread = |more: &str| {
        moments(&alphas(&format!("--set variables.ball=6 --set camera.shutter=1 {more}"))).2
    };
    for other in ["integrator=path", "integrator=density", "light_cache=false"] {
        assert!(
            (spread(&format!("--set render.{other}")) / spread("") - 1.0).abs() < 0.03,
            "{other}"
        );
    }
}

#[test]
fn motion_is_the_pixels_to_the_next_picture_right_and_up() {
    for (flags, expected) in [
        ("--set variables.air=2", [6.4, 3.2]),
        ("--set variables.air=2 --set variables.eye=3", [-3.2, 3.2]),
        ("--set variables.air=2 --set playback.time=0.125-0.25*$time", [-1.6, -0.8]),
        (&format!("{BALL} --set variables.ball=-2 --set variables.eye=1"), [-9.6, 0.0]),
        (&particle([1.0, -2.0]), [3.2, -6.4]),
    ] {
        let folder = drifting(&format!("{flags} --set output.layers=motion"));
        let [alpha, right, up] =
            ["A", "forward.u", "forward.v"].map(|name| folder.channel("a/a.0001.exr", name));
        let seen = Vec::from_iter((0..alpha.len()).filter(|&at| alpha[at] > 0.002));
        assert!(seen.len() > 50, "{flags}");
        for found in seen.into_iter().map(|at| Vec2::new(right[at], up[at])) {
            assert!(found.distance(expected.into()) < 0.05, "{flags}: {found}");
        }
        assert_eq!([right[0], up[0]], [0.0; 2]);
    }
}

#[test]
fn a_catcher_may_leave_out_the_shadows_of_holdouts_and_has_no_depth() {
    let folder = Folder::new();
    folder.write("a.toml", include_str!("../faults/light/holdout-shadow.toml"));
    let most = |flags: &str, name: &str| {
        let small = "--set render.width=96 --set render.height=54";
        folder.run(&format!("run a.toml --out a {small} {flags}")).succeeds();
        folder.channel("a/a.0001.exr", name).into_iter().fold(0.0, f32::max)
    };
    for integrator in ["--set render.integrator=raymarch", "--set render.integrator=path"] {
        assert!(most(integrator, "A") > 0.5 && most(integrator, "Z") == 0.0);
        for flags in ["--set ground.catches=smoke", "--set edition=2", "--set output.layers=shadow"]
        {
            assert_eq!(most(&format!("{integrator} {flags}"), "A"), 0.0, "{flags}");
        }
        assert!(folder.channel("a/a.0001.exr", "shadow.G").iter().all(|it| *it == 1.0));
        let matte =
            format!("{integrator} --set ground.catches=smoke --set collider.0.visible=matte");
        folder
            .run(&format!(
                "run a.toml --out a {matte} --set render.width=96 --set render.height=54"
            ))
            .succeeds();
        assert!(folder.exr("a/a.0001.exr").iter().any(|pixel| pixel.w > 0.5 && pixel.x == 0.0));
    }
}

fn footage(frame: u32, scale: u32) -> RgbImage {
    RgbImage::from_fn(32 * scale, 48 * scale, |x, y| {
        Rgb([8 * x / scale, 5 * y / scale, 50 * frame].map(|it| it as u8))
    })
}

fn with_plates() -> Folder {
    let folder = Folder::with_plume();
    (1..=4).for_each(|frame| {
        footage(frame, 1).save(folder.path(format!("shot.{frame:04}.png"))).unwrap()
    });
    folder
}

#[test]
fn a_plate_goes_behind_the_png_and_the_movies_and_takes_the_shadow() {
    let folder = with_plates();
    let shot = "run plume.toml --out a --set output.plate=shot.####.png --set light={sun=[{direction=[1,-2,0]}],sky={radiance=0}} \
                --set ground.shadow_catcher=true --set output.layers=shadow --set camera.position=[0.5,2,3]";
    folder.run(shot).succeeds();
    let (shown, plate) = (folder.picture("a/plume.0003.png").into_rgb8(), footage(3, 1));
    let (light, shadows) =
        (folder.exr("a/plume.0003.exr"), folder.channel("a/plume.0003.exr", "shadow.B"));
    let linear = |code: u8| ((f32::from(code) / 255.0 + 0.055) / 1.055).powf(2.4);
    for (at, (shown, plate)) in shown.pixels().zip(plate.pixels()).enumerate() {
        assert!(light[at] != Vec4::ZERO || shadows[at] != 1.0 || shown == plate);
        let expected = light[at].z + linear(plate[2]) * shadows[at] * (1.0 - light[at].w);
        assert!((linear(shown[2]) - expected.min(1.0)).abs() < 0.01);
    }
    assert!(shadows.iter().any(|it| *it < 0.2) && light.iter().any(|it| it.w > 0.9));

    // A new plate leaves the EXR and the other frames alone.
    footage(1, 1).save(folder.path("shot.0003.png")).unwrap();
    assert_eq!(folder.json(shot)["files"], serde_json::json!(["a/plume.0003.png", "a/plume.gif"]));
    let gif = folder.read("a/plume.gif");
    folder.run(&format!("{shot} --set output.formats=exr,gif --force")).succeeds();
    assert_eq!(folder.read("a/plume.gif"), gif);
}

#[test]
fn a_plate_may_be_any_kind_of_picture_at_any_size_of_the_same_shape() {
    let folder = Folder::with_plume();
    let plate = image::DynamicImage::from(footage(2, 3));
    let linear = image::Rgb32FImage::from_fn(96, 144, |x, y| {
        footage_pixel(&plate, x, y)
            .map(|code| ((f32::from(code) / 255.0 + 0.055) / 1.055).powf(2.4))
            .into()
    });
    linear.save(folder.path("a.exr")).unwrap();
    plate.save(folder.path("a.jpg")).unwrap();
    plate.to_rgba16().save(folder.path("a.png")).unwrap();
    for name in ["a.exr", "a.jpg", "a.png"] {
        folder
            .run(&format!("run plume.toml --out a --frames 1 --set output.plate={name}"))
            .succeeds();
        let found = folder.picture("a/plume.0001.png").into_rgb8()[(25, 10)].0;
        assert!(
            found.iter().zip([202, 51, 100]).all(|(a, b)| a.abs_diff(b) <= 3),
            "{name}: {found:?}"
        );
    }
}

fn footage_pixel(plate: &image::DynamicImage, x: u32, y: u32) -> [u8; 3] {
    plate.as_rgb8().unwrap()[(x, y)].0
}

#[test]
fn a_plate_that_cannot_be_used_is_refused_before_any_work() {
    let folder = with_plates();
    folder.write("shot.mov", b"\0\0\0\x14ftypqt  ");
    folder.write("cut.png", &folder.read("shot.0001.png")[..20]);
    for command in ["run", "check", "farm --for slurm"] {
        let refused = |flags: &str| {
            folder.run(&format!("{command} plume.toml --set output.plate={flags}")).exits(2)
        };
        refused("shot.####.png --set animation.frames=5")
            .says("shot.0005.png as the plate of frame 5");
        refused("shot.####.png --set render.width=48").says("32×48 pixels").says("render.width=32");
        refused("shot.mov").says("not a PNG, a JPEG or an RGB OpenEXR");
        refused("cut.png").says("damaged");
    }
    assert_eq!(folder.list("renders"), [""; 0]);
    folder.run("simulate plume.toml --set output.plate=absent.####.png").succeeds();
}

#[test]
fn the_headers_matrices_put_a_point_on_its_pixel() {
    let point = Vec3::new(0.4, 0.3, -0.2);
    for lens in ["fov=40", "orthographic=2"] {
        let ball = "--set collider=[{shape={sphere={center=[0.4,0.3,-0.2],radius=0.08}}}] --set initial.density=0";
        let camera =
            format!("--set camera={{position=[1,2,3],look_at=[0,0,0],up=[0.3,1,0],{lens}}}");
        let folder =
            drifting(&format!("{ball} {camera} --set render.height=40 --set render.samples=64"));
        let file =
            exr::prelude::read_first_flat_layer_from_file(folder.path("a/a.0001.exr")).unwrap();
        let attributes = file.layer_data.attributes;
        let [to_camera, to_picture] =
            [attributes.world_to_camera, attributes.world_to_normalized_device]
                .map(|it| Mat4::from_cols_array(&it.unwrap()));
        let (_, found, _) = moments(&folder.channel("a/a.0001.exr", "A"));
        assert!(
            found.distance(to_picture.project_point3(point).truncate() * Vec2::new(64.0, 40.0))
                < 0.1,
            "{lens}: {found}"
        );
        assert!(to_camera.transform_point3(Vec3::ZERO).abs_diff_eq(Vec3::Z * 14_f32.sqrt(), 1e-5));
        assert!(to_picture.inverse().is_finite());
    }
}

#[test]
fn openexr_reads_a_deep_file_that_flattens_to_the_picture() {
    let folder = Folder::with_plume();
    let sparks = "particles=[{name='a',count=40,shape={sphere={center=[0.5,0.4,0.5],radius=0.3}},radius=0.02}]";
    let shot = format!(
        "run plume.toml --out a --frames 4 --set output={{formats='exr,deep',color_space='acescg'}} --set {sparks} \
         --set render={{width=120,height=160}} --set camera={{position=[0.5,0.4,2],look_at=[0.5,0.4,0]}}"
    );
    folder.run(&shot).succeeds();
    folder.run(&shot).succeeds().says("nothing to do");
    let files = ["a/plume.deep.0004.exr", "a/plume.0004.exr"];
    let [deep, flat] = files.map(|name| folder.read(name).len());
    assert!(deep <= 20 * flat, "{deep} bytes against {flat}");

    let Some(python) = outside("PLUMETRACE_PYTHON") else { return };
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/outside/read_deep.py");
    let output = Command::new(python)
        .arg(script)
        .args(files.map(|it| folder.path(it)))
        .args(["0.6", "0.6", "0"])
        .output();
    let found = Outcome::from(output.unwrap()).succeeds().json();
    assert!(
        found["error"].as_f64().unwrap() < 0.01 && found["most_samples"].as_u64().unwrap() > 3,
        "{found}"
    );
    assert!(found["is_sorted"] == true && found["same_camera"] == true, "{found}");
    let [across, down] = [0.1 * 160.0 / 120.0, -0.2]
        .map(|metres: f64| 0.5 + metres / 4.0 / 15_f64.to_radians().tan());
    let numbers =
        ["in_camera", "in_picture"].into_iter().flat_map(|name| found[name].as_array().unwrap());
    assert!(
        numbers
            .zip([0.1, 0.2, 2.0, across, down])
            .all(|(a, b)| (a.as_f64().unwrap() - b).abs() < 1e-5),
        "{found}"
    );
}

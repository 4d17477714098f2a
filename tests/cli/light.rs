//! Skies, lamps, lenses and patterned surfaces, from scene keys to files.

use std::process::Command;

use glam::Vec4;

use crate::support::{Folder, Outcome, TINY_PLUME, outside};

/// Clear air over white ground, seen from straight above in pixels of 1/16 m. +X is to the right.
const FROM_ABOVE: &str = r#"
animation.frames = 1
domain = { min = [-1, 0, -1], max = [1, 1, 1], resolution = 4 }
camera = { position = [0, 5, 0], look_at = [0, 0, 0], up = [0, 0, -1], orthographic = 2 }
light.sun = [{ direction = [0, -1, 0], irradiance = 3.14159 }]
ground.albedo = 1
render = { width = 32, height = 32 }
"#;

fn from_above(more: &str, settings: &[&str]) -> Vec<Vec4> {
    let folder = Folder::new();
    folder.write("shot.toml", format!("{FROM_ABOVE}{more}"));
    let mut arguments = vec!["run", "shot.toml", "--no-cache", "--out", "out"];
    arguments.extend(settings.iter().flat_map(|setting| ["--set", setting]));
    folder.run_with(&arguments).succeeds();
    folder.exr("out/shot.0001.exr")
}

fn under_sky(folder: &Folder, file: &str) -> Outcome {
    let keys = format!("--set light.sky.image={file} --set render.max_bounces=4 --set ground={{}}");
    folder.run(&format!("run plume.toml --frames 2 --out out --cache cache {keys}"))
}

#[test]
fn the_ground_has_its_pattern_in_the_world_and_a_collider_takes_its_own_along() {
    let board = "[[collider]]\nshape.box.size = [0.5, 0.1, 0.5]\ntranslate = [0.5, 0.2, 0]\n\
                 albedo = '$P[0] < 0 ? [0, 1, 0] : [0, 0, 1]'";
    for integrator in ["raymarch", "path", "density"] {
        let settings =
            ["ground.albedo=[0.5 + 0.5 * $P[0], 0, 0]", &format!("render.integrator={integrator}")];
        let row = &from_above(board, &[&settings[..], &["render.max_bounces=1"]].concat())[512..];
        for (x, color) in [(4, [0.14, 0.0, 0.0]), (22, [0.0, 1.0, 0.0]), (26, [0.0, 0.0, 1.0])] {
            assert!(row[x].truncate().abs_diff_eq(color.into(), 0.01), "{integrator}: {}", row[x]);
        }
    }
}

#[test]
fn an_albedo_that_is_not_finite_is_an_error_that_names_it() {
    let folder = Folder::new();
    folder.write("shot.toml", FROM_ABOVE.replace("albedo = 1", "albedo = 'sqrt($P[0])'"));
    folder.run("run shot.toml").exits(1).says("ground.albedo");
}

#[test]
fn particles_are_lit_by_lamps_and_skies_and_blurred_by_a_lens() {
    let particle =
        "[[particles]]\nname = 'mote'\npoints = [[0, 1, 0]]\nradius = 0.1\nblend = 'over'";
    let dark = ["light.sun=[]", "ground.albedo=0"];
    let middle = |more: &[&str]| from_above(particle, &[&dark, more].concat())[16 * 32 + 16];
    let point = "light.point=[{ position = [0, 3, 0] }]";
    let spot = |x| format!("light.spot=[{{ position = [0, 3, 0], look_at = [{x}, 1, 0] }}]");
    let lit = middle(&[point]).x;
    assert!(lit > 0.05 && (middle(&[&spot(0)]).x / lit - 1.0).abs() < 0.01, "{lit}");
    assert_eq!(middle(&[&spot(5)]).x, 0.0);
    let daylight = middle(&["light.sun=[{ direction = [1, -1, 0] }]", "light.sky.model=daylight"]);
    assert!(daylight.z > 1.02 * daylight.x, "{daylight}");

    let through = |lens: &[&str]| {
        let pixels = from_above(particle, &[&dark[..], &[point], lens].concat());
        let reds = pixels.iter().map(|pixel| pixel.x);
        (reds.clone().sum::<f32>(), reds.fold(0.0, f32::max))
    };
    let (sharp, blurred) = (through(&[]), through(&["camera.aperture=3"]));
    assert!((blurred.0 / sharp.0 - 1.0).abs() < 0.05 && blurred.1 < 0.3 * sharp.1, "{blurred:?}");
    assert_eq!(through(&["camera.aperture=3", "camera.focus_distance=4"]), sharp);
}

#[test]
fn a_sky_looks_the_same_from_either_format_and_an_edit_renders_again() {
    let folder = Folder::with_plume();
    let rendered = |file: &str, blue: f32| {
        folder.write_sky(file, 16, |x, _| [x as f32 / 16.0, 0.5, blue]);
        under_sky(&folder, file).succeeds();
        folder.exr("out/plume.0002.exr")
    };
    assert_eq!(rendered("sky.hdr", 0.25), rendered("sky.exr", 0.25));
    assert_ne!(rendered("sky.exr", 0.25), rendered("sky.exr", 1.0));
}

#[test]
fn a_sky_that_is_not_finite_gets_a_warning_and_finite_pixels() {
    let folder = Folder::with_plume();
    let faults = [f32::NAN, f32::INFINITY, -3.0, f32::MAX];
    folder.write_sky("sky.exr", 16, |x, y| [*faults.get((x + y) as usize % 9).unwrap_or(&0.5); 3]);
    for integrator in ["raymarch", "path"] {
        under_sky(&folder, &format!("sky.exr --set render.integrator={integrator}"))
            .succeeds()
            .says("not finite");
        let pixels = folder.exr("out/plume.0002.exr");
        assert!(pixels.iter().all(|pixel| pixel.is_finite()) && pixels.iter().any(|it| it.x > 0.0));
    }
}

#[test]
fn a_sky_that_cannot_be_used_is_refused_with_the_cause() {
    let folder = Folder::with_plume();
    folder.write_sky("sky.hdr", 64, |x, y| [x as f32, y as f32, 1.0]);
    folder.write("cut.hdr", &folder.read("sky.hdr")[..400]);
    folder.write("huge.hdr", "#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 50000 +X 100000\n");
    for (file, words) in [
        ("cut.hdr", "damaged"),
        ("huge.hdr", "100000×50000"),
        ("plume.toml", "neither Radiance HDR nor OpenEXR"),
        ("absent.hdr", "absent.hdr"),
        ("sky.hdr --set light.sky.model=daylight", "both give the sky"),
    ] {
        under_sky(&folder, file).exits(2).says(words);
    }
    folder.run("check plume.toml --set light.sky.model=daylight").exits(2).says("first sun");
}

#[test]
fn a_frame_has_the_same_bits_alone_as_in_a_sequence_and_on_any_threads() {
    let folder = Folder::new();
    let look = r#"
        [camera]
        aperture = 0.05
        [light]
        sky = { image = "sky.hdr", rotate = "90 * $time" }
        spot = [{ position = [-1, 2, 1], radius = 0.05 }]
        [ground]
        albedo = "noise($P * 4)"
        [output]
        bloom = 0.1
        formats = ["exr", "png"]
    "#;
    folder.write("plume.toml", format!("edition = 2\n{TINY_PLUME}{look}"));
    folder.write_sky("sky.hdr", 32, |x, y| [if (x, y) == (9, 4) { 300.0 } else { 0.2 }; 3]);
    folder.run("run plume.toml --no-cache --out all --threads 3").succeeds();
    folder.run("run plume.toml --no-cache --out alone --threads 1 --frames 4").succeeds();
    for name in ["plume.0004.exr", "plume.0004.png"] {
        assert!(folder.read(&format!("all/{name}")) == folder.read(&format!("alone/{name}")));
    }
}

#[test]
fn photographed_skies_are_read_and_light_the_smoke_as_mitsuba_does() {
    let (Some(skies), Some(python)) = (outside("PLUMETRACE_ASSETS"), outside("PLUMETRACE_PYTHON"))
    else {
        return;
    };
    let (folder, benches) = (Folder::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/benches"));
    let render = |case: &str, out: &str, settings: &[&str]| {
        let scene = format!("{benches}/cases/{case}.toml");
        let mut arguments = vec!["render", &scene, "--out", out];
        let marched = ["render.integrator=raymarch", "render.samples=4"];
        arguments.extend(marched.iter().chain(settings).flat_map(|setting| ["--set", setting]));
        assert!(!folder.run_with(&arguments).succeeds().stderr.contains("warning"));
        folder.path(format!("{out}/{case}.0001.exr"))
    };
    let [studio, sunset] =
        ["studio.hdr", "sunset.hdr"].map(|it| format!("light.sky.image={:?}", skies.join(it)));
    render("sunset", "studio", &[&studio, "render.width=16", "render.height=16"]);

    for (case, settings) in [("sunset", &[&sunset, "light.sky.rotate=70"][..]), ("lamps", &[])] {
        let pictures = ["render.seed=1", "render.seed=2"]
            .map(|seed| render(case, seed, &[settings, &[seed]].concat()));
        let judge =
            [format!("{benches}/peers/judge.py"), format!("{benches}/cases/{case}.reference.exr")];
        let output = Command::new(&python).args(judge).args(pictures).output().unwrap();
        let verdict = Outcome::from(output).succeeds().json();
        assert!(verdict["bias"].as_f64().unwrap() < 0.025, "{case}: {verdict}");
    }
}

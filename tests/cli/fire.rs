//! Fire, from scene keys and other programs' files to pictures.

use glam::Vec4;

use crate::support::{Folder, outside};

const FIRE: &str = r#"
edition = 2
animation.frames = 6
domain = { min = [0, 0, 0], max = [1, 1.5, 1], resolution = 18 }
emitter = [{ shape.sphere = { center = [0.5, 0.3, 0.5], radius = 0.2 }, fuel = 1 }]
render = { width = 32, height = 48 }
"#;

fn with_fire() -> Folder {
    let folder = Folder::new();
    folder.write("fire.toml", FIRE);
    folder
}

/// Pixels that are bright and orange.
fn flames(picture: &[Vec4]) -> usize {
    picture
        .iter()
        .filter(|pixel| pixel.x > 0.5 && pixel.x > 1.5 * pixel.y && pixel.y > 3.0 * pixel.z)
        .count()
}

fn grids(folder: &Folder, file: &str) -> Vec<String> {
    let info = folder.json(&format!("info {file}"));
    let grids = info["grids"].as_array().unwrap().iter();
    let mut names: Vec<_> = grids.map(|grid| grid["name"].as_str().unwrap().to_owned()).collect();
    names.sort();
    names
}

#[test]
fn fuel_alone_makes_a_fire_that_is_seen_cached_and_measured() {
    let folder = with_fire();
    let report = folder.json("run fire.toml --out out");
    for total in ["fuel_m3", "flame_m3", "heat_m3", "smoke_m3"] {
        assert!(report["simulate"][total].as_f64().unwrap() > 0.0, "{total}");
    }
    assert!(flames(&folder.exr("out/fire.0006.exr")) > 20);
    assert_eq!(
        grids(&folder, "out/cache/fire.0006.vdb"),
        ["density", "flame", "temperature", "vel"]
    );
    folder
        .run("simulate fire.toml --cache more --set cache.grids=[density,temperature,fuel]")
        .succeeds();
    assert_eq!(grids(&folder, "more/fire.0006.vdb"), ["density", "flame", "fuel", "temperature"]);

    let computed = |key: &str| {
        folder.json(&format!("run fire.toml --out out --set {key}"))["simulate"]["frames_computed"]
            .clone()
    };
    assert_eq!([computed("smoke.glow.intensity=3"), computed("fire.soot=1")], [0, 6]);
}

#[test]
fn a_fire_has_the_same_bits_with_any_cache_and_threads() {
    let folder = with_fire();
    folder.run("run fire.toml --no-cache --out fresh --threads 3").succeeds();
    folder.run("run fire.toml --cache cache --frames 3 --out first --threads 1").succeeds();
    folder.run("run fire.toml --cache cache --out resumed --threads 1").succeeds();
    assert_eq!(folder.exr("fresh/fire.0006.exr"), folder.exr("resumed/fire.0006.exr"));
}

#[test]
fn a_file_with_flames_is_shown_as_fire_with_one_look_for_its_whole_sequence() {
    let folder = with_fire();
    folder.run("simulate fire.toml --cache cache").succeeds();
    let size = "--set render.width=32 --set render.height=48";
    folder
        .run(&format!("render cache/fire.####.vdb --out all {size} --save-scene saved.toml"))
        .succeeds();
    assert!(flames(&folder.exr("all/fire.0006.exr")) > 20);
    folder.run(&format!("render cache/fire.####.vdb --out one --frames 2 {size}")).succeeds();
    assert_eq!(folder.exr("one/fire.0002.exr"), folder.exr("all/fire.0002.exr"));

    assert!(!String::from_utf8(folder.read("saved.toml")).unwrap().contains("\"auto\""));
    folder.run("render saved.toml --out saved --frames 6").succeeds();
    assert_eq!(folder.exr("saved/saved.0006.exr"), folder.exr("all/fire.0006.exr"));
}

#[test]
fn embergens_fire_needs_no_keys_and_no_density() {
    let Some(files) = outside("PLUMETRACE_ASSETS") else { return };
    let folder = Folder::new();
    for (name, picture) in [("60", "embergen_fire_a_60.0001"), ("#", "embergen_fire_a.0061")] {
        let file = files.join(format!("embergen_fire_a_{name}.vdb"));
        let size = ["--set", "render.width=80", "--set", "render.height=120"];
        folder
            .run_with(&[&["render", file.to_str().unwrap(), "--out", "out"], &size[..]].concat())
            .succeeds();
        let picture = folder.exr(&format!("out/{picture}.exr"));
        assert!(flames(&picture) > 500 && picture.iter().all(|pixel| pixel.w == 0.0));
    }
}

#[test]
fn glow_under_thick_smoke_has_no_terraces_and_lights_the_ground_cleanly() {
    const SIDE: usize = 360;
    let folder = Folder::new();
    folder.write("ball.toml", include_str!("../faults/light/glow-terraces.toml"));
    let picture = |out: &str, key: &str| {
        folder
            .run(&format!("run ball.toml --out {out} --set output.formats=[exr] --set {key}"))
            .succeeds();
        Vec::from_iter(folder.exr(&format!("{out}/ball.0001.exr")).iter().map(|pixel| pixel.x))
    };
    let window = |left: usize, top: usize, width: usize, height: usize| {
        (top..top + height).flat_map(move |y| (left..left + width).map(move |x| y * SIDE + x))
    };
    let rms = |shares: Vec<f32>| {
        (shares.iter().map(|it| it * it).sum::<f32>() / shares.len() as f32).sqrt()
    };
    let (first, second) = (picture("a", "render.seed=0"), picture("b", "render.seed=1"));
    let apart = |at: usize| (first[at] - second[at]) / (first[at] + second[at]) * 2_f32.sqrt();
    let noise = rms(window(60, 315, 240, 45).map(apart).collect());
    assert!(noise < 0.03, "{noise}");

    // A voxel is about six pixels wide.
    let ripple = |red: &[f32]| {
        rms(window(145, 185, 70, 70)
            .map(|at| (red[at - 3] + red[at + 3]) / (2.0 * red[at]) - 1.0)
            .collect())
    };
    let (smooth, stepped) = (ripple(&first), ripple(&picture("c", "smoke.smoothing=0")));
    assert!(smooth < 0.02 && stepped > 0.04, "{smooth} and {stepped}");
}

#[test]
fn mistakes_about_fire_are_named() {
    let folder = with_fire();
    for (key, words) in [
        ("fire.lifetime=0", "above zero"),
        ("emitter.0.flame=2", "from 0 to 1"),
        ("smoke.glow.grid=fuel", "must include \"fuel\""),
        ("smoke.glow.color_grid=heat", "in a simulation"),
        ("smoke.glow.color_range=[2,1]", "lower number to a higher"),
        ("smoke.glow.ramp=[[0.5,1],[0.2,1]]", "places that rise"),
        ("smoke.glow.ramp=[1,2]", "pairs"),
    ] {
        folder.run(&format!("check fire.toml --set {key}")).exits(2).says(words);
    }
}

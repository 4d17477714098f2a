//! What `run`, `simulate`, `render` and `check` write and print.

use serde_json::json;

use crate::support::{Folder, TINY_PLUME};

#[test]
fn run_leaves_pictures_a_gif_and_a_cache_under_the_scenes_name() {
    let folder = Folder::with_plume();
    let outcome = folder.run("run plume.toml --frames 1-2").succeeds().says("rendered frame 2");
    assert_eq!(outcome.says("smoke.extinction = ").stdout, "");
    assert_eq!(
        folder.list("renders/plume"),
        [
            "cache",
            "plume.0001.exr",
            "plume.0001.png",
            "plume.0002.exr",
            "plume.0002.png",
            "plume.gif"
        ]
    );
    assert_eq!(
        folder.list("renders/plume/cache"),
        ["plume.0001.vdb", "plume.0002.vdb", "plume.checkpoint", "plume.lock", "plume.manifest"]
    );
    assert!(folder.green("renders/plume/plume.0002.png").1.iter().any(|&green| green > 60));
}

#[test]
fn the_json_has_every_documented_key() {
    let folder = Folder::with_plume();
    let json = folder.json("run plume.toml --threads 3");
    assert_eq!((&json["threads"], &json["backend"]), (&json!(3), &json!("cpu")));
    assert!(json["simd"].is_string() && json.get("adapter").is_none());
    assert_eq!(json["simulate"]["cells"], json!([16, 24, 16]));
    let positive = "seconds simulate/frames_computed simulate/steps simulate/seconds \
        simulate/stages/advect simulate/stages/forces simulate/stages/project \
        simulate/pressure_iterations simulate/max_divergence simulate/smoke_m3 \
        simulate/centroid_m/1 simulate/density_range/1 simulate/kinetic_energy \
        render/frames_rendered render/seconds render/stages/load render/stages/light \
        render/stages/trace render/stages/write";
    for key in positive.split_whitespace() {
        let value = json.pointer(&format!("/{key}")).and_then(|value| value.as_f64());
        assert!(value > Some(0.0), "{key} is {value:?}");
    }
    let files = json["files"].as_array().unwrap();
    assert_eq!(files.len(), 4 * 3 + 1);
    assert!(files.iter().all(|file| folder.path(file.as_str().unwrap()).is_file()));
}

#[test]
fn a_part_that_did_not_run_is_absent_from_the_json() {
    let folder = Folder::with_plume();
    assert!(folder.json("simulate plume.toml").get("render").is_none());
    assert_eq!(folder.list("renders/plume"), ["cache"]);
    assert!(folder.json("render plume.toml").get("simulate").is_none());
}

#[test]
fn any_number_of_threads_gives_the_same_bits() {
    let folder = Folder::with_plume();
    for threads in ["1", "5"] {
        folder.run(&format!("run plume.toml --threads {threads} --out {threads}")).succeeds();
    }
    folder.assert_same_files("1", "5");
    folder.assert_same_files("1/cache", "5/cache");
}

#[test]
fn run_and_simulate_then_render_and_no_cache_give_the_same_bits() {
    for extra in ["", "--set cache.precision=float", "--set emitter.0.color=[1,0.5,0.2]"] {
        let folder = Folder::with_plume();
        folder.run(&format!("run plume.toml --out run --cache a {extra}")).succeeds();
        folder.run(&format!("simulate plume.toml --cache b {extra}")).succeeds();
        folder.run(&format!("render plume.toml --out render --cache b {extra}")).succeeds();
        folder.run(&format!("run plume.toml --out uncached --no-cache {extra}")).succeeds();
        folder.assert_same_files("a", "b");
        folder.assert_same_files("run", "render");
        folder.assert_same_files("run", "uncached");
    }
}

#[test]
fn a_frame_alone_has_the_bits_that_it_has_in_a_range() {
    let folder = Folder::with_plume();
    folder.run("run plume.toml --out all").succeeds();
    folder.run("run plume.toml --out one --frames 3").succeeds();
    assert_eq!(folder.list("one"), ["cache", "plume.0003.exr", "plume.0003.png"]);
    for name in ["plume.0003.exr", "plume.0003.png", "cache/plume.0003.vdb"] {
        assert!(
            folder.read(&format!("all/{name}")) == folder.read(&format!("one/{name}")),
            "{name}"
        );
    }
}

#[test]
fn frames_are_numbered_from_first_frame() {
    for (first, last) in [(0, "0003"), (1001, "1004"), (-4, "-001")] {
        let folder = Folder::with_plume();
        folder
            .run(&format!("run plume.toml --out . --set animation.first_frame={first}"))
            .succeeds();
        assert!(folder.path(format!("plume.{last}.png")).exists(), "{:?}", folder.list("."));
    }
}

#[test]
fn no_cache_and_check_write_nothing() {
    let folder = Folder::with_plume();
    assert_eq!(folder.json("simulate plume.toml --no-cache")["simulate"]["frames_computed"], 4);
    let report = folder.run("check plume.toml").succeeds().stdout;
    assert!(["16×24×16", "memory", "disk"].iter().all(|word| report.contains(word)), "{report}");
    assert_eq!(folder.json("check plume.toml")["cells"], json!([16, 24, 16]));
    assert_eq!(folder.list("."), ["plume.toml"]);
}

#[test]
fn quiet_prints_nothing() {
    let outcome = Folder::with_plume().run("run plume.toml --quiet").succeeds();
    assert_eq!(outcome.stdout + &outcome.stderr, "");
}

#[test]
fn the_simd_level_can_be_forced() {
    let folder = Folder::with_plume();
    let refusal = folder.run("check plume.toml --simd mmx").exits(2).says("it has ").stderr;
    let lowest = refusal.split_whitespace().last().unwrap();
    assert_eq!(folder.json(&format!("run plume.toml --simd {lowest}"))["simd"], lowest);
}

#[test]
fn a_scene_saved_on_windows_runs_from_a_path_with_accents_and_spaces() {
    let folder = Folder::new();
    let text = format!("\u{feff}{}", TINY_PLUME.replace('\n', "\r\n").replace(" = ", "\t=\t"));
    folder.write("mes scènes/fumée v1.2.toml", text);
    folder.run_with(&["run", "mes scènes/fumée v1.2.toml"]).succeeds();
    assert!(folder.path("renders/fumée v1.2/fumée v1.2.0004.png").exists());
}

#[test]
fn a_light_named_by_a_number_gets_a_layer_that_nuke_keeps_apart() {
    let folder = Folder::with_plume();
    let light = "--set light.sky.name='1' --set output.layers=lights";
    folder.run(&format!("run plume.toml --out . --frames 1 {light}")).succeeds();
    let file = exr::meta::MetaData::read_from_file(folder.path("plume.0001.exr"), true).unwrap();
    let names: Vec<_> =
        file.headers[0].channels.list.iter().map(|it| it.name.to_string()).collect();
    assert_eq!(names, ["A", "B", "G", "R", "light_1.B", "light_1.G", "light_1.R"]);
}

//! `compare`, and the files that it writes.

use std::fs;

use serde_json::{Value, json};

use crate::support::Folder;

fn figures(result: &Value, key: &str) -> Vec<f64> {
    let variants = result["variants"].as_array().unwrap();
    variants.iter().map(|variant| variant[key].as_f64().unwrap()).collect()
}

fn png_size(bytes: &[u8]) -> [u32; 2] {
    [16, 20].map(|at| u32::from_be_bytes(bytes[at..at + 4].try_into().unwrap()))
}

#[test]
fn cubic_comes_out_sharper_than_linear_and_within_range() {
    let folder = Folder::with_plume();
    let result = folder.json("compare plume.toml --out out --set animation.frames=12");
    assert_eq!(result["key"], "solver.interpolation+smoke.interpolation");
    let [linear, cubic] = [0, 1].map(|nth| &result["variants"][nth]);
    assert_eq!([&linear["value"], &cubic["value"]], ["linear", "cubic"]);
    assert!(figures(&result, "sharpness").is_sorted_by(|a, b| a < b), "{result}");
    let range = [0, 1].map(|end| cubic["density_range"][end].as_f64().unwrap());
    assert!(range[0] >= 0.0 && range[1] <= 1.0, "{range:?}");
    assert!(linear["image_difference"] == 0.0 && figures(&result, "image_difference")[1] > 0.0);

    // Two pictures of 32×48, a gutter and a strip for the labels.
    assert_eq!(png_size(&folder.read("out/compare.0012.png")), [66, 72]);
    assert!(folder.read("out/compare.gif").starts_with(b"GIF89a"));
    let csv = String::from_utf8(folder.read("out/compare.csv")).unwrap();
    assert_eq!(csv.lines().count(), 1 + 2 * 12);
    assert!(csv.starts_with("value,frame,time,smoke_m3,"));
    assert!(
        csv.lines().last().unwrap().starts_with(&format!("cubic,12,0.5,{},", cubic["smoke_m3"]))
    );
}

#[test]
fn a_variant_is_what_run_gives_with_the_same_value() {
    let folder = Folder::with_plume();
    let result = folder.json("compare plume.toml --out out --vary solver.vorticity=0,6");
    let alone = folder.json("run plume.toml --out alone --set solver.vorticity=6");
    assert_eq!(result["variants"][1]["kinetic_energy"], alone["simulate"]["kinetic_energy"]);
    assert!(folder.read("out/vorticity-6/plume.0004.exr") == folder.read("alone/plume.0004.exr"));
}

#[test]
fn looks_share_one_simulation_and_differ_by_their_relative_rms() {
    for cache in ["", "--no-cache"] {
        let folder = Folder::with_plume();
        let looks = "--set render.integrator=density --vary smoke.albedo=0.5,[0.25,0.25,0.25],1";
        let result = folder.json(&format!("compare plume.toml {looks} {cache}"));
        assert_eq!([&result["frames_computed"], &result["frames_rendered"]], [4, 12]);
        // An unlit picture is proportional to the albedo.
        for (found, expected) in
            figures(&result, "image_difference").into_iter().zip([0.0, 0.5, 1.0])
        {
            assert!((found - expected).abs() < 1e-3, "{found} for {expected}");
        }
    }
}

#[test]
fn a_comparison_that_was_stopped_goes_on_to_the_same_result() {
    let folder = Folder::with_plume();
    let straight = folder.json("compare plume.toml --out straight");
    // A folder in the place of a file stops the second variant at its third frame.
    let obstacle = folder.path("out/interpolation-cubic/plume.0003.exr");
    fs::create_dir_all(&obstacle).unwrap();
    folder.run("compare plume.toml --out out").exits(1);
    fs::remove_dir(obstacle).unwrap();

    let resumed = folder.json("compare plume.toml --out out");
    assert_eq!([&resumed["frames_computed"], &resumed["frames_rendered"]], [2, 2]);
    assert!(figures(&resumed, "simulate_seconds")[0] > 0.0, "the first run's time is kept");
    assert_eq!(figures(&resumed, "enstrophy"), figures(&straight, "enstrophy"));
    let without_times = |out: &str| -> Vec<String> {
        let csv = String::from_utf8(folder.read(&format!("{out}/compare.csv"))).unwrap();
        csv.lines().map(|row| row.rsplitn(3, ',').last().unwrap().to_owned()).collect()
    };
    assert_eq!(without_times("out"), without_times("straight"));
    for file in ["compare.gif", "compare.0004.png"] {
        assert!(
            folder.read(&format!("out/{file}")) == folder.read(&format!("straight/{file}")),
            "{file}"
        );
    }

    let again =
        folder.run("compare plume.toml --out out --json").succeeds().says("nothing to do").json();
    assert_eq!((&again["files"], &again["variants"]), (&json!([]), &resumed["variants"]));
}

#[test]
fn a_bad_key_or_value_is_refused_before_any_variant_runs() {
    let folder = Folder::with_plume();
    for (vary, cause) in [
        ("solver.vorticty=0,2", "did you mean `vorticity`"),
        ("solver.vorticity=0,2,lots", "lots"),
        ("solver.interpolation+smoke.albedo=linear,cubic", "albedo"),
        ("domain.resolution=8,90000", "of memory"),
        ("animation.frames=2,3", "different frames"),
        ("solver.vorticity", "no values"),
        ("solver.vorticity=1", "2 to 16 values"),
        ("solver.vorticity=1,1", "given twice"),
    ] {
        folder.run(&format!("compare plume.toml --vary {vary}")).exits(2).says(cause);
        assert_eq!(folder.list("."), ["plume.toml"], "{vary}");
    }
}

#[test]
fn a_volume_is_compared_by_its_pictures_alone() {
    let folder = Folder::with_plume();
    folder.run("simulate plume.toml --cache .").succeeds();
    let size = "--set render.width=24 --set render.height=24";
    let table = folder.run(&format!("compare plume.####.vdb {size}")).succeeds().stdout;
    let labels: Vec<_> = table.lines().map(|line| line.split("  ").next().unwrap()).collect();
    assert_eq!(labels, ["smoke.interpolation", "render, s", "image difference"]);

    let sizes = folder.json(&format!("compare plume.0004.vdb {size} --vary render.width=16,24"));
    assert!(sizes["variants"][1]["image_difference"].is_null());

    folder
        .run("compare plume.0004.vdb --out none --vary volume.grid=density,soot")
        .exits(1)
        .says("`soot`");
    assert!(!folder.path("none").exists());
}

#[test]
fn a_variant_without_a_volume_does_not_show_that_of_the_one_before() {
    let folder = Folder::with_plume();
    folder.run("simulate plume.toml --cache c").succeeds();
    folder
        .run("compare plume.toml --out out --frames 1 --vary volume=[{file='c/plume.0004.vdb'}],[]")
        .succeeds();
    folder.run("run plume.toml --out alone --frames 1").succeeds();
    assert!(folder.exr("out/volume-/plume.0001.exr") == folder.exr("alone/plume.0001.exr"));
}

#[test]
fn the_csv_keeps_its_columns_and_ends_with_times_that_sum_to_the_whole() {
    let folder = Folder::with_plume();
    let result = folder.json("compare plume.toml --out . --frames 2,4 --vary solver.vorticity=0,6");
    let csv = String::from_utf8(folder.read("compare.csv")).unwrap();
    let (header, rows) = csv.split_once('\n').unwrap();
    assert_eq!(
        header,
        "value,frame,time,smoke_m3,kinetic_energy,enstrophy,sharpness,density_min,density_max,\
         image_difference,simulate_seconds,render_seconds"
    );
    for (column, key) in [(10, "simulate_seconds"), (11, "render_seconds")] {
        let seconds = rows.lines().map(|row| row.split(',').nth(column).unwrap().parse().unwrap());
        let seconds: Vec<f64> = seconds.collect();
        assert!(seconds.iter().all(|&it| it > 0.0), "{csv}");
        assert_eq!(figures(&result, key), [seconds[0] + seconds[1], seconds[2] + seconds[3]]);
    }
}

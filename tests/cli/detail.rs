//! `[detail]` on the command line: in the cache, the JSON, previews and comparisons.

use std::process::Command;

use serde_json::Value;

use crate::support::{Folder, outside};

const DETAILED: &str = "plume.toml --set detail.scale=3";

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn the_cache_has_fine_smoke_and_coarse_velocity_and_the_json_agrees() {
    let folder = Folder::with_plume();
    let line = format!("simulate {DETAILED} --cache here --set emitter.0.color=[1,0,0]");
    let report = folder.json(&line)["simulate"].take();
    let (detail, grids) =
        (&report["detail"], folder.json("info here/plume.0004.vdb")["grids"].take());
    let grid = |name: &str| grids.as_array().unwrap().iter().find(|it| it["name"] == name).unwrap();
    let size = |name: &str| number(&grid(name)["index_to_world"][0][0]);
    for name in ["density", "temperature", "color"] {
        assert!((3.0 * size(name) / size("vel") - 1.0).abs() < 1e-9, "{name}");
        assert!((number(&grid(name)["index_to_world"][1][3]) - 0.5 * size(name)).abs() < 1e-9);
    }
    let stored = number(&grid("density")["sum"]) * size("density").powi(3);
    assert!((stored / number(&detail["smoke_m3"]) - 1.0).abs() < 1e-3, "{stored} against {detail}");
    assert_eq!(detail["voxels"], grid("density")["active_voxels"]);
    assert!(number(&grid("vel")["active_voxels"]) > number(&detail["voxels"]) / 27.0);
    assert!(
        number(&detail["voxel_steps"]) > number(&detail["voxels"])
            && number(&detail["seconds"]) > 0.0
    );

    let again = folder.json(&line)["simulate"].take();
    assert_eq!(
        [&again["detail"]["voxels"], &again["detail"]["voxel_steps"]],
        [&detail["voxels"], &0.into()]
    );
    assert_eq!(folder.json("simulate plume.toml --no-cache")["simulate"].get("detail"), None);
}

#[test]
fn blurred_glowing_pictures_are_the_same_with_and_without_the_cache() {
    let folder = Folder::with_plume();
    let look = format!("{DETAILED} --set camera.shutter=1 --set smoke.glow={{}}");
    folder.run(&format!("simulate {look} --cache kept")).succeeds();
    folder.run(&format!("render {look} --cache kept --out cached")).succeeds();
    folder.run(&format!("run {look} --no-cache --out direct")).succeeds();
    folder.assert_same_files("cached", "direct");
}

#[test]
fn a_preview_lowers_the_detail_before_the_cells() {
    let folder = Folder::with_plume();
    let simulate = |flags: &str| {
        let line =
            format!("simulate plume.toml --frames 1 --no-cache --set detail.scale=4 {flags}");
        folder.json(&line)["simulate"].take()
    };
    for (resolution, has_detail) in [(60, true), (96, false)] {
        let cells = format!("--set domain.resolution={resolution}");
        let [real, preview] = ["", "--preview"].map(|flag| simulate(&format!("{cells} {flag}")));
        assert_eq!(
            [&preview["cells"], &preview["enstrophy"]],
            [&real["cells"], &real["enstrophy"]]
        );
        let voxels = preview["detail"]["voxels"].as_f64();
        assert_eq!(
            voxels.is_some_and(|it| it < 0.5 * number(&real["detail"]["voxels"])),
            has_detail
        );
    }
    let cells = simulate("--set domain.resolution=400 --preview")["cells"].take();
    assert!((100.0..140.0).contains(&number(&cells[1])), "{cells}");
}

#[test]
fn compare_shows_the_gain() {
    let report = Folder::with_plume().json("compare plume.toml --vary detail.scale=1,2,4");
    let sharpness = [0, 1, 2].map(|nth| number(&report["variants"][nth]["sharpness"]));
    assert!(sharpness.is_sorted_by(|less, more| 1.5 * less < *more), "{sharpness:?}");
}

#[test]
fn a_blast_has_no_streaks_along_the_grid_in_edition_2() {
    let Some(python) = outside("PLUMETRACE_PYTHON") else { return };
    let folder = Folder::new();
    folder.write("blast.toml", include_str!("../faults/air/streaks.toml"));
    let seeds = [0, 1, 2].map(|seed| {
        let seeds = format!("--set force.turbulence.0.seed={seed} --set detail.seed={seed}");
        folder.run(&format!("simulate blast.toml --cache . --set edition=2 {seeds}")).succeeds();
        let mut measure = Command::new(&python);
        measure.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/peers/streaks.py"));
        let output = measure.arg(folder.path("blast.0024.vdb")).arg("0.06").output().unwrap();
        serde_json::from_slice::<[f64; 2]>(&output.stdout).unwrap()
    });
    println!("{seeds:?}");
    for band in 0..2 {
        assert!(seeds.iter().map(|bands| bands[band]).sum::<f64>() / 3.0 <= 1.2, "{seeds:?}");
    }
}

//! `info`, and OpenVDB files that go to and come from other programs.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use serde_json::Value;

use crate::support::{Folder, Outcome, outside};

const BILLOW: &[u8] = include_bytes!("../../benches/cases/billow.vdb");

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

/// To the six digits that the table gives.
fn agrees(found: f64, expected: &str) -> bool {
    let expected: f64 = expected.parse().unwrap();
    (found - expected).abs() <= 6e-6 * expected.abs()
}

#[test]
fn every_sample_reads_as_openvdb_reads_it() {
    let Some(samples) = outside("PLUMETRACE_VDB_SAMPLES") else { return };
    let table = fs::read_to_string(samples.join("expected.tsv")).unwrap();
    let mut files: BTreeMap<&str, Vec<Vec<&str>>> = BTreeMap::new();
    for (file, row) in table.lines().skip(1).filter_map(|line| line.split_once('\t')) {
        files.entry(file).or_default().push(row.split('\t').collect());
    }
    assert!(!files.is_empty());
    for (file, rows) in files {
        let path = samples.join(file);
        let info =
            Folder::new().run_with(&["info", "--json", path.to_str().unwrap()]).succeeds().json();
        let grids = info["grids"].as_array().unwrap();
        assert_eq!(grids.len(), rows.len(), "{file}");
        for row in rows {
            let is_it = |grid: &&Value| {
                grid["name"] == row[0] && grid["active_voxels"] == row[2].parse::<u64>().unwrap()
            };
            let grid =
                grids.iter().find(is_it).unwrap_or_else(|| panic!("{row:?} is not in {info}"));
            assert_eq!(grid["type"], row[1]);
            assert!(agrees(number(&grid["sum"]), row[3]), "{file}: {grid}");
            for (axis, expected) in row[4].split(' ').enumerate() {
                let terms = grid["index_to_world"][axis]
                    .as_array()
                    .unwrap()
                    .iter()
                    .zip([1.0, 2.0, 3.0, 1.0]);
                let world = terms.map(|(entry, index)| number(entry) * index).sum();
                assert!(agrees(world, expected), "{file}: {grid}");
            }
        }
    }
}

#[test]
fn info_describes_each_grid_in_words() {
    let folder = Folder::new();
    folder.write("billow.vdb", BILLOW);
    let text = folder.run("info billow.vdb").succeeds().stdout;
    assert!(text.starts_with("density: FloatGrid, fog volume, half precision\n"), "{text}");
    let count = &folder.json("info billow.vdb")["grids"][0]["active_voxels"];
    assert!(text.contains(&format!("active voxels  {count}\n")), "{text}");
}

#[test]
fn a_file_that_cannot_be_read_is_named_with_the_cause() {
    let folder = Folder::new();
    folder.write("cut.vdb", &BILLOW[..BILLOW.len() / 2]);
    folder.write("pointer.vdb", "version https://git-lfs.github.com/spec/v1\nsize 12\n");
    folder.write("nano.vdb", "NanoVDB0 and so on");
    for (file, cause) in [
        ("cut.vdb", "cut short"),
        ("pointer.vdb", "Git LFS pointer"),
        ("nano.vdb", "NanoVDB"),
        ("missing.vdb", "cannot read"),
    ] {
        folder.run(&format!("info {file}")).exits(1).says(file).says(cause);
    }
}

#[test]
fn openvdb_finds_the_cached_smoke_where_the_solver_had_it() {
    let Some(python) = outside("PLUMETRACE_PYTHON") else { return };
    let folder = Folder::with_plume();
    let solver =
        &folder.json("simulate plume.toml --cache . --set domain.min=[-0.25,0,0.125]")["simulate"];
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/outside/measure_smoke.py");
    let output = Command::new(python).arg(script).arg(folder.path("plume.0004.vdb")).output();
    let read = Outcome::from(output.unwrap()).succeeds().json();
    assert_eq!(read["grids"], serde_json::json!(["density", "temperature", "vel"]));
    // Halves are right to 0.05%. A shift of half a voxel would be 31 mm.
    assert!((number(&read["smoke_m3"]) / number(&solver["smoke_m3"]) - 1.0).abs() < 5e-4);
    for axis in 0..3 {
        let shift = number(&read["centroid_m"][axis]) - number(&solver["centroid_m"][axis]);
        assert!(shift.abs() < 2e-4, "{read} against {solver}");
    }
}

//! `--backend gpu`, in a build that has it.

use crate::support::{Folder, Outcome};

const ON_GPU: &str = "plume.toml --backend gpu";

/// Without an adapter the test is skipped, unless `PLUMETRACE_REQUIRE_OUTSIDE=1` makes that a
/// failure.
fn folder_with_adapter() -> Option<Folder> {
    let folder = Folder::with_plume();
    let outcome = folder.run(&format!("simulate {ON_GPU} --frames 1 --no-cache"));
    let is_required = std::env::var("PLUMETRACE_REQUIRE_OUTSIDE").is_ok_and(|flag| flag == "1");
    if !is_required && outcome.stderr.contains("no GPU was found") {
        eprintln!("skipped: no GPU was found");
        return None;
    }
    outcome.succeeds();
    Some(folder)
}

fn simulate_with(folder: &Folder, variable: &str, value: &str) -> Outcome {
    let mut command =
        folder.command(&["simulate", "plume.toml", "--backend", "gpu", "--out", "out"]);
    command.env(variable, value).output().unwrap().into()
}

#[test]
fn a_gpu_run_makes_the_cpus_files_and_json_and_names_its_adapter() {
    let Some(folder) = folder_with_adapter() else { return };
    let cpu = folder.json("run plume.toml --out cpu");
    let outcome = folder.run(&format!("run {ON_GPU} --out gpu --json")).succeeds();
    let gpu = outcome.json();
    assert_eq!(folder.list("gpu"), folder.list("cpu"));
    assert_eq!(folder.list("gpu/cache"), folder.list("cpu/cache"));

    assert_eq!(gpu["backend"], "gpu");
    assert!(cpu.get("adapter").is_none());
    let is_software = gpu["adapter"].as_str().unwrap().contains("llvmpipe");
    assert!(!is_software || outcome.stderr.matches("is a software adapter").count() == 1);

    let [cpu, gpu] = [&cpu, &gpu].map(|report| report["simulate"].as_object().unwrap());
    assert!(cpu.keys().eq(gpu.keys()));
    let [expected, found] = [cpu, gpu].map(|report| report["smoke_m3"].as_f64().unwrap());
    assert!((found / expected - 1.0).abs() < 1e-3, "{found} is not {expected}");

    folder.run(&format!("run {ON_GPU} --out again")).succeeds();
    folder.assert_same_files("gpu", "again");
    folder.assert_same_files("gpu/cache", "again/cache");
}

#[test]
fn the_cpu_and_the_gpu_take_turns_on_one_cache() {
    let Some(folder) = folder_with_adapter() else { return };
    folder.run("simulate plume.toml").succeeds();
    for (backend, frames) in [("gpu", 5), ("cpu", 6)] {
        let line =
            format!("simulate plume.toml --backend {backend} --set animation.frames={frames}");
        let report = &folder.json(&line)["simulate"];
        assert_eq!(report["frames_computed"], 1, "on the {backend}");
        assert_eq!(report["frames_reused"], frames - 1);
    }
}

#[test]
fn without_an_adapter_the_run_stops_and_the_cached_frames_stay() {
    let folder = Folder::with_plume();
    folder.run("simulate plume.toml --out out --frames 1-2").succeeds();
    let before = folder.read("out/cache/plume.0002.vdb");
    // OpenGL is not built in, so this leaves wgpu with no driver to ask.
    simulate_with(&folder, "WGPU_BACKEND", "gl")
        .exits(1)
        .says("no GPU was found")
        .says("--backend cpu");
    assert!(folder.read("out/cache/plume.0002.vdb") == before);
    assert!(!folder.path("out/cache/plume.0003.vdb").exists());
}

#[test]
fn an_unknown_adapter_name_is_answered_with_the_real_ones() {
    let Some(folder) = folder_with_adapter() else { return };
    let report = folder.json(&format!("simulate {ON_GPU} --frames 1 --no-cache"));
    let outcome = simulate_with(&folder, "WGPU_ADAPTER_NAME", "abacus").exits(1);
    outcome.says("no GPU's name contains `abacus`").says(report["adapter"].as_str().unwrap());
}

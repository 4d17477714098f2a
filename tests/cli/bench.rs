//! `bench`. These check what it reports, and never how fast anything is.

use serde_json::json;

use crate::support::Folder;

#[test]
fn a_benchmark_reports_each_stage_for_each_number_of_threads_and_leaves_no_file() {
    let folder = Folder::with_plume();
    let result =
        folder.json("bench plume.toml --runs 3 --threads 1,2 --set solver.steps_per_frame=2");
    assert_eq!(folder.list("."), ["plume.toml"]);
    assert_eq!(result["cells"], json!([16, 24, 16]));
    assert_eq!([&result["steps"], &result["runs"], &result["frames_rendered"]], [8, 3, 1]);
    assert!(result["simd"].is_string() && result["cpu"].is_string());
    for (nth, threads) in [1, 2].into_iter().enumerate() {
        let timing = &result["results"][nth];
        assert_eq!(timing["threads"], threads);
        for (part, stages) in [
            ("simulate", ["advect", "forces", "project"]),
            ("render", ["light", "trace", "encode"]),
        ] {
            for stage in stages {
                let times = ["min", "median", "max"]
                    .map(|key| timing[part]["stages"][stage][key].as_f64().unwrap());
                assert!(times.is_sorted() && times[0] > 0.0, "{stage}: {times:?}");
            }
        }
        let seconds = timing["simulate"]["seconds"]["median"].as_f64().unwrap();
        assert_eq!(
            (timing["cells_per_second"].as_f64().unwrap() * seconds).round(),
            16.0 * 24.0 * 16.0 * 8.0
        );
        assert!(timing["memory_gb_per_second"].as_f64().unwrap() > 0.0);
    }
}

#[test]
fn a_baseline_gives_ratios_and_a_warning_if_it_timed_other_work() {
    let folder = Folder::new();
    let line =
        "bench --runs 1 --set domain.resolution=12 --set render.width=8 --set render.height=8";
    let mut saved = folder.json(line);
    saved["results"][0]["simulate"]["seconds"]["median"] = json!(100.0);
    folder.write("saved.json", saved.to_string());

    let same = folder.run(&format!("{line} --baseline saved.json --json")).succeeds();
    assert!(!same.stderr.contains("warning"), "{}", same.stderr);
    let timing = &same.json()["results"][0];
    let seconds = timing["simulate"]["seconds"]["median"].as_f64().unwrap();
    assert_eq!(timing["speed_against_baseline"]["simulate"], 100.0 / seconds);

    let other = folder.run(&format!("{line} --baseline saved.json --frames 3")).succeeds();
    let text = other.says("the baseline timed another scene").stdout;
    assert!(text.starts_with("built-in plume: 3 steps of 8×12×8 cells"), "{text}");
    assert!(text.contains("speed against baseline"), "{text}");
}

#[test]
fn a_volume_is_timed_without_a_solver() {
    let folder = Folder::with_plume();
    folder.run("simulate plume.toml --cache .").succeeds();
    let result =
        folder.json("bench plume.0004.vdb --runs 1 --set render.width=8 --set render.height=8");
    assert!(result["results"][0]["simulate"].is_null());
    assert!(result["results"][0]["render"]["stages"]["load"]["median"].as_f64().unwrap() > 0.0);
}

#[test]
fn bad_arguments_are_refused_before_any_run() {
    let folder = Folder::new();
    folder.write("other.json", "{}");
    for (arguments, cause) in [
        ("--runs 0", "--runs"),
        ("--baseline missing.json", "cannot use the baseline missing.json"),
        ("--baseline other.json", "not the output of `bench --json`"),
        ("--set solver.vorticty=1", "vorticity"),
        ("--set domain.resolution=90000", "of memory"),
    ] {
        let refusal = folder.run(&format!("bench {arguments}")).exits(2).says(cause);
        assert!(!refusal.stderr.contains("warming up"));
    }
}

//! Jobs for schedulers, held against a run on one machine.

use std::process::Command;
use std::time::Duration;
use std::{env, thread};

use serde_json::Value;

use crate::support::{Folder, Outcome, TINY_PLUME};

/// Each of these would break, or would run something, if a shell or a scheduler took it as code.
const HOME: &str = "a \"b\" it's $HOME `id` {{Param.X}} 100%j é";
const OUT: &str = "a \"b\" it's $HOME `id` {{Param.X}} 100%j é/out $1";
const SETTINGS: [&str; 6] = [
    "--set",
    "animation.frames=7",
    "--set",
    "emitter.source.density=\"1 + 0.5 * sin($time) * $P[0]\"",
    "--set",
    "output.formats=['exr', 'png', 'gif', 'html']",
];

/// Runs the scene here into `local`, and then writes its jobs with `flags`.
fn farmed(flags: &[&str]) -> (Folder, Value) {
    let (folder, scene) = (Folder::new(), format!("{HOME}/my $plume.toml"));
    folder.write(&scene, TINY_PLUME);
    folder.run_with(&[&["run", &scene, "--out", "local"][..], &SETTINGS].concat()).succeeds();
    std::fs::create_dir(folder.path("local/farm")).unwrap();
    let farm = ["farm", &scene, "--out", OUT, "--chunk", "3", "--json"];
    let json = folder.run_with(&[&farm[..], &SETTINGS, flags].concat()).succeeds().json();
    (folder, json)
}

#[track_caller]
fn assert_matches_the_local_run(folder: &Folder) {
    folder.assert_same_files("local", OUT);
    folder.assert_same_files("local/cache", &format!("{OUT}/cache"));
}

fn run(command: &mut Command) -> Outcome {
    command.current_dir("/").output().unwrap().into()
}

#[test]
#[cfg(unix)]
fn slurms_scripts_give_a_local_runs_bits_in_any_order_and_twice_over() {
    let (folder, json) = farmed(&["--for", "slurm"]);
    assert_eq!(json["tasks"], 3);
    let batch = |stage: &str, task: &str| {
        let script = folder.path(format!("{OUT}/farm/{stage}.sbatch"));
        run(Command::new("sh").arg(script).env("SLURM_ARRAY_TASK_ID", task))
    };
    batch("render", "0").exits(1).says("is missing");
    batch("simulate", "").succeeds();
    batch("render", "2").succeeds();
    assert_eq!(folder.list(OUT), ["cache", "farm", "my $plume.0007.exr", "my $plume.0007.png"]);
    thread::scope(|scope| {
        for task in ["1", "0", "1", "2"] {
            scope.spawn(|| batch("render", task).succeeds());
        }
    });
    assert!(!folder.list(OUT).iter().any(|name| name.ends_with(".gif")));
    batch("simulate", "").succeeds().says("nothing to do");
    assert!(!batch("movies", "").succeeds().stderr.contains("rendered"));
    assert_matches_the_local_run(&folder);
}

#[test]
fn a_volume_has_no_simulation_and_a_single_frame_no_movie() {
    let folder = Folder::with_plume();
    folder.run("simulate plume.toml --cache .").succeeds();
    for (frames, steps) in [("1-4", &["Render", "Movies"][..]), ("2", &["Render"])] {
        folder.run(&format!("farm plume.####.vdb --for openjd --frames {frames}")).succeeds();
        let template: Value =
            serde_json::from_slice(&folder.read("renders/plume/farm/template.json")).unwrap();
        let names: Vec<_> =
            template["steps"].as_array().unwrap().iter().map(|step| &step["name"]).collect();
        assert_eq!(names, steps);
    }
}

#[test]
#[cfg(unix)]
fn files_that_are_set_for_a_volume_are_found_from_any_folder() {
    let folder = Folder::with_plume();
    folder.run("simulate plume.toml --cache .").succeeds();
    folder.write("cam.chan", "1 0.5 0.5 4 0 0 0\n");
    folder.write("plate.obj", "v 0 0.6 0\nv 1 0.6 0\nv 0.5 0.7 1\nf 1 2 3\n");
    let request = "plume.0004.vdb --set camera.file=cam.chan --set render={width=16,height=16} \
                   --set collider=[{shape.mesh.file='plate.obj'}]";
    folder.run(&format!("render {request} --out local")).succeeds();
    folder.run(&format!("farm {request} --out out --for slurm")).succeeds();
    let script = folder.path("out/farm/render.sbatch");
    run(Command::new("sh").arg(script).env("SLURM_ARRAY_TASK_ID", "0")).succeeds();
    assert!(folder.read("out/plume.0004.0001.exr") == folder.read("local/plume.0004.0001.exr"));
}

#[test]
fn only_the_simulation_asks_for_a_gpu() {
    let folder = Folder::with_plume();
    let text = |name: &str| String::from_utf8(folder.read(&format!("farm/{name}"))).unwrap();
    folder.run("farm plume.toml --out . --backend gpu --for slurm").succeeds();
    assert!(text("simulate.sbatch").contains("\n#SBATCH --gres=gpu:1\nexec "));
    assert!(text("simulate.sbatch").contains(" --backend=gpu"));
    for name in ["render.sbatch", "movies.sbatch"] {
        assert!(!text(name).contains("=gpu"), "{name}");
    }
    folder.run("farm plume.toml --out . --backend gpu --for openjd").succeeds();
    let template: Value = serde_json::from_str(&text("template.json")).unwrap();
    let amounts = |step: usize| &template["steps"][step]["hostRequirements"]["amounts"];
    assert_eq!(*amounts(0), serde_json::json!([{ "name": "amount.worker.gpu", "min": 1 }]));
    assert!(amounts(1).is_null() && amounts(2).is_null());
}

#[test]
fn a_job_that_could_not_run_is_not_written() {
    let folder = Folder::with_plume();
    for (flags, words) in [
        ("slurm --set render.sample=1", "samples"),
        ("slurm --no-cache", "--no-cache"),
        ("slurm --chunk 0", "--chunk"),
        ("slurm --chunk 1 --set animation.frames=5000", "--chunk 5 or more"),
        ("openjd --submit", "openjd run"),
    ] {
        folder.run(&format!("farm plume.toml --for {flags}")).exits(2).says(words);
    }
    assert_eq!(folder.list("."), ["plume.toml"]);
}

/// The lines that `squeue` prints of our jobs, once none of them is waiting or running.
fn states_once_finished(jobs: &Value) -> String {
    let numbers: Vec<_> = jobs.as_object().unwrap().values().map(Value::to_string).collect();
    let list = |states: &str| {
        let format = [
            "--noheader",
            "--array",
            "--format=%T",
            "--states",
            states,
            "--jobs",
            &numbers.join(","),
        ];
        run(Command::new("squeue").args(format)).succeeds().stdout
    };
    for _ in 0..600 {
        if list("pending,running,completing").is_empty() {
            return list("all");
        }
        thread::sleep(Duration::from_millis(500));
    }
    panic!("the jobs never finished:\n{}", list("all"));
}

fn require_the_test_cluster() {
    assert!(
        env::var_os("PLUMETRACE_TEST_CLUSTER").is_some(),
        "run this through scripts/check-farms.sh"
    );
}

#[test]
#[ignore = "scripts/check-farms.sh runs it"]
fn real_slurm_gives_a_local_runs_bits() {
    require_the_test_cluster();
    let (folder, json) = farmed(&["--for", "slurm", "--submit", "--threads", "1"]);
    assert_eq!(states_once_finished(&json["jobs"]), "COMPLETED\n".repeat(5));
    assert_matches_the_local_run(&folder);
}

#[test]
#[ignore = "scripts/check-farms.sh runs it"]
fn real_slurm_cancels_what_follows_a_cancelled_simulation_and_a_new_job_resumes_it() {
    require_the_test_cluster();
    let folder = Folder::with_plume();
    let submit = "farm plume.toml --for slurm --submit --out . --set animation.frames=100000";
    let jobs = &folder.json(submit)["jobs"];
    for _ in (0..600).take_while(|_| !folder.path("cache/plume.0002.vdb").exists()) {
        thread::sleep(Duration::from_millis(100));
    }
    run(Command::new("scancel").arg(jobs["simulate"].to_string())).succeeds();
    assert!(states_once_finished(jobs).lines().all(|state| state == "CANCELLED"));

    let next = folder.list("cache").iter().filter(|name| name.ends_with(".vdb")).count() + 1;
    let jobs = &folder.json(&format!("{submit} --frames {next}"))["jobs"];
    assert_eq!(states_once_finished(jobs), "COMPLETED\n".repeat(2));
    let log =
        String::from_utf8(folder.read(&format!("farm/simulate.{}.log", jobs["simulate"]))).unwrap();
    assert!(log.contains("simulated 1 frame,"), "{log}");
}

#[test]
#[ignore = "scripts/check-farms.sh runs it"]
fn real_openjd_gives_a_local_runs_bits() {
    let (folder, json) = farmed(&["--for", "openjd", "--threads", "1"]);
    for verb in ["check", "run"] {
        let outcome = run(Command::new("openjd").arg(verb).arg(json["files"][0].as_str().unwrap()));
        assert_eq!(outcome.status, Some(0), "{}{}", outcome.stdout, outcome.stderr);
    }
    assert_matches_the_local_run(&folder);
}

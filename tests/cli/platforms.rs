//! A build for another system, held against this one. `scripts/check-platforms.sh` makes and runs them.

use std::env;
use std::process::Command;

use exr::prelude::read_first_flat_layer_from_file;
use serde_json::Value;

use crate::support::{Folder, Outcome, Running, TINY_PLUME};

/// Vector widths, fused multiply-adds and maths libraries differ, and a few frames do not amplify
/// that far. This is two steps of the cache's half floats.
const TOLERANCE: f64 = 2e-3;
/// It has a space and an accent, as users' folders do.
const SCENE: &str = "fumée noire/shot.toml";
/// More frames than any test waits for.
const ENDLESS: &str = "--set animation.frames=5000";

/// A plume with noise, a mesh in its way and particles, so that every kind of file is read or written.
fn shot() -> Folder {
    let more = "
        [detail]
        scale = 2
        [[force.field]]
        expression = 'vnoise($P * 3 + $time)'
        [[collider]]
        shape.mesh.file = 'props/cube.obj'
        translate = [0.55, 0.6, 0.5]
        [[particles]]
        name = 'dust'
        points = [[0.5, 0.3, 0.5], [0.4, 0.35, 0.55]]
        radius = 0.03
    ";
    let folder = Folder::new();
    folder.write(SCENE, format!("{TINY_PLUME}{more}"));
    folder.write("fumée noire/props/cube.obj", include_bytes!("../inputs/meshes/ref.obj"));
    folder
}

/// This build, with `line` split at spaces, and the scene in the place of the word SCENE.
fn native(folder: &Folder, line: &str) -> Command {
    let words = line.split_whitespace().map(|word| if word == "SCENE" { SCENE } else { word });
    folder.command(&words.chain(["--json"]).collect::<Vec<_>>())
}

/// The same, for the other build.
fn other(folder: &Folder, line: &str) -> Command {
    let program = env::var_os("PLUMETRACE_OTHER_BUILD").expect("the script names the build");
    let mut command = Command::new(program);
    command.args(native(folder, line).get_args()).current_dir(folder.path("."));
    command
}

fn finish(mut command: Command) -> Outcome {
    command.output().unwrap().into()
}

/// Every sample of every channel.
fn samples(folder: &Folder, name: &str) -> Vec<f64> {
    let image = read_first_flat_layer_from_file(folder.path(name)).unwrap();
    let channels = image.layer_data.channel_data.list;
    channels.iter().flat_map(|it| it.sample_data.values_as_f32()).map(f64::from).collect()
}

#[track_caller]
fn assert_close(what: &str, found: &[f64], expected: &[f64]) {
    assert_eq!(found.len(), expected.len());
    let error: f64 = found.iter().zip(expected).map(|(a, b)| (a - b).powi(2)).sum();
    let share = (error / expected.iter().map(|it| it * it).sum::<f64>()).sqrt();
    println!("{what} differs by {share:.1e}");
    assert!(share < TOLERANCE, "{what} differs by {share}");
}

#[test]
#[ignore = "scripts/check-platforms.sh runs it"]
fn a_stopped_run_goes_on_to_its_own_bits_and_agrees_with_this_build() {
    let folder = shot();
    let simulate = format!("simulate SCENE {ENDLESS} --cache resumed/cache");
    Running::start_until(other(&folder, &simulate), "frame 3").signal("INT").exits(130);
    let made = folder.list("resumed/cache").iter().filter(|name| name.ends_with(".vdb")).count();
    let last = made + 4;
    let resumed = finish(other(&folder, &format!("{simulate} --frames 1-{last}"))).succeeds();
    let resumed = &resumed.says("resuming from").json()["simulate"];
    assert_eq!(resumed["frames_computed"], 4);

    let frames = format!("{ENDLESS} --frames {}-{last}", last - 1);
    finish(other(&folder, &format!("render SCENE {frames} --out resumed"))).succeeds();
    finish(other(&folder, &format!("run SCENE {frames} --out straight"))).succeeds();
    folder.assert_same_files("resumed", "straight");

    let here = finish(native(&folder, &format!("run SCENE {frames} --out here"))).succeeds().json();
    for key in ["smoke_m3", "kinetic_energy"] {
        let measure = |report: &Value| [report[key].as_f64().unwrap()];
        assert_close(key, &measure(resumed), &measure(&here["simulate"]));
    }
    let picture = |out: &str| samples(&folder, &format!("{out}/shot.{last:04}.exr"));
    assert_close("the picture", &picture("resumed"), &picture("here"));
}

#[test]
#[ignore = "scripts/check-platforms.sh runs it"]
fn each_build_goes_on_from_the_cache_of_the_other() {
    let folder = shot();
    for (build, frames) in [native, other, native].into_iter().zip([2, 4, 6]) {
        let line = format!("run SCENE --set animation.frames={frames}");
        let report = finish(build(&folder, &line)).succeeds().json();
        assert_eq!(report["simulate"]["frames_computed"], 2, "up to frame {frames}");
    }
}

#[test]
#[ignore = "scripts/check-platforms.sh runs it"]
fn a_cache_is_locked_while_it_is_written_and_no_longer() {
    let folder = shot();
    let first =
        Running::start_until(other(&folder, &format!("simulate SCENE {ENDLESS}")), "frame 1");
    finish(other(&folder, "simulate SCENE --force")).exits(1).says("is locked");
    first.signal("INT").exits(130);
    finish(other(&folder, "simulate SCENE --force")).succeeds();
}

#[test]
#[ignore = "scripts/check-platforms.sh runs it"]
fn a_scene_that_it_saves_finds_its_volume_on_this_system() {
    let folder = shot();
    finish(native(&folder, "simulate SCENE --frames 1 --cache volumes")).succeeds();
    let small = "--set render={width=16,height=16,samples=1}";
    let save = format!("render volumes/shot.0001.vdb --save-scene saved.toml {small}");
    finish(other(&folder, &save)).succeeds();
    folder.run("check saved.toml").succeeds();
}

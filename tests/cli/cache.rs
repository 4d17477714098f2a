//! What is reused, what is made again, and what is left alone.

use std::fs;

use crate::support::{Folder, TINY_PLUME};

const RUN: &str = "run plume.toml --out out";

/// How many frames a command simulated, and how many it rendered.
#[track_caller]
fn work(folder: &Folder, line: &str) -> [u64; 2] {
    let json = folder.json(line);
    [&json["simulate"]["frames_computed"], &json["render"]["frames_rendered"]]
        .map(|count| count.as_u64().unwrap_or(0))
}

fn finished() -> Folder {
    let folder = Folder::with_plume();
    assert_eq!(work(&folder, RUN), [4, 4]);
    folder
}

fn flip_a_late_byte(folder: &Folder, name: &str) {
    let mut bytes = folder.read(name);
    let place = bytes.len() - 40;
    bytes[place] ^= 1;
    folder.write(name, bytes);
}

#[test]
fn running_again_does_nothing_and_says_so() {
    let folder = Folder::with_plume();
    let first = folder.json(RUN);
    let again = folder.run(&format!("{RUN} --json")).succeeds().says("nothing to do").json();
    assert_eq!(again["files"], serde_json::json!([]));
    for part in ["simulate", "render"] {
        assert_eq!(again[part]["frames_reused"], 4);
    }
    for measure in ["smoke_m3", "centroid_m", "max_divergence"] {
        assert_eq!(again["simulate"][measure], first["simulate"][measure]);
    }
    assert_eq!(work(&folder, &format!("{RUN} --force")), [4, 4]);
}

/// The smoke and the energy in frame 3: going on from a stored cache, and in a straight run.
fn resumed_and_straight(version: u32) -> [[f64; 2]; 2] {
    let folder = Folder::new();
    let stored = format!("{}/tests/stored/v{version}", env!("CARGO_MANIFEST_DIR"));
    for entry in fs::read_dir(stored).unwrap() {
        let entry = entry.unwrap();
        fs::copy(entry.path(), folder.path(entry.file_name())).unwrap();
    }
    assert_eq!(work(&folder, "render shot.toml --cache ."), [0, 2]);

    let longer = "simulate shot.toml --set animation.frames=3";
    let resumed = &folder.json(&format!("{longer} --cache ."))["simulate"];
    let straight = &folder.json(&format!("{longer} --no-cache"))["simulate"];
    assert_eq!(resumed["frames_computed"], 1);
    [resumed, straight]
        .map(|run| ["smoke_m3", "kinetic_energy"].map(|it| run[it].as_f64().unwrap()))
}

#[track_caller]
fn assert_within(share: f64, found: f64, expected: f64) {
    assert!((found / expected - 1.0).abs() < share, "{found} against {expected}");
}

#[test]
fn a_cache_of_format_version_1_renders_and_goes_on() {
    let [[smoke, energy], straight] = resumed_and_straight(1);
    // What version 0.1 itself gives. It churned clear air, so two of its steps and one of ours
    // leave less energy than its three, and more than our three.
    let [old_smoke, old_energy] = [0.041_030_376, 0.044_916_662];
    assert_within(1e-5, smoke, old_smoke);
    assert_within(0.01, smoke, straight[0]);
    assert!(straight[1] < energy && energy < old_energy, "{energy} against {}", straight[1]);
}

#[test]
fn a_cache_of_format_version_2_renders_and_goes_on() {
    let [resumed, straight] = resumed_and_straight(2);
    assert_within(0.01, resumed[0], straight[0]);
    assert_within(0.01, resumed[1], straight[1]);
}

#[test]
fn comments_spelling_and_threads_are_not_inputs() {
    let folder = finished();
    let text =
        TINY_PLUME.replace("[0, 1, 0]", "[0.0, 1.0, 0.0]") + "# A note.\n[solver]\nbuoyancy = 1.5";
    folder.write("plume.toml", text);
    assert_eq!(work(&folder, &format!("{RUN} --threads 1")), [0, 0]);
}

#[test]
fn more_frames_extend_the_run_with_the_bits_of_a_straight_one() {
    let folder = finished();
    assert_eq!(work(&folder, &format!("{RUN} --set animation.frames=7")), [3, 3]);
    folder.run("run plume.toml --out straight --set animation.frames=7").succeeds();
    folder.assert_same_files("out", "straight");
    for name in ["plume.0007.vdb", "plume.checkpoint"] {
        assert!(
            folder.read(&format!("out/cache/{name}"))
                == folder.read(&format!("straight/cache/{name}"))
        );
    }
}

#[test]
fn a_new_light_renders_again_without_simulating() {
    let folder = finished();
    folder.write("plume.toml", format!("{TINY_PLUME}[light.sky]\nradiance = 0.5"));
    assert_eq!(work(&folder, RUN), [0, 4]);
}

#[test]
fn a_new_exposure_leaves_the_exrs_alone() {
    let json = finished().json(&format!("{RUN} --set output.exposure=1"));
    let files: Vec<_> =
        json["files"].as_array().unwrap().iter().filter_map(|file| file.as_str()).collect();
    assert_eq!(files.len(), 5);
    assert!(files.iter().all(|file| file.ends_with(".png") || file.ends_with(".gif")), "{files:?}");
}

#[test]
fn a_new_solver_value_simulates_again_and_is_named() {
    let folder = finished();
    let outcome = folder.run(&format!("{RUN} --set solver.vorticity=5 --json"));
    let json = outcome.succeeds().says("solver.vorticity changed to 5").json();
    assert_eq!([&json["simulate"]["frames_computed"], &json["render"]["frames_rendered"]], [4, 4]);
    folder.run(&format!("{RUN} --set solver.vorticity=7")).says("solver.vorticity changed from 5");
}

#[test]
fn a_new_ease_of_one_component_simulates_again() {
    let folder = Folder::new();
    folder.write("shot.toml", include_str!("../faults/files/stale-ease.toml"));
    let stepped = "run shot.toml --set emitter.0.translate.0.ease=step";
    assert_eq!(work(&folder, "run shot.toml --out out"), [6, 6]);
    assert_eq!(work(&folder, &format!("{stepped} --out out")), [6, 6]);
    folder.run(&format!("{stepped} --out fresh")).succeeds();
    folder.assert_same_files("out", "fresh");
}

#[test]
fn a_complete_cache_that_cannot_be_written_serves_run() {
    let folder = finished();
    // Permissions do not hold root back, but nobody can open a folder to write.
    fs::remove_file(folder.path("out/cache/plume.lock")).unwrap();
    fs::create_dir(folder.path("out/cache/plume.lock")).unwrap();
    let run = "run plume.toml --cache out/cache --out other";
    assert_eq!(work(&folder, run), [0, 4]);
    folder.run(&format!("{run} --set animation.frames=5")).exits(1).says("cannot write");
}

#[test]
fn a_mesh_counts_by_its_contents() {
    let folder = Folder::new();
    let plate = |height| format!("v 0 {height} 0\nv 1 {height} 0\nv 0.5 {height} 1\nf 1 2 3\n");
    folder.write("plume.toml", format!("{TINY_PLUME}[[collider]]\nshape.mesh.file = 'plate.obj'"));
    for (height, frames) in [(0.6, 4), (0.6, 0), (0.7, 4)] {
        folder.write("plate.obj", plate(height));
        assert_eq!(work(&folder, RUN), [frames, frames]);
    }
}

#[test]
fn rendering_a_frame_needs_only_its_file() {
    let folder = finished();
    folder.write("alone/cache/plume.0003.vdb", folder.read("out/cache/plume.0003.vdb"));
    folder.run("render plume.toml --out alone --frames 3").succeeds();
    assert!(folder.read("alone/plume.0003.exr") == folder.read("out/plume.0003.exr"));
    assert_eq!(folder.list("alone/cache"), ["plume.0003.vdb"]);
}

#[test]
fn render_names_a_missing_frame_and_the_command_that_makes_it() {
    let folder = Folder::with_plume();
    folder.run("simulate plume.toml --out out --set solver.cooling=1").succeeds();
    fs::remove_file(folder.path("out/cache/plume.0003.vdb")).unwrap();
    let render = "render plume.toml --out out --set solver.cooling=1";
    let outcome = folder.run(render).exits(1).says("plume.0003.vdb is missing");
    assert_eq!(folder.list("out"), ["cache"]);
    let remedy = outcome.stderr.split('`').nth(1).unwrap();
    folder.run(remedy.strip_prefix("plumetrace ").unwrap()).succeeds();
    folder.run(render).succeeds();
}

#[test]
fn render_refuses_a_stale_or_misnamed_frame() {
    let folder = finished();
    let outcome = folder.run("render plume.toml --out out --frames 2 --set solver.weight=1");
    outcome.exits(1).says("plume.0002.vdb is stale: solver.weight changed");
    folder.write("out/cache/plume.0002.vdb", folder.read("out/cache/plume.0001.vdb"));
    folder.run("render plume.toml --out out").exits(1).says("plume.0002.vdb is stale");
}

#[test]
fn a_damaged_frame_stops_render_and_is_made_again_by_run() {
    const FRAME: &str = "out/cache/plume.0002.vdb";
    let folder = finished();
    let (whole, checkpoint) = (folder.read(FRAME), folder.read("out/cache/plume.checkpoint"));
    for length in [Some(0), Some(30), Some(whole.len() / 2), None] {
        match length {
            Some(length) => folder.write(FRAME, &whole[..length]),
            None => flip_a_late_byte(&folder, FRAME),
        }
        folder.run("render plume.toml --out out").exits(1).says("plume.0002.vdb is damaged");
        folder.run(RUN).succeeds().says("plume.0002.vdb is damaged");
        assert!(folder.read(FRAME) == whole);
    }
    assert!(folder.read("out/cache/plume.checkpoint") == checkpoint, "it went backward");
}

#[test]
fn a_gap_is_filled_and_then_the_checkpoint_is_taken_up() {
    let folder = finished();
    fs::remove_file(folder.path("out/cache/plume.0001.vdb")).unwrap();
    assert_eq!(work(&folder, &format!("{RUN} --set animation.frames=5")), [2, 1]);
}

#[test]
fn a_damaged_checkpoint_costs_time_but_no_bits() {
    let folder = finished();
    flip_a_late_byte(&folder, "out/cache/plume.checkpoint");
    folder.run(&format!("{RUN} --set animation.frames=5")).succeeds().says("checkpoint is damaged");
    folder.run("run plume.toml --out straight --set animation.frames=5").succeeds();
    folder.assert_same_files("out/cache", "straight/cache");
}

#[test]
fn damaged_pictures_are_made_again() {
    let folder = finished();
    for name in ["out/plume.0001.exr", "out/plume.0002.png", "out/plume.gif"] {
        let whole = folder.read(name);
        flip_a_late_byte(&folder, name);
        assert_eq!(folder.json(RUN)["files"].as_array().unwrap().len(), 1);
        assert!(folder.read(name) == whole, "{name}");
    }
}

#[test]
fn another_programs_sequence_in_the_cache_folder_is_refused() {
    let folder = Folder::with_plume();
    folder.write("out/cache/plume.0003.vdb", "theirs");
    for line in [RUN, "simulate plume.toml --out out --force"] {
        folder.run(line).exits(1).says("plume.0003.vdb was not written by plumetrace");
    }
    assert_eq!(folder.read("out/cache/plume.0003.vdb"), b"theirs");
}

#[test]
fn files_that_plumetrace_did_not_write_are_never_deleted() {
    let folder = finished();
    let beside = ["out/notes.txt", "out/cache/notes.txt", "out/cache/plume.0099.vdb"];
    let in_the_way = [
        "out/plume.0001.png",
        "out/plume.gif",
        "out/cache/plume.0002.vdb",
        "out/cache/plume.checkpoint",
    ];
    beside.iter().chain(&in_the_way).for_each(|name| folder.write(name, name));
    folder.run(&format!("{RUN} --force --set solver.weight=1")).succeeds().says("plume.gif.kept");
    for name in beside {
        assert_eq!(folder.read(name), name.as_bytes());
    }
    for name in in_the_way {
        assert_eq!(folder.read(&format!("{name}.kept")), name.as_bytes());
    }
}

#[test]
fn a_cache_has_one_writer_and_any_readers_and_its_lock_dies_with_the_writer() {
    let folder = Folder::with_plume();
    let writer = folder.start_until("simulate plume.toml --set animation.frames=20000", "frame 4");
    folder.run("simulate plume.toml").exits(1).says("another simulation is writing");
    folder.run("render plume.toml --frames 1-2").succeeds();
    drop(writer);
    folder.run("simulate plume.toml").succeeds();
}

//! Scenes without a box, as their users run them.

use crate::support::Folder;

const EMITTER: &str = "edition = 2
animation.frames = 12
render = { width = 40, height = 60, samples = 1 }
output.formats = ['exr']

[[emitter]]
shape.sphere = { center = [-3, 0.2, -1], radius = 0.1 }
";

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("shot.toml", EMITTER);
    folder
}

#[test]
fn an_emitter_alone_is_a_scene_that_is_framed_at_any_size_and_holds_still() {
    let folder = folder();
    let big = "--set emitter.0.shape.sphere.radius=10 --set animation.fps=2.4";
    let covered = [("small", ""), ("big", big)].map(|(out, flags)| {
        let run = folder.json(&format!("run shot.toml --out {out} {flags}"));
        let picture = folder.exr(&format!("{out}/shot.0012.exr"));
        let edges = picture
            .iter()
            .enumerate()
            .filter(|(at, _)| [0, 39].contains(&(at % 40)) || [0, 59].contains(&(at / 40)));
        assert!(edges.into_iter().all(|(_, pixel)| pixel.w < 0.05), "{out} is cut off");
        assert!(
            picture.iter().any(|pixel| pixel.w > 0.95 && pixel.y > 0.2),
            "{out} is thin or dark"
        );
        (
            run["simulate"]["cell_size"].as_f64().unwrap(),
            picture.iter().map(|it| it.w).sum::<f32>() / 2400.0,
        )
    });
    assert!((covered[1].0 / covered[0].0 - 100.0).abs() < 1e-3, "{covered:?}");
    assert!(covered.iter().all(|it| it.1 > 0.08), "{covered:?}");

    // A farm's task renders one frame, and must choose as the whole run did.
    folder.run("render shot.toml --frames 5 --cache small/cache --out task").succeeds();
    assert!(folder.read("task/shot.0005.exr") == folder.read("small/shot.0005.exr"));
}

#[test]
fn check_foresees_the_cells_and_the_memory() {
    let folder = folder();
    let flags = "--set animation.frames=40 --threads 2";
    let (check, run) = (
        folder.json(&format!("check shot.toml {flags}")),
        folder.json(&format!("run shot.toml {flags}")),
    );
    for (foreseen, found) in [
        (&check["most_cells"], &run["simulate"]["most_cells"]),
        (&check["memory_mib"], &run["peak_mib"]),
    ] {
        // Only Linux tells the peak.
        let ratio = found.as_f64().map_or(1.0, |found| foreseen.as_f64().unwrap() / found);
        assert!(ratio.max(ratio.recip()) < 2.0, "{foreseen} were foreseen, and {found} found");
    }
    assert!(check["seconds"].as_f64().unwrap() > 0.0);
    assert!(folder.run("check shot.toml").succeeds().stdout.contains("each 0.017 m, with no box"));
}

#[test]
fn a_longer_shot_goes_on_from_the_checkpoint_with_the_same_bits() {
    let folder = folder();
    folder.run("simulate shot.toml --out whole").succeeds();
    folder.run("simulate shot.toml --out parts --set animation.frames=7 --threads 1").succeeds();
    assert_eq!(folder.json("simulate shot.toml --out parts")["simulate"]["frames_computed"], 5);
    for name in folder.list("whole/cache").iter().filter(|name| name.ends_with(".vdb")) {
        assert!(
            folder.read(&format!("whole/cache/{name}"))
                == folder.read(&format!("parts/cache/{name}")),
            "{name}"
        );
    }
}

#[test]
fn the_tools_work_without_a_box() {
    let folder = folder();
    let cuts = folder.json(
        "slice shot.toml --field velocity --frames 8 --axis z --at=-1,40 --set detail.scale=1",
    );
    let fastest = |nth: usize| cuts["slices"][nth]["range"][1].as_f64().unwrap();
    assert!(fastest(0) > 0.2 && fastest(1) == 0.0, "{cuts}");
    let pushed = folder
        .json("slice shot.toml --field force --frames 2 --set force.field=[{expression=[0,0,3]}]");
    assert!(pushed["slices"][0]["range"][1].as_f64().unwrap() > 2.9, "{pushed}");

    let preview = folder.json("run shot.toml --preview --set domain.cell_size=0.002");
    assert_eq!(preview["simulate"]["cell_size"].as_f64().unwrap() as f32, 0.0125);
    folder
        .run("compare shot.toml --vary domain.margin=2,8 --set animation.frames=3 --out margins")
        .succeeds();
    let bench = folder.json("bench shot.toml --set animation.frames=2 --runs 1 --threads 1");
    assert!(bench["results"][0]["cells_per_second"].as_f64().unwrap() > 0.0);
}

#[test]
fn what_needs_a_box_is_refused_with_the_reason_before_any_work() {
    let folder = folder();
    let boxed = "--set domain.min=[-4,0,-2] --set domain.max=[-2,2,0]";
    for (flags, words) in [
        ("--set initial.density=1", "`initial.density` has no end"),
        ("--set initial.velocity=$P", "`initial.velocity` has no end"),
        ("--set domain.resolution=64", "`resolution` needs a box"),
        ("--set domain.open=[]", "`open` needs a box"),
        ("--set domain.min=[0,0,0]", "needs `max`"),
        ("--set emitter.0.translate=[9000,0,0]", "cells from the origin"),
        ("--set domain.cell_size=0.00005", "of memory"),
        ("--set edition=1", "edition = 2"),
        ("--backend gpu", "in one box"),
        (&format!("{boxed} --set domain.floor=0"), "`floor` is for air without a box"),
        (
            &format!("{boxed} --set domain.cell_size=0.1 --set domain.resolution=9"),
            "both set the cells",
        ),
    ] {
        folder.run(&format!("run shot.toml {flags} --out refused")).exits(2).says(words);
    }
    assert!(!folder.path("refused").exists());
    let cells = folder.json(&format!("check shot.toml {boxed} --set domain.cell_size=0.1"));
    assert_eq!(cells["cells"], serde_json::json!([20, 20, 20]));
    folder.run("check shot.toml --set domain.floor=1").succeeds().says("lies under the floor");
}

#[cfg(target_os = "linux")]
#[test]
fn smoke_that_outgrows_memory_stops_the_run_with_a_checkpoint() {
    let folder = folder();
    let line = "simulate shot.toml --threads 2 --set detail.scale=1 --set emitter.0.translate=[12*$time,0,0] --set animation.frames=30";
    let stopped = folder.shell(&format!(
        "ulimit -d 150000; plumetrace {}",
        line.replace('$', "\\$").replace('*', "\\*")
    ));
    stopped.exits(1).says("the smoke has spread").says("`domain.cell_size`");
    let rest = folder
        .run(&format!("{line} --json"))
        .succeeds()
        .says("resuming from the checkpoint")
        .json();
    assert!((1..25).contains(&rest["simulate"]["frames_computed"].as_u64().unwrap()), "{rest}");
}

//! `[playback]`: slow motion, speed ramps and loops.

use glam::Vec4;

use crate::support::Folder;

const EXR: &str = "--set output.formats=exr";

fn picture(folder: &Folder, out: &str, number: u32) -> Vec<Vec4> {
    folder.exr(&format!("{out}/plume.{number:04}.exr"))
}

fn change(one: &[Vec4], other: &[Vec4]) -> f32 {
    one.iter().zip(other).map(|(a, b)| a.distance_squared(*b)).sum::<f32>().sqrt()
}

#[test]
fn slow_motion_shows_the_same_simulation_and_never_runs_it_again() {
    let folder = Folder::with_plume();
    folder.run(&format!("run plume.toml --out plain --cache cache {EXR}")).succeeds();
    let slow = format!("plume.toml {EXR} --set playback={{time='0.25*$time',frames=16}}");
    let report = folder.json(&format!("run {slow} --out slow --cache cache"));
    assert_eq!(
        (&report["simulate"]["steps"], &report["render"]["frames_rendered"]),
        (&0.into(), &16.into())
    );
    for frame in 1..=4 {
        assert_eq!(picture(&folder, "slow", 4 * frame), picture(&folder, "plain", frame));
    }
    let [from, to] = [3, 4].map(|it| picture(&folder, "plain", it));
    let ways =
        [13, 14, 15].map(|it| change(&picture(&folder, "slow", it), &from) / change(&to, &from));
    assert!(ways.is_sorted() && ways[0] > 0.1 && ways[2] < 0.95, "{ways:?}");

    // The same pictures come straight from the solver, and from a task of a farm on other threads.
    folder.run(&format!("run {slow} --out direct --no-cache")).succeeds();
    folder.assert_same_files("slow", "direct");
    folder
        .run(&format!("render {slow} --out task --cache cache --frames 14 --threads 3"))
        .succeeds();
    assert_eq!(folder.read("task/plume.0014.exr"), folder.read("slow/plume.0014.exr"));
    folder.run(&format!("run {slow} --out slow --cache cache")).succeeds().says("nothing to do");
    folder.run(&format!("farm {slow} --for openjd --out farm")).succeeds();
    let name = folder.list("farm/farm").pop().unwrap();
    let template = String::from_utf8(folder.read(&format!("farm/farm/{name}"))).unwrap();
    assert!(template.contains("--frames=1-4") && template.contains("9-16"), "{template}");
}

#[test]
fn colliders_take_the_retimed_moment_and_the_camera_takes_the_pictures() {
    let folder = Folder::with_plume();
    let run = |out: &str, time: &str, camera: &str, more: &str| {
        let settings = format!(
            "--set collider=[{{shape={{sphere={{radius=0.2}}}},translate='[6*({time}),1,0.5]'}}] \
             --set camera.position=[0.5,'1+9*({camera})',4] {more}"
        );
        folder.run(&format!("run plume.toml {EXR} --out {out} {settings}")).succeeds();
    };
    run("backward", "$time", "$time", "--set playback.time=5/24-$time --frames 4");
    run("first", "$time", "$time+3/24", "--frames 1");
    assert!(change(&picture(&folder, "backward", 4), &picture(&folder, "first", 1)) < 0.01);
}

#[test]
fn a_sequence_of_volumes_is_retimed_as_its_simulation_is() {
    let folder = Folder::with_plume();
    let look = format!(
        "{EXR} --frames 5 --set playback={{time='0.5*$time',frames=6}} --set render={{width=32,height=48,integrator='density'}} \
         --set camera={{position=[0.5,0.5,3],look_at=[0.5,0.5,0]}} --set smoke={{extinction=9,edge_fade=0}}"
    );
    folder.run(&format!("run plume.toml --out own {look}")).succeeds();
    folder.run(&format!("render own/cache/plume.####.vdb --out read {look}")).succeeds();
    assert!(change(&picture(&folder, "own", 5), &picture(&folder, "read", 5)) < 1e-3);
}

#[test]
fn a_loops_seam_changes_no_more_than_its_other_frames_do() {
    let folder = Folder::with_plume();
    let shot = format!(
        "plume.toml {EXR} --cache cache --set animation={{frames=40,preroll=0.5}} --set emitter.0.noise=1 --set render.samples=8"
    );
    let seam = |out: &str, count: u32, more: &str| {
        folder.run(&format!("run {shot} --out {out} {more}")).succeeds();
        assert_eq!(folder.list(out).len(), count as usize);
        let step = |from: u32| {
            change(&picture(&folder, out, from), &picture(&folder, out, from % count + 1))
        };
        let mut steps = Vec::from_iter((1..count).map(step));
        steps.sort_by(f32::total_cmp);
        step(count) / steps[steps.len() / 2]
    };
    let (looped, plain) = (seam("looped", 28, "--set playback.loop=12"), seam("plain", 40, ""));
    eprintln!("the seam is {looped} times the median step, and {plain} without a loop");
    assert!(looped <= 1.3 && plain > 4.0);
    assert_eq!(picture(&folder, "looped", 13), picture(&folder, "plain", 13));
}

#[test]
fn what_cannot_be_played_is_refused_before_any_work() {
    let folder = Folder::with_plume();
    let refused = |flags: &str| folder.run(&format!("run plume.toml {flags}")).exits(2);
    refused("--set playback.time=2*$time")
        .says("picture 3 show 0.25 s, but the frames run from 0 to");
    refused("--set playback.time=$time-1").says("picture 1 show -0.9");
    refused("--set playback.frames=5").says("picture 5 show");
    refused("--set playback={frames=4,loop=1}").says("a loop reads on past its last picture");
    refused("--set playback.loop=3").says("longer than the shot");
    refused("--set playback.loop=9").says("longer than the shot");
    refused("--set playback.loop=1 --frames 4").says("the playback runs from 1 to 3");
    refused("--set playback.loop=1 --no-cache").says("cannot take --no-cache");
    refused("--set playback.time=0.1 --set cache.grids=density")
        .says("which `playback.time` reads");
    folder
        .run("compare plume.toml --vary solver.buoyancy=1,2 --set playback.loop=1")
        .exits(2)
        .says("playback={}");
    assert_eq!(folder.list("renders/plume"), [""; 0]);
    assert_eq!(
        folder.json("simulate plume.toml --set playback.loop=2")["simulate"]["frames_computed"],
        4
    );
}

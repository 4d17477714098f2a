//! Shots that are brought in from elsewhere: glTF, sequences and volumes as sources.

use std::fs;

use serde_json::json;

use crate::support::{Folder, TINY_PLUME};

const RUNNER: &[u8] = include_bytes!("../../scenes/runner.glb");

/// A square that faces the camera and slides right, with `cuts` squared quads.
fn sheet(frame: u32, cuts: u32) -> String {
    let corners = (0..=cuts).flat_map(|row| (0..=cuts).map(move |column| (row, column)));
    let place = |(row, column): (u32, u32)| {
        let [x, y] = [column, row].map(|step| 0.3 * step as f32 / cuts as f32);
        format!("v {} {} 0.8\n", x + 0.2 * (frame % 4) as f32, y + 0.2)
    };
    let firsts = corners
        .clone()
        .filter(|it| it.0 < cuts && it.1 < cuts)
        .map(|it| it.0 * (cuts + 1) + it.1 + 1);
    corners
        .map(place)
        .chain(firsts.map(|a| format!("f {a} {} {} {}\n", a + 1, a + cuts + 2, a + cuts + 1)))
        .collect()
}

fn with_collider(shape: &str) -> Folder {
    let folder = Folder::new();
    folder.write("shot.toml", format!("{TINY_PLUME}[[collider]]\nshape = {{ {shape} }}"));
    (1..=4).for_each(|frame| folder.write(&format!("sheet.{frame:04}.obj"), sheet(frame, 1)));
    folder
}

/// The runner as a .gltf, and its buffer.
fn split_runner() -> (serde_json::Value, Vec<u8>) {
    let end = 20 + u32::from_le_bytes(RUNNER[12..16].try_into().unwrap()) as usize;
    let mut json: serde_json::Value = serde_json::from_slice(&RUNNER[20..end]).unwrap();
    json["buffers"][0]["uri"] = "runner%20data.bin".into();
    (json, RUNNER[end + 8..].to_vec())
}

#[test]
fn info_lists_what_a_gltf_or_a_mesh_holds() {
    let folder = with_collider("");
    folder.write("runner.glb", RUNNER);
    let listed = folder.json("info runner.glb");
    assert_eq!(
        (&listed["objects"][1]["name"], &listed["clips"][0]["name"]),
        (&json!("shoes"), &json!("Run"))
    );
    assert!((listed["clips"][0]["end"].as_f64().unwrap() - 2.0 / 3.0).abs() < 1e-6);
    assert!((1.5..1.9).contains(&listed["size"][1].as_f64().unwrap()));
    let text = folder.run("info runner.glb").succeeds().stdout;
    assert!(text.contains("0 to 0.6667 s") && text.contains("no cameras"), "{text}");
    assert_eq!(folder.json("info sheet.0001.obj")["triangles"], 2);
}

#[test]
fn a_sequence_is_drawn_in_its_pose_and_can_be_a_holdout() {
    let folder = with_collider("mesh.file = 'sheet.####.obj'");
    let camera = "--set camera={position=[0.5,0.75,4],orthographic=1.5} --set render.samples=8";
    let alphas = |more: &str, frame: u32| {
        folder.run(&format!("run shot.toml --out out {camera} --frames {frame} {more}")).succeeds();
        Vec::from_iter(folder.exr(&format!("out/shot.{frame:04}.exr")).iter().map(|pixel| pixel.w))
    };
    // There are 32 pixels to the metre, and row 37 is at a height of a third of one.
    for (frame, left) in [(1, 0.2), (3, 0.6)] {
        let row = &alphas("--set emitter.0.density=0", frame)[37 * 32..][..32];
        let covered = Vec::from_iter(
            (0..32).filter(|&column| row[column] > 0.5).map(|it| (it as f32 + 0.5) / 32.0),
        );
        assert!(
            (covered[0] - left).abs() < 0.04
                && (covered[covered.len() - 1] - left - 0.3).abs() < 0.04,
            "{covered:?}"
        );
    }
    let [hidden, seen] = ["holdout", "none"]
        .map(|it| alphas(&format!("--set collider.0.visible={it}"), 2)[37 * 32 + 16]);
    assert!(hidden < 0.01 && seen > 0.5, "{hidden} and {seen}");
}

#[test]
fn an_edit_to_any_file_makes_the_cache_stale() {
    let (json, mut buffer) = split_runner();
    for (file, edited) in [("sheet.####.obj", "sheet.0003.obj"), ("runner.gltf", "runner data.bin")]
    {
        let folder = with_collider(&format!("mesh.file = '{file}'"));
        folder.write("runner.gltf", json.to_string());
        folder.write("runner data.bin", &buffer);
        let simulated =
            || folder.json("simulate shot.toml")["simulate"]["steps"].as_u64().unwrap_or(0);
        assert!(simulated() > 0);
        folder.write(edited, folder.read(edited));
        assert_eq!(simulated(), 0);
        buffer[0] ^= 1;
        folder.write("runner data.bin", &buffer);
        folder.write("sheet.0003.obj", sheet(2, 1));
        assert!(simulated() > 0, "{edited}");
    }
}

#[test]
fn what_cannot_be_read_is_refused_before_any_work_with_the_way_out() {
    let folder = with_collider("mesh.file = 'sheet.####.obj'");
    let refused = |setting: &str| folder.run_with(&["run", "shot.toml", "--set", setting]).exits(2);
    for (extension, format) in [("abc", "Alembic"), ("usdz", "USD"), ("FBX", "FBX")] {
        for key in
            ["collider.0.shape.mesh.file=", "camera.file=", "volume.file=", "initial.volume.file="]
        {
            refused(&format!("{key}a.{extension}")).says(format).says("export glTF");
        }
        folder.run(&format!("info a.{extension}")).exits(1).says(format);
        folder.run(&format!("render a.{extension}")).exits(2).says(format);
    }
    refused("collider.0.shape.mesh.file=sheet.####.obj.gz").says("compressed; unpack it");
    refused("collider.0.shape.mesh.file=sheet.###.obj")
        .says("no file fits")
        .says("one # for each digit");
    refused("collider.0.shape.mesh.clip=Run").says("is for a glTF");
    refused("collider.0.scale=1e5").says("over the limit").says("set `scale`");
    folder.write("runner.gltf", split_runner().0.to_string());
    refused("collider.0.shape.mesh.file=runner.gltf")
        .says("its buffer `runner data.bin`")
        .says("keep that file beside it");
    folder
        .run("check shot.toml --set animation.frames=9")
        .succeeds()
        .says("has frames 1 to 4 and the scene 1 to 9");

    folder.write("sheet.0004.obj", "v 0 0 0\nf 1 2 3");
    refused("edition=1").says("sheet.0004.obj").says("line 2 names vertex 2");
    fs::remove_file(folder.path("sheet.0002.obj")).unwrap();
    refused("edition=1").says("sheet.0002.obj: frame 2 is missing").says("export every frame");
    assert_eq!(folder.list("renders"), [""; 0]);
}

#[test]
fn a_sequence_may_have_empty_frames_and_loop() {
    let folder = with_collider("mesh = { file = 'sheet.####.obj', loop = true }");
    folder.write("sheet.0002.obj", "# Blender\nmtllib sheet.mtl\no Sheet\n");
    let both =
        "--set emitter.0.shape={mesh={file='sheet.####.obj',loop=true}} --set emitter.0.inherit=1";
    let outcome =
        folder.run(&format!("run shot.toml --set animation.frames=7 {both} --json")).succeeds();
    assert!(!outcome.stderr.contains("warning"), "{}", outcome.stderr);
    assert!(outcome.json()["simulate"]["smoke_m3"].as_f64().unwrap() > 0.0);
}

#[test]
fn a_cache_is_a_whole_scenes_source() {
    let folder = Folder::with_plume();
    let smoke =
        folder.json("simulate plume.toml --out first")["simulate"]["smoke_m3"].as_f64().unwrap();
    for source in [
        "initial.volume.file = 'first/cache/plume.0004.vdb'",
        "emitter = [{ shape.volume.file = 'first/cache/plume.####.vdb' }]",
    ] {
        folder.write(
            "next.toml",
            format!("edition = 2\nanimation.frames = 4\ndetail.scale = 1\n{source}"),
        );
        assert_eq!(folder.json("check next.toml")["cell_size"].as_f64().unwrap() as f32, 0.062);
        let seeded = folder.json("simulate next.toml")["simulate"]["smoke_m3"].as_f64().unwrap();
        assert!((0.97..1.5).contains(&(seeded / smoke)), "{source}: {seeded} of {smoke}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn memory_does_not_grow_with_the_length_of_a_sequence() {
    let peak = |frames: u32| {
        let folder = with_collider("mesh.file = 'sheet.####.obj'");
        (1..=frames).for_each(|frame| {
            folder.write(&format!("sheet.{frame:04}.obj"), sheet(frame / 5, 100))
        });
        let line =
            format!("simulate shot.toml --no-cache --threads 2 --set animation.frames={frames}");
        folder.json(&line)["peak_mib"].as_u64().unwrap()
    };
    // To keep each file's vertices and faces would take 17 MiB more.
    let (short, long) = (peak(12), peak(60));
    assert!(long <= short + 4, "{long} MiB against {short}");
}

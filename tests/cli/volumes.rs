//! Rendering OpenVDB files and sequences that come from elsewhere.

use std::fs;

use crate::support::{Folder, outside};

const SMALL: &str = "--set render.width=32 --set render.height=48 --set render.samples=1";

/// A folder with a four-frame sequence whose first frame is empty, named by `name`.
fn with_sequence(name: impl Fn(i32) -> String) -> Folder {
    let folder = Folder::with_plume();
    folder.run("simulate plume.toml --cache made --set emitter.0.start=0.05").succeeds();
    for place in 0..4 {
        folder.write(&name(place), folder.read(&format!("made/plume.000{}.vdb", place + 1)));
    }
    folder
}

fn with_puffs() -> Folder {
    with_sequence(|place| format!("puff.000{}.vdb", place + 1))
}

/// Lit well enough to see, and with a clear border all round.
#[track_caller]
fn assert_well_framed(folder: &Folder, picture: &str) {
    let (width, green) = folder.green(picture);
    assert!(green.iter().any(|&value| value > 90), "{picture} is dark");
    let rows: Vec<_> = green.chunks(width).collect();
    let sides = rows.iter().flat_map(|row| [&row[0], &row[width - 1]]);
    assert!(
        sides.chain(rows[0]).chain(rows[rows.len() - 1]).all(|&value| value < 30),
        "{picture} is cut off"
    );
}

#[test]
fn a_file_alone_is_frame_1_and_is_framed_at_any_scale() {
    let folder = with_puffs();
    for scale in [0.001, 1.0, 1000.0] {
        folder.run(&format!("render puff.0004.vdb {SMALL} --set volume.scale={scale}")).succeeds();
        assert_eq!(folder.list("renders/puff.0004"), ["puff.0004.0001.exr", "puff.0004.0001.png"]);
        assert_well_framed(&folder, "renders/puff.0004/puff.0004.0001.png");
    }
}

#[test]
fn sequences_from_0_or_1001_unpadded_and_with_empty_frames_all_render() {
    for (pattern, first, digits) in
        [("puff.####.vdb", 0, 4), ("puff_%04d.vdb", 1001, 4), ("puff.$F.vdb", 8, 1)]
    {
        let folder =
            with_sequence(|place| format!("{}{:0digits$}.vdb", &pattern[..5], first + place));
        let json = folder.json(&format!("render {pattern} {SMALL}"));
        assert_eq!(json["render"]["frames_rendered"], 4);
        let picture = |place: i32| format!("renders/puff/puff.{:04}.png", first + place);
        assert!(folder.green(&picture(0)).1.iter().all(|&green| green == 0));
        assert_well_framed(&folder, &picture(3));
        assert!(folder.path("renders/puff/puff.gif").exists());
    }
}

#[test]
fn one_camera_is_held_whichever_frames_are_rendered() {
    let folder = with_puffs();
    folder.run(&format!("render puff.####.vdb {SMALL} --out all")).succeeds();
    folder.run(&format!("render puff.####.vdb {SMALL} --out one --frames 2")).succeeds();
    assert!(folder.read("all/puff.0002.exr") == folder.read("one/puff.0002.exr"));
}

#[test]
fn a_saved_scene_renders_the_same_pictures_from_any_folder() {
    let folder = with_puffs();
    folder
        .run(&format!("render puff.####.vdb {SMALL} --out auto --save-scene shots/puff.toml"))
        .succeeds();
    let text = String::from_utf8(folder.read("shots/puff.toml")).unwrap();
    assert!(
        ["[camera]", "[[light.quad]]", "extinction"].iter().all(|key| text.contains(key)),
        "{text}"
    );
    folder.run("render shots/puff.toml --out saved").succeeds();
    assert_eq!(folder.green("auto/puff.0004.png"), folder.green("saved/puff.0004.png"));
}

#[test]
fn a_saved_scene_replaces_an_edited_one_only_by_force() {
    let folder = with_puffs();
    let line = format!("render puff.0004.vdb {SMALL} --save-scene plume.toml");
    folder.run(&line).exits(2).says("plume.toml already exists");
    folder.run(&format!("{line} --force")).succeeds();
    folder.run(&line).succeeds().says("nothing to do");
}

#[test]
fn a_picture_is_made_again_when_its_file_changes() {
    let folder = with_puffs();
    for (source, rendered) in [("puff.0003.vdb", 1), ("puff.0003.vdb", 0), ("puff.0004.vdb", 1)] {
        folder.write("cloud.vdb", folder.read(source));
        assert_eq!(
            folder.json(&format!("render cloud.vdb {SMALL}"))["render"]["frames_rendered"],
            rendered
        );
    }
}

#[test]
fn our_own_black_smoke_stays_black_when_it_is_imported() {
    let folder = Folder::with_plume();
    folder.run("simulate plume.toml --cache . --set emitter.0.color=0").succeeds();
    folder.run(&format!("render plume.0004.vdb {SMALL} --out .")).succeeds();
    assert!(folder.green("plume.0004.0001.png").1.iter().all(|&green| green == 0));
}

#[test]
fn a_gap_in_a_sequence_is_skipped_unless_it_is_asked_for() {
    let folder = with_puffs();
    fs::remove_file(folder.path("puff.0003.vdb")).unwrap();
    assert_eq!(
        folder.json(&format!("render puff.####.vdb {SMALL}"))["render"]["frames_rendered"],
        3
    );
    folder.run("render puff.####.vdb --frames 2-4").exits(1).says("puff.0003.vdb is missing");
}

#[test]
fn a_bad_file_is_named_with_its_fault_and_status_1() {
    let folder = with_puffs();
    let whole = folder.read("puff.0004.vdb");
    folder.write("cut.vdb", &whole[..whole.len() - 100]);
    folder
        .write("pointer.vdb", "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n");
    folder.run("render cut.vdb").exits(1).says("cut.vdb");
    folder.run("render pointer.vdb").exits(1).says("pointer.vdb").says("LFS");
    folder.run("render absent.vdb").exits(1).says("absent.vdb");
    folder.run("render absent.####.vdb").exits(1).says("no file matches");
    folder.run("render puff.0004.vdb --set volume.grid=smoke").exits(1).says("temperature");
    folder.run("check puff.0004.vdb --set volume.grid=smoke").exits(1).says("temperature");
    folder.run("simulate puff.0004.vdb").exits(2).says("nothing to simulate");
    assert!(!folder.path("renders").exists());
}

#[test]
#[cfg(target_os = "linux")]
fn many_frames_of_a_still_volume_take_the_memory_of_a_few() {
    let folder = with_puffs();
    let peak_mib = |frames| {
        let line = format!(
            "render puff.0004.vdb --set render.width=128 --set render.height=128 --set render.samples=1 --threads 2 --set animation.frames={frames}"
        );
        folder.json(&line)["peak_mib"].as_u64().unwrap()
    };
    // Holding even the 8-bit pictures of the further frames would take 12 MiB.
    assert!(peak_mib(20) + 4 >= peak_mib(220));
}

#[test]
fn every_sample_from_other_programs_renders() {
    let Some(samples) = outside("PLUMETRACE_VDB_SAMPLES") else { return };
    let folder = Folder::new();
    let paths = fs::read_dir(samples).unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<_> =
        paths.filter(|path| path.extension().is_some_and(|kind| kind == "vdb")).collect();
    assert!(!files.is_empty());
    for file in files {
        let mut arguments = vec!["render", file.to_str().unwrap(), "--out", "."];
        arguments.extend(SMALL.split(' '));
        let outcome = folder.run_with(&arguments);
        match file.file_stem().unwrap().to_str().unwrap() {
            "root_tile" if outcome.status == Some(1) => {}
            // It has no grid that could be taken for density.
            "vec3_half" if outcome.status == Some(1) => {}
            "usd_smoke_000001" => drop(outcome.succeeds()),
            stem => {
                outcome.succeeds();
                assert_well_framed(&folder, &format!("{stem}.0001.png"));
            }
        }
    }
}

//! Scenes on disk, and the files that they name.

use std::fs;

use glam::{DVec3, Vec3};
use tempfile::TempDir;

use super::*;

const TRIANGLE: &str = "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n";

/// Loads `scene` from a folder that also holds `files`, and has an awkward name.
fn load(scene: impl AsRef<[u8]>, files: &[(&str, &str)]) -> Result<Scene, String> {
    let folder = TempDir::with_prefix("fumée noire ").unwrap();
    for (name, text) in files {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let path = folder.path().join("scène.toml");
    fs::write(&path, scene).unwrap();
    Scene::load(path, &[]).map_err(|error| error.to_string())
}

#[test]
fn a_byte_order_mark_crlf_and_tabs_change_nothing() {
    let plain = format!("{PLUME}density = '''\na = 2;\na * $time'''\n");
    let saved = format!("\u{feff}{}", plain.replace('\n', "\r\n").replacen(" = ", "\t=\t", 4));
    assert_eq!(
        load(saved, &[]).unwrap().simulation_inputs(),
        load(plain, &[]).unwrap().simulation_inputs()
    );
}

#[test]
fn a_file_in_another_encoding_or_too_long_is_refused_by_name() {
    let message = load([PLUME.as_bytes(), b"# fum\xe9e\n"].concat(), &[]).unwrap_err();
    assert_says(&message, "scène.toml: line 8 is not UTF-8");
    assert_says(&load(vec![b'#'; 5 << 20], &[]).unwrap_err(), "limit of 4 MiB");
}

#[test]
fn a_mesh_counts_by_its_content_and_is_named_when_it_fails() {
    let scene = format!("{PLUME}[[collider]]\nshape.mesh.file = 'mur épais.obj'");
    let inputs = |text: &str| {
        load(&scene, &[("mur épais.obj", text)]).map(|scene| scene.simulation_inputs())
    };
    assert_eq!(inputs(TRIANGLE).unwrap(), inputs(TRIANGLE).unwrap());
    assert_ne!(inputs(TRIANGLE).unwrap(), inputs(&TRIANGLE.replace("v 1", "v 2")).unwrap());
    assert_says(&inputs("v 0 0 0\n").unwrap_err(), "mur épais.obj: the mesh is empty");
    assert_says(&load(&scene, &[]).unwrap_err(), "mur épais.obj: ");
}

#[test]
fn a_windows_path_that_cannot_work_is_refused_with_the_cause_and_its_line() {
    for key in
        ["[[collider]]\n\nshape.mesh.file", "[camera]\n\nfile", "[[particles]]\nname = 'p'\nsprite"]
    {
        let refusal = |path: &str| load(format!("{PLUME}{key} = {path}"), &[]).unwrap_err();
        for path in [r"C:\Users\me\a.obj", r"C:\models\a.obj", r"\\fx\users.obj", r"C:\temp\new"] {
            let message = refusal(&format!("\"{path}\""));
            assert_says(&message, "scène.toml:10:");
            assert_says(&message, "a backslash begins an escape; write a path with /");
        }
        assert_eq!(refusal(r"'props\a.obj'").contains("only Windows"), !cfg!(windows));
    }
    let volume = load(r#"volume.file = "D:\fx\new.vdb""#, &[]).unwrap_err();
    assert_says(&volume, "a backslash begins an escape");
    assert_says(&volume, r"x\new.vdb: ");
}

#[test]
fn a_mesh_scales_about_its_middle_or_a_given_centre() {
    let bounds = |center: &str| {
        let scene = format!("{PLUME}[[collider]]\nscale = 3\nshape.mesh.file = 'a.obj'\n{center}");
        load(scene, &[("a.obj", TRIANGLE)]).unwrap().physics_at(0.0).unwrap().colliders[0].bounds()
    };
    assert_eq!(bounds(""), (Vec3::new(-1.0, -1.0, 0.0), Vec3::new(2.0, 2.0, 0.0)));
    assert_eq!(bounds("shape.mesh.center = [0, 0, 0]"), (Vec3::ZERO, Vec3::new(3.0, 3.0, 0.0)));
}

#[test]
fn a_tracked_camera_follows_its_file() {
    let track =
        "# frame t r fov\r\n1\t0 0 4\t0 0 0\t20\r\n3 2 0 4 0 0 0 40\r\n4 0 0 0 90 90 0 40\r\n";
    let tracked = |order: &str| {
        load(format!("{PLUME}[camera]\nfile = 'a.chan'\n{order}"), &[("a.chan", track)]).unwrap()
    };
    let scene = tracked("");
    let between = scene.look(2).unwrap().camera.unwrap();
    assert_eq!((between.position, between.fov_degrees), (Vec3::new(1.0, 0.0, 4.0), 30.0));
    assert_eq!((between.look_at - between.position).normalize(), Vec3::NEG_Z);
    assert_says(&scene.warnings()[0], "the track has frames 1 to 4 and the scene 1 to 72");
    // Tilted up first, the camera then only rolls. Panned to −x first, it stays facing there.
    for (order, facing) in [("", Vec3::Y), ("rotation_order = 'YXZ'", Vec3::NEG_X)] {
        let camera = tracked(order).look(9).unwrap().camera.unwrap();
        assert!(camera.look_at.abs_diff_eq(facing, 1e-6), "{}", camera.look_at);
    }
}

#[test]
fn a_damaged_track_is_refused_with_its_line() {
    for (track, words) in [
        ("", "no frames"),
        ("1 0 0 0 0 0 0\n2 0 0 0\n", "line 2 has 4 numbers"),
        ("1 0,5 0 0 0 0 0\n", "decimal point"),
        ("1 nan 0 0 0 0 0\n", "line 1 has `nan`"),
        ("2 0 0 0 0 0 0\n1 0 0 0 0 0 0\n", "frame 1 after 2"),
    ] {
        let message = load(format!("{PLUME}[camera]\nfile = 'a.chan'"), &[("a.chan", track)]);
        assert_says(&message.unwrap_err(), words);
    }
}

#[test]
fn a_volume_has_the_frames_on_disk() {
    let files = [("s.0000.vdb", ""), ("s.0001.vdb", ""), ("s.0003.vdb", "")];
    let scene =
        load("[volume]\nfile = 's.####.vdb'\nframe_offset = 1001\nup_axis = 'z'", &files).unwrap();
    let volume = &scene.volumes()[0];
    assert_eq!(scene.frames(), [1001, 1002, 1004]);
    assert!(volume.path(1004).unwrap().ends_with("s.0003.vdb"));
    assert_eq!(
        volume.placement.transform_point3(DVec3::new(1.0, 2.0, 3.0)),
        DVec3::new(1.0, 3.0, -2.0)
    );

    let still = "[volume]\nfile = 's.0003.vdb'\n";
    assert_eq!(load(still, &files).unwrap().frames(), [1]);
    assert_eq!(
        load(format!("{still}[animation]\nframes = 3"), &files).unwrap().frames(),
        [1, 2, 3]
    );
    assert_says(&load("[volume]\nfile = 't.####.vdb'", &files).unwrap_err(), "no file fits");
}

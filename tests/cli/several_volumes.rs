//! Several volumes in one scene, and volumes beside a simulation.

use glam::Vec4;

use crate::support::{Folder, TINY_PLUME};

const LOOK: &str = r#"
smoke = { extinction = 4, edge_fade = 0 }
camera = { position = [0.5, 0.75, 4], look_at = [0.5, 0.75, 0], orthographic = 1.5 }
render = { width = 48, height = 48, integrator = "density", samples = 16 }
"#;

fn with_cache() -> Folder {
    let folder = Folder::with_plume();
    folder.run("simulate plume.toml --cache first").succeeds();
    folder
}

/// Frame 4 of a scene with these tables.
fn picture(folder: &Folder, tables: &str, flags: &str) -> Vec<Vec4> {
    folder.write("shot.toml", format!("{LOOK}{tables}"));
    folder.run(&format!("run shot.toml --frames 4 --out out {flags}")).succeeds();
    folder.exr("out/shot.0004.exr")
}

fn volume(keys: &str) -> String {
    format!("[[volume]]\nfile = 'first/plume.####.vdb'\n{keys}\n")
}

/// Optical depths add, so the transmittance of both is the product of their own.
#[track_caller]
fn assert_overlap(both: &[Vec4], first: &[Vec4], second: &[Vec4]) {
    assert!(first.iter().zip(second).any(|(a, b)| a.w > 0.3 && b.w > 0.3), "they do not overlap");
    let expected = first.iter().zip(second).map(|(a, b)| 1.0 - (1.0 - a.w) * (1.0 - b.w));
    let (mut squares, mut power) = (0.0, 0.0);
    for (found, expected) in both.iter().zip(expected) {
        (squares, power) = (squares + (found.w - expected).powi(2), power + expected.powi(2));
    }
    // Bringing one onto the other's voxels softens its edge.
    assert!(squares < 0.05_f32.powi(2) * power, "{}", (squares / power).sqrt());
}

#[test]
fn overlapping_volumes_add_and_each_keeps_its_colour() {
    let folder = with_cache();
    let red = volume("color = [1, 0, 0]\ndensity_scale = 2");
    let blue = volume("color = [0, 0, 1]\ntranslate = [0.11, 0, 0]\nscale = 1.2");
    let [both, first, second] =
        [format!("{red}{blue}"), red, blue].map(|it| picture(&folder, &it, ""));
    assert_overlap(&both, &first, &second);
    let alone = |own: &[Vec4], other: &[Vec4]| {
        both[(0..both.len()).find(|&at| own[at].w > 0.3 && other[at].w == 0.0).unwrap()]
    };
    let (left, right) = (alone(&first, &second), alone(&second, &first));
    assert!(left.x > 20.0 * left.z && right.z > 20.0 * right.x, "{left} and {right}");
}

#[test]
fn density_scale_is_as_more_extinction_and_velocity_scale_as_a_longer_shutter() {
    let folder = with_cache();
    let scaled = volume("density_scale = 2\nvelocity_scale = 2");
    let scaled = picture(&folder, &scaled, "--set camera.shutter=0.5");
    let plain = picture(&folder, &volume(""), "--set camera.shutter=1 --set smoke.extinction=8");
    assert!(scaled.iter().zip(&plain).all(|(a, b)| a.abs_diff_eq(*b, 2e-3)));
}

#[test]
fn a_volume_beside_a_simulation_is_seen_and_never_simulates_it_again() {
    let folder = with_cache();
    let simulation = TINY_PLUME.split("[render]").next().unwrap();
    let file = volume("translate = [0.1, 0, 0.2]");
    let simulated = picture(&folder, simulation, "");
    folder.write("shot.toml", format!("{LOOK}{simulation}{file}"));
    assert_eq!(folder.json("run shot.toml --frames 4 --out out")["simulate"]["frames_computed"], 0);
    let both = folder.exr("out/shot.0004.exr");
    assert_overlap(&both, &simulated, &picture(&folder, &file, ""));

    let moved = picture(&folder, &format!("{simulation}{file}"), "--set volume.0.frame_offset=9");
    assert!(moved.iter().zip(&simulated).all(|(a, b)| a.abs_diff_eq(*b, 2e-3)));
}

#[test]
fn volumes_too_unlike_to_merge_are_refused_with_the_cause() {
    let folder = with_cache();
    folder.write("shot.toml", format!("{LOOK}{}{}", volume("scale = 0.0001"), volume("")));
    folder.run("render shot.toml --frames 4").exits(1).says("cannot be merged");
}

//! Other people's files as Blender poses them, and Blender's cameras.

use std::path::PathBuf;
use std::process::Command;

use glam::Vec2;

use super::*;
use crate::frame::Frame;
use crate::grid::sparse::SparseGrid;
use crate::scene::Scene;
use crate::shape::bounds_of;
use crate::{pipeline, render};

fn outside(variable: &str) -> Option<PathBuf> {
    let value = std::env::var_os(variable).map(PathBuf::from);
    let is_required = std::env::var("PLUMETRACE_REQUIRE_OUTSIDE").is_ok_and(|flag| flag == "1");
    assert!(value.is_some() || !is_required, "{variable} is not set");
    value.or_else(|| {
        eprintln!("skipped: {variable} is not set");
        None
    })
}

fn ask_blender<T: serde::de::DeserializeOwned>(
    python: &Path,
    job: &str,
    arguments: &[String],
) -> T {
    let answer = tempfile::NamedTempFile::new().unwrap();
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/outside/pose_in_blender.py");
    let output = Command::new(python)
        .args([script, job])
        .arg(answer.path())
        .args(arguments)
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&std::fs::read(answer.path()).unwrap()).unwrap()
}

#[test]
fn posed_vertices_are_where_blender_has_them() {
    let Some((python, assets)) = outside("PLUMETRACE_PYTHON").zip(outside("PLUMETRACE_ASSETS"))
    else {
        return;
    };
    for (name, clip, times) in [
        ("Fox.glb", Some("Survey"), &[0.0, 0.51, 1.73, 3.0][..]),
        ("Fox.glb", Some("Walk"), &[0.1, 0.33, 0.6]),
        ("Fox.glb", Some("Run"), &[0.02, 0.25, 0.48, 0.77, 1.1]),
        ("AnimatedMorphCube.glb", None, &[0.0, 0.45, 1.3, 2.01, 3.5]),
        // It makes a half turn between two keys, at 1.25 and 2.5 s. The format asks for an even
        // turn and Blender blends the components, so within that they agree only half way.
        ("BoxAnimated.glb", None, &[0.0, 0.4, 1.1, 1.25, 1.875, 2.5, 2.9, 3.6]),
    ] {
        let path = assets.join(name);
        let given = [path.display().to_string(), clip.unwrap_or_default().to_owned()];
        let arguments = Vec::from_iter(given.into_iter().chain(times.iter().map(f64::to_string)));
        let poses: Vec<Vec<Vec3>> = ask_blender(&python, "vertices", &arguments);
        let figure = open(&std::fs::read(path).unwrap()).unwrap().figure(None, clip).unwrap();
        for (&seconds, theirs) in times.iter().zip(poses) {
            // Blender orders the vertices in its own way.
            let farthest = |some: &[Vec3], others: &[Vec3]| {
                let gap =
                    |one: &Vec3| others.iter().map(|it| it.distance(*one)).fold(f32::MAX, f32::min);
                some.iter().map(gap).fold(0.0, f32::max)
            };
            let (ours, (min, max)) =
                (figure.vertices_at(seconds), bounds_of(theirs.clone()).unwrap());
            let share =
                farthest(&ours, &theirs).max(farthest(&theirs, &ours)) / (max - min).max_element();
            eprintln!("{name} {clip:?} at {seconds} s: {share:e} of its size");
            assert!(share < 1e-3);
        }
    }
}

#[test]
fn a_camera_from_blender_puts_a_point_on_the_same_pixel() {
    #[derive(serde::Deserialize)]
    struct View {
        name: String,
        size: [u32; 2],
        frame: i32,
        point: Vec3,
        pixel: Vec2,
    }
    let Some(python) = outside("PLUMETRACE_PYTHON") else { return };
    let folder = tempfile::tempdir().unwrap();
    let views: Vec<View> = ask_blender(&python, "camera", &[folder.path().display().to_string()]);
    assert_eq!(views.len(), 9);
    for View { name, size: [width, height], frame, point, pixel } in views {
        let text = format!(
            "domain = {{ min = [0, 0, 0], max = [1, 1, 1], resolution = 2 }}
            camera = {{ file = '{name}.glb', object = '{name}' }}
            collider = [{{ shape.sphere = {{ center = {point}, radius = 0.04 }} }}]
            render = {{ width = {width}, height = {height}, samples = 16, max_bounces = 1 }}
            light.sun = [{{ direction = [0, -1, 0] }}]"
        );
        let scene = Scene::parse_at(&folder.path().join("shot.toml"), &text, &[]).unwrap();
        let (look, cancellation) = (scene.look(frame).unwrap(), Default::default());
        let stage = pipeline::stage_of(&scene, &cancellation).unwrap();
        let clear = Frame::of(SparseGrid::new(Default::default(), Vec::new(), Vec::new()));
        let image =
            render::render_all((Some(&clear), &[]), &look, &stage, &cancellation).unwrap().image;
        let weighted = |(nth, pixel): (u32, &[f32; 4])| {
            Vec3::new((nth % width) as f32 + 0.5, (nth / width) as f32 + 0.5, 1.0) * pixel[3]
        };
        let sum: Vec3 = (0..).zip(image.pixels()).map(weighted).sum();
        let found = sum.truncate() / sum.z;
        eprintln!("{name} in frame {frame}: {} pixels", found.distance(pixel));
        assert!(found.distance(pixel) < 0.5, "{found}, not {pixel}");
    }
}

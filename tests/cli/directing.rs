//! Shots made from the scene file alone: meshes, forces, animation and colour.

use std::path::Path;

use serde_json::Value;

use crate::support::{Folder, TINY_PLUME};

/// Of side 1 about the origin, in quads, with a face flipped and a material that is missing.
const CUBE: &str = "mtllib lost.mtl\nv -.5 -.5 -.5\nv .5 -.5 -.5\nv .5 .5 -.5\nv -.5 .5 -.5\n\
    v -.5 -.5 .5\nv .5 -.5 .5\nv .5 .5 .5\nv -.5 .5 .5\n\
    f 1 2 3 4\nf 5 6 7 8\nf 1 2 6 5\nf 3 4 8 7\nf 1 5 8 4\nf 2 3 7 6\n";

const STILL_AIR: &str = "[animation]\nframes = 6\n[solver]\nbuoyancy = 0\nvorticity = 0\n\
    [domain]\nmin = [0, 0, 0]\nmax = [1, 1, 1]\nresolution = 24\n";

fn simulate(folder: &Folder, scene: &str) -> Value {
    folder.write("a.toml", scene);
    folder.json("simulate a.toml --no-cache")["simulate"].take()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn a_mesh_emits_as_the_box_that_it_models() {
    let folder = Folder::new();
    folder.write("cube.obj", CUBE);
    for shape in ["mesh.file = 'cube.obj'", "box.size = 1"] {
        let emitter =
            "scale = [0.5, 0.3, 0.4]\nrotate = [10, 20, 30]\ntranslate = [0.5, 0.45, 0.55]";
        let found = simulate(&folder, &format!("{STILL_AIR}[[emitter]]\nshape.{shape}\n{emitter}"));
        assert!((number(&found["smoke_m3"]) / 0.06 - 1.0).abs() < 0.04, "{shape}: {found}");
        assert!((number(&found["centroid_m"][2]) - 0.55).abs() < 0.005, "{shape}: {found}");
    }
}

#[test]
fn no_smoke_crosses_an_open_mesh() {
    let folder = Folder::new();
    folder.write("roof.obj", "v -1 0.4 -1\nv 2 0.7 -1\nv 2 0.7 2\nv -1 0.4 2\nf 1 2 3 4\n");
    let jet = "[[emitter]]\nshape.sphere = { center = [0.5, 0.3, 0.5], radius = 0.12 }\nvelocity = [0, 4, 0]";
    folder.write("a.toml", format!("{STILL_AIR}{jet}\n[[collider]]\nshape.mesh.file = 'roof.obj'"));
    let most_above = |more: &str| {
        let json = folder
            .json(&format!("slice a.toml --field density --axis y --at 0.65 --frames 6 {more}"));
        number(&json["slices"][0]["range"][1])
    };
    assert_eq!(most_above(""), 0.0);
    assert!(most_above("--set collider=[]") > 0.1);
}

#[test]
fn a_keyed_emitter_leaves_a_trail_without_gaps() {
    let emitter = "[[emitter]]\nshape.box.size = 0.125\n\
                   translate = { frames = [[2, [0.125, 0.5, 0.5]], [3, [0.875, 0.5, 0.5]]] }";
    let folder = Folder::new();
    folder.write("a.toml", format!("{STILL_AIR}{emitter}"));
    let json = folder.json("slice a.toml --field density --axis x --slices 24 --frames 3");
    let layers = json["slices"].as_array().unwrap().iter();
    let is_full: Vec<bool> = layers.map(|layer| number(&layer["range"][1]) > 0.9).collect();
    assert_eq!(is_full, (0..24).map(|layer| (2..22).contains(&layer)).collect::<Vec<_>>());
}

#[test]
fn a_variable_steers_the_wind() {
    let folder = Folder::new();
    let wind = "[variables]\ngust = 1\n[[force.wind]]\nvelocity = '[$gust, 0, 0]'\nrate = 1000\n\
                [initial]\ndensity = 'length($P - 0.5) < 0.15'";
    folder.write("a.toml", format!("{STILL_AIR}{wind}"));
    for gust in [1.0, -0.5] {
        let json = folder.json(&format!("simulate a.toml --no-cache --set variables.gust={gust}"));
        // A quarter of a second, less up to the one step in which the air gets going.
        let seconds = (number(&json["simulate"]["centroid_m"][0]) - 0.5) / gust;
        assert!((0.2..0.26).contains(&seconds), "{seconds}");
    }
}

#[test]
fn colour_is_kept_only_when_an_emitter_has_one() {
    let folder = Folder::with_plume();
    for (settings, is_colored) in [("", false), ("--set emitter.source.color=[1,0,0]", true)] {
        folder.run(&format!("simulate plume.toml --frames 1 --force {settings}")).succeeds();
        let info = folder.json("info renders/plume/cache/plume.0001.vdb");
        let mut grids = info["grids"].as_array().unwrap().iter();
        assert_eq!(grids.any(|grid| grid["name"] == "color"), is_colored);
    }
}

#[test]
fn a_tracked_camera_takes_the_picture_that_the_same_keys_do() {
    let folder = Folder::with_plume();
    folder.write("shot.chan", "1 0.5 0.5 4 0 0 0 20\n4 0.5 0.5 4 0 0 0 20\n");
    let picture = |camera: &str| {
        folder.run(&format!("run plume.toml --frames 2 --set camera={camera}")).succeeds();
        let bytes = std::io::Cursor::new(folder.read("renders/plume/plume.0002.png"));
        let mut reader = png::Decoder::new(bytes).read_info().unwrap();
        let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
        reader.next_frame(&mut pixels).unwrap();
        pixels
    };
    let tracked = picture("{file='shot.chan'}");
    assert!(tracked.iter().any(|level| *level > 50));
    assert_eq!(tracked, picture("{position=[0.5,0.5,4],look_at=[0.5,0.5,0],fov=20}"));
}

#[test]
fn a_mistake_stops_the_run_before_any_work() {
    let folder = Folder::new();
    folder.write("empty.obj", "# nothing\n");
    for (more, words) in [
        ("[[force.field]]\nexpression = \"vnoize($P)\"", "a.toml:20:15"),
        ("[[collider]]\nshape.mesh.file = 'lost.obj'", "cannot read lost.obj"),
        ("[[collider]]\nshape.mesh.file = 'empty.obj'", "empty.obj: the mesh is empty"),
        (&format!("[initial]\ndensity = '{}1'", "(".repeat(100_000)), "error: "),
    ] {
        folder.write("a.toml", format!("{TINY_PLUME}{more}"));
        folder.run("run a.toml").exits(2).says(words);
    }
    assert_eq!(folder.list("renders"), [""; 0]);
}

#[test]
fn a_nan_names_the_expression_the_point_and_the_time() {
    Folder::with_plume()
        .run("simulate plume.toml --set force.field.0.expression=sqrt($P[1]-1)")
        .exits(1)
        .says("force.field.0.expression")
        .says("is not a number (NaN) at $P = [")
        .says("$time = ");
}

#[test]
fn every_shipped_scene_makes_smoke() {
    let folder = Folder::new();
    let small = "--no-cache --json --frames=3 --set=domain.resolution=32 --set=animation.preroll=0 \
                 --set=render.width=16 --set=render.height=16 --set=render.samples=1";
    let scenes = Path::new(env!("CARGO_MANIFEST_DIR")).join("scenes");
    for name in ["ring", "knot", "chimney", "tornado", "jets", "blast", "zalesak"] {
        let path = scenes.join(name).with_extension("toml");
        let words: Vec<&str> =
            ["run", path.to_str().unwrap()].into_iter().chain(small.split_whitespace()).collect();
        let outcome = folder.run_with(&words).succeeds();
        assert!(!outcome.stderr.contains("warning"), "{name}: {}", outcome.stderr);
        assert!(number(&outcome.json()["simulate"]["smoke_m3"]) > 0.0, "{name}");
    }
}

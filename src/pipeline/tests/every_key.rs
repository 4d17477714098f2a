//! Walks the schema, so that a key which is added later is held to the same rule.
//!
//! A file is reused if the `inputs` of its stamp are those that are wanted. So no result is stale if
//! forced runs never give two different files one name and one stamp.

use std::collections::HashMap;
use std::path::PathBuf;

use serde_json::Value;
use tempfile::TempDir;

use super::*;
use crate::cache::Fingerprint;
use crate::format::{Picture, gltf, png};
use crate::scene::json_schema;

/// The smoke is thin, so that what lies behind it shows, and its light cache is small.
const SIMULATED: &str = r#"
animation.frames = 2
domain = { min = [0, 0, 0], max = [1, 1, 1], resolution = 4 }
variables.extra = 1
initial.density = 0.2
emitter = [{ name = "one", shape.sphere = { center = [0.5, 0.3, 0.5], radius = 0.3 }, density = "$extra" }]
collider = [{ name = "two", shape.sphere = { center = [0.6, 0.8, 0.5], radius = 0.1 } }]
force.field = [{ expression = [1, 0, 0] }]
force.wind = [{ velocity = [0, 0, 1] }]
force.vortex = [{}]
force.turbulence = [{}]
camera.position = [0.5, 0.6, 3]
light.quad = [{ position = [0, 2, 1] }]
light.sun = [{ direction = [0, -1, -1] }]
light.point = [{ position = [1, 2, 1] }]
light.spot = [{ position = [-1, 2, 1] }]
light.sky = {}
ground = {}
smoke.extinction = 3
render = { width = 4, height = 4, samples = 1 }

[[particles]]
name = "extra"
motion = "inertial"
shape.sphere = { center = [0.5, 0.5, 0.9], radius = 0.1 }
count = 2
points = [[0.5, 0.01, 0.5]]
velocities = [[0, -1, 0]]
radius = 0.1
attraction.matrix = [[1]]
"#;

const IMPORTED: &str = r#"
volume = [{ file = "first/cache/shot.####.vdb" }]
camera.shutter = 0.5
smoke.glow = { color_grid = "temperature", color_range = [0, 1] }
render = { width = 4, height = 4, samples = 1 }
"#;

const ROUND: &str = "{ radius = 0.3, height = 0.4 }";

/// The keys of a table that is not in [`SIMULATED`] are tried with the first of these values for it
/// that takes two values for them.
const TABLES: &[(&str, &str)] = &[
    ("shape.box", "{ size = 0.5 }"),
    ("shape.cylinder", ROUND),
    ("shape.cone", ROUND),
    ("shape.capsule", ROUND),
    ("shape.torus", ROUND),
    ("shape.mesh", "{ file = 'first.obj' }"),
    ("shape.mesh", "{ file = 'first.gltf' }"),
    ("shape.volume", "{ file = 'first/cache/shot.####.vdb' }"),
    ("volume", "{ file = 'first/cache/shot.0002.vdb' }"),
    ("playback", "{ time = 0.05, frames = 2 }"),
    ("attraction", "{ matrix = [[1]], radius = 1 }"),
    ("camera", "{ file = 'first.chan' }"),
    ("camera", "{ file = 'first.gltf' }"),
];

/// The scenes in which a key may be tried, each with overrides.
fn scenes_for(key: &str) -> Vec<(&'static str, Vec<String>)> {
    let with_table = |(table, value): (&str, &str)| {
        let owner =
            &key[..key.find(&format!("{table}.")).filter(|_| !key.starts_with("volume."))?];
        Some(vec![match table.split_once('.') {
            // The whole shape is replaced, since there can be only one.
            Some((shape, kind)) => format!("{owner}{shape}={{ {kind} = {value} }}"),
            None => format!("{owner}{table}={value}"),
        }])
    };
    let plain = vec!["particles.0={ name = 'extra', count = 2, shape.box.size = 0.5 }".to_owned()];
    if key.starts_with("output.atlas.") {
        return vec![(
            SIMULATED,
            vec!["output={ formats = 'atlas', layers = 'motion,six_way' }".to_owned()],
        )];
    }
    let simulated =
        [Vec::new(), plain].into_iter().chain(TABLES.iter().copied().filter_map(with_table));
    simulated.map(|overrides| (SIMULATED, overrides)).chain([(IMPORTED, Vec::new())]).collect()
}

/// What is tried where a key takes a name or a file.
const WORDS: &[&str] = &[
    "one",
    "two",
    "first.hdr",
    "second.hdr",
    "first.obj",
    "second.obj",
    "first.chan",
    "second.chan",
    "first.png",
    "second.png",
    "first/cache/shot.####.vdb",
    "second/cache/shot.####.vdb",
    "density",
    "temperature",
];

/// Keys that leave the scene's inputs as they are. A volume or a plate counts by its contents.
fn is_no_input(key: &str) -> bool {
    let is_label =
        ["emitter", "force", "collider", "volume"].iter().any(|table| key.starts_with(table));
    ["animation.frames", "output.formats", "output.plate", "volume.0.file"].contains(&key)
        || (is_label && key.ends_with(".name"))
}

/// A folder with the files of [`WORDS`].
fn folder_of_inputs() -> TempDir {
    // Each file is flushed twice, which on a disk would be most of the time.
    let folder = tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap();
    for (stem, number) in [("first", 1), ("second", 2)] {
        let path = folder.path().join(stem);
        let sheet = format!("v 0 0.{number} 0\nv 1 0.5 0\nv 0.5 0.5 1\nf 1 2 3\n");
        fs::write(path.with_extension("obj"), sheet).unwrap();
        fs::write(path.with_extension("chan"), format!("1 0.5 0.{number} 3 9 9 0\n")).unwrap();
        fs::write(
            path.with_extension("gltf"),
            gltf::tests::two_of_everything(0.3 * f32::from(number)).gltf(),
        )
        .unwrap();
        let sky = format!(
            "#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 1 +X 2\nab{number}\x7f{number}ba\x7f"
        );
        fs::write(path.with_extension("hdr"), sky).unwrap();
        let sprite = Picture { width: 1, height: 1, pixels: vec![[100 * number; 4]] };
        fs::write(path.with_extension("png"), png::encode_picture(&sprite, true, "").unwrap())
            .unwrap();
        let scene = Scene::parse_at(&path, SIMULATED, &[format!("variables.extra={number}")]);
        run(&Job { work: Work::Simulate, ..Job::new(scene.unwrap(), "shot", path) }).unwrap();
    }
    folder
}

/// The key's value in a scene, or its default.
fn usual_value(scene: &Scene, key: &str, schema: &Value) -> Value {
    let document = serde_json::to_value(scene.document()).unwrap();
    let given = document.pointer(&format!("/{}", key.replace('.', "/")));
    given.unwrap_or(&schema["default"]).clone()
}

/// The scene with each value of a key, beside the `--set` that gave it.
fn variants(folder: &Path, key: &str, schema: &Value) -> Vec<(String, Scene)> {
    for (text, overrides) in scenes_for(key) {
        let load = |setting: Option<&str>| {
            let all = overrides.iter().map(String::as_str).chain(setting).map(str::to_owned);
            Scene::parse_at(&folder.join("shot.toml"), text, &Vec::from_iter(all))
        };
        let with = |value: &Value| {
            let setting = format!("{key}={}", toml::Value::try_from(value).unwrap());
            load(Some(&setting)).map(|scene| (setting, scene))
        };
        let usual = usual_value(&load(None).unwrap(), key, schema);
        let constants = forms::constants(schema, &usual, WORDS);
        let mut variants: Vec<_> = constants.iter().flat_map(with).collect();
        if let ([_], [_]) = (&constants[..], &variants[..]) {
            // A key with one word is either given or left out.
            variants.push((format!("no {key}"), load(None).unwrap()));
            return variants;
        }
        if variants.len() >= 2 {
            let mapped = forms::mapped(schema, &constants[0], &constants[1]);
            variants.extend(mapped.iter().map(|value| with(value).unwrap()));
            return variants;
        }
    }
    panic!("no scene here takes two values for `{key}`; add to TABLES or to WORDS");
}

/// Each file that a forced run writes, by its name and the inputs in its stamp, with its hash.
fn forced_files(scene: &Scene, out: &Path) -> Vec<((PathBuf, Vec<u8>), Fingerprint)> {
    const INPUTS: &[u8] = b" inputs=";
    let job = Job { force: true, ..Job::new(scene.clone(), "shot", out.to_owned()) };
    // A value may ask for something that these files lack, and then nothing is left to reuse.
    let Ok(report) = run(&job) else { return Vec::new() };
    let describe = |path: PathBuf| {
        let bytes = fs::read(&path).unwrap();
        let start = bytes.windows(INPUTS.len()).position(|text| text == INPUTS).unwrap();
        let inputs = bytes[start..].split(|&byte| byte == b';').next().unwrap();
        ((path, inputs.to_vec()), Fingerprint::of_bytes(&bytes))
    };
    report.files.into_iter().map(describe).collect()
}

#[test]
fn no_value_of_any_key_reuses_a_file_that_a_forced_run_would_change() {
    let folder = folder_of_inputs();
    let (mut faults, mut files_compared) = (Vec::new(), 0);
    for (key, schema) in forms::keys(&json_schema(), "") {
        let variants = variants(folder.path(), &key, &schema);
        // A scene as small as these may not show a difference, so the inputs must have it too.
        let mut settings = HashMap::new();
        for (setting, scene) in variants.iter().filter(|_| !is_no_input(&key)) {
            let twin = settings.insert((scene.simulation_inputs(), scene.look_inputs()), setting);
            faults.extend(twin.map(|twin| format!("{setting} has the inputs of {twin}")));
        }

        // Every stamp covers these, so a variant that is alone in them reuses nothing.
        let smoke = |scene: &Scene| Fingerprint::of_inputs(&scene.simulation_inputs(), &["cache."]);
        let smokes: Vec<_> = variants.iter().map(|(_, scene)| smoke(scene)).collect();
        let is_shared = |scene| smokes.iter().filter(|other| **other == smoke(scene)).count() > 1;
        let (mut made, out) = (HashMap::new(), tempfile::tempdir_in(&folder).unwrap());
        for (setting, scene) in variants.iter().filter(|(_, scene)| is_shared(scene)) {
            let files = forced_files(scene, out.path());
            assert!(
                !files.is_empty() || key.starts_with("volume.") || key == "output.plate",
                "{setting} does not run"
            );
            for (stamp, hash) in files {
                let name = stamp.0.file_name().unwrap().display().to_string();
                let Some((other, other_hash)) = made.insert(stamp, (setting, hash)) else {
                    continue;
                };
                files_compared += 1;
                if hash != other_hash {
                    faults.push(format!("{setting} reuses the {name} of {other}"));
                }
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(files_compared > 1000, "only {files_compared} files would have been reused");
}

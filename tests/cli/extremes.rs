//! Zero, negative, huge and non-finite values in every number of a scene.

use std::process::Stdio;
use std::time::{Duration, Instant};

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;
use toml::Value;

use crate::support::{Folder, Outcome};

/// Gives the numeric keys of a simulated scene, and takes a few milliseconds.
const SIMULATED: &str = r#"
animation = { frames = 1, fps = 24, first_frame = 1, time_scale = 1, preroll = 0 }
domain = { min = [0, 0, 0], max = [1, 1, 1], resolution = 6 }
initial = { density = 0.1, temperature = 0.1, velocity = [0, 0.1, 0] }
detail = { scale = 2, turbulence = 1, seed = 0 }
variables.gust = 1
smoke = { extinction = 5, albedo = 0.9, anisotropy = 0.5, edge_fade = 0.1 }
camera = { position = [0, 0, 3], look_at = [0.5, 0.5, 0], up = [0, 1, 0], focal_length = 50, sensor_width = 36 }
light.quad = [{ position = [0, 2, 0], look_at = [0.5, 0.5, 0.5], size = [1, 1], radiance = 5 }]
light.sun = [{ direction = [0, -1, 0], irradiance = 1 }]
light.sky.radiance = 0.1
ground = { height = 0, albedo = 0.4 }
render = { max_bounces = 1, width = 4, height = 4, samples = 1, seed = 0, step = 1, light_samples = 1 }
output = { formats = ["png"], exposure = 0, background = 0 }
force.field = [{ expression = "$gust", multiplier = 1, applies_to.air = 1, scale = 1 }]
force.wind = [{ velocity = [1, 0, 0], rate = 1, shadow.collider = { distance = 1, effect = 1 } }]
force.vortex = [{ strength = 1, radius = 0.2, shadow.smoke = { distance = 1, effect = 1 } }]
force.turbulence = [{ strength = 1, size = 0.2, speed = 1, seed = 0 }]

[solver]
steps_per_frame = 1
buoyancy = 1
weight = 0
vorticity = 1
disturbance = 1
disturbance_size = 0.5
viscosity = 0
dissipation = 0
cooling = 0
pressure_tolerance = 1e-4

[[emitter]]
shape.sphere = { center = [0.5, 0.3, 0.5], radius = 0.2 }
density = { keys = [[0, 1], [1, 2]] }
temperature = 1
density_rate = 0
velocity = [0, 1, 0]
noise = 0.5
seed = 0
start = 0
end = 1
color = 0.5
expansion = 0
scale = [1, 1, 1]

[[collider]]
shape.box = { center = [0.5, 0.8, 0.5], size = [0.3, 0.1, 0.3] }
rotate = [0, 0, 0]
albedo = 0.5

[[collider]]
shape.mesh.file = "sheet.obj"
translate = [0, 0, 0]
scale = 1
"#;

/// The numeric keys of particles, glow and motion blur.
const SPARKS: &str = r#"
animation.frames = 1
domain = { min = [0, 0, 0], max = [1, 1, 1], resolution = 6 }
initial = { density = 0.1, temperature = 0.5, velocity = [0, 0.1, 0] }
smoke.glow = { range = [0.1, 1], kelvin = [800, 2200], intensity = 5 }
camera = { position = [0.5, 0.5, 3], fov = 30, shutter = 0.5 }
render = { width = 4, height = 4, samples = 1 }
output.formats = ["png"]
ground = {}

[[particles]]
name = "listed"
points = [[0.5, 0.5, 0.5]]
velocities = [[0, -1, 0]]
motion = "inertial"
start = 0
mass = 1
gravity = [0, -9, 0]
drag = 1
bounce = 0.5
friction = 0.2
law = [1, 0, 0]
max_speed = 100
max_acceleration = 100
attraction = { matrix = [[1]], softening = 0.1 }
trail = { density = 1, temperature = 1, radius = 0.2 }
radius = 0.1
color = 1
opacity = 1

[[particles]]
name = "born"
shape.sphere.radius = 0.2
translate = [0.5, 0.5, 0.5]
motion = "inertial"
blend = "over"
rate = 3e5
count = 5
end = 1e-5
seed = 0
flavors = 1
lifetime = 1
velocity = [0, 1, 0]
spread = 1
substeps = 1
attraction = { matrix = [[1]], radius = 0.1, repulsion = 1 }
radius = 0.1
"#;

/// The numeric keys of an imported volume.
const IMPORTED: &str = r#"
camera.shutter = 0.5
render = { width = 4, height = 4, samples = 1 }
output.formats = ["png"]

[volume]
file = "cache/plume.####.vdb"
frame_offset = 0
velocity_scale = 1
scale = [1, 1, 1]
rotate = [0, 0, 0]
translate = [0, 0, 0]
"#;

const SCENES: [&str; 3] = [SIMULATED, SPARKS, IMPORTED];
const NEVER_ALLOWED: [&str; 4] = ["nan", "inf", "-inf", "1e30"];
const AWKWARD: [&str; 5] = ["0", "-1", "1e-30", "1e9", "-1e9"];
/// Thousands of times what a case needs, so that only a hang meets it.
const PATIENCE: Duration = Duration::from_secs(120);

fn numeric_keys(value: &Value, path: &str) -> Vec<String> {
    let below =
        |name: String, value| numeric_keys(value, format!("{path}.{name}").trim_start_matches('.'));
    match value {
        Value::Integer(_) | Value::Float(_) => vec![path.to_owned()],
        Value::Array(items) => {
            items.iter().zip(0..).flat_map(|(item, i)| below(format!("{i}"), item)).collect()
        }
        Value::Table(table) => {
            table.iter().flat_map(|(name, item)| below(name.clone(), item)).collect()
        }
        _ => Vec::new(),
    }
}

fn prepare(scene: &str) -> (Folder, Vec<String>) {
    let folder = Folder::with_plume();
    if scene == IMPORTED {
        folder.run("simulate plume.toml --cache cache --set animation.frames=1").succeeds();
    }
    folder.write("a.toml", scene);
    folder.write("sheet.obj", "v 0 0 0\nv 0.2 0 0\nv 0 0.2 0\nf 1 2 3\n");
    (folder, numeric_keys(&Value::Table(scene.parse().unwrap()), ""))
}

/// The run ends with finite measures, or with a message. Tells which.
fn survives(folder: &Folder, scene: &str, settings: &[String]) -> bool {
    let mut command = folder.command(&[
        "run",
        "a.toml",
        "--no-cache",
        "--force",
        "--json",
        "--quiet",
        "--threads=1",
    ]);
    command.args(settings.iter().map(|setting| format!("--set={setting}")));
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let started = Instant::now();
    while child.try_wait().unwrap().is_none() {
        if started.elapsed() > PATIENCE {
            child.kill().unwrap();
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    let outcome = Outcome::from(child.wait_with_output().unwrap());
    match outcome.status {
        Some(0) => {
            let solver = &outcome.json()["simulate"];
            assert_eq!(
                solver["smoke_m3"].is_number(),
                scene != IMPORTED,
                "{settings:?}: {outcome:?}"
            )
        }
        Some(1 | 2) => assert!(outcome.stderr.contains("error: "), "{settings:?}: {outcome:?}"),
        _ => panic!("{settings:?} hung or crashed: {outcome:?}"),
    }
    outcome.status == Some(0)
}

#[test]
fn no_number_may_be_huge_or_not_finite() {
    for scene in SCENES {
        let (folder, keys) = prepare(scene);
        assert!(keys.len() > if scene == SIMULATED { 100 } else { 10 });
        for key in keys {
            for value in NEVER_ALLOWED {
                folder
                    .run(&format!("check a.toml --set {key}={value}"))
                    .exits(2)
                    .says("must be")
                    .says("--> --set");
            }
        }
    }
}

#[test]
fn awkward_numbers_give_a_sound_result_or_a_message() {
    let manners = ["render.integrator=path", "render.max_bounces=3", "solver.steps_per_frame=auto"];
    let mut random = Pcg32::seed_from_u64(9);
    for scene in SCENES {
        let (folder, keys) = prepare(scene);
        let manners = if scene == IMPORTED { &manners[..2] } else { &manners };
        let mut sound = 0;
        for key in keys.iter().flat_map(|key| [key; 2]) {
            let settings = [
                manners[random.random_range(0..manners.len())].to_owned(),
                format!("{key}={}", AWKWARD[random.random_range(0..AWKWARD.len())]),
            ];
            sound += usize::from(survives(&folder, scene, &settings));
        }
        assert!(sound > keys.len() / 2, "only {sound} cases got as far as a picture");
    }
}

#[test]
fn odd_but_legal_scenes_render() {
    let (folder, _) = prepare(SIMULATED);
    for setting in
        ["camera.position=[0.5, 3, 0]", "domain.max.2=0.01", "domain.resolution=1", "emitter=[]"]
    {
        assert!(survives(&folder, SIMULATED, &[setting.to_owned()]), "{setting}");
    }
}

//! The cache of particles, their trails, and what is refused.

use std::process::Command;

use super::{folder_with, vertices};
use crate::support::{Outcome, outside};

const EMBERS: &str = "
    animation.frames = 6
    domain = { min = [0, 0, 0], max = [1, 1, 1], resolution = 12 }
    render = { width = 24, height = 24, samples = 1 }
    output.formats = ['exr']
    ground.height = 0
    force.turbulence = [{ strength = 3 }]
    [[particles]]
    name = 'embers'
    shape.sphere = { center = [0.5, 0.2, 0.5], radius = 0.1 }
    rate = 7001
    lifetime = '0.1 + 0.1 * hash($id)'
    motion = 'inertial'
    spread = 2
    drag = 3
    attraction = { matrix = [[1]], radius = 0.05 }
    trail = { density = 0.5, temperature = 1 }
    [[particles]]
    name = 'dust'
    shape.box = { center = [0.5, 0.5, 0.5], size = 0.8 }
    count = 600
    blend = 'over'
    radius = 0.02
";

#[test]
fn particles_resume_bit_for_bit_on_any_number_of_threads() {
    let folder = folder_with(EMBERS);
    folder.run("run s.toml --out a --cache ca --threads 1").succeeds();
    folder.run("simulate s.toml --cache cb --threads 3 --set animation.frames=3").succeeds();
    folder.run("simulate s.toml --cache cb --threads 3").succeeds().says("resuming");
    folder.run("render s.toml --out b --cache cb --threads 3").succeeds();
    assert!(vertices(&folder.read("ca/s.embers.0006.ply")).len() > 500);
    folder.assert_same_files("ca", "cb");
    folder.assert_same_files("a", "b");
}

#[test]
fn blender_imports_each_particle_with_its_attributes() {
    let Some(python) = outside("PLUMETRACE_PYTHON") else { return };
    let folder = folder_with(EMBERS);
    folder.run("simulate s.toml --cache c").succeeds();
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/outside/list_particles.py");
    let files = ["c/s.embers.0006.ply", "imported.json"];
    let output =
        Command::new(python).arg(script).args(files.map(|name| folder.path(name))).output();
    Outcome::from(output.unwrap()).succeeds();
    let imported: Vec<[f32; 6]> = serde_json::from_slice(&folder.read(files[1])).unwrap();
    let written: Vec<_> = (vertices(&folder.read(files[0])).iter())
        .map(|one| (one.position.to_array(), one))
        .map(|([x, y, z], one)| [x, y, z, one.velocity.y, one.age, one.id as f32])
        .collect();
    assert!(written.len() > 500 && imported == written);
}

#[test]
fn only_what_moves_particles_makes_them_stale_and_a_lost_file_is_named() {
    let folder = folder_with(EMBERS);
    folder.run("simulate s.toml --cache c").succeeds();
    let render = "render s.toml --cache c --out o";
    folder.run(&format!("{render} --set particles.dust.radius=0.1")).succeeds();
    folder.run(&format!("{render} --set ground.height=0.1")).exits(1).says("stale");
    let whole = folder.read("c/s.dust.0002.ply");
    std::fs::remove_file(folder.path("c/s.dust.0002.ply")).unwrap();
    folder.run(render).exits(1).says("s.dust.0002.ply is missing");
    folder.run("simulate s.toml --cache c").succeeds();
    assert!(folder.read("c/s.dust.0002.ply") == whole);
}

#[test]
fn a_trail_lies_along_the_whole_path() {
    let folder = folder_with(
        "animation.frames = 1
        domain = { min = [0, 0, 0], max = [1, 1, 1], resolution = 20 }
        [[particles]]
        name = 'p'
        motion = 'inertial'
        gravity = 0
        points = [[0.2, 0.3, 0.5]]
        velocity = [14.4, 0, 0]
        trail.radius = 0.15",
    );
    let report = &folder.json("simulate s.toml --no-cache")["simulate"];
    // A tube and two caps, with the profile 1 − d²/r².
    let exact = std::f64::consts::PI * 0.15 * 0.15 * (0.6 / 2.0 + 8.0 / 15.0 * 0.15);
    assert!((report["smoke_m3"].as_f64().unwrap() / exact - 1.0).abs() < 0.05, "{report}");
    assert!((report["centroid_m"][0].as_f64().unwrap() - 0.5).abs() < 0.01, "{report}");
}

#[test]
fn bad_particles_are_refused_with_the_cause() {
    let cases = [
        ("count = 4000000000", 2, "the limit is"),
        ("count = 60000\nattraction.matrix = [[1]]", 2, "over the limit of 50000"),
        ("count = 500000\nattraction = { matrix = [[1]], radius = 1 }", 1, "lie in a cube one"),
        ("count = 1\nattraction.matrix = [[1, 2]]", 2, "must be 1 by 1"),
        ("count = 1\nsprite = 'lost.png'", 2, "lost.png"),
        ("count = 1\nsprite = 'lost.##.png'", 2, "lost.##.png"),
        ("count = 1\ntrail.density = 1", 2, "needs a [domain]"),
        ("", 2, "needs `rate`, `count` or `points`"),
        ("count = 1\n[[force.wind]]\nvelocity = 0\napplies_to.spark = 1", 2, "unknown key `spark`"),
        ("count = 1\nlaw = 'log(0.1 - $age)'", 1, "particles `sparks`, in the step from 0.0833 s"),
    ];
    for (keys, status, words) in cases {
        let system = "[[particles]]\nname = 'sparks'\nmotion = 'inertial'\nshape.box.size = 1";
        let folder = folder_with(&format!("{system}\n{keys}"));
        folder.run("simulate s.toml --no-cache").exits(status).says(words);
    }
}

//! Editions. Each is only a table of the defaults in which it differs from the first.

use super::reader::{Defaults, Entry, Key, Node, Problem, Rule, Whole, WithDefault};
use super::tables::domain::has_emitter_alone;
use super::tables::fire;

/// An item of a list stands without its place, as in `emitter.noise`.
type KeyDefaults = &'static [(&'static str, &'static str)];

struct Edition {
    always: KeyDefaults,
    with_fire: KeyDefaults,
    /// In a table that gives fuel or flame.
    beside_fuel: KeyDefaults,
    /// In a scene with an emitter or an initial volume, and no `[volume]`.
    with_emitter_alone: KeyDefaults,
}

const EDITIONS: [Edition; 2] = [
    Edition { always: &[], with_fire: &[], beside_fuel: &[], with_emitter_alone: &[] },
    Edition {
        always: &[
            ("solver.advection", r#""reflection""#),
            ("solver.interpolation", r#""linear""#),
            ("solver.conserve", "true"),
            ("solver.vorticity", "0"),
            ("solver.disturbance", r#""auto""#),
            ("detail.scale", "3"),
            ("smoke.smoothing", r#""auto""#),
            ("render.max_bounces", "64"),
            ("output.view", r#""agx""#),
            ("ground.catches", r#""smoke""#),
            ("volume.placement", r#""auto""#),
        ],
        with_fire: &[
            ("solver.buoyancy", "4"),
            ("smoke.albedo", "0.15"),
            ("output.view", r#""filmic""#),
        ],
        beside_fuel: &[("emitter.density", "0"), ("emitter.noise", "1")],
        with_emitter_alone: &[("domain", "{}")],
    },
];

/// In every edition.
const WITH_FIRE: KeyDefaults = &[
    ("smoke.glow", "{}"),
    ("smoke.glow.grid", r#""flame""#),
    ("smoke.glow.range", r#""auto""#),
    ("smoke.glow.intensity", r#""auto""#),
    ("smoke.glow.color_grid", r#""temperature""#),
    ("smoke.glow.kelvin", "[1000, 2400]"),
    ("smoke.smoothing", r#""auto""#),
];

pub(super) fn rule() -> WithDefault<Whole<u32>> {
    Whole(1, EDITIONS.len() as u32).or("1")
}

/// Read before any other key, since it says what those that are left out stand for.
pub(super) fn read(root: &Entry) -> Result<Defaults, Problem> {
    let edition = &EDITIONS[Key::read(root, "edition", &rule())? as usize - 1];
    let with_fire = [edition.with_fire, WITH_FIRE].concat();
    let with_fire = if fire::is_present(root.node) { &with_fire[..] } else { &[] };
    let alone = if has_emitter_alone(root.node) { edition.with_emitter_alone } else { &[] };
    // The first that fits a key is taken.
    let anywhere =
        with_fire.iter().chain(alone).chain(edition.always).map(|&(key, value)| (key, value, None));
    let burns: fn(&Node) -> bool = fire::is_given_by;
    let beside_fuel = edition.beside_fuel.iter().map(|&(key, value)| (key, value, Some(burns)));
    // Light from just under the face of thick smoke shows its voxels more than any other.
    let glows: fn(&Node) -> bool = |smoke| smoke.get("glow").is_some();
    let beside_glow = ("smoke.smoothing", r#""auto""#, Some(glows));
    Ok(anywhere.chain(beside_fuel).chain([beside_glow]).collect())
}

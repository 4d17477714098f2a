//! Editions. Each is only a table of the defaults in which it differs from the first.

use super::reader::{Defaults, Entry, Key, Problem, Rule, Whole, WithDefault};

/// An item of a list stands without its place, as in `emitter.noise`.
const EDITIONS: [Defaults; 2] = [
    &[],
    &[
        ("solver.advection", r#""reflection""#),
        ("solver.interpolation", r#""linear""#),
        ("solver.conserve", "true"),
        ("solver.vorticity", "0"),
        ("solver.disturbance", r#""auto""#),
        ("detail.scale", "3"),
        ("smoke.smoothing", r#""auto""#),
        ("render.max_bounces", "64"),
        ("output.view", r#""agx""#),
        ("volume.placement", r#""auto""#),
    ],
];

pub(super) fn rule() -> WithDefault<Whole<u32>> {
    Whole(1, EDITIONS.len() as u32).or("1")
}

/// Read before any other key, since it says what those that are left out stand for.
pub(super) fn read(root: &Entry) -> Result<Defaults, Problem> {
    Ok(EDITIONS[Key::read(root, "edition", &rule())? as usize - 1])
}

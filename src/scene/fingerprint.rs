//! Which keys a simulation depends on, and which a picture does.

use std::collections::BTreeMap;

use super::tables::SIMULATION_TABLES;
use super::tables::facing::Thing;

/// Dotted keys that are not at their defaults, each with its value in one spelling.
/// A file stands as its hash, and a variable within each expression that reads it.
pub(crate) type Inputs = BTreeMap<String, String>;

pub(super) fn of_simulation(all: &Inputs) -> Inputs {
    let has_particles = all.contains_key("particles.0");
    select(all, &|parts| match parts {
        [
            "particles",
            _,
            "radius" | "color" | "opacity" | "blend" | "sprite" | "sprite_fps",
            ..,
        ] => false,
        ["particles", ..] | ["force", _, _, "applies_to", ..] => true,
        ["ground"] | ["ground", "height", ..] => has_particles,
        ["animation", "frames"] | [.., "name"] | ["collider", _, "visible" | "albedo", ..] => false,
        ["animation" | "domain" | "solver" | "detail" | "fire" | "initial" | "cache", ..] => true,
        ["emitter" | "force" | "collider", ..] => true,
        _ => false,
    })
}

/// A picture also depends on the smoke that it shows.
pub(super) fn of_look(all: &Inputs) -> Inputs {
    let followed = all.values().filter_map(|value| value.strip_prefix(Thing::RECORDED_AS));
    let followed = Vec::from_iter(followed.map(|key| Vec::from_iter(key.split('.'))));
    select(all, &|parts| match parts {
        _ if followed.iter().any(|thing| parts.starts_with(thing)) => true,
        ["animation", "frames"] | ["output", "formats"] | ["variables", ..] => false,
        ["collider" | "volume", _, "name"] | ["volume", "name"] => false,
        _ => !SIMULATION_TABLES.contains(&parts[0]),
    })
}

fn select(all: &Inputs, counts: &dyn Fn(&[&str]) -> bool) -> Inputs {
    all.iter()
        .filter(|(key, _)| counts(&key.split('.').collect::<Vec<_>>()))
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect()
}

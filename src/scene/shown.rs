//! Which grids a scene's pictures show, and whether they can be had.

use super::loaded::Loaded;
use super::reader::{Problem, list};
use crate::channel::Channel;
use crate::frame::GridSet;

pub(super) fn grids(scene: &Loaded) -> GridSet {
    let keys = &scene.keys;
    let glowing = keys.smoke.glow.iter().flat_map(|(glow, _)| glow.grids());
    GridSet {
        scalars: glowing.map(|(name, _)| name.clone()).collect(),
        velocity: reader_of_velocity(scene).is_some(),
    }
}

fn reader_of_velocity(Loaded { keys, .. }: &Loaded) -> Option<&'static str> {
    let readers = [
        ("`camera.shutter`", keys.camera.as_ref().is_some_and(|(camera, _)| camera.blurs())),
        ("`playback.time`", keys.playback.time.is_some()),
        ("the layer \"motion\"", keys.output.layers().motion),
    ];
    readers.into_iter().find_map(|(name, reads)| reads.then_some(name))
}

/// Refuses a simulation whose frames would lack a grid that its pictures show.
pub(super) fn review(scene: &Loaded) -> Result<(), Problem> {
    if scene.keys.domain.is_none() {
        return Ok(());
    }
    let lacks = |grid: &str, reader: &str| {
        let problem = format!("must include \"{grid}\", which {reader} reads");
        Err(scene.keys.cache.grids.1.problem(problem))
    };
    let fire = Channel::FIRE.into_iter().filter(|_| scene.has_fire);
    let own: Vec<_> = [Channel::Temperature].into_iter().chain(fire).map(Channel::name).collect();
    for (name, origin) in scene.keys.smoke.glow.iter().flat_map(|(glow, _)| glow.grids()) {
        let is_own = own.contains(&name.as_str());
        if !is_own && scene.volumes.is_empty() {
            let problem =
                origin.problem(format!("must be {} in a simulation", list(&own, '"', "or")));
            return Err(
                problem.note("fire has \"flame\"; other grids come from the files of a [volume]")
            );
        }
        if is_own && !scene.cache.grids.scalars.contains(name) {
            return lacks(name, "[smoke.glow]");
        }
    }
    match reader_of_velocity(scene) {
        Some(reader) if !scene.cache.grids.velocity => lacks("vel", reader),
        _ => Ok(()),
    }
}

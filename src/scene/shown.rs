//! Which grids a scene's pictures show, and whether they can be had.

use super::load::Loaded;
use super::reader::Problem;
use crate::channel::Channel;
use crate::frame::GridSet;

/// The only grid of a simulation that can glow.
const TEMPERATURE: &str = Channel::Temperature.name();

pub(super) fn grids(scene: &Loaded) -> GridSet {
    let keys = &scene.keys;
    GridSet {
        scalars: keys.smoke.glow.iter().map(|(glow, _)| glow.grid.0.clone()).collect(),
        velocity: keys.camera.as_ref().is_some_and(|(camera, _)| camera.blurs()),
    }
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
    if let Some((glow, _)) = &scene.keys.smoke.glow {
        if glow.grid.0 != TEMPERATURE && scene.volumes.is_empty() {
            let problem = glow.grid.1.problem("must be \"temperature\" in a simulation");
            return Err(problem.note("other grids come from the files of a [volume]"));
        }
        if glow.grid.0 == TEMPERATURE && !scene.cache.grids.scalars.contains(TEMPERATURE) {
            return lacks(TEMPERATURE, "[smoke.glow]");
        }
    }
    if grids(scene).velocity && !scene.cache.grids.velocity {
        return lacks("vel", "`camera.shutter`");
    }
    Ok(())
}

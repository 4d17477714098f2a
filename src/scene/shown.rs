//! Which grids a scene's pictures show, and whether they can be had.

use super::load::Loaded;
use super::reader::Problem;
use crate::format::vdb::Selection;

/// The only grid of a simulation that can glow.
const TEMPERATURE: &str = "temperature";

/// What pictures need besides density and colour.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct ShownGrids {
    /// The name of the grid that glows. It takes the place of a frame's temperature.
    pub glow: Option<String>,
    pub velocity: bool,
}

impl ShownGrids {
    pub(super) fn of(scene: &Loaded) -> Self {
        let keys = &scene.keys;
        Self {
            glow: keys.smoke.glow.as_ref().map(|(glow, _)| glow.grid.0.clone()),
            velocity: keys.camera.as_ref().is_some_and(|(camera, _)| camera.blurs()),
        }
    }

    /// What either needs.
    pub(crate) fn or(self, other: Self) -> Self {
        Self { glow: self.glow.or(other.glow), velocity: self.velocity || other.velocity }
    }

    pub(crate) fn selection(&self) -> Selection<'_> {
        Selection {
            temperature: self.glow.is_some(),
            temperature_name: self.glow.as_deref().filter(|&name| name != TEMPERATURE),
            velocity: self.velocity,
            color: true,
            ..Selection::default()
        }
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
        if glow.grid.0 != TEMPERATURE {
            let problem = glow.grid.1.problem("must be \"temperature\" in a simulation");
            return Err(problem.note("other grids come from the files of a [volume]"));
        }
        if !scene.cache.temperature {
            return lacks(TEMPERATURE, "[smoke.glow]");
        }
    }
    if ShownGrids::of(scene).velocity && !scene.cache.velocity {
        return lacks("vel", "`camera.shutter`");
    }
    Ok(())
}

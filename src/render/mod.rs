//! From a frame's grids and a look to a picture.

mod camera;
mod stage;

pub(crate) use stage::{Stage, Survey};

use crate::format::image::Image;
use crate::frame::Frame;
use crate::scene::look::Look;

/// A picture, and what was learned in making it.
#[derive(Clone, Debug)]
pub(crate) struct Rendered {
    pub image: Image,
    /// Whole sentences that do not name the frame, so that a sequence can show each once.
    pub warnings: Vec<String>,
    pub light_seconds: f64,
    pub trace_seconds: f64,
    /// Camera rays, over the whole picture.
    pub samples: u64,
    /// The frame holds smoke, in view or not.
    pub has_smoke: bool,
    /// The camera sees smoke that some light reaches.
    pub has_lit_smoke: bool,
}

/// Why a frame cannot be rendered.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(crate) enum RenderError {
    #[error("the volume's transform is flat or not finite, so its voxels have no size")]
    FlatTransform,
}

/// The look, with the camera, lights and extinction that the stage suggests where it names none.
pub(crate) fn complete(look: &Look, stage: &Stage) -> Look {
    let mut complete = look.clone();
    complete.camera = Some(stage.camera(look));
    complete.lights = stage.lights(look);
    complete.smoke.extinction = Some(stage.extinction(look));
    complete
}

/// The memory that a picture takes while it is rendered, apart from the smoke and its light.
pub(crate) fn bytes_needed(look: &Look) -> u64 {
    let layers = if look.layers.lights { look.lights.len().max(2) as u64 } else { 0 };
    let floats = 4 + u64::from(look.layers.depth) + 3 * layers;
    (u64::from(look.settings.width) * u64::from(look.settings.height)).saturating_mul(4 * floats)
}

/// Renders one frame. The bits do not depend on the number of threads.
pub(crate) fn render(_frame: &Frame, _look: &Look, _stage: &Stage) -> Result<Rendered, RenderError> {
    todo!("the integrators follow")
}

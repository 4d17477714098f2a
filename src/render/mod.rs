//! From a frame's grids and a look to a picture.

mod blur;
mod camera;
mod deep;
mod depth;
mod direct;
mod error;
mod exposure;
mod film;
mod glow;
mod lanes;
mod layers;
mod light;
mod march;
mod motion;
mod particles;
mod path;
mod phase;
mod plain;
mod quality;
mod random;
mod shadow;
mod sightings;
mod smoothing;
mod stage;
mod surface;
#[cfg(test)]
pub(crate) mod tests;
mod tracking;
mod volume;
mod world;

use std::sync::Arc;
use std::time::Instant;

pub(crate) use self::error::RenderError;
use self::exposure::Exposure;
use self::march::CacheLayout;
use self::sightings::Sightings;
pub(crate) use self::stage::{GlowScales, Stage, Survey};
use self::volume::Census;
use self::world::{Medium, World};
use crate::cancellation::Cancellation;
use crate::compose;
use crate::format::Image;
use crate::frame::Frame;
use crate::grid::sparse::SparseGrid;
use crate::scene::look::{Integrator, Look};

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

/// The look, with the camera, lights, extinction and glow that the stage suggests where it names none.
pub(crate) fn complete(look: &Look, stage: &Stage) -> Look {
    let mut complete = look.clone();
    complete.camera = Some(stage.camera(look));
    complete.lights = stage.lights(look);
    complete.smoke.extinction = Some(stage.extinction(look));
    if let Some(glow) = &mut complete.smoke.glow {
        let (range, color_range, intensity) = stage.glow(glow);
        (glow.range, glow.color_range, glow.intensity) =
            (Some(range), Some(color_range), Some(intensity));
    }
    complete
}

/// The memory that a picture takes while it is rendered, apart from the smoke and its light.
pub(crate) fn bytes_needed(look: &Look) -> u64 {
    let (glow, wanted) = (u64::from(look.smoke.glow.is_some()), look.layers);
    let lights = if wanted.lights { look.lights.len().max(2) as u64 + glow } else { 0 };
    let particles = if look.particles.is_empty() { 0 } else { 16 };
    let surfaces = if look.ground.is_some() || !look.solids.is_empty() { 10 } else { 0 };
    // Floats for each pixel. A deep one has about seven samples where there is smoke.
    let layers = [
        (wanted.depth, 5),
        (wanted.shadow, 24),
        (wanted.motion, 4),
        (wanted.six_way, 50),
        (wanted.deep, 50),
    ];
    let layers: u64 =
        layers.into_iter().map(|(is_wanted, floats)| u64::from(is_wanted) * floats).sum();
    let floats = 4 + surfaces + particles + 4 * glow + layers + 11 * lights;
    (u64::from(look.settings.width) * u64::from(look.settings.height)).saturating_mul(4 * floats)
}

/// About the memory that the smoke and its light take for each voxel of a frame's bricks.
pub(crate) fn bytes_per_voxel(look: &Look) -> u32 {
    let is_blurred = look.shutter != 0.0 || !look.exposure.is_empty();
    let lightings = 6 * u32::from(look.layers.six_way)
        + u32::from(look.layers.lights) * look.lights.len().max(2) as u32;
    32 + 24 * u32::from(look.smoke.glow.is_some())
        + 16 * u32::from(is_blurred)
        + 6 * lightings.min(8)
}

/// Renders a simulated frame, if there is one, together with the frames of any volumes.
pub(crate) fn render_all(
    (simulated, volumes): (Option<&Frame>, &[Arc<Frame>]),
    look: &Look,
    stage: &Stage,
    cancellation: &Cancellation,
) -> Result<Rendered, RenderError> {
    let started = Instant::now();
    let nothing = SparseGrid::new(glam::DAffine3::IDENTITY, Vec::new(), Vec::new());
    let mut look = look.clone();
    let frame = match (simulated, volumes) {
        (Some(frame), []) => return render(frame, &look, stage, cancellation),
        (None, [frame]) => return render(frame, &look, stage, cancellation),
        (None, []) => Frame::of(nothing),
        _ => {
            let fade = look.smoke.edge_fade.take();
            let faded =
                simulated.zip(fade).map(|(it, fade)| compose::faded(it, &fade)).transpose()?;
            let frames =
                faded.as_ref().or(simulated).into_iter().chain(volumes.iter().map(|it| &**it));
            compose::merged(&frames.collect::<Vec<_>>())?
        }
    };
    let seconds = started.elapsed().as_secs_f64();
    let rendered = render(&frame, &look, stage, cancellation)?;
    Ok(Rendered { light_seconds: rendered.light_seconds + seconds, ..rendered })
}

/// Renders one frame. The bits do not depend on the number of threads.
fn render(
    frame: &Frame,
    look: &Look,
    stage: &Stage,
    cancellation: &Cancellation,
) -> Result<Rendered, RenderError> {
    let started = Instant::now();
    let (census, medium) = rayon::join(
        || Census::of(&frame.density),
        || Medium::new(frame, look, stage, cancellation),
    );
    let medium = medium?;
    let world = World::new(&medium, look, stage, cancellation);
    let is_tuned = look.settings.integrator == Integrator::Raymarch && look.settings.light_cache;
    let (layout, mut exposure) = (is_tuned.then(|| CacheLayout::new(&world)), Exposure::default());
    let faults = "some voxels are negative, infinite or not a number, and were taken as empty";
    let warnings = [
        census.has_faults.then(|| faults.to_owned()),
        medium.warning.clone(),
        layout.as_ref().and_then(CacheLayout::warning),
    ];
    let image = layers::image(&world, layout.as_ref(), (frame, look, stage), &mut exposure)?;
    if cancellation.is_cancelled() {
        return Err(RenderError::Cancelled);
    }
    if let Some(fault) = world.surfaces.fault() {
        return Err(fault.into());
    }
    Ok(Rendered {
        samples: (image.pixels.len() as u64).saturating_mul(look.settings.samples.into()),
        image,
        warnings: warnings.into_iter().flatten().collect(),
        light_seconds: started.elapsed().as_secs_f64() - exposure.trace_seconds,
        trace_seconds: exposure.trace_seconds,
        has_smoke: census.has_smoke,
        has_lit_smoke: exposure.seen.lit_smoke.into_inner(),
    })
}

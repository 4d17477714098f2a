//! From a frame's grids and a look to a picture.

mod camera;
mod depth;
mod film;
mod glow;
mod lanes;
mod light;
mod march;
mod particles;
mod path;
mod phase;
mod plain;
mod quality;
mod random;
mod smoothing;
mod stage;
mod surface;
#[cfg(test)]
pub(crate) mod tests;
mod tracking;
mod volume;
mod world;

use std::iter;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use glam::{DVec4, Vec3A, Vec4};

use self::film::Tile;
use self::march::{Layout, Marcher};
pub(crate) use self::stage::{GlowScales, Stage, Survey};
use self::volume::Census;
use self::world::{Medium, World};
use crate::cancellation::Cancellation;
use crate::compose::{self, ComposeError};
use crate::expr::NonFinite;
use crate::format::{Image, Layer};
use crate::frame::Frame;
use crate::grid::sparse::{HugeTiles, SparseGrid};
use crate::scene::look::{Glow, Integrator, Look};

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
    #[error(transparent)]
    Tiles(#[from] HugeTiles),
    #[error(transparent)]
    Compose(#[from] ComposeError),
    #[error("the volume's smoke spans {voxels} voxels, and the renderer takes at most {most}")]
    TooWide { voxels: i64, most: i64 },
    #[error(transparent)]
    Expression(#[from] NonFinite),
    #[error("it was cancelled")]
    Cancelled,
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
    let glow = u64::from(look.smoke.glow.is_some());
    let layers = if look.layers.lights { look.lights.len().max(2) as u64 + glow } else { 0 };
    let particles = if look.particles.is_empty() { 0 } else { 12 };
    let surfaces = if look.ground.is_some() || !look.solids.is_empty() { 10 } else { 0 };
    let floats =
        4 + surfaces + particles + 4 * glow + 5 * u64::from(look.layers.depth) + 11 * layers;
    (u64::from(look.settings.width) * u64::from(look.settings.height)).saturating_mul(4 * floats)
}

/// About the memory that the smoke and its light take for each voxel of a frame's bricks.
pub(crate) fn bytes_per_voxel(look: &Look) -> u32 {
    32 + 24 * u32::from(look.smoke.glow.is_some()) + 16 * u32::from(look.shutter > 0.0)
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
    let mut exposure = Exposure::default();
    if census.has_faults {
        let warning = "some voxels are negative, infinite or not a number, and were taken as empty";
        exposure.warnings.push(warning.to_owned());
    }

    exposure.warnings.extend(medium.warning.clone());

    let lights = stage.lights(look).into_iter().map(|light| light.name);
    let names: Vec<_> =
        lights.chain(look.smoke.glow.as_ref().map(|_| Glow::LAYER.to_owned())).collect();
    let mut planes = exposure.planes(&world, if look.layers.lights { names.len() } else { 0 });
    exposure.add_seen_glow(&world, &mut planes);
    let mut planes = planes.into_iter();
    let pixels = planes.next().expect("the first plane is the picture");
    let mut image = Image::new(look.settings.width as usize, look.settings.height as usize, pixels);
    for (name, plane) in names.into_iter().zip(planes) {
        let pixels = plane.iter().map(|&[red, green, blue, _]| [red, green, blue]).collect();
        image.layers.push(Layer { name, pixels });
    }
    if look.layers.depth {
        image.depth = Some(exposure.timed(|_| depth::measure(&world, &image.pixels)));
    }
    exposure.timed(|_| particles::draw(&world, frame, look, &mut image))?;
    if cancellation.is_cancelled() {
        return Err(RenderError::Cancelled);
    }
    if let Some(fault) = world.surfaces.fault() {
        return Err(fault.into());
    }
    Ok(Rendered {
        samples: (image.pixels.len() as u64).saturating_mul(look.settings.samples.into()),
        image,
        warnings: exposure.warnings,
        light_seconds: started.elapsed().as_secs_f64() - exposure.trace_seconds,
        trace_seconds: exposure.trace_seconds,
        has_smoke: census.has_smoke,
        has_lit_smoke: exposure.seen.lit_smoke.into_inner(),
    })
}

/// What is learned while a frame's planes are exposed.
#[derive(Default)]
struct Exposure {
    warnings: Vec<String>,
    trace_seconds: f64,
    seen: Sightings,
}

/// Red, green, blue and alpha, row after row.
type Plane = Vec<[f32; 4]>;

impl Exposure {
    /// The picture, and then a plane for each of the first `layers` lights.
    fn planes(&mut self, world: &World, layers: usize) -> Vec<Plane> {
        let worlds =
            iter::once(world.clone()).chain((0..layers).map(|light| world.lit_only_by(light)));
        match world.settings.integrator {
            Integrator::Density => {
                vec![self.expose(world, 1, &|seen, tile, sums| {
                    march::shade_unlit(world, seen, tile, sums)
                })]
            }
            Integrator::Raymarch if world.settings.light_cache => {
                let layout = Layout::new(world);
                self.warnings.extend(layout.warning());
                let marched = |world| {
                    let marcher = Marcher::new(&world, &layout);
                    let means = self.expose(&world, marcher.planes(), &|seen, tile, sums| {
                        marcher.shade(seen, tile, sums)
                    });
                    self.timed(|_| marcher.resolve(means))
                };
                let mut planes: Vec<_> = worlds.map(marched).collect();
                share_out(&mut planes);
                planes
            }
            Integrator::Raymarch => worlds
                .map(|world| {
                    self.expose(&world, 1, &|seen, tile, sums| {
                        plain::shade(&world, seen, tile, sums)
                    })
                })
                .collect(),
            Integrator::Path => {
                let planes = 1 + layers;
                let all = self.expose(world, planes, &|seen, tile, sums| {
                    path::shade(world, seen, tile, sums, planes)
                });
                let plane = |first| all[first..].iter().step_by(planes).copied().collect();
                if layers == 0 { vec![all] } else { (0..planes).map(plane).collect() }
            }
        }
    }

    /// To the picture, and to the last layer if there are any. The tuned marcher has seen it already.
    fn add_seen_glow(&mut self, world: &World, planes: &mut [Plane]) {
        let is_left_out = match world.settings.integrator {
            Integrator::Density => false,
            Integrator::Raymarch => !world.settings.light_cache,
            Integrator::Path => true,
        };
        let Some(glow) = world.glow.filter(|_| is_left_out) else { return };
        let gains = self
            .expose(world, 1, &|seen, tile, sums| glow::seen::shade(world, glow, seen, tile, sums));
        let (picture, layers) = planes.split_at_mut(1);
        for plane in picture.iter_mut().chain(layers.last_mut()) {
            for (pixel, &gain) in plane.iter_mut().zip(&gains) {
                *pixel = (Vec4::from(*pixel) + Vec4::from(gain)).min(Vec4::MAX).into();
            }
        }
    }

    fn expose(
        &mut self,
        world: &World,
        planes: usize,
        shade: &(dyn Fn(&Sightings, Tile, &mut [DVec4]) + Sync),
    ) -> Plane {
        self.timed(|seen| film::expose(world, planes, &|tile, sums| shade(seen, tile, sums)))
    }

    fn timed<T>(&mut self, trace: impl FnOnce(&Sightings) -> T) -> T {
        let started = Instant::now();
        let traced = trace(&self.seen);
        self.trace_seconds += started.elapsed().as_secs_f64();
        traced
    }
}

/// Scales the planes after the first so that they sum to it. The marcher clamps its light at zero,
/// which would leave them a little too bright at the edges of deep shadows.
fn share_out(planes: &mut [Plane]) {
    let Some((picture, layers @ [_, ..])) = planes.split_first_mut() else { return };
    for (offset, &pixel) in picture.iter().enumerate() {
        let sum: Vec4 = layers.iter().map(|layer| Vec4::from(layer[offset])).sum();
        for layer in &mut *layers {
            let share = Vec4::from(layer[offset]) / sum.max(Vec4::splat(f32::MIN_POSITIVE));
            layer[offset] = (share * Vec4::from(pixel)).into();
        }
    }
}

/// What any camera ray has come across.
#[derive(Default)]
struct Sightings {
    lit_smoke: AtomicBool,
}

impl Sightings {
    #[inline]
    fn note_smoke(&self, radiance: Vec3A) {
        // Reading first keeps threads from fighting over the flag.
        if !self.lit_smoke.load(Ordering::Relaxed) && radiance != Vec3A::ZERO {
            self.lit_smoke.store(true, Ordering::Relaxed);
        }
    }
}

//! What a job will take on this machine, told from a rehearsal and one small picture.

use super::survey::rehearse;
use super::{Failure, Job, Needs, read_volumes, stage_of};
use crate::render;
use crate::scene::look::{Integrator, RenderSettings};
use crate::solver::Rehearsal;

/// What a voxel of detail costs in a step, for each second that a cell does.
const VOXEL_COST: f64 = 0.5;
/// The trial picture has about this many pixels, and a path tracer's this many samples.
const TRIAL_PIXELS: f64 = 10_000.0;
const TRIAL_PATHS: u32 = 4;
/// The light's work grows as this power of the pixels.
const LIGHT_GROWTH: f64 = 0.28;
/// A ray's and the light's grow as this power of the voxels along the smoke.
const VOXEL_GROWTH: f64 = 0.3;

pub(crate) struct Forecast {
    pub needs: Needs,
    /// The most that the solver will have at once.
    pub cells: f64,
    pub simulate_seconds: f64,
    pub render_seconds: f64,
}

impl Forecast {
    /// With nothing in the cache. `frames` are the [`Job::source_frames`].
    pub fn of(job: &Job, frames: &[i32], needs: Needs) -> Result<Self, Failure> {
        let (scene, cancellation) = (&job.scene, &job.cancellation);
        let rehearsal = scene.domain().map(|domain| rehearse(scene, domain, cancellation));
        let rehearsal = rehearsal.transpose()?.unwrap_or_default();
        let Rehearsal { cells, voxels, cell_seconds, other_seconds, .. } = rehearsal;
        let last = frames[frames.len() - 1].abs_diff(scene.animation().first_frame);
        let played = (f64::from(last) + 1.0) / f64::from(scene.animation().frames);
        Ok(Self {
            needs: needs.rehearsed(job, &rehearsal),
            cells: cells.most,
            simulate_seconds: played
                * ((cells.steps + voxels.steps * VOXEL_COST) * cell_seconds + other_seconds),
            render_seconds: picture_seconds(job, frames, &rehearsal)? * job.frames.len() as f64,
        })
    }
}

fn picture_seconds(job: &Job, frames: &[i32], rehearsal: &Rehearsal) -> Result<f64, Failure> {
    let (scene, cancellation) = (&job.scene, &job.cancellation);
    // For a volume this reads its files, and so finds a wrong grid name.
    let stage = stage_of(scene, cancellation)?;
    let (number, smoke) = match &rehearsal.frame {
        Some((number, smoke)) => (*number, Some(smoke)),
        None => (frames[frames.len() * 3 / 5], None),
    };
    let mut look = scene.picture_of_frame(number)?;
    let whole = look.settings;
    let pixels = |width: u32, height: u32| f64::from(width) * f64::from(height);
    let shrink = (TRIAL_PIXELS / pixels(whole.width, whole.height)).sqrt().min(1.0);
    let [width, height] =
        [whole.width, whole.height].map(|side| (f64::from(side) * shrink).ceil() as u32);
    let most = if whole.integrator == Integrator::Path { TRIAL_PATHS } else { 16 };
    look.settings = RenderSettings { width, height, samples: whole.samples.min(most), ..whole };

    // A frame that cannot be read or drawn is left for the run to report.
    let volumes = read_volumes(scene, number).unwrap_or_default();
    let rendered = render::render_all((smoke, &volumes), &look, &stage, cancellation);
    Failure::if_cancelled(cancellation)?;
    let Ok(rendered) = rendered else { return Ok(0.0) };
    let finer = smoke.zip(scene.domain()).map_or(1.0, |(smoke, domain)| {
        let scale = scene.detail().map_or(1, |detail| detail.scale);
        smoke.density.index_to_world().x_axis.length() / f64::from(domain.cell_size)
            * f64::from(scale)
    });
    let more = pixels(whole.width, whole.height) / pixels(width, height);
    let rays = more * f64::from(whole.samples) / f64::from(look.settings.samples);
    Ok((rendered.light_seconds * more.powf(LIGHT_GROWTH) + rendered.trace_seconds * rays)
        * finer.powf(VOXEL_GROWTH))
}

//! Makes a live view's pictures: first a draft of each, and then the one that `run` would write.

use std::sync::Arc;

use super::guides;
use super::state::{Pass, Rendition, Shared, Task};
use crate::cache::Fingerprint;
use crate::compose;
use crate::format::png;
use crate::frame::Frame;
use crate::pipeline::{self, Failure, Observer, PlateReader};
use crate::render::{self, Stage};
use crate::scene::look::{Integrator, Layers, Look, RenderSettings};

/// A draft has a third of the pixels along each side, and no more than this.
const LONGEST_DRAFT_SIDE: u32 = 400;
/// About as many voxels as a draft has pixels to show them with.
const DRAFT_BRICKS: usize = 500;

/// The simulated smoke, if there is any, and that of each volume.
type Smoke = (Option<Arc<Frame>>, Vec<Arc<Frame>>);

/// What is kept from one task to the next, so that a change of look reads no smoke.
#[derive(Default)]
struct Kept {
    stage: Option<(Fingerprint, Stage)>,
    /// Of the frame that is looked at: for its draft, and for its final.
    smoke: Option<((Fingerprint, i32), [Smoke; 2])>,
    /// With the fingerprint of the scene's files.
    plates: Option<(Fingerprint, PlateReader)>,
}

/// Until the view closes.
pub(super) fn serve(shared: &Shared) {
    let mut kept = Kept::default();
    while let Some(task) = shared.next_task() {
        let outcome = kept.carry_out(&task, shared);
        shared.update(|state| state.finish(&task, outcome, kept.smoke.as_ref().map(|it| it.0)));
    }
}

impl Kept {
    fn carry_out(
        &mut self,
        task: &Task,
        mut shared: &Shared,
    ) -> Result<Option<Rendition>, Failure> {
        let (version, job) = (&task.version, &task.version.job);
        let stage = match self.stage {
            Some((inputs, stage)) if inputs == version.of_stage => stage,
            _ => {
                self.stage
                    .insert((version.of_stage, pipeline::stage_of(&job.scene, &task.cancellation)?))
                    .1
            }
        };
        let (simulated, volumes) = self.smoke(task, shared)?;
        if task.pass == Pass::Hold {
            return Ok(None);
        }
        if let Some(smoke) = &simulated {
            version.needs.require_memory_to_render(task.frame, smoke)?;
        }
        let mut look = job.scene.picture(task.frame)?;
        task.viewpoint.iter().for_each(|viewpoint| viewpoint.apply(&mut look));
        look.layers = Layers { shadow: look.layers.shadow, ..Layers::default() };
        let guides =
            guides::of(&job.scene, task.frame, &render::complete(&look, &stage))?.to_string();
        if task.pass == Pass::Draft {
            look = draft(look);
        }
        let rendered =
            render::render_all((simulated.as_deref(), &volumes), &look, &stage, &task.cancellation)
                .map_err(|cause| Failure::cannot_render(task.frame, cause))?;
        rendered.warnings.iter().for_each(|warning| shared.warn(warning));
        self.plates.take_if(|(files, _)| *files != version.of_files);
        let (_, plates) = self.plates.get_or_insert((version.of_files, PlateReader::default()));
        let picture = pipeline::show(&job.shots[0], task.frame, &rendered.image, plates)?;
        let png = png::encode_picture(&picture, job.scene.output().viewing.transparent, "")?;
        Ok(Some(Rendition { png, guides }))
    }

    fn smoke(&mut self, task: &Task, mut shared: &Shared) -> Result<Smoke, Failure> {
        let (key, nth) =
            ((task.version.of_smoke, task.frame), usize::from(task.pass == Pass::Final));
        if let Some((_, both)) = self.smoke.as_ref().filter(|(held, _)| *held == key) {
            return Ok(both[nth].clone());
        }
        self.smoke.take_if(|_| task.is_shown);
        let fetched = pipeline::fetch(&task.version.job, task.frame, &mut shared)?;
        let coarse = |frame: &Arc<Frame>| Arc::new(compose::coarsened(frame, DRAFT_BRICKS));
        let for_draft =
            (fetched.smoke.as_ref().map(coarse), fetched.volumes.iter().map(coarse).collect());
        let both = [for_draft, (fetched.smoke, fetched.volumes)];
        let smoke = both[nth].clone();
        if task.is_shown {
            self.smoke = Some((key, both));
        }
        Ok(smoke)
    }
}

/// Small, with one ray for each pixel, and with no blur of any kind.
fn draft(mut look: Look) -> Look {
    let whole = look.settings;
    let divisor = whole.width.max(whole.height).div_ceil(LONGEST_DRAFT_SIDE).max(3);
    look.settings = RenderSettings {
        integrator: if whole.integrator == Integrator::Path {
            Integrator::Raymarch
        } else {
            whole.integrator
        },
        width: whole.width.div_ceil(divisor),
        height: whole.height.div_ceil(divisor),
        samples: 1,
        step: None,
        light_samples: None,
        light_cache: true,
        is_draft: true,
        ..whole
    };
    (look.shutter, look.lens.aperture, look.smoke.smoothing) = (0.0, 0.0, Some(0.0));
    look.exposure.clear();
    look
}

//! Keeps the pictures of a job's shots up to date, frame by frame.

use std::sync::Arc;
use std::time::Instant;

use super::background::Background;
use super::fetched::Fetched;
use super::journal::{FrameDone, Journal, Written};
use super::plate::{LazyPlate, PlateFile, PlateReader};
use super::report::RenderReport;
use super::stills::{FrameInputs, ShotInputs, Still};
use super::{Failure, Job, Shot, movie, stage_of};
use crate::cache::Fingerprint;
use crate::render::{self, Rendered, Stage, Survey};
use crate::scene::Format;
use crate::scene::look::Look;

pub(super) struct Pictures<'a> {
    job: &'a Job,
    shots: Vec<ShotState<'a>>,
    /// Frames whose smoke cannot be seen.
    unlit: Vec<i32>,
    plates: PlateReader,
    writer: Background,
    report: RenderReport,
}

/// A shot, with what is held over all of its frames.
struct ShotState<'a> {
    shot: &'a Shot,
    /// In pixels.
    size: [u32; 2],
    stage: Stage,
    inputs: ShotInputs,
    /// Of each frame so far, for the movies.
    frames: Vec<FrameInputs>,
}

/// The work that one frame needs: for each shot, a task or nothing.
pub(super) struct Plan {
    number: i32,
    tasks: Vec<Option<Task>>,
    /// All of each shot's files, current or not.
    files: Vec<Vec<Still>>,
}

struct Task {
    look: Look,
    stage: Stage,
    /// The files that are not current.
    stills: Vec<Still>,
    plate: Option<Arc<LazyPlate>>,
}

impl Plan {
    pub fn needs_smoke(&self) -> bool {
        self.tasks.iter().any(Option::is_some)
    }

    pub fn render(&self, job: &Job, fetched: &Fetched) -> Result<Vec<Option<Rendered>>, Failure> {
        let render = |task: &Task| {
            let smoke = (fetched.smoke.as_deref(), &fetched.volumes[..]);
            let rendered = render::render_all(smoke, &task.look, &task.stage, &job.cancellation);
            Failure::if_cancelled(&job.cancellation)?;
            rendered.map_err(|cause| Failure::cannot_render(self.number, cause))
        };
        self.tasks.iter().map(|task| task.as_ref().map(render).transpose()).collect()
    }
}

impl<'a> Pictures<'a> {
    pub fn open(job: &'a Job, journal: &mut Journal) -> Result<Self, Failure> {
        journal.warn(job.scene.warnings());
        check_outputs(job)?;
        let started = Instant::now();
        let mut shots = Vec::new();
        for shot in job.shots_to_render() {
            journal.warn(shot.scene.warnings());
            movie::prepare(job, shot, journal)?;
            shots.push(ShotState::new(job, shot, journal)?);
        }
        let mut report = RenderReport::default();
        report.stages.load = started.elapsed().as_secs_f64();
        Ok(Self {
            job,
            shots,
            unlit: Vec::new(),
            plates: PlateReader::default(),
            writer: Background::default(),
            report,
        })
    }

    /// Finds out which of a frame's files are not current. `file` identifies a volume's file.
    pub fn plan(&mut self, number: i32, file: Option<Fingerprint>) -> Result<Plan, Failure> {
        let (mut tasks, mut files) = (Vec::new(), Vec::new());
        for &mut ShotState { shot, size, stage, inputs, ref mut frames } in &mut self.shots {
            let plate = self.plates.read(shot, number, size)?;
            let frame = FrameInputs::of(number, file, plate.as_deref());
            frames.push(frame);
            let mut stills = Vec::new();
            let still = |format| Still::new(shot, inputs, number, frame, format);
            let all: Vec<_> = shot.still_formats().into_iter().map(still).collect();
            for still in &all {
                if self.job.force || !still.is_current()? {
                    stills.push(still.clone());
                }
            }
            files.push(all);
            let look = (!stills.is_empty()).then(|| shot.scene.picture(number)).transpose()?;
            tasks.push(look.map(|mut look| {
                look.layers.deep &= stills.iter().any(|still| still.format == Format::Deep);
                Task { look, stage, stills, plate }
            }));
        }
        Ok(Plan { number, tasks, files })
    }

    /// Sends a frame's new pictures to disk, and tells the observer.
    pub fn write(
        &mut self,
        plan: Plan,
        fetched: &Fetched,
        rendered: Vec<Option<Rendered>>,
        journal: &mut Journal,
    ) -> Result<(), Failure> {
        self.report.stages.load += fetched.load_seconds;
        let spent = |rendered: &Rendered| rendered.light_seconds + rendered.trace_seconds;
        let render_seconds: Vec<_> =
            rendered.iter().map(|it| it.as_ref().map_or(0.0, spent)).collect();
        let has_rendered = rendered.iter().any(Option::is_some);
        for (place, (task, rendered)) in plan.tasks.into_iter().zip(rendered).enumerate() {
            let Some((task, rendered)) = task.zip(rendered) else {
                self.report.frames_reused += 1;
                continue;
            };
            self.count(plan.number, &rendered);
            journal.warn(rendered.warnings);
            let image = rendered.image;
            let shot = self.shots[place].shot;
            let tags = (shot.scene.animation().fps, shot.scene.output().color_space);
            let viewing = shot.viewing()?;
            self.writer.start(
                journal,
                Box::new(move || {
                    let (started, mut written) = (Instant::now(), Written::default());
                    for still in task.stills {
                        written.warnings.extend(still.write(
                            &image,
                            task.plate.as_deref(),
                            tags,
                            &viewing,
                        )?);
                        written.files.push(still.path);
                    }
                    Ok(Written { picture_seconds: started.elapsed().as_secs_f64(), ..written })
                }),
            )?;
        }
        journal.observer.frame(&FrameDone {
            number: plan.number,
            measures: fetched.record.as_ref().map(|record| &record.measures),
            stills: &plan.files,
            simulated: fetched.simulated,
            rendered: has_rendered,
            simulate_seconds: fetched.simulate_seconds,
            render_seconds: &render_seconds,
        })
    }

    /// Waits until every picture is on disk.
    pub fn flush(&mut self, journal: &mut Journal) -> Result<(), Failure> {
        self.writer.finish(journal)
    }

    /// Builds the movies, once every frame is on disk.
    pub fn finish(mut self, journal: &mut Journal) -> Result<Option<RenderReport>, Failure> {
        if let [first, others @ ..] = &self.unlit[..] {
            let frames = match others.len() {
                0 => format!("frame {first} has"),
                count => format!("frame {first} and {count} more have"),
            };
            journal.warn([format!(
                "{frames} smoke, but no lit smoke is in the picture; \
                 check that the camera and the lights point at it"
            )]);
        }
        for state in &self.shots {
            movie::build_all(self.job, state.shot, state.inputs, &state.frames, journal)?;
        }
        let stages = &mut self.report.stages;
        stages.write = journal.picture_write_seconds;
        self.report.seconds = stages.load + stages.light + stages.trace + stages.write;
        Ok((!self.shots.is_empty()).then_some(self.report))
    }

    fn count(&mut self, number: i32, rendered: &Rendered) {
        self.report.frames_rendered += 1;
        self.report.samples += rendered.samples;
        self.report.stages.light += rendered.light_seconds;
        self.report.stages.trace += rendered.trace_seconds;
        if rendered.has_smoke && !rendered.has_lit_smoke && self.unlit.last() != Some(&number) {
            self.unlit.push(number);
        }
    }
}

impl<'a> ShotState<'a> {
    fn new(job: &Job, shot: &'a Shot, journal: &mut Journal) -> Result<Self, Failure> {
        let look = shot.scene.look(job.frames[0])?;
        // Surveying a volume means reading its files, which a scene that says everything is spared.
        let is_complete = look.camera.is_some()
            && !look.lights.is_empty()
            && look.smoke.extinction.is_some()
            && !look.smoke.glow.as_ref().is_some_and(|glow| glow.is_automatic());
        let stage = (!is_complete).then(|| stage_of(&shot.scene, &job.cancellation)).transpose()?;
        let inputs = ShotInputs::of(shot, stage.as_ref());
        let stage = stage.unwrap_or(Stage::of_volume(Survey::EMPTY));
        if look.smoke.extinction.is_none() {
            journal.note(format!(
                "smoke.extinction = {}, chosen automatically",
                stage.extinction(&look)
            ));
        }
        let size = [look.settings.width, look.settings.height];
        Ok(Self { shot, size, stage, inputs, frames: Vec::new() })
    }
}

/// Finds that a job's plates are there, and that its atlases hold its frames.
pub(crate) fn check_outputs(job: &Job) -> Result<(), Failure> {
    for shot in job.shots_to_render() {
        let settings = shot.scene.look(job.frames[0])?.settings;
        for &picture in &job.frames {
            let Some(plate) = PlateFile::of(shot, picture) else { break };
            plate.check(picture, [settings.width, settings.height])?;
        }
        if job.movies && shot.scene.output().wants(Format::Atlas) {
            movie::check_atlas(shot, job.frames.len(), [settings.width, settings.height])?;
        }
    }
    Ok(())
}

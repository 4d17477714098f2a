//! One timed run of a scene, in memory.

use std::hint::black_box;
use std::time::Instant;

use crate::format::{exr, png};
use crate::frame::Frame;
use crate::pipeline::{Failure, Job, as_cached, read_volumes};
use crate::render::{self, Stage};
use crate::solver::Simulation;

pub(super) const SIMULATE_STAGES: [&str; 4] = ["advect", "forces", "project", "detail"];
pub(super) const RENDER_STAGES: [&str; 4] = ["load", "light", "trace", "encode"];

#[derive(Default)]
pub(super) struct Trial {
    pub simulate: Timed<{ SIMULATE_STAGES.len() }>,
    pub render: Timed<{ RENDER_STAGES.len() }>,
    pub steps: u64,
    pub cell_steps: u64,
    /// Along each axis of its last air.
    pub cells: [usize; 3],
    /// Camera rays.
    pub samples: u64,
    pub adapter: Option<String>,
}

/// In seconds.
pub(super) struct Timed<const STAGES: usize> {
    pub whole: f64,
    pub stages: [f64; STAGES],
}

impl<const STAGES: usize> Default for Timed<STAGES> {
    fn default() -> Self {
        Self { whole: 0.0, stages: [0.0; STAGES] }
    }
}

impl Trial {
    /// Simulates up to the last of the job's frames, and renders each of them.
    pub(super) fn run(job: &Job, stage: &Stage) -> Result<Self, Failure> {
        let (scene, mut trial) = (&job.scene, Self::default());
        let shown = scene.shown_grids();
        if scene.domain().is_none() {
            for &number in &job.frames {
                trial.render(job, stage, number, &mut || Ok(None))?;
            }
            return Ok(trial);
        }
        let mut simulation = Simulation::new(scene, job.backend).map_err(Failure::work)?;
        for &number in &job.frames {
            let started = Instant::now();
            while simulation.frames_done() <= number.abs_diff(scene.animation().first_frame) {
                Failure::if_cancelled(&job.cancellation)?;
                simulation.step().map_err(Failure::work)?;
            }
            trial.simulate.whole += started.elapsed().as_secs_f64();
            trial.render(job, stage, number, &mut || {
                let grids = simulation.frame(&shown);
                Ok(Some(as_cached(&grids.map_err(Failure::work)?, scene.cache().precision, &shown)))
            })?;
        }
        let counts = simulation.statistics();
        trial.simulate.stages = [
            counts.stages.advect,
            counts.stages.forces,
            counts.stages.project,
            counts.detail.seconds,
        ];
        Ok(Self {
            steps: counts.steps,
            cell_steps: counts.cell_steps,
            cells: simulation.extent(),
            adapter: simulation.adapter().map(str::to_owned),
            ..trial
        })
    }

    fn render(
        &mut self,
        job: &Job,
        stage: &Stage,
        number: i32,
        load: &mut dyn FnMut() -> Result<Option<Frame>, Failure>,
    ) -> Result<(), Failure> {
        let (look, viewing) = (job.scene.picture(number)?, job.shots[0].viewing()?);
        let started = Instant::now();
        let (simulated, volumes) = (load()?, read_volumes(&job.scene, number)?);
        let load_seconds = started.elapsed().as_secs_f64();
        let rendered =
            render::render_all((simulated.as_ref(), &volumes), &look, stage, &job.cancellation);
        Failure::if_cancelled(&job.cancellation)?;
        let rendered = rendered.map_err(Failure::work)?;
        let encoding = Instant::now();
        let (fps, color_space) = (job.scene.animation().fps, job.scene.output().color_space);
        black_box(exr::encode(&rendered.image, fps, color_space, "")?);
        black_box(png::encode(&rendered.image, &viewing, "")?);
        let stages = [
            load_seconds,
            rendered.light_seconds,
            rendered.trace_seconds,
            encoding.elapsed().as_secs_f64(),
        ];
        self.render.whole += started.elapsed().as_secs_f64();
        self.render.stages.iter_mut().zip(stages).for_each(|(sum, seconds)| *sum += seconds);
        self.samples += rendered.samples;
        Ok(())
    }
}

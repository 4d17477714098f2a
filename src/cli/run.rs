//! `run`, `simulate` and `render`: one job for the pipeline, and what it did.

use std::path::PathBuf;
use std::time::Instant;

use clap::Args;
use serde_json::{Value, json};

use super::numbers::count;
use super::progress::Progress;
use super::request::{Backend, Request};
use super::{Console, volume_scene};
use crate::cancellation::Cancellation;
use crate::pipeline::{self, Failure, Job, Report, Work};
use crate::{memory, simd};

#[derive(Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    request: Request,

    /// Redo frames that are already up to date
    #[arg(long)]
    force: bool,
}

/// For the commands that render.
#[derive(Args)]
pub(super) struct PictureArguments {
    #[command(flatten)]
    common: Arguments,

    /// Leave out the GIF, MP4 and player, as a task that renders part of a shot should
    #[arg(long)]
    no_movies: bool,

    /// For an OpenVDB file: write the camera, lights and extinction that were chosen, as a scene
    #[arg(long, value_name = "FILE")]
    save_scene: Option<PathBuf>,
}

impl Arguments {
    fn job(&self, work: Work, cancellation: &Cancellation) -> Result<Job, Failure> {
        Ok(Job { force: self.force, cancellation: cancellation.clone(), ..self.request.job(work)? })
    }
}

pub(super) fn simulate(
    arguments: &Arguments,
    cancellation: &Cancellation,
    console: &Console,
) -> Result<(), Failure> {
    let started = Instant::now();
    carry_out(
        &arguments.job(Work::Simulate, cancellation)?,
        arguments.request.backend,
        started,
        console,
    )
}

pub(super) fn render(
    arguments: &PictureArguments,
    work: Work,
    cancellation: &Cancellation,
    console: &Console,
) -> Result<(), Failure> {
    let (started, common) = (Instant::now(), &arguments.common);
    let job = Job { movies: !arguments.no_movies, ..common.job(work, cancellation)? };
    if let Some(path) = &arguments.save_scene {
        if !volume_scene::is_volume(&common.request.scene) {
            return Err(Failure::usage("--save-scene goes with an OpenVDB file, not with a scene"));
        }
        let scene = Request { preview: false, ..common.request.clone() }.load(&[])?;
        volume_scene::save(&scene, path, common.force, cancellation)?
            .inspect(|warning| console.warn(warning));
        console.note(format_args!("wrote {}", path.display()));
    }
    carry_out(&job, common.request.backend, started, console)
}

fn carry_out(
    job: &Job,
    backend: Backend,
    started: Instant,
    console: &Console,
) -> Result<(), Failure> {
    let report = pipeline::execute(job, &mut Progress::new(console, job.frames.len()))?;
    let seconds = started.elapsed().as_secs_f64();
    console.note(summary(job, &report, seconds));
    if console.json { console.print(to_json(&report, backend, seconds)) } else { Ok(()) }
}

fn summary(job: &Job, report: &Report, seconds: f64) -> String {
    let simulated = report.simulate.as_ref().map_or(0, |part| part.frames_computed);
    let rendered = report.render.as_ref().map_or(0, |part| part.frames_rendered);
    let folder =
        if job.work == Work::Simulate { job.cache.as_ref() } else { Some(&job.shots[0].out) };
    let place = folder.map(|folder| format!(" in {}", folder.display())).unwrap_or_default();
    let counts = [
        (simulated, "simulated", "frame"),
        (rendered, "rendered", "frame"),
        (report.files.len(), "wrote", "file"),
    ];
    let done = counts
        .iter()
        .filter(|part| part.0 > 0)
        .map(|&(number, verb, noun)| format!("{verb} {}", count(number as u64, noun)));
    match done.collect::<Vec<_>>().join(", ").as_str() {
        "" => format!("nothing to do: everything{place} is up to date (--force does it again)"),
        done => format!("{done}{place} ({seconds:.1} s)"),
    }
}

fn to_json(report: &Report, backend: Backend, seconds: f64) -> Value {
    let mut object = json!({
        "threads": rayon::current_num_threads(),
        "simd": simd::name(simd::level()),
        "backend": backend,
        "adapter": report.simulate.as_ref().and_then(|part| part.adapter.as_ref()),
        "seconds": seconds,
        "peak_mib": memory::peak_mib(),
        "files": report.files.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>(),
        "simulate": report.simulate,
        "render": report.render,
    });
    object.as_object_mut().expect("it is an object").retain(|_, value| !value.is_null());
    object
}

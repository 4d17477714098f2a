//! `farm`: writes a scene's work as jobs for a scheduler.

use std::num::NonZeroUsize;
use std::path::{self, Path, PathBuf};

use clap::{Args, ValueEnum};
use serde_json::{Map, json};

use super::Console;
use super::request::{Backend, Request};
use crate::cache::store;
use crate::pipeline::{self, Failure, Work, shell_line};
use crate::scene::Scene;
use crate::tools::farm::{MOST_TASKS, Plan, openjd, slurm};

#[derive(Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    request: Request,

    /// The kind of scheduler
    #[arg(long = "for", value_enum, value_name = "SCHEDULER")]
    scheduler: Scheduler,

    /// Frames that each task renders [default: 8]
    #[arg(long, value_name = "N")]
    chunk: Option<NonZeroUsize>,

    /// Submit the jobs with sbatch as well
    #[arg(long)]
    submit: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Scheduler {
    /// Batch scripts for Slurm
    Slurm,
    /// A template of Open Job Description
    Openjd,
}

/// `threads` is for each task, not for this command.
pub(super) fn run(
    arguments: &Arguments,
    threads: Option<u16>,
    console: &Console,
) -> Result<(), Failure> {
    let Arguments { request, scheduler, chunk, submit } = arguments;
    if *submit && *scheduler == Scheduler::Openjd {
        return Err(Failure::usage(
            "--submit is for Slurm; give the template to your scheduler's own tool, or to `openjd run`",
        ));
    }
    let mut request = Request {
        scene: whole(&request.scene)?,
        out: Some(whole(&request.out_folder())?),
        cache: request.cache.as_deref().map(whole).transpose()?,
        ..request.clone()
    };
    let job = request.job(Work::Run)?;
    pipeline::check_outputs(&job)?;
    make_files_whole(&mut request.set, &job.scene)?;
    job.scene.warnings().iter().for_each(|warning| console.warn(warning));
    if request.no_cache && job.scene.domain().is_some() {
        return Err(Failure::usage(
            "a farm passes frames on through the cache, so it cannot take --no-cache",
        ));
    }
    let program = whole(&std::env::current_exe().map_err(Failure::work)?)?.display().to_string();
    let words = Request { backend: Backend::Cpu, ..request }.words();
    let plan =
        Plan::new(&job, &job.source_frames()?, program, &words, chunk.map(usize::from), threads);
    if plan.chunks.len() > MOST_TASKS {
        return Err(Failure::Usage(format!(
            "that is {} tasks, and schedulers take about {MOST_TASKS}; use --chunk {} or more",
            plan.chunks.len(),
            job.frames.len().div_ceil(MOST_TASKS)
        )));
    }

    let folder = job.shots[0].out.join("farm");
    let (files, starter) = match scheduler {
        Scheduler::Slurm => (slurm::files(&plan), "sh"),
        Scheduler::Openjd => {
            (vec![(openjd::TEMPLATE.to_owned(), openjd::template(&plan)?)], "openjd run")
        }
    };
    let mut paths = Vec::new();
    for (name, text) in files {
        let path = folder.join(name);
        store::write_document(&path, text.as_bytes())?.inspect(|warning| console.warn(warning));
        paths.push(path.display().to_string());
    }
    let mut json = json!({ "files": paths, "tasks": plan.chunks.len() });
    if *submit {
        let jobs = slurm::submit(&folder)?;
        jobs.iter().for_each(|(stage, number)| {
            console.note(format_args!("submitted {stage} as job {number}"))
        });
        json["jobs"] =
            Map::from_iter(jobs.into_iter().map(|(stage, number)| (stage, number.into()))).into();
    } else {
        console.note(format_args!(
            "start it with: {starter} {}",
            shell_line(&paths[paths.len() - 1..])
        ));
    }
    console.result(paths.join("\n"), &json)
}

/// With no scene file to start from, a `--set` names its file from the working directory.
fn make_files_whole(settings: &mut Vec<String>, scene: &Scene) -> Result<(), Failure> {
    for (key, path) in scene.files().iter().filter(|(_, path)| path.is_relative()) {
        settings.retain(|setting| setting.split('=').next().map(str::trim) != Some(key));
        let path = whole(path)?.display().to_string();
        settings.push(format!("{key}={}", toml::Value::from(path)));
    }
    Ok(())
}

/// A path that means the same from any working directory, and that can be written into a script.
fn whole(path: &Path) -> Result<PathBuf, Failure> {
    let whole = path::absolute(path).map_err(|cause| Failure::file("find", path, cause))?;
    match whole.to_str() {
        Some(_) => Ok(whole),
        None => Err(Failure::Usage(format!(
            "a job cannot name {}, which is not UTF-8",
            whole.display()
        ))),
    }
}

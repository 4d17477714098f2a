//! The arguments that name a scene, its frames and its folders, and the job that they come to.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};

use super::{preview, volume_scene};
use crate::cache::Cache;
use crate::format::{self, FrameRanges, unread};
use crate::pipeline::{Failure, Job, Work, shell_line};
use crate::scene::Scene;
use crate::solver::BackendKind;

const PREVIEW_FOLDER: &str = "preview";

#[derive(Args, Clone)]
pub(super) struct Request {
    /// A scene file; or an OpenVDB file, or a sequence such as smoke.####.vdb
    pub scene: PathBuf,

    /// Override a scene key, as in render.samples=64 or emitter.0.density=2 (repeatable)
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,

    /// Which frames, as in 7, 1-48, 1-48x2 or 1,5,10-20 [default: all]
    #[arg(long, value_name = "RANGES", allow_hyphen_values = true)]
    pub frames: Option<FrameRanges>,

    /// The folder for pictures [default: renders/<stem>]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,

    /// The folder for simulated frames [default: <out>/cache]
    #[arg(long, value_name = "DIR")]
    pub cache: Option<PathBuf>,

    /// Neither read nor write simulated frames
    #[arg(long, conflicts_with = "cache")]
    pub no_cache: bool,

    /// Where the solver runs
    #[arg(long, value_enum, default_value = "cpu")]
    pub backend: Backend,

    /// Use a coarse grid, a small picture and few samples, in the subfolder preview/
    #[arg(long)]
    pub preview: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Backend {
    Cpu,
    Gpu,
}

impl Request {
    /// The scene, with `--set`, then `extra`, then `--preview` applied.
    pub fn load(&self, extra: &[String]) -> Result<Scene, Failure> {
        unread::refuse(&self.scene).map_err(|cause| {
            Failure::Usage(format!("cannot read {}: {cause}", self.scene.display()))
        })?;
        let load = |overrides: &[String]| {
            if volume_scene::is_volume(&self.scene) {
                volume_scene::load(&self.scene, overrides)
            } else {
                Ok(Scene::load(&self.scene, overrides)?)
            }
        };
        let overrides = [&self.set, extra].concat();
        let scene = load(&overrides)?;
        if !self.preview {
            return Ok(scene);
        }
        let lowered = [preview::picture(&scene)?, preview::simulation(&scene)].concat();
        // Its meshes are freed before they are read again.
        drop(scene);
        load(&[overrides, lowered].concat())
    }

    /// For a tool that shows the simulated frames themselves, whatever `[playback]` makes of them.
    pub fn without_playback(&self) -> Self {
        Self { set: [&self.set[..], &["playback={}".to_owned()]].concat(), ..self.clone() }
    }

    pub fn job(&self, work: Work) -> Result<Job, Failure> {
        let job = self.job_for(self.load(&[])?, work)?;
        if self.preview && work == Work::Render && job.scene.domain().is_some() && !job.is_cached()
        {
            let real = self.preview_of_final_cache()?;
            if real.is_cached() {
                return Ok(real);
            }
        }
        Ok(job)
    }

    /// A preview's pictures, of the final's smoke.
    fn preview_of_final_cache(&self) -> Result<Job, Failure> {
        let full = Self { preview: false, ..self.clone() };
        let lowered = preview::picture(&full.load(&[])?)?;
        let mut job = full.job_for(full.load(&lowered)?, Work::Render)?;
        job.shots[0].out.push(PREVIEW_FOLDER);
        Ok(job)
    }

    /// The job for a scene that came from [`Self::load`].
    pub fn job_for(&self, scene: Scene, work: Work) -> Result<Job, Failure> {
        let own_folder =
            |folder: PathBuf| if self.preview { folder.join(PREVIEW_FOLDER) } else { folder };
        let mut job = Job::new(scene, &format::stem(&self.scene), own_folder(self.out_folder()));
        job.work = work;
        if !job.is_retimed() {
            job.frames = job.scene.frames();
        }
        if let Some(ranges) = &self.frames {
            job.frames = select(ranges, &job)?;
        }
        if self.no_cache || self.cache.is_some() {
            job.cache = self.cache.clone().map(own_folder);
        }
        if self.backend == Backend::Gpu {
            job.backend = BackendKind::Gpu;
        }
        job.simulate_command = format!("plumetrace simulate {}", shell_line(&self.words()));
        Ok(job)
    }

    /// `--out`, or its default. A scene and its cached frames have one stem, so a volume leaves
    /// a folder that a scene simulates into to that scene's pictures.
    pub fn out_folder(&self) -> PathBuf {
        self.out.clone().unwrap_or_else(|| {
            let stem = format::stem(&self.scene);
            let usual = Path::new("renders").join(&stem);
            let is_taken =
                volume_scene::is_volume(&self.scene) && Cache::exists(&usual.join("cache"), &stem);
            if is_taken { usual.join("volume") } else { usual }
        })
    }

    /// The arguments that make this request again, but for its frames.
    pub fn words(&self) -> Vec<String> {
        let folder =
            |flag, path: &Option<PathBuf>| Some(format!("--{flag}={}", path.as_ref()?.display()));
        let mut words = vec![self.scene.display().to_string()];
        words.extend(self.set.iter().map(|setting| format!("--set={setting}")));
        words.extend(folder("out", &self.out));
        words.extend(folder("cache", &self.cache));
        words.extend((self.backend == Backend::Gpu).then(|| "--backend=gpu".to_owned()));
        words.extend(self.preview.then(|| "--preview".to_owned()));
        words
    }
}

fn select(ranges: &FrameRanges, job: &Job) -> Result<Vec<i32>, Failure> {
    let first = job.scene.animation().first_frame;
    let (table, last) = if job.is_retimed() {
        ("playback", job.frames[job.frames.len() - 1])
    } else {
        ("animation", job.scene.animation().last_frame())
    };
    match [ranges.first(), ranges.last()].into_iter().find(|frame| !(first..=last).contains(frame))
    {
        Some(outside) => Err(Failure::Usage(format!(
            "--frames asks for frame {outside}, but the {table} runs from {first} to {last}\n  \
             = help: change that with --set {table}.frames=N or --set animation.first_frame=N"
        ))),
        None => Ok(ranges.iter().collect()),
    }
}

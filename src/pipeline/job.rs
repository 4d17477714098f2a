//! What a command or a tool asks of the pipeline.

use std::collections::BTreeSet;
use std::path::PathBuf;

use glam::Vec3;

use super::Failure;
use crate::cache::{Cache, frame_file};
use crate::cancellation::Cancellation;
use crate::format::Viewing;
use crate::frame::GridSet;
use crate::scene::{Format, Scene, Shown};
use crate::solver::BackendKind;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Work {
    /// Simulates what the cache lacks, and renders.
    Run,
    Simulate,
    /// Never simulates.
    Render,
}

/// One simulation or volume, and the pictures to take of it.
#[derive(Clone)]
pub(crate) struct Job {
    pub work: Work,
    /// Gives the smoke.
    pub scene: Scene,
    /// The first part of every file's name.
    pub stem: String,
    /// Ascending, and not empty. They are the scene's pictures, or its frames if the job only simulates.
    pub frames: Vec<i32>,
    /// Without a folder, no frame or checkpoint is read or written.
    pub cache: Option<PathBuf>,
    pub backend: BackendKind,
    /// Redoes what is up to date.
    pub force: bool,
    /// The looks that share the smoke.
    pub shots: Vec<Shot>,
    /// Builds each shot's GIF, MP4 and player after its frames.
    pub movies: bool,
    /// Measures every frame even without a cache, which always does. Otherwise, the last.
    pub measure_every_frame: bool,
    /// The command that fills the cache, to name when a frame is missing from it.
    pub simulate_command: String,
    /// Stops the job within a step of the solver or a tile of the picture.
    pub cancellation: Cancellation,
}

impl Job {
    /// Simulates and renders all of a scene on the CPU, as `run` does with `--out` alone.
    pub fn new(scene: Scene, stem: &str, out: PathBuf) -> Self {
        Self {
            work: Work::Run,
            stem: stem.to_owned(),
            frames: scene.pictures(),
            cache: Some(out.join("cache")),
            backend: BackendKind::Cpu,
            force: false,
            shots: vec![Shot { scene: scene.clone(), stem: stem.to_owned(), out }],
            movies: true,
            measure_every_frame: false,
            simulate_command: "plumetrace simulate".to_owned(),
            cancellation: Cancellation::default(),
            scene,
        }
    }

    /// Whether its cache has all of its frames, as far as their stamps tell.
    pub fn is_cached(&self) -> bool {
        self.open_cache()
            .is_some_and(|cache| self.source_frames().is_ok_and(|frames| cache.holds(&frames)))
    }

    /// The frames that its pictures are made from, ascending.
    pub fn source_frames(&self) -> Result<Vec<i32>, Failure> {
        let mut frames = BTreeSet::new();
        for &picture in &self.frames {
            frames.extend(self.frames_of(picture)?);
        }
        Ok(frames.into_iter().collect())
    }

    /// The same job, for its [`Self::source_frames`].
    pub(super) fn of_frames(&self) -> Result<Self, Failure> {
        Ok(Self { frames: self.source_frames()?, ..self.clone() })
    }

    /// Those that one picture is made from. They may repeat.
    pub(super) fn frames_of(&self, picture: i32) -> Result<Vec<i32>, Failure> {
        Ok(match self.shown(picture)? {
            Some(shown) => shown.frames(self.scene.animation()).collect(),
            None => vec![picture],
        })
    }

    /// Whether its pictures can be made as the solver goes, from the two frames that it made last.
    pub(super) fn plays_forward(&self) -> Result<bool, Failure> {
        let shown = self
            .frames
            .iter()
            .map(|&picture| self.shown(picture))
            .collect::<Result<Vec<_>, _>>()?;
        let shown = shown.into_iter().flatten();
        Ok(shown.clone().all(|it| it.fading.is_none()) && shown.map(|it| it.moment).is_sorted())
    }

    /// Whether its frames are the pictures of `[playback]`.
    pub fn is_retimed(&self) -> bool {
        self.work != Work::Simulate && self.scene.has_playback()
    }

    /// What a picture shows, unless that is simply its frame.
    pub(super) fn shown(&self, picture: i32) -> Result<Option<Shown>, Failure> {
        Ok(self.is_retimed().then(|| self.scene.shown(picture)).transpose()?)
    }

    pub fn open_cache(&self) -> Option<Cache> {
        self.cache.as_ref().map(|folder| Cache::new(folder, &self.stem, &self.scene))
    }

    pub(super) fn simulates(&self) -> bool {
        self.work != Work::Render && self.scene.domain().is_some()
    }

    pub(super) fn shots_to_render(&self) -> &[Shot] {
        if self.work == Work::Simulate { &[] } else { &self.shots }
    }

    /// What any of the shots shows.
    pub(super) fn shown_grids(&self) -> GridSet {
        let each = self.shots_to_render().iter().map(|shot| shot.scene.shown_grids());
        each.fold(GridSet::default(), GridSet::union)
    }
}

/// One look at a job's smoke, and where its pictures go.
#[derive(Clone)]
pub(crate) struct Shot {
    /// Differs from the job's scene in its look and its output at most.
    pub scene: Scene,
    pub stem: String,
    pub out: PathBuf,
}

impl Shot {
    /// Where a frame's picture goes. `format` is EXR, deep or PNG.
    pub fn still_path(&self, frame: i32, format: Format) -> PathBuf {
        if format == Format::Deep {
            frame_file(&self.out, &format!("{}.deep", self.stem), frame, extension(format))
        } else if self.scene.output().wants(format) {
            frame_file(&self.out, &self.stem, frame, extension(format))
        } else {
            // Movies are built from frames on disk, so a scene that asks for none still gets some.
            frame_file(&self.out.join(".frames"), &self.stem, frame, extension(format))
        }
    }

    /// How the light is shown. A sky that is seen takes the place of the background.
    pub fn viewing(&self) -> Result<Viewing, Failure> {
        let (look, viewing) =
            (self.scene.look(self.scene.animation().first_frame)?, self.scene.output().viewing);
        Ok(if look.has_sky() && !viewing.transparent {
            Viewing { background: Vec3::ZERO, ..viewing }
        } else {
            viewing
        })
    }

    pub(super) fn movie_path(&self, format: Format) -> PathBuf {
        self.out.join(format!("{}.{}", self.stem, extension(format)))
    }

    pub(super) fn still_formats(&self) -> Vec<Format> {
        let mut stills = self.wanted(&[Format::Exr, Format::Png, Format::Deep]);
        let source_of =
            |movie| if movie == Format::Atlas { Format::Exr } else { self.movie_source() };
        for source in self.movie_formats().into_iter().map(source_of) {
            if !stills.contains(&source) {
                stills.push(source);
            }
        }
        stills
    }

    /// The kind of still that movies are built from. Only a PNG has the plate in it.
    pub(super) fn movie_source(&self) -> Format {
        let output = self.scene.output();
        let has_only_exr = output.wants(Format::Exr) && !output.wants(Format::Png);
        if has_only_exr && output.plate.is_none() { Format::Exr } else { Format::Png }
    }

    pub fn movie_formats(&self) -> Vec<Format> {
        self.wanted(&[Format::Gif, Format::Mp4, Format::Html, Format::Atlas])
    }

    fn wanted(&self, formats: &[Format]) -> Vec<Format> {
        formats.iter().copied().filter(|&format| self.scene.output().wants(format)).collect()
    }
}

fn extension(format: Format) -> &'static str {
    match format {
        Format::Exr | Format::Deep => "exr",
        Format::Png => "png",
        Format::Gif => "gif",
        Format::Mp4 => "mp4",
        Format::Html => "html",
        Format::Atlas => "atlas",
    }
}

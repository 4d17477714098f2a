//! Scene files, checked and turned into plain values.
//!
//! `tables` declares the keys and `reader` holds the text to them. The solver and the renderer then
//! take the scene at one moment, as [`Physics`] and as a [`Look`].

mod edition;
mod fingerprint;
mod load;
mod loaded;
pub(crate) mod look;
mod mappable;
pub(crate) mod particles;
pub(crate) mod physics;
mod picture;
mod reader;
mod review;
mod scales;
mod shown;
mod tables;

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use glam::Vec3;

use crate::channel::Channel;
use crate::frame::GridSet;
use crate::memory::Footprint;
use fingerprint::Inputs;
use loaded::Loaded;
use look::Look;
use particles::System;
use physics::{DetailSettings, Domain, Emitter, Initial, Physics, SolverSettings};
pub use reader::Position;
use reader::{Problem, Rule, Sources, Sub};
pub(crate) use tables::animation::Animation;
pub(crate) use tables::output::{CacheSettings, Format, Output};
pub(crate) use tables::playback::Shown;
pub(crate) use tables::shape::open_gltf;
pub(crate) use tables::volume::{Volume, VolumeColor};

/// Room for some 100,000 baked keys.
const MOST_BYTES: u64 = 4 << 20;

/// A checked scene. It is cheap to clone.
#[derive(Clone)]
pub struct Scene {
    path: PathBuf,
    sources: Arc<Sources>,
    loaded: Arc<Loaded>,
    /// In a rehearsal, the coarser cells that take the place of its own.
    coarser: Option<Domain>,
    smoke_bounds: Arc<OnceLock<(Vec3, Vec3)>>,
}

/// Why a scene was refused. It displays as the whole message, with the line at fault.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct SceneError {
    message: String,
    pub(crate) position: Option<Box<Position>>,
}

impl SceneError {
    fn of(problem: &Problem, sources: &Sources) -> Self {
        Self {
            message: sources.render(problem),
            position: Some(sources.position(&problem.span).into()),
        }
    }
}

impl Scene {
    /// Reads a scene file. Each override is `KEY=VALUE`, as `--set` takes it.
    pub fn load(path: impl AsRef<Path>, overrides: &[String]) -> Result<Self, SceneError> {
        let path = path.as_ref();
        let unreadable = |cause: &dyn fmt::Display| SceneError {
            message: format!("error: cannot read the scene {}: {cause}", path.display()),
            position: None,
        };
        let bytes = reader::read_at_most(path, MOST_BYTES).map_err(|cause| unreadable(&cause))?;
        let text = str::from_utf8(&bytes).map_err(|fault| {
            let line = bytes[..fault.valid_up_to()].split(|byte| *byte == b'\n').count();
            unreadable(&format_args!("line {line} is not UTF-8 text; save the file as UTF-8"))
        })?;
        Self::parse_at(path, text, overrides)
    }

    /// Reads a scene's text. `name` stands for it in messages, and relative paths start beside it.
    pub fn parse(name: &str, text: &str) -> Result<Self, SceneError> {
        Self::parse_at(Path::new(name), text, &[])
    }

    /// Reads `text` as if it were the file at `path`.
    pub(crate) fn parse_at(
        path: &Path,
        text: &str,
        overrides: &[String],
    ) -> Result<Self, SceneError> {
        let sources = Sources::new(&path.display().to_string(), text, overrides);
        match load::load(&sources, path.parent().unwrap_or(Path::new(""))) {
            Ok(loaded) => {
                let (coarser, smoke_bounds) = Default::default();
                Ok(Self {
                    path: path.into(),
                    sources: sources.into(),
                    loaded: loaded.into(),
                    coarser,
                    smoke_bounds,
                })
            }
            Err(problem) => Err(SceneError::of(&problem, &sources)),
        }
    }

    /// What is allowed but probably not meant, such as an emitter outside the domain.
    pub fn warnings(&self) -> &[String] {
        &self.loaded.warnings
    }

    /// The file's keys, with the overrides in their places.
    pub(crate) fn document(&self) -> toml::Table {
        self.sources.parse().expect("these texts were parsed on loading").to_toml_table()
    }

    /// Each dotted key that names a file, with its path from the working directory.
    pub(crate) fn files(&self) -> &BTreeMap<String, PathBuf> {
        &self.loaded.files
    }

    pub(crate) fn animation(&self) -> &Animation {
        &self.loaded.animation
    }

    /// Every frame, in order. A `[volume]` that is not told how many has those on disk.
    pub(crate) fn frames(&self) -> Vec<i32> {
        let all = self.animation().first_frame..=self.animation().last_frame();
        let follows_files = self.loaded.keys.animation.frames.is_none()
            && self.domain().is_none()
            && !self.volumes().iter().all(Volume::is_still);
        let mut on_disk = tables::volume::frames_on_disk(self.volumes());
        on_disk.retain(|frame| all.contains(frame));
        if follows_files && !on_disk.is_empty() { on_disk } else { all.collect() }
    }

    /// The numbers of its pictures. Without `[playback]` they are its frames.
    pub(crate) fn pictures(&self) -> Vec<i32> {
        let (first, count) =
            (self.animation().first_frame, self.loaded.keys.playback.pictures(self.animation()));
        if self.has_playback() { (first..first + count as i32).collect() } else { self.frames() }
    }

    /// The pictures after which it comes back to its first, if it loops.
    pub(crate) fn lap(&self) -> Option<u32> {
        let playback = &self.loaded.keys.playback;
        (playback.r#loop.0 > 0).then(|| playback.pictures(self.animation()))
    }

    pub(crate) fn has_playback(&self) -> bool {
        self.loaded.keys.playback.is_given()
    }

    /// The moments that `[playback]` has a picture show.
    pub(crate) fn shown(&self, picture: i32) -> Result<Shown, SceneError> {
        self.loaded
            .keys
            .playback
            .shown(picture, self.animation())
            .map_err(|problem| self.explain(&problem))
    }

    /// The look of a picture, with its motion. Without `[playback]` it is that of its frame.
    pub(crate) fn picture(&self, number: i32) -> Result<Look, SceneError> {
        let picture = self.loaded.picture(self.animation().at_frame(number), self.has_playback());
        picture.map_err(|problem| self.explain(&problem))
    }

    /// The same for a simulated frame, whatever `[playback]` says.
    pub(crate) fn picture_of_frame(&self, frame: i32) -> Result<Look, SceneError> {
        let picture = self.loaded.picture(self.animation().at_frame(frame), false);
        picture.map_err(|problem| self.explain(&problem))
    }

    /// A scene without one has [`Self::volumes`]. For particles alone, one empty cell stands in.
    pub(crate) fn domain(&self) -> Option<&Domain> {
        self.coarser.as_ref().or(self.loaded.domain.as_ref())
    }

    /// The same scene on other cells, and without detail.
    pub(crate) fn on(&self, coarser: Domain) -> Self {
        Self { coarser: Some(coarser), ..self.clone() }
    }

    /// Where a rehearsal has found that its smoke goes. Its clones share the answer.
    pub(crate) fn smoke_bounds(&self) -> &OnceLock<(Vec3, Vec3)> {
        &self.smoke_bounds
    }

    pub(crate) fn volumes(&self) -> &[Volume] {
        &self.loaded.volumes
    }

    pub(crate) fn solver(&self) -> &SolverSettings {
        &self.loaded.solver
    }

    pub(crate) fn detail(&self) -> Option<DetailSettings> {
        self.loaded.keys.detail.resolve().filter(|_| self.has_air() && self.coarser.is_none())
    }

    pub(crate) fn initial(&self) -> Initial {
        self.loaded.initial.clone()
    }

    /// The volume that the air starts with, as an emitter of the scene's own scalars.
    pub(crate) fn initial_volume(&self) -> Result<Option<Emitter>, SceneError> {
        let Some(volume) = &self.loaded.keys.initial.volume else { return Ok(None) };
        let emitter = volume.at(self.animation().at_time(0.0), self.animation());
        let mut emitter = emitter.map_err(|problem| self.explain(&problem))?;
        emitter.scalars.retain(|channel, _| self.scalars().contains(channel));
        Ok(Some(emitter))
    }

    pub(crate) fn cache(&self) -> &CacheSettings {
        &self.loaded.cache
    }

    pub(crate) fn output(&self) -> &Output {
        &self.loaded.output
    }

    /// Whether any emitter gives its smoke a colour.
    pub(crate) fn is_colored(&self) -> bool {
        self.loaded.keys.emitter.iter().any(|(emitter, _)| emitter.is_colored())
    }

    /// The scalars that its air carries.
    pub(crate) fn scalars(&self) -> Vec<Channel> {
        let pigment = Channel::PIGMENT.into_iter().filter(|_| self.is_colored());
        let fire = Channel::FIRE.into_iter().filter(|_| self.loaded.has_fire);
        [Channel::Density, Channel::Temperature].into_iter().chain(fire).chain(pigment).collect()
    }

    /// That of its box, or else of its emitters.
    pub(crate) fn middle(&self) -> Vec3 {
        self.loaded.scales.middle
    }

    /// The metres across its widest emitter, or a guess from the domain.
    pub(crate) fn smoke_width(&self) -> f32 {
        self.loaded.scales.width
    }

    /// About the most that one of its simulated scalars reaches.
    pub(crate) fn highest(&self, grid: &str) -> Option<f32> {
        let channel = self.scalars().into_iter().find(|channel| channel.name() == grid);
        channel.filter(|_| self.has_air()).map(|channel| self.loaded.scales.highest(channel))
    }

    /// What moves the air at the solver's `time`, in seconds.
    pub(crate) fn physics_at(&self, time: f64) -> Result<Physics, SceneError> {
        self.loaded
            .physics_at(self.animation().at_time(time))
            .map_err(|problem| self.explain(&problem))
    }

    /// The same, but a sequence is only the box around it, so that no file is read.
    pub(crate) fn outline_at(&self, time: f64) -> Result<Physics, SceneError> {
        let moment = self.animation().at_time(time).in_outline();
        self.loaded.physics_at(moment).map_err(|problem| self.explain(&problem))
    }

    /// An animated value can be sound in one frame and wrong in another.
    pub(crate) fn check_frame(&self, frame: i32) -> Result<(), SceneError> {
        let moment = self.animation().at_frame(frame).in_outline();
        let outcome = self.loaded.look(moment).and_then(|_| self.loaded.physics_at(moment));
        outcome.map(drop).map_err(|problem| self.explain(&problem))
    }

    /// Whether there is a `[domain]` to solve.
    pub(crate) fn has_air(&self) -> bool {
        self.loaded.keys.domain.is_some()
    }

    /// The name of each system of particles.
    pub(crate) fn particle_names(&self) -> impl Iterator<Item = &str> {
        self.loaded.keys.particles.iter().map(|(keys, _)| keys.name.0.as_str())
    }

    /// For each system, the most particles that are foreseen to be alive at once.
    pub(crate) fn most_particles(&self) -> &[u64] {
        &self.loaded.most_particles
    }

    /// The memory of its meshes' triangles, and of the fog that it takes from files.
    pub(crate) fn meshes_footprint(&self) -> Footprint {
        self.loaded.meshes
    }

    /// One of the systems of particles at the solver's `time`, in seconds.
    pub(crate) fn system_at(&self, index: usize, time: f64) -> Result<System, SceneError> {
        self.loaded.system_at(index, time).map_err(|problem| self.explain(&problem))
    }

    /// Without the motion of the camera and the solids, which takes more work to find.
    pub(crate) fn look(&self, frame: i32) -> Result<Look, SceneError> {
        self.loaded.look(self.animation().at_frame(frame)).map_err(|problem| self.explain(&problem))
    }

    /// The grids that its pictures show.
    pub(crate) fn shown_grids(&self) -> GridSet {
        shown::grids(&self.loaded)
    }

    /// All that decides the simulated frames.
    pub(crate) fn simulation_inputs(&self) -> Inputs {
        fingerprint::of_simulation(&self.loaded.inputs)
    }

    /// All that decides a frame's picture, given its smoke.
    pub(crate) fn look_inputs(&self) -> Inputs {
        fingerprint::of_look(&self.loaded.inputs)
    }

    fn explain(&self, problem: &Problem) -> SceneError {
        SceneError::of(problem, &self.sources)
    }
}

impl fmt::Debug for Scene {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Scene").field("path", &self.path).finish_non_exhaustive()
    }
}

/// A JSON Schema of scene files, with which editors complete and check keys.
pub(crate) fn json_schema() -> serde_json::Value {
    let mut schema = Sub::<tables::SceneKeys>::TABLE.schema();
    schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    schema["title"] = "plumetrace scene".into();
    schema
}

#[cfg(test)]
mod tests;

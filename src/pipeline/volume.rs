//! Frames that come from the files of a scene's volumes.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use glam::Vec3;

use super::fetched::Fetched;
use super::journal::Journal;
use super::{Failure, Job};
use crate::cache::Fingerprint;
use crate::format::blender_cache;
use crate::format::vdb::{self, BlenderDomain, ColorSource, Selection};
use crate::frame::{Frame, GridSet};
use crate::grid::sparse::SparseGrid;
use crate::memory;
use crate::scene::{Scene, Volume, VolumeColor};

/// Holds the files of the present picture, so that one read serves both to identify and to decode
/// each, and a still one is read once however many frames show it.
pub(super) struct VolumeFiles<'a> {
    volumes: &'a [Volume],
    shown: GridSet,
    /// For each volume.
    opened: Vec<Vec<Opened>>,
    /// Spent since the last frame was fetched.
    seconds: f64,
}

struct Opened {
    path: PathBuf,
    identity: Fingerprint,
    /// Emptied once decoded.
    contents: Contents,
    smoke: Option<Arc<Frame>>,
}

/// All that is read from disk for one frame.
#[derive(Default)]
pub(super) struct Contents {
    bytes: Vec<u8>,
    /// With the fingerprint of its config file.
    blender: Option<(BlenderDomain, Fingerprint)>,
}

impl Contents {
    pub fn read(volume: &Volume, path: &Path) -> Result<Self, Failure> {
        let bytes = read(path)?;
        let blender = volume.is_placed_by_blender.then(|| read_config(path)).transpose()?;
        Ok(Self { bytes, blender })
    }

    fn identity(&self) -> Fingerprint {
        let voxels = Fingerprint::of_bytes(&self.bytes);
        self.blender.map_or(voxels, |(_, config)| voxels.and(config))
    }
}

impl<'a> VolumeFiles<'a> {
    /// A job that renders nothing reads none.
    pub fn open(job: &'a Job) -> Result<Self, Failure> {
        let volumes = if job.shots_to_render().is_empty() { &[] } else { job.scene.volumes() };
        for (&number, volume) in job.frames.iter().flat_map(|it| std::iter::repeat(it).zip(volumes))
        {
            if let Some(path) = volume.path(number).filter(|path| !path.exists()) {
                return Err(Failure::cannot_render(
                    number,
                    format!("{} is missing", path.display()),
                ));
            }
        }
        let opened = volumes.iter().map(|_| Vec::new()).collect();
        Ok(Self { volumes, shown: job.shown_grids(), opened, seconds: 0.0 })
    }

    /// Frees the files that none of these frames shows.
    pub fn keep_only(&mut self, frames: &[i32]) {
        for (volume, files) in self.volumes.iter().zip(&mut self.opened) {
            let wanted = Vec::from_iter(frames.iter().filter_map(|&number| volume.path(number)));
            files.retain(|file| wanted.contains(&file.path));
        }
    }

    /// The fingerprint of a frame's files, if the scene has volumes.
    pub fn identity(&mut self, number: i32) -> Result<Option<Fingerprint>, Failure> {
        let (started, mut identities) = (Instant::now(), Vec::new());
        for (volume, files) in self.volumes.iter().zip(&mut self.opened) {
            let opened = open_among(files, volume, number)?;
            identities.push(opened.map_or(Fingerprint::of_bytes(&[]), |it| it.identity));
        }
        self.seconds += started.elapsed().as_secs_f64();
        Ok(identities.into_iter().reduce(Fingerprint::and))
    }

    /// Adds the smoke of a frame's files.
    pub fn fetch(
        &mut self,
        number: i32,
        fetched: &mut Fetched,
        needs_smoke: bool,
        journal: &mut Journal,
    ) -> Result<(), Failure> {
        let started = Instant::now();
        for (volume, files) in self.volumes.iter().zip(&mut self.opened).filter(|_| needs_smoke) {
            let Some(opened) = open_among(files, volume, number)? else { continue };
            if opened.smoke.is_none() {
                let contents = std::mem::take(&mut opened.contents);
                let (smoke, warnings) = decode(volume, &self.shown, &opened.path, contents)?;
                journal.warn(warnings);
                opened.smoke = Some(Arc::new(smoke));
            }
            fetched.volumes.extend(opened.smoke.clone());
        }
        fetched.load_seconds += std::mem::take(&mut self.seconds) + started.elapsed().as_secs_f64();
        Ok(())
    }
}

/// A volume's file for a frame, if it has one. It is read unless it is among `files`.
fn open_among<'a>(
    files: &'a mut Vec<Opened>,
    volume: &Volume,
    number: i32,
) -> Result<Option<&'a mut Opened>, Failure> {
    let Some(path) = volume.path(number) else { return Ok(None) };
    if let Some(place) = files.iter().position(|file| file.path == path) {
        return Ok(Some(&mut files[place]));
    }
    let contents = Contents::read(volume, &path)?;
    files.push(Opened { path, identity: contents.identity(), contents, smoke: None });
    Ok(files.last_mut())
}

/// One frame of each of a scene's volumes, read afresh.
pub(crate) fn read_volumes(scene: &Scene, number: i32) -> Result<Vec<Arc<Frame>>, Failure> {
    let read = |(volume, path): (&Volume, PathBuf)| {
        let contents = Contents::read(volume, &path)?;
        decode(volume, &scene.shown_grids(), &path, contents).map(|(smoke, _warnings)| smoke.into())
    };
    scene.volumes().iter().filter_map(|it| Some((it, it.path(number)?))).map(read).collect()
}

pub(crate) fn read(path: &Path) -> Result<Vec<u8>, Failure> {
    let length = fs::metadata(path).map_err(|cause| Failure::file("read", path, cause))?.len();
    memory::require(length, &path.display().to_string(), "export fewer grids, or coarser ones")?;
    fs::read(path).map_err(|cause| Failure::file("read", path, cause))
}

/// The config that goes with one file of a Blender cache.
fn read_config(file: &Path) -> Result<(BlenderDomain, Fingerprint), Failure> {
    let unplaced = |cause: String| {
        Failure::Work(format!(
            "cannot place {}: {cause}\n  = note: only a Blender cache's `config` folder tells its \
             position, the size of its voxels and its speed\n  = help: keep that folder beside \
             `data`, or use --set volume.placement=file",
            file.display()
        ))
    };
    let path = blender_cache::config_of(file)
        .ok_or_else(|| unplaced("its name does not end in a frame's number".to_owned()))?;
    if !path.exists() {
        return Err(unplaced(format!("{} is missing", path.display())));
    }
    let bytes = read(&path)?;
    let domain =
        BlenderDomain::decode(&bytes).map_err(|cause| Failure::file("read", &path, cause))?;
    Ok((domain, Fingerprint::of_bytes(&bytes)))
}

/// With the volume's scales and colour.
fn decode(
    volume: &Volume,
    shown: &GridSet,
    path: &Path,
    contents: Contents,
) -> Result<(Frame, Vec<String>), Failure> {
    let (mut smoke, warnings) = decode_as_stored(volume, shown, path, contents)?;
    if volume.density_scale != 1.0 {
        smoke.density = smoke.density.map(|density| density * volume.density_scale);
    }
    if volume.velocity_scale != 1.0 {
        smoke.velocity = smoke.velocity.map(|grid| grid.map(|it: Vec3| it * volume.velocity_scale));
    }
    if let VolumeColor::Even(color) = volume.color {
        let empty = SparseGrid::new(smoke.density.index_to_world(), Vec::new(), Vec::new());
        smoke.color = Some(empty.with_background(color));
    }
    Ok((smoke, warnings))
}

pub(super) fn decode_as_stored(
    volume: &Volume,
    shown: &GridSet,
    path: &Path,
    contents: Contents,
) -> Result<(Frame, Vec<String>), Failure> {
    let selection = Selection {
        density: &volume.grid,
        velocity: volume.velocity_grid.as_deref(),
        color: match &volume.color {
            VolumeColor::Auto => ColorSource::Usual,
            VolumeColor::Grid(name) => ColorSource::Named(name),
            VolumeColor::None | VolumeColor::Even(_) => ColorSource::None,
        },
        blender: contents.blender.map(|(domain, _)| domain),
        placement: volume.placement,
        ..Selection::of(shown)
    };
    let (smoke, mut warnings) = vdb::decode(&contents.bytes, &selection)
        .map_err(|cause| Failure::file("read", path, cause))?;
    for name in shown.scalars.iter().filter(|name| !smoke.scalars.contains_key(*name)) {
        warnings.push(format!(
            "a file has no float grid `{name}`, so the glow goes without it; `plumetrace info` lists \
             its grids, and `smoke.glow.grid` and `color_grid` choose them"
        ));
    }
    if let (ColorSource::Named(name), None) = (selection.color, &smoke.color) {
        warnings.push(format!(
            "a file has no vector grid `{name}`, so it has no colour; `plumetrace info` lists its \
             grids, and `volume.color` chooses one"
        ));
    }
    if shown.velocity && smoke.velocity.is_none() {
        let names = selection.velocity.unwrap_or("vel`, `velocity` or `v");
        warnings.push(format!(
            "a file has no grid `{names}`, so it is not blurred, has no motion of its own, and is \
             only faded between frames; `plumetrace info` lists its grids, and `volume.velocity_grid` chooses one"
        ));
    }
    Ok((smoke, warnings))
}

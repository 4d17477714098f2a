//! Frames that come from the files of a `[volume]`.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use super::journal::Journal;
use super::source::Supply;
use super::{Failure, Job};
use crate::cache::Fingerprint;
use crate::cancellation::Cancellation;
use crate::format::blender_cache;
use crate::format::vdb::{self, BlenderDomain, Selection};
use crate::frame::{Frame, GridSet};
use crate::memory;
use crate::render::{Stage, Survey};
use crate::scene::{Scene, Volume};

/// Frames of a sequence that are read to choose its camera. Every farm task reads them again.
const FRAMES_SURVEYED: usize = 12;

/// Holds the latest file, so that a still volume is read once however many frames show it.
pub(super) struct VolumeFiles<'a> {
    volume: &'a Volume,
    shown: GridSet,
    latest: Option<Opened>,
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
struct Contents {
    bytes: Vec<u8>,
    /// With the fingerprint of its config file.
    blender: Option<(BlenderDomain, Fingerprint)>,
}

impl Contents {
    fn read(volume: &Volume, path: &Path) -> Result<Self, Failure> {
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
    pub fn open(job: &Job, volume: &'a Volume) -> Result<Self, Failure> {
        if let Some(&number) = job.frames.iter().find(|&&number| !volume.path(number).exists()) {
            let path = volume.path(number);
            return Err(Failure::Work(format!(
                "cannot render frame {number}: {} is missing",
                path.display()
            )));
        }
        Ok(Self { volume, shown: job.shown_grids(), latest: None, seconds: 0.0 })
    }

    /// Opens a frame's file, and gives the fingerprint of its contents.
    pub fn identity(&mut self, number: i32) -> Result<Fingerprint, Failure> {
        let path = self.volume.path(number);
        if let Some(opened) = self.latest.as_ref().filter(|opened| opened.path == path) {
            return Ok(opened.identity);
        }
        let started = Instant::now();
        self.latest = None;
        let contents = Contents::read(self.volume, &path)?;
        let identity = contents.identity();
        self.latest = Some(Opened { path, identity, contents, smoke: None });
        self.seconds += started.elapsed().as_secs_f64();
        Ok(identity)
    }

    /// The frame that was opened last.
    pub fn fetch(&mut self, needs_smoke: bool, journal: &mut Journal) -> Result<Supply, Failure> {
        let started = Instant::now();
        let opened = self.latest.as_mut().expect("its identity was asked for first");
        if needs_smoke && opened.smoke.is_none() {
            let contents = std::mem::take(&mut opened.contents);
            let (smoke, warnings) = decode(self.volume, &self.shown, &opened.path, contents)?;
            journal.warn(warnings);
            opened.smoke = Some(Arc::new(smoke));
        }
        let load_seconds = std::mem::take(&mut self.seconds) + started.elapsed().as_secs_f64();
        Ok(Supply { smoke: opened.smoke.clone(), load_seconds, ..Supply::default() })
    }
}

/// What the automatic camera, lights and extinction are chosen for. It comes from the whole
/// animation, so a frame looks the same whichever others are rendered with it.
pub(crate) fn stage_of(scene: &Scene, cancellation: &Cancellation) -> Result<Stage, Failure> {
    let Some(volume) = scene.volume() else {
        let domain = scene.domain().expect("a scene has a domain or a volume");
        return Ok(Stage::of_domain(domain.min, domain.max()));
    };
    let mut paths: Vec<_> = scene.frames().into_iter().map(|number| volume.path(number)).collect();
    paths.dedup();
    paths.retain(|path| path.exists());
    let count = paths.len().min(FRAMES_SURVEYED);
    let (mut survey, mut failures) = (Survey::EMPTY, Vec::new());
    for place in 0..count {
        Failure::if_cancelled(cancellation)?;
        let path = &paths[place * (paths.len() - 1) / (count - 1).max(1)];
        let contents = Contents::read(volume, path);
        match contents.and_then(|it| decode(volume, &GridSet::default(), path, it)) {
            Ok((smoke, _)) => survey = survey.merge(Survey::of(&smoke.density)),
            Err(failure) => failures.push(failure),
        }
    }
    // One bad file fails when its own turn comes, and does not hold up the others.
    if count > 0 && failures.len() == count {
        return Err(failures.swap_remove(0));
    }
    Ok(Stage::of_volume(survey))
}

/// One frame of a volume, read afresh.
pub(crate) fn read_volume(volume: &Volume, shown: &GridSet, number: i32) -> Result<Frame, Failure> {
    let path = volume.path(number);
    decode(volume, shown, &path, Contents::read(volume, &path)?).map(|(smoke, _warnings)| smoke)
}

fn read(path: &Path) -> Result<Vec<u8>, Failure> {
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

fn decode(
    volume: &Volume,
    shown: &GridSet,
    path: &Path,
    contents: Contents,
) -> Result<(Frame, Vec<String>), Failure> {
    let selection = Selection {
        density: &volume.grid,
        velocity: volume.velocity_grid.as_deref(),
        blender: contents.blender.map(|(domain, _)| domain),
        placement: volume.placement,
        ..Selection::of(shown)
    };
    let (smoke, mut warnings) = vdb::decode(&contents.bytes, &selection)
        .map_err(|cause| Failure::file("read", path, cause))?;
    for name in shown.scalars.iter().filter(|name| !smoke.scalars.contains_key(*name)) {
        warnings.push(format!(
            "a file has no float grid `{name}`, so it does not glow; `plumetrace info` lists its \
             grids, and `smoke.glow.grid` chooses one"
        ));
    }
    if shown.velocity && smoke.velocity.is_none() {
        let names = selection.velocity.unwrap_or("vel`, `velocity` or `v");
        warnings.push(format!(
            "a file has no grid `{names}`, so it is not blurred; `plumetrace info` lists its grids, \
             and `volume.velocity_grid` chooses one"
        ));
    }
    Ok((smoke, warnings))
}

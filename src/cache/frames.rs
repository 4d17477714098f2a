//! A simulation's folder of frames: an OpenVDB file each, and a PLY for each system of particles.

use std::fs;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::fingerprint::describe_changes;
use super::lock::{Lock, LockError};
use super::manifest::Manifest;
use super::{CacheError, Checkpoint, Condition, Fingerprint, Inputs, particles, stamp, store};
use crate::cancellation::Cancellation;
use crate::format::vdb::{self, Precision, Selection};
use crate::frame::{Frame, GridSet};
use crate::scene::Scene;
use crate::solver::Measures;

/// The path of a numbered file, such as `plume.0001.exr`.
pub(crate) fn frame_file(folder: &Path, stem: &str, frame: i32, extension: &str) -> PathBuf {
    folder.join(format!("{stem}.{frame:04}.{extension}"))
}

/// What the solver measured of a frame. It is kept in the frame's file, after the stamp.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Record {
    #[serde(flatten)]
    pub measures: Measures,
    /// Over every step up to this frame.
    pub max_divergence: f32,
}

impl Record {
    /// The record in a frame that is current.
    pub fn of(condition: &Condition) -> Option<Self> {
        let Condition::Current(notes) = condition else { return None };
        serde_json::Deserializer::from_slice(notes).into_iter().next()?.ok()
    }
}

/// The files of one scene's simulation. Making this value touches none of them.
#[derive(Clone, Debug)]
pub(crate) struct Cache {
    folder: PathBuf,
    stem: String,
    /// The simulation's inputs, and the `[cache]` table.
    inputs: Inputs,
    of_frames: Fingerprint,
    of_simulation: Fingerprint,
    precision: Precision,
    /// The names of the systems of particles.
    systems: Vec<String>,
}

impl Cache {
    pub fn new(folder: &Path, stem: &str, scene: &Scene) -> Self {
        let inputs = scene.simulation_inputs();
        let of_simulation = Fingerprint::of_inputs(&inputs, &["cache."]);
        Self {
            folder: folder.to_owned(),
            stem: stem.to_owned(),
            of_frames: Fingerprint::of_inputs(&inputs, &[]),
            inputs,
            of_simulation,
            precision: scene.cache().precision,
            systems: scene.particle_names().map(str::to_owned).collect(),
        }
    }

    /// Whether any scene of this stem has been simulated into a folder.
    pub fn exists(folder: &Path, stem: &str) -> bool {
        ["manifest", "lock"].iter().any(|extension| companion(folder, stem, extension).exists())
    }

    pub fn path(&self, frame: i32) -> PathBuf {
        frame_file(&self.folder, &self.stem, frame, "vdb")
    }

    /// A frame's file for each system of particles.
    pub fn particle_paths(&self, frame: i32) -> Vec<PathBuf> {
        let path = |name| frame_file(&self.folder, &format!("{}.{name}", self.stem), frame, "ply");
        self.systems.iter().map(path).collect()
    }

    /// The file to name when a frame is not current.
    pub fn faulty_path(&self, frame: i32) -> PathBuf {
        let is_sound = |path: &PathBuf| {
            stamp::examine(path, self.of_frames.and(frame)).is_ok_and(|found| found.is_current())
        };
        let mut paths = [self.path(frame)].into_iter().chain(self.particle_paths(frame));
        paths.find(|path| !is_sound(path)).unwrap_or_else(|| self.path(frame))
    }

    /// The condition of a frame whose grids are in `condition`: that of its first faulty file.
    fn with_particles(
        &self,
        frame: i32,
        condition: Condition,
        judge: fn(&Path, Fingerprint) -> Result<Condition, CacheError>,
    ) -> Result<Condition, CacheError> {
        for path in self.particle_paths(frame).iter().filter(|_| condition.is_current()) {
            let found = judge(path, self.of_frames.and(frame))?;
            if !found.is_current() {
                return Ok(found);
            }
        }
        Ok(condition)
    }

    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint { path: self.companion("checkpoint"), inputs: self.of_simulation }
    }

    /// How the scene differs from the one that was last simulated here.
    pub fn changes(&self) -> Option<String> {
        describe_changes(&Manifest::read(&self.companion("manifest"))?.inputs, &self.inputs)
    }

    pub fn peek(&self, frame: i32) -> Result<Condition, CacheError> {
        let grids = stamp::peek(&self.path(frame), self.of_frames.and(frame))?;
        self.with_particles(frame, grids, stamp::peek)
    }

    /// Whether the stamps of all these frames are current.
    pub fn holds(&self, frames: &[i32]) -> bool {
        frames.iter().all(|&frame| self.peek(frame).is_ok_and(|found| found.is_current()))
    }

    pub fn examine(&self, frame: i32) -> Result<Condition, CacheError> {
        let grids = stamp::examine(&self.path(frame), self.of_frames.and(frame))?;
        self.with_particles(frame, grids, stamp::examine)
    }

    /// A file's condition and, if it is current, the grids that the renderer needs.
    pub fn read(
        &self,
        frame: i32,
        shown: &GridSet,
    ) -> Result<(Condition, Option<Frame>), CacheError> {
        let path = self.path(frame);
        if !path.exists() {
            return Ok((Condition::Missing, None));
        }
        let bytes = fs::read(&path).map_err(|cause| CacheError::cannot("read", &path, cause))?;
        let condition = stamp::judge(&path, &mut &bytes[..], self.of_frames.and(frame))?;
        let condition = self.with_particles(frame, condition, stamp::examine)?;
        if !condition.is_current() {
            return Ok((condition, None));
        }
        let decoded = vdb::decode(&bytes, &Selection::of(shown));
        let (mut grids, _) = decoded.map_err(|cause| CacheError::cannot("read", &path, cause))?;
        for path in self.particle_paths(frame) {
            grids.particles.push(particles::read(&path)?.into());
        }
        Ok((condition, Some(grids)))
    }

    /// Shuts other simulations out. Readers need no lock, since files appear only when whole.
    ///
    /// If a live view has it, that is asked to give way, and is waited for.
    pub fn lock(&self, cancellation: &Cancellation) -> Result<Lock, LockError> {
        let mut request = None;
        loop {
            match self.take("lock") {
                Err(LockError::Held(_))
                    if Lock::is_held(&self.companion("watch")) && !cancellation.is_cancelled() =>
                {
                    request = request.or_else(|| self.take("wanted").ok());
                    std::thread::sleep(Duration::from_millis(20));
                }
                // The view may have let go of both just now.
                Err(LockError::Held(_)) => return self.take("lock"),
                outcome => return outcome,
            }
        }
    }

    /// For a live view, before it simulates: its promise to stop when the cache [`Self::is_wanted`].
    /// `None` while another simulation has it or wants it.
    pub fn offer_to_give_way(&self) -> Result<Option<Lock>, CacheError> {
        match self.take("watch") {
            Ok(offer) => {
                Ok((!self.is_wanted() && !Lock::is_held(&self.companion("lock"))).then_some(offer))
            }
            Err(LockError::Held(_)) => Ok(None),
            Err(LockError::Unwritable(cause)) => Err(cause),
        }
    }

    pub fn is_wanted(&self) -> bool {
        Lock::is_held(&self.companion("wanted"))
    }

    fn take(&self, extension: &str) -> Result<Lock, LockError> {
        Lock::take(&self.companion(extension), &self.folder)
    }

    /// Records that these frames are about to be written, unless another program's file has the
    /// name of one. Returns a warning if a file had to make way for the record.
    pub fn claim(&self, frames: RangeInclusive<i32>) -> Result<Option<String>, CacheError> {
        let path = self.companion("manifest");
        let old = Manifest::read(&path).unwrap_or_default();
        for frame in frames.clone().filter(|&frame| !old.owns(frame)) {
            if self.peek(frame)? == Condition::Unstamped {
                return Err(CacheError(format!(
                    "{} was not written by plumetrace, so it is left alone; \
                     move it, or choose another folder with --cache",
                    self.faulty_path(frame).display()
                )));
            }
        }
        let mut new = Manifest { inputs: self.inputs.clone(), frames: old.frames.clone() };
        new.claim(frames);
        if new == old {
            return Ok(None);
        }
        new.write(&path)
    }

    /// Returns a warning for each other file that had to make way.
    pub fn write(
        &self,
        frame: i32,
        grids: &Frame,
        record: &Record,
    ) -> Result<Vec<String>, CacheError> {
        let mut warnings = Vec::new();
        for (path, system) in self.particle_paths(frame).iter().zip(&grids.particles) {
            warnings.extend(particles::write(path, system, self.of_frames.and(frame))?);
        }
        let path = self.path(frame);
        let record = serde_json::to_string(record).expect("numbers are JSON");
        let stamp = stamp::blank(self.of_frames.and(frame)) + &record;
        let mut bytes = vdb::encode(grids, self.precision, &stamp);
        stamp::seal(&mut bytes, &[]);
        warnings.extend(store::write(&path, &[&bytes])?);
        Ok(warnings)
    }

    fn companion(&self, extension: &str) -> PathBuf {
        companion(&self.folder, &self.stem, extension)
    }
}

fn companion(folder: &Path, stem: &str, extension: &str) -> PathBuf {
    folder.join(format!("{stem}.{extension}"))
}

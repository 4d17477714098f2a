//! The files that a shape comes from: one, or one for each frame.
//!
//! All are read once before any work, to find their faults, their size and their hash. Only that is
//! kept, and each is read again when its frame comes.

use std::path::{Path, PathBuf};

use glam::Vec3;

use super::timing::Timing;
use crate::format::{FramePattern, unread};
use crate::scene::reader::{Entry, Origin, Problem, read_at_most};
use crate::tasks;

/// Read at a time, which bounds the memory on a machine with many cores.
const AT_ONCE: usize = 4;
const MOST_FILES: usize = 100_000;

/// The low corner and the high one.
pub(super) type Bounds = (Vec3, Vec3);

/// Reads a file and those that go with it, and hashes them all.
pub(super) struct Reading {
    hasher: blake3::Hasher,
    most_bytes: u64,
    bytes_read: u64,
}

impl Reading {
    pub fn of_at_most(most_bytes: u64) -> Self {
        Self { hasher: blake3::Hasher::new(), most_bytes, bytes_read: 0 }
    }

    pub fn read(&mut self, path: &Path) -> Result<Vec<u8>, String> {
        // A pipe would block, and could not be read again.
        if path.metadata().is_ok_and(|found| !found.is_file()) {
            return Err("it is not a plain file".to_owned());
        }
        let bytes = read_at_most(path, self.most_bytes).map_err(|cause| cause.to_string())?;
        self.bytes_read += bytes.len() as u64;
        if self.bytes_read > self.most_bytes {
            return Err(format!(
                "together they are over the limit of {} MiB",
                self.most_bytes >> 20
            ));
        }
        self.hasher.update(&(bytes.len() as u64).to_le_bytes()).update(&bytes);
        Ok(bytes)
    }

    pub fn hash(&self) -> blake3::Hash {
        self.hasher.finalize()
    }
}

pub(super) struct Files {
    path: PathBuf,
    pattern: Option<FramePattern>,
    pub origin: Origin,
    most_bytes: u64,
    first_number: i32,
    /// An empty file has the bounds of the next that is not, so that nothing that follows it jumps.
    files: Vec<(blake3::Hash, Bounds)>,
}

/// Gives the bounds of what a file holds, if it holds anything, and whatever else is to be known.
pub(super) type Survey<'a, T> =
    dyn Fn(&Path, &mut Reading) -> Result<(Option<Bounds>, T), String> + Sync + 'a;

impl Files {
    /// Those that `entry` names. It is recorded as a hash of them all.
    pub fn open<T: Send>(
        entry: &Entry,
        most_bytes: u64,
        survey: &Survey<T>,
    ) -> Result<(Self, Vec<T>), Problem> {
        let path = entry.path()?;
        unread::refuse(&path).map_err(|cause| entry.unreadable(cause))?;
        let pattern = FramePattern::parse(&path);
        let numbers =
            pattern.as_ref().map_or(Ok(vec![1]), |pattern| numbers_on_disk(entry, pattern))?;
        let mut own = Self {
            path,
            pattern,
            origin: entry.origin(),
            most_bytes,
            first_number: numbers[0],
            files: Vec::new(),
        };

        let (mut surveys, mut all) = (Vec::new(), blake3::Hasher::new());
        for some in Vec::from_iter(0..numbers.len()).chunks(AT_ONCE) {
            let read =
                tasks::map(some, |&index| own.read(index, |path, reading| survey(path, reading)));
            for outcome in read {
                surveys.push(outcome?);
            }
        }
        let last = surveys.iter().rev().find_map(|(_, (bounds, _))| *bounds);
        let mut bounds = last.ok_or_else(|| {
            entry.unreadable("it is empty: it has no faces, and no voxel above zero")
        })?;
        for (hash, (own_bounds, _)) in surveys.iter().rev() {
            bounds = own_bounds.unwrap_or(bounds);
            own.files.push((*hash, bounds));
            all.update(hash.as_bytes());
        }
        own.files.reverse();
        let files = match own.pattern {
            Some(_) => format!("files {} to {}", numbers[0], numbers[numbers.len() - 1]),
            None => "a file".to_owned(),
        };
        entry.record_hash(&files, all.finalize());
        Ok((own, surveys.into_iter().map(|(_, (_, rest))| rest).collect()))
    }

    fn path_of(&self, index: usize) -> PathBuf {
        self.pattern
            .as_ref()
            .map_or_else(|| self.path.clone(), |it| it.path(self.first_number + index as i32))
    }

    fn read<T>(
        &self,
        index: usize,
        decode: impl FnOnce(&Path, &mut Reading) -> Result<T, String>,
    ) -> Result<(blake3::Hash, T), Problem> {
        let (path, mut reading) = (self.path_of(index), Reading::of_at_most(self.most_bytes));
        let decoded = decode(&path, &mut reading).map_err(|cause| {
            let problem = Problem::unreadable(&self.origin.span, &path, cause);
            if path.exists() { problem } else { problem.note_relative_paths() }
        })?;
        Ok((reading.hash(), decoded))
    }

    /// Reads one again. A file that has changed would put two shots into one cache.
    pub fn load<T>(
        &self,
        index: usize,
        decode: impl FnOnce(&Path, &mut Reading) -> Result<T, String>,
    ) -> Result<T, Problem> {
        match self.read(index, decode)? {
            (hash, decoded) if hash == self.files[index].0 => Ok(decoded),
            _ => Err(Problem::unreadable(
                &self.origin.span,
                &self.path_of(index),
                "it has changed since the work began",
            )
            .help("let the export finish, and run the command again")),
        }
    }

    pub fn is_still(&self) -> bool {
        self.pattern.is_none()
    }

    /// The two files about a frame, and the share of the way from the first to the second.
    pub fn around(&self, frame: f64, timing: &Timing) -> ([usize; 2], f32) {
        timing.among_files(frame, self.first_number, self.files.len())
    }

    pub fn bounds_at(&self, frame: f64, timing: &Timing) -> Bounds {
        let (indices, share) = self.around(frame, timing);
        let [from, to] = indices.map(|index| self.files[index].1);
        (from.0.lerp(to.0, share), from.1.lerp(to.1, share))
    }

    /// The frames at which the first file and the last are shown, unless there is no end to them.
    pub fn frames(&self, timing: &Timing) -> Option<[f64; 2]> {
        timing.frames_of_files(self.first_number, self.files.len()).filter(|_| !self.is_still())
    }
}

/// At least one, and no gap between them.
fn numbers_on_disk(entry: &Entry, pattern: &FramePattern) -> Result<Vec<i32>, Problem> {
    let unfound = |cause: String| entry.unreadable(cause).note_relative_paths();
    let numbers = pattern.frames_on_disk().map_err(|cause| unfound(cause.to_string()))?;
    if let Some(gap) = numbers.windows(2).find(|pair| pair[0] + 1 < pair[1]) {
        let (missing, last) = (gap[0] + 1, numbers[numbers.len() - 1]);
        let cause = format!(
            "frame {missing} is missing from a sequence that runs from {} to {last}",
            numbers[0]
        );
        return Err(Problem::unreadable(&entry.node.span, &pattern.path(missing), cause)
            .help("export every frame, or move away the files that are not of this take"));
    }
    match numbers.len() {
        0 => Err(unfound("no file fits the pattern".to_owned())
            .help("write one # for each digit of the frame's number")),
        1..=MOST_FILES => Ok(numbers),
        count => {
            Err(entry.unreadable(format!("its {count} files are over the limit of {MOST_FILES}")))
        }
    }
}

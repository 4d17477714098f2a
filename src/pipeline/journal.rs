//! What the pipeline tells its caller while it works.

use std::collections::HashSet;
use std::path::PathBuf;

use super::{Failure, Still};
use crate::solver::Measures;

/// A frame that is now up to date, though its files may still be on their way to disk.
pub(crate) struct FrameDone<'a> {
    pub number: i32,
    /// Of a simulated frame, fresh or cached. See [`super::Job::measure_every_frame`].
    pub measures: Option<&'a Measures>,
    /// For each shot, the frame's files.
    pub stills: &'a [Vec<Still>],
    /// The solver computed it in this run.
    pub simulated: bool,
    /// The picture of at least one shot was made in this run.
    pub rendered: bool,
    /// What this run spent on reaching it, with any frames that it passed on the way.
    pub simulate_seconds: f64,
    /// What this run spent on each shot's light and rays.
    pub render_seconds: &'a [f64],
}

/// Hears of a job's progress, on the thread that executes the job.
pub(crate) trait Observer {
    fn note(&mut self, text: &str);
    /// Each warning comes once.
    fn warn(&mut self, text: &str);
    /// The solver has passed a frame on its way to one that was asked for.
    fn passed(&mut self, _number: i32) {}
    /// Frames come in order. A failure stops the job.
    fn frame(&mut self, done: &FrameDone) -> Result<(), Failure>;
}

/// What a task put on disk.
#[derive(Debug, Default)]
pub(super) struct Written {
    pub files: Vec<PathBuf>,
    pub warnings: Vec<String>,
    /// Time spent on pictures.
    pub picture_seconds: f64,
    /// Time spent on simulated frames.
    pub cache_seconds: f64,
}

/// The observer, and the running totals of one job.
pub(super) struct Journal<'a> {
    pub observer: &'a mut dyn Observer,
    pub files: Vec<PathBuf>,
    pub picture_write_seconds: f64,
    pub cache_write_seconds: f64,
    warned: HashSet<String>,
}

impl<'a> Journal<'a> {
    pub fn new(observer: &'a mut dyn Observer) -> Self {
        Self {
            observer,
            files: Vec::new(),
            picture_write_seconds: 0.0,
            cache_write_seconds: 0.0,
            warned: HashSet::new(),
        }
    }

    pub fn note(&mut self, text: impl AsRef<str>) {
        self.observer.note(text.as_ref());
    }

    pub fn warn(&mut self, warnings: impl IntoIterator<Item = impl AsRef<str>>) {
        for warning in warnings {
            if self.warned.insert(warning.as_ref().to_owned()) {
                self.observer.warn(warning.as_ref());
            }
        }
    }

    pub fn wrote(&mut self, written: Written) {
        self.files.extend(written.files);
        self.picture_write_seconds += written.picture_seconds;
        self.cache_write_seconds += written.cache_seconds;
        self.warn(written.warnings);
    }
}

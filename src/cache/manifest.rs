//! The record of what a cache was last simulated from, and of which frame numbers are its own.

use std::fs;
use std::ops::RangeInclusive;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{CacheError, Fingerprint, Inputs, stamp, store};

/// Frames stand alone, so a lost manifest costs only the detail of some messages.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Manifest {
    pub inputs: Inputs,
    /// Frame numbers that a simulation here has set out to write.
    pub frames: Vec<RangeInclusive<i32>>,
}

#[derive(Serialize)]
struct Stamped<'a> {
    stamp: String,
    #[serde(flatten)]
    manifest: &'a Manifest,
}

impl Manifest {
    pub fn read(path: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(path).ok()?).ok()
    }

    /// Returns a warning if another file had to make way.
    pub fn write(&self, path: &Path) -> Result<Option<String>, CacheError> {
        let stamp = stamp::blank(Fingerprint::of_inputs(&self.inputs, &[]));
        let mut text = serde_json::to_vec_pretty(&Stamped { stamp, manifest: self })
            .expect("strings and numbers are JSON");
        stamp::seal(&mut text, &[]);
        store::write(path, &[&text])
    }

    pub fn owns(&self, frame: i32) -> bool {
        self.frames.iter().any(|range| range.contains(&frame))
    }

    pub fn claim(&mut self, frames: RangeInclusive<i32>) {
        if !frames.clone().all(|frame| self.owns(frame)) {
            self.frames.retain(|old| !frames.contains(old.start()) || !frames.contains(old.end()));
            self.frames.push(frames);
        }
    }
}

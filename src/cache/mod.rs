//! Which files exist and are current: stamps, the folder of simulated frames, and checkpoints.

mod checkpoint;
mod fingerprint;
mod frames;
mod lock;
mod manifest;
mod particles;
pub(crate) mod stamp;
pub(crate) mod store;

use std::fmt::Display;
use std::path::Path;

pub(crate) use checkpoint::Checkpoint;
pub(crate) use fingerprint::{Fingerprint, Inputs};
pub(crate) use frames::{Cache, Record, frame_file};
pub(crate) use lock::{Lock, LockError};
pub(crate) use stamp::Condition;

/// A file or folder that cannot be used, named with the cause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub(crate) struct CacheError(String);

impl CacheError {
    fn cannot(action: &str, path: &Path, cause: impl Display) -> Self {
        Self(format!("cannot {action} {}: {cause}", path.display()))
    }
}

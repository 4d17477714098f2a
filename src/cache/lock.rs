//! The right to write a cache, which one simulation has at a time.

use std::fs::{File, TryLockError};
use std::path::Path;

use super::{CacheError, store};

/// It ends when it is dropped, or when its process dies.
#[derive(Debug)]
pub(crate) struct Lock {
    _file: File,
    /// Says so if the file system has no locks, and nothing is shut out.
    pub warning: Option<String>,
}

#[derive(Debug)]
pub(crate) enum LockError {
    /// By another simulation.
    Held(CacheError),
    Unwritable(CacheError),
}

impl Lock {
    pub(super) fn take(path: &Path, folder: &Path) -> Result<Self, LockError> {
        let file = store::open_to_lock(path).map_err(LockError::Unwritable)?;
        let outcome = file.try_lock();
        Self::after(outcome, file, folder)
    }

    /// Whether any process holds one. This makes no file.
    pub(super) fn is_held(path: &Path) -> bool {
        File::open(path)
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// Lustre without `flock` and NFS without its lock daemon each refuse in their own words. Files
    /// are whole and stamped either way, so two writers could only waste each other's work.
    fn after(
        outcome: Result<(), TryLockError>,
        file: File,
        folder: &Path,
    ) -> Result<Self, LockError> {
        let folder = folder.display();
        let warning = match outcome {
            Ok(()) => None,
            Err(TryLockError::Error(cause)) => Some(format!(
                "the cache {folder} cannot be locked: {cause}; let one simulation write it at a time"
            )),
            Err(TryLockError::WouldBlock) => {
                return Err(LockError::Held(CacheError(format!(
                    "the cache {folder} is locked: another simulation is writing it; \
                     wait for that one, or choose another folder with --cache"
                ))));
            }
        };
        Ok(Self { _file: file, warning })
    }
}

#[cfg(test)]
mod tests {
    use std::io::ErrorKind;

    use super::*;

    #[test]
    fn a_file_system_without_locks_gets_a_warning() {
        let refusal = Err(TryLockError::Error(ErrorKind::Unsupported.into()));
        let lock = Lock::after(refusal, tempfile::tempfile().unwrap(), Path::new("scratch"));
        assert!(lock.unwrap().warning.unwrap().starts_with("the cache scratch cannot be locked"));
    }
}

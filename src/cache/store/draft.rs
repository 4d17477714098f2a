//! A file on its way to its name, which it takes only when it is whole.
//!
//! Until then it is hidden beside its place, as `.plumetrace-<machine>-<random>.part`, and locked by
//! its writer. The lock dies with the process, so a later run can tell a draft that was abandoned.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::Duration;

use sysinfo::System;
use tempfile::{Builder, TempPath};

use crate::cache::Fingerprint;

const PREFIX: &str = ".plumetrace-";
const SUFFIX: &str = ".part";
/// A draft whose lock tells nothing is abandoned once it has not been written for this long.
const LONGEST_PAUSE: Duration = Duration::from_hours(24);

/// Some shared file systems keep each machine's locks apart, so a draft says where it was locked.
static OWN_PREFIX: LazyLock<String> = LazyLock::new(|| {
    let machine = Fingerprint::of_bytes(System::host_name().unwrap_or_default().as_bytes());
    format!("{PREFIX}{:.8}-", machine.to_string())
});

/// It is deleted if it is dropped.
pub(crate) struct Draft {
    pub(super) file: File,
    hidden: TempPath,
    pub(super) path: PathBuf,
}

impl Draft {
    /// Makes the folder if need be.
    pub(super) fn new(path: &Path) -> io::Result<Self> {
        let folder = folder_of(path);
        fs::create_dir_all(folder)?;
        clear_abandoned_once(folder);
        loop {
            let create = |name: &Path| File::create_new(name);
            let made = Builder::new().prefix(&*OWN_PREFIX).suffix(SUFFIX).make_in(folder, create);
            let (file, hidden) = made?.into_parts();
            // In the instant before it is locked, another process may take it for abandoned.
            if !matches!(file.try_lock(), Err(TryLockError::WouldBlock)) && hidden.try_exists()? {
                return Ok(Self { file, hidden, path: path.to_owned() });
            }
        }
    }

    /// A name for another program to write to. It is cleared away as the draft is.
    pub(crate) fn scratch(&self) -> io::Result<TempPath> {
        TempPath::try_from_path(self.hidden.with_added_extension("scratch"))
    }

    /// Takes the place of whatever has its name.
    pub(super) fn replace(self) -> io::Result<()> {
        #[cfg(unix)]
        self.inherit_access();
        self.file.sync_all()?;
        fs::rename(&self.hidden, &self.path)?;
        // A checkpoint must not outlast the frames before it in a power cut.
        #[cfg(unix)]
        File::open(folder_of(&self.path))?.sync_all()?;
        Ok(())
    }

    /// Fails if anything has its name.
    pub(super) fn add(self) -> io::Result<()> {
        self.file.sync_all()?;
        Ok(self.hidden.persist_noclobber(&self.path)?)
    }

    /// A file that a group shares stays shared, as far as this user may arrange that.
    #[cfg(unix)]
    fn inherit_access(&self) {
        use std::os::unix::fs::{MetadataExt, fchown};
        if let Some(old) = self.path.symlink_metadata().ok().filter(fs::Metadata::is_file) {
            let _ = self.file.set_permissions(old.permissions());
            let _ = fchown(&self.file, Some(old.uid()), Some(old.gid()));
        }
    }
}

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Listing a folder for each file in it would cost the square of their number. Other threads wait,
/// since NFS lets a process take a lock that it already holds.
fn clear_abandoned_once(folder: &Path) {
    static CLEARED: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
    let mut cleared = CLEARED.lock().unwrap_or_else(PoisonError::into_inner);
    if cleared.insert(folder.canonicalize().unwrap_or_else(|_| folder.to_owned())) {
        clear_abandoned(folder);
    }
}

/// What cannot be cleared is only clutter, so no failure is reported.
fn clear_abandoned(folder: &Path) {
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let name = entry.file_name().into_string().unwrap_or_default();
        let draft = name.strip_suffix(".scratch").unwrap_or(&name);
        if !(draft.starts_with(PREFIX) && draft.ends_with(SUFFIX)) {
            continue;
        }
        let pause = entry.metadata().and_then(|found| found.modified()).map(|time| time.elapsed());
        let is_old = matches!(pause, Ok(Ok(pause)) if pause > LONGEST_PAUSE);
        // It stays locked until it is gone.
        let file = File::options().write(true).open(folder.join(draft));
        let is_abandoned = match file.as_ref().map(File::try_lock) {
            Ok(Err(TryLockError::WouldBlock)) => false,
            Ok(Ok(())) if draft.starts_with(&*OWN_PREFIX) => true,
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => true,
            _ => is_old,
        };
        if is_abandoned {
            let _ = fs::remove_file(entry.path());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn a_reader_of_the_old_file_never_sees_the_new_bytes() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("new/frame.exr");
        let write = |bytes: &[u8]| {
            let mut draft = Draft::new(&path).unwrap();
            draft.write_all(bytes).and_then(|()| draft.replace()).unwrap();
        };
        write(b"old");
        let reader = File::open(&path).unwrap();
        write(b"newer");
        assert_eq!(io::read_to_string(reader).unwrap(), "old");
        assert_eq!(fs::read(&path).unwrap(), b"newer");
        assert_eq!(fs::read_dir(folder.path().join("new")).unwrap().count(), 1);
    }

    #[test]
    fn only_abandoned_drafts_are_cleared() {
        let folder = tempfile::tempdir().unwrap();
        let live = Draft::new(&folder.path().join("a.mp4")).unwrap();
        let scratch = live.scratch().unwrap();
        fs::write(&scratch, "").unwrap();
        let (now, own) = (SystemTime::now(), &*OWN_PREFIX);
        let others = [
            (format!("{own}killed.part"), now, false),
            (format!("{own}killed.part.scratch"), now, false),
            (".plumetrace-elsewhere-recent.part".to_owned(), now, true),
            (".plumetrace-elsewhere-old.part".to_owned(), now - 2 * LONGEST_PAUSE, false),
            (".a.mp4.backup".to_owned(), now - 2 * LONGEST_PAUSE, true),
        ];
        for (name, time, _) in &others {
            File::create(folder.path().join(name)).unwrap().set_modified(*time).unwrap();
        }
        clear_abandoned(folder.path());
        assert!(live.hidden.exists() && scratch.exists());
        for (name, _, stays) in others {
            assert_eq!(folder.path().join(&name).exists(), stays, "{name}");
        }
    }
}

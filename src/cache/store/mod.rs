//! The one place that writes files: each is whole or absent, and none destroys someone's work.
//!
//! A file that is in the way and cannot be shown to be ours is renamed to end in `.kept`. The
//! functions here then return a warning that says so.

#![allow(clippy::disallowed_methods, reason = "the rest of the crate writes through this module")]

mod draft;

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::{CacheError, Fingerprint, stamp};
pub(crate) use draft::Draft;

/// The text chunk that version 0.1 gave a slice, in place of a stamp.
const OLD_SLICE: &[u8] = b"tEXtplumetrace\0slice";

/// Writes a file that is `parts` in a row. It replaces one that is empty or has a stamp.
pub(crate) fn write(path: &Path, parts: &[&[u8]]) -> Result<Option<String>, CacheError> {
    commit(draft_of(path, parts)?)
}

/// Starts a stamped file that is too long to hold in memory, for [`seal_and_commit`].
pub(crate) fn create(path: &Path) -> Result<Draft, CacheError> {
    Draft::new(path).map_err(unwritable(path))
}

pub(crate) fn seal_and_commit(mut draft: Draft) -> Result<Option<String>, CacheError> {
    stamp::seal_file(&mut draft.file).map_err(unwritable(&draft.path))?;
    commit(draft)
}

/// Writes text that someone may go on to edit. It replaces only a file that is as it was written.
///
/// The checksum of a sealed stamp shows that. Text that has no place for one gets a hidden
/// companion, `.<name>.stamp`, whose stamp holds the text's hash.
pub(crate) fn write_document(path: &Path, text: &[u8]) -> Result<Option<String>, CacheError> {
    let draft = draft_of(path, &[text])?;
    let mut warning = None;
    if path.exists() {
        let old = fs::read(path).map_err(|cause| CacheError::cannot("read", path, cause))?;
        let is_unedited = stamp::is_sealed(&old)
            || stamp::peek(&companion(path), Fingerprint::of_bytes(&old))?.is_current();
        if !(is_unedited || old.is_empty() || old == text) {
            warning = Some(keep(path, "was edited or is another program's")?);
        }
    }
    draft.replace().map_err(unwritable(path))?;
    if !stamp::is_sealed(text) {
        let mut record = format!("{}\n", stamp::blank(Fingerprint::of_bytes(text))).into_bytes();
        stamp::seal(&mut record, &[]);
        warning = warning.or(write(&companion(path), &[&record])?);
    }
    Ok(warning)
}

/// As [`write_new`], but whatever has the name makes way.
pub(crate) fn hand_over(path: &Path, bytes: &[u8]) -> Result<Option<String>, CacheError> {
    let draft = draft_of(path, &[bytes])?;
    let warning = path.is_file().then(|| keep(path, "was in the way")).transpose()?;
    draft.add().map(|()| warning).map_err(unwritable(path))
}

/// Writes a file that is the user's from then on. It fails if anything has the name.
pub(crate) fn write_new(path: &Path, bytes: &[u8]) -> Result<(), CacheError> {
    draft_of(path, &[bytes])?.add().map_err(unwritable(path))
}

/// Opens a file that exists only to be locked, leaving whatever it holds.
pub(super) fn open_to_lock(path: &Path) -> Result<File, CacheError> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)
            .map_err(|cause| CacheError::cannot("make the folder", folder, cause))?;
    }
    // Windows locks no file that is open only for appending.
    File::options().create(true).write(true).truncate(false).open(path).map_err(unwritable(path))
}

fn draft_of(path: &Path, parts: &[&[u8]]) -> Result<Draft, CacheError> {
    let mut draft = create(path)?;
    parts.iter().try_for_each(|part| draft.write_all(part)).map_err(unwritable(path))?;
    Ok(draft)
}

/// An unstamped file may be one of ours in ruins, but nothing can prove that, so it is kept.
fn commit(draft: Draft) -> Result<Option<String>, CacheError> {
    let path = draft.path.clone();
    let is_ours = |head: &Vec<u8>| {
        head.is_empty()
            || stamp::is_in(head)
            || head.windows(OLD_SLICE.len()).any(|text| text == OLD_SLICE)
    };
    let foreign = stamp::head_of(&path)?.filter(|head| !is_ours(head));
    let warning = foreign.map(|_| keep(&path, "is damaged or another program's")).transpose()?;
    draft.replace().map(|()| warning).map_err(unwritable(&path))
}

/// Moves a file out of the way, and says where to.
fn keep(path: &Path, reason: &str) -> Result<String, CacheError> {
    let mut kept = PathBuf::from(path);
    while kept.symlink_metadata().is_ok() {
        kept.as_mut_os_string().push(".kept");
    }
    fs::rename(path, &kept).map_err(|cause| CacheError::cannot("move", path, cause))?;
    Ok(format!("{} {reason}, so it was moved to {}", path.display(), kept.display()))
}

fn companion(path: &Path) -> PathBuf {
    let mut name = OsString::from(".");
    name.extend([path.file_name().unwrap_or_default(), ".stamp".as_ref()]);
    path.with_file_name(name)
}

fn unwritable(path: &Path) -> impl Fn(io::Error) -> CacheError {
    move |cause| CacheError::cannot("write", path, cause)
}

//! Writing a comparison's own files: whole, and only when they are not current.

use std::fs;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use crate::cache::{Fingerprint, stamp};
use crate::cancellation::Cancellation;
use crate::format::write_whole;
use crate::pipeline::{Failure, Observer};

pub(super) struct Writer<'a> {
    pub force: bool,
    pub cancellation: Cancellation,
    pub observer: &'a mut dyn Observer,
    /// Those written so far.
    pub files: Vec<PathBuf>,
}

/// Writes a file's contents, given the stamp to put in them.
type Encode<'a> = dyn Fn(&mut dyn Write, &str) -> Result<(), Failure> + 'a;

impl Writer<'_> {
    /// For a file that is small enough to make first and compare afterwards.
    pub(super) fn plain(&mut self, path: &Path, bytes: &[u8]) -> Result<(), Failure> {
        if self.force || !fs::read(path).is_ok_and(|old| old == bytes) {
            write_whole(path, bytes).map_err(|cause| Failure::file("write", path, cause))?;
            self.files.push(path.to_owned());
        }
        Ok(())
    }

    /// As [`Self::plain`], for bytes that have a stamp.
    pub(super) fn stamped(&mut self, path: &Path, bytes: &[u8]) -> Result<(), Failure> {
        self.make_way(path)?;
        self.plain(path, bytes)
    }

    /// For a file that grows with the number of frames, and so is never held in memory.
    pub(super) fn streamed(
        &mut self,
        path: &Path,
        inputs: Fingerprint,
        encode: &Encode,
    ) -> Result<(), Failure> {
        if !self.force && stamp::examine(path, inputs)?.is_current() {
            return Ok(());
        }
        let unwritable = |cause| Failure::file("write", path, cause);
        let mut out = BufWriter::new(stamp::create(path).map_err(unwritable)?);
        let encoded = encode(&mut out, &stamp::blank(inputs));
        Failure::if_cancelled(&self.cancellation)?;
        encoded.map_err(|cause| Failure::file("write", path, cause))?;
        let file = out.into_inner().map_err(|cause| unwritable(cause.into_error()))?;
        self.make_way(path)?;
        stamp::seal_and_commit(file).map_err(unwritable)?;
        self.files.push(path.to_owned());
        Ok(())
    }

    fn make_way(&mut self, path: &Path) -> Result<(), Failure> {
        stamp::keep_foreign(path)?.inspect(|warning| self.observer.warn(warning));
        Ok(())
    }
}

//! Writing a comparison's own files: whole, and only when they are not current.

use std::fs;
use std::path::{Path, PathBuf};

use crate::cache::{Fingerprint, stamp, store};
use crate::cancellation::Cancellation;
use crate::pipeline::{Encode, Failure, Observer, write_streamed};

pub(super) struct Writer<'a> {
    pub force: bool,
    pub cancellation: Cancellation,
    pub observer: &'a mut dyn Observer,
    /// Those written so far.
    pub files: Vec<PathBuf>,
}

impl Writer<'_> {
    /// For text with no place for a stamp.
    pub(super) fn plain(&mut self, path: &Path, bytes: &[u8]) -> Result<(), Failure> {
        if !self.is_there(path, bytes) {
            self.wrote(path, store::write_document(path, bytes)?);
        }
        Ok(())
    }

    /// For a stamped file that is small enough to make first and compare afterwards.
    pub(super) fn stamped(&mut self, path: &Path, bytes: &[u8]) -> Result<(), Failure> {
        if !self.is_there(path, bytes) {
            self.wrote(path, store::write(path, &[bytes])?);
        }
        Ok(())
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
        self.wrote(path, write_streamed(path, inputs, &self.cancellation, encode)?);
        Ok(())
    }

    fn is_there(&self, path: &Path, bytes: &[u8]) -> bool {
        !self.force && fs::read(path).is_ok_and(|old| old == bytes)
    }

    fn wrote(&mut self, path: &Path, warning: Option<String>) {
        warning.inspect(|warning| self.observer.warn(warning));
        self.files.push(path.to_owned());
    }
}

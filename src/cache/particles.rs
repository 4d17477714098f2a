//! One frame of one system of particles, as a stamped PLY file.

use std::fs;
use std::path::Path;

use super::{CacheError, Fingerprint, stamp, store};
use crate::format::ply;
use crate::frame::Particle;

/// Returns a warning if another file had to make way.
pub(super) fn write(
    path: &Path,
    particles: &[Particle],
    inputs: Fingerprint,
) -> Result<Option<String>, CacheError> {
    let mut head = ply::header(particles.len(), &stamp::blank(inputs)).into_bytes();
    let vertices = bytemuck::cast_slice(particles);
    stamp::seal(&mut head, &[vertices]);
    store::write(path, &[&head, vertices])
}

/// Reads a file that has been judged current.
pub(super) fn read(path: &Path) -> Result<Vec<Particle>, CacheError> {
    let bytes = fs::read(path).map_err(|cause| CacheError::cannot("read", path, cause))?;
    ply::decode(&bytes).map_err(|cause| CacheError::cannot("read", path, cause))
}

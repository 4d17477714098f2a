//! A request to stop, which long loops look for between frames.

use std::sync::atomic::{AtomicBool, Ordering};

use super::Failure;

static REQUESTED: AtomicBool = AtomicBool::new(false);

/// Asks all work to stop. Returns whether that had been asked before.
pub(crate) fn request() -> bool {
    REQUESTED.swap(true, Ordering::SeqCst)
}

/// Fails once a stop has been asked for.
pub(crate) fn check() -> Result<(), Failure> {
    if REQUESTED.load(Ordering::SeqCst) { Err(Failure::Interrupted) } else { Ok(()) }
}

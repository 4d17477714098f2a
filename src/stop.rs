//! A request to stop, which long loops look for. Only the command line makes one.

use std::sync::atomic::{AtomicBool, Ordering};

static REQUESTED: AtomicBool = AtomicBool::new(false);

/// Asks all work to stop. Returns whether that had been asked before.
pub(crate) fn request() -> bool {
    REQUESTED.swap(true, Ordering::SeqCst)
}

/// Once true, it stays true.
pub(crate) fn requested() -> bool {
    REQUESTED.load(Ordering::SeqCst)
}

//! A token by which one piece of work is asked to stop. Long loops look at it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// Asks some work to stop, from any thread. Clones share one flag, and `default()` is not cancelled.
#[derive(Clone, Debug, Default)]
pub struct Cancellation(Arc<AtomicBool>);

impl Cancellation {
    /// The work stops within a step of the solver, or a tile of the picture.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::SeqCst);
    }

    /// Once true, it stays true.
    #[inline]
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }
}

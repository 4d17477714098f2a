//! Writing that overlaps with the next frame's work.

use std::thread::{self, JoinHandle};

use super::Failure;
use super::journal::{Journal, Written};

pub(super) type WriteTask = Box<dyn FnOnce() -> Result<Written, Failure> + Send>;

/// Runs one task at a time, so files land in order and a slow disk cannot pile frames up in memory.
#[derive(Default)]
pub(super) struct Background {
    running: Option<JoinHandle<Result<Written, Failure>>>,
}

impl Background {
    /// Starts `task` once the one before has succeeded.
    pub fn start(&mut self, journal: &mut Journal, task: WriteTask) -> Result<(), Failure> {
        self.finish(journal)?;
        let thread = thread::Builder::new().spawn(task);
        self.running = Some(thread.map_err(Failure::no_thread)?);
        Ok(())
    }

    pub fn finish(&mut self, journal: &mut Journal) -> Result<(), Failure> {
        if let Some(thread) = self.running.take() {
            journal.wrote(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
        }
        Ok(())
    }
}

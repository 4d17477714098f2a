//! Keeps a live view's cache filled, and gives way to any other command that wants it.

use std::sync::Arc;
use std::thread::{self, JoinHandle};

use super::state::{Shared, Version};
use crate::cache::Fingerprint;
use crate::cancellation::Cancellation;
use crate::pipeline::{self, Failure, Job, Work};

const SIMULATING: &str = "simulating";
const WAITING: &str = "another command is simulating into the cache";
const REPLACED: &str =
    "another command has put other values in the cache; save the scene to simulate again";

#[derive(Default)]
pub(super) struct Simulation {
    running: Option<Running>,
    /// Only a save lets it replace frames of other values, which another command may have just made.
    is_saved: bool,
    /// It is not tried again until the next save.
    failure: Option<String>,
}

struct Running {
    inputs: Fingerprint,
    cancellation: Cancellation,
    thread: JoinHandle<Result<(), Failure>>,
}

impl Simulation {
    pub fn note_save(&mut self) {
        (self.is_saved, self.failure) = (true, None);
    }

    /// Finds which frames exist, and starts or stops the solver to suit.
    pub fn tend(&mut self, shared: &Arc<Shared>) {
        let Some(version) = shared.lock().version.clone() else { return };
        if let Some(Running { inputs, thread, .. }) =
            self.running.take_if(|it| it.thread.is_finished())
        {
            match thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)) {
                Ok(()) | Err(Failure::Interrupted) => {}
                Err(failure) => {
                    self.failure = (inputs == version.of_simulation).then(|| failure.to_string())
                }
            }
        }
        let at_hand = pipeline::pictures_at_hand(&version.job).unwrap_or_default();
        let activity = self.direct(shared, &version, at_hand == version.job.frames).unwrap_or_else(
            |failure| {
                self.failure = Some(failure.to_string());
                None
            },
        );

        let state = shared.lock();
        let is_known = state.has_at_hand(&at_hand)
            && (state.activity, &state.failure) == (activity, &self.failure);
        drop(state);
        if !is_known {
            shared.update(|state| {
                state.set_at_hand(at_hand);
                state.is_simulating = matches!(activity, Some(SIMULATING | WAITING));
                (state.activity, state.failure) = (activity, self.failure.clone());
            });
        }
    }

    /// Gives what it is doing or waiting for.
    fn direct(
        &mut self,
        shared: &Arc<Shared>,
        version: &Version,
        is_done: bool,
    ) -> Result<Option<&'static str>, Failure> {
        let Some(cache) = version.job.open_cache() else { return Ok(None) };
        if let Some(running) = &self.running {
            if running.inputs != version.of_simulation || cache.is_wanted() {
                running.cancellation.cancel();
            }
            // A save is spent once its own values are under way, even if they then make way for a run.
            self.is_saved &= running.inputs != version.of_simulation
                || running.cancellation.is_cancelled() && !cache.is_wanted();
            return Ok(Some(SIMULATING));
        }
        if is_done || self.failure.is_some() {
            self.is_saved = false;
            return Ok(None);
        }
        let Some(offer) = cache.offer_to_give_way()? else { return Ok(Some(WAITING)) };
        if !std::mem::take(&mut self.is_saved) && cache.changes().is_some() {
            return Ok(Some(REPLACED));
        }
        let (cancellation, shared) = (Cancellation::default(), Arc::clone(shared));
        let job = Job {
            work: Work::Simulate,
            cancellation: cancellation.clone(),
            frames: version.source_frames.clone(),
            ..version.job.clone()
        };
        let thread = thread::Builder::new().spawn(move || {
            let outcome = pipeline::execute(&job, &mut &*shared);
            drop(offer);
            outcome.map(drop)
        });
        let thread = thread.map_err(Failure::no_thread)?;
        self.running = Some(Running { inputs: version.of_simulation, cancellation, thread });
        Ok(Some(SIMULATING))
    }

    /// Waits for the checkpoint.
    pub fn stop(self) {
        if let Some(Running { cancellation, thread, .. }) = self.running {
            cancellation.cancel();
            // Whatever went wrong, the frames on disk are whole, and the next run finds out the rest.
            _ = thread.join();
        }
    }
}

//! `watch`: a live view of a scene, in a browser.
//!
//! This thread follows the files and the cache. One more simulates into that cache, and one renders
//! from it into memory. They and the server's threads meet in [`state`].

mod files;
mod guides;
mod renderer;
mod server;
mod simulation;
mod state;

use std::path::Path;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use self::files::Files;
use self::simulation::Simulation;
pub(crate) use self::state::Message;
use self::state::{Shared, Version};
use crate::cancellation::Cancellation;
use crate::pipeline::{self, Failure, Job, Needs};

/// How often the scene file is looked at.
const TICK: Duration = Duration::from_millis(10);
/// Any other look is this far from the last at least, and far enough to take a twentieth of a core.
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
/// A scene that was refused may name a file that is yet to come, and does not say which.
const RETRY: Duration = Duration::from_secs(1);
/// A file may be caught while it is being written, so its mistake is told only if it lasts this long.
const SETTLING: Duration = Duration::from_millis(150);

pub(crate) struct Watch {
    shared: Arc<Shared>,
    pub address: String,
}

impl Watch {
    /// With port 0, any that is free.
    pub fn listen(name: &str, port: u16) -> Result<Self, Failure> {
        let shared = Arc::new(Shared::default());
        let port = server::start(&shared, name, port)?;
        Ok(Self { shared, address: format!("http://127.0.0.1:{port}/") })
    }

    /// Goes on until it is cancelled. `scene` is the scene's file, unless a volume stands for it.
    pub fn follow(
        &self,
        scene: Option<&Path>,
        load: &dyn Fn() -> Result<Job, Failure>,
        cancellation: &Cancellation,
        tell: &dyn Fn(&Message),
    ) -> Result<(), Failure> {
        let shared = Arc::clone(&self.shared);
        let renderer = thread::Builder::new().spawn(move || renderer::serve(&shared));
        let renderer = renderer.map_err(Failure::no_thread)?;
        let (mut files, mut simulation) = (Files::new(scene), Simulation::default());
        let (mut next_look, mut retry, mut told) = (Instant::now(), None, Vec::new());
        while !cancellation.is_cancelled() && !renderer.is_finished() {
            let started = Instant::now();
            let is_time = started >= next_look;
            let is_edited = files.scene_has_changed() | (is_time && files.others_have_changed());
            let looking = started.elapsed();
            if is_edited || retry.is_some_and(|time| started >= time) {
                retry = match self.reload(load, &mut files) {
                    Ok(()) => {
                        simulation.note_save();
                        None
                    }
                    Err(_) if is_edited => Some(Instant::now() + SETTLING),
                    Err(failure) => {
                        self.shared.update(|state| state.mistake = Some(failure.to_string()));
                        Some(Instant::now() + RETRY)
                    }
                };
            }
            if is_time || is_edited {
                let started = Instant::now();
                simulation.tend(&self.shared);
                next_look = Instant::now() + SHORTEST_PAUSE.max(20 * (looking + started.elapsed()));
                let messages = self.shared.lock().messages();
                messages.iter().filter(|it| !told.contains(*it)).for_each(tell);
                told = messages;
            }
            thread::sleep(TICK);
        }
        self.shared.update(|state| state.close());
        simulation.stop();
        renderer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        Err(Failure::Interrupted)
    }

    /// A scene with a mistake leaves the last good one at work.
    fn reload(
        &self,
        load: &dyn Fn() -> Result<Job, Failure>,
        files: &mut Files,
    ) -> Result<(), Failure> {
        let job = load()?;
        files.follow(&job.scene);
        let frames = job.source_frames()?;
        let needs = Needs::with_source_frames(&job, &frames)?;
        needs.require_memory()?;
        pipeline::check_outputs(&job)?;
        let (at_hand, version) =
            (pipeline::pictures_at_hand(&job)?, Version::new(job, frames, needs, files.others()));
        self.shared.update(|state| state.show(version, at_hand));
        Ok(())
    }
}

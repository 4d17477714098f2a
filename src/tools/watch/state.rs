//! What the threads of a live view share, and which picture is to be made next.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde_json::{Value, json};

use super::guides::Viewpoint;
use crate::cache::Fingerprint;
use crate::cancellation::Cancellation;
use crate::pipeline::{Failure, FrameDone, Job, Needs, Observer, frame_rate};

/// Once the pictures take this much, only the one that is looked at is made.
const PICTURE_BYTES: usize = 512 << 20;
const MOST_WARNINGS: usize = 20;

/// The scene as it was saved once, with a fingerprint of all that each product depends on.
pub(super) struct Version {
    pub job: Job,
    pub source_frames: Vec<i32>,
    pub needs: Needs,
    pub of_files: Fingerprint,
    pub of_simulation: Fingerprint,
    pub of_smoke: Fingerprint,
    pub of_stage: Fingerprint,
    of_camera: Fingerprint,
    of_pictures: Fingerprint,
}

impl Version {
    /// `files` covers those that the scene names.
    pub fn new(job: Job, source_frames: Vec<i32>, needs: Needs, files: Fingerprint) -> Self {
        let (scene, look) = (&job.scene, job.scene.look_inputs());
        let only = |starts: &[&str]| {
            let chosen = look.iter().filter(|(key, _)| starts.iter().any(|it| key.starts_with(it)));
            format!("{:?}", Vec::from_iter(chosen))
        };
        let simulated = Fingerprint::of_inputs(&scene.simulation_inputs(), &[]);
        let smoke = simulated.and(files).and(only(&["animation", "playback", "volume"]));
        let smoke = smoke.and(scene.animation().frames);
        // A stage has no bounds if neither the camera nor the lights go by them.
        let is_placed =
            scene.look(job.frames[0]).is_ok_and(|it| it.camera.is_some() && !it.lights.is_empty());
        Self {
            of_files: files,
            of_simulation: simulated.and(format_args!("{source_frames:?}")),
            of_smoke: smoke.and(format_args!("{:?}", scene.shown_grids())),
            of_stage: smoke.and(is_placed).and(only(&["smoke.glow"])),
            of_camera: Fingerprint::of_bytes(only(&["camera"]).as_bytes()),
            of_pictures: smoke.and(only(&[""])),
            job,
            source_frames,
            needs,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Pass {
    /// Its smoke is only read, to be at hand when the look changes.
    Hold,
    Draft,
    Final,
}

#[derive(PartialEq, Eq)]
pub(crate) enum Message {
    Error(String),
    Warning(String),
}

/// One thing for the renderer to do.
#[derive(Clone)]
pub(super) struct Task {
    pub frame: i32,
    pub pass: Pass,
    pub version: Arc<Version>,
    pub viewpoint: Option<Viewpoint>,
    pub is_shown: bool,
    pub cancellation: Cancellation,
    look: u64,
}

#[derive(Clone)]
pub(super) struct Rendition {
    pub png: Vec<u8>,
    /// JSON: see [`super::guides::of`].
    pub guides: String,
}

struct Held {
    rendition: Rendition,
    /// No two have the same.
    id: u64,
    look: u64,
    pass: Pass,
}

#[derive(Default)]
pub(super) struct State {
    /// Rises with every change, so that a page can wait for the next.
    revision: u64,
    /// The last that had no mistake.
    pub version: Option<Arc<Version>>,
    pub mistake: Option<String>,
    /// Why the simulation has stopped short.
    pub failure: Option<String>,
    /// What it is doing or waiting for.
    pub activity: Option<&'static str>,
    pub is_simulating: bool,
    warnings: BTreeSet<String>,
    /// The pictures whose smoke exists, in order.
    at_hand: Vec<i32>,
    /// The frame that a page has stopped at. Without one, the last at hand is shown.
    focus: Option<i32>,
    /// In place of the scene's camera.
    viewpoint: Option<Viewpoint>,
    /// Rises whenever the pictures go out of date. Each stays until another takes its place.
    look: u64,
    pictures: BTreeMap<i32, Held>,
    /// Why a frame could not be rendered in this look.
    failed: BTreeMap<i32, String>,
    /// The smoke that the renderer has in memory.
    smoke_held: Option<(Fingerprint, i32)>,
    task: Option<Task>,
    is_closed: bool,
}

impl State {
    pub fn show(&mut self, version: Version, at_hand: Vec<i32>) {
        let differs = |part: fn(&Version) -> Fingerprint| {
            self.version.as_deref().map(part) != Some(part(&version))
        };
        let (has_new_camera, has_new_look) =
            (differs(|it| it.of_camera), differs(|it| it.of_pictures));
        if has_new_camera {
            self.viewpoint = None;
        }
        if has_new_look {
            self.look += 1;
            self.warnings.clear();
            self.task.iter().for_each(|task| task.cancellation.cancel());
        }
        self.pictures.retain(|frame, _| version.job.frames.binary_search(frame).is_ok());
        self.failed.clear();
        (self.version, self.at_hand, self.mistake) = (Some(version.into()), at_hand, None);
    }

    pub fn has_at_hand(&self, frames: &[i32]) -> bool {
        self.at_hand == frames
    }

    pub fn set_at_hand(&mut self, frames: Vec<i32>) {
        self.at_hand = frames;
        self.failed.clear();
    }

    pub fn set_focus(&mut self, frame: Option<i32>) {
        self.focus = frame;
        self.make_way();
    }

    pub fn set_viewpoint(&mut self, viewpoint: Option<Viewpoint>) {
        (self.viewpoint, self.look) = (viewpoint, self.look + 1);
        self.failed.clear();
        self.make_way();
    }

    /// A draft is left to finish, or a drag would show nothing until it ended.
    fn make_way(&self) {
        let is_next =
            |task: &Task| task.look == self.look && self.next() == Some((task.frame, task.pass));
        let running = self.task.iter().filter(|task| task.pass == Pass::Final && !is_next(task));
        running.for_each(|task| task.cancellation.cancel());
    }

    pub fn close(&mut self) {
        self.is_closed = true;
        self.task.iter().for_each(|task| task.cancellation.cancel());
    }

    fn shown(&self) -> Option<i32> {
        let reached =
            self.at_hand.partition_point(|&frame| self.focus.is_none_or(|focus| frame <= focus));
        self.at_hand.get(reached.saturating_sub(1)).copied()
    }

    fn pass_of(&self, frame: i32) -> Option<Pass> {
        self.pictures.get(&frame).filter(|held| held.look == self.look).map(|held| held.pass)
    }

    /// The frame that is looked at comes first, and then drafts of all. A simulation is not slowed by
    /// finals that nobody has asked for.
    fn next(&self) -> Option<(i32, Pass)> {
        let (version, shown) = (self.version.as_ref()?, self.shown()?);
        let is_lacking = |&(frame, pass): &(i32, Pass)| match pass {
            _ if self.failed.contains_key(&frame) => false,
            Pass::Hold => self.smoke_held != Some((version.of_smoke, frame)),
            Pass::Final if self.is_simulating && self.focus != Some(frame) => false,
            _ => self.pass_of(frame) < Some(pass),
        };
        let bytes: usize = self.pictures.values().map(|held| held.rendition.png.len()).sum();
        let (before, after) = self.at_hand.split_at(self.at_hand.partition_point(|&it| it < shown));
        let others = after.iter().chain(before).filter(|it| {
            bytes < PICTURE_BYTES || self.pass_of(**it).is_none() && self.pictures.contains_key(it)
        });
        let others = [Pass::Draft, Pass::Final]
            .into_iter()
            .flat_map(|pass| others.clone().map(move |it| (*it, pass)));
        [Pass::Draft, Pass::Hold, Pass::Final]
            .map(|pass| (shown, pass))
            .into_iter()
            .chain(others)
            .find(is_lacking)
    }

    pub fn finish(
        &mut self,
        task: &Task,
        outcome: Result<Option<Rendition>, Failure>,
        smoke_held: Option<(Fingerprint, i32)>,
    ) {
        (self.task, self.smoke_held) = (None, smoke_held);
        match outcome {
            Ok(Some(rendition)) => {
                let held = Held { rendition, id: self.revision, look: task.look, pass: task.pass };
                self.pictures.insert(task.frame, held);
            }
            Err(failure) if task.look == self.look && !task.cancellation.is_cancelled() => {
                self.failed.insert(task.frame, failure.to_string());
            }
            Ok(None) | Err(_) => {}
        }
    }

    pub fn rendition(&self, frame: i32) -> Option<&Rendition> {
        self.pictures.get(&frame).map(|held| &held.rendition)
    }

    fn error(&self) -> Option<&String> {
        self.mistake.as_ref().or(self.failure.as_ref()).or(self.failed.values().next())
    }

    fn warnings(&self) -> impl Iterator<Item = &String> {
        self.version.iter().flat_map(|version| version.job.scene.warnings()).chain(&self.warnings)
    }

    /// For the terminal.
    pub fn messages(&self) -> Vec<Message> {
        let error = self.error().cloned().map(Message::Error);
        error.into_iter().chain(self.warnings().cloned().map(Message::Warning)).collect()
    }

    /// For the page.
    pub fn summary(&self) -> Value {
        let job = self.version.as_ref().map(|version| &version.job);
        let frames = job.into_iter().flat_map(|job| &job.frames).map(|&frame| {
            let status = match self.pass_of(frame) {
                Some(Pass::Final) => "final",
                Some(_) => "draft",
                None if self.at_hand.binary_search(&frame).is_ok() => "simulated",
                None => "missing",
            };
            json!({ "number": frame, "status": status, "picture": self.pictures.get(&frame).map(|it| it.id) })
        });
        json!({
            "revision": self.revision,
            "look": self.look,
            "fps": job.map(|job| frame_rate(&job.scene, &job.frames)),
            "frames": Vec::from_iter(frames),
            "shown": self.shown(),
            "viewpoint": self.viewpoint,
            "activity": self.activity.or(self.task.as_ref().map(|_| "rendering")),
            "error": self.error(),
            "warnings": Vec::from_iter(self.warnings()),
        })
    }
}

#[derive(Default)]
pub(super) struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

impl Shared {
    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Every change goes through here, and wakes whoever waits for one.
    pub fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.lock();
        state.revision += 1;
        self.changed.notify_all();
        change(&mut state)
    }

    /// The summary, once it is no longer that of a revision or some time has passed.
    pub fn summary_after(&self, revision: Option<u64>, patience: Duration) -> Value {
        let waited = self
            .changed
            .wait_timeout_while(self.lock(), patience, |it| Some(it.revision) == revision);
        waited.unwrap_or_else(PoisonError::into_inner).0.summary()
    }

    /// Waits for one. `None` means that the view has closed.
    pub fn next_task(&self) -> Option<Task> {
        let waited = self
            .changed
            .wait_while(self.lock(), |state| !state.is_closed && state.next().is_none());
        let mut state = waited.unwrap_or_else(PoisonError::into_inner);
        let (frame, pass) = state.next().filter(|_| !state.is_closed)?;
        state.task = Some(Task {
            frame,
            pass,
            version: state.version.clone()?,
            viewpoint: state.viewpoint,
            is_shown: state.shown() == Some(frame),
            cancellation: Cancellation::default(),
            look: state.look,
        });
        state.revision += 1;
        self.changed.notify_all();
        state.task.clone()
    }
}

impl Observer for &Shared {
    fn note(&mut self, _text: &str) {}

    fn warn(&mut self, text: &str) {
        self.update(|state| {
            state.warnings.len() < MOST_WARNINGS && state.warnings.insert(text.to_owned())
        });
    }

    fn frame(&mut self, _done: &FrameDone) -> Result<(), Failure> {
        Ok(())
    }
}

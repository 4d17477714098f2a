//! Runs the solver as far as it must: from the nearest checkpoint to each frame that is wanted.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::background::{Background, WriteTask};
use super::fetched::{Fetched, as_cached, from_cache};
use super::journal::{Journal, Written};
use super::report::{DetailReport, SimulateReport, SimulateStages};
use super::{Failure, Job};
use crate::cache::{Cache, CacheError, Condition, Lock, LockError, Record};
use crate::frame::GridSet;
use crate::scene::Animation;
use crate::solver::{Clock, Reserve, Simulation};

/// Solver time between checkpoints. Saving one takes about 0.1 µs a cell, so they cost about 2%.
const CHECKPOINT_SECONDS_PER_CELL: f64 = 5e-6;
/// The longest keeps the cost of a crash under a minute, whatever the size.
const CHECKPOINT_SECONDS: [f64; 2] = [1.0, 30.0];

pub(super) struct Simulator<'a> {
    job: &'a Job,
    cache: Option<Cache>,
    /// Or why the cache cannot be written, which matters only once a frame must be simulated.
    lock: Result<Option<Lock>, CacheError>,
    /// Started when a frame first needs it, and dropped if it fails.
    simulation: Option<Simulation>,
    reserve: Reserve,
    /// The moment of the checkpoint on disk.
    checkpointed: Option<Clock>,
    since_checkpoint: Duration,
    /// Frames and checkpoints share it, so a checkpoint lands after its frames.
    writer: Background,
    computed: BTreeSet<i32>,
    report: SimulateReport,
}

impl<'a> Simulator<'a> {
    pub fn open(
        job: &'a Job,
        cache: Option<Cache>,
        reserve: Reserve,
        journal: &mut Journal,
    ) -> Result<Self, Failure> {
        let (mut lock, mut checkpointed) = (Ok(None), None);
        if let Some(cache) = &cache {
            lock = match cache.lock(&job.cancellation) {
                Ok(lock) => claim(job, cache, lock, journal).map(Some),
                Err(LockError::Unwritable(cause)) => Err(cause),
                Err(LockError::Held(cause)) => {
                    return Failure::if_cancelled(&job.cancellation).and(Err(cause.into()));
                }
            };
            if let Err(cause) = &lock
                && (job.force || !cache.holds(&job.frames))
            {
                return Err(Failure::work(cause));
            }
            checkpointed = cache.checkpoint().clock(job.scene.animation())?;
        }
        let domain = job.scene.domain().expect("only a domain is simulated");
        Ok(Self {
            job,
            cache,
            lock,
            simulation: None,
            reserve,
            checkpointed,
            since_checkpoint: Duration::ZERO,
            writer: Background::default(),
            computed: BTreeSet::new(),
            report: SimulateReport {
                cells: if domain.is_box() { domain.cells() } else { [0; 3] },
                cell_size: domain.cell_size,
                detail: job.scene.detail().map(|_| DetailReport::default()),
                ..SimulateReport::default()
            },
        })
    }

    pub fn fetch(
        &mut self,
        number: i32,
        needs_smoke: bool,
        journal: &mut Journal,
    ) -> Result<Fetched, Failure> {
        if let Some(cache) = self.cache.as_ref().filter(|_| !self.job.force) {
            let (condition, fetched) = from_cache(self.job, cache, number, needs_smoke)?;
            if condition.is_current() {
                self.report.last = fetched.record;
                return Ok(fetched);
            }
            if matches!(condition, Condition::Damaged | Condition::Unstamped) {
                let path = cache.faulty_path(number);
                journal.warn([format!("{} is damaged, so it is made again", path.display())]);
            }
        }
        let only_pictures_count = self.cache.is_none()
            && !self.job.shots_to_render().is_empty()
            && !self.job.measure_every_frame;
        if only_pictures_count && !needs_smoke {
            return Ok(Fetched::default());
        }
        let started = Instant::now();
        let fetched = self.simulate_to(number, needs_smoke, journal);
        let simulate_seconds = started.elapsed().as_secs_f64();
        self.report.seconds += simulate_seconds;
        Ok(Fetched { simulate_seconds, ..fetched? })
    }

    /// For a caller that is to keep the cache to itself after [`Self::close`].
    pub fn take_lock(&mut self) -> Option<Lock> {
        self.lock.as_mut().ok()?.take()
    }

    /// Saves the state and waits for the disk. Without a cache or a step, there is no report.
    pub fn close(mut self, journal: &mut Journal) -> Result<Option<SimulateReport>, Failure> {
        let started = Instant::now();
        self.save_checkpoint(journal)?;
        self.writer.finish(journal)?;
        self.retire_simulation();
        let reused = self.job.frames.iter().filter(|number| !self.computed.contains(number));
        self.report.frames_reused = if self.cache.is_some() { reused.count() } else { 0 };
        if let Some(detail) = &mut self.report.detail {
            detail.last = self.report.last.as_mut().and_then(|last| last.measures.detail.take());
        }
        self.report.write_seconds = journal.cache_write_seconds;
        self.report.frames_computed = self.computed.len();
        self.report.seconds += started.elapsed().as_secs_f64();
        Ok((self.cache.is_some() || !self.computed.is_empty()).then_some(self.report))
    }

    fn simulate_to(
        &mut self,
        number: i32,
        needs_smoke: bool,
        journal: &mut Journal,
    ) -> Result<Fetched, Failure> {
        let first = self.job.scene.animation().first_frame;
        let frames_before = number.abs_diff(first);
        self.lock.as_ref().map_err(Failure::work)?;
        self.start_within(frames_before, journal)?;
        while self.frames_done() < frames_before {
            let passed = first.saturating_add_unsigned(self.frames_done());
            self.advance(passed, journal)?;
            if let Some(cache) = &self.cache
                && (self.job.force || !cache.examine(passed)?.is_current())
            {
                self.collect(passed, false, journal)?;
            }
            journal.observer.passed(passed);
        }
        self.advance(number, journal)?;
        let fetched = self.collect(number, needs_smoke, journal)?;
        self.save_checkpoint_if_due(journal)?;
        Ok(fetched)
    }

    /// Takes up the furthest state, in memory or on disk, that has done at most `limit` frames.
    fn start_within(&mut self, limit: u32, journal: &mut Journal) -> Result<(), Failure> {
        let (scene, backend) = (&self.job.scene, self.job.backend);
        let now = self.simulation.as_ref().map(Simulation::clock);
        let is_useful = |saved: Clock| saved.frames_done <= limit && is_later(saved, now);
        let helps = self.checkpointed.is_some_and(is_useful) && !self.job.force;
        if let Some(cache) = self.cache.as_ref().filter(|_| helps) {
            if let Some(state) = cache.checkpoint().read(scene.animation())? {
                let moment = describe(state.clock, scene.animation());
                journal.note(format!("resuming from the checkpoint {moment}"));
                self.retire_simulation();
                self.simulation =
                    Some(Simulation::resume(scene, backend, state).map_err(Failure::work)?);
            } else {
                journal.warn(["the checkpoint is damaged, so its frames are simulated again"]);
                self.checkpointed = None;
            }
        }
        if self.simulation.is_none() {
            self.simulation = Some(Simulation::new(scene, backend).map_err(Failure::work)?);
        }
        let reserve = self.reserve;
        self.running().set_reserve(reserve);
        journal.warn(self.running().warnings());
        Ok(())
    }

    /// Steps to the end of the next frame. Stopped between two, it keeps the state for [`Self::close`].
    fn advance(&mut self, number: i32, journal: &mut Journal) -> Result<(), Failure> {
        let frames_done = self.frames_done();
        while self.frames_done() == frames_done {
            Failure::if_cancelled(&self.job.cancellation)?;
            // Before the step, since a frame that has just ended is not yet on its way to disk.
            self.save_checkpoint_if_due(journal)?;
            let started = Instant::now();
            if let Err(cause) = self.running().step() {
                if !cause.leaves_state_whole() {
                    self.retire_simulation();
                }
                return Err(Failure::work(cause));
            }
            self.since_checkpoint += started.elapsed();
        }
        journal.warn(self.running().warnings());
        self.computed.insert(number);
        Ok(())
    }

    /// Takes from the solver what is wanted of the frame that it has just made.
    fn collect(
        &mut self,
        number: i32,
        needs_smoke: bool,
        journal: &mut Journal,
    ) -> Result<Fetched, Failure> {
        let (job, is_cached) = (self.job, self.cache.is_some());
        let settings = job.scene.cache();
        let mut fetched = Fetched { simulated: true, ..Fetched::default() };
        if is_cached || job.measure_every_frame || job.frames.last() == Some(&number) {
            let measures = self.running().measures().map_err(Failure::work)?;
            let max_divergence = self.running().statistics().max_divergence;
            fetched.record = Some(Record { measures, max_divergence });
            self.report.last = fetched.record;
        }
        if !is_cached && !needs_smoke {
            return Ok(fetched);
        }
        let shown = job.shown_grids();
        let cached = if is_cached { settings.grids.clone() } else { GridSet::default() };
        let grids = self.running().frame(&cached.union(shown.clone())).map_err(Failure::work)?;
        fetched.smoke =
            needs_smoke.then(|| Arc::new(as_cached(&grids, settings.precision, &shown)));
        if let (Some(cache), Some(record)) = (self.cache.clone(), fetched.record) {
            self.write(
                journal,
                Box::new(move || {
                    let started = Instant::now();
                    let warnings = cache.write(number, &grids, &record)?;
                    let (files, cache_seconds) = (
                        [vec![cache.path(number)], cache.particle_paths(number)].concat(),
                        started.elapsed().as_secs_f64(),
                    );
                    Ok(Written { files, warnings, cache_seconds, ..Written::default() })
                }),
            )?;
        }
        Ok(fetched)
    }

    fn save_checkpoint_if_due(&mut self, journal: &mut Journal) -> Result<(), Failure> {
        // The detail's state is about as large as that of a cell for every ten voxels.
        let voxels = self.job.scene.detail().map_or(0.0, |detail| f64::from(detail.scale.pow(3)));
        let cells = self.simulation.as_ref().map_or(0, |it| it.statistics().most_cells) as f64
            * (1.0 + 0.1 * voxels);
        let [shortest, longest] = CHECKPOINT_SECONDS;
        let interval = (cells * CHECKPOINT_SECONDS_PER_CELL).clamp(shortest, longest);
        if self.since_checkpoint.as_secs_f64() < interval {
            Ok(())
        } else {
            self.save_checkpoint(journal)
        }
    }

    /// A checkpoint that is further on, as when one early frame is made again, is left in place.
    fn save_checkpoint(&mut self, journal: &mut Journal) -> Result<(), Failure> {
        let is_further = self.simulation.as_ref().is_some_and(|simulation| {
            simulation.statistics().steps > 0 && is_later(simulation.clock(), self.checkpointed)
        });
        let Some(checkpoint) = self.cache.as_ref().filter(|_| is_further).map(Cache::checkpoint)
        else {
            return Ok(());
        };
        let state = self.running().state().map_err(Failure::work)?;
        (self.checkpointed, self.since_checkpoint) = (Some(state.clock), Duration::ZERO);
        self.write(
            journal,
            Box::new(move || {
                Ok(Written {
                    warnings: Vec::from_iter(checkpoint.write(&state)?),
                    ..Written::default()
                })
            }),
        )
    }

    /// After a failed write the state is given up, so that no checkpoint gets ahead of its frames.
    fn write(&mut self, journal: &mut Journal, task: WriteTask) -> Result<(), Failure> {
        self.writer.start(journal, task).inspect_err(|_| self.retire_simulation())
    }

    /// Adds the solver's counts to the report, and frees it.
    fn retire_simulation(&mut self) {
        let Some(simulation) = self.simulation.take() else { return };
        let (counts, report) = (simulation.statistics(), &mut self.report);
        report.steps += counts.steps;
        report.cell_steps += counts.cell_steps;
        report.most_cells = report.most_cells.max(counts.most_cells);
        report.cells = simulation.extent();
        report.pressure_iterations += counts.pressure_iterations;
        let SimulateStages { advect, forces, project } = &mut report.stages;
        *advect += counts.stages.advect;
        *forces += counts.stages.forces;
        *project += counts.stages.project;
        if let Some(DetailReport { work, .. }) = &mut report.detail {
            work.voxel_steps += counts.detail.voxel_steps;
            work.seconds += counts.detail.seconds;
        }
        report.adapter = simulation.adapter().map(str::to_owned);
    }

    fn frames_done(&self) -> u32 {
        self.simulation.as_ref().map_or(0, Simulation::frames_done)
    }

    fn running(&mut self) -> &mut Simulation {
        self.simulation.as_mut().expect("the simulation was started")
    }
}

/// Makes a locked cache ready for the job's frames.
fn claim(job: &Job, cache: &Cache, lock: Lock, journal: &mut Journal) -> Result<Lock, CacheError> {
    journal.warn(&lock.warning);
    if let Some(changes) = cache.changes() {
        journal.note(format!("simulating again: {changes}"));
    }
    let first = job.scene.animation().first_frame;
    journal.warn(cache.claim(first..=job.frames.last().copied().unwrap_or(first))?);
    Ok(lock)
}

fn is_later(clock: Clock, other: Option<Clock>) -> bool {
    other.is_none_or(|other| clock.time() > other.time())
}

/// A moment, as in "after frame 7".
fn describe(clock: Clock, animation: &Animation) -> String {
    let next = animation.first_frame.saturating_add_unsigned(clock.frames_done);
    match (clock.frames_done, clock.steps_done()) {
        (0, _) if clock.time() <= 0.0 => format!("in the pre-roll, at {:.3} s", clock.time()),
        (_, 0) => format!("after frame {}", next - 1),
        (_, steps) => format!("after step {steps} of frame {next}"),
    }
}

//! Where a job's smoke comes from.

use super::fetched::{Fetched, from_cache};
use super::journal::Journal;
use super::report::SimulateReport;
use super::simulator::Simulator;
use super::volume::VolumeFiles;
use super::{Failure, Job, Needs, Work};
use crate::cache::{Cache, Condition, Fingerprint, Lock};

pub(super) struct FrameSource<'a> {
    simulated: Simulated<'a>,
    volumes: VolumeFiles<'a>,
}

enum Simulated<'a> {
    Nothing,
    Solver(Box<Simulator<'a>>),
    Cache(&'a Job, Cache),
}

impl<'a> FrameSource<'a> {
    /// Fails at once if it can already tell that a frame cannot be had.
    pub fn open(job: &'a Job, needs: &Needs, journal: &mut Journal) -> Result<Self, Failure> {
        let volumes = VolumeFiles::open(job)?;
        let simulated = match (job.scene.domain(), job.work, job.open_cache()) {
            (None, Work::Simulate, _) => Err(Failure::usage(
                "there is nothing to simulate: the scene has a [volume], not a [domain]; \
                 `plumetrace render` renders it",
            ))?,
            (None, ..) => Simulated::Nothing,
            (Some(_), Work::Render, None) => Err(Failure::usage(
                "`render` never simulates, so with --no-cache it has no smoke; use `run`",
            ))?,
            (Some(_), Work::Render, Some(cache)) => {
                for &number in &job.frames {
                    require_current(job, &cache, number, &cache.peek(number)?)?;
                }
                Simulated::Cache(job, cache)
            }
            (Some(_), _, cache) => {
                Simulated::Solver(Box::new(Simulator::open(job, cache, needs.reserve(), journal)?))
            }
        };
        Ok(Self { simulated, volumes })
    }

    /// Frees what was read for any other frames.
    pub fn keep_only(&mut self, frames: &[i32]) {
        self.volumes.keep_only(frames);
    }

    /// Tells one frame's smoke from any other, beyond what the scene's own values say of it.
    pub fn identity(&mut self, number: i32) -> Result<Option<Fingerprint>, Failure> {
        self.volumes.identity(number)
    }

    /// Frames are fetched in rising order.
    pub fn fetch(
        &mut self,
        number: i32,
        needs_smoke: bool,
        journal: &mut Journal,
    ) -> Result<Fetched, Failure> {
        let mut fetched = match &mut self.simulated {
            Simulated::Nothing => Fetched::default(),
            Simulated::Solver(simulator) => simulator.fetch(number, needs_smoke, journal)?,
            Simulated::Cache(job, cache) => {
                let (condition, fetched) = from_cache(job, cache, number, needs_smoke)?;
                require_current(job, cache, number, &condition).map(|()| fetched)?
            }
        };
        self.volumes.fetch(number, &mut fetched, needs_smoke, journal).map(|()| fetched)
    }

    /// The cache's, if the solver has it.
    pub fn take_lock(&mut self) -> Option<Lock> {
        match &mut self.simulated {
            Simulated::Solver(simulator) => simulator.take_lock(),
            Simulated::Cache(..) | Simulated::Nothing => None,
        }
    }

    pub fn close(self, journal: &mut Journal) -> Result<Option<SimulateReport>, Failure> {
        match self.simulated {
            Simulated::Solver(simulator) => simulator.close(journal),
            Simulated::Cache(..) | Simulated::Nothing => Ok(None),
        }
    }
}

fn require_current(
    job: &Job,
    cache: &Cache,
    number: i32,
    condition: &Condition,
) -> Result<(), Failure> {
    let fault = match condition {
        Condition::Current(_) => return Ok(()),
        Condition::Missing => "is missing".to_owned(),
        Condition::Damaged => "is damaged".to_owned(),
        Condition::Unstamped => "is damaged, or plumetrace did not write it".to_owned(),
        Condition::Stale => {
            format!("is stale: {}", cache.changes().as_deref().unwrap_or("other values made it"))
        }
    };
    Err(Failure::cannot_render(
        number,
        format!(
            "{} {fault}\n  = help: make it with `{}`",
            cache.faulty_path(number).display(),
            job.simulate_command
        ),
    ))
}

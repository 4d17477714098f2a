//! Where a job's smoke comes from.

use std::sync::Arc;
use std::time::Instant;

use super::journal::Journal;
use super::report::SimulateReport;
use super::simulator::Simulator;
use super::volume::VolumeFiles;
use super::{Failure, Job, Needs, Work};
use crate::cache::{Cache, Condition, Fingerprint, Record};
use crate::format::vdb::{self, Precision};
use crate::frame::{Frame, GridSet};

/// What a source gives for one frame.
#[derive(Default)]
pub(super) struct Supply {
    /// What was simulated, as the renderer is to see it. Present if it was asked for.
    pub smoke: Option<Arc<Frame>>,
    /// The same for each volume that has this frame.
    pub volumes: Vec<Arc<Frame>>,
    pub record: Option<Record>,
    pub simulated: bool,
    pub simulate_seconds: f64,
    pub load_seconds: f64,
}

pub(super) struct Source<'a> {
    simulated: Simulated<'a>,
    volumes: VolumeFiles<'a>,
}

enum Simulated<'a> {
    Nothing,
    Solver(Box<Simulator<'a>>),
    Cache(&'a Job, Cache),
}

impl<'a> Source<'a> {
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

    /// Tells one frame's smoke from any other, beyond what the scene's own values say of it.
    pub fn identity(&mut self, number: i32) -> Result<Option<Fingerprint>, Failure> {
        self.volumes.identity(number)
    }

    /// Frames are fetched in rising order, each after its [`Self::identity`].
    pub fn fetch(
        &mut self,
        number: i32,
        needs_smoke: bool,
        journal: &mut Journal,
    ) -> Result<Supply, Failure> {
        let mut supply = match &mut self.simulated {
            Simulated::Nothing => Supply::default(),
            Simulated::Solver(simulator) => simulator.fetch(number, needs_smoke, journal)?,
            Simulated::Cache(job, cache) => {
                let (condition, supply) = from_cache(job, cache, number, needs_smoke)?;
                require_current(job, cache, number, &condition).map(|()| supply)?
            }
        };
        self.volumes.fetch(&mut supply, needs_smoke, journal).map(|()| supply)
    }

    pub fn close(self, journal: &mut Journal) -> Result<Option<SimulateReport>, Failure> {
        match self.simulated {
            Simulated::Solver(simulator) => simulator.close(journal),
            Simulated::Cache(..) | Simulated::Nothing => Ok(None),
        }
    }
}

/// The grids that the renderer needs, as they would come back from the cache.
pub(crate) fn as_cached(grids: &Frame, precision: Precision, shown: &GridSet) -> Frame {
    let mut smoke = grids.only(shown);
    vdb::round_frame(&mut smoke, precision);
    smoke
}

/// The condition of a frame's file, and what it holds if that is current.
pub(super) fn from_cache(
    job: &Job,
    cache: &Cache,
    number: i32,
    needs_smoke: bool,
) -> Result<(Condition, Supply), Failure> {
    let started = Instant::now();
    let (condition, smoke) = if needs_smoke {
        cache.read(number, &job.shown_grids())?
    } else {
        (cache.examine(number)?, None)
    };
    let supply = Supply {
        smoke: smoke.map(Arc::new),
        record: Record::of(&condition),
        load_seconds: started.elapsed().as_secs_f64(),
        ..Supply::default()
    };
    Ok((condition, supply))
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
    Err(Failure::Work(format!(
        "cannot render frame {number}: {} {fault}\n  = help: make it with `{}`",
        cache.faulty_path(number).display(),
        job.simulate_command
    )))
}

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
    /// As the renderer is to see it. Present if it was asked for.
    pub smoke: Option<Arc<Frame>>,
    pub record: Option<Record>,
    pub simulated: bool,
    pub simulate_seconds: f64,
    pub load_seconds: f64,
}

pub(super) enum Source<'a> {
    Solver(Box<Simulator<'a>>),
    Cache(&'a Job, Cache),
    Volume(VolumeFiles<'a>),
}

impl<'a> Source<'a> {
    /// Fails at once if it can already tell that a frame cannot be had.
    pub fn open(job: &'a Job, needs: &Needs, journal: &mut Journal) -> Result<Self, Failure> {
        match (job.scene.volume(), job.work, job.open_cache()) {
            (Some(_), Work::Simulate, _) => Err(Failure::usage(
                "there is nothing to simulate: the scene has a [volume], not a [domain]; \
                 `plumetrace render` renders it",
            )),
            (Some(volume), ..) => VolumeFiles::open(job, volume).map(Self::Volume),
            (None, Work::Render, None) => Err(Failure::usage(
                "`render` never simulates, so with --no-cache it has no smoke; use `run`",
            )),
            (None, Work::Render, Some(cache)) => {
                for &number in &job.frames {
                    require_current(job, &cache, number, &cache.peek(number)?)?;
                }
                Ok(Self::Cache(job, cache))
            }
            (None, _, cache) => {
                Ok(Self::Solver(Box::new(Simulator::open(job, cache, needs.reserve(), journal)?)))
            }
        }
    }

    /// Tells one frame's smoke from any other, beyond what the scene's own values say of it.
    pub fn identity(&mut self, number: i32) -> Result<Option<Fingerprint>, Failure> {
        match self {
            Self::Volume(files) => files.identity(number).map(Some),
            Self::Solver(_) | Self::Cache(..) => Ok(None),
        }
    }

    /// Frames are fetched in rising order, each after its [`Self::identity`].
    pub fn fetch(
        &mut self,
        number: i32,
        needs_smoke: bool,
        journal: &mut Journal,
    ) -> Result<Supply, Failure> {
        match self {
            Self::Solver(simulator) => simulator.fetch(number, needs_smoke, journal),
            Self::Cache(job, cache) => {
                let (condition, supply) = from_cache(job, cache, number, needs_smoke)?;
                require_current(job, cache, number, &condition).map(|()| supply)
            }
            Self::Volume(files) => files.fetch(needs_smoke, journal),
        }
    }

    pub fn close(self, journal: &mut Journal) -> Result<Option<SimulateReport>, Failure> {
        match self {
            Self::Solver(simulator) => simulator.close(journal),
            Self::Cache(..) | Self::Volume(_) => Ok(None),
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
        simulated: false,
        simulate_seconds: 0.0,
        load_seconds: started.elapsed().as_secs_f64(),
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

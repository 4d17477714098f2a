//! A frame's smoke, as the renderer is to see it.

use std::sync::Arc;
use std::time::Instant;

use super::{Failure, Job};
use crate::cache::{Cache, Condition, Record};
use crate::format::vdb::{self, Precision};
use crate::frame::{Frame, GridSet};

/// What a source gives for one frame.
#[derive(Default)]
pub(crate) struct Fetched {
    /// What was simulated, as the renderer is to see it. Present if it was asked for.
    pub smoke: Option<Arc<Frame>>,
    /// The same for each volume that has this frame.
    pub volumes: Vec<Arc<Frame>>,
    pub record: Option<Record>,
    pub simulated: bool,
    pub simulate_seconds: f64,
    pub load_seconds: f64,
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
) -> Result<(Condition, Fetched), Failure> {
    let started = Instant::now();
    let (condition, smoke) = if needs_smoke {
        cache.read(number, &job.shown_grids())?
    } else {
        (cache.examine(number)?, None)
    };
    let fetched = Fetched {
        smoke: smoke.map(Arc::new),
        record: Record::of(&condition),
        load_seconds: started.elapsed().as_secs_f64(),
        ..Fetched::default()
    };
    Ok((condition, fetched))
}

//! What a job did, in the shape that `--json` prints.

use std::path::PathBuf;

use serde::Serialize;

use crate::cache::Record;
use crate::solver::{DetailMeasures, DetailWork};

#[derive(Clone, Debug)]
pub(crate) struct Report {
    /// The frames and pictures that this job wrote.
    pub files: Vec<PathBuf>,
    pub simulate: Option<SimulateReport>,
    /// Summed over the shots.
    pub render: Option<RenderReport>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct SimulateReport {
    /// Along each axis of the box, or else of the last air that was solved.
    pub cells: [usize; 3],
    /// In metres.
    pub cell_size: f32,
    /// The most that were solved in any step.
    pub most_cells: u64,
    /// Every frame that the solver stepped through, asked for or not.
    pub frames_computed: usize,
    /// Frames that were asked for, and that the solver did not step through.
    pub frames_reused: usize,
    pub steps: u64,
    /// Cells that were solved, summed over the steps.
    pub cell_steps: u64,
    pub seconds: f64,
    pub stages: SimulateStages,
    pub pressure_iterations: u64,
    /// Spent on the cache's frames, by a thread beside the solver.
    pub write_seconds: f64,
    /// Of the last frame.
    #[serde(flatten)]
    pub last: Option<Record>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<DetailReport>,
    #[serde(skip)]
    pub adapter: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub(crate) struct DetailReport {
    /// Of the last frame.
    #[serde(flatten)]
    pub last: Option<DetailMeasures>,
    #[serde(flatten)]
    pub work: DetailWork,
}

/// In seconds.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub(crate) struct SimulateStages {
    pub advect: f64,
    pub forces: f64,
    pub project: f64,
}

#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct RenderReport {
    pub frames_rendered: usize,
    pub frames_reused: usize,
    /// The stages' sum. Writing overlaps with other work, so this can exceed the time that passed.
    pub seconds: f64,
    pub stages: RenderStages,
    /// Camera rays.
    pub samples: u64,
}

/// In seconds.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub(crate) struct RenderStages {
    pub load: f64,
    pub light: f64,
    pub trace: f64,
    pub write: f64,
}

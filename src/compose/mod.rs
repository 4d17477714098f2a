//! Stages that take frames to a frame, between their sources and the renderer.

mod between_particles;
mod blend;
mod blur;
mod coarsen;
mod cross_fade;
mod merge;
#[cfg(test)]
mod plain_warp;
mod retime;
mod sharpness;
mod smooth;
mod subdivide;
#[cfg(test)]
mod tests;
mod warp;
mod weighted;

pub(crate) use blur::Shutter;
pub(crate) use coarsen::coarsened;
pub(crate) use cross_fade::cross_faded;
pub(crate) use merge::{faded, merged};
pub(crate) use retime::between;
pub(crate) use smooth::smoothed;

use crate::grid::resample::TooLarge;
use crate::grid::sparse::HugeTiles;

/// Why a stage cannot make its frame.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(crate) enum ComposeError {
    #[error(transparent)]
    Tiles(#[from] HugeTiles),
    #[error("its volumes cannot be merged onto the voxels of the finest: {0}")]
    Merge(#[from] TooLarge),
}

//! Voxel storage and sampling.

pub(crate) mod arena;
pub(crate) mod block;
pub(crate) mod cubic;
pub(crate) mod dense;
mod patch;
pub(crate) mod patches;
pub(crate) mod resample;
pub(crate) mod sparse;
pub(crate) mod tiling;
pub(crate) mod voxel;
pub(crate) mod window;

/// How a grid is read between its samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Interpolation {
    /// Trilinear, over the 8 nearest samples.
    Linear,
    /// Monotone cubic, over the 64 nearest samples.
    Cubic,
}

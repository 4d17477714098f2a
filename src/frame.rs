//! What passes from the solver to the renderer.

use glam::Vec3;

use crate::grid::sparse::SparseGrid;

/// The smoke at one moment. Every grid is cell-centred.
#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    /// Seconds of solver time.
    pub(crate) time: f64,
    pub(crate) density: SparseGrid<f32>,
    pub(crate) temperature: Option<SparseGrid<f32>>,
    /// In m/s, along the world's axes.
    pub(crate) velocity: Option<SparseGrid<Vec3>>,
    /// Multiplies the albedo. It means nothing where there is no density.
    pub(crate) color: Option<SparseGrid<Vec3>>,
}

//! The weights of multigrid's Jacobi sweeps, for every back end.

use std::f32::consts::PI;

/// The weights of the sweeps on the way down, on the grid `depth` levels below the finest.
///
/// D⁻¹A has eigenvalues up to 2, and those from about 1/3 up are too rough for a coarser grid. The
/// weights are one over the roots of the Chebyshev polynomial that damps a range of them best. A
/// coarse level costs an eighth as much, so more sweeps there are nearly free, and save iterations.
pub(super) fn sweep_weights(depth: usize) -> Vec<f32> {
    let (sweeps, lowest) = if depth == 0 { (2, 0.4) } else { (4, 0.2) };
    let (middle, radius) = (0.5 * (2.0 + lowest), 0.5 * (2.0 - lowest));
    let root = |index: i32| middle + radius * (PI * (index as f32 + 0.5) / sweeps as f32).cos();
    (0..sweeps).map(|index| root(index).recip()).collect()
}

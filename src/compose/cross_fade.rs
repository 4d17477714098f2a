//! Fades from one frame to another that has nothing to do with it, as a loop needs.

use super::ComposeError;
use super::merge::merged;
use crate::frame::Frame;
use crate::grid::sparse::SparseGrid;

/// `share` of the way from the first to the second.
///
/// Volumes are faded, and not pictures, so the smoke still shadows itself. A particle is not half
/// there: each goes, or comes, at a share of its own.
pub(crate) fn cross_faded([from, to]: [&Frame; 2], share: f32) -> Result<Frame, ComposeError> {
    let scaled = |grid: &SparseGrid<f32>, weight: f32| grid.map(|value| value * weight);
    let [from_part, to_part] = [(from, 1.0 - share), (to, share)].map(|(frame, weight)| Frame {
        time: frame.time,
        density: scaled(&frame.density, weight),
        scalars: frame
            .scalars
            .iter()
            .map(|(name, grid)| (name.clone(), scaled(grid, weight)))
            .collect(),
        velocity: frame.velocity.clone(),
        color: frame.color.clone(),
        particles: Vec::new(),
    });
    // The golden ratio spreads any run of ids evenly.
    let has_turned = |id: u32| (id.wrapping_mul(0x9E37_79B9) as f32) < share * u32::MAX as f32;
    let particles = from.particles.iter().zip(&to.particles).map(|(from, to)| {
        let staying = from.iter().filter(|it| !has_turned(it.id));
        Vec::from_iter(staying.chain(to.iter().filter(|it| has_turned(it.id))).copied()).into()
    });
    Ok(Frame { particles: particles.collect(), ..merged(&[&from_part, &to_part])? })
}

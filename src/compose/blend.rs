//! Blends two frames that have been carried to one moment.
//!
//! The flow does not tell all: an emitter's smoke stays where it is, however fast the air goes through
//! it. There the carried frames disagree and the frames as they were do not, so those are blended.

use rustc_hash::FxHashSet;

use crate::grid::resample::{self, TooLarge, Voxels, place_in_brick};
use crate::grid::sparse::SparseGrid;
use crate::grid::voxel::{empty_brick, is_empty};
use crate::tasks;

/// What the product of the carried values counts for. It keeps a fast wisp, which neither frame has here.
const AGREEMENT: f32 = 0.25;

/// One of a frame's grids.
pub(super) struct End {
    pub still: SparseGrid<f32>,
    pub carried: SparseGrid<f32>,
    pub weight: f32,
}

pub(super) fn blended(ends: &[End]) -> Result<Option<SparseGrid<f32>>, TooLarge> {
    let [from, to] = match ends {
        [from, to] if from.still.index_to_world() == to.still.index_to_world() => [from, to],
        _ => {
            return resample::sum(
                ends.iter().map(|end| end.carried.map(|it| it * end.weight)).collect(),
            );
        }
    };
    let bricks = ends.iter().flat_map(|end| end.carried.bricks());
    let origins = FxHashSet::from_iter(bricks.map(|brick| brick.origin));
    let grids = [&from.carried, &to.carried, &from.still, &to.still].map(Voxels::of);
    let bricks = tasks::map(origins, |origin| {
        let (mut brick, mut readers) = (empty_brick(origin), grids.each_ref().map(Voxels::reader));
        for (offset, value) in brick.values.iter_mut().enumerate() {
            let [a, b, still_a, still_b] =
                readers.each_mut().map(|it| it(origin + place_in_brick(offset)));
            let apart = (a - b).powi(2);
            let stays = apart / (apart + (still_a - still_b).powi(2) + AGREEMENT * a * b);
            // Nothing at all, or values so large that they overflow, give no number.
            let stays = if stays.is_nan() { 0.0 } else { stays };
            *value =
                from.weight * (a + stays * (still_a - a)) + to.weight * (b + stays * (still_b - b));
        }
        (!is_empty(&brick)).then_some(brick)
    });
    Ok(Some(SparseGrid::new(
        from.still.index_to_world(),
        bricks.into_iter().flatten().collect(),
        Vec::new(),
    )))
}

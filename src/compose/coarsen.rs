//! A frame on larger voxels, for a draft.

use glam::{DAffine3, DVec3, IVec3};

use crate::frame::Frame;
use crate::grid::resample::place_in_brick;
use crate::grid::sparse::{BRICK_SIDE, Brick, SparseGrid, Tile, brick_offset, cleaned};
use crate::grid::voxel::empty_brick;
use crate::tasks;

/// Bricks that lie far apart never join, however large they get.
const MOST_HALVINGS: usize = 4;

/// Each scalar keeps its total, in about `bricks` at most. Colour is read at any size, and
/// velocity is dropped, since a draft is not blurred.
pub(crate) fn coarsened(frame: &Frame, bricks: usize) -> Frame {
    let coarse = |grid: &SparseGrid<f32>| {
        let mut coarsest = None;
        for _ in 0..MOST_HALVINGS {
            let finer = coarsest.as_ref().unwrap_or(grid);
            if finer.bricks().len() > bricks {
                coarsest = Some(halved(finer));
            }
        }
        coarsest.unwrap_or_else(|| grid.clone())
    };
    Frame {
        time: frame.time,
        density: coarse(&frame.density),
        scalars: frame.scalars.iter().map(|(name, grid)| (name.clone(), coarse(grid))).collect(),
        velocity: None,
        color: frame.color.clone(),
        particles: frame.particles.clone(),
    }
}

/// Each voxel is the mean of eight.
fn halved(grid: &SparseGrid<f32>) -> SparseGrid<f32> {
    let (small, large): (Vec<Tile<f32>>, Vec<_>) =
        grid.tiles().iter().partition(|it| it.side == BRICK_SIDE);
    let filled = Vec::from_iter(
        small.iter().map(|it| Brick { origin: it.origin, values: Box::new([it.value; _]) }),
    );
    let parent = |brick: &Brick<f32>| (brick.origin >> 1_i32) & -BRICK_SIDE;
    let mut children = Vec::from_iter(grid.bricks().iter().chain(&filled));
    children.sort_by_key(|brick| parent(brick).to_array());
    let bricks = tasks::map(children.chunk_by(|a, b| parent(a) == parent(b)), |children| {
        let mut brick = empty_brick::<f32>(parent(children[0]));
        for (child, (offset, value)) in
            children.iter().flat_map(|it| std::iter::repeat(it).zip(it.values.iter().enumerate()))
        {
            let voxel: IVec3 = (child.origin + place_in_brick(offset)) >> 1_i32;
            brick.values[brick_offset(voxel)] += 0.125 * cleaned(*value);
        }
        brick
    });
    let tiles =
        large.into_iter().map(|it| Tile { origin: it.origin >> 1_i32, side: it.side / 2, ..it });
    let to_fine =
        DAffine3::from_translation(DVec3::splat(0.5)) * DAffine3::from_scale(DVec3::splat(2.0));
    SparseGrid::new(grid.index_to_world() * to_fine, bricks, tiles.collect())
}

//! From a tree's leaves and tiles to a sparse grid's.

use glam::DAffine3;

use crate::format::FormatError;
use crate::format::vdb::swap_x_and_z;
use crate::format::vdb::tree::{Leaf, Tree};
use crate::format::vdb::values::{Scratch, Value};
use crate::grid::sparse::{BRICK_VOXELS, Brick, SparseGrid, Tile};
use crate::grid::voxel::{Voxel, empty_brick, is_empty};

/// Unpacks a leaf into the empty brick in its place.
type Fill<'f, T> =
    dyn Fn(&Leaf, &mut Scratch, &mut [T; BRICK_VOXELS]) -> Result<(), FormatError> + Sync + 'f;

pub(super) fn convert_leaves<T: Voxel>(
    tree: &Tree,
    fill: &Fill<T>,
) -> Result<Vec<Brick<T>>, FormatError> {
    let bricks = tree.map_leaves(|leaf, scratch| {
        let mut brick = empty_brick(leaf.origin);
        fill(leaf, scratch, &mut brick.values)?;
        Ok((!is_empty(&brick)).then_some(brick))
    });
    // They are in order, so the error that is reported is the first in the file.
    bricks.filter_map(Result::transpose).collect()
}

pub(super) fn convert_tiles<'t, T: Voxel>(
    tiles: impl Iterator<Item = &'t Tile<Value>>,
    value_of: impl Fn(Value) -> T,
) -> Vec<Tile<T>> {
    let tiles =
        tiles.map(|&Tile { origin, side, value }| Tile { origin, side, value: value_of(value) });
    tiles.filter(|tile| tile.value != T::default()).collect()
}

pub(super) fn copy_active<T: Voxel>(
    Leaf { values, .. }: &Leaf,
    scratch: &mut Scratch,
    brick: &mut [T; BRICK_VOXELS],
) -> Result<(), FormatError> {
    let stored: &[T] = bytemuck::cast_slice(values.floats(scratch)?);
    if values.active.count() == BRICK_VOXELS {
        for (row, stored) in stored.as_chunks::<8>().0.iter().enumerate() {
            let first = swap_x_and_z(8 * row) % 64;
            (0..8).for_each(|z| brick[first + 64 * z] = stored[z]);
        }
    } else {
        values.active.iter().enumerate().for_each(|(nth, slot)| {
            brick[swap_x_and_z(slot)] = stored[if values.has_all { slot } else { nth }];
        });
    }
    Ok(())
}

/// A level set's distances become a ramp across its surface, `ramp` metres wide. One voxel wide, that
/// is the share of each voxel that lies inside.
pub(super) fn fog_inside(
    tree: &Tree,
    ramp: f64,
    index_to_world: DAffine3,
) -> Result<SparseGrid<f32>, FormatError> {
    // Distances stop at the background, which may be less than half a voxel.
    let ramp = if tree.background[0] > 0.0 { ramp.min(2.0 * tree.background[0]) } else { ramp };
    let share_inside = |[distance, ..]: Value| (0.5 - distance / ramp).clamp(0.0, 1.0) as f32;
    let bricks = convert_leaves(tree, &|leaf, scratch, brick| {
        leaf.values.for_each(scratch, |slot, value| {
            if leaf.values.active.has(slot) || value[0] < 0.0 {
                brick[swap_x_and_z(slot)] = share_inside(value);
            }
        })
    })?;
    let tiles = convert_tiles(tree.active_tiles.iter().chain(&tree.inside_tiles), share_inside);
    Ok(SparseGrid::new(index_to_world, bricks, tiles))
}

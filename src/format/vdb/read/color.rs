//! The colour of other programs' smoke.

use glam::{DVec3, Vec3, Vec4};

use super::bricks::{convert_leaves, convert_tiles};
use super::{DENSITY, Reader, VectorPart, sum};
use crate::format::FormatError;
use crate::format::vdb::swap_x_and_z;
use crate::format::vdb::values::Value;
use crate::grid::sparse::{BRICK_VOXELS, Brick, SparseGrid, Tile};

const NAMES: [&str; 2] = ["color", "Cd"];
const UNTINTED: Vec3 = Vec3::ONE;

impl Reader<'_> {
    /// `density` is what was read under `density_name`.
    pub(super) fn color(
        &mut self,
        density_name: &str,
        density: &SparseGrid<f32>,
    ) -> Result<Option<SparseGrid<Vec3>>, FormatError> {
        for name in NAMES {
            if let Some(color) = self.named_color(name)? {
                return Ok(Some(color));
            }
        }
        // Blender's colours belong to its smoke, and not to another grid that is shown instead.
        let Some(suffix) = density_name.strip_prefix(DENSITY) else { return Ok(None) };
        let parts = self.components(["r", "g", "b"].map(|it| format!("color_{it}{suffix}")))?;
        let pigment = sum("color_r", parts.into_iter().map(|part| self.vectors(part)))?;
        // In the first frame of a bake, Blender leaves them empty.
        let pigment = pigment.filter(|it| !(it.bricks().is_empty() && it.tiles().is_empty()));
        Ok(pigment.and_then(|pigment| divided(&pigment, density)))
    }

    pub(super) fn named_color(&self, name: &str) -> Result<Option<SparseGrid<Vec3>>, FormatError> {
        let parts = self.vector_parts(name)?.into_iter().map(|part| self.weighted(part));
        // Resampling leaves weights under 1 at the rim, where the colour must not darken.
        let color = |it: Vec4| if it.w > 0.0 { it.truncate() / it.w.min(1.0) } else { UNTINTED };
        Ok(sum(name, parts)?.map(|weighted| weighted.map(color).with_background(UNTINTED)))
    }

    /// Each active voxel's colour with a weight of 1, which tells black from no colour.
    fn weighted(&self, (grid, axis): VectorPart) -> Result<SparseGrid<Vec4>, FormatError> {
        let index_to_world = self.index_to_world(grid)?;
        let weighted = |value: Value| {
            let value = DVec3::from(value).as_vec3();
            axis.map_or(value, |axis| axis * value.x).extend(1.0)
        };
        grid.with_tree(|tree| {
            let bricks = convert_leaves(&tree, &|leaf, scratch, brick| {
                leaf.values.for_each(scratch, |slot, value| {
                    if leaf.values.active.has(slot) {
                        brick[swap_x_and_z(slot)] = weighted(value);
                    }
                })
            })?;
            let tiles = convert_tiles(tree.active_tiles.iter(), weighted);
            Ok(SparseGrid::new(index_to_world, bricks, tiles))
        })
    }
}

/// The colour, from colour times density. `None` unless the two are on the same voxels.
fn divided(pigment: &SparseGrid<Vec3>, density: &SparseGrid<f32>) -> Option<SparseGrid<Vec3>> {
    if pigment.index_to_world() != density.index_to_world() {
        return None;
    }
    let color = |pigment: Vec3, amount: f32| if amount > 0.0 { pigment / amount } else { UNTINTED };
    let bricks = pigment.bricks().iter().map(|&Brick { origin, ref values }| {
        let amounts = density
            .brick(origin)
            .map_or_else(|| [density.get(origin); BRICK_VOXELS], |it| *it.values);
        let colors = std::array::from_fn(|offset| color(values[offset], amounts[offset]));
        Brick { origin, values: Box::new(colors) }
    });
    let tiles = (pigment.tiles().iter())
        .map(|&tile| Tile { value: color(tile.value, density.get(tile.origin)), ..tile });
    Some(SparseGrid::new(pigment.index_to_world(), bricks.collect(), tiles.collect()))
}

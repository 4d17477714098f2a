//! The colour that smoke carries.

use glam::{IVec3, Vec3, Vec3A};

use super::density::Density;
use super::nodes::{self, BRICK_NODES, Node, node_offset};
use crate::grid::sparse::{BRICK_SIDE, Brick, SparseGrid, brick_offset, cube};
use crate::tasks;

/// Colour times amount, and the amount, at the voxels of each of a [`Density`]'s slots.
///
/// Dividing after interpolation weighs colours by amount, so that clean air tints nothing.
#[derive(Debug)]
pub(crate) struct Tint {
    pub nodes: Vec<Node>,
}

impl Tint {
    pub fn new(colors: &SparseGrid<Vec3>, density: &Density) -> Self {
        let to_color_index = colors.index_to_world().inverse() * density.index_to_world;
        let mut nodes = vec![[0.0; 4]; density.tree.bricks.len() * BRICK_NODES];
        tasks::each(nodes.chunks_mut(BRICK_NODES).zip(&density.tree.bricks), |(nodes, &index)| {
            let entry = density.tree.find(index - density.tree.corner);
            let mut recent: Option<&Brick<Vec3>> = None;
            let mut color_at = |index: IVec3| {
                recent = recent.filter(|brick| brick.origin == index & -BRICK_SIDE);
                recent = recent.or_else(|| colors.brick(index));
                recent.map_or_else(|| colors.get(index), |brick| brick.values[brick_offset(index)])
            };
            for voxel in cube(BRICK_SIDE + 1) {
                let amount = density.voxel_of(entry, voxel) / entry.peak;
                if amount > 0.0 {
                    let place = index.as_dvec3() * f64::from(BRICK_SIDE) + voxel.as_dvec3();
                    let color = color_at(to_color_index.transform_point3(place).round().as_ivec3());
                    let color = color.map(|part| if part > 0.0 { part.min(1.0) } else { 0.0 });
                    nodes[node_offset(voxel)] = (color.extend(1.0) * amount).into();
                }
            }
        });
        Self { nodes }
    }

    #[inline]
    pub fn at(&self, density: &Density, point: Vec3A) -> Vec3A {
        let local = density.world_to_local.transform_point3a(point);
        let local = local.max(Vec3A::ZERO).min(density.tree.high);
        let cell = local.as_ivec3();
        let entry = density.tree.find(cell >> 3);
        if !entry.is_occupied() {
            return Vec3A::ONE;
        }
        let first = entry.slot as usize * BRICK_NODES + node_offset(cell & 7);
        let sum = nodes::read(&self.nodes, first, local - cell.as_vec3a());
        if sum.w > 0.0 { Vec3A::from_vec4(sum) / sum.w } else { Vec3A::ONE }
    }
}

//! The surface on which a grid has a given value, by surface nets (Gibson 1998).
//!
//! Each cube between eight voxels that the surface cuts has one vertex, at the mean of the points
//! where its edges are cut. Each edge that is cut has a quad, between the four cubes around it.

use glam::{DVec3, IVec3, Vec3};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Indexed;
use crate::grid::resample::Voxels;
use crate::grid::sparse::{BRICK_SIDE, SparseGrid, cube};
use crate::tasks;

/// Tiles are walked a brick at a time, up to this many.
const MOST_BRICKS: f64 = (1 << 22) as f64;

/// The cubes that the surface cuts, by their lowest voxels.
pub(crate) struct Contour(Vec<Cut>);

struct Cut {
    cube: IVec3,
    vertex: Vec3,
    /// Whether the edge from its lowest voxel is cut, by axis.
    edges: [bool; 3],
}

impl Contour {
    /// `level` is above zero. `None` if the grid's tiles are too large to walk.
    pub(crate) fn new(grid: &SparseGrid<f32>, level: f32) -> Option<Self> {
        let tiles = grid.tiles().iter().filter(|tile| tile.value >= level);
        if tiles.clone().map(|it| f64::from(it.side / BRICK_SIDE).powi(3)).sum::<f64>()
            > MOST_BRICKS
        {
            return None;
        }
        let of_tiles = tiles.flat_map(|tile| {
            let last = tile.side / BRICK_SIDE - 1;
            let outer =
                cube(last + 1).filter(move |it| it.min_element() == 0 || it.max_element() == last);
            outer.map(|step| tile.origin + step * BRICK_SIDE)
        });
        let filled =
            grid.bricks().iter().filter(|it| it.values.iter().any(|&value| value >= level));
        let origins = filled.map(|brick| brick.origin).chain(of_tiles);
        let near = origins
            .flat_map(|origin| cube(2).map(move |step| origin.saturating_sub(step * BRICK_SIDE)));
        let mut origins = Vec::from_iter(FxHashSet::from_iter(near));
        origins.sort_unstable_by_key(|origin| origin.to_array());

        let voxels = Voxels::of(grid);
        let of_brick = |&origin: &IVec3| {
            const SIDE: i32 = BRICK_SIDE + 1;
            let mut reader = voxels.reader();
            let height = |value: f32| if value.is_finite() { value - level } else { -level };
            let heights =
                Vec::from_iter(cube(SIDE).map(|at| height(reader(origin.saturating_add(at)))));
            let cut = |at: IVec3| {
                let (offset, edges) =
                    cut_of(|it| heights[(at + it).dot(IVec3::new(1, SIDE, SIDE * SIDE)) as usize])?;
                let vertex =
                    grid.index_to_world().transform_point3((origin + at).as_dvec3() + offset);
                Some(Cut { cube: origin + at, vertex: vertex.as_vec3(), edges })
            };
            let is_even = heights.iter().all(|height| (*height < 0.0) == (heights[0] < 0.0));
            Vec::from_iter(cube(if is_even { 0 } else { BRICK_SIDE }).filter_map(cut))
        };
        Some(Self(tasks::map(&origins, of_brick).into_iter().flatten().collect()))
    }

    pub(crate) fn triangle_count(&self) -> usize {
        2 * self.0.iter().flat_map(|cut| cut.edges).filter(|is_cut| *is_cut).count()
    }

    pub(crate) fn vertices(&self) -> impl Iterator<Item = Vec3> {
        self.0.iter().map(|cut| cut.vertex)
    }

    pub(crate) fn into_mesh(self) -> Indexed {
        let numbers = FxHashMap::from_iter(self.0.iter().map(|cut| cut.cube).zip(0u32..));
        let mut faces = Vec::with_capacity(self.triangle_count());
        for Cut { cube, edges, .. } in &self.0 {
            for axis in (0..3).filter(|&axis| edges[axis]) {
                let [u, v] = [1, 2].map(|turn| IVec3::AXES[(axis + turn) % 3]);
                let around =
                    [IVec3::ZERO, u, u + v, v].map(|step| numbers.get(&cube.wrapping_sub(step)));
                if let [Some(&a), Some(&b), Some(&c), Some(&d)] = around {
                    faces.extend([[a, b, c], [a, c, d]]);
                }
            }
        }
        // The vertices of two frames are not the same points of the surface, even if the faces agree.
        let mut mesh = Indexed::of_triangles(self.vertices().collect(), faces);
        let cubes =
            blake3::hash(bytemuck::cast_slice(&Vec::from_iter(self.0.iter().map(|it| it.cube))));
        mesh.topology ^= bytemuck::pod_read_unaligned::<u64>(&cubes.as_bytes()[..8]);
        mesh
    }
}

/// Where a cube's vertex lies in it, given how far above the level its corners are.
fn cut_of(height: impl Fn(IVec3) -> f32) -> Option<(DVec3, [bool; 3])> {
    let (mut sum, mut count, mut edges) = (Vec3::ZERO, 0.0, [false; 3]);
    for corner in cube(2) {
        for axis in (0..3).filter(|&axis| corner[axis] == 0) {
            let [from, to] = [corner, corner + IVec3::AXES[axis]].map(&height);
            if (from < 0.0) != (to < 0.0) {
                sum += corner.as_vec3() + Vec3::AXES[axis] * (from / (from - to));
                count += 1.0;
                edges[axis] |= corner == IVec3::ZERO;
            }
        }
    }
    (count > 0.0).then(|| ((sum / count).as_dvec3(), edges))
}

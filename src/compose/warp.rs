//! Carries a grid by the flow between two frames, forward or back. `plain_warp` is the plain twin.

use glam::{DAffine3, IVec3, Vec3, Vec4};
use rustc_hash::FxHashSet;

use super::ComposeError;
use super::weighted::mean;
use crate::grid::resample::{Voxels, known_velocity};
use crate::grid::sparse::{BRICK_SIDE, BRICK_VOXELS, Brick, HugeTiles, SparseGrid, cube, cuboid};
use crate::grid::voxel::{Voxel, empty_brick, is_empty};
use crate::tasks;

/// Ways are traced from every so many voxels, and interpolated between.
const NODE_SPACING: i32 = 2;
const NODES: i32 = BRICK_SIDE / NODE_SPACING + 1;
/// Midpoint steps along a way.
pub(super) const STEPS: u32 = 2;
/// In voxels along any axis. It bounds the time and memory that a wrong unit of speed can take.
const LONGEST_WAY: f32 = 48.0;
/// Tiles are spelled out, up to this many bricks.
const MOST_TILE_BRICKS: f64 = (1 << 15) as f64;

/// The velocities of two frames, which are `seconds` apart.
#[derive(Clone, Copy)]
pub(super) struct Flow<'a> {
    pub velocities: [Option<&'a SparseGrid<Vec3>>; 2],
    pub seconds: f32,
}

/// From one share of the way between those frames to another.
pub(super) struct Warp<'a> {
    pub flow: Flow<'a>,
    pub from: f32,
    pub to: f32,
}

/// What each frame's velocity counts for at a share. Neither weight reaches zero, so that one frame's
/// velocity holds at the very moment of the other too.
#[inline]
pub(super) fn frame_weights(share: f32) -> [f32; 2] {
    [1.001 - share, 0.001 + share]
}

impl<'a> Flow<'a> {
    /// Gives the way in voxels that the air at a point goes between two shares. A file has velocity only
    /// near its smoke, so where one has none the other's holds.
    fn tracer(self, to_world: DAffine3) -> impl FnMut(Vec3, IVec3, [f32; 2]) -> Vec3 + 'a {
        let to_voxels = to_world.inverse().as_affine3a().matrix3 * self.seconds;
        let mut ends = self.velocities.map(|grid| {
            grid.map(|grid| {
                (Voxels::of(grid).into_reader(), grid.index_to_world().inverse() * to_world)
            })
        });
        let mut velocity = move |at: glam::DVec3, share: f32| {
            let mut sum = Vec4::ZERO;
            for (end, weight) in ends.iter_mut().zip(frame_weights(share)) {
                let Some((reader, to_own)) = end else { continue };
                sum += known_velocity(reader, to_own.transform_point3(at)) * weight;
            }
            to_voxels * mean(sum)
        };
        move |point, origin, [from, to]| {
            let (start, step, mut way) =
                (origin.as_dvec3() + point.as_dvec3(), (to - from) / STEPS as f32, Vec3::ZERO);
            for share in (0..STEPS).map(|done| from + step * done as f32) {
                let half_way = way + 0.5 * step * velocity(start + way.as_dvec3(), share);
                way += step * velocity(start + half_way.as_dvec3(), share + 0.5 * step);
            }
            if way.is_finite() {
                way * (LONGEST_WAY / way.abs().max_element()).min(1.0)
            } else {
                Vec3::ZERO
            }
        }
    }
}

impl Warp<'_> {
    /// The grid at the other share, times a weight. Each voxel is traced back, and read by a cubic.
    pub fn carry<T: Voxel>(
        &self,
        grid: &SparseGrid<T>,
        weight: f32,
    ) -> Result<SparseGrid<T>, ComposeError> {
        let (to_world, voxels) = (grid.index_to_world(), Voxels::of(grid));
        let fill = |origin: IVec3| {
            let mut trace = self.flow.tracer(to_world);
            let nodes = cube(NODES).map(|node| (node * NODE_SPACING).as_vec3());
            let sources =
                Vec::from_iter(nodes.map(|node| node + trace(node, origin, [self.to, self.from])));
            let window = Window::around(&sources, origin, &voxels)?;
            let mut brick = empty_brick(origin);
            for (value, voxel) in brick.values.iter_mut().zip(cube(BRICK_SIDE)) {
                *value = window.cubic(source_of(voxel, &sources)) * weight;
            }
            (!is_empty(&brick)).then_some(brick)
        };
        let bricks: Vec<Brick<T>> =
            tasks::map(self.reached(grid)?, fill).into_iter().flatten().collect();
        Ok(SparseGrid::new(to_world, bricks, Vec::new()))
    }

    /// The origins of the bricks that the grid's own are carried into.
    fn reached<T: Voxel>(&self, grid: &SparseGrid<T>) -> Result<Vec<IVec3>, ComposeError> {
        let in_tiles: f64 =
            grid.tiles().iter().map(|tile| f64::from(tile.side / BRICK_SIDE).powi(3)).sum();
        if in_tiles > MOST_TILE_BRICKS {
            let [voxels, most] =
                [in_tiles, MOST_TILE_BRICKS].map(|bricks| bricks * BRICK_VOXELS as f64);
            return Err(HugeTiles { voxels, most: most as u64 }.into());
        }
        let of_tiles = grid
            .tiles()
            .iter()
            .flat_map(|it| cube(it.side / BRICK_SIDE).map(|step| it.origin + step * BRICK_SIDE));
        let origins =
            Vec::from_iter(grid.bricks().iter().map(|brick| brick.origin).chain(of_tiles));
        let ends = tasks::map(origins, |origin| {
            let mut trace = self.flow.tracer(grid.index_to_world());
            let points = cube(3).map(|node| (node * BRICK_SIDE / 2).as_vec3() - 0.5);
            let (low, high) =
                span(points.map(|it| it + trace(it, origin, [self.from, self.to])), 1.0);
            let [low, high] = [low, high].map(|it| it.div_euclid(IVec3::splat(BRICK_SIDE)));
            cuboid(high - low + 1)
                .map(move |step| origin.saturating_add((low + step) * BRICK_SIDE) & -BRICK_SIDE)
        });
        Ok(FxHashSet::from_iter(ends.into_iter().flatten()).into_iter().collect())
    }
}

/// The lowest voxel and the highest that lie within `margin` of the box around some points.
fn span(points: impl Iterator<Item = Vec3>, margin: f32) -> (IVec3, IVec3) {
    let (low, high) =
        points.fold((Vec3::MAX, Vec3::MIN), |(low, high), it| (low.min(it), high.max(it)));
    ((low - margin).ceil().as_ivec3(), (high + margin).floor().as_ivec3())
}

/// Trilinear, between the nodes of a brick.
#[inline]
fn source_of(voxel: IVec3, nodes: &[Vec3]) -> Vec3 {
    let (low, past) =
        (voxel / NODE_SPACING, (voxel % NODE_SPACING).as_vec3() / NODE_SPACING as f32);
    let line = |y: i32, z: i32| {
        let first = (((low.z + z) * NODES + low.y + y) * NODES + low.x) as usize;
        nodes[first].lerp(nodes[first + 1], past.x)
    };
    line(0, 0).lerp(line(1, 0), past.y).lerp(line(0, 1).lerp(line(1, 1), past.y), past.z)
}

/// A dense copy of some of a grid, x fastest.
struct Window<T> {
    /// From a brick's origin.
    low: IVec3,
    size: IVec3,
    values: Vec<T>,
}

impl<T: Voxel> Window<T> {
    /// All that cubics read around some points, which are given from `origin`. `None` if that is all zero.
    fn around(points: &[Vec3], origin: IVec3, voxels: &Voxels<T>) -> Option<Self> {
        let (low, high) = span(points.iter().copied(), 2.01);
        let (size, mut reader) = (high - low + 1, voxels.reader());
        let values = Vec::from_iter(cuboid(size).map(|at| reader(origin.saturating_add(low + at))));
        values.iter().any(|value| *value != T::default()).then_some(Self { low, size, values })
    }

    /// Catmull and Rom's cubic along each axis, held between the eight nearest values.
    #[inline]
    fn cubic(&self, point: Vec3) -> T {
        let place = point - self.low.as_vec3();
        let (first, past) = (place.as_ivec3() - 1, place - place.as_ivec3().as_vec3());
        let [x, y, z] = past.to_array().map(|t| {
            let rest = 1.0 - t;
            [
                -0.5 * t * rest * rest,
                1.0 + t * t * (1.5 * t - 2.5),
                1.0 + rest * rest * (1.5 * rest - 2.5),
                -0.5 * t * t * rest,
            ]
        });
        let row = |j: i32, k: i32| {
            &self.values
                [(((first.z + k) * self.size.y + first.y + j) * self.size.x + first.x) as usize..]
                [..4]
        };
        let (mut low, mut high) = (row(1, 1)[1], row(1, 1)[1]);
        for &value in [row(1, 1), row(2, 1), row(1, 2), row(2, 2)].iter().flat_map(|row| &row[1..3])
        {
            (low, high) = (low.least(value), high.most(value));
        }
        if low == high {
            return low;
        }
        let mut sum = T::default();
        for (k, z) in (0..).zip(z) {
            for (j, y) in (0..).zip(y) {
                let row = row(j, k);
                sum =
                    sum + (row[0] * x[0] + row[1] * x[1] + row[2] * x[2] + row[3] * x[3]) * (y * z);
            }
        }
        sum.most(low).least(high)
    }
}

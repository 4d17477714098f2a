//! Reading a sparse grid at any place, or on the voxels of another.

use std::collections::{BTreeSet, HashMap, HashSet};

use glam::{BVec3, DAffine3, DVec3, IVec3, Vec3, Vec4};

use super::sparse::{BRICK_SIDE, BRICK_VOXELS, Brick, SparseGrid, brick_offset, cube, cuboid};
use super::voxel::{Voxel, empty_brick, is_empty};
use crate::tasks;

/// Why some grids cannot be summed.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(crate) enum TooLarge {
    #[error("they lie too many voxels apart")]
    Apart,
    #[error("their tiles or coarse voxels would fill too much memory")]
    Filled,
}

/// An index and its neighbours' stay well inside an `i32`.
const FARTHEST_INDEX: i32 = 1 << 29;
/// Bricks that a sum may make out of tiles and coarser voxels: a quarter of a GiB of floats.
const MOST_NEW_BRICKS: f64 = (1 << 17) as f64;
/// Transforms are rounded, often to single precision. This near a voxel's centre is on it.
const ON_CENTRE: f64 = 1e-4;

/// The sum, on the voxels of the finest part. The others are read trilinearly.
pub(crate) fn sum<T: Voxel>(
    mut parts: Vec<SparseGrid<T>>,
) -> Result<Option<SparseGrid<T>>, TooLarge> {
    let is_filled = |part: &SparseGrid<T>| !part.bricks().is_empty() || !part.tiles().is_empty();
    if parts.iter().any(is_filled) {
        parts.retain(is_filled);
    } else {
        parts.truncate(1);
    }
    if parts.len() < 2 {
        return Ok(parts.pop());
    }
    let volume = |transform: &DAffine3| transform.matrix3.determinant().abs();
    let transforms = parts.iter().map(SparseGrid::index_to_world);
    let finest = transforms.min_by(|a, b| volume(a).total_cmp(&volume(b))).unwrap_or_default();

    let mut bricks: HashMap<IVec3, Brick<T>> = HashMap::new();
    let mut allowance = MOST_NEW_BRICKS;
    for part in &parts {
        let to_part = part.index_to_world().inverse() * finest;
        let is_aligned = part.index_to_world() == finest;
        let (origins, voxels) = (reach(part, to_part.inverse(), &mut allowance)?, Voxels::of(part));
        let mut reached: Vec<_> = (origins.into_iter())
            .map(|origin| bricks.remove(&origin).unwrap_or_else(|| empty_brick(origin)))
            .collect();
        tasks::each(&mut reached, |Brick { origin, values }| {
            let mut reader = voxels.reader();
            for (offset, value) in values.iter_mut().enumerate() {
                let index = *origin + place_in_brick(offset);
                let added = if is_aligned {
                    reader(index)
                } else {
                    trilinear(&mut reader, to_part.transform_point3(index.as_dvec3()))
                };
                *value = *value + added;
            }
        });
        let filled = reached.into_iter().filter(|brick| !is_empty(brick));
        bricks.extend(filled.map(|brick| (brick.origin, brick)));
    }
    Ok(Some(SparseGrid::new(finest, bricks.into_values().collect(), Vec::new())))
}

/// The origins of the bricks, in another index space, in which `part` may be other than zero.
/// They are paid for out of an `allowance` of bricks.
fn reach<T: Voxel>(
    part: &SparseGrid<T>,
    to_other: DAffine3,
    allowance: &mut f64,
) -> Result<HashSet<IVec3>, TooLarge> {
    /// A turned brick of the same size lies across no more bricks than this.
    const MOST_OVERLAPPED: f64 = 64.0;
    let cubes = part.bricks().iter().map(|brick| (brick.origin, BRICK_SIDE));
    let mut origins = HashSet::new();
    *allowance += MOST_OVERLAPPED * part.bricks().len() as f64;
    for (origin, side) in cubes.chain(part.tiles().iter().map(|tile| (tile.origin, tile.side))) {
        let [low, high] =
            transform_box(to_other, [origin - 1, origin + side].map(|at| at.as_dvec3()));
        let [low, high] = [(low + ON_CENTRE).ceil(), (high - ON_CENTRE).floor()];
        let is_near = |at: DVec3| at.abs().cmplt(DVec3::splat(FARTHEST_INDEX.into())).all();
        if !(is_near(low) && is_near(high)) {
            return Err(TooLarge::Apart);
        }
        let [low, high] = [low, high].map(|at| at.as_ivec3().div_euclid(IVec3::splat(BRICK_SIDE)));
        *allowance -= (high - low + 1).as_dvec3().element_product();
        if *allowance < 0.0 {
            return Err(TooLarge::Filled);
        }
        origins.extend(cuboid(high - low + 1).map(|step| (low + step) * BRICK_SIDE));
    }
    Ok(origins)
}

pub(crate) fn trilinear<T: Voxel>(voxel: &mut impl FnMut(IVec3) -> T, place: DVec3) -> T {
    let low = (place + ON_CENTRE).floor();
    let past = place - low;
    let high_share =
        DVec3::select(past.cmplt(DVec3::splat(ON_CENTRE)), DVec3::ZERO, past).as_vec3();
    let steps = (0..8).map(|corner| IVec3::new(corner & 1, corner >> 1 & 1, corner >> 2));
    steps.fold(T::default(), |sum, step| {
        let weight =
            Vec3::select(step.cmpgt(IVec3::ZERO), high_share, 1.0 - high_share).element_product();
        if weight > 0.0 { sum + voxel(low.as_ivec3().saturating_add(step)) * weight } else { sum }
    })
}

/// The trilinear sum of the voxels that have a velocity, and then that of their weights. A file keeps
/// velocity only in and beside its smoke.
#[inline]
pub(crate) fn known_velocity(reader: &mut impl FnMut(IVec3) -> Vec3, place: DVec3) -> Vec4 {
    let mut known = |index| {
        let velocity = reader(index);
        if velocity != Vec3::ZERO && velocity.is_finite() {
            velocity.extend(1.0)
        } else {
            Vec4::ZERO
        }
    };
    trilinear(&mut known, place)
}

/// The inverse of [`brick_offset`].
pub(crate) fn place_in_brick(offset: usize) -> IVec3 {
    IVec3::new(offset as i32 & 7, offset as i32 >> 3 & 7, offset as i32 >> 6)
}

/// A grid, indexed for reading voxel by voxel.
pub(crate) struct Voxels<'a, T> {
    grid: &'a SparseGrid<T>,
    tiles: HashMap<(IVec3, i32), T>,
    tile_sides: BTreeSet<i32>,
}

impl<'a, T: Voxel> Voxels<'a, T> {
    pub fn of(grid: &'a SparseGrid<T>) -> Self {
        let tiles = grid.tiles().iter().map(|tile| ((tile.origin, tile.side), tile.value));
        let tile_sides = grid.tiles().iter().map(|tile| tile.side).collect();
        Self { grid, tiles: tiles.collect(), tile_sides }
    }

    /// It remembers the last brick, which as a rule holds the next voxel too.
    pub fn reader(&self) -> impl FnMut(IVec3) -> T {
        let mut last = Last::default();
        move |index| self.read(index, &mut last)
    }

    pub fn into_reader(self) -> impl FnMut(IVec3) -> T + use<'a, T> {
        let mut last = Last::default();
        move |index| self.read(index, &mut last)
    }

    #[inline]
    fn read(&self, index: IVec3, last: &mut Last<'a, T>) -> T {
        let origin = index & !(BRICK_SIDE - 1);
        if last.0 != Some(origin) {
            let mut sides = self.tile_sides.iter().copied();
            let tile = sides.find_map(|side| self.tiles.get(&(index & !(side - 1), side)));
            let brick = self.grid.brick(index).map(|brick| &*brick.values);
            *last = (Some(origin), brick, tile.copied().unwrap_or_default());
        }
        last.1.map_or(last.2, |values| values[brick_offset(index)])
    }
}

/// The origin of the brick that was read last, its voxels if it has any, and else its tile's value.
type Last<'a, T> = (Option<IVec3>, Option<&'a [T; BRICK_VOXELS]>, T);

/// A grid's values nearest to the voxels of another's brick.
pub(crate) fn nearest(
    grid: &SparseGrid<Vec3>,
    to_world: DAffine3,
    origin: IVec3,
) -> [Vec3; BRICK_VOXELS] {
    if grid.index_to_world() == to_world {
        return grid
            .brick(origin)
            .map_or_else(|| [grid.get(origin); BRICK_VOXELS], |it| *it.values);
    }
    let to_index = grid.index_to_world().inverse() * to_world;
    let (mut values, mut recent) = ([Vec3::ZERO; BRICK_VOXELS], None::<&Brick<Vec3>>);
    for (value, voxel) in values.iter_mut().zip(cube(BRICK_SIDE)) {
        let index = to_index.transform_point3((origin + voxel).as_dvec3()).round().as_ivec3();
        recent = recent.filter(|brick| brick.origin == index & -BRICK_SIDE);
        recent = recent.or_else(|| grid.brick(index));
        *value = recent.map_or_else(|| grid.get(index), |brick| brick.values[brick_offset(index)]);
    }
    values
}

/// The upright box around a transformed one.
pub(crate) fn transform_box(transform: DAffine3, [low, high]: [DVec3; 2]) -> [DVec3; 2] {
    let corners = (0..8).map(|corner| {
        let is_high = BVec3::new(corner & 1 != 0, corner & 2 != 0, corner & 4 != 0);
        transform.transform_point3(DVec3::select(is_high, high, low))
    });
    corners
        .fold([DVec3::INFINITY, DVec3::NEG_INFINITY], |[low, high], at| [low.min(at), high.max(at)])
}

//! Bringing grids onto one set of voxel centres.

use std::collections::{HashMap, HashSet};

use glam::{DAffine3, DVec3, IVec3, Vec3};
use rayon::prelude::*;

use super::summary::transform_box;
use super::tree::{FARTHEST_INDEX, LOWER, UPPER};
use super::voxel::{Voxel, empty_brick, is_empty};
use crate::format::FormatError;
use crate::grid::sparse::{BRICK_SIDE, BRICK_VOXELS, Brick, SparseGrid, brick_offset, cuboid};

/// Bricks that a sum may make out of tiles and coarser voxels: a quarter of a GiB of floats.
const MOST_NEW_BRICKS: f64 = (1 << 17) as f64;
/// Transforms are rounded, often to single precision. This near a voxel's centre is on it.
const ON_CENTRE: f64 = 1e-4;

/// The sum, on the voxels of the finest part. The others are read trilinearly.
pub(super) fn sum<T: Voxel>(
    mut parts: Vec<SparseGrid<T>>,
) -> Result<Option<SparseGrid<T>>, FormatError> {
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
        reached.par_iter_mut().for_each(|Brick { origin, values }| {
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
) -> Result<HashSet<IVec3>, FormatError> {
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
            return Err(FormatError::new("they lie too many voxels apart"));
        }
        let [low, high] = [low, high].map(|at| at.as_ivec3().div_euclid(IVec3::splat(BRICK_SIDE)));
        *allowance -= (high - low + 1).as_dvec3().element_product();
        if *allowance < 0.0 {
            return Err(FormatError::new(
                "their tiles or coarse voxels would fill too much memory",
            ));
        }
        origins.extend(cuboid(high - low + 1).map(|step| (low + step) * BRICK_SIDE));
    }
    Ok(origins)
}

fn trilinear<T: Voxel>(voxel: &mut impl FnMut(IVec3) -> T, place: DVec3) -> T {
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

/// A staggered grid holds each component on its voxel's low face. Tiles are even, and stay.
pub(super) fn faces_to_centres(faces: &SparseGrid<Vec3>) -> SparseGrid<Vec3> {
    let voxels = Voxels::of(faces);
    let bricks = faces.bricks().par_iter().map(|Brick { origin, values }| {
        let mut readers = [(); 3].map(|()| voxels.reader());
        let centred = std::array::from_fn(|offset| {
            let index = origin + place_in_brick(offset);
            let high = [0, 1, 2].map(|axis| readers[axis](index + IVec3::AXES[axis])[axis]);
            values[offset].midpoint(high.into())
        });
        Brick { origin: *origin, values: Box::new(centred) }
    });
    SparseGrid::new(faces.index_to_world(), bricks.collect(), faces.tiles().to_vec())
}

/// The inverse of [`brick_offset`].
fn place_in_brick(offset: usize) -> IVec3 {
    IVec3::new(offset as i32 & 7, offset as i32 >> 3 & 7, offset as i32 >> 6)
}

/// A grid from a file, indexed for reading voxel by voxel.
struct Voxels<'a, T> {
    grid: &'a SparseGrid<T>,
    tiles: HashMap<(IVec3, i32), T>,
}

impl<'a, T: Voxel> Voxels<'a, T> {
    fn of(grid: &'a SparseGrid<T>) -> Self {
        let tiles = grid.tiles().iter().map(|tile| ((tile.origin, tile.side), tile.value));
        Self { grid, tiles: tiles.collect() }
    }

    /// It remembers the last brick, which as a rule holds the next voxel too.
    fn reader(&self) -> impl FnMut(IVec3) -> T {
        let mut last: (_, Option<&[T; BRICK_VOXELS]>, _) = (None, None, T::default());
        move |index| {
            let origin = index & !(BRICK_SIDE - 1);
            if last.0 != Some(origin) {
                let mut sides = [BRICK_SIDE, LOWER.side(), UPPER.side()].into_iter();
                let tile = sides.find_map(|side| self.tiles.get(&(index & !(side - 1), side)));
                let brick = self.grid.brick(index).map(|brick| &*brick.values);
                last = (Some(origin), brick, tile.copied().unwrap_or_default());
            }
            last.1.map_or(last.2, |values| values[brick_offset(index)])
        }
    }
}

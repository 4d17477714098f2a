//! Sparse grids: 8³ bricks and constant tiles at signed indices, placed by an affine transform.

use std::borrow::Cow;

use glam::{DAffine3, IVec3};

/// Voxels along each side of a brick.
pub(crate) const BRICK_SIDE: i32 = 8;
pub(crate) const BRICK_VOXELS: usize = 512;

/// A cube of 8³ voxels.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Brick<T> {
    /// Index of the lowest voxel: a multiple of 8 on each axis.
    pub origin: IVec3,
    /// In the order of [`brick_offset`].
    pub values: Box<[T; BRICK_VOXELS]>,
}

/// A cube of voxels that all hold one value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Tile<T> {
    /// Index of the lowest voxel: a multiple of `side` on each axis.
    pub origin: IVec3,
    /// A power of two, 8 or more.
    pub side: i32,
    pub value: T,
}

/// Where a voxel lies within its brick: x runs fastest, then y, then z.
pub(crate) fn brick_offset(index: IVec3) -> usize {
    ((index.x & 7) | (index.y & 7) << 3 | (index.z & 7) << 6) as usize
}

/// A grid that holds its background, as a rule zero, wherever it has neither a brick nor a tile.
#[derive(Clone, Debug, PartialEq)]
pub struct SparseGrid<T> {
    index_to_world: DAffine3,
    bricks: Vec<Brick<T>>,
    tiles: Vec<Tile<T>>,
    background: T,
}

impl<T: Copy + Default> SparseGrid<T> {
    /// No two of the bricks and tiles may overlap.
    pub(crate) fn new(
        index_to_world: DAffine3,
        mut bricks: Vec<Brick<T>>,
        tiles: Vec<Tile<T>>,
    ) -> Self {
        bricks.sort_unstable_by_key(|brick| sort_key(brick.origin));
        Self { index_to_world, bricks, tiles, background: T::default() }
    }

    /// Only [`Self::get`] sees it, so it is for grids that are looked up, as colour is.
    pub(crate) fn with_background(self, background: T) -> Self {
        Self { background, ..self }
    }

    /// The grid of what each voxel of its bricks and tiles maps to. Its background is zero.
    pub(crate) fn map<U: Copy + Default>(&self, map: impl Fn(T) -> U) -> SparseGrid<U> {
        let bricks = self.bricks.iter().map(|Brick { origin, values }| Brick {
            origin: *origin,
            values: Box::new(values.map(&map)),
        });
        let tile = |&Tile { origin, side, value }| Tile { origin, side, value: map(value) };
        SparseGrid::new(
            self.index_to_world,
            bricks.collect(),
            self.tiles.iter().map(tile).collect(),
        )
    }

    /// With the same voxels, and nothing in them.
    pub(crate) fn emptied(&self) -> Self {
        Self::new(self.index_to_world, Vec::new(), Vec::new())
    }

    /// Takes a whole index to the centre of that voxel, in metres.
    pub(crate) fn index_to_world(&self) -> DAffine3 {
        self.index_to_world
    }

    /// Sorted by z, then y, then x.
    pub(crate) fn bricks(&self) -> &[Brick<T>] {
        &self.bricks
    }

    pub(crate) fn tiles(&self) -> &[Tile<T>] {
        &self.tiles
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bricks.len() * size_of::<[T; BRICK_VOXELS]>()
    }

    /// Of each voxel of its bricks, and once of each tile.
    pub(crate) fn values(&self) -> impl Iterator<Item = T> {
        let of_bricks = self.bricks.iter().flat_map(|brick| brick.values.iter().copied());
        of_bricks.chain(self.tiles.iter().map(|tile| tile.value))
    }

    /// The brick that holds a voxel.
    pub(crate) fn brick(&self, index: IVec3) -> Option<&Brick<T>> {
        let key = sort_key(index & !(BRICK_SIDE - 1));
        let found = self.bricks.binary_search_by_key(&key, |brick| sort_key(brick.origin));
        found.ok().map(|position| &self.bricks[position])
    }

    /// One voxel's value. This searches, so loops should walk the bricks instead.
    pub(crate) fn get(&self, index: IVec3) -> T {
        if let Some(brick) = self.brick(index) {
            return brick.values[brick_offset(index)];
        }
        let tile = self.tiles.iter().find(|tile| index & !(tile.side - 1) == tile.origin);
        tile.map_or(self.background, |tile| tile.value)
    }
}

/// Tiles are spelled out voxel by voxel, up to this many: a cube of 256 a side.
const MOST_TILE_VOXELS: u64 = 1 << 24;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error(
    "the volume's constant tiles hold {voxels:.0} voxels, and the renderer takes at most {most}"
)]
pub(crate) struct HugeTiles {
    pub voxels: f64,
    pub most: u64,
}

impl SparseGrid<f32> {
    /// The bricks in which some value `counts`, with tiles spelled out.
    pub(crate) fn all_bricks(
        &self,
        counts: &dyn Fn(f32) -> bool,
    ) -> Result<Vec<Cow<'_, Brick<f32>>>, HugeTiles> {
        let tiles = self.tiles.iter().filter(|tile| counts(tile.value));
        let voxels: f64 = tiles.clone().map(|tile| f64::from(tile.side).powi(3)).sum();
        if voxels > MOST_TILE_VOXELS as f64 {
            return Err(HugeTiles { voxels, most: MOST_TILE_VOXELS });
        }
        let from_tiles = tiles.flat_map(|tile| {
            cube(tile.side / BRICK_SIDE).map(|step| {
                let values = Box::new([tile.value; BRICK_VOXELS]);
                Cow::Owned(Brick { origin: tile.origin + step * BRICK_SIDE, values })
            })
        });
        let bricks = self.bricks.iter().filter(|brick| brick.values.iter().any(|&it| counts(it)));
        Ok(bricks.map(Cow::Borrowed).chain(from_tiles).collect())
    }
}

/// An amount that is negative or not finite is none.
#[inline]
pub(crate) fn cleaned(value: f32) -> f32 {
    if value > 0.0 && value < f32::INFINITY { value } else { 0.0 }
}

fn sort_key(origin: IVec3) -> [i32; 3] {
    [origin.z, origin.y, origin.x]
}

/// Every index from zero up to `side` on each axis, x fastest.
pub(crate) fn cube(side: i32) -> impl Iterator<Item = IVec3> + Clone {
    cuboid(IVec3::splat(side))
}

/// Every index from zero up to `size`, x fastest.
pub(crate) fn cuboid(size: IVec3) -> impl Iterator<Item = IVec3> + Clone {
    // Three nested `flat_map`s cost several times this in a `for` loop.
    let mut next = if size.min_element() > 0 { IVec3::ZERO } else { size };
    std::iter::from_fn(move || {
        let index = (next.z < size.z).then_some(next)?;
        next.x += 1;
        if next.x == size.x {
            (next.x, next.y) = (0, next.y + 1);
            if next.y == size.y {
                (next.y, next.z) = (0, next.z + 1);
            }
        }
        Some(index)
    })
}

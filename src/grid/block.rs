//! Boxes of samples, and the places of patches.

use glam::IVec3;

use super::dense::{Site, indices, rows};
use super::sparse::cuboid;

const PATCH_BITS: i32 = 4;
pub(crate) const PATCH_SIDE: i32 = 1 << PATCH_BITS;

/// The samples from `low` up to but not including `high`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Block {
    pub low: IVec3,
    pub high: IVec3,
}

impl Block {
    pub(crate) fn of_size(size: IVec3) -> Self {
        Self { low: IVec3::ZERO, high: size }
    }

    pub(crate) fn size(self) -> IVec3 {
        self.high - self.low
    }

    pub(crate) fn is_empty(self) -> bool {
        self.size().min_element() <= 0
    }

    /// As a float, since open air has more than a `u32` counts.
    pub(crate) fn count(self) -> f64 {
        self.size().max(IVec3::ZERO).as_dvec3().element_product()
    }

    pub(crate) fn contains(self, sample: IVec3) -> bool {
        sample.cmpge(self.low).all() && sample.cmplt(self.high).all()
    }

    #[inline]
    pub(crate) fn nearest(self, sample: IVec3) -> IVec3 {
        sample.min(self.high - 1).max(self.low)
    }

    /// With the faces on its high side, if `site` is a face.
    pub(crate) fn at(self, site: Site) -> Self {
        Self { high: self.high + site.step(), ..self }
    }

    /// Its samples at one index along an axis, which it need not reach.
    pub(crate) fn layer(mut self, axis: usize, index: i32) -> Self {
        (self.low[axis], self.high[axis]) = (index, index + 1);
        self
    }

    /// The first sample of each of its rows.
    pub(crate) fn row_starts(self) -> impl Iterator<Item = IVec3> {
        let size = if self.is_empty() { IVec3::ZERO } else { self.size() };
        rows(size).map(move |(y, z)| self.low + IVec3::new(0, y, z))
    }

    pub(crate) fn grown(self, by: i32) -> Self {
        Self { low: self.low - by, high: self.high + by }
    }

    pub(crate) fn shifted(self, by: IVec3) -> Self {
        Self { low: self.low + by, high: self.high + by }
    }

    pub(crate) fn within(self, other: Self) -> Self {
        Self { low: self.low.max(other.low), high: self.high.min(other.high) }
    }

    /// The least that holds both.
    pub(crate) fn with(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// Its samples' cells, on a grid that is `factor` times as coarse.
    pub(crate) fn coarsened(self, factor: i32) -> Self {
        let factor = IVec3::splat(factor);
        Self { low: self.low.div_euclid(factor), high: (self.high - 1).div_euclid(factor) + 1 }
    }

    pub(crate) fn indices(self) -> impl Iterator<Item = IVec3> {
        indices(self.low, self.high.max(self.low))
    }

    /// The patches that it touches.
    pub(crate) fn places(self) -> impl Iterator<Item = Place> {
        let places =
            Self { low: self.low >> PATCH_BITS, high: ((self.high - 1) >> PATCH_BITS) + 1 };
        cuboid(if self.is_empty() { IVec3::ZERO } else { places.size() })
            .map(move |step| Place::new(places.low + step))
    }
}

/// Where a patch lies. They are ordered as samples are in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Place(u64);

/// For looking up. Its order is not that of the places.
pub(crate) type PlaceMap<T> = rustc_hash::FxHashMap<Place, T>;

impl Place {
    /// For each axis.
    const BITS: u32 = 21;
    const MIDDLE: i32 = 1 << (Self::BITS - 1);

    #[inline]
    pub(crate) fn new(index: IVec3) -> Self {
        let [x, y, z] = (index + Self::MIDDLE).as_u64vec3().to_array();
        Self((z << Self::BITS | y) << Self::BITS | x)
    }

    #[inline]
    pub(crate) fn of_sample(sample: IVec3) -> Self {
        Self::new(sample >> PATCH_BITS)
    }

    /// Counted in patches.
    #[inline]
    pub(crate) fn index(self) -> IVec3 {
        let part = |axis: u32| (self.0 >> (axis * Self::BITS)) as i32 & (2 * Self::MIDDLE - 1);
        IVec3::new(part(0), part(1), part(2)) - Self::MIDDLE
    }

    /// The next along an axis, on its low side (0) or its high side (1).
    pub(crate) fn beside(self, axis: usize, side: usize) -> Self {
        Self::new(self.index() + outward(axis, side))
    }

    #[inline]
    pub(crate) fn block(self) -> Block {
        Block { low: self.index() * PATCH_SIDE, high: (self.index() + 1) * PATCH_SIDE }
    }
}

/// The faces of a cell or a patch, as an axis and a side: 0 for low and 1 for high.
pub(crate) const SIDES: [(usize, usize); 6] = [(0, 0), (0, 1), (1, 0), (1, 1), (2, 0), (2, 1)];

/// From a cell to its neighbour across a face.
pub(crate) fn outward(axis: usize, side: usize) -> IVec3 {
    IVec3::AXES[axis] * (2 * side as i32 - 1)
}

/// The part of a list that lies in one patch, if the list is in the order of its patches.
pub(crate) fn in_place<T>(
    items: &[T],
    place: Place,
    sample: impl Fn(&T) -> IVec3,
) -> std::ops::Range<usize> {
    let start = items.partition_point(|item| Place::of_sample(sample(item)) < place);
    start..start + items[start..].partition_point(|item| Place::of_sample(sample(item)) == place)
}

//! A grid that has storage only where it is not zero: patches of 16³ samples, at any signed place.
//!
//! Kernels do not read patches. They read a [`DenseGrid`], into which [`Patches::gather`] copies a
//! patch's surroundings, and which is small enough to stay in the cache.

use std::collections::BTreeMap;

use glam::IVec3;

use super::dense::{DenseGrid, indices, rows};

pub(crate) const PATCH_SIDE: i32 = 16;
pub(crate) const PATCH_SAMPLES: usize = 4096;

/// x runs fastest, then y, then z.
pub(crate) type Patch = [f32; PATCH_SAMPLES];

/// The samples from `low` up to but not including `high`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Block {
    pub low: IVec3,
    pub high: IVec3,
}

impl Block {
    pub(crate) fn size(self) -> IVec3 {
        self.high - self.low
    }

    pub(crate) fn is_empty(self) -> bool {
        self.size().min_element() <= 0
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
        self.coarsened(PATCH_SIDE).indices().map(Place::new)
    }
}

/// Where a patch lies. They are ordered as samples are in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place {
    z: i32,
    y: i32,
    x: i32,
}

impl Place {
    pub(crate) fn new(IVec3 { x, y, z }: IVec3) -> Self {
        Self { z, y, x }
    }

    pub(crate) fn of_sample(sample: IVec3) -> Self {
        Self::new(sample.div_euclid(IVec3::splat(PATCH_SIDE)))
    }

    /// Counted in patches.
    pub(crate) fn index(self) -> IVec3 {
        IVec3::new(self.x, self.y, self.z)
    }

    pub(crate) fn block(self) -> Block {
        Block { low: self.index() * PATCH_SIDE, high: (self.index() + 1) * PATCH_SIDE }
    }
}

/// Where a sample lies within its patch.
#[inline(always)]
pub(crate) fn patch_offset(sample: IVec3) -> usize {
    let IVec3 { x, y, z } = sample & (PATCH_SIDE - 1);
    ((z * PATCH_SIDE + y) * PATCH_SIDE + x) as usize
}

pub(crate) fn empty_patch() -> Box<Patch> {
    bytemuck::zeroed_box()
}

/// The least block that holds all that is not zero, counted from the patch's own corner.
pub(crate) fn occupied_block(patch: &Patch) -> Option<Block> {
    const SIDE: usize = PATCH_SIDE as usize;
    let mut seen = [[0; SIDE]; 3];
    for (row, values) in patch.as_chunks::<SIDE>().0.iter().enumerate() {
        let bits = values.map(|value| value.abs().to_bits());
        seen[0].iter_mut().zip(bits).for_each(|(seen, bits)| *seen |= bits);
        let any = bits.into_iter().fold(0, |any, bits| any | bits);
        seen[1][row % SIDE] |= any;
        seen[2][row / SIDE] |= any;
    }
    let [x, y, z] = seen.map(|seen| {
        let is_seen = |&bits: &u32| bits != 0;
        Some([seen.iter().position(is_seen)?, seen.iter().rposition(is_seen)? + 1])
    });
    let ends = [x?, y?, z?];
    let [low, high] = [0, 1].map(|side| IVec3::from(ends.map(|ends| ends[side] as i32)));
    Some(Block { low, high })
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Patches(pub BTreeMap<Place, Box<Patch>>);

impl Patches {
    pub(crate) fn at(&self, sample: IVec3) -> f32 {
        self.0.get(&Place::of_sample(sample)).map_or(0.0, |patch| patch[patch_offset(sample)])
    }

    /// Visits some samples, each with its place in the list. Patches are made as they are needed.
    pub(crate) fn update(&mut self, samples: &[IVec3], mut visit: impl FnMut(usize, &mut f32)) {
        let mut count = 0;
        for run in samples.chunk_by(|&one, &next| Place::of_sample(one) == Place::of_sample(next)) {
            let patch = self.0.entry(Place::of_sample(run[0])).or_insert_with(empty_patch);
            for &sample in run {
                visit(count, &mut patch[patch_offset(sample)]);
                count += 1;
            }
        }
    }

    /// Fills a grid and its ghosts, with the sample `low` as its first. False if no patch is there.
    pub(crate) fn gather(&self, low: IVec3, window: &mut DenseGrid) -> bool {
        let layout = window.layout();
        let wanted = layout.with_ghosts().shifted(low);
        let mut found =
            wanted.places().filter_map(|place| Some((place, self.0.get(&place)?))).peekable();
        if found.peek().is_none() {
            return false;
        }
        let window = &mut window[..];
        window.fill(0.0);
        for (place, patch) in found {
            let common = place.block().within(wanted);
            let length = common.size().x as usize;
            for (y, z) in rows(common.size()) {
                let first = common.low + IVec3::new(0, y, z);
                window[layout.index(first - low)..][..length]
                    .copy_from_slice(&patch[patch_offset(first)..][..length]);
            }
        }
        true
    }

    /// For each patch, the three numbers of its place and then its samples.
    pub(crate) fn to_packed(&self) -> Vec<f32> {
        let mut packed = Vec::with_capacity(self.0.len() * (3 + PATCH_SAMPLES));
        for (place, patch) in &self.0 {
            packed.extend(place.index().as_vec3().to_array());
            packed.extend_from_slice(&patch[..]);
        }
        packed
    }

    /// The reverse of [`Self::to_packed`].
    pub(crate) fn from_packed(packed: &[f32]) -> Option<Self> {
        let (records, []) = packed.as_chunks::<{ 3 + PATCH_SAMPLES }>() else { return None };
        let patch = |[x, y, z, values @ ..]: &[f32; 3 + PATCH_SAMPLES]| {
            (Place::new(glam::Vec3::new(*x, *y, *z).as_ivec3()), Box::new(*values))
        };
        Some(Self(records.iter().map(patch).collect()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::grid::dense::Layout;

    #[test]
    fn a_window_holds_what_the_patches_do_on_both_sides_of_the_origin() {
        let value = |at: IVec3| (1 + at.dot(IVec3::new(1, 100, 10_000)).abs()) as f32;
        let filled = Block { low: IVec3::new(-20, -3, 5), high: IVec3::new(9, 18, 7) };
        let (samples, mut patches) = (Vec::from_iter(filled.indices()), Patches::default());
        patches.update(&samples, |index, sample| *sample = value(samples[index]));
        assert_eq!(Patches::from_packed(&patches.to_packed()).as_ref(), Some(&patches));

        let blocks = patches
            .0
            .iter()
            .map(|(place, patch)| occupied_block(patch).unwrap().shifted(place.block().low));
        assert_eq!(blocks.reduce(Block::with), Some(filled));

        let mut window = DenseGrid::new(Layout::new([21, 9, 14])).unwrap();
        window.fill(f32::NAN);
        let low = IVec3::new(-17, 11, -2);
        assert!(patches.gather(low, &mut window));
        for at in window.layout().with_ghosts().indices() {
            let expected = if samples.contains(&(at + low)) { value(at + low) } else { 0.0 };
            assert_eq!([window.at(at), patches.at(at + low)], [expected; 2], "{at}");
        }
        assert!(!patches.gather(IVec3::splat(40), &mut window));
    }
}

//! A grid that is stored only where it is needed: patches of 16³ samples, at any signed place.
//!
//! A kernel that reads far from its own sample does not read patches. It reads a
//! [`Window`](super::window::Window) of a patch's surroundings, which stays in the cache.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ops::Range;

use glam::IVec3;

use super::arena::PatchBox;
use super::block::{Block, Place, PlaceMap, in_place};
pub(crate) use super::patch::{CLEAR, PATCH_PACKETS, PATCH_SAMPLES, Patch, patch_offset};
use crate::tasks;

/// It is zero wherever it has no patch.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Patches(pub BTreeMap<Place, PatchBox>);

impl FromIterator<(Place, PatchBox)> for Patches {
    fn from_iter<I: IntoIterator<Item = (Place, PatchBox)>>(patches: I) -> Self {
        Self(patches.into_iter().collect())
    }
}

impl Patches {
    /// Some grids, given what a task found for each place: a patch of each, or of none.
    pub(crate) fn of_each<const N: usize, E>(
        places: &[Place],
        found: Vec<Result<Vec<PatchBox>, E>>,
    ) -> Result<[Self; N], E> {
        let mut grids = [(); N].map(|()| Vec::new());
        for (&place, patches) in places.iter().zip(found) {
            grids.iter_mut().zip(patches?).for_each(|(grid, patch)| grid.push((place, patch)));
        }
        Ok(grids.map(Self::from_iter))
    }

    pub(crate) fn patch(&self, place: Place) -> &Patch {
        self.0.get(&place).map_or(&CLEAR, |patch| patch)
    }

    /// This searches, so loops should take a [`Self::cursor`].
    pub(crate) fn at(&self, sample: IVec3) -> f32 {
        self.patch(Place::of_sample(sample))[patch_offset(sample)]
    }

    /// Reads samples, and searches only when it goes from one patch to another.
    pub(crate) fn cursor(&self) -> impl Fn(IVec3) -> f32 {
        let last = Cell::new(None);
        move |sample| {
            let place = Place::of_sample(sample);
            let found = last.get().filter(|&(known, _)| known == place);
            let (_, patch) = found.unwrap_or_else(|| (place, self.patch(place)));
            last.set(Some((place, patch)));
            patch[patch_offset(sample)]
        }
    }

    pub(crate) fn places(&self) -> impl Iterator<Item = Place> {
        self.0.keys().copied()
    }

    /// A task for each patch. The results are in order.
    pub(crate) fn map<R: Send>(&self, work: impl Fn(Place, &Patch) -> R + Sync) -> Vec<R> {
        tasks::light(&mut Vec::from_iter(&self.0), &|_, (place, patch)| work(**place, patch))
    }

    pub(crate) fn largest(&self) -> f32 {
        self.map(|_, patch| patch.largest()).into_iter().fold(0.0, f32::max)
    }

    pub(crate) fn change(&mut self, work: impl Fn(Place, &mut Patch) + Sync) {
        tasks::light(&mut Vec::from_iter(&mut self.0), &|_, (place, patch)| work(**place, patch));
    }

    /// Visits each patch that some items lie in, with their range in the list, which is in the
    /// order of its patches. Patches are made as they are needed.
    pub(crate) fn update<T: Sync>(
        &mut self,
        items: &[T],
        sample: impl Fn(&T) -> IVec3,
        visit: impl Fn(Place, Range<usize>, &mut Patch) + Sync,
    ) {
        let (mut taken, mut start) = (Vec::new(), 0);
        while let Some(item) = items.get(start) {
            let place = Place::of_sample(sample(item));
            let end = start + in_place(&items[start..], place, &sample).end;
            taken.push((place, start..end, self.0.remove(&place)));
            start = end;
        }
        tasks::heavy(&mut taken, &|_, (place, range, patch)| {
            visit(*place, range.clone(), patch.get_or_insert_with(PatchBox::clear));
        });
        self.0.extend(taken.into_iter().filter_map(|(place, _, patch)| Some((place, patch?))));
    }

    /// Gives some samples their values, in any order.
    pub(crate) fn set(&mut self, mut samples: Vec<(IVec3, f32)>) {
        samples.sort_by_key(|&(sample, _)| Place::of_sample(sample));
        self.update(
            &samples,
            |it| it.0,
            |_, range, patch| {
                samples[range]
                    .iter()
                    .for_each(|&(sample, value)| patch[patch_offset(sample)] = value);
            },
        );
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
            (Place::new(glam::Vec3::new(*x, *y, *z).as_ivec3()), PatchBox::of(values))
        };
        Some(records.iter().map(patch).collect())
    }

    /// The samples of a block, x fastest.
    pub(crate) fn to_dense(&self, block: Block) -> Vec<f32> {
        let mut dense = vec![0.0; block.count() as usize];
        for (place, patch) in &self.0 {
            let common = place.block().within(block);
            for first in common.row_starts() {
                let row = patch.row(first, common.size().x);
                dense[dense_offset(block, first)..][..row.len()].copy_from_slice(row);
            }
        }
        dense
    }

    /// The reverse of [`Self::to_dense`], with every patch that the block touches.
    pub(crate) fn from_dense(block: Block, dense: &[f32]) -> Self {
        let patch = |place: Place| {
            let (common, mut patch) = (place.block().within(block), PatchBox::clear());
            for first in common.row_starts() {
                let row = patch.row_mut(first, common.size().x);
                row.copy_from_slice(&dense[dense_offset(block, first)..][..row.len()]);
            }
            (place, patch)
        };
        block.places().map(patch).collect()
    }

    pub(crate) fn without_clear(mut self) -> Self {
        self.0.retain(|_, patch| !patch.is_clear());
        self
    }
}

fn dense_offset(block: Block, sample: IVec3) -> usize {
    let (offset, size) = ((sample - block.low).as_usizevec3(), block.size().as_usizevec3());
    (offset.z * size.y + offset.y) * size.x + offset.x
}

/// For each patch, the block in which any of some grids is above `faint` in size.
pub(crate) fn occupied<'a>(
    grids: impl IntoIterator<Item = &'a Patches>,
    faint: f32,
) -> PlaceMap<Block> {
    let mut occupied = PlaceMap::default();
    for grid in grids {
        let blocks = grid.map(|place, patch| Some((place, patch.occupied_block(faint)?)));
        for (place, block) in blocks.into_iter().flatten() {
            let block = block.shifted(place.block().low);
            occupied
                .entry(place)
                .and_modify(|it: &mut Block| *it = it.with(block))
                .or_insert(block);
        }
    }
    occupied
}

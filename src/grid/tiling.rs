//! The patches that hold air: all of a box, or those around the smoke.
//!
//! A patch has its cells' low faces. The high faces of the air's last cells therefore lie in the
//! first layer of a patch that has no air, which only that component of the velocity has.

use std::io;

use super::block::{Block, Place, PlaceMap};
use super::dense::{Beyond, Site};
use super::patches::Patches;
use super::window::{Ghosts, Window};

#[derive(Debug, PartialEq)]
pub(crate) struct Tiling {
    /// No air lies outside these cells.
    pub bounds: Block,
    /// By axis: whether the low side of the bounds is open, and the high side.
    pub open: [[bool; 2]; 3],
    /// In order.
    pub places: Vec<Place>,
    numbers: PlaceMap<u32>,
}

impl Tiling {
    pub(crate) fn new(bounds: Block, open: [[bool; 2]; 3], mut places: Vec<Place>) -> Self {
        places.sort_unstable();
        places.dedup();
        let numbers = places.iter().copied().zip(0..).collect();
        Self { bounds, open, places, numbers }
    }

    /// Whether it has every patch within its bounds.
    pub(crate) fn is_full(&self) -> bool {
        self.bounds.coarsened(super::block::PATCH_SIDE).count() == self.places.len() as f64
    }

    /// Its place in [`Self::places`].
    #[inline]
    pub(crate) fn number(&self, place: Place) -> Option<usize> {
        self.numbers.get(&place).map(|&number| number as usize)
    }

    #[inline]
    pub(crate) fn contains(&self, place: Place) -> bool {
        self.numbers.contains_key(&place)
    }

    /// The cells of one of its patches.
    pub(crate) fn cells(&self, place: Place) -> Block {
        place.block().within(self.bounds)
    }

    pub(crate) fn cell_count(&self) -> u64 {
        self.places.iter().map(|&place| self.cells(place).count() as u64).sum()
    }

    /// The least block that holds all its cells.
    pub(crate) fn hull(&self) -> Option<Block> {
        self.places.iter().map(|&place| self.cells(place)).reduce(Block::with)
    }

    /// The samples that a grid has in any patch. There may be none.
    pub(crate) fn samples(&self, place: Place, site: Site) -> Block {
        let owner = match site {
            _ if self.contains(place) => place,
            Site::Face(axis) if self.contains(place.beside(axis, 0)) => place.beside(axis, 0),
            _ => return Block::of_size(glam::IVec3::ZERO),
        };
        self.cells(owner).at(site).within(place.block())
    }

    /// The patch without air that holds the last faces of one with air.
    pub(crate) fn rim(&self, place: Place, axis: usize) -> Option<Place> {
        let reaches = self.cells(place).high[axis] == place.block().high[axis];
        Some(place.beside(axis, 1)).filter(|&next| reaches && !self.contains(next))
    }

    /// The patches of a grid, in order.
    pub(crate) fn places_at(&self, site: Site) -> Vec<Place> {
        let mut places = self.places.clone();
        if let Site::Face(axis) = site {
            places.extend(self.places.iter().filter_map(|&place| self.rim(place, axis)));
            places.sort();
        }
        places
    }

    /// Whether the air ends at one side of a patch, and may pass there.
    pub(crate) fn is_open(&self, place: Place, axis: usize, side: usize) -> bool {
        let end = |block: Block| [block.low, block.high][side][axis];
        match end(self.cells(place)) == end(self.bounds) {
            true => self.open[axis][side],
            false => !self.contains(place.beside(axis, side)),
        }
    }

    /// A window around some cells of one patch, `own`, of a grid that is unknown where there is no
    /// air. There it has the nearest of that patch's samples.
    pub(crate) fn window(
        &self,
        (patches, site): (&Patches, Site),
        own: Place,
        cells: Block,
        ghosts: Ghosts,
    ) -> io::Result<Window> {
        let (mut window, bounds) = (Window::new(cells)?, self.bounds.at(site));
        let wanted = window.with(ghosts);
        let inside = wanted.within(bounds);
        window.copy(patches, inside);
        if !self.is_full() {
            let known = self.cells(own).at(site).within(inside);
            for place in inside.places().filter(|&place| !self.contains(place)) {
                let mut unknown = place.block().within(inside);
                if let Site::Face(axis) = site
                    && self.contains(place.beside(axis, 0))
                {
                    unknown.low[axis] = unknown.low[axis].max(place.block().low[axis] + 1);
                }
                window.extend(unknown, known);
            }
        }
        window.fill_beyond(wanted, bounds, Beyond::NEAREST);
        Ok(window)
    }
}

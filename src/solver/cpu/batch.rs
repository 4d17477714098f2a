//! The work of one advection, cut into a task for each patch.

use super::lanes::in_packets;
use super::prefetch::Address;
use super::rooms::Rooms;
use super::speeds::Reach;
use super::tracer::Tracer;
use crate::grid::arena::PatchBox;
use crate::grid::block::{Block, Place, PlaceMap};
use crate::grid::dense::Site;
use crate::grid::patches::{Patch, Patches};
use crate::solver::conservation::Nodes;

/// What is kept from `carry` to `accept`.
#[derive(Default)]
pub(super) struct Batch {
    /// The next values of each channel.
    pub next: Vec<Patches>,
    /// Until they are corrected.
    pub tasks: Vec<Task>,
    /// From `tally` to `restore`.
    pub rooms: Option<(Nodes, Vec<PlaceMap<Rooms>>)>,
}

/// The samples of one patch with air that need work.
pub(super) struct Task {
    pub place: Place,
    pub pieces: Vec<Piece>,
}

/// Samples of one site in one patch, which share their traces.
pub(super) struct Piece {
    pub samples: Block,
    pub site: Site,
    pub grids: Vec<Carried>,
}

pub(super) struct Carried {
    /// Its place in the batch.
    pub index: usize,
    /// Until it is taken for [`Batch::next`].
    pub next: Option<PatchBox>,
    /// For the correction: the least and the greatest that each sample may become.
    pub range: Vec<PatchBox>,
}

impl Task {
    /// Every face of a patch's cells.
    pub(super) fn of_velocity(tracer: &Tracer, place: Place) -> Self {
        let of_axis = |axis: usize| {
            let (site, places) = (Site::Face(axis), [Some(place), tracer.tiling.rim(place, axis)]);
            places
                .into_iter()
                .flatten()
                .map(move |it| Piece::new(tracer.tiling.samples(it, site), site, [axis]))
        };
        Self { place, pieces: (0..3).flat_map(of_axis).collect() }
    }

    /// The cells that any of some scalars may reach, given the blocks that those are in.
    pub(super) fn of_scalars(
        tracer: &Tracer,
        place: Place,
        occupied: &[PlaceMap<Block>],
    ) -> Option<Self> {
        let (cells, bounds) = (tracer.tiling.cells(place), tracer.tiling.bounds);
        let (back, mut reached, mut indices) = (tracer.reach(cells), Vec::new(), Vec::new());
        for (index, occupied) in occupied.iter().enumerate() {
            let upstream =
                back.ends(cells).within(bounds).places().filter_map(|it| occupied.get(&it));
            let parts = upstream.map(|&smoke| back.reversed().ends(smoke).within(cells));
            if let Some(block) = parts.filter(|it| !it.is_empty()).reduce(Block::with) {
                reached.push(block);
                indices.push(index);
            }
        }
        let samples = in_packets(reached.into_iter().reduce(Block::with)?).within(cells);
        Some(Self { place, pieces: vec![Piece::new(samples, Site::Center, indices)] })
    }

    /// The block that holds all its samples, and how far their air goes.
    pub(super) fn reach(&self, tracer: &Tracer) -> (Block, Reach) {
        let samples = self.pieces.iter().map(|piece| piece.samples).reduce(Block::with);
        (samples.expect("it has a piece"), tracer.reach(tracer.tiling.cells(self.place)))
    }
}

impl Piece {
    fn new(samples: Block, site: Site, indices: impl IntoIterator<Item = usize>) -> Self {
        let carried = |index| Carried { index, next: None, range: Vec::new() };
        Self { samples, site, grids: indices.into_iter().map(carried).collect() }
    }

    /// What to fetch while it is traced: its own patches, and some of what the next task will gather.
    pub(super) fn upcoming<'a>(
        &self,
        tracer: &Tracer<'a>,
        owner: Place,
        read: impl Iterator<Item = &'a Patches>,
    ) -> Vec<Address> {
        let flow = match self.site {
            _ if self.place() != owner => return Vec::new(),
            Site::Face(axis) => &tracer.flow[axis..=axis],
            Site::Center => &tracer.flow[..],
        };
        let own = self.grids.iter().flat_map(|it| it.next.iter().chain(&it.range));
        let gathered = flow.iter().chain(read).filter_map(|grid| tracer.upcoming(grid, owner));
        gathered.chain(own.map(|patch| Address::of::<Patch>(patch))).collect()
    }

    pub(super) fn place(&self) -> Place {
        Place::of_sample(self.samples.low)
    }
}

pub(super) fn take_next(tasks: &mut [Task], count: usize) -> Vec<Patches> {
    let mut next = Vec::from_iter((0..count).map(|_| Vec::with_capacity(tasks.len())));
    for piece in tasks.iter_mut().flat_map(|task| &mut task.pieces) {
        let place = piece.place();
        for grid in &mut piece.grids {
            next[grid.index].extend(grid.next.take().map(|patch| (place, patch)));
        }
    }
    next.into_iter().map(Patches::from_iter).collect()
}

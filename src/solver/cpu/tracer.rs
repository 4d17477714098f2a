//! Follows a flow from the samples of one patch.

use std::io;

use fearless_simd::{Level, dispatch};

use super::lanes::{ACROSS, Packet, in_packets, packet_of};
use super::prefetch::Address;
use super::sample::Stretch;
use super::speeds::{Reach, Speeds};
use super::traces::{Samples, Traces, trace};
use crate::grid::Interpolation;
use crate::grid::block::{Block, PATCH_SIDE, Place};
use crate::grid::dense::Site;
use crate::grid::patches::{Patch, Patches};
use crate::grid::tiling::Tiling;
use crate::grid::window::Ghosts;
use crate::solver::fields::FlowWindow;

pub(super) struct Tracer<'a> {
    pub level: Level,
    pub tiling: &'a Tiling,
    pub flow: &'a [Patches; 3],
    pub speeds: &'a Speeds,
    /// dt over the cell's size, negative to go back in time.
    pub cells_per_speed: f32,
    /// How the traces' ends will be read, if they will.
    pub interpolation: Option<Interpolation>,
}

/// The samples of one plane of a patch, which are traced together.
pub(super) struct Plane {
    pub samples: Block,
    pub stretch: Stretch,
}

impl Tracer<'_> {
    pub fn reach(&self, cells: Block) -> Reach {
        self.speeds.reach(cells, self.tiling.bounds, self.cells_per_speed)
    }

    /// The flow wherever traces go from some samples of a patch with air. Any other window that
    /// they read must have the same cells.
    pub fn window(
        &self,
        place: Place,
        samples: Block,
        reach: Reach,
        ghosts: Ghosts,
    ) -> io::Result<FlowWindow> {
        let cells = reach.window(samples).within(self.tiling.bounds);
        FlowWindow::new(self.tiling, self.flow, place, cells, ghosts)
    }

    /// The patch of a grid that the task after the one at `place` will be the first to read.
    pub fn upcoming(&self, grid: &Patches, place: Place) -> Option<Address> {
        let later = self.tiling.places.get(self.tiling.number(place)? + 2)?;
        Some(Address::of::<Patch>(grid.0.get(later)?))
    }

    /// Visits each plane of some samples, with its traces. Meanwhile it fetches the next plane
    /// of the `upcoming` patches.
    pub fn each_plane(
        &self,
        flow: &FlowWindow,
        (samples, site): (Block, Site),
        upcoming: &[Address],
        traces: &mut Traces,
        visit: &mut dyn FnMut(&Plane, &Traces),
    ) {
        let velocity = flow.0.each_ref().map(|window| &window[..]);
        for samples in (samples.low.z..samples.high.z).map(|z| samples.layer(2, z)) {
            let stretch = Stretch::new(&flow.0[0], samples);
            traces.reset(stretch.len(), self.cells_per_speed);
            let width = samples.high.x - in_packets(samples).low.x;
            let traced = Samples {
                stretch,
                site,
                width,
                interpolation: self.interpolation,
                upcoming: (
                    upcoming,
                    (((samples.low.z + 1) & (PATCH_SIDE - 1)) * PATCH_SIDE) as usize,
                ),
            };
            dispatch!(self.level, simd => trace(simd, &traced, &velocity, traces));
            visit(&Plane { samples, stretch }, traces);
        }
    }
}

impl Plane {
    /// The number of its first packet in the patch, and the step to the next.
    pub fn packets(&self) -> (usize, usize) {
        (packet_of(in_packets(self.samples).low), ACROSS / self.stretch.across)
    }

    /// Writes a value for each of its packets into the patch.
    #[inline]
    pub fn put<'a>(&self, values: impl IntoIterator<Item = &'a Packet>, patch: &mut Patch) {
        let ((first, step), packets) = (self.packets(), patch.packets_mut());
        for (nth, value) in values.into_iter().take(self.stretch.len()).enumerate() {
            packets[first + nth * step] = *value;
        }
    }
}

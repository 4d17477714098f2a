//! The state of the air, on a staggered grid of patches.

use std::collections::BTreeMap;
use std::io;
use std::ops::{Index, IndexMut};
use std::sync::Arc;

use glam::{IVec3, Vec3};

use super::geometry::world;
use crate::channel::Channel;
use crate::expr::{Field, NonFinite, Row};
use crate::grid::arena::PatchBox;
use crate::grid::block::{Block, Place};
use crate::grid::dense::Site;
use crate::grid::patches::{Patch, Patches};
use crate::grid::tiling::Tiling;
use crate::grid::window::{Ghosts, Window};
use crate::scene::physics::Domain;
use crate::tasks;

/// A grid for each of a scene's channels. A patch is zero outside the samples that the tiling gives it.
pub(super) struct Fields {
    pub tiling: Arc<Tiling>,
    /// These two have every patch of the tiling.
    pub velocity: [Patches; 3],
    pub pressure: Patches,
    pub scalars: Scalars,
}

/// Those that the air carries. Each has patches only where it is not zero, or lately was not.
pub(super) type Scalars = BTreeMap<Channel, Patches>;

impl Index<Channel> for Fields {
    type Output = Patches;

    fn index(&self, channel: Channel) -> &Patches {
        match channel {
            Channel::Velocity(axis) => &self.velocity[axis],
            Channel::Pressure => &self.pressure,
            scalar => &self.scalars[&scalar],
        }
    }
}

impl IndexMut<Channel> for Fields {
    fn index_mut(&mut self, channel: Channel) -> &mut Patches {
        match channel {
            Channel::Velocity(axis) => &mut self.velocity[axis],
            Channel::Pressure => &mut self.pressure,
            scalar => self.scalars.get_mut(&scalar).expect("the scene has this scalar"),
        }
    }
}

impl Fields {
    /// Clean, still air.
    pub(super) fn new(tiling: Arc<Tiling>, scalars: &[Channel]) -> Self {
        let clear = |site| {
            let places = tiling.places_at(site);
            tasks::map(&places, |&place| (place, PatchBox::clear())).into_iter().collect()
        };
        Self {
            velocity: [0, 1, 2].map(|axis| clear(Site::Face(axis))),
            pressure: clear(Site::Center),
            scalars: scalars.iter().map(|&channel| (channel, Patches::default())).collect(),
            tiling,
        }
    }

    /// All that it has, in the table's order.
    pub(super) fn channels(&self) -> Vec<Channel> {
        let others = Channel::VELOCITY.into_iter().chain([Channel::Pressure]);
        let mut channels: Vec<_> = self.scalars.keys().copied().chain(others).collect();
        channels.sort();
        channels
    }

    /// It is clear if the scene lacks the channel.
    pub(super) fn scalar_patch(&self, channel: Channel, place: Place) -> &Patch {
        self.scalars.get(&channel).map_or(&crate::grid::patches::CLEAR, |grid| grid.patch(place))
    }

    /// The velocity in and beside some cells, which lie in or around the patch at `place`.
    pub(super) fn flow_around(&self, place: Place, cells: Block) -> io::Result<FlowWindow> {
        FlowWindow::new(&self.tiling, &self.velocity, place, cells, Ghosts::LINEAR)
    }

    pub(super) fn flow_in(&self, place: Place) -> io::Result<FlowWindow> {
        self.flow_around(place, self.tiling.cells(place))
    }

    pub(super) fn set_velocity(&mut self, domain: &Domain, field: &Field) -> Result<(), NonFinite> {
        for (axis, grid) in self.velocity.iter_mut().enumerate() {
            let (site, field) = (Site::Face(axis), field.component(axis));
            let outcomes = tasks::heavy(&mut Vec::from_iter(&mut grid.0), &|_, (place, patch)| {
                fill(patch, self.tiling.samples(**place, site), site, domain, &field)
            });
            outcomes.into_iter().collect::<Result<(), _>>()?;
        }
        Ok(())
    }
}

/// The three components of a velocity, in windows of one shape.
pub(super) struct FlowWindow(pub [Window; 3]);

impl FlowWindow {
    pub(super) fn new(
        tiling: &Tiling,
        velocity: &[Patches; 3],
        own: Place,
        cells: Block,
        ghosts: Ghosts,
    ) -> io::Result<Self> {
        let [u, v, w] = [0, 1, 2]
            .map(|axis| tiling.window((&velocity[axis], Site::Face(axis)), own, cells, ghosts));
        Ok(Self([u?, v?, w?]))
    }

    /// At a cell's centre.
    #[inline]
    pub(super) fn centered(&self, cell: IVec3) -> Vec3 {
        [0, 1, 2]
            .map(|axis| 0.5 * (self.0[axis].at(cell) + self.0[axis].at(cell + IVec3::AXES[axis])))
            .into()
    }

    /// One component on the low and the high faces of a row of cells.
    #[inline]
    pub(super) fn faces(
        &self,
        axis: usize,
        first: IVec3,
        length: i32,
    ) -> impl Iterator<Item = [f32; 2]> {
        let [low, high] = [first, first + IVec3::AXES[axis]].map(|it| self.0[axis].row(it, length));
        low.iter().zip(high).map(|(&low, &high)| [low, high])
    }

    /// ∇·u × the cell's size, in m/s.
    pub(super) fn outflow(&self, cell: IVec3) -> f32 {
        (0..3).map(|axis| self.0[axis].at(cell + IVec3::AXES[axis]) - self.0[axis].at(cell)).sum()
    }

    /// ∇×u × the cell's size, in m/s, by central differences.
    pub(super) fn curl(&self, cell: IVec3) -> Vec3 {
        let [dx, dy, dz] =
            IVec3::AXES.map(|it| 0.5 * (self.centered(cell + it) - self.centered(cell - it)));
        Vec3::new(dy.z - dz.y, dz.x - dx.z, dx.y - dy.x)
    }
}

/// The world positions of some samples, x fastest, by axis.
pub(super) fn positions(domain: &Domain, samples: Block, site: Site) -> [Vec<f32>; 3] {
    let at = |sample: IVec3| world(domain, sample.as_vec3() + site.offset());
    let xs = Vec::from_iter((samples.low.x..samples.high.x).map(|x| at(IVec3::splat(x)).x));
    let mut positions = [(); 3].map(|()| Vec::with_capacity(samples.count() as usize));
    for first in samples.row_starts() {
        positions[0].extend_from_slice(&xs);
        for axis in [1, 2] {
            positions[axis].extend(std::iter::repeat_n(at(first)[axis], xs.len()));
        }
    }
    positions
}

/// Sets some samples of a patch to a scalar field over world space.
fn fill(
    patch: &mut Patch,
    samples: Block,
    site: Site,
    domain: &Domain,
    field: &Field,
) -> Result<(), NonFinite> {
    let (position, mut values) =
        (positions(domain, samples, site), vec![0.0; samples.count() as usize]);
    let row = Row { position: position.each_ref().map(Vec::as_slice), ..Row::default() };
    field.evaluate_row(&row, [&mut values])?;
    for (first, row) in samples.row_starts().zip(values.chunks(samples.size().x as usize)) {
        patch.row_mut(first, samples.size().x).copy_from_slice(row);
    }
    Ok(())
}

/// A scalar field over world space, in every cell of a box.
pub(super) fn evaluated(domain: &Domain, field: &Field) -> Result<Patches, NonFinite> {
    let patches = tasks::map(&Vec::from_iter(domain.bounds.places()), |&place| {
        let mut patch = PatchBox::clear();
        let filled =
            fill(&mut patch, place.block().within(domain.bounds), Site::Center, domain, field);
        filled.map(|()| (!patch.is_clear()).then_some((place, patch))).transpose()
    });
    patches.into_iter().flatten().collect()
}

//! The air of a box as dense grids, which is how the GPU and the plain twins hold it.

use std::collections::BTreeMap;
use std::io;
use std::ops::{Index, IndexMut};

use super::fields::Fields;
use crate::channel::Channel;
use crate::grid::dense::{DenseGrid, Layout};
use crate::grid::patches::Patches;

/// A grid for each of a scene's channels, over a whole box: on a device, or on the host for it.
pub(super) struct DenseFields<G = DenseGrid> {
    pub layout: Layout,
    pub velocity: [G; 3],
    pub pressure: G,
    /// Those that the air carries.
    pub scalars: BTreeMap<Channel, G>,
}

impl<G> DenseFields<G> {
    pub(super) fn from_fn<E>(
        layout: Layout,
        scalars: impl IntoIterator<Item = Channel>,
        mut grid: impl FnMut(Channel) -> Result<G, E>,
    ) -> Result<Self, E> {
        let [u, v, w] = Channel::VELOCITY.map(&mut grid);
        let pressure = grid(Channel::Pressure)?;
        let scalars = scalars.into_iter().map(|channel| Ok((channel, grid(channel)?)));
        Ok(Self {
            layout,
            velocity: [u?, v?, w?],
            pressure,
            scalars: scalars.collect::<Result<_, _>>()?,
        })
    }

    /// All that it has, in the table's order.
    pub(super) fn channels(&self) -> Vec<Channel> {
        let others = Channel::VELOCITY.into_iter().chain([Channel::Pressure]);
        let mut channels: Vec<_> = self.scalars.keys().copied().chain(others).collect();
        channels.sort();
        channels
    }
}

impl<G> Index<Channel> for DenseFields<G> {
    type Output = G;

    fn index(&self, channel: Channel) -> &G {
        match channel {
            Channel::Velocity(axis) => &self.velocity[axis],
            Channel::Pressure => &self.pressure,
            scalar => &self.scalars[&scalar],
        }
    }
}

impl<G> IndexMut<Channel> for DenseFields<G> {
    fn index_mut(&mut self, channel: Channel) -> &mut G {
        match channel {
            Channel::Velocity(axis) => &mut self.velocity[axis],
            Channel::Pressure => &mut self.pressure,
            scalar => self.scalars.get_mut(&scalar).expect("the scene has this scalar"),
        }
    }
}

impl DenseFields {
    /// Clean, still air.
    pub(super) fn new(cells: [usize; 3], scalars: &[Channel]) -> io::Result<Self> {
        let layout = Layout::new(cells);
        Self::from_fn(layout, scalars.iter().copied(), |_| DenseGrid::new(layout))
    }

    pub(super) fn of(fields: &Fields) -> io::Result<Self> {
        let scalars = Vec::from_iter(fields.scalars.keys().copied());
        let mut dense = Self::new(fields.tiling.bounds.size().as_usizevec3().into(), &scalars)?;
        for channel in dense.channels() {
            let samples = fields.tiling.bounds.at(channel.site());
            dense[channel].set_packed(channel.site(), &fields[channel].to_dense(samples));
        }
        Ok(dense)
    }

    pub(super) fn patches(&self, channel: Channel) -> Patches {
        let samples = crate::grid::block::Block::of_size(self.layout.extent(channel.site()));
        let patches = Patches::from_dense(samples, &self[channel].to_packed(channel.site()));
        if self.scalars.contains_key(&channel) { patches.without_clear() } else { patches }
    }

    #[cfg(test)]
    pub(super) fn to_patches(&self, domain: &crate::scene::physics::Domain) -> Fields {
        let mut fields =
            Fields::new(domain.tiling(), &Vec::from_iter(self.scalars.keys().copied()));
        self.channels().into_iter().for_each(|channel| fields[channel] = self.patches(channel));
        fields
    }
}

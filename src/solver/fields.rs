//! The state of the air, on a staggered grid.

use std::collections::BTreeMap;
use std::io;
use std::ops::{Index, IndexMut};

use glam::{IVec3, Vec3};
use rayon::prelude::*;

use crate::channel::Channel;
use crate::expr::{Field, NonFinite, Row};
use crate::grid::dense::{DenseGrid, Layout, Site};
use crate::scene::physics::Domain;

/// A grid for each of a scene's channels, on the host or on a device.
pub(super) struct Fields<G = DenseGrid> {
    pub layout: Layout,
    pub velocity: [G; 3],
    pub pressure: G,
    /// Those that the air carries.
    pub scalars: BTreeMap<Channel, G>,
}

impl<G> Fields<G> {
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

impl<G> Index<Channel> for Fields<G> {
    type Output = G;

    fn index(&self, channel: Channel) -> &G {
        match channel {
            Channel::Velocity(axis) => &self.velocity[axis],
            Channel::Pressure => &self.pressure,
            scalar => &self.scalars[&scalar],
        }
    }
}

impl<G> IndexMut<Channel> for Fields<G> {
    fn index_mut(&mut self, channel: Channel) -> &mut G {
        match channel {
            Channel::Velocity(axis) => &mut self.velocity[axis],
            Channel::Pressure => &mut self.pressure,
            scalar => self.scalars.get_mut(&scalar).expect("the scene has this scalar"),
        }
    }
}

impl Fields {
    /// Clean, still air.
    pub(super) fn new(cells: [usize; 3], scalars: &[Channel]) -> io::Result<Self> {
        let layout = Layout::new(cells);
        Self::from_fn(layout, scalars.iter().copied(), |_| DenseGrid::new(layout))
    }

    /// The velocity at a cell's centre.
    #[inline]
    pub(super) fn centered_velocity(&self, cell: IVec3) -> Vec3 {
        Vec3::from(std::array::from_fn(|axis| {
            0.5 * (self.velocity[axis].at(cell) + self.velocity[axis].at(cell + IVec3::AXES[axis]))
        }))
    }

    /// Zero if the scene lacks the channel.
    pub(super) fn scalar_at(&self, channel: Channel, cell: IVec3) -> f32 {
        self.scalars.get(&channel).map_or(0.0, |grid| grid.at(cell))
    }

    /// ∇·u × the cell's size, in m/s.
    pub(super) fn outflow(&self, cell: IVec3) -> f32 {
        let across = |axis: usize| {
            self.velocity[axis].at(cell + IVec3::AXES[axis]) - self.velocity[axis].at(cell)
        };
        (0..3).map(across).sum()
    }

    /// ∇×u × the cell's size, in m/s, by central differences.
    pub(super) fn curl(&self, cell: IVec3) -> Vec3 {
        let at = |cell: IVec3| self.centered_velocity(self.nearest_cell(cell));
        let [dx, dy, dz] = IVec3::AXES.map(|step| 0.5 * (at(cell + step) - at(cell - step)));
        Vec3::new(dy.z - dz.y, dz.x - dx.z, dx.y - dy.x)
    }

    pub(super) fn nearest_cell(&self, cell: IVec3) -> IVec3 {
        cell.clamp(IVec3::ZERO, self.layout.cells - 1)
    }

    pub(super) fn set_velocity(&mut self, domain: &Domain, field: &Field) -> Result<(), NonFinite> {
        (self.velocity.iter_mut().enumerate()).try_for_each(|(axis, grid)| {
            fill(grid, Site::Face(axis), domain, &field.component(axis))
        })
    }
}

/// Sets a grid to a scalar field over world space.
pub(super) fn fill(
    grid: &mut DenseGrid,
    site: Site,
    domain: &Domain,
    field: &Field,
) -> Result<(), NonFinite> {
    let layout = grid.layout();
    let extent = layout.extent(site);
    let planes = grid.planes_mut(0..extent.z).par_chunks_mut(layout.plane);
    let outcomes: Vec<_> = (planes.zip(0..extent.z))
        .map(|(plane, z)| {
            let mut positions = RowPositions::new(domain, site);
            (0..extent.y).try_for_each(|y| {
                let row = Row { position: positions.of(y, z), ..Row::default() };
                field.evaluate_row(&row, [&mut plane[layout.row_start(y)..][..extent.x as usize]])
            })
        })
        .collect();
    outcomes.into_iter().collect()
}

/// The world positions of the samples in a row.
pub(super) struct RowPositions {
    first: Vec3,
    cell_size: f32,
    components: [Vec<f32>; 3],
}

impl RowPositions {
    pub(super) fn new(domain: &Domain, site: Site) -> Self {
        let first = domain.cell_center([0; 3]) + site.offset() * domain.cell_size;
        let count = domain.cells[0] + site.step().x as usize;
        let xs: Vec<_> = (0..count).map(|x| first.x + x as f32 * domain.cell_size).collect();
        Self { first, cell_size: domain.cell_size, components: [xs.clone(), xs.clone(), xs] }
    }

    pub(super) fn of(&mut self, y: i32, z: i32) -> [&[f32]; 3] {
        self.components[1].fill(self.first.y + y as f32 * self.cell_size);
        self.components[2].fill(self.first.z + z as f32 * self.cell_size);
        self.components.each_ref().map(Vec::as_slice)
    }
}

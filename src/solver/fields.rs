//! The state of the air, on a staggered grid.

use std::io;

use glam::{IVec3, Vec3};
use rayon::prelude::*;

use crate::expr::{Field, NonFinite, Row};
use crate::grid::dense::{DenseGrid, Layout, Site};
use crate::scene::physics::Domain;

pub(super) struct Fields {
    pub layout: Layout,
    /// In m/s: each component on the faces across its axis.
    pub velocity: [DenseGrid; 3],
    pub density: DenseGrid,
    pub temperature: DenseGrid,
    /// Over the air's density, so in m²/s². The next solve starts from it.
    pub pressure: DenseGrid,
    /// Colour × density, which mixes by amount when it is interpolated.
    pub pigment: Option<[DenseGrid; 3]>,
}

/// Which fields a reader needs, besides density and colour.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Wanted {
    pub temperature: bool,
    pub velocity: bool,
    pub pressure: bool,
}

impl Wanted {
    pub(super) const ALL: Self = Self { temperature: true, velocity: true, pressure: true };
}

impl Fields {
    /// Clean, still air.
    pub(super) fn new(cells: [usize; 3], is_colored: bool) -> io::Result<Self> {
        let layout = Layout::new(cells);
        let grid = || DenseGrid::new(layout);
        let three = || io::Result::Ok([grid()?, grid()?, grid()?]);
        Ok(Self {
            layout,
            velocity: three()?,
            density: grid()?,
            temperature: grid()?,
            pressure: grid()?,
            pigment: is_colored.then(three).transpose()?,
        })
    }

    /// The velocity at a cell's centre.
    #[inline]
    pub(super) fn centered_velocity(&self, cell: IVec3) -> Vec3 {
        Vec3::from(std::array::from_fn(|axis| {
            0.5 * (self.velocity[axis].at(cell) + self.velocity[axis].at(cell + IVec3::AXES[axis]))
        }))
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

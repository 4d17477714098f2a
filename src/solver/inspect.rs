//! The quantities that a picture does not show, cell by cell.

use std::io;

use glam::{IVec3, Vec3};

use super::fields::{Fields, FlowWindow};
use super::mask::CellMask;
use crate::channel::Channel;
use crate::grid::arena::PatchBox;
use crate::grid::block::{Block, Place};
use crate::grid::patches::{Patches, patch_offset};
use crate::scene::physics::Domain;
use crate::tasks;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Quantity {
    /// In m/s.
    Velocity,
    /// One that the air carries. It is zero in a scene that lacks it.
    Scalar(Channel),
    /// Over the air's density, so in m²/s².
    Pressure,
    /// In 1/s.
    Divergence,
    /// The vector ∇×u, in 1/s.
    Vorticity,
}

/// A quantity at every cell's centre. It is zero where there is no air.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Inspection {
    /// One for a scalar, three for a vector.
    pub components: Vec<Patches>,
    /// The least block that holds all the air.
    pub cells: Block,
    solid: CellMask,
}

impl Inspection {
    pub(super) fn new(components: Vec<Patches>, fields: &Fields, solid: &CellMask) -> Self {
        let cells = fields.tiling.hull().unwrap_or(Block::of_size(IVec3::ONE));
        Self { components, cells, solid: solid.clone() }
    }

    pub(crate) fn is_solid(&self, cell: IVec3) -> bool {
        self.solid.contains(cell)
    }

    pub(super) fn of(
        quantity: Quantity,
        fields: &Fields,
        domain: &Domain,
        solid: &CellMask,
    ) -> io::Result<Self> {
        let size = domain.cell_size;
        let components = match quantity {
            Quantity::Velocity => of_flow::<3>(fields, &|flow, cell| flow.centered(cell))?,
            Quantity::Vorticity => of_flow::<3>(fields, &|flow, cell| flow.curl(cell) / size)?,
            Quantity::Scalar(it) => vec![fields.scalars.get(&it).cloned().unwrap_or_default()],
            Quantity::Pressure => vec![fields.pressure.clone()],
            Quantity::Divergence => of_flow::<1>(fields, &|flow, cell| {
                Vec3::splat(if solid.contains(cell) { 0.0 } else { flow.outflow(cell) / size })
            })?,
        };
        Ok(Self::new(components, fields, solid))
    }
}

/// The first `N` components of what follows from the velocity.
fn of_flow<const N: usize>(
    fields: &Fields,
    value: &(dyn Fn(&FlowWindow, IVec3) -> Vec3 + Sync),
) -> io::Result<Vec<Patches>> {
    let of_patch = |&place: &Place| -> io::Result<_> {
        let (flow, mut patches) = (fields.flow_in(place)?, vec![PatchBox::clear(); N]);
        for cell in fields.tiling.cells(place).indices() {
            let parts = patches.iter_mut().zip(value(&flow, cell).to_array());
            parts.for_each(|(patch, part)| patch[patch_offset(cell)] = part);
        }
        Ok(patches)
    };
    let places = &fields.tiling.places;
    Patches::of_each::<N, _>(places, tasks::map(places, of_patch)).map(Vec::from)
}

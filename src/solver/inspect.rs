//! The quantities that a picture does not show, cell by cell.

use glam::{IVec3, Vec3};

use super::fields::Fields;
use super::mask::CellMask;
use crate::channel::Channel;
use crate::grid::dense::{Site, indices};
use crate::scene::physics::Domain;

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

/// A quantity at every cell's centre; x runs fastest.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Inspection {
    /// One for a scalar, three for a vector.
    pub components: Vec<Vec<f32>>,
    pub solid: Vec<bool>,
}

impl Inspection {
    pub(super) fn new(components: Vec<Vec<f32>>, solid: &CellMask) -> Self {
        let cells = indices(IVec3::ZERO, solid.cells());
        Self { components, solid: cells.map(|cell| solid.contains(cell)).collect() }
    }

    pub(super) fn of(
        quantity: Quantity,
        fields: &Fields,
        domain: &Domain,
        solid: &CellMask,
    ) -> Self {
        let cells = || indices(IVec3::ZERO, fields.layout.cells);
        let vectors = |at: &dyn Fn(IVec3) -> Vec3| {
            let vectors: Vec<_> = cells().map(at).collect();
            (0..3).map(|axis| vectors.iter().map(|vector| vector[axis]).collect()).collect()
        };
        let divergence = |cell: IVec3| {
            if solid.contains(cell) { 0.0 } else { fields.outflow(cell) / domain.cell_size }
        };
        let components = match quantity {
            Quantity::Velocity => vectors(&|cell| fields.centered_velocity(cell)),
            Quantity::Vorticity => vectors(&|cell| fields.curl(cell) / domain.cell_size),
            Quantity::Scalar(channel) => {
                vec![cells().map(|cell| fields.scalar_at(channel, cell)).collect()]
            }
            Quantity::Pressure => vec![fields.pressure.to_packed(Site::Center)],
            Quantity::Divergence => vec![cells().map(divergence).collect()],
        };
        Self::new(components, solid)
    }
}

//! One layer of cells, seen as a flat sheet with columns to the right and rows down.

use glam::{IVec3, UVec2, Vec2, Vec3};

use crate::scene::physics::Domain;
use crate::solver::Inspection;

pub(super) const AXIS_NAMES: [char; 3] = ['x', 'y', 'z'];

pub(super) struct Cut<'a> {
    pub domain: &'a Domain,
    pub inspection: &'a Inspection,
    pub axis: usize,
    pub layer: usize,
}

impl Cut<'_> {
    /// The world's directions to the right and down: seen from −x, from above, or from +z.
    fn directions(&self) -> [Vec3; 2] {
        [[Vec3::Z, Vec3::NEG_Y], [Vec3::X, Vec3::Z], [Vec3::X, Vec3::NEG_Y]][self.axis]
    }

    /// The axes that run across and down it.
    pub fn axes(&self) -> [usize; 2] {
        self.directions().map(|direction| direction.abs().max_position())
    }

    /// Columns and rows.
    pub fn size(&self) -> UVec2 {
        self.axes().map(|axis| self.domain.cells()[axis] as u32).into()
    }

    /// Metres along the axis that it lies across.
    pub fn position(&self) -> f32 {
        self.domain.cell_center(self.domain.bounds.low + self.layer as i32)[self.axis]
    }

    /// The point that lies `place` cells from its top left corner.
    pub fn world(&self, place: Vec2) -> Vec3 {
        let ([right, down], offset) = (self.directions(), place - self.size().as_vec2() / 2.0);
        let mut middle = self.domain.min().midpoint(self.domain.max());
        middle[self.axis] = self.position();
        middle + (right * offset.x + down * offset.y) * self.domain.cell_size
    }

    /// `None` in a solid cell.
    fn cell(&self, place: UVec2) -> Option<IVec3> {
        let ([across, down], bounds) = (self.axes(), self.domain.bounds);
        let mut cell = bounds.low + self.layer as i32;
        cell[across] = bounds.low[across] + place.x as i32;
        cell[down] = if down == 1 {
            bounds.high.y - 1 - place.y as i32
        } else {
            bounds.low[down] + place.y as i32
        };
        Some(cell).filter(|&cell| !self.inspection.is_solid(cell))
    }

    /// A vector's parts to the right, down and toward the viewer. `None` for a scalar or a solid.
    pub fn vector(&self, place: UVec2) -> Option<Vec3> {
        let [x, y, z] = &self.inspection.components[..] else { return None };
        let (cell, [right, down]) = (self.cell(place)?, self.directions());
        let vector = Vec3::new(x.at(cell), y.at(cell), z.at(cell));
        Some([right, down, down.cross(right)].map(|direction| vector.dot(direction)).into())
    }

    /// A scalar, or a vector's length. `None` in a solid.
    pub fn value(&self, place: UVec2) -> Option<f32> {
        let cell = self.cell(place)?;
        Some(
            self.vector(place).map_or_else(|| self.inspection.components[0].at(cell), Vec3::length),
        )
    }

    /// The least and greatest value.
    pub fn range(&self) -> [f32; 2] {
        let size = self.size();
        let places =
            (0..size.y).flat_map(|row| (0..size.x).map(move |column| UVec2::new(column, row)));
        let values = places.filter_map(|place| self.value(place)).map(|value| [value; 2]);
        values.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]).unwrap_or_default()
    }
}

//! Primitives and meshes placed in the world: signed distances and ray hits.

mod cuboid;
mod distance_grid;
mod ellipsoid;
mod holes;
mod indexed;
mod lattice;
mod mesh;
mod placed;
mod placement;
mod polygon;
mod roots;
mod round;
mod surface;

use glam::Vec3;

pub(crate) use holes::Interior;
pub(crate) use indexed::{Indexed, Polygons};
pub(crate) use mesh::Mesh;
pub(crate) use placed::PlacedShape;
pub(crate) use placement::Placement;
pub(crate) use round::Round;

/// Where a ray first meets a surface, from either side.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Hit {
    /// In lengths of the ray's direction.
    pub distance: f32,
    /// Of unit length, on the side that the ray came from.
    pub normal: Vec3,
}

#[cfg(test)]
mod tests;

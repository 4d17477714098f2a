//! Primitives, meshes and fog placed in the world: signed distances, ray hits and motion.

mod contour;
mod cuboid;
mod distance_grid;
mod ellipsoid;
mod flood;
mod fog;
mod holes;
mod indexed;
mod lattice;
mod mesh;
mod motion;
mod placed;
mod placement;
mod polygon;
mod pose;
mod roots;
mod round;
mod scan;
mod surface;
mod wireframe;

use glam::Vec3;

pub(crate) use contour::Contour;
pub(crate) use fog::{Fog, FogFrame};
pub(crate) use holes::Interior;
pub(crate) use indexed::{Indexed, Polygons, bounds_of, drop_unused};
pub(crate) use mesh::Mesh;
pub(crate) use motion::Deformation;
pub(crate) use placed::PlacedShape;
pub(crate) use placement::Placement;
pub(crate) use pose::Pose;
pub(crate) use round::Round;
pub(crate) use scan::{Finding, SOLID_WITHIN, Scan};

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

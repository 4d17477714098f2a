//! Spheres, boxes and meshes placed in the world: signed distances and ray hits.

mod cuboid;
mod ellipsoid;
mod placed;
mod placement;

use glam::Vec3;

pub(crate) use placed::PlacedShape;
pub(crate) use placement::Placement;

/// Where a ray first meets a surface, from either side.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Hit {
    /// In lengths of the ray's direction.
    pub distance: f32,
    /// Of unit length, on the side that the ray came from.
    pub normal: Vec3,
}

//! What a sample of any light gives.

use glam::Vec3A;

/// One direction in which a point sees a light.
#[derive(Clone, Copy, Debug)]
pub(in crate::render) struct Incident {
    pub direction: Vec3A,
    pub distance: f32,
    /// Times the light's colour and `tint`: the radiance, over the sample's density.
    pub weight: f32,
    /// Of brightness 1.
    pub tint: Vec3A,
}

impl Incident {
    #[inline]
    pub(super) fn plain(direction: Vec3A, distance: f32, weight: f32) -> Self {
        Self { direction, distance, weight, tint: Vec3A::ONE }
    }
}

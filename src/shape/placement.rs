//! How a thing's own space lies in the world.

use glam::{Affine3A, EulerRot, Quat, Vec3};

/// Scales, then rotates, then translates.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Placement {
    pub translation: Vec3,
    pub rotation: Quat,
    /// No component is zero; a negative one mirrors.
    pub scale: Vec3,
}

impl Placement {
    pub(crate) const IDENTITY: Self =
        Self { translation: Vec3::ZERO, rotation: Quat::IDENTITY, scale: Vec3::ONE };

    /// `degrees` turn about the fixed X axis, then Y, then Z.
    pub(crate) fn new(translation: Vec3, degrees: Vec3, scale: Vec3) -> Self {
        let [x, y, z] = degrees.to_array().map(|angle| (angle % 360.0).to_radians());
        Self { translation, rotation: Quat::from_euler(EulerRot::XYZEx, x, y, z), scale }
    }

    /// The map to the world, when scale and rotation leave `pivot` where it is.
    pub(crate) fn about(&self, pivot: Vec3) -> Affine3A {
        let Self { translation, rotation, scale } = *self;
        let linear = Affine3A::from_scale_rotation_translation(scale, rotation, Vec3::ZERO);
        Affine3A::from_translation(translation + (pivot - linear.transform_point3(pivot))) * linear
    }

    pub(super) fn between(&self, other: &Self, share: f32) -> Self {
        // Sizes blend and signs do not, so that the scale never passes through zero.
        let size = self.scale.abs().lerp(other.scale.abs(), share);
        Self {
            translation: self.translation.lerp(other.translation, share),
            rotation: self.rotation.slerp(other.rotation, share),
            scale: size.copysign(if share < 0.5 { self.scale } else { other.scale }),
        }
    }
}

//! What files and sums ask of a voxel's value.

use std::ops::{Add, Mul};

use glam::{Vec3, Vec4};

use crate::grid::sparse::{BRICK_VOXELS, Brick};

/// One `f32`, or three, or a colour and its weight.
pub(crate) trait Voxel:
    bytemuck::Pod + Default + PartialEq + Send + Sync + Add<Output = Self> + Mul<f32, Output = Self>
{
    const COMPONENTS: usize = size_of::<Self>() / size_of::<f32>();

    /// The lesser of each component.
    fn least(self, other: Self) -> Self;
    fn most(self, other: Self) -> Self;
}

macro_rules! voxels {
    ($($type:ty),*) => {$(
        impl Voxel for $type {
            #[inline]
            fn least(self, other: Self) -> Self {
                self.min(other)
            }

            #[inline]
            fn most(self, other: Self) -> Self {
                self.max(other)
            }
        }
    )*};
}
voxels!(f32, Vec3, Vec4);

pub(crate) fn empty_brick<T: Voxel>(origin: glam::IVec3) -> Brick<T> {
    Brick { origin, values: Box::new([T::default(); BRICK_VOXELS]) }
}

pub(crate) fn is_empty<T: Voxel>(brick: &Brick<T>) -> bool {
    brick.values.iter().all(|&value| value == T::default())
}

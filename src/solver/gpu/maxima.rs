//! The largest magnitudes that kernels have found, as the host reads them back.

use bytemuck::{Pod, Zeroable};
use glam::Vec3;

/// `Maxima` of `maxima.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Maxima {
    pub speeds: Vec3,
    /// The largest |outflow − target| of an air cell, in m/s.
    pub excess: f32,
    residual: f32,
    pub fault: u32,
}

impl Maxima {
    pub(super) fn from_words(words: &[u32]) -> Self {
        *bytemuck::from_bytes(bytemuck::cast_slice(words))
    }
}

//! File formats, as bytes only.

mod image;

pub use image::Image;
pub(crate) use image::Layer;

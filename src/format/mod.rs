//! File formats, as bytes only.

mod agx;
pub(crate) mod atlas;
pub(crate) mod blender_cache;
mod bloom;
pub(crate) mod chan;
mod color_space;
pub(crate) mod deep_exr;
mod error;
pub(crate) mod exr;
pub(crate) mod gif;
pub(crate) mod gltf;
mod halves;
mod image;
mod layer_names;
pub(crate) mod mesh;
pub(crate) mod panorama;
mod pattern;
mod plate;
pub(crate) mod ply;
pub(crate) mod png;
mod ranges;
mod rate;
mod sprite;
mod text;
pub(crate) mod unread;
pub(crate) mod vdb;
mod view;

pub(crate) use color_space::ColorSpace;
pub(crate) use error::FormatError;
pub use image::Image;
pub(crate) use image::{CameraMatrices, DeepSample};
pub(crate) use pattern::{FramePattern, stem};
pub(crate) use plate::Plate;
pub(crate) use ranges::FrameRanges;
pub(crate) use rate::rate_as_fraction;
pub(crate) use sprite::Sprite;
pub(crate) use view::{Picture, View, Viewing};

/// The name under which a file holds the text that tells what made it.
const STAMP_KEY: &str = "plumetrace";

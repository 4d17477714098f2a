//! OpenVDB files, read and written without OpenVDB.
//!
//! A file is a list of named grids ([`archive`]). Each is a tree of four levels ([`tree`]): a root,
//! nodes of 32³ and of 16³ slots, and leaves of 8³ voxels. A slot holds a child or one value for
//! all that a child would cover, which is a tile. Each node's values are packed ([`values`]), as a
//! rule by [`blosc`].

mod archive;
mod blender;
mod blosc;
mod cursor;
mod read;
mod rounding;
mod staggered;
mod summary;
#[cfg(test)]
mod tests;
mod tree;
mod values;
mod write;

pub(crate) use blender::BlenderDomain;
pub(crate) use read::{ColorSource, Selection, decode, is_level_set};
pub(crate) use rounding::{Precision, round_frame};
pub(crate) use summary::{GridSummary, float_grids, is_positive_anywhere, summarize};
pub(crate) use write::encode;
#[cfg(test)]
pub(crate) use write::encode_level_set;

/// The file's metadata holds a frame's time under this name, in seconds.
const TIME_KEY: &str = "plumetrace_time";

/// A leaf runs through z fastest and a brick through x. Swapping the two goes either way.
const fn swap_x_and_z(offset: usize) -> usize {
    (offset & 7) << 6 | offset & (7 << 3) | (offset >> 6) & 7
}

//! The codec, held against itself, against files built by hand and against OpenVDB.

mod blender;
mod built;
mod foreign;
mod outside;
mod round_trip;

use super::Selection;
use crate::frame::GridSet;

fn everything() -> Selection<'static> {
    Selection::of(&GridSet { scalars: ["temperature".into()].into(), velocity: true })
}

//! The codec, held against itself, against files built by hand and against OpenVDB.

mod built;
mod foreign;
mod outside;
mod round_trip;

use super::Selection;

fn everything() -> Selection<'static> {
    Selection { temperature: true, velocity: true, color: true, ..Selection::default() }
}

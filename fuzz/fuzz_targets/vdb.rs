//! The OpenVDB reader, on any bytes: it may refuse them, but never panic, hang or fill memory.

#![no_main]

#[path = "../../src"]
mod source {
    pub mod frame;
    pub mod tasks;

    pub mod grid {
        pub mod resample;
        pub mod sparse;
        pub mod voxel;
    }

    pub mod format {
        mod error;
        pub mod halves;
        pub mod vdb;

        pub(crate) use error::FormatError;
        pub const STAMP_KEY: &str = "plumetrace";
    }
}

use source::format::vdb::{self, Precision, Selection};
use source::{format, frame, grid, tasks};

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let grids = frame::GridSet { scalars: ["temperature".into()].into(), velocity: true };
    let everything = Selection::of(&grids);
    let _ = vdb::BlenderDomain::decode(file);
    let _ = vdb::summarize(file);
    let Ok((frame, _)) = vdb::decode(file, &everything) else { return };
    // Whatever reads also survives being written. The writer spells tiles out, so they are spared.
    let mut frame = frame::Frame { color: None, ..frame.only(&frame::GridSet::default()) };
    if frame.density.tiles().is_empty() {
        let written = vdb::encode(&frame, Precision::Half, "");
        vdb::round_frame(&mut frame, Precision::Half);
        let (read, _) = vdb::decode(&written, &everything).expect("our own file reads");
        assert!(read.density.bricks() == frame.density.bricks());
    }
});

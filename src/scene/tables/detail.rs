//! `[detail]`: smoke that is finer than the solver's cells.

use crate::scene::physics::DetailSettings;
use crate::scene::reader::{Number, Range, Rule, Whole, table};

table! {
    struct DetailKeys {
        /// Fine voxels along a cell; 1 is off.
        scale: u32 = Whole(1, 8).or("1"),
        /// The strength of the eddies that the cells are too coarse for; 0 only sharpens.
        turbulence: f64 = Number(Range(0.0, 10.0)).or("1"),
        /// Picks the pattern of the eddies.
        seed: u32 = Whole(0, u32::MAX).or("0"),
    }
}

impl DetailKeys {
    pub fn resolve(&self) -> Option<DetailSettings> {
        let Self { scale, turbulence, seed } = *self;
        (scale > 1).then_some(DetailSettings { scale, turbulence: turbulence as f32, seed })
    }
}

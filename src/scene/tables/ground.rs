//! `[ground]`: an endless matte plane.

use crate::scene::look::Ground;
use crate::scene::mappable::{Mappable, Mapped, Moment};
use crate::scene::reader::{Choice, Flag, Problem, Range, Rule, table};

table! {
    struct GroundKeys {
        /// Its Y, in metres.
        height: Mappable = Mapped::number(Range::ANY).or("0"),
        /// Its colour. An expression may read `$P`, in the world.
        albedo: Mappable = Mapped::triple(Range::SHARE).per_point().or("[0.4, 0.4, 0.4]"),
        /// Keeps only the shadow on it, in alpha, for compositing over footage.
        shadow_catcher: bool = Flag.or("false"),
        /// "smoke" leaves the shadows of holdouts out of that, since the footage has them already.
        catches: bool = Choice(&[("all", true), ("smoke", false)]).or(r#""all""#),
    }
}

impl GroundKeys {
    pub fn at(&self, moment: Moment) -> Result<Ground, Problem> {
        Ok(Ground {
            height: self.height.number(moment)?,
            albedo: self.albedo.field(moment)?.into(),
            shadow_catcher: self.shadow_catcher,
            catches_holdouts: self.catches,
        })
    }
}

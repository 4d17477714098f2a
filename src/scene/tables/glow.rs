//! `[smoke.glow]`: the light that hot air gives off.

use crate::scene::look::Glow;
use crate::scene::mappable::{Mappable, Mapped, Moment};
use crate::scene::reader::{Origin, Problem, Range, Rule, Text, table};

table! {
    struct GlowKeys {
        /// The grid that glows. A `[volume]` may name any float grid, such as "flame".
        grid: (String, Origin) = Text.or(r#""temperature""#).located(),
        /// The grid's values at which the glow begins, and is full.
        range: Mappable = Mapped::pair(Range::NOT_NEGATIVE).or("[0, 1]"),
        /// The black body's temperature at the two ends of `range`.
        kelvin: Mappable = Mapped::pair(Range(500.0, 40_000.0)).or("[800, 2200]"),
        /// The luminance that a ray gains in a metre of full glow, whatever the extinction.
        intensity: Mappable = Mapped::number(Range::NOT_NEGATIVE).or("5"),
    }
}

impl GlowKeys {
    pub fn at(&self, moment: Moment) -> Result<Glow, Problem> {
        let (range, kelvin) = (self.range.vector(moment)?, self.kelvin.vector(moment)?);
        if range.x >= range.y {
            let fault = "must go from a lower number to a higher one";
            return Err(self.range.problem_at(moment, fault));
        }
        Ok(Glow {
            grid: self.grid.0.clone(),
            range: [range.x, range.y],
            kelvin: [kelvin.x, kelvin.y],
            intensity: self.intensity.number(moment)?,
        })
    }
}

//! `[smoke.glow]`: the light that hot air gives off.

use glam::Vec3;
use serde_json::{Value as Json, json};

use crate::scene::look::{Glow, GlowColors};
use crate::scene::mappable::{Mappable, Mapped, Moment};
use crate::scene::reader::{
    Auto, Entry, Number, Origin, Problem, Range, Rule, Text, Triple, Value, table,
};

table! {
    struct GlowKeys {
        /// The grid that gives the brightness. With fire it is "flame". A `[volume]` may name any.
        grid: (String, Origin) = Text.or(r#""temperature""#).located(),
        /// The grid's values at which the glow begins, and is full. "auto" suits the whole shot.
        range: Option<Mappable> = Auto(Mapped::pair(Range::NOT_NEGATIVE)).or("[0, 1]"),
        /// The grid that picks the colour. Absent, `grid` does so too.
        color_grid: Option<(String, Origin)> = Text.located().optional(),
        /// That grid's values at the two ends of `kelvin` or `ramp`. "auto" suits the whole shot.
        color_range: Option<Mappable> = Auto(Mapped::pair(Range::NOT_NEGATIVE)).or(r#""auto""#),
        /// The black body's temperature at the two ends of the range.
        kelvin: Mappable = Mapped::pair(Range(500.0, 40_000.0)).or("[800, 2200]"),
        /// Pairs of a place from 0 to 1 and a colour, in place of the black body.
        ramp: Option<Vec<(f32, Vec3)>> = Ramp.optional(),
        /// The luminance that a ray gains in a metre of full glow. "auto" suits the fire's size.
        intensity: Option<Mappable> = Auto(Mapped::number(Range::NOT_NEGATIVE)).or("5"),
    }
}

impl GlowKeys {
    pub fn at(&self, moment: Moment) -> Result<Glow, Problem> {
        let rising = |key: &Mappable| match key.vector(moment)? {
            range if range.x < range.y => Ok([range.x, range.y]),
            _ => Err(key.problem_at(moment, "must go from a lower number to a higher one")),
        };
        let kelvin = self.kelvin.vector(moment)?;
        Ok(Glow {
            grid: self.grid.0.clone(),
            range: self.range.as_ref().map(rising).transpose()?,
            color_grid: self.color_grid.as_ref().map(|(name, _)| name.clone()),
            color_range: self.color_range.as_ref().map(rising).transpose()?,
            colors: (self.ramp.clone())
                .map_or(GlowColors::BlackBody([kelvin.x, kelvin.y]), GlowColors::Ramp),
            intensity: self.intensity.as_ref().map(|key| key.number(moment)).transpose()?,
        })
    }

    /// Each with where it is named.
    pub fn grids(&self) -> impl Iterator<Item = &(String, Origin)> {
        [&self.grid].into_iter().chain(&self.color_grid)
    }
}

/// A list of `[place, colour]`, whose places rise.
struct Ramp;

impl Ramp {
    const COLOR: Triple = Triple { range: Range::NOT_NEGATIVE, or_one: true };
}

impl Rule for Ramp {
    type Value = Vec<(f32, Vec3)>;

    fn read(&self, entry: &Entry) -> Result<Self::Value, Problem> {
        let allowed = "a list of [place, [red, green, blue]] pairs";
        let items = match &entry.node.value {
            Value::List(items) if !items.is_empty() => items,
            _ => return Err(entry.expected(allowed)),
        };
        let mut stops: Self::Value = Vec::new();
        for item in items {
            let Value::List(parts) = &item.value else {
                return Err(entry.part(item).expected(allowed));
            };
            let [place, color] = &parts[..] else { return Err(entry.part(item).expected(allowed)) };
            let at = Number(Range::SHARE).read(&entry.part(place))? as f32;
            if stops.last().is_some_and(|(before, _)| *before >= at) {
                return Err(entry.part(place).origin().problem("must have places that rise"));
            }
            stops.push((at, Self::COLOR.read(&entry.part(color))?.as_vec3()));
        }
        entry.record(format!("{stops:?}"));
        Ok(stops)
    }

    fn schema(&self) -> Json {
        let number = Range::NOT_NEGATIVE.schema("number");
        let color = Triple { or_one: false, ..Self::COLOR }.schema();
        let part = json!({"anyOf": [color, number]});
        let pair = json!({"type": "array", "items": part, "minItems": 2, "maxItems": 2});
        json!({"type": "array", "items": pair, "minItems": 1})
    }
}

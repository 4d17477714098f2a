//! `[fire]`: how fuel burns.

use super::domain::has_emitter_alone;
use crate::scene::mappable::{Mappable, Mapped, Moment};
use crate::scene::physics::Fire;
use crate::scene::reader::{Node, Problem, Range, Rule, Value, table};

/// The keys by which an emitter, a trail or `[initial]` gives something to burn.
const BURNING_KEYS: [&str; 3] = ["fuel", "fuel_rate", "flame"];

table! {
    struct FireKeys {
        /// Fuel burns where the temperature is at least this.
        ignition: Mappable = Mapped::number(Range::NOT_NEGATIVE).or("0.2"),
        /// The rate at which hot fuel burns, in 1/s.
        burn_rate: Mappable = Mapped::number(Range::NOT_NEGATIVE).or("16"),
        /// The temperature that a unit of fuel gives.
        heat: Mappable = Mapped::number(Range::NOT_NEGATIVE).or("2"),
        /// The volume that a unit of fuel adds to a unit of air.
        expansion: Mappable = Mapped::number(Range::ANY).in_air().or("0.5"),
        /// The seconds that a flame of 1 lasts.
        lifetime: Mappable = Mapped::number(Range::POSITIVE).or("0.45"),
        /// The density that a unit of flame leaves.
        soot: Mappable = Mapped::number(Range::NOT_NEGATIVE).or("0.1"),
        /// Temperature falls by this times its fourth power, each second.
        radiation: Mappable = Mapped::number(Range::NOT_NEGATIVE).or("1"),
        /// The speed at which hot air lights the fuel beside it, in m/s.
        spread: Mappable = Mapped::number(Range::NOT_NEGATIVE).or("0.5"),
    }
}

impl FireKeys {
    pub fn at(&self, moment: Moment) -> Result<Fire, Problem> {
        Ok(Fire {
            ignition: self.ignition.number(moment)?,
            burn_rate: self.burn_rate.number(moment)?,
            heat: self.heat.number(moment)?,
            expansion: self.expansion.field(moment)?,
            lifetime: self.lifetime.number(moment)?,
            soot: self.soot.number(moment)?,
            radiation: self.radiation.number(moment)?,
            spread: self.spread.number(moment)?,
        })
    }
}

/// Whether a table gives fuel or flame. A plain zero is none.
pub(in crate::scene) fn is_given_by(table: &Node) -> bool {
    let mut given = BURNING_KEYS.iter().filter_map(|key| table.get(key));
    given.any(|node| !matches!(node.value, Value::Number(number) if number == 0.0))
}

/// Told before any key is read, since fire has defaults of its own.
pub(in crate::scene) fn is_present(root: &Node) -> bool {
    let trails = root.items_of("particles").iter().filter_map(|system| system.get("trail"));
    let mut sources = root.items_of("emitter").iter().chain(root.get("initial")).chain(trails);
    let has_air = root.get("domain").is_some() || has_emitter_alone(root);
    has_air && (root.get("fire").is_some() || sources.any(is_given_by))
}

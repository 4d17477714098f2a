//! `[[emitter]]`: where smoke comes from.

use std::collections::BTreeMap;

use glam::{DVec3, Vec3};

use super::animation::Animation;
use super::shape::{OneShape, Role, Shape};
use super::transform::AimedTransform;
use crate::channel::Channel;
use crate::expr::Field;
use crate::scene::mappable::{Mappable, Mapped, Moment};
use crate::scene::physics::Emitter;
use crate::scene::reader::{Problem, Range, Rule, Text, show, table};

table! {
    struct EmitterKeys {
        ..transform: AimedTransform,
        /// One primitive, or what a file holds.
        shape: Shape = OneShape(Role::Source),
        /// For `--set`, `look_at`, `follow` and messages.
        name: Option<String> = Text.optional(),
        /// Cells inside are raised to this; a partly covered cell, to its share.
        density: Mappable = Mapped::number(Range::NOT_NEGATIVE).per_point().or("1"),
        /// The same for temperature, which is unitless. The air around is at 0.
        temperature: Mappable = Mapped::number(Range::ANY).per_point().or("1"),
        /// Density added per second, on top.
        density_rate: Mappable = Mapped::number(Range::NOT_NEGATIVE).per_point().or("0"),
        /// Temperature added per second, on top.
        temperature_rate: Mappable = Mapped::number(Range::ANY).per_point().or("0"),
        /// Cells inside are raised to this much fuel.
        fuel: Mappable = Mapped::number(Range::NOT_NEGATIVE).per_point().or("0"),
        /// Fuel added per second, on top.
        fuel_rate: Mappable = Mapped::number(Range::NOT_NEGATIVE).per_point().or("0"),
        /// Cells inside are raised to this much flame, with no fuel to burn first.
        flame: Mappable = Mapped::number(Range::SHARE).per_point().or("0"),
        /// Air inside moves at this, in m/s along the emitter's own axes. Absent, it is left alone.
        velocity: Option<Mappable> = Mapped::VECTOR.per_point().optional(),
        /// The share of its own motion that is added to that.
        inherit: Mappable = Mapped::number(Range::NOT_NEGATIVE).or("0"),
        /// Moving variation in what it emits, which breaks symmetry.
        noise: Mappable = Mapped::number(Range::SHARE).per_point().or("0"),
        /// Picks the pattern of the noise.
        seed: Mappable = Mapped::number(Range::SEED).or("0"),
        /// The time at which it comes on, in seconds. Absent, it is on from the pre-roll.
        start: Option<Mappable> = Mapped::number(Range::ANY).optional(),
        /// The time at which it goes off, in seconds.
        end: Option<Mappable> = Mapped::number(Range::ANY).optional(),
        /// Carried with the smoke, and multiplies the albedo.
        color: Mappable = Mapped::triple(Range::SHARE).per_point().or("[1, 1, 1]"),
        /// Divergence inside, in 1/s: a blast, or a sink if negative.
        expansion: Mappable = Mapped::number(Range::ANY).in_air().or("0"),
    }
}

impl EmitterKeys {
    pub fn at(&self, moment: Moment, animation: &Animation) -> Result<Emitter, Problem> {
        let seconds = |key: &Option<Mappable>, absent: f64| {
            key.as_ref().map_or(Ok(absent), |key| key.value(moment).map(|value| value.x))
        };
        let start = seconds(&self.start, f64::NEG_INFINITY)?;
        let end = seconds(&self.end, f64::INFINITY)?;
        if let Some(key) = self.end.as_ref().filter(|_| end < start) {
            return Err(key.problem_at(
                moment,
                format!("must not be before `start`, which is {}", show(start)),
            ));
        }
        let (none, color) = (Field::scalar(0.0), self.color.field(moment)?);
        let mut scalars = BTreeMap::from([
            (Channel::Density, [self.density.field(moment)?, self.density_rate.field(moment)?]),
            (
                Channel::Temperature,
                [self.temperature.field(moment)?, self.temperature_rate.field(moment)?],
            ),
            (Channel::Fuel, [self.fuel.field(moment)?, self.fuel_rate.field(moment)?]),
            (Channel::Flame, [self.flame.field(moment)?, none.clone()]),
        ]);
        for (primary, channel) in Channel::PIGMENT.into_iter().enumerate() {
            scalars.insert(channel, [color.component(primary), none.clone()]);
        }
        let inherit = self.inherit.number(moment)?;
        let velocity = self.velocity.as_ref().map(|key| key.field(moment)).transpose()?;
        let sets_velocity = inherit > 0.0 || self.shape.gives(Channel::Velocity(0));
        Ok(Emitter {
            shape: self.shape.at(&self.transform, moment, animation)?,
            scalars,
            velocity: velocity.or_else(|| sets_velocity.then(|| Field::uniform(Vec3::ZERO))),
            inherit,
            expansion: self.expansion.field(moment)?,
            noise: self.noise.field(moment)?,
            seed: self.seed.value(moment)?.x as u32,
            start,
            end,
        })
    }

    pub fn is_colored(&self) -> bool {
        self.color.constant() != Some(DVec3::ONE)
    }
}

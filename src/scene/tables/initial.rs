//! `[initial]`: the air at time 0.

use std::collections::BTreeMap;

use glam::Vec3;
use serde_json::Value as Json;

use super::animation::Animation;
use super::shape::{Role, Shape, VolumeShapeKeys};
use super::transform::{AimedTransform, Transform};
use crate::channel::Channel;
use crate::expr::Field;
use crate::scene::mappable::{Mappable, Mapped, Moment};
use crate::scene::physics::{Emitter, Initial};
use crate::scene::reader::{Entry, Number, Problem, Range, Rule, Sub, table};

table! {
    struct InitialKeys {
        /// The density at time 0. `$P` is the world.
        density: Option<Mappable> = Mapped::number(Range::NOT_NEGATIVE).per_point().optional(),
        /// The temperature at time 0.
        temperature: Option<Mappable> = Mapped::number(Range::ANY).per_point().optional(),
        /// The fuel at time 0.
        fuel: Option<Mappable> = Mapped::number(Range::NOT_NEGATIVE).per_point().optional(),
        /// The flame at time 0.
        flame: Option<Mappable> = Mapped::number(Range::SHARE).per_point().optional(),
        /// The velocity at time 0, in m/s.
        velocity: Option<Mappable> = Mapped::VECTOR.per_point().optional(),
        /// An OpenVDB file whose smoke, heat, fire and velocity are laid over those.
        volume: Option<InitialVolume> = VolumeRule.optional(),
    }
}

impl InitialKeys {
    pub fn at(&self, moment: Moment) -> Result<Initial, Problem> {
        let keys = [
            (Channel::Density, &self.density),
            (Channel::Temperature, &self.temperature),
            (Channel::Fuel, &self.fuel),
            (Channel::Flame, &self.flame),
        ];
        let given = keys.into_iter().filter_map(|(channel, key)| Some((channel, key.as_ref()?)));
        Ok(Initial {
            scalars: (given.map(|(channel, key)| Ok((channel, key.field(moment)?))))
                .collect::<Result<_, Problem>>()?,
            velocity: self.velocity.as_ref().map(|key| key.field(moment)).transpose()?,
        })
    }
}

table! {
    struct InitialVolumeKeys {
        ..files: VolumeShapeKeys,
        ..transform: Transform,
        /// Multiplies the file's density.
        density_scale: f64 = Number(Range::NOT_NEGATIVE).or("1"),
        /// Multiplies the file's temperature.
        temperature_scale: f64 = Number(Range::ANY).or("1"),
    }
}

pub(in crate::scene) struct InitialVolume {
    pub shape: Shape,
    transform: AimedTransform,
    /// Of density and of temperature.
    scales: [f32; 2],
}

struct VolumeRule;

impl Rule for VolumeRule {
    type Value = InitialVolume;

    fn read(&self, entry: &Entry) -> Result<InitialVolume, Problem> {
        let InitialVolumeKeys { files, transform, density_scale, temperature_scale } =
            Sub::TABLE.read(entry)?;
        Ok(InitialVolume {
            shape: Shape::of_volume(files, entry, Role::Source)?,
            transform: AimedTransform { transform, aim: None },
            scales: [density_scale as f32, temperature_scale as f32],
        })
    }

    fn schema(&self) -> Json {
        Sub::<InitialVolumeKeys>::TABLE.schema()
    }
}

impl InitialVolume {
    /// An emitter that gives what the file has, and nothing else. Its smoke is white.
    pub fn at(&self, moment: Moment, animation: &Animation) -> Result<Emitter, Problem> {
        let level = |channel: Channel| match channel {
            Channel::Density => self.scales[0],
            Channel::Temperature if self.shape.gives(channel) => self.scales[1],
            _ => f32::from(channel.is_tint() || self.shape.gives(channel)),
        };
        let (channels, none) =
            (Channel::READABLE.into_iter().chain(Channel::PIGMENT), Field::scalar(0.0));
        Ok(Emitter {
            shape: self.shape.at(&self.transform, moment, animation)?,
            scalars: BTreeMap::from_iter(
                channels.map(|it| (it, [Field::scalar(level(it)), none.clone()])),
            ),
            velocity: self.shape.gives(Channel::Velocity(0)).then(|| Field::uniform(Vec3::ZERO)),
            inherit: 0.0,
            expansion: none.clone(),
            noise: none,
            seed: 0,
            start: 0.0,
            end: 0.0,
        })
    }
}

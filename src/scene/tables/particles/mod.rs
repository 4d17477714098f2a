//! `[[particles]]`: where they are born, how they move and how they are drawn.

mod lists;
mod population;
mod review;
mod sprites;

use std::sync::Arc;

use glam::Vec3;

use super::animation::Animation;
use super::shape::{OneShape, Role, Shape};
use super::transform::AimedTransform;
use crate::expr::Field;
use crate::format::Sprite;
use crate::scene::mappable::{Mappable, Mapped, Moment};
use crate::scene::particles::{
    Appearance, Attraction, Blend, Inertia, Motion, Reach, System, Trail,
};
use crate::scene::reader::{Choice, Number, Origin, Problem, Range, Rule, Sub, Text, Whole, table};
use lists::Rows;
pub(in crate::scene) use review::{review, stand_in_domain};
use sprites::SpriteFiles;

const MOST_FLAVORS: u32 = 64;
/// The smallest is that of a speck of soot, so that a drag over it is still a finite `f32`.
const MASS: Range = Range(1e-15, Range::LARGEST);

table! {
    struct ParticleKeys {
        ..transform: AimedTransform,
        /// Names its files, and stands for it in `applies_to`, `--set` and messages.
        name: (String, Origin) = Text.located(),
        /// What they are born in.
        shape: Option<Shape> = OneShape(Role::Solid).optional(),
        /// Births a second.
        rate: Option<Mappable> = Mapped::number(Range::NOT_NEGATIVE).optional(),
        /// How many are born at once, at `start`.
        count: u32 = Whole(0, u32::MAX).or("0"),
        /// Places at each of which one is born, at `start`.
        points: Option<Vec<Vec<f32>>> = Rows(Some(3)).optional(),
        /// A velocity for each of `points`, in m/s.
        velocities: Option<(Vec<Vec<f32>>, Origin)> = Rows(Some(3)).located().optional(),
        /// The time of the first births, in seconds. Absent, they start with the pre-roll.
        start: Option<f64> = Number(Range::ANY).optional(),
        /// The time at which `rate` stops, in seconds.
        end: Option<f64> = Number(Range::ANY).optional(),
        /// Picks the random places and velocities.
        seed: u32 = Whole(0, u32::MAX).or("0"),
        /// How many kinds there are. A particle's `$flavor` is its `$id` modulo this.
        flavors: u32 = Whole(1, MOST_FLAVORS).or("1"),
        /// Seconds that each lives. Absent, for ever.
        lifetime: Option<Mappable> = Mapped::number(Range::POSITIVE).at_birth().optional(),
        /// At birth, in m/s.
        velocity: Mappable = Mapped::VECTOR.at_birth().or("[0, 0, 0]"),
        /// The largest random speed that is added at birth, in m/s.
        spread: Mappable = Mapped::number(Range::NOT_NEGATIVE).or("0"),
        /// The share of its shape's own motion that is added at birth.
        inherit: Mappable = Mapped::number(Range::NOT_NEGATIVE).or("0"),
        /// In kilograms.
        mass: Mappable = Mapped::number(MASS).at_birth().or("1"),
        /// "flow" follows the air, and "inertial" has mass and takes forces.
        motion: bool = Choice(&[("flow", false), ("inertial", true)]).or(r#""flow""#),
        /// Their steps within each step of the solver.
        substeps: u32 = Whole(1, 10_000).or("1"),
        /// In m/s².
        gravity: Mappable = Mapped::VECTOR.or("[0, -9.81, 0]"),
        /// Newtons for each m/s of speed through the air.
        drag: Mappable = Mapped::number(Range::NOT_NEGATIVE).per_particle().or("0"),
        /// The share of its speed into a surface with which a particle leaves it.
        bounce: Mappable = Mapped::number(Range::SHARE).or("0.5"),
        /// The coefficient of friction on the ground and on colliders.
        friction: Mappable = Mapped::number(Range::NOT_NEGATIVE).or("0.2"),
        /// An acceleration of your own, in m/s².
        law: Mappable = Mapped::VECTOR.per_particle().or("[0, 0, 0]"),
        /// In m/s.
        max_speed: Option<Mappable> = Mapped::number(Range::NOT_NEGATIVE).optional(),
        /// In m/s², for all but drag.
        max_acceleration: Option<Mappable> = Mapped::number(Range::NOT_NEGATIVE).optional(),
        /// How they pull on one another.
        attraction: Option<(AttractionKeys, Origin)> = Sub::TABLE.located().optional(),
        /// What they leave in the domain.
        trail: Option<(TrailKeys, Origin)> = Sub::TABLE.located().optional(),
        /// In metres.
        radius: Mappable = Mapped::number(Range::NOT_NEGATIVE).per_particle().or("0.002"),
        /// The radiance that they add, or their albedo when they are laid over.
        color: Mappable = Mapped::triple(Range::NOT_NEGATIVE).per_particle().or("[1, 1, 1]"),
        /// Scales their light, and how much they hide.
        opacity: Mappable = Mapped::number(Range::SHARE).per_particle().or("1"),
        /// "add" emits, and "over" is lit and hides what is behind.
        blend: Blend = Choice(&[("add", Blend::Add), ("over", Blend::Over)]).or(r#""add""#),
        /// A PNG to draw for each, or a sequence such as "puff.####.png".
        sprite: Option<Arc<[Sprite]>> = SpriteFiles.optional(),
        /// Loops a sequence at this rate. Absent, it plays once over each particle's life.
        sprite_fps: Option<f64> = Number(Range::POSITIVE).optional(),
    }
}

table! {
    struct AttractionKeys {
        /// A row for each flavour that is pulled, and a column for each that pulls. Negative repels.
        matrix: (Vec<Vec<f32>>, Origin) = Rows(None).located(),
        /// The pull fades to nothing at this many metres. Absent, it is inverse-square.
        radius: Option<Mappable> = Mapped::number(Range::POSITIVE).optional(),
        /// With `radius`: a push between all flavours, within 0.3 of it.
        repulsion: Option<Mappable> = Mapped::number(Range::NOT_NEGATIVE).optional(),
        /// Without `radius`: the metres within which the inverse square levels off.
        softening: Option<Mappable> = Mapped::number(Range::NOT_NEGATIVE).optional(),
    }
}

table! {
    struct TrailKeys {
        /// Cells on a particle's path are raised to this.
        density: Mappable = Mapped::number(Range::NOT_NEGATIVE).per_particle().or("1"),
        /// The same for temperature.
        temperature: Mappable = Mapped::number(Range::NOT_NEGATIVE).per_particle().or("0"),
        /// The same for fuel.
        fuel: Mappable = Mapped::number(Range::NOT_NEGATIVE).per_particle().or("0"),
        /// In metres, and never less than a cell.
        radius: Mappable = Mapped::number(Range::NOT_NEGATIVE).or("0"),
    }
}

fn number_or(key: Option<&Mappable>, moment: Moment, absent: f32) -> Result<f32, Problem> {
    key.map_or(Ok(absent), |key| key.number(moment))
}

impl ParticleKeys {
    /// `ground` is the ground's height.
    pub fn at(
        &self,
        moment: Moment,
        animation: &Animation,
        ground: Option<f32>,
    ) -> Result<System, Problem> {
        let shape = self.shape.as_ref().map(|shape| shape.at(&self.transform, moment, animation));
        let velocity_of = |index: usize| {
            self.velocities.as_ref().map_or(Vec3::ZERO, |(rows, _)| Vec3::from_slice(&rows[index]))
        };
        let points = self.points.iter().flatten().enumerate();
        let trail = |(keys, _): &(TrailKeys, Origin)| {
            Ok(Trail {
                density: keys.density.field(moment)?,
                temperature: keys.temperature.field(moment)?,
                fuel: keys.fuel.field(moment)?,
                radius: keys.radius.number(moment)?,
            })
        };
        Ok(System {
            shape: shape.transpose()?,
            inherit: self.inherit.number(moment)?,
            rate: self.rate.as_ref().map_or(Ok(0.0), |key| key.value(moment).map(|rate| rate.x))?,
            count: self.count,
            points: points
                .map(|(index, row)| [Vec3::from_slice(row), velocity_of(index)])
                .collect(),
            start: self.start.unwrap_or(f64::NEG_INFINITY),
            end: self.end.unwrap_or(f64::INFINITY),
            seed: self.seed,
            flavors: self.flavors,
            lifetime: match &self.lifetime {
                Some(key) => key.field(moment)?,
                None => Field::scalar(f32::MAX),
            },
            velocity: self.velocity.field(moment)?,
            mass: self.mass.field(moment)?,
            spread: self.spread.number(moment)?,
            substeps: self.substeps,
            motion: if self.motion {
                Motion::Inertial(self.inertia(moment, ground)?)
            } else {
                Motion::Flow
            },
            trail: self.trail.as_ref().map(trail).transpose()?,
        })
    }

    pub fn appearance(&self, moment: Moment) -> Result<Appearance, Problem> {
        Ok(Appearance {
            radius: self.radius.field(moment)?,
            color: self.color.field(moment)?,
            opacity: self.opacity.field(moment)?,
            blend: self.blend,
            sprites: self.sprite.clone().unwrap_or_default(),
            sprite_fps: self.sprite_fps.map(|fps| fps as f32),
        })
    }

    fn inertia(&self, moment: Moment, ground: Option<f32>) -> Result<Inertia, Problem> {
        Ok(Inertia {
            gravity: self.gravity.vector(moment)?,
            drag: self.drag.field(moment)?,
            law: self.law.field(moment)?,
            max_speed: number_or(self.max_speed.as_ref(), moment, f32::INFINITY)?,
            max_acceleration: number_or(self.max_acceleration.as_ref(), moment, f32::INFINITY)?,
            attraction: self.attraction.as_ref().map(|(keys, _)| keys.at(moment)).transpose()?,
            bounce: self.bounce.number(moment)?,
            friction: self.friction.number(moment)?,
            ground,
        })
    }
}

impl AttractionKeys {
    fn at(&self, moment: Moment) -> Result<Attraction, Problem> {
        let reach = match &self.radius {
            Some(radius) => Reach::Within {
                radius: radius.number(moment)?,
                repulsion: number_or(self.repulsion.as_ref(), moment, 0.0)?,
            },
            None => {
                Reach::InverseSquare { softening: number_or(self.softening.as_ref(), moment, 0.0)? }
            }
        };
        Ok(Attraction { matrix: self.matrix.0.clone(), reach })
    }
}

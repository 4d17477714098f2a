//! `[[force.*]]`: what pushes the air.

use glam::Vec3;
use serde_json::{Value as Json, json};

use super::transform::Transform;
use crate::expr::Field;
use crate::scene::mappable::{Mappable, Mapped, Moment};
use crate::scene::physics::{Force, ForceKind, Shadow};
use crate::scene::reader::{
    Entry, List, Origin, Problem, Range, Rule, Sub, Text, Value, list, table,
};

table! {
    struct Forces {
        /// An acceleration given by an expression.
        field: Vec<(FieldKeys, Origin)> = List::TABLES,
        /// Pulls air toward a velocity.
        wind: Vec<(WindKeys, Origin)> = List::TABLES,
        /// Swirls air about its own Y axis.
        vortex: Vec<(VortexKeys, Origin)> = List::TABLES,
        /// Stirs air with curl noise.
        turbulence: Vec<(TurbulenceKeys, Origin)> = List::TABLES,
    }
}

table! {
    struct FieldKeys {
        ..common: ForceKeys,
        /// In m/s², in the force's own space.
        expression: Mappable = Mapped::VECTOR.in_air(),
    }
}

table! {
    struct WindKeys {
        ..common: ForceKeys,
        /// In m/s, along the force's own axes.
        velocity: Mappable = Mapped::VECTOR.in_air(),
        /// How fast air takes on that velocity, in 1/s.
        rate: Mappable = Mapped::number(Range::NOT_NEGATIVE).in_air().or("1"),
    }
}

table! {
    struct VortexKeys {
        ..common: ForceKeys,
        /// The peak of its pull, in m/s². The sign picks the way it turns.
        strength: Mappable = Mapped::number(Range::ANY).in_air().or("1"),
        /// Metres from the axis to that peak.
        radius: Mappable = Mapped::number(Range::POSITIVE).in_air().or("0.25"),
    }
}

table! {
    struct TurbulenceKeys {
        ..common: ForceKeys,
        /// Its typical pull, in m/s².
        strength: Mappable = Mapped::number(Range::ANY).in_air().or("1"),
        /// Metres across an eddy.
        size: Mappable = Mapped::number(Range::POSITIVE).in_air().or("0.25"),
        /// How many times a second the eddies change.
        speed: Mappable = Mapped::number(Range::ANY).in_air().or("1"),
        /// Picks the pattern.
        seed: Mappable = Mapped::number(Range::SEED).or("0"),
    }
}

table! {
    /// What every kind of force takes.
    struct ForceKeys {
        ..transform: Transform,
        /// For `--set`.
        _name: Option<String> = Text.optional(),
        /// Scales the force.
        multiplier: Mappable = Mapped::number(Range::ANY).in_air().or("1"),
        /// What it pushes, each with a weight. Absent, it pushes everything at weight 1.
        applies_to: Option<Vec<(String, Mappable)>> = Targets.optional(),
        /// What shelters air from it.
        shadow: Shadows = Sub::TABLE,
    }
}

/// Weights for `air`, and for systems of particles by name.
struct Targets;

impl Targets {
    const WEIGHT: Mapped = Mapped::number(Range::ANY).in_air();
}

impl Rule for Targets {
    type Value = Vec<(String, Mappable)>;

    fn read(&self, entry: &Entry) -> Result<Self::Value, Problem> {
        let Value::Table(targets) = &entry.node.value else {
            return Err(entry.expected("a table of weights, such as { air = 1 }"));
        };
        let weights = targets.iter().map(|target| {
            Ok((target.name.clone(), Self::WEIGHT.read(&entry.child(&target.name, &target.node))?))
        });
        weights.collect()
    }

    fn schema(&self) -> Json {
        let weight = Self::WEIGHT.schema();
        let mut air = weight.clone();
        air["description"] = "Its weight on the air.".into();
        json!({"type": "object", "properties": {"air": air}, "additionalProperties": weight})
    }
}

table! {
    struct Shadows {
        /// Weakens the force behind colliders.
        collider: Option<ShadowKeys> = Sub::TABLE.optional(),
        /// Weakens the force behind dense smoke.
        smoke: Option<ShadowKeys> = Sub::TABLE.optional(),
    }
}

table! {
    struct ShadowKeys {
        /// How far the shadow reaches, in metres.
        distance: Mappable = Mapped::number(Range::NOT_NEGATIVE).in_air().or("1"),
        /// In the shadow, the force is scaled by 1 − effect.
        effect: Mappable = Mapped::number(Range::SHARE).in_air().or("1"),
    }
}

impl Forces {
    /// `systems` are the names of the scene's particles.
    pub fn refuse_unknown_targets(&self, systems: &[&str]) -> Result<(), Problem> {
        let known = [&["air"], systems].concat();
        let forces = (self.field.iter().map(|(keys, _)| &keys.common))
            .chain(self.wind.iter().map(|(keys, _)| &keys.common))
            .chain(self.vortex.iter().map(|(keys, _)| &keys.common))
            .chain(self.turbulence.iter().map(|(keys, _)| &keys.common));
        let mut targets = forces.flat_map(|force| force.applies_to.iter().flatten());
        targets.find(|(name, _)| !known.contains(&name.as_str())).map_or(
            Ok(()),
            |(name, weight)| {
                Err(Problem::new(
                    weight.origin.span.clone(),
                    format!("unknown key `{name}` in `applies_to`"),
                )
                .note(format!("it takes {}", list(&known, '`', "and")))
                .suggest(name, &known))
            },
        )
    }

    pub fn at(&self, moment: Moment) -> Result<Vec<Force>, Problem> {
        let fields = self.field.iter().map(|(keys, _)| {
            keys.common
                .at(moment, ForceKind::Field { acceleration: keys.expression.field(moment)? })
        });
        let winds = self.wind.iter().map(|(keys, _)| {
            let (velocity, rate) = (keys.velocity.field(moment)?, keys.rate.field(moment)?);
            keys.common.at(moment, ForceKind::Wind { velocity, rate })
        });
        let vortices = self.vortex.iter().map(|(keys, _)| {
            let (strength, radius) = (keys.strength.field(moment)?, keys.radius.field(moment)?);
            keys.common.at(moment, ForceKind::Vortex { strength, radius })
        });
        let turbulences = self.turbulence.iter().map(|(keys, _)| {
            let kind = ForceKind::Turbulence {
                strength: keys.strength.field(moment)?,
                size: keys.size.field(moment)?,
                speed: keys.speed.field(moment)?,
                seed: keys.seed.value(moment)?.x as u32,
                time: moment.time as f32,
            };
            keys.common.at(moment, kind)
        });
        fields.chain(winds).chain(vortices).chain(turbulences).collect()
    }
}

impl ForceKeys {
    fn at(&self, moment: Moment, kind: ForceKind) -> Result<Force, Problem> {
        let shadow = |keys: &ShadowKeys| {
            Ok(Shadow {
                distance: keys.distance.field(moment)?,
                effect: keys.effect.field(moment)?,
            })
        };
        let mut weights = Vec::new();
        for (name, weight) in self.applies_to.iter().flatten() {
            weights.push((name.clone(), weight.field(moment)?));
        }
        Ok(Force {
            kind,
            to_world: self.transform.at(moment)?.about(Vec3::ZERO),
            multiplier: self.multiplier.field(moment)?,
            on_air: match weights.iter().find(|(name, _)| name == "air") {
                Some((_, weight)) => weight.clone(),
                None => Field::scalar(self.applies_to.is_none().into()),
            },
            on_particles: self.applies_to.is_some().then_some(weights),
            collider_shadow: self.shadow.collider.as_ref().map(shadow).transpose()?,
            smoke_shadow: self.shadow.smoke.as_ref().map(shadow).transpose()?,
        })
    }
}

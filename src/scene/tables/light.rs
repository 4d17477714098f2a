//! `[light.*]`, and the `[ground]` that they shine on.

use super::camera::Aim;
use crate::scene::look::{Ground, Light, LightKind, Quad};
use crate::scene::mappable::{Mappable, Mapped, Moment};
use crate::scene::physics::Domain;
use crate::scene::reader::{Flag, List, Origin, Problem, Range, Rule, Sub, Text, table};

const BRIGHTNESS: Mapped = Mapped::triple(Range::NOT_NEGATIVE);

table! {
    struct Lights {
        /// A rectangle that shines from one side, is not seen and blocks nothing.
        quad: Vec<(QuadKeys, Origin)> = List::TABLES,
        /// Parallel light from far away.
        sun: Vec<(SunKeys, Origin)> = List::TABLES,
        /// Even light from all around, seen behind the smoke.
        sky: Option<(SkyKeys, Origin)> = Sub::TABLE.located().optional(),
    }
}

table! {
    struct QuadKeys {
        ..aim: Aim,
        /// For `--set`, and for its layer. By default quad0, quad1 and so on.
        name: Option<String> = Text.optional(),
        /// Its middle, in metres.
        position: Mappable = Mapped::VECTOR,
        /// Width and height, in metres.
        size: Mappable = Mapped::pair(Range::POSITIVE).or("[1, 1]"),
        /// Its colour and brightness.
        radiance: Mappable = BRIGHTNESS.or("[30, 30, 30]"),
    }
}

table! {
    struct SunKeys {
        /// For `--set`, and for its layer. By default sun0, sun1 and so on.
        name: Option<String> = Text.optional(),
        /// The way the light travels.
        direction: Mappable = Mapped::VECTOR,
        /// The light that falls on a surface that faces it.
        irradiance: Mappable = BRIGHTNESS.or("[3, 3, 3]"),
    }
}

table! {
    struct SkyKeys {
        /// For its layer.
        name: String = Text.or(r#""sky""#),
        /// Its colour and brightness.
        radiance: Mappable = BRIGHTNESS.or("[0.2, 0.3, 0.45]"),
    }
}

impl Lights {
    pub fn at(&self, moment: Moment, domain: Option<&Domain>) -> Result<Vec<Light>, Problem> {
        let mut lights: Vec<Light> = Vec::new();
        let mut add = |name: String, kind: LightKind, origin: &Origin| {
            if lights.iter().any(|light| light.name == name) {
                return Err(origin.problem(format!("has the name `{name}`, as another light does")));
            }
            lights.push(Light { name, kind });
            Ok(())
        };
        for (index, (keys, origin)) in self.quad.iter().enumerate() {
            let [position, look_at, up] = keys.aim.at(&keys.position, moment, domain)?;
            let size = keys.size.vector(moment)?.truncate().to_array();
            let quad =
                Quad { position, look_at, up, size, radiance: keys.radiance.vector(moment)? };
            add(
                keys.name.clone().unwrap_or(format!("quad{index}")),
                LightKind::Quad(quad),
                origin,
            )?;
        }
        for (index, (keys, origin)) in self.sun.iter().enumerate() {
            let direction = keys.direction.vector(moment)?;
            if direction.try_normalize().is_none() {
                return Err(keys
                    .direction
                    .problem_at(moment, "must have a direction, but is zero"));
            }
            let sun = LightKind::Sun { direction, irradiance: keys.irradiance.vector(moment)? };
            add(keys.name.clone().unwrap_or(format!("sun{index}")), sun, origin)?;
        }
        if let Some((keys, origin)) = &self.sky {
            add(
                keys.name.clone(),
                LightKind::Sky { radiance: keys.radiance.vector(moment)? },
                origin,
            )?;
        }
        Ok(lights)
    }
}

table! {
    struct GroundKeys {
        /// Its Y, in metres.
        height: Mappable = Mapped::number(Range::ANY).or("0"),
        /// Its colour.
        albedo: Mappable = Mapped::triple(Range::SHARE).or("[0.4, 0.4, 0.4]"),
        /// Keeps only the shadow on it, in alpha, for compositing over footage.
        shadow_catcher: bool = Flag.or("false"),
    }
}

impl GroundKeys {
    pub fn at(&self, moment: Moment) -> Result<Ground, Problem> {
        Ok(Ground {
            height: self.height.number(moment)?,
            albedo: self.albedo.vector(moment)?,
            shadow_catcher: self.shadow_catcher,
        })
    }
}

//! `[light.*]`: what lights the scene.

use std::collections::BTreeSet;

use super::facing::{Facing, Follow, Landmarks, PointOrName, Target};
use super::sky::SkyKeys;
use crate::scene::look::{Lamp, Light, LightKind, Quad, Spot};
use crate::scene::mappable::{Mappable, Mapped, Moment};
use crate::scene::reader::{List, Origin, Problem, Range, Rule, Sub, Text, show, table};

/// Without an `inner_angle`, a spot starts to dim at this share of its angle.
const INNER_SHARE: f32 = 0.75;
const BRIGHTNESS: Mapped = Mapped::triple(Range::NOT_NEGATIVE);

table! {
    struct Lights {
        /// A rectangle that shines from one side, is not seen and blocks nothing.
        quad: Vec<(QuadKeys, Origin)> = List::TABLES,
        /// Parallel light from far away.
        sun: Vec<(SunKeys, Origin)> = List::TABLES,
        /// A small light that shines in every direction.
        point: Vec<(PointKeys, Origin)> = List::TABLES,
        /// A small light that shines in a cone.
        spot: Vec<(SpotKeys, Origin)> = List::TABLES,
        /// Light from all around, seen behind the smoke.
        sky: Option<(SkyKeys, Origin)> = Sub::TABLE.located().optional(),
    }
}

table! {
    struct QuadKeys {
        ..facing: Facing,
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
    struct PointKeys {
        ..following: Follow,
        /// For `--set`, and for its layer. By default point0 or spot0, and so on.
        name: Option<String> = Text.optional(),
        /// In metres.
        position: Mappable = Mapped::VECTOR,
        /// The light that falls on a surface that faces it from one metre.
        intensity: Mappable = BRIGHTNESS.or("[10, 10, 10]"),
        /// In metres. Above 0 it is a ball of light, whose shadows are soft.
        radius: Mappable = Mapped::number(Range::NOT_NEGATIVE).or("0"),
    }
}

table! {
    struct SpotKeys {
        ..lamp: PointKeys,
        /// The point that it faces, or the name of an emitter or a collider. By default what it
        /// follows, or the middle of the box, or else of the emitters.
        look_at: Option<Target> = PointOrName.optional(),
        /// The whole cone, in degrees.
        angle: Mappable = Mapped::number(Range(0.0, 360.0)).or("45"),
        /// The cone outside which it dims, evenly with the angle. By default 0.75 of `angle`.
        inner_angle: Option<Mappable> = Mapped::number(Range(0.0, 360.0)).optional(),
    }
}

impl Lights {
    pub fn at(&self, moment: Moment, landmarks: Landmarks) -> Result<Vec<Light>, Problem> {
        let (mut lights, mut names) = (Vec::new(), BTreeSet::new());
        let mut add = |name: &Option<String>, usual: String, kind: LightKind, origin: &Origin| {
            let name = name.clone().unwrap_or(usual);
            if !names.insert(name.clone()) {
                return Err(origin.problem(format!("has the name `{name}`, as another light does")));
            }
            lights.push(Light { name, kind });
            Ok(())
        };
        for (index, (keys, origin)) in self.quad.iter().enumerate() {
            add(&keys.name, format!("quad{index}"), keys.at(moment, landmarks)?, origin)?;
        }
        let mut first_sun = None;
        for (index, (keys, origin)) in self.sun.iter().enumerate() {
            let [direction, irradiance] = keys.at(moment)?;
            first_sun.get_or_insert([direction, irradiance]);
            add(
                &keys.name,
                format!("sun{index}"),
                LightKind::Sun { direction, irradiance },
                origin,
            )?;
        }
        for (index, (keys, origin)) in self.point.iter().enumerate() {
            add(&keys.name, format!("point{index}"), keys.at(moment, landmarks, None)?, origin)?;
        }
        for (index, (keys, origin)) in self.spot.iter().enumerate() {
            add(&keys.lamp.name, format!("spot{index}"), keys.at(moment, landmarks)?, origin)?;
        }
        if let Some((keys, origin)) = &self.sky {
            add(&None, keys.name.clone(), keys.at(moment, first_sun)?, origin)?;
        }
        Ok(lights)
    }
}

impl QuadKeys {
    fn at(&self, moment: Moment, landmarks: Landmarks) -> Result<LightKind, Problem> {
        let [position, look_at, up] = self.facing.at(&self.position, moment, landmarks)?;
        let size = self.size.vector(moment)?.truncate().to_array();
        Ok(LightKind::Quad(Quad {
            position,
            look_at,
            up,
            size,
            radiance: self.radiance.vector(moment)?,
        }))
    }
}

impl SunKeys {
    /// Its direction and its irradiance.
    fn at(&self, moment: Moment) -> Result<[glam::Vec3; 2], Problem> {
        Ok([self.direction.direction(moment)?, self.irradiance.vector(moment)?])
    }
}

impl PointKeys {
    fn at(
        &self,
        moment: Moment,
        landmarks: Landmarks,
        spot: Option<Spot>,
    ) -> Result<LightKind, Problem> {
        Ok(LightKind::Lamp(Lamp {
            position: self.following.place(&self.position, moment, landmarks)?,
            intensity: self.intensity.vector(moment)?,
            radius: self.radius.number(moment)?,
            spot,
        }))
    }
}

impl SpotKeys {
    fn at(&self, moment: Moment, landmarks: Landmarks) -> Result<LightKind, Problem> {
        let PointKeys { following, position, .. } = &self.lamp;
        let look_at = following.target(self.look_at.as_ref(), position, moment, landmarks)?;
        let outer = self.angle.number(moment)?;
        let inner = match &self.inner_angle {
            Some(key) if key.number(moment)? > outer => {
                let fault = format!("must not be above `angle`, which is {}", show(outer.into()));
                return Err(key.problem_at(moment, fault));
            }
            Some(key) => key.number(moment)?,
            None => INNER_SHARE * outer,
        };
        self.lamp.at(moment, landmarks, Some(Spot { look_at, degrees: [inner, outer] }))
    }
}

//! The keys that place a thing, and turn it along its path.

use glam::{DAffine3, DVec3, Quat, Vec3};
use serde_json::{Value as Json, json};

use super::animation::Animation;
use crate::scene::mappable::{Mappable, Mapped, Moment};
use crate::scene::reader::{Choice, Entry, Problem, Range, Rule, table};
use crate::shape::Placement;

/// A scale of zero has no inverse, so one that is animated through zero stops this short of it.
pub(super) const SMALLEST_SCALE: f32 = 1e-6;
/// A quarter turn about X, written exactly so that voxels stay along the axes.
const Z_UP_TO_Y_UP: DAffine3 = DAffine3::from_cols(DVec3::X, DVec3::NEG_Z, DVec3::Y, DVec3::ZERO);
pub(super) const UP_AXES: Choice<DAffine3> =
    Choice(&[("y", DAffine3::IDENTITY), ("z", Z_UP_TO_Y_UP)]);
/// A way shorter than this share of its coordinates is rounding, and has no direction.
const SHORTEST_WAY: f64 = 1e-5;
/// A thing at rest looks this many times as far in time, again and again, for its nearest motion.
const DOUBLINGS: i32 = 16;

table! {
    /// Places a thing's own space in the world.
    struct Transform {
        /// In metres, after scale and rotation.
        translate: Mappable = Mapped::VECTOR.or("[0, 0, 0]"),
        /// Degrees about X, then Y, then Z.
        rotate: Mappable = Mapped::VECTOR.or("[0, 0, 0]"),
        /// Along its own axes, before rotation. A negative scale mirrors.
        scale: Mappable = Mapped::triple(Range(-1e6, 1e6)).or("1"),
    }
}

impl Transform {
    pub fn at(&self, moment: Moment) -> Result<Placement, Problem> {
        let scale = self.scale.vector(moment)?;
        if self.scale.constant().is_some() && scale.abs().min_element() < SMALLEST_SCALE {
            return Err(self.scale.origin.problem("must not be zero on any axis"));
        }
        let scale = scale.abs().max(Vec3::splat(SMALLEST_SCALE)).copysign(scale);
        Ok(Placement::new(self.translate.vector(moment)?, self.rotate.vector(moment)?, scale))
    }

    /// Over the first ten seconds, however long the shot: more frames must not change the earlier.
    pub fn largest_scale(&self, animation: &Animation) -> Vec3 {
        (0..=100)
            .filter_map(|tenths| self.at(animation.at_time(f64::from(tenths) / 10.0)).ok())
            .map(|placement| placement.scale.abs())
            .reduce(Vec3::max)
            .unwrap_or(Vec3::ONE)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(in crate::scene) enum AlongPath {
    /// Its +Y turns along its path, by the shortest turn.
    Motion,
    /// Its +Z turns along its path, about the vertical.
    Heading,
}

pub(in crate::scene) enum Aim {
    Along(AlongPath),
    At(Mappable),
}

struct AimRule;

impl AimRule {
    const WORDS: Choice<AlongPath> =
        Choice(&[("motion", AlongPath::Motion), ("heading", AlongPath::Heading)]);
}

impl Rule for AimRule {
    type Value = Aim;

    fn read(&self, entry: &Entry) -> Result<Aim, Problem> {
        match entry.node.text().filter(|text| text.chars().all(char::is_alphabetic)) {
            Some(_) => Self::WORDS.read(entry).map(Aim::Along),
            None => Mapped::VECTOR.read(entry).map(Aim::At),
        }
    }

    fn schema(&self) -> Json {
        json!({"anyOf": [Self::WORDS.schema(), Mapped::VECTOR.schema()]})
    }
}

table! {
    /// Places a shape.
    struct AimedTransform {
        ..transform: Transform,
        /// After `rotate`: "motion" turns its +Y along its path, "heading" keeps it upright and turns
        /// its +Z, and a point turns its +Y toward that point.
        aim: Option<Aim> = AimRule.optional(),
    }
}

impl AimedTransform {
    /// `center` is the shape's own, which is a part of its path.
    pub fn at(
        &self,
        center: Option<&Mappable>,
        moment: Moment,
        animation: &Animation,
    ) -> Result<Placement, Problem> {
        let placement = self.transform.at(moment)?;
        let place = |moment| -> Result<DVec3, Problem> {
            let center = center.map_or(Ok(DVec3::ZERO), |key| key.value(moment))?;
            Ok(center + self.transform.translate.value(moment)?)
        };
        let way = |axes: DVec3| {
            let path = |time| place(animation.at_time(time)).ok().map(|place| place * axes);
            way_at(&path, moment.time, animation.frame_seconds() / 4.0)
        };
        let toward =
            |way: DVec3| Quat::from_rotation_arc(Vec3::Y, way.as_vec3().normalize_or(Vec3::Y));
        let turn = match &self.aim {
            None => return Ok(placement),
            Some(Aim::At(point)) => toward(point.value(moment)? - place(moment)?),
            Some(Aim::Along(AlongPath::Motion)) => toward(way(DVec3::ONE)),
            Some(Aim::Along(AlongPath::Heading)) => {
                let way = way(DVec3::ONE.with_y(0.0));
                Quat::from_rotation_y(way.x.atan2(way.z) as f32)
            }
        };
        Ok(Placement { rotation: turn * placement.rotation, ..placement })
    }
}

/// The chord of a path over `seconds` each side of a time. At rest, it is that of the nearest
/// motion, so that a thing does not snap round when it stops. It is zero if there is none.
fn way_at(path: &dyn Fn(f64) -> Option<DVec3>, time: f64, seconds: f64) -> DVec3 {
    let Some(here) = path(time) else { return DVec3::ZERO };
    let way = |from: f64, to: f64| {
        let [from, to] = [from, to].map(|offset| path(time + offset).unwrap_or(here));
        (from.distance(to) > SHORTEST_WAY * here.length()).then_some(to - from)
    };
    let nearest_motion = |(reach, side): (f64, f64)| {
        let way_within = |reach: f64| way(0.0, side * reach).map(|way| side * way);
        way_within(reach)?;
        let (mut still, mut moved) = (0.0, reach);
        for _ in 0..2 * DOUBLINGS {
            let middle = f64::midpoint(still, moved);
            *(if way_within(middle).is_some() { &mut moved } else { &mut still }) = middle;
        }
        way_within(moved + seconds)
    };
    let reaches = (0..DOUBLINGS).map(|doublings| seconds * 2f64.powi(doublings));
    let mut searches = reaches.flat_map(|reach| [(reach, -1.0), (reach, 1.0)]);
    way(-seconds, seconds).or_else(|| searches.find_map(nearest_motion)).unwrap_or_default()
}

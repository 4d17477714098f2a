//! The keys that give an emitter, a collider or particles a shape.

mod files;
mod mesh;
mod recent;
mod surfaces;
mod timing;
mod volume;

use glam::Vec3;
use serde_json::Value as Json;

use super::animation::Animation;
use super::transform::AimedTransform;
use crate::channel::Channel;
use crate::format::unread;
use crate::scene::mappable::{Mappable, Mapped, Moment};
use crate::scene::reader::{Entry, Origin, Problem, Range, Rule, Sub, Table, list, show, table};
use crate::shape::{PlacedShape, Round};
use mesh::MeshRule;
pub(crate) use mesh::open_gltf;
pub(super) use mesh::read_gltf;
use surfaces::{FileKeys, Surfaces};
use volume::Fogs;
pub(super) use volume::VolumeShapeKeys;

table! {
    struct SphereKeys {
        /// In metres.
        center: Mappable = Mapped::VECTOR.or("[0, 0, 0]"),
        /// In metres.
        radius: Mappable = Mapped::number(Range::POSITIVE),
    }
}

table! {
    struct BoxKeys {
        /// In metres.
        center: Mappable = Mapped::VECTOR.or("[0, 0, 0]"),
        /// From side to side, in metres.
        size: Mappable = Mapped::triple(Range::POSITIVE),
    }
}

table! {
    /// A solid of revolution about the Y axis.
    struct RoundKeys {
        /// In metres, half way up.
        center: Mappable = Mapped::VECTOR.or("[0, 0, 0]"),
        /// In metres. That of a torus reaches the middle of its tube.
        radius: Mappable = Mapped::number(Range::POSITIVE),
        /// From the bottom to the top, in metres. For a torus that is its tube's thickness.
        height: Mappable = Mapped::number(Range::POSITIVE),
    }
}

table! {
    struct ShapeKeys {
        /// A sphere.
        sphere: Option<(SphereKeys, Origin)> = Sub::TABLE.located().optional(),
        /// A box along the axes.
        r#box: Option<(BoxKeys, Origin)> = Sub::TABLE.located().optional(),
        /// A cylinder along Y.
        cylinder: Option<(RoundKeys, Origin)> = Sub::TABLE.located().optional(),
        /// A cone with its tip toward +Y.
        cone: Option<(RoundKeys, Origin)> = Sub::TABLE.located().optional(),
        /// A cylinder along Y with round ends.
        capsule: Option<(RoundKeys, Origin)> = Sub::TABLE.located().optional(),
        /// A ring about Y.
        torus: Option<(RoundKeys, Origin)> = Sub::TABLE.located().optional(),
        /// A mesh from a file, which may be animated.
        mesh: Option<((FileKeys, Surfaces), Origin)> = MeshRule.located().optional(),
        /// A level set or fog from OpenVDB files.
        volume: Option<(VolumeShapeKeys, Origin)> = Sub::TABLE.located().optional(),
    }
}

pub(in crate::scene) enum Shape {
    Sphere(SphereKeys),
    Box(BoxKeys),
    Round(Round, RoundKeys),
    Surface(FileKeys, Surfaces),
    Fog(FileKeys, Box<Fogs>),
}

/// What a shape is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::scene) enum Role {
    /// Fog gives its values.
    Source,
    /// Fog gives a surface.
    Solid,
}

/// Exactly one of [`ShapeKeys`].
pub(super) struct OneShape(pub Role);

impl Rule for OneShape {
    type Value = Shape;

    fn read(&self, entry: &Entry) -> Result<Shape, Problem> {
        let ShapeKeys { sphere, r#box, cylinder, cone, capsule, torus, mesh, volume } =
            Sub::TABLE.read(entry)?;
        let open = |(keys, origin): (VolumeShapeKeys, _)| {
            Ok((Shape::of_volume(keys, &entry.member("volume"), self.0)?, origin))
        };
        let round = |form| move |(keys, origin)| (Shape::Round(form, keys), origin);
        let shapes = [
            sphere.map(|(keys, origin)| (Shape::Sphere(keys), origin)),
            r#box.map(|(keys, origin)| (Shape::Box(keys), origin)),
            cylinder.map(round(Round::Cylinder)),
            cone.map(round(Round::Cone)),
            capsule.map(round(Round::Capsule)),
            torus.map(round(Round::Torus)),
            mesh.map(|((keys, surfaces), origin)| (Shape::Surface(keys, surfaces), origin)),
            volume.map(open).transpose()?,
        ];
        let mut shapes: Vec<_> = shapes.into_iter().flatten().collect();
        shapes.sort_by_key(|(_, origin)| origin.span.start);
        match (shapes.pop(), shapes.pop()) {
            (Some((shape, _)), None) => Ok(shape),
            (Some((_, last)), Some(_)) => Err(last.problem("is a second shape").help(format!(
                "keep one; after --set, replace the whole of it: '{}={{ box = … }}'",
                entry.key
            ))),
            (None, _) => {
                let names = Vec::from_iter(ShapeKeys::keys().iter().map(|key| key.name));
                Err(entry.origin().problem(format!("needs {}", list(&names, '`', "or"))))
            }
        }
    }

    fn schema(&self) -> Json {
        let mut schema = Sub::<ShapeKeys>::TABLE.schema();
        schema["minProperties"] = 1.into();
        schema["maxProperties"] = 1.into();
        schema
    }
}

impl Shape {
    /// `table` is the entry that the keys were read from.
    pub fn of_volume(keys: VolumeShapeKeys, table: &Entry, role: Role) -> Result<Self, Problem> {
        let entry = &table.member("file");
        unread::refuse(&keys.file).map_err(|cause| entry.unreadable(cause))?;
        if role == Role::Source && !keys.is_level_set() {
            let fogs = keys.fogs(entry)?;
            return Ok(Self::Fog(keys.common, Box::new(fogs)));
        }
        let surfaces = keys.surfaces(entry)?;
        Ok(Self::Surface(keys.common, surfaces))
    }

    /// Scaled and rotated about its centre, and then translated.
    pub fn at(
        &self,
        transform: &AimedTransform,
        moment: Moment,
        animation: &Animation,
    ) -> Result<PlacedShape, Problem> {
        let shape = match self {
            Shape::Sphere(SphereKeys { center, radius }) => {
                PlacedShape::sphere(center.vector(moment)?, radius.number(moment)?)
            }
            Shape::Box(BoxKeys { center, size }) => {
                PlacedShape::cuboid(center.vector(moment)?, size.vector(moment)?)
            }
            Shape::Round(form, RoundKeys { center, radius, height }) => {
                let (radius, height) = (radius.number(moment)?, height.number(moment)?);
                PlacedShape::round(*form, center.vector(moment)?, radius, height)
            }
            Shape::Surface(keys, surfaces) => {
                surfaces.at(keys, &transform.transform, moment, animation)?
            }
            Shape::Fog(keys, fogs) => fogs.at(keys, moment)?,
        };
        Ok(shape.placed(transform.at(self.center(), moment, animation)?))
    }

    /// What follows it or faces it goes by this. A loop counts as its first pose, or else a camera
    /// would shake with every stride.
    pub fn middle(
        &self,
        transform: &AimedTransform,
        moment: Moment,
        animation: &Animation,
    ) -> Result<Vec3, Problem> {
        let now = self.at(transform, moment.in_outline(), animation)?;
        match self {
            Shape::Surface(keys, _) | Shape::Fog(keys, _) if keys.timing.r#loop => {
                let first = self.at(
                    transform,
                    animation.at_frame(animation.first_frame).in_outline(),
                    animation,
                )?;
                Ok(now.to_world().transform_point3(first.own_center()))
            }
            _ => Ok(now.center()),
        }
    }

    /// Whether it is fog with a grid for a channel.
    pub fn gives(&self, channel: Channel) -> bool {
        matches!(self, Shape::Fog(_, fogs) if fogs.channels.contains(&channel))
    }

    /// That of its fog, in its own space.
    pub fn voxel_size(&self) -> Option<f32> {
        if let Shape::Fog(_, fogs) = self { Some(fogs.voxel_size) } else { None }
    }

    pub fn deforms(&self) -> bool {
        matches!(self, Shape::Surface(_, Surfaces::Clip(_) | Surfaces::Sequence(_)))
    }

    /// A warning, if its files stop before the shot does or its clip lies wholly outside the shot.
    pub fn ends_early(&self, animation: &Animation) -> Option<(&Origin, String)> {
        let (origin, [start, end]) = match self {
            Shape::Surface(keys, surfaces) => surfaces.frames(&keys.timing, animation)?,
            Shape::Fog(keys, fogs) => fogs.frames(keys)?,
            _ => return None,
        };
        let (first, last) = (animation.first_frame, animation.last_frame());
        let is_short = match self {
            Shape::Surface(_, Surfaces::Clip(_)) => {
                start < end && (start >= last.into() || end < first.into())
            }
            _ => start > first.into() || end < last.into(),
        };
        let (start, end) = (show(start), show(end));
        is_short.then(|| {
            (origin, format!(
                "this has frames {start} to {end} and the scene {first} to {last}; outside its frames it stands \
                 still. Export the missing frames, or set `loop` or `frame_offset`"
            ))
        })
    }

    fn center(&self) -> Option<&Mappable> {
        match self {
            Shape::Sphere(SphereKeys { center, .. })
            | Shape::Box(BoxKeys { center, .. })
            | Shape::Round(_, RoundKeys { center, .. }) => Some(center),
            Shape::Surface(keys, _) | Shape::Fog(keys, _) => keys.center.as_ref(),
        }
    }
}

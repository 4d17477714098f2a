//! The keys that give an emitter or a collider its shape and its place.

use std::sync::{Arc, OnceLock};

use glam::Vec3;
use serde_json::{Value as Json, json};

use crate::format::mesh;
use crate::memory::{self, PROGRAM_BYTES};
use crate::scene::mappable::{Mappable, Mapped, Moment};
use crate::scene::reader::{Choice, Entry, Origin, Problem, Range, Rule, Sub, table};
use crate::scene::tables::animation::Animation;
use crate::shape::{Interior, Mesh, PlacedShape, Placement};

/// A scale of zero has no inverse, so one that is animated through zero stops this short of it.
pub(super) const SMALLEST_SCALE: f32 = 1e-6;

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
}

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
    struct MeshKeys {
        /// An OBJ or STL file, in metres.
        file: Vec<[Vec3; 3]> = MeshFile,
        /// The point that it is scaled and rotated about. By default the middle of its bounds.
        center: Option<Mappable> = Mapped::VECTOR.optional(),
        /// "auto" closes small holes, "solid" closes all, and "hollow" keeps only the surface.
        interior: Interior = Choice(&[
            ("auto", Interior::Auto),
            ("solid", Interior::Solid),
            ("hollow", Interior::Hollow),
        ])
        .or(r#""auto""#),
    }
}

struct MeshFile;

impl Rule for MeshFile {
    type Value = Vec<[Vec3; 3]>;

    fn read(&self, entry: &Entry) -> Result<Self::Value, Problem> {
        // Meshes are built while the scene is checked, which is before any job can count them.
        entry.read_file(mesh::MOST_BYTES, |path, bytes| {
            let count = mesh::count_triangles(path, &bytes);
            let mut own = Mesh::footprint(count);
            own.temporary = own.temporary.max(bytes.len() as f64);
            let all = entry.context.meshes.get().and(own);
            entry.context.meshes.set(all);
            let purpose = format!("a scene with its {count} triangles");
            memory::require((PROGRAM_BYTES + all.peak()) as u64, &purpose, "use a coarser mesh")
                .map_err(|shortage| shortage.to_string())?;
            mesh::decode(path, bytes)
        })
    }

    fn schema(&self) -> Json {
        json!({"type": "string"})
    }
}

table! {
    struct ShapeKeys {
        /// A sphere.
        sphere: Option<(SphereKeys, Origin)> = Sub::TABLE.located().optional(),
        /// A box along the axes.
        r#box: Option<(BoxKeys, Origin)> = Sub::TABLE.located().optional(),
        /// A mesh from a file.
        mesh: Option<(MeshKeys, Origin)> = Sub::TABLE.located().optional(),
    }
}

pub(in crate::scene) enum Shape {
    Sphere(SphereKeys),
    Box(BoxKeys),
    /// The mesh is built on first use, since that takes its owner's scale.
    Mesh(MeshKeys, OnceLock<Arc<Mesh>>),
}

/// Exactly one of [`ShapeKeys`].
pub(super) struct OneShape;

impl Rule for OneShape {
    type Value = Shape;

    fn read(&self, entry: &Entry) -> Result<Shape, Problem> {
        let ShapeKeys { sphere, r#box, mesh } = Sub::TABLE.read(entry)?;
        let shapes = [
            sphere.map(|(keys, origin)| (Shape::Sphere(keys), origin)),
            r#box.map(|(keys, origin)| (Shape::Box(keys), origin)),
            mesh.map(|(keys, origin)| (Shape::Mesh(keys, OnceLock::new()), origin)),
        ];
        let mut shapes: Vec<_> = shapes.into_iter().flatten().collect();
        shapes.sort_by_key(|(_, origin)| origin.span.start);
        match (shapes.pop(), shapes.pop()) {
            (Some((shape, _)), None) => Ok(shape),
            (Some((_, last)), Some(_)) => Err(last.problem("is a second shape").help(format!(
                "keep one; after --set, replace the whole of it: '{}={{ box = … }}'",
                entry.key
            ))),
            (None, _) => Err(entry.origin().problem("needs `sphere`, `box` or `mesh`")),
        }
    }

    fn schema(&self) -> Json {
        let mut schema = Sub::<ShapeKeys>::TABLE.schema();
        schema["minProperties"] = 1.into();
        schema["maxProperties"] = 1.into();
        schema
    }
}

table! {
    /// A shape, which is scaled and rotated about its centre and then translated.
    struct Body {
        ..transform: Transform,
        /// One of `sphere`, `box` and `mesh`.
        shape: Shape = OneShape,
    }
}

impl Body {
    pub fn at(&self, moment: Moment, animation: &Animation) -> Result<PlacedShape, Problem> {
        self.shape.at(&self.transform, moment, animation)
    }
}

impl Shape {
    pub fn at(
        &self,
        transform: &Transform,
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
            Shape::Mesh(MeshKeys { file, center, interior }, built) => {
                let build =
                    || Arc::new(Mesh::new(file, *interior, transform.largest_scale(animation)));
                let pivot = center.as_ref().map(|center| center.vector(moment)).transpose()?;
                PlacedShape::mesh(built.get_or_init(build).clone(), pivot)
            }
        };
        Ok(shape.placed(transform.at(moment)?))
    }
}

impl Transform {
    /// Over the first ten seconds, however long the shot: more frames must not change the earlier.
    fn largest_scale(&self, animation: &Animation) -> Vec3 {
        (0..=100)
            .filter_map(|tenths| self.at(animation.at_time(f64::from(tenths) / 10.0)).ok())
            .map(|placement| placement.scale.abs())
            .reduce(Vec3::max)
            .unwrap_or(Vec3::ONE)
    }
}

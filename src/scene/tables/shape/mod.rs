//! The keys that give an emitter or a collider its shape and its place.

use std::sync::{Arc, OnceLock};

use serde_json::{Value as Json, json};

use crate::format::{mesh, unread};
use crate::memory::{self, PROGRAM_BYTES};
use crate::scene::mappable::{Mappable, Mapped, Moment};
use crate::scene::reader::{Choice, Entry, Origin, Problem, Range, Rule, Sub, Table, list, table};
use crate::scene::tables::animation::Animation;
use crate::scene::tables::transform::AimedTransform;
use crate::shape::{Indexed, Interior, Mesh, PlacedShape, Round};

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
    struct MeshKeys {
        /// An OBJ, STL or PLY file, in metres.
        file: Indexed = MeshFile,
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
    type Value = Indexed;

    fn read(&self, entry: &Entry) -> Result<Self::Value, Problem> {
        unread::refuse(&entry.path()?).map_err(|cause| entry.unreadable(cause))?;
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
            mesh::decode(path, &bytes).and_then(mesh::refuse_empty)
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
        /// A cylinder along Y.
        cylinder: Option<(RoundKeys, Origin)> = Sub::TABLE.located().optional(),
        /// A cone with its tip toward +Y.
        cone: Option<(RoundKeys, Origin)> = Sub::TABLE.located().optional(),
        /// A cylinder along Y with round ends.
        capsule: Option<(RoundKeys, Origin)> = Sub::TABLE.located().optional(),
        /// A ring about Y.
        torus: Option<(RoundKeys, Origin)> = Sub::TABLE.located().optional(),
        /// A mesh from a file.
        mesh: Option<(MeshKeys, Origin)> = Sub::TABLE.located().optional(),
    }
}

pub(in crate::scene) enum Shape {
    Sphere(SphereKeys),
    Box(BoxKeys),
    Round(Round, RoundKeys),
    /// The mesh is built on first use, since that takes its owner's scale.
    Mesh(MeshKeys, OnceLock<Arc<Mesh>>),
}

/// Exactly one of [`ShapeKeys`].
pub(super) struct OneShape;

impl Rule for OneShape {
    type Value = Shape;

    fn read(&self, entry: &Entry) -> Result<Shape, Problem> {
        let ShapeKeys { sphere, r#box, cylinder, cone, capsule, torus, mesh } =
            Sub::TABLE.read(entry)?;
        let round = |form| move |(keys, origin)| (Shape::Round(form, keys), origin);
        let shapes = [
            sphere.map(|(keys, origin)| (Shape::Sphere(keys), origin)),
            r#box.map(|(keys, origin)| (Shape::Box(keys), origin)),
            cylinder.map(round(Round::Cylinder)),
            cone.map(round(Round::Cone)),
            capsule.map(round(Round::Capsule)),
            torus.map(round(Round::Torus)),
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

table! {
    /// A shape, which is scaled and rotated about its centre and then translated.
    struct Body {
        ..transform: AimedTransform,
        /// One primitive, or what a file holds.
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
            Shape::Mesh(MeshKeys { file, center, interior }, built) => {
                let build = || {
                    Arc::new(Mesh::new(
                        file,
                        *interior,
                        transform.transform.largest_scale(animation),
                    ))
                };
                let pivot = center.as_ref().map(|center| center.vector(moment)).transpose()?;
                PlacedShape::mesh(built.get_or_init(build).clone(), pivot)
            }
        };
        Ok(shape.placed(transform.at(self.center(), moment, animation)?))
    }

    fn center(&self) -> Option<&Mappable> {
        match self {
            Shape::Sphere(SphereKeys { center, .. })
            | Shape::Box(BoxKeys { center, .. })
            | Shape::Round(_, RoundKeys { center, .. }) => Some(center),
            Shape::Mesh(keys, _) => keys.center.as_ref(),
        }
    }
}

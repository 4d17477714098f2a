//! The triangles that a file gives a shape at each moment: still, moved by a clip, or in a sequence.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use glam::{Affine3A, Vec3};

use super::files::{Files, Reading};
use super::recent::{KEPT, Recent};
use super::timing::Timing;
use crate::format::gltf::Figure;
use crate::format::mesh;
use crate::memory::{self, Footprint, PROGRAM_BYTES};
use crate::scene::mappable::{Geometry, Mappable, Mapped, Moment};
use crate::scene::reader::{Choice, Entry, Origin, Problem, Rule, table};
use crate::scene::tables::animation::Animation;
use crate::scene::tables::transform::{Transform, UP_AXES};
use crate::shape::{Indexed, Interior, Mesh, PlacedShape, Pose};

/// In one pose of a clip or a sequence, and in a level set's surface.
const MOST_TRIANGLES: u64 = 10_000_000;

table! {
    /// What the shapes that come from files have in common.
    struct FileKeys {
        ..timing: Timing,
        /// The point that it is scaled and rotated about. By default the file's origin, or for one
        /// OBJ, STL or PLY file the middle of its bounds.
        center: Option<Mappable> = Mapped::VECTOR.optional(),
        /// "z" stands a Blender file upright. A glTF is upright already.
        up_axis: glam::DAffine3 = UP_AXES.or(r#""y""#),
        /// "auto" closes small holes, "solid" closes all, and "hollow" keeps only the surface.
        interior: Interior = Choice(&[
            ("auto", Interior::Auto),
            ("solid", Interior::Solid),
            ("hollow", Interior::Hollow),
        ])
        .or(r#""auto""#),
    }
}

impl FileKeys {
    pub(super) fn pivot(&self, moment: Moment) -> Result<Option<Vec3>, Problem> {
        self.center.as_ref().map(|center| center.vector(moment)).transpose()
    }

    pub(super) fn upright(&self) -> Affine3A {
        self.up_axis.as_affine3a()
    }
}

pub(super) type Decode = Box<dyn Fn(&Path, &mut Reading) -> Result<Indexed, String> + Send + Sync>;

pub(in crate::scene) enum Surfaces {
    /// It is built on first use, since that takes its owner's scale. It may have a pivot of its own.
    Still(Indexed, Option<Vec3>, OnceLock<Arc<Mesh>>),
    Clip(Box<Clip>),
    Sequence(Box<Sequence>),
}

pub(in crate::scene) struct Clip {
    figure: Figure,
    span: [f64; 2],
    origin: Origin,
    first: Pose,
    /// By the bits of their seconds.
    poses: Recent<u64, Pose>,
}

pub(in crate::scene) struct Sequence {
    files: Files,
    decode: Decode,
    first: Pose,
    of_files: Recent<usize, Pose>,
    blends: Recent<([usize; 2], f32), Pose>,
}

impl Surfaces {
    /// `triangles` is the most that any of the files has.
    pub(super) fn of_files(
        entry: &Entry,
        files: Files,
        triangles: usize,
        decode: Decode,
        interior: Interior,
    ) -> Result<Self, Problem> {
        // Files and the blends between them.
        let copies = if files.is_still() { 1 } else { 2 * KEPT };
        reserve(
            entry,
            held(triangles as u64, copies).map_err(|it| entry.unreadable(it))?,
            triangles,
        )?;
        if files.is_still() {
            let mesh = files
                .load(0, |path, reading| decode(path, reading).and_then(mesh::refuse_empty))?;
            return Ok(Self::Still(mesh, Some(Vec3::ZERO), OnceLock::new()));
        }
        let (first, (of_files, blends)) =
            (Pose::new(files.load(0, &decode)?, interior), Default::default());
        Ok(Self::Sequence(Box::new(Sequence { files, decode, first, of_files, blends })))
    }

    pub fn of_figure(entry: &Entry, figure: Figure, keys: &FileKeys) -> Result<Self, Problem> {
        let mut mesh = figure.mesh_at(figure.span().map_or(0.0, |[start, _]| start));
        mesh::refuse_wild_vertices(&mesh.vertices).map_err(|cause| entry.unreadable(cause))?;
        stand_upright(&mut mesh.vertices, keys.upright());
        Ok(match figure.span() {
            // A clip may grow its mesh from nothing.
            Some(span) if !mesh.faces.is_empty() => {
                let first = Pose::new(mesh, keys.interior);
                Self::Clip(Box::new(Clip {
                    figure,
                    span,
                    origin: entry.origin(),
                    first,
                    poses: Recent::default(),
                }))
            }
            _ => {
                let mesh = mesh::refuse_empty(mesh).map_err(|cause| entry.unreadable(cause))?;
                Self::Still(mesh, Some(Vec3::ZERO), OnceLock::new())
            }
        })
    }

    /// In its own space.
    pub fn at(
        &self,
        keys: &FileKeys,
        transform: &Transform,
        moment: Moment,
        animation: &Animation,
    ) -> Result<PlacedShape, Problem> {
        let pivot = keys.pivot(moment)?;
        let pose = match self {
            Self::Still(mesh, own_pivot, built) => {
                let build =
                    || Arc::new(Mesh::new(mesh, keys.interior, transform.largest_scale(animation)));
                return Ok(PlacedShape::mesh(
                    built.get_or_init(build).clone(),
                    pivot.or(*own_pivot),
                ));
            }
            Self::Clip(clip) => {
                clip.at(keys.timing.in_clip(moment.frame, animation, clip.span), keys)?
            }
            Self::Sequence(sequence) if moment.geometry == Geometry::Outline => {
                let bounds = sequence.files.bounds_at(moment.frame, &keys.timing);
                return Ok(PlacedShape::outline(bounds, pivot.unwrap_or_default()));
            }
            Self::Sequence(sequence) => sequence.at(moment.frame, keys)?,
        };
        Ok(PlacedShape::deforming(pose, pivot.unwrap_or_default()))
    }

    /// Where it is named and the frames between which it moves, if it comes to an end.
    pub fn frames(&self, timing: &Timing, animation: &Animation) -> Option<(&Origin, [f64; 2])> {
        match self {
            Self::Still(..) => None,
            Self::Clip(clip) => Some((&clip.origin, timing.frames_of_clip(animation, clip.span)?)),
            Self::Sequence(it) => Some((&it.files.origin, it.files.frames(timing)?)),
        }
    }
}

impl Clip {
    fn at(&self, seconds: f64, keys: &FileKeys) -> Result<Arc<Pose>, Problem> {
        self.poses.get(seconds.to_bits(), || {
            let mut vertices = self.figure.vertices_at(seconds);
            mesh::refuse_wild_vertices(&vertices).map_err(|cause| {
                self.origin
                    .problem(format!("cannot be posed at {seconds:.3} s of its clip: {cause}"))
            })?;
            stand_upright(&mut vertices, keys.upright());
            Ok(Arc::new(self.first.moved_to(vertices.into())))
        })
    }
}

impl Sequence {
    fn at(&self, frame: f64, keys: &FileKeys) -> Result<Arc<Pose>, Problem> {
        let of_file = |index: usize| {
            self.of_files.get(index, || {
                Ok(Arc::new(
                    self.first.followed_by(self.files.load(index, &self.decode)?, keys.interior),
                ))
            })
        };
        match self.files.around(frame, &keys.timing) {
            ([from, to], _) if from == to => of_file(from),
            key @ ([from, to], share) => {
                self.blends.get(key, || Ok(of_file(from)?.between(&of_file(to)?, share)))
            }
        }
    }
}

pub(super) fn stand_upright(vertices: &mut [Vec3], upright: Affine3A) {
    if upright != Affine3A::IDENTITY {
        vertices.iter_mut().for_each(|vertex| *vertex = upright.transform_point3(*vertex));
    }
}

/// The memory of so many copies of a mesh, if it is within the limit.
pub(super) fn held(triangles: u64, copies: usize) -> Result<Footprint, String> {
    if triangles > MOST_TRIANGLES {
        return Err(format!(
            "its {triangles} triangles are over the limit of {MOST_TRIANGLES}; export a coarser one"
        ));
    }
    let one = Mesh::footprint(triangles as usize);
    Ok(Footprint { held: one.held * copies as f64, ..one })
}

/// Meshes are built while the scene is checked, which is before any job can count them.
pub(super) fn reserve(entry: &Entry, own: Footprint, triangles: usize) -> Result<(), Problem> {
    let all = entry.context.meshes.get().and(own);
    entry.context.meshes.set(all);
    require(all, triangles).map_err(|cause| entry.unreadable(cause))
}

pub(super) fn require(footprint: Footprint, triangles: usize) -> Result<(), String> {
    let purpose = format!("a scene with its {triangles} triangles");
    memory::require((PROGRAM_BYTES + footprint.peak()) as u64, &purpose, "use a coarser mesh")
        .map_err(|shortage| shortage.to_string())
}

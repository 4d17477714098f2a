//! A mesh that deforms, at one moment.

use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};

use glam::Vec3;

use super::holes::{self, Rim};
use super::indexed::{bounds_of, weld};
use super::surface::{Surface, SurfacePoint};
use super::{Hit, Indexed, Interior};
use crate::tasks;

/// A step asks where a pose's vertices are in the one before it and in the one after.
const MATCHES_KEPT: usize = 2;
/// Vertices that judge how well one surface lies on another.
const VERTICES_TRIED: usize = 256;
/// As a share of half the mesh's length. A piece with nothing this near in another pose is gone in it.
const FARTHEST_MATCH: f32 = 0.5;

/// What all the poses of a mesh share.
pub(super) struct Faces {
    /// The file's, and then the lids of its holes.
    pub triangles: Vec<[u32; 3]>,
    in_file: usize,
    pub rims: Vec<Rim>,
    pub is_hollow: bool,
    topology: u64,
}

pub(crate) struct Pose {
    /// In its own space. A frame of a sequence may have none.
    pub(super) vertices: Arc<[Vec3]>,
    pub(super) faces: Arc<Faces>,
    /// The middle and half the size of its bounds.
    pub(super) center: Vec3,
    pub(super) half: Vec3,
    /// In unit space, as a still mesh's is.
    surface: OnceLock<Surface>,
    matches: Mutex<VecDeque<Match>>,
}

/// Another pose, and where the vertices of this one lie on it.
type Match = (Weak<Pose>, Arc<[Vec3]>);

impl Pose {
    /// The holes that are closed in this pose are closed in all that [`Self::moved_to`] makes of it.
    pub(crate) fn new(mesh: Indexed, interior: Interior) -> Self {
        let Indexed { vertices, faces: mut triangles, topology } = mesh;
        let (center, half) = middle_and_half(&vertices);
        let unit = Vec::from_iter(vertices.iter().map(|vertex| (vertex - center) / size(half)));
        let (kept, welded) = weld(&unit, triangles.iter().copied());
        let (rims, in_file) =
            (holes::rims_to_close(&unit, &kept, &welded, interior), triangles.len());
        triangles.extend(holes::lids(&rims, vertices.len()));
        let is_hollow = interior == Interior::Hollow;
        Self::of(vertices.into(), Arc::new(Faces { triangles, in_file, rims, is_hollow, topology }))
    }

    fn of(vertices: Arc<[Vec3]>, faces: Arc<Faces>) -> Self {
        let ((center, half), (surface, matches)) = (middle_and_half(&vertices), Default::default());
        Self { vertices, faces, center, half, surface, matches }
    }

    /// Another file of its sequence. With the same triangles, that has the same holes.
    pub(crate) fn followed_by(&self, mesh: Indexed, interior: Interior) -> Self {
        let is_same = mesh.topology == self.faces.topology
            && mesh.faces == self.faces.triangles[..self.faces.in_file];
        if is_same { self.moved_to(mesh.vertices.into()) } else { Self::new(mesh, interior) }
    }

    /// With a new place for each of its vertices.
    pub(crate) fn moved_to(&self, vertices: Arc<[Vec3]>) -> Self {
        Self::of(vertices, Arc::clone(&self.faces))
    }

    /// Each vertex goes `share` of the way, in a straight line, to its place in `other`.
    pub(crate) fn between(self: &Arc<Self>, other: &Arc<Self>, share: f32) -> Arc<Self> {
        if share <= 0.0 || share >= 1.0 || self == other {
            return Arc::clone(if share >= 1.0 { other } else { self });
        }
        let ends = self.vertices_in(other);
        let blended = self.vertices.iter().zip(&*ends).map(|(from, to)| from + (to - from) * share);
        Arc::new(self.moved_to(blended.collect()))
    }

    pub(super) fn has_topology_of(&self, other: &Self) -> bool {
        self.faces.topology == other.faces.topology && self.vertices.len() == other.vertices.len()
    }

    /// Where its vertices are in another pose. If that has other faces, each is at the nearest
    /// point of them.
    pub(super) fn vertices_in(&self, other: &Arc<Self>) -> Arc<[Vec3]> {
        if self.has_topology_of(other) {
            return Arc::clone(&other.vertices);
        }
        let matches = || self.matches.lock().unwrap_or_else(PoisonError::into_inner);
        let known = matches().iter().find(|it| it.0.as_ptr() == Arc::as_ptr(other)).cloned();
        known.map(|(_, vertices)| vertices).unwrap_or_else(|| {
            let (vertices, mut matches) = (self.nearest_in(other), matches());
            matches.truncate(MATCHES_KEPT - 1);
            matches.push_front((Arc::downgrade(other), Arc::clone(&vertices)));
            vertices
        })
    }

    /// Nearest points show only motion across a surface. So the mesh is first shifted as a whole,
    /// if that brings it closer; it does not where a part has come or gone.
    fn nearest_in(&self, other: &Self) -> Arc<[Vec3]> {
        let Some(shift) = other.centroid().zip(self.centroid()).map(|(to, from)| to - from) else {
            return Arc::clone(&self.vertices);
        };
        let reach = FARTHEST_MATCH * size(self.half.max(other.half));
        let within = |point: Vec3, reach: f32| {
            Some(other.surface_point(point, reach)?.blend(&other.vertices))
        };
        let nearest = |point: Vec3| within(point, reach);
        let misfit = |shift: Vec3| -> f32 {
            let tried = self.vertices.iter().step_by(self.vertices.len().div_ceil(VERTICES_TRIED));
            tried
                .map(|it| nearest(it + shift).map_or(reach, |found| found.distance(it + shift)))
                .sum()
        };
        let shift = if misfit(shift) < misfit(Vec3::ZERO) { shift } else { Vec3::ZERO };
        let near = tasks::tabulate(self.vertices.len(), |at| nearest(self.vertices[at] + shift));
        if near.iter().all(Option::is_some) {
            return near.into_iter().flatten().collect();
        }
        let edges = self.faces.triangles[..self.faces.in_file]
            .iter()
            .flat_map(|&[a, b, c]| [[a, b], [b, c]]);
        let (piece_of, mut stays) =
            (holes::connect(near.len(), &Vec::from_iter(edges)), vec![false; near.len()]);
        near.iter()
            .zip(&piece_of)
            .for_each(|(near, &piece)| stays[piece as usize] |= near.is_some());
        let laid = tasks::tabulate(near.len(), |at| {
            let shifted = self.vertices[at] + shift;
            let far = || stays[piece_of[at] as usize].then(|| within(shifted, f32::MAX))?;
            near[at].or_else(far).unwrap_or(shifted)
        });
        laid.into()
    }

    /// Of its area, if it has any.
    fn centroid(&self) -> Option<Vec3> {
        let weighted = self.faces.triangles[..self.faces.in_file].iter().map(|&face| {
            let middle =
                face.map(|corner| self.vertices[corner as usize]).iter().sum::<Vec3>() / 3.0;
            middle.as_dvec3().extend(1.0) * f64::from(holes::area(&self.vertices, face))
        });
        let sum: glam::DVec4 = weighted.sum();
        (sum.w > 0.0).then(|| (sum.truncate() / sum.w).as_vec3())
    }

    fn surface(&self) -> &Surface {
        self.surface.get_or_init(|| {
            let unit = self.vertices.iter().map(|vertex| (vertex - self.center) / size(self.half));
            Surface::new(unit.collect(), self.faces.triangles[..self.faces.in_file].to_vec())
        })
    }

    /// The nearest to a point of its own space, if one is within `reach`.
    pub(super) fn surface_point(&self, point: Vec3, reach: f32) -> Option<SurfacePoint> {
        self.surface().locate((point - self.center) / size(self.half), reach / size(self.half))
    }

    /// `point` is in metres from its middle at this `scale`, along its own axes.
    pub(super) fn unsigned_distance(&self, point: Vec3, scale: Vec3) -> f32 {
        let to_unit = (size(self.half) * scale).recip();
        let nearest = self.surface().nearest(point * to_unit, f32::MAX);
        nearest.map_or(f32::MAX, |it| {
            it.point.distance(point * to_unit) / (it.away * to_unit).length()
        })
    }

    /// In the same space.
    pub(super) fn hit(
        &self,
        origin: Vec3,
        direction: Vec3,
        max_distance: f32,
        scale: Vec3,
    ) -> Option<Hit> {
        self.surface().hit(origin, direction, max_distance, (size(self.half) * scale).recip())
    }
}

fn middle_and_half(vertices: &[Vec3]) -> (Vec3, Vec3) {
    let (min, max) = bounds_of(vertices.iter().copied()).unwrap_or_default();
    (min.midpoint(max), (max - min) / 2.0)
}

/// Its own lengths per length of unit space. A mesh may have shrunk to a point.
fn size(half: Vec3) -> f32 {
    half.max_element().max(1e-12)
}

impl PartialEq for Pose {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other) || self.has_topology_of(other) && self.vertices == other.vertices
    }
}

impl fmt::Debug for Pose {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Pose").field("half", &self.half).finish_non_exhaustive()
    }
}

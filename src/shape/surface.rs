//! Triangles in a bounding volume hierarchy: exact nearest points and ray hits.

use glam::{Vec3, Vec3A};
use parry3d::query::{PointQueryWithLocation, Ray, RayCast};
use parry3d::shape::TriMesh;

use super::Hit;

/// `None` if it has no triangle.
pub(super) struct Surface(Option<TriMesh>);

/// Where a surface comes closest to a point.
#[derive(Clone, Copy, Default)]
pub(super) struct Nearest {
    pub point: Vec3,
    /// Of unit length, from the surface toward the point that was asked about.
    pub away: Vec3,
}

/// A point of a mesh, which stays the same point as the mesh deforms.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SurfacePoint {
    /// The vertices of its triangle, and their weights.
    pub(super) corners: [u32; 3],
    pub(super) weights: [f32; 3],
}

impl SurfacePoint {
    /// The value there of what is known at the vertices.
    pub(super) fn blend(self, values: &[Vec3]) -> Vec3 {
        (0..3).map(|nth| values[self.corners[nth] as usize] * self.weights[nth]).sum()
    }
}

/// The point of a triangle that is nearest to another, and the weights of the corners there.
///
/// It is the foot of the perpendicular if that lies inside, and else on an edge. The crate's own,
/// which is not inlined, is this one's plain twin.
#[inline(always)]
pub(super) fn nearest_on_triangle([a, b, c]: [Vec3A; 3], point: Vec3A) -> (Vec3A, [f32; 3]) {
    let (ab, ac, offset) = (b - a, c - a, point - a);
    let normal = ab.cross(ac);
    let (area, v, w) =
        (normal.dot(normal), offset.cross(ac).dot(normal), ab.cross(offset).dot(normal));
    if v >= 0.0 && w >= 0.0 && v + w < area {
        let (v, w) = (v / area, w / area);
        return (a + ab * v + ac * w, [1.0 - v - w, v, w]);
    }
    let share = |from: Vec3A, edge: Vec3A| {
        (edge.dot(point - from) / edge.dot(edge).max(f32::MIN_POSITIVE)).clamp(0.0, 1.0)
    };
    let (s, t, u) = (share(a, ab), share(a, ac), share(b, c - b));
    let mut nearest = (a + ab * s, [1.0 - s, s, 0.0]);
    for other in [(a + ac * t, [1.0 - t, 0.0, t]), (b + (c - b) * u, [0.0, 1.0 - u, u])] {
        if other.0.distance_squared(point) < nearest.0.distance_squared(point) {
            nearest = other;
        }
    }
    nearest
}

impl Surface {
    /// Closer than this to a surface about one unit across, the direction to it is mostly rounding.
    const TOUCHING: f32 = 1e-5;

    pub fn new(vertices: Vec<Vec3>, faces: Vec<[u32; 3]>) -> Self {
        Self(TriMesh::new(vertices, faces).ok())
    }

    pub fn nearest(&self, point: Vec3, within: f32) -> Option<Nearest> {
        let mesh = self.0.as_ref()?;
        let (found, (face, _)) =
            mesh.project_local_point_and_get_location_with_max_dist(point, true, within)?;
        let offset = point - found.point;
        let away = if offset.length() > Self::TOUCHING {
            offset.normalize()
        } else {
            mesh.triangle(face).scaled_normal().normalize_or(Vec3::Y)
        };
        Some(Nearest { point: found.point, away })
    }

    pub fn locate(&self, point: Vec3, within: f32) -> Option<SurfacePoint> {
        let (_, (face, place)) = self
            .0
            .as_ref()?
            .project_local_point_and_get_location_with_max_dist(point, false, within)?;
        Some(SurfacePoint {
            corners: self.0.as_ref()?.indices()[face as usize],
            weights: place.barycentric_coordinates()?,
        })
    }

    /// `stretch` takes the ray into the surface's space.
    pub fn hit(
        &self,
        origin: Vec3,
        direction: Vec3,
        max_distance: f32,
        stretch: Vec3,
    ) -> Option<Hit> {
        let ray = Ray::new(origin * stretch, direction * stretch);
        let found = self.0.as_ref()?.cast_local_ray_and_get_normal(&ray, max_distance, false)?;
        Some(Hit { distance: found.time_of_impact, normal: found.normal * stretch })
    }
}

//! Triangles that share their vertices, as files give them.

use std::hash::{DefaultHasher, Hash, Hasher};

use glam::{IVec3, Vec3};
use rustc_hash::FxHashMap;

use super::polygon::triangulate;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Indexed {
    /// Each is a corner of some face.
    pub vertices: Vec<Vec3>,
    pub faces: Vec<[u32; 3]>,
    /// A hash of which vertices each polygon joins. Meshes that share it are poses of one another,
    /// even where a polygon has bent so far that it is cut into other triangles.
    pub topology: u64,
}

/// Makes an [`Indexed`] of polygons.
pub(crate) struct Polygons {
    vertices: Vec<Vec3>,
    faces: Vec<[u32; 3]>,
    topology: DefaultHasher,
}

impl Polygons {
    pub(crate) fn among(vertices: Vec<Vec3>) -> Self {
        Self { vertices, faces: Vec::new(), topology: DefaultHasher::new() }
    }

    /// Each corner is one of the vertices. A point or a line is left out.
    pub(crate) fn add(&mut self, corners: &[u32]) {
        corners.hash(&mut self.topology);
        match *corners {
            [] | [_] | [_, _] => {}
            [a, b, c] => self.faces.push([a, b, c]),
            // As clipping its ears would cut it, without that work.
            [a, b, c, d] if is_convex([a, b, c, d].map(|it| self.vertices[it as usize])) => {
                self.faces.extend([[d, a, b], [b, c, d]]);
            }
            _ => triangulate(corners, &self.vertices, &mut self.faces),
        }
    }

    pub(crate) fn finish(self) -> Indexed {
        let Self { mut vertices, mut faces, topology } = self;
        let kept = drop_unused(vertices.len(), &mut faces);
        if kept.len() < vertices.len() {
            vertices = kept.into_iter().map(|index| vertices[index]).collect();
        }
        Indexed { vertices, faces, topology: topology.finish() }
    }
}

/// Whether each diagonal of a quad has the other two corners on either side of it.
fn is_convex([a, b, c, d]: [Vec3; 4]) -> bool {
    let normal = (c - a).cross(d - b);
    [(d, a, b), (a, b, c), (b, c, d), (c, d, a)]
        .iter()
        .all(|(p, q, r)| (q - p).cross(r - q).dot(normal) > 0.0)
}

/// Numbers the corners of `faces` without gaps, and returns the old number of each, in order.
pub(crate) fn drop_unused(vertex_count: usize, faces: &mut [[u32; 3]]) -> Vec<usize> {
    let mut numbers = vec![0; vertex_count];
    faces.as_flattened().iter().for_each(|&corner| numbers[corner as usize] = 1);
    let kept = Vec::from_iter((0..vertex_count).filter(|&index| numbers[index] == 1));
    (0..).zip(&kept).for_each(|(number, &index)| numbers[index] = number);
    faces.as_flattened_mut().iter_mut().for_each(|corner| *corner = numbers[*corner as usize]);
    kept
}

impl Indexed {
    /// Corners at the very same place are one vertex.
    pub(crate) fn of_corners(triangles: &[[Vec3; 3]]) -> Self {
        let (mut vertices, mut numbers) = (Vec::new(), FxHashMap::default());
        let mut number = |corner: Vec3| {
            // Adding zero makes −0 the same as 0.
            *numbers.entry((corner + 0.0).to_array().map(f32::to_bits)).or_insert_with(|| {
                vertices.push(corner);
                vertices.len() as u32 - 1
            })
        };
        let faces = triangles.iter().map(|corners| corners.map(&mut number)).collect();
        Self::of_triangles(vertices, faces)
    }

    pub(crate) fn of_triangles(vertices: Vec<Vec3>, faces: Vec<[u32; 3]>) -> Self {
        let mut topology = DefaultHasher::new();
        faces.as_flattened().hash(&mut topology);
        Polygons { vertices, faces, topology }.finish()
    }

    pub(crate) fn corners(&self, face: [u32; 3]) -> [Vec3; 3] {
        face.map(|index| self.vertices[index as usize])
    }

    pub(crate) fn faces_with_area(&self) -> impl Iterator<Item = [u32; 3]> + Clone {
        self.faces.iter().copied().filter(|&face| {
            let [a, b, c] = self.corners(face);
            (b - a).cross(c - a) != Vec3::ZERO
        })
    }
}

/// The low and the high corner of the box around some points, if there are any.
pub(crate) fn bounds_of(points: impl IntoIterator<Item = Vec3>) -> Option<(Vec3, Vec3)> {
    let boxes = points.into_iter().map(|point| (point, point));
    boxes.reduce(|all, next| (all.0.min(next.0), all.1.max(next.1)))
}

/// Joins vertices that lie at one place, since exports break a mesh at its seams. Returns one vertex
/// for each place, and the faces between those. Collapsed faces, and copies of a face, are dropped.
/// The vertices reach about 1 from the origin.
pub(super) fn weld(
    vertices: &[Vec3],
    faces: impl Iterator<Item = [u32; 3]>,
) -> (Vec<u32>, Vec<[u32; 3]>) {
    /// Far finer than any voxel, and coarser than the rounding of most exports.
    const STEPS_PER_UNIT: f32 = 65_536.0;
    let (mut kept, mut at_place) = (Vec::new(), FxHashMap::<IVec3, u32>::default());
    let mut numbers = vec![None; vertices.len()];
    let mut number = |corner: u32| {
        *numbers[corner as usize].get_or_insert_with(|| {
            let place = (vertices[corner as usize] * STEPS_PER_UNIT).round().as_ivec3();
            *at_place.entry(place).or_insert_with(|| {
                kept.push(corner);
                kept.len() as u32 - 1
            })
        })
    };
    let mut faces: Vec<[u32; 3]> = faces.map(|face| face.map(&mut number)).collect();
    faces.iter_mut().for_each(|face| face.sort_unstable());
    faces.sort_unstable();
    faces.dedup();
    faces.retain(|[a, b, c]| a != b && b != c);
    (kept, faces)
}

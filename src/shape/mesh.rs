//! A triangle mesh as a shape, however it was exported.

use std::fmt;
use std::sync::OnceLock;

use glam::Vec3;

use super::distance_grid::DistanceGrid;
use super::indexed::{bounds_of, weld};
use super::surface::Surface;
use super::{Hit, Indexed, Interior, holes};
use crate::memory::Footprint;

/// Bytes for each triangle: the file's own, and the welded surface with its hierarchy.
const HELD_PER_TRIANGLE: f64 = 130.0;
/// And while it is built: the vertices in unit space, and the work space of welding and sorting.
const TEMPORARY_PER_TRIANGLE: f64 = 110.0;

/// Its triangles are kept in unit space: about the middle of their bounds, in the proportions in
/// which they are mostly seen, and reaching 1 along the longest axis.
pub(crate) struct Mesh {
    /// The middle and half the size of its bounds, as the file gives them.
    pub(super) center: Vec3,
    pub(super) half: Vec3,
    /// The file's lengths per length of unit space, by axis.
    unit: Vec3,
    /// Metres per length of unit space, at the scale that it was built for.
    usual_size: f32,
    is_hollow: bool,
    surface: Surface,
    /// The surface with its holes closed, if it has any to close.
    closed: Option<Surface>,
    grid: OnceLock<DistanceGrid>,
}

impl Mesh {
    /// Distances are most accurate when it is placed at `usual_scale`, which is positive.
    pub(crate) fn new(mesh: &Indexed, interior: Interior, usual_scale: Vec3) -> Self {
        let corners = mesh.faces_with_area().flat_map(|face| mesh.corners(face));
        let (min, max) = bounds_of(corners).expect("an empty mesh is refused");
        let (center, half) = (min.midpoint(max), (max - min) / 2.0);
        let usual_size = (half * usual_scale).max_element();
        let unit = usual_size / usual_scale;
        let mut all = Vec::from_iter(mesh.vertices.iter().map(|vertex| (vertex - center) / unit));
        let (kept, faces) = weld(&all, mesh.faces_with_area());
        let vertices = picked(&all, &kept);
        let rims = holes::rims_to_close(&all, &kept, &faces, interior);
        let closed = (!rims.is_empty()).then(|| {
            let lids = holes::lids(&rims, all.len());
            all.extend(holes::middles(&rims, &all));
            let lids = lids.filter(|&lid| holes::area(&all, lid) > 0.0);
            let (kept, faces) = weld(&all, mesh.faces_with_area().chain(lids));
            Surface::new(picked(&all, &kept), faces)
        });
        let (surface, is_hollow) = (Surface::new(vertices, faces), interior == Interior::Hollow);
        Self { center, half, unit, usual_size, is_hollow, surface, closed, grid: OnceLock::new() }
    }

    /// The memory of one with so many triangles, before it is prepared.
    pub(crate) fn footprint(triangles: usize) -> Footprint {
        let count = triangles as f64;
        Footprint { held: count * HELD_PER_TRIANGLE, temporary: count * TEMPORARY_PER_TRIANGLE }
    }

    /// What [`Self::prepare`] adds.
    pub(super) fn prepared_footprint(&self, cell_size: f32) -> Footprint {
        DistanceGrid::footprint(self.half / self.unit, cell_size / self.usual_size)
    }

    fn closed_surface(&self) -> &Surface {
        self.closed.as_ref().unwrap_or(&self.surface)
    }

    /// Voxelises it, the first time.
    pub(super) fn prepare(&self, cell_size: f32) {
        if self.grid.get().is_none() {
            let cell = cell_size / self.usual_size;
            // Built outside the lock, since a thread that waits on rayon may be handed this call again.
            let grid = DistanceGrid::new(
                self.closed_surface(),
                self.half / self.unit,
                cell,
                self.is_hollow,
            );
            self.grid.get_or_init(|| grid);
        }
    }

    /// `point` is in metres from the middle of the mesh at this `scale`, along its own axes.
    /// Until the mesh is prepared this is slow, and knows no inside.
    #[inline]
    pub(super) fn signed_distance(&self, point: Vec3, scale: Vec3) -> f32 {
        let to_unit = (self.unit * scale).recip();
        let point = point * to_unit;
        let (distance, direction) = match self.grid.get() {
            Some(grid) => grid.signed_distance(self.closed_surface(), point),
            None => (self.closed_surface().nearest(point, f32::MAX))
                .map_or((f32::MAX, Vec3::Y), |nearest| {
                    (point.distance(nearest.point), nearest.away)
                }),
        };
        // Stretching space stretches the distance to a plane by the inverse of its normal's stretch.
        distance / (direction * to_unit).length()
    }

    /// In the same space as [`Self::signed_distance`]. Holes show as the file has them.
    pub(super) fn hit(
        &self,
        origin: Vec3,
        direction: Vec3,
        max_distance: f32,
        scale: Vec3,
    ) -> Option<Hit> {
        self.surface.hit(origin, direction, max_distance, (self.unit * scale).recip())
    }

    /// The share of its bounds that it fills, once it is prepared.
    pub(super) fn fullness(&self) -> f32 {
        let bounds = 8.0 * (self.half / self.unit).element_product();
        self.grid.get().map_or(1.0, |grid| (grid.volume() / bounds).min(1.0))
    }
}

fn picked(vertices: &[Vec3], numbers: &[u32]) -> Vec<Vec3> {
    numbers.iter().map(|&number| vertices[number as usize]).collect()
}

/// Meshes are shared and never copied, so each is equal only to itself.
impl PartialEq for Mesh {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl fmt::Debug for Mesh {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Mesh").field("half", &self.half).finish_non_exhaustive()
    }
}

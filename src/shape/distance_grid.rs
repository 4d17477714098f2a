//! A mesh's signed distance, voxelised once.
//!
//! Each voxel keeps the plane that touches the surface at its nearest point, and not a distance to
//! interpolate: a plane is exact beside a flat sheet, where interpolation would round off the
//! crease at zero and let smoke through. The inside is what a flood from outside cannot reach, so
//! the winding of faces plays no part.

use glam::{IVec3, Vec3};

use super::lattice::Lattice;
use super::surface::{Nearest, Surface};
use crate::memory::Footprint;
use crate::tasks;

/// A mesh of a few cells still needs its form; one of very many must not fill the memory.
const FEWEST_VOXELS_ACROSS: f32 = 40.0;
const MOST_VOXELS: usize = 1 << 21;
/// In voxels. Within this of the surface a plane is checked against the 26 voxels around it.
const CHECKED_BAND: f32 = 1.5;
/// In voxels: as far as those neighbours lie. Nearest points are exact within it.
const EXACT_BAND: f32 = CHECKED_BAND + 1.75;
const VOXELS_AT_ONCE: usize = 256;
/// In cells. A plane that misjudges a neighbour by more than this lies at a crease.
const LARGEST_PLANE_ERROR: f32 = 0.25;
/// In voxels. The voxel nearest to a point this far off a plane is over half a voxel clear of it.
const PROBE: f32 = 1.4;

const SIDES: [IVec3; 6] = [IVec3::X, IVec3::NEG_X, IVec3::Y, IVec3::NEG_Y, IVec3::Z, IVec3::NEG_Z];

pub(super) struct DistanceGrid {
    lattice: Lattice,
    /// `None` for a voxel that the surface passes through or close by.
    is_inside: Vec<Option<bool>>,
    planes: Vec<Plane>,
    volume: f32,
}

/// One voxel's. The distance is `normal · point + offset`, read as `kind` says, less `slack`.
#[derive(Clone, Copy, Default)]
struct Plane {
    normal: Vec3,
    offset: f32,
    /// The most by which the plane overestimates within the voxel.
    slack: f32,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Default)]
enum Kind {
    /// The normal points out of a body.
    #[default]
    Boundary,
    /// Both sides are outside.
    Sheet,
    /// Both sides are inside, as where two objects overlap.
    Buried,
    /// No plane will do, so the triangles are asked.
    Crease,
}

impl DistanceGrid {
    /// For a surface that reaches `half` each way, to be read on a grid with cells of size `cell`.
    pub fn new(surface: &Surface, half: Vec3, cell: f32, is_hollow: bool) -> Self {
        let lattice = lattice_for(half, cell);
        let nearest = nearest_points(surface, &lattice);
        let distances = tasks::tabulate(nearest.len(), |index| {
            lattice.center(lattice.cell(index)).distance(nearest[index].point)
        });
        let is_inside =
            if is_hollow { vec![Some(false); lattice.len()] } else { flood(&lattice, &distances) };
        let mut grid = Self { lattice, is_inside, planes: Vec::new(), volume: 0.0 };
        let tolerance = LARGEST_PLANE_ERROR * cell.min(grid.lattice.voxel);
        let (mut planes, mut shares) =
            (vec![Plane::default(); nearest.len()], vec![0.0_f32; nearest.len()]);
        let batches = planes.chunks_mut(VOXELS_AT_ONCE).zip(shares.chunks_mut(VOXELS_AT_ONCE));
        tasks::each(batches.enumerate(), |(number, (planes, shares))| {
            for ((plane, share), index) in
                planes.iter_mut().zip(shares).zip(number * VOXELS_AT_ONCE..)
            {
                (*plane, *share) = grid.fit(surface, index, nearest[index], &distances, tolerance);
            }
        });
        grid.volume =
            shares.into_iter().map(f64::from).sum::<f64>() as f32 * grid.lattice.voxel.powi(3);
        grid.planes = planes;
        grid
    }

    /// The memory of what [`Self::new`] would make. Most of its work space is [`nearest_points`]'.
    pub fn footprint(half: Vec3, cell: f32) -> Footprint {
        let held = size_of::<Plane>() + size_of::<Option<bool>>();
        let searching = size_of::<(Option<Nearest>, Vec3, usize, Nearest)>();
        let voxels = lattice_for(half, cell).len() as f64;
        Footprint { held: voxels * held as f64, temporary: voxels * (searching - held) as f64 }
    }

    pub fn volume(&self) -> f32 {
        self.volume
    }

    /// Also gives the unit direction along which the distance was measured.
    #[inline]
    pub fn signed_distance(&self, surface: &Surface, point: Vec3) -> (f32, Vec3) {
        let within = point.clamp(-self.lattice.reach, self.lattice.reach);
        let mut plane = self.planes[self.lattice.index_nearest(within)];
        if plane.kind == Kind::Crease {
            plane = self.ask_triangles(surface, within).unwrap_or(plane);
        }
        let distance = plane.distance(within, self.lattice.voxel);
        if within == point {
            return (distance, plane.normal);
        }
        // The law of cosines, given that the surface lies at least the margin within the lattice.
        let beyond = point - within;
        let inward = Lattice::MARGIN * self.lattice.voxel * beyond.abs().element_sum();
        let distance = (beyond.length_squared() + distance * distance + 2.0 * inward).sqrt();
        (distance, (beyond + plane.normal * self.lattice.voxel).normalize_or(plane.normal))
    }

    #[cold]
    fn ask_triangles(&self, surface: &Surface, point: Vec3) -> Option<Plane> {
        Some(self.plane(surface, point, surface.nearest(point, EXACT_BAND * self.lattice.voxel)?))
    }

    /// Whether the side of the surface that `away` points to is inside. In a corner the first
    /// probe lands by another wall, so the next one backs away from that.
    fn is_side_inside(&self, surface: &Surface, mut side: Nearest) -> Option<bool> {
        let step = PROBE * self.lattice.voxel;
        for _ in 0..3 {
            let probe = side.point + side.away * step;
            if let Some(is_inside) = self.is_inside[self.lattice.index_nearest(probe)] {
                return Some(is_inside);
            }
            side = surface.nearest(probe, step)?;
        }
        None
    }

    /// The plane for `point`, facing out of the body if it bounds one.
    fn plane(&self, surface: &Surface, point: Vec3, nearest: Nearest) -> Plane {
        let Nearest { point: foot, away } = nearest;
        let is_far = point.distance(foot) > CHECKED_BAND * self.lattice.voxel;
        let (own_side, other_side) = if is_far {
            (self.is_inside[self.lattice.index_nearest(point)], None)
        } else {
            let behind = Nearest { away: -away, ..nearest };
            (self.is_side_inside(surface, nearest), self.is_side_inside(surface, behind))
        };
        let (kind, normal) = match (own_side, other_side) {
            (Some(true), Some(true)) => (Kind::Buried, -away),
            (Some(true), _) => (Kind::Boundary, -away),
            (_, Some(true)) => (Kind::Boundary, away),
            _ => (Kind::Sheet, away),
        };
        Plane { normal, offset: -normal.dot(foot), slack: 0.0, kind }
    }

    /// A voxel's plane, and the share of it that lies inside.
    fn fit(
        &self,
        surface: &Surface,
        index: usize,
        nearest: Nearest,
        distances: &[f32],
        tolerance: f32,
    ) -> (Plane, f32) {
        let Self { lattice, .. } = self;
        let cell = lattice.cell(index);
        let mut plane = self.plane(surface, lattice.center(cell), nearest);
        let depth = -plane.distance(lattice.center(cell), lattice.voxel) / lattice.voxel;
        let share = if plane.kind == Kind::Sheet { 0.0 } else { (0.5 + depth).clamp(0.0, 1.0) };
        if distances[index] > CHECKED_BAND * lattice.voxel {
            return (plane, share);
        }
        let (mut most_over, mut most_under) = (0f32, 0f32);
        for step in 0..27 {
            let neighbour = cell + IVec3::new(step % 3, step / 3 % 3, step / 9) - 1;
            let Some(index) = lattice.index(neighbour) else { continue };
            let error = (plane.normal.dot(lattice.center(neighbour)) + plane.offset).abs()
                - distances[index];
            (most_over, most_under) = (most_over.max(error), most_under.max(-error));
        }
        // The voxel reaches half way to its neighbours, and the error grows at least as fast as that.
        plane.slack = most_over / 2.0;
        if most_over.max(most_under) > tolerance {
            plane.kind = Kind::Crease;
        }
        (plane, share)
    }
}

impl Plane {
    #[inline]
    fn distance(&self, point: Vec3, voxel_size: f32) -> f32 {
        let height = self.normal.dot(point) + self.offset;
        let distance = match self.kind {
            Kind::Boundary => height,
            Kind::Sheet | Kind::Crease => height.abs(),
            Kind::Buried => -height.abs().max(PROBE * voxel_size),
        };
        distance - self.slack
    }
}

fn lattice_for(half: Vec3, cell: f32) -> Lattice {
    let span = 2.0 * half.max_element();
    let mut lattice = Lattice::around(half, cell.clamp(span / 4096.0, span / FEWEST_VOXELS_ACROSS));
    while lattice.len() > MOST_VOXELS {
        lattice = Lattice::around(half, lattice.voxel * 1.05);
    }
    lattice
}

/// Exact near the surface. Farther out, where the hierarchy is slow, each voxel takes the best of
/// its neighbours' points.
fn nearest_points(surface: &Surface, lattice: &Lattice) -> Vec<Nearest> {
    let center = |index| lattice.center(lattice.cell(index));
    let exact = tasks::tabulate(lattice.len(), |index| {
        surface.nearest(center(index), EXACT_BAND * lattice.voxel)
    });
    let unknown = Vec3::splat(1e9);
    let mut points: Vec<Vec3> =
        exact.iter().map(|found| found.map_or(unknown, |found| found.point)).collect();
    let far: Vec<usize> = (0..lattice.len()).filter(|index| exact[*index].is_none()).collect();
    let mut borrow = |&index: &usize| {
        let (cell, center) = (lattice.cell(index), center(index));
        for neighbour in SIDES.into_iter().filter_map(|side| lattice.index(cell + side)) {
            if center.distance_squared(points[neighbour]) < center.distance_squared(points[index]) {
                points[index] = points[neighbour];
            }
        }
    };
    for _ in 0..2 {
        far.iter().chain(far.iter().rev()).for_each(&mut borrow);
    }
    tasks::tabulate(lattice.len(), |index| {
        let point = points[index];
        exact[index].unwrap_or_else(|| Nearest {
            point,
            away: (center(index) - point).normalize_or(Vec3::Y),
        })
    })
}

/// Floods from a corner. Of two neighbours with the surface between them, one is within half a
/// voxel of it, so a flood that keeps off such voxels crosses neither the surface nor a crack in it.
fn flood(lattice: &Lattice, distances: &[f32]) -> Vec<Option<bool>> {
    let is_clear = |distance: &f32| *distance > 0.501 * lattice.voxel;
    let mut is_inside: Vec<_> =
        distances.iter().map(|distance| is_clear(distance).then_some(true)).collect();
    is_inside[0] = Some(false);
    let mut front = vec![IVec3::ZERO];
    while let Some(cell) = front.pop() {
        for neighbour in SIDES.map(|side| cell + side) {
            if let Some(index) =
                lattice.index(neighbour).filter(|index| is_inside[*index] == Some(true))
            {
                is_inside[index] = Some(false);
                front.push(neighbour);
            }
        }
    }
    is_inside
}

//! A pose, scan-converted into the cells of a grid.
//!
//! A still mesh is voxelised once, and can afford to ask a hierarchy about every voxel. A pose is
//! used once, so here each triangle visits the few cells beside it. The cost follows the surface,
//! but for one bit in each cell.

use std::ops::Range;
use std::sync::Arc;

use glam::{IVec3, Vec3, Vec3A};

use super::flood::Bits;
use super::pose::Faces;
use super::surface::{SurfacePoint, nearest_on_triangle};
use crate::grid::sparse::{BRICK_SIDE, BRICK_VOXELS, brick_offset};
use crate::memory::Footprint;
use crate::tasks;

/// In cells. Of two neighbours with the surface between them, one is this near to it.
const SHELL: f32 = 0.501;
/// In cells. A cell is solid if its centre is inside a collider or this near to it, which is the
/// shell and room for rounding. So even a sheet makes a wall without holes.
pub(crate) const SOLID_WITHIN: f32 = 0.505;
/// In cells. The cell nearest to a point this far off a plane is clear of that plane's shell.
const PROBE: f32 = 1.4;
/// Clear cells on every side, and the distance that is given for a cell beyond the scan's reach.
const MARGIN: f32 = 3.0;
/// A triangle whose bounds are wider than this many cells is cut by rows.
const WIDE: i32 = 4;

/// The bits of a squared distance, which order as it does, and then the triangle at that distance.
type NearestFace = u64;
const NOTHING: NearestFace = u64::MAX;
/// A layer of bricks, x fastest.
type Slab = Vec<Option<Box<[NearestFace; BRICK_VOXELS]>>>;

/// What a scan is to find.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Finding {
    /// The solid cells, and for each at the surface some triangle within reach.
    Cells,
    /// The same, with the nearest point of the surface.
    NearestPoints,
    /// Signed distances, up to a cell from the surface.
    Distances,
}

pub(crate) struct Scan {
    finding: Finding,
    /// The centre of cell zero, in the world.
    first: Vec3,
    cell: f32,
    size: IVec3,
    /// In cells from there.
    vertices: Vec<Vec3A>,
    faces: Arc<Faces>,
    slabs: Vec<Slab>,
    /// What a flood from outside cannot reach, less the shell.
    inside: Bits,
    /// The cells within reach of the surface.
    band: Bits,
}

impl Scan {
    /// The most cells that a pose's bounds may span.
    pub(crate) const MOST_CELLS: f64 = (1u64 << 30) as f64;

    /// `vertices` are in the world, and so is `center`, which is that of any cell.
    pub(super) fn new(
        mut vertices: Vec<Vec3A>,
        faces: Arc<Faces>,
        center: Vec3,
        cell: f32,
        finding: Finding,
    ) -> Self {
        let boxes = vertices.iter().map(|&vertex| (vertex, vertex));
        let bounds = boxes.reduce(|all, next| (all.0.min(next.0), all.1.max(next.1)));
        let (min, max) = bounds.map_or((center, center), |(min, max)| (min.into(), max.into()));
        let first = center + (((min - center) / cell).floor() - MARGIN) * cell;
        let size = (((max - first) / cell).ceil() + MARGIN).as_ivec3();
        vertices.iter_mut().for_each(|vertex| *vertex = (*vertex - Vec3A::from(first)) / cell);
        let (slabs, inside, band) = Default::default();
        let mut scan = Self { finding, first, cell, size, vertices, faces, slabs, inside, band };

        let mut in_slabs = Vec::from_iter((0..scan.bricks().z).map(|slab| (slab, Vec::new())));
        let slab_of = |z: f32| (z as i32).min(size.z - 1) as usize / BRICK_SIDE as usize;
        for face in 0..scan.faces.triangles.len() as u32 {
            let [a, b, c] = scan.corners(face);
            let (low, high) = (a.min(b).min(c).z - scan.reach(), a.max(b).max(c).z + scan.reach());
            (slab_of(low + 1.0)..slab_of(high) + 1).for_each(|slab| in_slabs[slab].1.push(face));
        }
        let slabs = tasks::map(&in_slabs, |(slab, faces)| scan.slab(*slab, faces));
        let (shell, band): (Vec<_>, Vec<_>);
        (scan.slabs, (shell, band)) = slabs.into_iter().unzip();
        scan.band = Bits::stacked(band);
        if !scan.faces.is_hollow {
            scan.inside = Bits::stacked(shell).enclosed();
        }
        scan
    }

    /// The cells in the scan of a pose that is so many cells across.
    pub(crate) fn cells(extent: Vec3) -> f64 {
        (extent + 2.0 * MARGIN).as_dvec3().element_product()
    }

    pub(super) fn footprint(extent: Vec3, vertices: usize) -> Footprint {
        // A surface as large as its bounds' is taken to lie in two layers of bricks.
        let bricks = (extent.as_dvec3() + 2.0 * f64::from(MARGIN)) / f64::from(BRICK_SIDE);
        let on_surface = 4.0 * bricks.dot(glam::Vec3Swizzles::yzx(bricks));
        let bricks = on_surface.min((bricks + 1.0).element_product());
        let bits = Self::cells(extent.with_x(extent.x + 64.0)) / 8.0;
        let held = bricks * size_of::<[NearestFace; BRICK_VOXELS]>() as f64 + 2.0 * bits;
        Footprint { held: held + (2 * vertices * size_of::<Vec3A>()) as f64, temporary: 3.0 * bits }
    }

    fn bricks(&self) -> IVec3 {
        (self.size + BRICK_SIDE - 1) / BRICK_SIDE
    }

    /// In cells.
    fn reach(&self) -> f32 {
        if self.finding == Finding::Distances { 1.0 } else { SOLID_WITHIN }
    }

    #[inline(always)]
    fn corners(&self, face: u32) -> [Vec3A; 3] {
        let [a, b, c] = self.faces.triangles[face as usize];
        [self.vertices[a as usize], self.vertices[b as usize], self.vertices[c as usize]]
    }

    /// Also gives the slab's part of the shell, and of the band.
    fn slab(&self, slab: i32, faces: &[u32]) -> (Slab, (Bits, Bits)) {
        let (across, bottom, reach) = (self.bricks(), slab * BRICK_SIDE, self.reach());
        let size = self.size.with_z(BRICK_SIDE.min(self.size.z - bottom));
        let mut bricks: Slab = vec![None; (across.x * across.y) as usize];
        let (mut shell, mut band) = (Bits::empty(size), Bits::empty(size));
        let [lowest, highest] =
            [IVec3::ZERO, size - 1].map(|it| (it + IVec3::Z * bottom).as_vec3a());
        for &face in faces {
            let corners @ [a, b, c] = self.corners(face);
            let (min, max) = (a.min(b).min(c), a.max(b).max(c));
            // Truncation rounds down what is not negative, and is far quicker than `floor`.
            let low = (min + (1.0 - reach)).max(lowest).as_ivec3();
            let high = (max + reach).min(highest).as_ivec3();
            let normal = (high.x - low.x > WIDE).then(|| (b - a).cross(c - a).normalize_or_zero());
            for z in low.z..high.z + 1 {
                for y in low.y..high.y + 1 {
                    let first = IVec3::new(low.x, y, z);
                    let row = normal
                        .map_or(low.x..high.x + 1, |it| near_plane(first, high.x, (a, it), reach));
                    for x in row {
                        let (cell, point) =
                            (IVec3::new(x, y, z - bottom), first.with_x(x).as_vec3a());
                        if self.finding == Finding::Cells && shell.contains(cell) {
                            continue;
                        }
                        let brick =
                            &mut bricks[(y / BRICK_SIDE * across.x + x / BRICK_SIDE) as usize];
                        let known = brick.as_ref().map_or(NOTHING, |it| it[brick_offset(cell)]);
                        let to_beat = (known >> 32).min((reach * reach).to_bits().into()) as u32;
                        if point.clamp(min, max).distance_squared(point).to_bits() > to_beat {
                            continue;
                        }
                        let squared = nearest_on_triangle(corners, point).0.distance_squared(point);
                        if squared.to_bits() <= to_beat {
                            brick.get_or_insert_with(|| Box::new([NOTHING; BRICK_VOXELS]))
                                [brick_offset(cell)] =
                                u64::from(squared.to_bits()) << 32 | u64::from(face);
                            band.insert(cell);
                            if squared <= SHELL * SHELL {
                                shell.insert(cell);
                            }
                        }
                    }
                }
            }
        }
        (bricks, (shell, band))
    }

    /// The cell in which a point lies, given in cells, unless it lies beyond them all.
    #[inline]
    fn cell_of(&self, point: Vec3) -> Option<IVec3> {
        let cell = (point + 1.5).as_ivec3() - 1;
        (cell.cmpge(IVec3::ZERO).all() && cell.cmplt(self.size).all()).then_some(cell)
    }

    /// The squared distance to a cell's nearest triangle, and that triangle, if it is within reach.
    #[inline]
    fn nearest(&self, cell: IVec3) -> Option<(f32, u32)> {
        let brick = cell / BRICK_SIDE;
        let brick = &self.slabs[brick.z as usize][(brick.y * self.bricks().x + brick.x) as usize];
        let nearest = brick.as_ref()?[brick_offset(cell)];
        (nearest != NOTHING).then(|| (f32::from_bits((nearest >> 32) as u32), nearest as u32))
    }

    /// A bit for each of up to 32 cells along x, from the one whose centre is `first`: whether it is
    /// inside, or within reach of the surface.
    #[inline]
    pub(crate) fn covered_row(&self, first: Vec3, length: i32) -> u32 {
        let first = ((first - self.first) / self.cell).round().as_ivec3();
        if self.cell_of(first.with_x(0).as_vec3()).is_none() {
            return 0;
        }
        (self.inside.row(first) | self.band.row(first)) as u32 & (u32::MAX >> (32 - length))
    }

    /// The one that was found for a point's cell, if any is within reach.
    pub(crate) fn surface_point(&self, world: Vec3) -> Option<SurfacePoint> {
        let cell = self.cell_of((world - self.first) / self.cell)?;
        let (_, face) = self.nearest(cell)?;
        let weights = nearest_on_triangle(self.corners(face), cell.as_vec3a()).1;
        Some(SurfacePoint { corners: self.faces.triangles[face as usize], weights })
    }

    /// `None` in the shell.
    fn is_inside(&self, point: Vec3) -> Option<bool> {
        let Some(cell) = self.cell_of(point) else { return Some(false) };
        let is_in_shell = self.nearest(cell).is_some_and(|(squared, _)| squared <= SHELL * SHELL);
        (!is_in_shell).then(|| self.inside.contains(cell))
    }

    /// Metres from the surface, negative inside, and right only within reach of it. What is too
    /// thin to have an inside counts as one cell thick.
    pub(crate) fn signed_distance(&self, world: Vec3) -> f32 {
        let point = (world - self.first) / self.cell;
        let Some((cell, (_, face))) =
            self.cell_of(point).and_then(|it| Some((it.as_vec3(), self.nearest(it)?)))
        else {
            return self.cell * if self.is_inside(point) == Some(true) { -MARGIN } else { MARGIN };
        };
        let corners @ [a, b, c] = self.corners(face);
        let (foot, normal) =
            (Vec3::from(nearest_on_triangle(corners, cell.into()).0), (b - a).cross(c - a));
        let away = if cell.distance(foot) > 1e-3 { cell - foot } else { normal.into() };
        let away = away.normalize_or(Vec3::Y);
        let height = away.dot(point - foot);
        let own_side = self.is_inside(cell).or_else(|| self.is_inside(foot + PROBE * away));
        self.cell
            * match (own_side, self.is_inside(foot - PROBE * away)) {
                (Some(true), Some(true)) => -MARGIN,
                (Some(false), Some(false)) => height.abs() - 0.5,
                (Some(false), _) | (None, Some(true)) => height,
                (Some(true) | None, _) => -height,
            }
    }
}

/// The cells of a row, from `first` to `last_x`, that may be within `reach` of a plane.
fn near_plane(
    first: IVec3,
    last_x: i32,
    (on_plane, normal): (Vec3A, Vec3A),
    reach: f32,
) -> Range<i32> {
    let height = normal.dot(first.as_vec3a() - on_plane);
    let [one, other] = [-1.1, 1.1].map(|side| (side * reach - height) / normal.x);
    let [near, far] = [one.min(other).max(0.0), one.max(other).floor()]
        .map(|it| first.x.saturating_add(it as i32));
    near..far.min(last_x) + 1
}

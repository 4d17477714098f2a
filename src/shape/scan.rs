//! A pose, scan-converted into the cells of a grid.
//!
//! A still mesh is voxelised once, and can afford to ask a hierarchy about every voxel. A pose is
//! used once, so here each triangle visits the few cells beside it. The cost follows the surface,
//! but for one bit in each cell.

use std::sync::Arc;

use glam::{IVec3, Vec3};

use super::flood::Bits;
use super::indexed::bounds_of;
use super::pose::Faces;
use super::surface::{SurfacePoint, nearest_on_triangle};
use crate::grid::sparse::{BRICK_SIDE, BRICK_VOXELS, brick_offset};
use crate::memory::Footprint;
use crate::tasks;

/// In cells. Of two neighbours with the surface between them, one is this near to it.
const SHELL: f32 = 0.501;
/// In cells. The cell nearest to a point this far off a plane is clear of that plane's shell.
const PROBE: f32 = 1.4;
/// Clear cells on every side, and the distance that is given for a cell beyond the scan's reach.
const MARGIN: f32 = 3.0;
/// A triangle whose bounds are wider than this many cells is cut by rows.
const WIDE: i32 = 4;

/// The bits of a squared distance, which order as it does, and then the triangle at that distance.
type Nearest = u64;
const NOTHING: Nearest = u64::MAX;
/// A layer of bricks, x fastest.
type Slab = Vec<Option<Box<[Nearest; BRICK_VOXELS]>>>;

pub(crate) struct Scan {
    /// The centre of cell zero, in the world.
    first: Vec3,
    cell: f32,
    size: IVec3,
    /// In cells from there.
    vertices: Vec<Vec3>,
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

    /// `vertices` are in the world, and so is `center`, which is that of any cell. Distances are
    /// found up to `reach` cells, which is from [`SHELL`] to 1.
    pub(super) fn new(
        mut vertices: Vec<Vec3>,
        faces: Arc<Faces>,
        center: Vec3,
        cell: f32,
        reach: f32,
    ) -> Self {
        let (min, max) = bounds_of(vertices.iter().copied()).unwrap_or((center, center));
        let first = center + (((min - center) / cell).floor() - MARGIN) * cell;
        let size = (((max - first) / cell).ceil() + MARGIN).as_ivec3();
        vertices.iter_mut().for_each(|vertex| *vertex = (*vertex - first) / cell);
        let mut scan = Self {
            first,
            cell,
            size,
            vertices,
            faces,
            slabs: Vec::new(),
            inside: Bits::default(),
            band: Bits::default(),
        };

        let mut in_slabs = Vec::from_iter((0..scan.bricks().z).map(|slab| (slab, Vec::new())));
        for face in 0..scan.faces.triangles.len() as u32 {
            let (low, high) = scan.cells_near(scan.corners(face), reach);
            for slab in (low.z / BRICK_SIDE..=high.z / BRICK_SIDE).filter(|_| low.cmple(high).all())
            {
                in_slabs[slab as usize].1.push(face);
            }
        }
        let slabs = tasks::map(&in_slabs, |(slab, faces)| scan.slab(*slab, faces, reach));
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
        let held = bricks * size_of::<[Nearest; BRICK_VOXELS]>() as f64 + 2.0 * bits;
        Footprint { held: held + (2 * vertices * size_of::<Vec3>()) as f64, temporary: 3.0 * bits }
    }

    fn bricks(&self) -> IVec3 {
        (self.size + BRICK_SIDE - 1) / BRICK_SIDE
    }

    fn corners(&self, face: u32) -> [Vec3; 3] {
        self.faces.triangles[face as usize].map(|corner| self.vertices[corner as usize])
    }

    /// The lowest and the highest of those within `reach` of a triangle's bounds.
    fn cells_near(&self, [a, b, c]: [Vec3; 3], reach: f32) -> (IVec3, IVec3) {
        // Truncation rounds down what is not negative, and is far quicker than `floor`.
        let low = (a.min(b).min(c) - reach).as_ivec3() + 1;
        (low.max(IVec3::ZERO), (a.max(b).max(c) + reach).as_ivec3().min(self.size - 1))
    }

    /// Also gives the slab's part of the shell, and of the band.
    fn slab(&self, slab: i32, faces: &[u32], reach: f32) -> (Slab, (Bits, Bits)) {
        let (across, bottom) = (self.bricks(), slab * BRICK_SIDE);
        let mut bricks: Slab = vec![None; (across.x * across.y) as usize];
        let mut shell = Bits::empty(self.size.with_z(BRICK_SIDE.min(self.size.z - bottom)));
        let mut band = shell.clone();
        for &face in faces {
            let corners @ [a, b, c] = self.corners(face);
            let (low, high) = self.cells_near(corners, reach);
            let normal = (b - a).cross(c - a).normalize_or_zero();
            for z in low.z.max(bottom)..=high.z.min(bottom + BRICK_SIDE - 1) {
                for y in low.y..=high.y {
                    let [mut from, mut to] = [low.x, high.x];
                    if to - from > WIDE {
                        // The part of the row that is within reach of the triangle's plane.
                        let height = normal.dot(IVec3::new(from, y, z).as_vec3() - a);
                        let ends = [-1.1, 1.1].map(|side| (side * reach - height) / normal.x);
                        let [near, far] = [ends[0].min(ends[1]), ends[0].max(ends[1])];
                        [from, to] = [
                            from.saturating_add(near.max(0.0) as i32),
                            to.min(from.saturating_add(far.floor() as i32)),
                        ];
                    }
                    for cell in (from..=to).map(|x| IVec3::new(x, y, z)) {
                        let point = cell.as_vec3();
                        if normal.dot(point - a).abs() > 1.1 * reach {
                            continue;
                        }
                        let squared = nearest_on_triangle(corners, point).0.distance_squared(point);
                        if squared <= reach * reach {
                            let brick = &mut bricks
                                [(y / BRICK_SIDE * across.x + cell.x / BRICK_SIDE) as usize];
                            let nearest = &mut brick
                                .get_or_insert_with(|| Box::new([NOTHING; BRICK_VOXELS]))
                                [brick_offset(cell)];
                            *nearest = (u64::from(squared.to_bits()) << 32 | u64::from(face))
                                .min(*nearest);
                            band.insert(cell.with_z(z - bottom));
                        }
                        if squared <= SHELL * SHELL {
                            shell.insert(cell.with_z(z - bottom));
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

    /// The nearest to the centre of a point's cell, if it is within reach.
    pub(crate) fn surface_point(&self, world: Vec3) -> Option<SurfacePoint> {
        let cell = self.cell_of((world - self.first) / self.cell)?;
        let (_, face) = self.nearest(cell)?;
        Some(SurfacePoint {
            corners: self.faces.triangles[face as usize],
            weights: nearest_on_triangle(self.corners(face), cell.as_vec3()).1,
        })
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
        let (foot, _) = nearest_on_triangle(corners, cell);
        let away = if cell.distance(foot) > 1e-3 { cell - foot } else { (b - a).cross(c - a) };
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

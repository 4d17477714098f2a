//! The smoke's extinction, read by one ray at a time.

use glam::{Affine3A, DAffine3, IVec3, Vec3A, Vec4};

use super::tree::{BrickTree, Entry};
use crate::grid::Interpolation;
use crate::grid::cubic::monotone_cubic;
use crate::grid::sparse::{BRICK_SIDE, cube};
use crate::render::camera::Ray;
use crate::render::lanes::TINY;

/// A stored voxel is its share of the brick's peak, in this many steps.
pub(super) const STEPS: f32 = u16::MAX as f32;
/// Words in a brick: 8 × 8 rows of 9 columns, two words to a column.
pub(super) const BRICK_WORDS: usize = 2 * 9 * 64;
/// In a brick with more optical depth to a voxel than this, each cell gets a majorant of its own.
pub(super) const THICK: f32 = 1.5;

/// Extinction in 1/m, over the cells that lie between voxel centres.
///
/// A brick holds the 9³ voxels at the corners of its 8³ cells, so a read never leaves it. Each
/// *column* holds four of them, (y, y + 1) × (z, z + 1), and columns run along x. A cell's eight
/// corners are then 16 bytes in a row: one load, where a plain array takes four.
#[derive(Debug)]
pub(crate) struct Density {
    pub tree: BrickTree,
    /// The slots past `varied` are constant, and share the last brick.
    pub(super) words: Vec<u32>,
    pub(super) varied: u32,
    pub(super) interpolation: Interpolation,
    pub index_to_world: DAffine3,
    pub local_to_world: Affine3A,
    pub world_to_local: Affine3A,
    /// A voxel's longest side, in metres.
    pub voxel: f32,
    /// The extinction around an average speck of the smoke: ∫σ² / ∫σ.
    pub typical: f32,
    /// Voxels that hold smoke.
    pub filled: u64,
}

/// A ray's way through the table, in local coordinates, with distances still in metres.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Crossing<'a> {
    density: &'a Density,
    /// Where the ray enters. Counting from here keeps short steps exact under a distant camera.
    origin: Vec3A,
    direction: Vec3A,
    inverse: Vec3A,
    /// From the ray's own origin to `origin`.
    pub start: f32,
    length: f32,
    reached: f32,
    /// Bricks with a higher peak are crossed cell by cell.
    thick: f32,
}

/// A stretch of a [`Crossing`] that may hold smoke.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span {
    pub from: f32,
    pub to: f32,
    /// No extinction in the stretch is above this.
    pub majorant: f32,
    entry: Entry,
    /// The local coordinates of the brick's lowest corner.
    corner: Vec3A,
}

impl Span {
    #[inline]
    pub fn slot(&self) -> usize {
        self.entry.slot as usize
    }
}

impl Density {
    /// The middle of the table in the world, and a radius that holds all of it.
    pub fn ball(&self) -> (Vec3A, f32) {
        let half = 0.5 * self.tree.high;
        let reach = self.local_to_world.matrix3.abs() * half;
        (self.local_to_world.transform_point3a(half), reach.length())
    }

    #[cfg(test)]
    pub fn bytes(&self) -> usize {
        size_of_val(&self.words[..]) + size_of_val(&self.tree.entries[..])
    }

    /// A voxel's volume, in m³.
    pub fn voxel_volume(&self) -> f64 {
        self.index_to_world.matrix3.determinant().abs()
    }

    /// The stretches, in order, of a ray's first `limit` metres that may hold smoke.
    #[inline]
    pub fn cross(&self, ray: &Ray, limit: f32) -> Crossing<'_> {
        let origin = self.world_to_local.transform_point3a(ray.origin);
        let direction = self.world_to_local.transform_vector3a(ray.direction);
        let inverse = direction.abs().max(Vec3A::splat(TINY)).copysign(direction).recip();
        let (low, high) = (-origin * inverse, (self.tree.high - origin) * inverse);
        let start = low.min(high).max_element().max(0.0);
        let length = low.max(high).min_element().min(limit) - start;
        let origin = (origin + direction * start).max(Vec3A::ZERO).min(self.tree.high);
        let length =
            length.min((-origin * inverse).max((self.tree.high - origin) * inverse).min_element());
        Crossing {
            density: self,
            origin,
            direction,
            inverse,
            start,
            length,
            reached: 0.0,
            thick: THICK / self.voxel,
        }
    }

    /// The brick, the cell and the place in it of a point of the world, if a brick is there.
    #[inline]
    pub fn cell_at(&self, point: Vec3A) -> Option<(Entry, IVec3, Vec3A)> {
        let local = self.world_to_local.transform_point3a(point);
        let is_inside = (local.cmpge(Vec3A::ZERO) & local.cmple(self.tree.high)).all();
        let cell = is_inside.then(|| whole(local))?;
        let entry = self.tree.find(cell >> 3);
        entry.is_occupied().then(|| (entry, cell, local - cell.as_vec3a()))
    }

    #[inline]
    pub fn linear_at(&self, point: Vec3A) -> f32 {
        self.cell_at(point).map_or(0.0, |(entry, cell, place)| self.read_linear(entry, cell, place))
    }

    #[inline]
    fn read(&self, entry: Entry, cell: IVec3, fraction: Vec3A) -> f32 {
        if self.interpolation == Interpolation::Cubic && entry.is_occupied() {
            return self.read_cubic(cell, fraction);
        }
        self.read_linear(entry, cell, fraction)
    }

    #[inline]
    pub fn read_linear(&self, entry: Entry, cell: IVec3, fraction: Vec3A) -> f32 {
        let [low, high] = self.corners(entry, cell);
        let sides = low + (high - low) * fraction.y;
        let near = sides.x + (sides.z - sides.x) * fraction.x;
        let far = sides.y + (sides.w - sides.y) * fraction.x;
        (near + (far - near) * fraction.z) * scale(entry)
    }

    /// The 4³ voxels around a cell are the corners of the eight cells diagonally next to it.
    fn read_cubic(&self, cell: IVec3, fraction: Vec3A) -> f32 {
        let mut voxels = [[[0.0; 4]; 4]; 4];
        for side in cube(2) {
            let cell = cell + 2 * side - 1;
            let Some(entry) = self.tree.get(self.tree.corner + (cell >> 3)) else { continue };
            let [x, y, z] = (2 * side).to_array().map(|first| first as usize);
            for (row, corners) in self.corners(entry, cell).into_iter().enumerate() {
                let corners = corners * scale(entry);
                voxels[z][y + row][x..x + 2].copy_from_slice(&[corners.x, corners.z]);
                voxels[z + 1][y + row][x..x + 2].copy_from_slice(&[corners.y, corners.w]);
            }
        }
        let plane = |rows: [[f32; 4]; 4]| {
            monotone_cubic(rows.map(|row| monotone_cubic(row, fraction.x)), fraction.y)
        };
        monotone_cubic(voxels.map(plane), fraction.z)
    }

    /// A cell's stored corners at its low and high y, each in the order x₀z₀, x₀z₁, x₁z₀, x₁z₁.
    #[inline]
    fn corners(&self, entry: Entry, cell: IVec3) -> [Vec4; 2] {
        let column = ((cell.z & 7) * 8 + (cell.y & 7)) * 9 + (cell.x & 7);
        let first = entry.slot.min(self.varied) as usize * BRICK_WORDS + 2 * column as usize;
        let words = glam::UVec4::from_slice(&self.words[first..first + 4]);
        [(words & 0xffff).as_ivec4().as_vec4(), (words >> 16_u32).as_ivec4().as_vec4()]
    }

    /// The mean of a cell's corners.
    #[inline]
    pub fn cell_mean(&self, entry: Entry, cell: IVec3) -> f32 {
        let [low, high] = self.corners(entry, cell);
        (low + high).element_sum() * scale(entry) / 8.0
    }

    /// The extinction at one of a slot's own 9³ voxels.
    #[inline]
    pub fn voxel_of(&self, entry: Entry, voxel: IVec3) -> f32 {
        let (y, z) = (voxel.y.min(7), voxel.z.min(7));
        let word = 2 * ((z * 8 + y) * 9 + voxel.x) + voxel.z - z;
        let word = self.words[entry.slot.min(self.varied) as usize * BRICK_WORDS + word as usize];
        (word >> (16 * (voxel.y - y)) & 0xffff) as f32 * scale(entry)
    }
}

#[inline]
fn scale(entry: Entry) -> f32 {
    entry.peak.max(0.0) * (1.0 / STEPS)
}

impl Crossing<'_> {
    /// With a span for each brick, however thick.
    pub fn by_whole_bricks(self) -> Self {
        Self { thick: f32::INFINITY, ..self }
    }

    /// The local coordinates at which the ray enters the table, if it does.
    #[inline]
    pub fn entry(&self) -> Option<Vec3A> {
        (self.length > 0.0).then_some(self.origin)
    }

    /// The extinction at a distance within a span.
    #[inline(always)]
    pub fn extinction(&self, span: &Span, distance: f32) -> f32 {
        let local = self.origin + self.direction * distance;
        let inside = (local - span.corner).max(Vec3A::ZERO).min(Vec3A::splat(8_f32.next_down()));
        let cell = whole(inside);
        self.density.read(span.entry, whole(span.corner) + cell, inside - cell.as_vec3a())
    }

    /// The metres in which the ray passes one voxel.
    pub fn voxel_length(&self) -> f32 {
        self.direction.length_recip()
    }

    /// Goes on to where the ray leaves a cube, and a little further.
    #[inline]
    fn leave(&mut self, corner: Vec3A, side: f32) {
        let overshoot = self.density.tree.overshoot();
        let backward = self.inverse.cmplt(Vec3A::ZERO);
        let sides = Vec3A::select(backward, corner - overshoot, corner + (side + overshoot));
        let exit = ((sides - self.origin) * self.inverse).min_element();
        self.reached = exit.max(self.reached.next_up()).min(self.length);
    }
}

impl Iterator for Crossing<'_> {
    type Item = Span;

    #[inline(always)]
    fn next(&mut self) -> Option<Span> {
        let density = self.density;
        while self.reached < self.length {
            let from = self.reached;
            let local = self.origin + self.direction * from;
            let cell = whole(local.max(Vec3A::ZERO).min(density.tree.high));
            let entry = density.tree.find(cell >> 3);
            if !entry.is_occupied() {
                let (side, shells) = (entry.slot as f32, -entry.peak);
                let corner = (cell & -(entry.slot as i32)).as_vec3a() - shells * side;
                self.leave(corner, (2.0 * shells + 1.0) * side);
                continue;
            }
            let corner = (cell & -BRICK_SIDE).as_vec3a();
            let mut majorant = entry.peak;
            if majorant > self.thick {
                // Both ways of reading stay within a cell's corners.
                let [low, high] = density.corners(entry, cell);
                majorant = low.max(high).max_element() * scale(entry);
                self.leave(cell.as_vec3a(), 1.0);
            } else {
                self.leave(corner, BRICK_SIDE as f32);
            }
            return Some(Span { from, to: self.reached, majorant, entry, corner });
        }
        None
    }
}

/// Rounds coordinates from 0 to 2²² down, without the checks that make `as` slow.
#[inline]
fn whole(local: Vec3A) -> IVec3 {
    // Next to 2²³, floats are whole numbers, and their low bits are that number.
    const SHIFT: f32 = (1 << 23) as f32;
    let nearest = local + SHIFT;
    let below = Vec3A::select((nearest - SHIFT).cmpgt(local), nearest - 1.0, nearest);
    IVec3::from_array(below.to_array().map(|part| (part.to_bits() - SHIFT.to_bits()) as i32))
}

//! Sixteen rays' ways through the smoke's bricks. `density` is the plain twin.

use fearless_simd::prelude::*;
use fearless_simd::u32x16;
use fearless_simd_macros::simd;

use super::density::{Density, STEPS, THICK};
use super::lookup::Probe;
use super::tree::BrickTree;
use crate::grid::sparse::BRICK_SIDE;
use crate::render::lanes::{Floats, Ints, LANES, Mask, Packet, Stored, Vectors};

/// Sixteen points in a tree, each with its entry.
#[derive(Clone, Copy)]
pub(crate) struct Places<S: Simd> {
    pub cell: [Ints<S>; 3],
    pub fraction: Vectors<S>,
    pub slot: Ints<S>,
    pub peak: Floats<S>,
}

/// Sixteen rays' ways through a table, in local coordinates, with distances still in metres.
#[derive(Clone, Copy, Default)]
pub(crate) struct Course {
    /// Where each ray enters.
    origin: Stored,
    pub direction: Stored,
    pub inverse: Stored,
    /// From the ray's own origin to `origin`.
    pub start: [f32; LANES],
    /// Not above zero for a ray that misses.
    pub length: [f32; LANES],
}

impl Course {
    #[inline(always)]
    pub fn copy_lane(&mut self, lane: usize, other: &Self, from: usize) {
        self.origin.set(lane, other.origin.get(from));
        self.direction.set(lane, other.direction.get(from));
        self.inverse.set(lane, other.inverse.get(from));
        (self.start[lane], self.length[lane]) = (other.start[from], other.length[from]);
    }

    #[inline(always)]
    pub fn at<S: Simd>(&self, distance: Floats<S>) -> Vectors<S> {
        self.origin.load(distance.token()).along(self.direction.load(distance.token()), distance)
    }
}

impl<S: Simd> Places<S> {
    #[inline(always)]
    pub fn occupied(&self) -> Mask<S> {
        self.peak.simd_gt(0.0)
    }
}

impl BrickTree {
    /// Where cells' bricks are in a tree that is all root.
    #[inline(always)]
    pub(super) fn root_offsets<S: Simd>(&self, [x, y, z]: [Ints<S>; 3]) -> Ints<S> {
        (z >> 3) * (self.root_size.y * self.root_size.x) + (y >> 3) * self.root_size.x + (x >> 3)
    }

    /// The metres in which each ray leaves its brick, or the empty space that it is in.
    #[inline(always)]
    pub fn exits<S: Simd>(&self, places: &Places<S>, inverse: Vectors<S>) -> Floats<S> {
        let side =
            places.occupied().select(Ints::splat(inverse.x.token(), BRICK_SIDE), places.slot);
        self.exits_from(side, places, inverse)
    }

    /// The same, for aligned cubes with these sides.
    #[inline(always)]
    fn exits_from<S: Simd>(
        &self,
        side: Ints<S>,
        places: &Places<S>,
        inverse: Vectors<S>,
    ) -> Floats<S> {
        let width: Floats<S> = side.to_float();
        let beyond = (-places.peak).max(0.0).mul_add(width, self.overshoot());
        let mut exit = Floats::splat(inverse.x.token(), f32::INFINITY);
        for (cell, fraction, inverse) in [
            (places.cell[0], places.fraction.x, inverse.x),
            (places.cell[1], places.fraction.y, inverse.y),
            (places.cell[2], places.fraction.z, inverse.z),
        ] {
            let inside = (cell & (side - 1)).to_float::<Floats<S>>() + fraction;
            let left = inverse.simd_lt(0.0).select(inside, width - inside);
            exit = exit.min((left + beyond) * inverse.abs());
        }
        exit
    }

    /// The distances at which rays enter and leave the table.
    #[inline(always)]
    fn clip<S: Simd>(&self, origin: Vectors<S>, inverse: Vectors<S>) -> [Floats<S>; 2] {
        let simd = origin.x.token();
        let low = (Vectors::splat(simd, glam::Vec3A::ZERO) - origin) * inverse;
        let high = (Vectors::splat(simd, self.high) - origin) * inverse;
        [
            low.x.min(high.x).max(low.y.min(high.y)).max(low.z.min(high.z)),
            low.x.max(high.x).min(low.y.max(high.y)).min(low.z.max(high.z)),
        ]
    }
}

impl Density {
    /// For rays from the points of a probe: an extinction that none exceeds, and for how many metres.
    #[inline(always)]
    pub fn majorants<S: Simd>(
        &self,
        simd: S,
        probe: &Probe,
        inverse: Vectors<S>,
    ) -> (Floats<S>, Floats<S>) {
        let places = probe.lookup.places(simd);
        let mut majorant = places.peak.max(0.0);
        let mut side = places.occupied().select(Ints::splat(simd, BRICK_SIDE), places.slot);
        let is_thick = places.peak.simd_gt(THICK / self.voxel);
        if is_thick.any_true() {
            let mut highest = Floats::splat(simd, 0.0);
            for &corner in unpack(simd, &probe.corners).as_flattened().as_flattened() {
                highest = highest.max(corner);
            }
            majorant = is_thick.select(highest * scale(places.peak), majorant);
            side = is_thick.select(Ints::splat(simd, 1), side);
        }
        (majorant, self.tree.exits_from(side, &places, inverse))
    }

    /// The part of each ray of the world, between two distances, that is inside the table.
    #[inline(always)]
    pub fn course<S: Simd>(&self, packet: &Packet, [from, to]: [Floats<S>; 2]) -> Course {
        let origin = packet.origin.load(from.token()).moved(&self.world_to_local);
        let direction = packet.direction.load(from.token()).turned(&self.world_to_local.matrix3);
        let inverse = direction.inverse();
        let [enter, leave] = self.tree.clip(origin, inverse);
        let start = enter.max(from);
        // Far from a ray's origin, rounding could make its way longer than any in the table.
        let length = (leave.min(to) - start).min(self.tree.high.element_sum() * self.voxel);
        Course {
            origin: origin.along(direction, start).store(),
            direction: direction.store(),
            inverse: inverse.store(),
            start: *start,
            length: *length,
        }
    }

    /// Any part of each ray. Outside the table it reads as zero.
    #[inline(always)]
    pub fn course_over<S: Simd>(
        &self,
        packet: &Packet,
        start: Floats<S>,
        length: Floats<S>,
    ) -> Course {
        let origin = packet.origin.load(start.token()).moved(&self.world_to_local);
        let direction = packet.direction.load(start.token()).turned(&self.world_to_local.matrix3);
        Course {
            origin: origin.along(direction, start).store(),
            direction: direction.store(),
            inverse: direction.inverse().store(),
            start: *start,
            length: *length,
        }
    }
}

/// The columns at which cells start, given their places within a brick.
#[inline(always)]
pub(super) fn column<S: Simd>([x, y, z]: [Ints<S>; 3]) -> Ints<S> {
    let row = z << 3 | y;
    (row << 3) + row + x
}

/// Cells' stored corners, by z, y and x.
#[inline(always)]
pub(super) fn unpack<S: Simd>(simd: S, cells: &[[u32; 4]; LANES]) -> [[[Floats<S>; 2]; 2]; 2] {
    let (cells, _) = cells.as_flattened().as_chunks::<LANES>();
    let load = |part: usize| u32x16::simd_from(simd, cells[part]);
    let ((first_even, first_odd), (last_even, last_odd)) =
        (load(0).deinterleave(load(1)), load(2).deinterleave(load(3)));
    let ((x0z0, x1z0), (x0z1, x1z1)) =
        (first_even.deinterleave(last_even), first_odd.deinterleave(last_odd));
    let [x0z0, x0z1, x1z0, x1z1] = [halves(x0z0), halves(x0z1), halves(x1z0), halves(x1z1)];
    [[[x0z0[0], x1z0[0]], [x0z0[1], x1z0[1]]], [[x0z1[0], x1z1[0]], [x0z1[1], x1z1[1]]]]
}

#[inline(always)]
pub(super) fn scale<S: Simd>(peak: Floats<S>) -> Floats<S> {
    peak.max(0.0) * (1.0 / STEPS)
}

#[inline(always)]
fn halves<S: Simd>(words: u32x16<S>) -> [Floats<S>; 2] {
    [
        (words & 0xffff).bitcast::<Ints<S>>().to_float(),
        (words >> 16).bitcast::<Ints<S>>().to_float(),
    ]
}

#[simd]
pub(super) fn read_cubic<S: Simd>(simd: S, density: &Density, probe: &Probe) -> Floats<S> {
    let places = probe.lookup.places(simd);
    let zero = Floats::splat(simd, 0.0);
    let cell = Vectors {
        x: places.cell[0].to_float(),
        y: places.cell[1].to_float(),
        z: places.cell[2].to_float(),
    };
    // The 4³ voxels around a cell are the corners of the eight cells diagonally next to it.
    let mut probes = [Probe::default(); 8];
    let mut are_inside = [Mask::splat(simd, false); 8];
    let firsts =
        [0, 1, 2, 3, 4, 5, 6, 7].map(|side: usize| [2 * (side & 1), side & 2, (side & 4) / 2]);
    for side in 0..8 {
        let [x, y, z] = firsts[side];
        let next =
            cell + Vectors::splat(simd, glam::Vec3A::new(x as f32, y as f32, z as f32) - 1.0);
        are_inside[side] = next.is_inside(density.tree.high);
        density.aim(&mut probes[side], next);
    }
    probes.iter_mut().for_each(|probe| density.fetch(probe));
    let mut voxels = [[[zero; 4]; 4]; 4];
    for ((probe, is_inside), first) in probes.iter().zip(are_inside).zip(firsts) {
        let scale = is_inside.select(scale(probe.lookup.peak.simd_into(simd)), zero);
        for (z, plane) in unpack(simd, &probe.corners).into_iter().enumerate() {
            for (y, row) in plane.into_iter().enumerate() {
                voxels[first[2] + z][first[1] + y][first[0]] = row[0] * scale;
                voxels[first[2] + z][first[1] + y][first[0] + 1] = row[1] * scale;
            }
        }
    }
    let mut planes = [zero; 4];
    for (plane, voxels) in planes.iter_mut().zip(&voxels) {
        let mut rows = [zero; 4];
        for (row, &voxels) in rows.iter_mut().zip(voxels) {
            *row = monotone_cubic(voxels, places.fraction.x);
        }
        *plane = monotone_cubic(rows, places.fraction.y);
    }
    monotone_cubic(planes, places.fraction.z)
}

/// [`crate::grid::cubic::monotone_cubic`], lane by lane.
#[inline(always)]
fn monotone_cubic<S: Simd>([f0, f1, f2, f3]: [Floats<S>; 4], t: Floats<S>) -> Floats<S> {
    let chord = f2 - f1;
    let (least, most) = ((chord * 3.0).min(0.0), (chord * 3.0).max(0.0));
    let (d1, d2) = (((f2 - f0) * 0.5).max(least).min(most), ((f3 - f1) * 0.5).max(least).min(most));
    let cubic = d1 + d2 - chord * 2.0;
    let value = cubic.mul_add(t, chord - d1 - cubic).mul_add(t, d1).mul_add(t, f1);
    value.max(f1.min(f2)).min(f1.max(f2))
}

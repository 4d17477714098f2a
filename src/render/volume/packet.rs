//! The smoke's extinction, read by eight rays at once. `density` is the plain twin.

use fearless_simd::prelude::*;
use fearless_simd::{u32x4, u32x8};
use fearless_simd_macros::simd;
use glam::IVec3;

use super::density::{BRICK_WORDS, Density, STEPS};
use super::nodes::BRICK_NODES;
use super::tree::BrickTree;
use crate::grid::Interpolation;
use crate::grid::sparse::BRICK_SIDE;
use crate::render::lanes::{Floats, Ints, LANES, Mask, Vectors, lerp};

/// Eight points in a tree, each with its entry.
#[derive(Clone, Copy)]
pub(crate) struct Places<S: Simd> {
    pub cell: [Ints<S>; 3],
    pub fraction: Vectors<S>,
    pub slot: Ints<S>,
    pub peak: Floats<S>,
}

/// Eight rays' ways through a table, in local coordinates, with distances still in metres.
#[derive(Clone, Copy)]
pub(crate) struct Crossings<S: Simd> {
    /// Where each ray enters.
    pub origin: Vectors<S>,
    pub direction: Vectors<S>,
    pub inverse: Vectors<S>,
    /// From the ray's own origin to `origin`.
    pub start: Floats<S>,
    /// Not above zero for a ray that misses.
    pub length: Floats<S>,
}

impl<S: Simd> Places<S> {
    #[inline(always)]
    pub fn occupied(&self) -> Mask<S> {
        self.peak.simd_gt(0.0)
    }

    /// Each cell's lowest node, among bricks of 9³ nodes.
    #[inline(always)]
    pub fn first_nodes(&self) -> Ints<S> {
        let [x, y, z] = self.cell;
        self.slot * BRICK_NODES as i32 + ((z & 7) * 9 + (y & 7)) * 9 + (x & 7)
    }
}

impl BrickTree {
    /// Points outside the table are taken to its nearest side, where there is no smoke.
    #[inline(always)]
    pub fn locate<S: Simd>(&self, local: Vectors<S>) -> Places<S> {
        let simd = local.x.token();
        let places = self.place(local, Ints::splat(simd, 0), Floats::splat(simd, 0.0));
        let (slot, peak) = self.find_lanes(places.cell);
        Places { slot, peak, ..places }
    }

    /// As [`BrickTree::locate`], for points whose entries are known.
    #[inline(always)]
    pub fn place<S: Simd>(&self, local: Vectors<S>, slot: Ints<S>, peak: Floats<S>) -> Places<S> {
        let local = local.clamped(self.high);
        let cell: [Ints<S>; 3] = [local.x.to_int(), local.y.to_int(), local.z.to_int()];
        let whole = Vectors { x: cell[0].to_float(), y: cell[1].to_float(), z: cell[2].to_float() };
        Places { cell, fraction: local - whole, slot, peak }
    }

    #[inline(always)]
    fn find_lanes<S: Simd>(&self, [x, y, z]: [Ints<S>; 3]) -> (Ints<S>, Floats<S>) {
        let (x, y, z) = (x >> 3, y >> 3, z >> 3);
        let (mut slots, mut peaks) = ([0; LANES], [0.0; LANES]);
        if self.depth == 0 {
            let offsets = (z * self.root_size.y + y) * self.root_size.x + x;
            for lane in 0..LANES {
                let entry = self.entries[offsets[lane] as u32 as usize];
                (slots[lane], peaks[lane]) = (entry.slot as i32, entry.peak);
            }
        } else {
            (slots, peaks) = self.descend([*x, *y, *z]);
        }
        (slots.simd_into(x.token()), peaks.simd_into(x.token()))
    }

    /// Out of line, since few trees have more than a root.
    #[inline(never)]
    fn descend(&self, [x, y, z]: [[i32; LANES]; 3]) -> ([i32; LANES], [f32; LANES]) {
        let entries: [_; LANES] =
            std::array::from_fn(|lane| self.find(IVec3::new(x[lane], y[lane], z[lane])));
        (entries.map(|entry| entry.slot as i32), entries.map(|entry| entry.peak))
    }

    /// The metres in which each ray leaves its brick, or the empty space that it is in.
    #[inline(always)]
    pub fn exits<S: Simd>(&self, places: &Places<S>, inverse: Vectors<S>) -> Floats<S> {
        let side =
            places.occupied().select(Ints::splat(inverse.x.token(), BRICK_SIDE), places.slot);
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
    /// The part of each ray of the world, between two distances, that is inside the table.
    #[inline(always)]
    pub fn cross_lanes<S: Simd>(
        &self,
        origin: Vectors<S>,
        direction: Vectors<S>,
        [from, to]: [Floats<S>; 2],
    ) -> Crossings<S> {
        let origin = origin.moved(&self.world_to_local);
        let direction = direction.turned(&self.world_to_local.matrix3);
        let inverse = direction.inverse();
        let [enter, leave] = self.tree.clip(origin, inverse);
        let start = enter.max(from);
        // Far from a ray's origin, rounding could make its way longer than any in the table.
        let length = (leave.min(to) - start).min(self.tree.high.element_sum() * self.voxel);
        Crossings { origin: origin.along(direction, start), direction, inverse, start, length }
    }

    #[inline(always)]
    pub fn read_lanes<S: Simd>(&self, places: &Places<S>) -> Floats<S> {
        if self.interpolation == Interpolation::Cubic {
            return read_cubic(places.peak.token(), self, *places);
        }
        let Vectors { x, y, z } = places.fraction;
        let [near, far] = self.corner_lanes(places.slot, places.cell);
        let near = lerp(lerp(near[0][0], near[0][1], x), lerp(near[1][0], near[1][1], x), y);
        let far = lerp(lerp(far[0][0], far[0][1], x), lerp(far[1][0], far[1][1], x), y);
        lerp(near, far, z) * scale(places.peak)
    }

    /// The cells' stored corners, by z, y and x.
    #[inline(always)]
    fn corner_lanes<S: Simd>(
        &self,
        slot: Ints<S>,
        [x, y, z]: [Ints<S>; 3],
    ) -> [[[Floats<S>; 2]; 2]; 2] {
        let simd = slot.token();
        let row = (z & 7) << 3 | (y & 7);
        let column =
            slot.min(self.varied as i32) * (BRICK_WORDS as i32 / 2) + (row << 3) + row + (x & 7);
        let mut cells = [u32x4::splat(simd, 0); LANES];
        for lane in 0..LANES {
            let first = 2 * column[lane] as u32 as usize;
            cells[lane] = u32x4::from_slice(simd, &self.words[first..first + 4]);
        }
        let [a, b, c, d, e, f, g, h] = cells;
        let (low, high) = (transpose([a, b, c, d]), transpose([e, f, g, h]));
        let [x0z0, x0z1] = [halves(low[0].combine(high[0])), halves(low[1].combine(high[1]))];
        let [x1z0, x1z1] = [halves(low[2].combine(high[2])), halves(low[3].combine(high[3]))];
        [[[x0z0[0], x1z0[0]], [x0z0[1], x1z0[1]]], [[x0z1[0], x1z1[0]], [x0z1[1], x1z1[1]]]]
    }
}

#[inline(always)]
fn scale<S: Simd>(peak: Floats<S>) -> Floats<S> {
    peak.max(0.0) * (1.0 / STEPS)
}

#[inline(always)]
fn transpose<S: Simd>([a, b, c, d]: [u32x4<S>; 4]) -> [u32x4<S>; 4] {
    let ((ac_low, ac_high), (bd_low, bd_high)) = (a.interleave(c), b.interleave(d));
    let ((first, second), (third, fourth)) =
        (ac_low.interleave(bd_low), ac_high.interleave(bd_high));
    [first, second, third, fourth]
}

#[inline(always)]
fn halves<S: Simd>(words: u32x8<S>) -> [Floats<S>; 2] {
    [
        (words & 0xffff).bitcast::<Ints<S>>().to_float(),
        (words >> 16).bitcast::<Ints<S>>().to_float(),
    ]
}

#[simd]
fn read_cubic<S: Simd>(simd: S, density: &Density, places: Places<S>) -> Floats<S> {
    let zero = Floats::splat(simd, 0.0);
    let last = density.tree.high.as_ivec3().to_array();
    let mut voxels = [[[zero; 4]; 4]; 4];
    for side in 0..8 {
        let first = [2 * (side & 1), side & 2, (side & 4) / 2];
        let (mut cell, mut is_inside) = (places.cell, Mask::splat(simd, true));
        for axis in 0..3 {
            let wanted = cell[axis] + (first[axis] as i32 - 1);
            cell[axis] = wanted.max(0).min(last[axis]);
            is_inside &= cell[axis].simd_eq(wanted);
        }
        let (slot, peak) = density.tree.find_lanes(cell);
        let scale = is_inside.select(scale(peak), zero);
        for (z, plane) in density.corner_lanes(slot, cell).into_iter().enumerate() {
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

//! Reads of the smoke's extinction, split into three short loops over many packets.
//!
//! One read is a chain of some 200 cycles, from a position through two loads to a value. Taken
//! packet by packet the processor waits on it. Taken a third at a time, many overlap.

use fearless_simd::prelude::*;
use glam::IVec3;

use super::density::{BRICK_WORDS, Density};
use super::lookup::{Lookup, Probe};
use super::packet::{self, Places};
use super::tree::{BrickTree, Entry};
use crate::grid::Interpolation;
use crate::render::lanes::{Floats, Ints, LANES, Vectors, lerp};

impl BrickTree {
    /// Points outside the table are taken to its nearest side, where there is no smoke.
    #[inline(always)]
    pub fn aim<S: Simd>(&self, lookup: &mut Lookup, local: Vectors<S>) -> [Ints<S>; 3] {
        let local = local.clamped(self.high);
        let [x, y, z]: [Ints<S>; 3] = [local.x.to_int(), local.y.to_int(), local.z.to_int()];
        lookup.cell = [*x, *y, *z];
        lookup.fraction =
            (local - Vectors { x: x.to_float(), y: y.to_float(), z: z.to_float() }).store();
        lookup.offset = *self.root_offsets([x, y, z]);
        [x & 7, y & 7, z & 7]
    }

    #[inline(always)]
    pub fn entry(&self, lookup: &Lookup, lane: usize) -> Entry {
        if self.depth == 0 {
            self.entries[lookup.offset[lane] as u32 as usize]
        } else {
            let [x, y, z] = &lookup.cell;
            self.descend(IVec3::new(x[lane], y[lane], z[lane]) >> 3)
        }
    }
}

impl Density {
    /// The first third: from local coordinates to offsets.
    #[inline(always)]
    pub fn aim<S: Simd>(&self, probe: &mut Probe, local: Vectors<S>) {
        probe.column = *packet::column(self.tree.aim(&mut probe.lookup, local));
    }

    /// The second: the loads.
    #[inline(always)]
    pub fn fetch(&self, probe: &mut Probe) {
        for lane in 0..LANES {
            let entry = self.tree.entry(&probe.lookup, lane);
            let first = entry.slot.min(self.varied) as usize * BRICK_WORDS
                + 2 * probe.column[lane] as u32 as usize;
            (probe.lookup.slot[lane], probe.lookup.peak[lane]) = (entry.slot as i32, entry.peak);
            probe.corners[lane].copy_from_slice(&self.words[first..first + 4]);
        }
    }

    /// The last: the interpolation.
    #[inline(always)]
    pub fn extinctions<S: Simd>(&self, simd: S, probe: &Probe) -> Floats<S> {
        if self.interpolation == Interpolation::Cubic {
            return packet::read_cubic(simd, self, probe);
        }
        let Vectors { x, y, z } = probe.lookup.fraction.load(simd);
        let [near, far] = packet::unpack(simd, &probe.corners);
        let near = lerp(lerp(near[0][0], near[0][1], x), lerp(near[1][0], near[1][1], x), y);
        let far = lerp(lerp(far[0][0], far[0][1], x), lerp(far[1][0], far[1][1], x), y);
        lerp(near, far, z) * packet::scale(probe.lookup.peak.simd_into(simd))
    }
}

impl Lookup {
    /// Once fetched.
    #[inline(always)]
    pub fn places<S: Simd>(&self, simd: S) -> Places<S> {
        let [x, y, z] = self.cell;
        Places {
            cell: [x.simd_into(simd), y.simd_into(simd), z.simd_into(simd)],
            fraction: self.fraction.load(simd),
            slot: self.slot.simd_into(simd),
            peak: self.peak.simd_into(simd),
        }
    }
}

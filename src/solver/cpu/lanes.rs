//! Eight samples along x at a time: a packet.

use fearless_simd::{f32x8, prelude::*};
use glam::IVec3;

use crate::grid::block::{Block, PATCH_SIDE};
use crate::grid::dense::LANES;
use crate::grid::patches::{PATCH_PACKETS, patch_offset};
use crate::grid::sparse::cuboid;

pub(super) type Packet = [f32; LANES];

pub(super) const LANE_NUMBERS: Packet = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0];

/// Packets in a patch's row, and in its plane.
pub(super) const ACROSS: usize = PATCH_SIDE as usize / LANES;
pub(super) const PLANE: usize = ACROSS * PATCH_SIDE as usize;

/// Some samples, and the others in their packets.
pub(super) fn in_packets(samples: Block) -> Block {
    let round = |x: i32| x & -(LANES as i32);
    let high = samples.high.with_x(round(samples.high.x + LANES as i32 - 1));
    Block { low: samples.low.with_x(round(samples.low.x)), high }
}

/// The first sample of each packet that has any of some samples.
pub(super) fn packet_starts(samples: Block) -> impl Iterator<Item = IVec3> {
    let Block { low, high } = in_packets(samples);
    let size = (high - low) / IVec3::new(LANES as i32, 1, 1);
    cuboid(size).map(move |step| low + step.with_x(step.x * LANES as i32))
}

/// The number of a sample's packet in its patch.
#[inline(always)]
pub(super) fn packet_of(sample: IVec3) -> usize {
    patch_offset(sample) / LANES
}

#[inline(always)]
pub(super) fn load_at<S: Simd>(simd: S, samples: &[f32], start: usize) -> f32x8<S> {
    f32x8::from_slice(simd, &samples[start..start + LANES])
}

/// The samples one before a packet's along an axis. `packets` reads a patch (1) or the one below (0).
#[inline(always)]
pub(super) fn before<S: Simd>(
    axis: usize,
    packet: usize,
    packets: impl Fn(usize, usize) -> f32x8<S>,
) -> f32x8<S> {
    let (step, period) = [(1, ACROSS), (ACROSS, PLANE), (PLANE, PATCH_PACKETS)][axis];
    let earlier = if packet % period < step {
        packets(0, packet + period - step)
    } else {
        packets(1, packet - step)
    };
    if axis == 0 { earlier.slide::<{ LANES - 1 }>(packets(1, packet)) } else { earlier }
}

/// The same for the samples one after. `packets` reads a patch (0) or the one above (1).
#[inline(always)]
pub(super) fn after<S: Simd>(
    axis: usize,
    packet: usize,
    packets: impl Fn(usize, usize) -> f32x8<S>,
) -> f32x8<S> {
    let (step, period) = [(1, ACROSS), (ACROSS, PLANE), (PLANE, PATCH_PACKETS)][axis];
    let later = if packet % period + step < period {
        packets(0, packet + step)
    } else {
        packets(1, packet + step - period)
    };
    if axis == 0 { packets(0, packet).slide::<1>(later) } else { later }
}

/// `count` packets from any sample on. Slices of one known length need no check in the loop.
#[inline(always)]
pub(super) fn packets(samples: &[f32], start: usize, count: usize) -> &[Packet] {
    &samples[start..].as_chunks().0[..count]
}

#[inline(always)]
pub(super) fn packets_mut(samples: &mut [f32], start: usize, count: usize) -> &mut [Packet] {
    &mut samples[start..].as_chunks_mut().0[..count]
}

#[inline(always)]
pub(super) fn load<S: Simd>(simd: S, packet: &Packet) -> f32x8<S> {
    f32x8::load_array_ref(simd, packet)
}

#[inline(always)]
pub(super) fn splat<S: Simd>(simd: S, value: f32) -> f32x8<S> {
    f32x8::splat(simd, value)
}

/// The largest magnitude seen. It compares bits, so that a NaN wins and is noticed.
#[derive(Clone, Copy)]
pub(super) struct Largest<S: Simd>(fearless_simd::i32x8<S>);

impl<S: Simd> Largest<S> {
    #[inline(always)]
    pub(super) fn new(simd: S) -> Self {
        Self(fearless_simd::i32x8::splat(simd, 0))
    }

    #[inline(always)]
    pub(super) fn include(&mut self, values: f32x8<S>) {
        self.0 = self.0.max(values.abs().bitcast::<fearless_simd::i32x8<S>>());
    }

    #[inline(always)]
    pub(super) fn value(self) -> f32 {
        f32::from_bits(self.0.reduce_max() as u32)
    }
}

/// The larger of two magnitudes, or NaN if either is.
pub(super) fn larger(first: f32, second: f32) -> f32 {
    f32::from_bits(first.to_bits().max(second.to_bits()))
}

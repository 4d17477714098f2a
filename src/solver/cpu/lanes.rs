//! Eight samples along x at a time: a packet.

use fearless_simd::{f32x8, prelude::*};

use crate::grid::dense::LANES;

pub(super) type Packet = [f32; LANES];

pub(super) const LANE_NUMBERS: Packet = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0];

/// How many packets cover `samples`.
pub(super) fn packet_count(samples: i32) -> usize {
    (samples as usize).div_ceil(LANES)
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

//! Random numbers that depend on a pixel, a node or a path, and never on a thread.

use std::sync::LazyLock;

use fearless_simd::prelude::*;
use fearless_simd::u32x16;
use glam::{IVec3, UVec4, Vec4};
use rand::RngExt;
use rand_pcg::Pcg32;

use super::lanes::{Floats, Ints, LANES};

/// 2³² over the golden ratio: adding it again and again visits every number.
const GOLDEN: u32 = 0x9e37_79b9;
/// The multipliers of [`hash`], found by Wellons's search for low bias.
const MIXERS: [u32; 2] = [0x7feb_352d, 0x846c_a68b];
/// Takes 24 random bits to a number below 1.
const PER_24_BITS: f32 = 1.0 / (1 << 24) as f32;

#[inline]
fn hash(mut bits: u32) -> u32 {
    bits = (bits ^ bits >> 16).wrapping_mul(MIXERS[0]);
    bits = (bits ^ bits >> 15).wrapping_mul(MIXERS[1]);
    bits ^ bits >> 16
}

/// Names one thing that needs random numbers.
#[derive(Clone, Copy, Debug)]
pub(super) struct Seed(pub u32);

impl Seed {
    pub fn new(seed: u64) -> Self {
        Self(hash((seed >> 32) as u32)).with(seed as u32)
    }

    /// An unrelated seed for each `part`.
    #[inline]
    pub fn with(self, part: u32) -> Self {
        Self(hash(self.0.wrapping_add(GOLDEN) ^ part.wrapping_mul(MIXERS[1])))
    }

    pub fn at(self, index: IVec3) -> Self {
        self.with(index.x as u32).with(index.y as u32).with(index.z as u32)
    }
}

/// Independent uniform numbers.
pub(super) struct Random(Pcg32);

impl Random {
    #[inline]
    pub fn new(seed: Seed, stream: u32) -> Self {
        let state = u64::from(seed.0) << 32 | u64::from(seed.with(stream).0);
        Self(Pcg32::new(state, stream.into()))
    }

    /// From 0 up to, but not including, 1.
    #[inline]
    pub fn uniform(&mut self) -> f32 {
        self.0.random()
    }

    #[inline]
    pub fn point(&mut self) -> Vec4 {
        Vec4::new(self.uniform(), self.uniform(), self.uniform(), self.uniform())
    }

    pub fn seed(&mut self) -> Seed {
        Seed(self.0.random())
    }
}

const TABLE_POINTS: u32 = 4096;

/// Owen-scrambled Sobol points, as 24-bit fractions. Looking one up is a tenth of making it.
static TABLE: LazyLock<Vec<UVec4>> = LazyLock::new(|| {
    let point = |index| Vec4::from(sobol_burley::sample_4d(index, 0, 0));
    (0..TABLE_POINTS).map(|index| (point(index) / PER_24_BITS).as_uvec4()).collect()
});

/// A run of stratified points in the unit 4-cube.
///
/// Any aligned run of 2ᵏ points has one point in each of 2ᵏ equal strata. So neighbours that share
/// a seed and take consecutive runs are also stratified together, and their errors cancel.
#[derive(Clone, Copy, Debug)]
pub(super) struct Strata {
    seed: Seed,
    first: u32,
}

impl Strata {
    /// The run of the `member`th of some neighbours, who each take at most `count` points.
    #[inline]
    pub fn new(seed: Seed, member: u32, count: u32) -> Self {
        Self { seed, first: member.wrapping_mul(count.min(1 << 24).next_power_of_two()) }
    }

    #[inline]
    pub fn point(self, number: u32) -> Vec4 {
        let index = self.first.wrapping_add(number);
        let key = self.seed.with(index / TABLE_POINTS).0;
        // Flipping the same bits of every index, or of every point, only swaps whole strata.
        let flips = UVec4::splat(key).wrapping_mul(UVec4::new(1, GOLDEN, MIXERS[0], MIXERS[1]));
        let point = TABLE[((index ^ key) % TABLE_POINTS) as usize] ^ flips >> 8_u32;
        point.as_ivec4().as_vec4() * PER_24_BITS
    }

    /// A seed for whatever follows from one of the points.
    #[inline]
    pub fn seed(self, number: u32) -> Seed {
        self.seed.with(!self.first.wrapping_add(number))
    }
}

#[inline(always)]
fn hash_lanes<S: Simd>(mut bits: u32x16<S>) -> u32x16<S> {
    bits = (bits ^ bits >> 16) * MIXERS[0];
    bits = (bits ^ bits >> 15) * MIXERS[1];
    bits ^ bits >> 16
}

#[inline(always)]
fn fraction<S: Simd>(bits: u32x16<S>) -> Floats<S> {
    bits.bitcast::<Ints<S>>().to_float::<Floats<S>>() * PER_24_BITS
}

/// The next number, from 0 up to 1, of each lane's own stream.
#[inline(always)]
pub(super) fn uniform_lanes<S: Simd>(simd: S, state: &mut [u32; LANES]) -> Floats<S> {
    *state = *(u32x16::simd_from(simd, *state) + GOLDEN);
    fraction(hash_lanes(u32x16::simd_from(simd, *state)) >> 8)
}

/// The first two parts of `Strata::new(seed.with(part), member, count).point(number)`, lane by lane.
#[inline(always)]
pub(super) fn strata_lanes<S: Simd>(
    simd: S,
    [seeds, members]: [[u32; LANES]; 2],
    part: u32,
    [number, count]: [u32; 2],
) -> [Floats<S>; 2] {
    let seed = hash_lanes((u32x16::simd_from(simd, seeds) + GOLDEN) ^ part.wrapping_mul(MIXERS[1]));
    let index = u32x16::simd_from(simd, members) * count.min(1 << 24).next_power_of_two() + number;
    let key = hash_lanes((seed + GOLDEN) ^ ((index >> TABLE_POINTS.ilog2()) * MIXERS[1]));
    let (table, rows) = (&TABLE[..TABLE_POINTS as usize], index ^ key);
    let mut parts = [[0; LANES]; 2];
    for lane in 0..LANES {
        let point = table[(rows[lane] % TABLE_POINTS) as usize];
        (parts[0][lane], parts[1][lane]) = (point.x, point.y);
    }
    [
        fraction((key >> 8) ^ u32x16::simd_from(simd, parts[0])),
        fraction(((key * GOLDEN) >> 8) ^ u32x16::simd_from(simd, parts[1])),
    ]
}

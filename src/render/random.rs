//! Random numbers that depend on a pixel, a node or a path, and never on a thread.

use std::sync::LazyLock;

use glam::{IVec3, UVec4, Vec4};
use rand::RngExt;
use rand_pcg::Pcg32;

/// 2³² over the golden ratio: adding it again and again visits every number.
pub(super) const GOLDEN: u32 = 0x9e37_79b9;
/// The multipliers of [`hash`], found by Wellons's search for low bias.
pub(super) const MIXERS: [u32; 2] = [0x7feb_352d, 0x846c_a68b];
/// Takes 24 random bits to a number below 1.
pub(super) const PER_24_BITS: f32 = 1.0 / (1 << 24) as f32;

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

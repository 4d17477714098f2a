//! The random numbers of one path.

use glam::Vec4;

use crate::render::random::{Random, Seed};

/// Points that a path draws from a Sobol sequence, before it goes on with independent ones.
const STRATIFIED_POINTS: u32 = 5;

pub(in crate::render) struct Sampler {
    seed: Seed,
    sample: u32,
    drawn: u32,
    pub random: Random,
}

impl Sampler {
    pub fn new(seed: Seed, sample: u32) -> Self {
        // The sequence has 2¹⁶ points.
        let (random, seed) = (Random::new(seed, sample), seed.with(sample >> 16));
        Self { seed, sample: sample & 0xffff, drawn: 0, random }
    }

    #[inline]
    pub(super) fn point(&mut self) -> Vec4 {
        if self.drawn == STRATIFIED_POINTS {
            return self.random.point();
        }
        self.drawn += 1;
        sobol_burley::sample_4d(self.sample, 0, self.seed.with(self.drawn).0).into()
    }
}

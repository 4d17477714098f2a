//! What any camera ray has come across.

use std::sync::atomic::{AtomicBool, Ordering};

use glam::Vec3A;

#[derive(Default)]
pub(super) struct Sightings {
    pub lit_smoke: AtomicBool,
}

impl Sightings {
    #[inline]
    pub fn note_smoke(&self, radiance: Vec3A) {
        // Reading first keeps threads from fighting over the flag.
        if !self.lit_smoke.load(Ordering::Relaxed) && radiance != Vec3A::ZERO {
            self.lit_smoke.store(true, Ordering::Relaxed);
        }
    }
}

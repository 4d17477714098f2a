//! Unbiased estimates of where a ray collides with smoke, and of how much gets through.
//!
//! Both fill the smoke up to a majorant with particles that do nothing, which makes it even, so that
//! the distance to the next particle of either kind is exponential (Woodcock et al. 1965).

mod lanes;
#[cfg(test)]
mod tests;

pub(super) use self::lanes::{Flights, Tracking};
use super::camera::Ray;
use super::random::Random;
use super::volume::Density;

/// Below this transmittance a shadow ray plays Russian roulette.
const DIM: f32 = 0.15;

/// Delta tracking: the distance to a ray's first collision within `limit` metres.
///
/// `u` decides the first flight, so that it can be stratified.
#[inline]
pub(super) fn collision(
    density: &Density,
    ray: &Ray,
    limit: f32,
    u: f32,
    random: &mut Random,
) -> Option<f32> {
    track(density, ray, limit, u, random, |real_share, random| random.uniform() < real_share)
}

/// Ratio tracking (Novák, Selle and Jarosz 2014): a ray's transmittance over `limit` metres.
pub(super) fn transmittance(
    density: &Density,
    ray: &Ray,
    limit: f32,
    u: f32,
    random: &mut Random,
) -> f32 {
    let mut left = 1.0;
    track(density, ray, limit, u, random, |real_share, random| {
        left *= (1.0 - real_share).max(0.0);
        if left < DIM {
            left = if random.uniform() * DIM < left { DIM } else { 0.0 };
        }
        left == 0.0
    });
    left
}

/// Tells `stops` how likely each particle along a ray is to be real, until it says to stop there.
#[inline]
fn track(
    density: &Density,
    ray: &Ray,
    limit: f32,
    u: f32,
    random: &mut Random,
    mut stops: impl FnMut(f32, &mut Random) -> bool,
) -> Option<f32> {
    let mut crossing = density.cross(ray, limit);
    // The optical depth, through the filled smoke, that is left before the next particle.
    let mut flight = -(1.0 - u).ln();
    while let Some(span) = crossing.next() {
        let depth = (span.to - span.from) * span.majorant;
        let free_path = span.majorant.recip();
        while flight < depth {
            let distance = span.from + flight * free_path;
            if stops(crossing.extinction(&span, distance) * free_path, random) {
                return Some(crossing.start + distance);
            }
            flight -= (1.0 - random.uniform()).ln();
        }
        flight -= depth;
    }
    None
}

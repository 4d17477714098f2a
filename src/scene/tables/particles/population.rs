//! How many of a system's particles will be alive at once.

use glam::Vec3;

use super::ParticleKeys;
use crate::expr::Point;
use crate::scene::Animation;
use crate::scene::particles::System;
use crate::scene::reader::Problem;

/// The times at which all of a system's keys are tried.
const MOMENTS_CHECKED: u32 = 250;
/// The rate is read in the middle of each frame, as the solver reads it, up to this many times.
const MOST_RATES_READ: f64 = 20_000.0;
/// The particles over which a lifetime that varies is averaged.
const LIFETIMES_READ: u32 = 16;

/// The most births within one lifetime. A burst that is briefer than a frame may be missed.
pub(super) fn most_alive(keys: &ParticleKeys, animation: &Animation) -> Result<u64, Problem> {
    let begin = keys.start.unwrap_or(f64::NEG_INFINITY).max(-animation.preroll);
    let finish = keys.end.unwrap_or(f64::INFINITY).min(animation.time_of(animation.last_frame()));
    let (seconds, mut lifetime) = ((finish - begin).max(0.0), 0.0_f64);
    for number in 0..MOMENTS_CHECKED {
        let time = begin + seconds * (f64::from(number) + 0.5) / f64::from(MOMENTS_CHECKED);
        lifetime = lifetime.max(mean_lifetime(&keys.at(
            animation.at_time(time).in_outline(),
            animation,
            None,
        )?));
    }

    let count = (seconds / animation.frame_seconds()).round().clamp(1.0, MOST_RATES_READ);
    let interval = seconds / count;
    let mut born_by = vec![0.0];
    for number in 0..count as usize {
        let moment = animation.at_time(begin + (number as f64 + 0.5) * interval);
        // A fault at a moment that the solver may never read is left for it to find.
        let rate = keys.rate.as_ref().and_then(|key| key.value(moment).ok()).unwrap_or_default();
        born_by.push(born_by[number] + rate.x * interval);
    }
    born_by[0] = -(f64::from(keys.count) + keys.points.as_ref().map_or(0, Vec::len) as f64);

    // A step's newborn are there before its dead are taken away.
    let window = ((lifetime + animation.frame_seconds()) / interval).ceil().min(count) as usize;
    let within = born_by.windows(window + 1).map(|born| born[window] - born[0]);
    Ok(within.fold(0.0, f64::max).round() as u64)
}

fn mean_lifetime(system: &System) -> f64 {
    let position = system.shape.as_ref().map_or(Vec3::ZERO, |shape| shape.center());
    let of = |id: u32| {
        let mut point = Point::at(position);
        point.particle[1..3].copy_from_slice(&[id as f32, (id % system.flavors) as f32]);
        system.lifetime.at(&point).map_or(f64::INFINITY, |seconds| seconds.x.into())
    };
    match system.lifetime.constant() {
        Some(seconds) => seconds.x.into(),
        None => (0..LIFETIMES_READ).map(of).sum::<f64>() / f64::from(LIFETIMES_READ),
    }
}

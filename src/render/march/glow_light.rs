//! The glow's light at many points. `plain` is the plain twin.

use glam::Vec4;

use super::gather::{Gatherer, Kind, Receiver};
use super::shadow::StepGrowth;
use crate::render::glow::Glow;
use crate::render::lanes::Rays;
use crate::render::light::brightness;
use crate::render::phase::Lobe;
use crate::render::random::Strata;

/// Sets the glow's random numbers apart from those of the lights and the sky.
const SEED_PART: u32 = u32::MAX - 1;

impl Gatherer<'_> {
    /// Adds to the sums of [`Gatherer::gather`], by so many `points` for each receiver.
    pub(super) fn add_glow(
        &self,
        glow: &Glow,
        (kind, receivers): (Kind, &[Receiver]),
        points: u32,
        growth: StepGrowth,
        sums: &mut [Vec4],
    ) {
        let world = self.world;
        let (mut rays, mut owners) = (Rays::with_capacity(receivers.len()), Vec::new());
        for (owner, receiver) in receivers.iter().enumerate() {
            let lobe = match kind {
                Kind::Smoke => Lobe::Smoke { phase: world.medium.phase, onward: receiver.axis },
                Kind::SeenMatte | Kind::Matte => Lobe::Matte { normal: receiver.axis },
            };
            let strata = Strata::new(receiver.seed.with(SEED_PART), receiver.member, points);
            let taken = ((points as f32 * receiver.share).ceil() as u32).next_power_of_two();
            for number in 0..taken {
                for sample in glow.samples(receiver.point, lobe, strata.point(number)) {
                    let radiance = sample.radiance / taken as f32;
                    sums[owner].w += brightness(radiance);
                    if world.surfaces.hit(&sample.ray, sample.distance).is_none() {
                        rays.push(&sample.ray, sample.distance);
                        owners.push((owner, radiance));
                    }
                }
            }
        }
        let through = self.pyramid.transmittances(&rays.packets, growth);
        for ((owner, radiance), &through) in owners.into_iter().zip(through.as_flattened()) {
            sums[owner] += (radiance * through).extend(0.0);
        }
    }
}

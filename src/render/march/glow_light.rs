//! The glow's light at many points. `direct` is the plain twin.
//!
//! Each ray is marched through glow and smoke as a camera's is. So soot hides what it should, and
//! the noise is only that of the fire's picture as the point sees it.

use fearless_simd::dispatch;
use glam::{Vec4, Vec4Swizzles};

use super::gather::{Gatherer, Kind, Receiver};
use super::steps::{self, MarchInputs, Marched};
use crate::render::camera::Ray;
use crate::render::glow::Glow;
use crate::render::lanes::{LANES, Rays};
use crate::render::light::brightness;
use crate::render::phase::Lobe;
use crate::render::random::Strata;
use crate::render::surface::reach;

/// Sets the glow's random numbers apart from those of the lights and the sky.
const SEED_PART: u32 = u32::MAX - 1;

impl Gatherer<'_> {
    /// Adds to the sums of [`Gatherer::gather`], by so many `points` for each receiver.
    pub(super) fn add_glow(
        &self,
        glow: &Glow,
        (kind, receivers): (Kind, &[Receiver]),
        points: u32,
        sums: &mut [Vec4],
    ) {
        let world = self.world;
        let (mut rays, mut jitters, mut owners) = (Rays::default(), Vec::new(), Vec::new());
        for (owner, receiver) in receivers.iter().enumerate() {
            let lobe = match kind {
                Kind::Smoke => Lobe::Smoke { phase: world.medium.phase, onward: receiver.axis },
                Kind::SeenMatte | Kind::Catcher | Kind::Plate | Kind::Matte => {
                    Lobe::Matte { normal: receiver.axis }
                }
            };
            let cones = glow.clusters.seen_from(receiver.point, lobe);
            let strata = Strata::new(receiver.seed.with(SEED_PART), receiver.member, points);
            let taken = ((points as f32 * receiver.share).ceil() as u32).next_power_of_two();
            for u in (0..taken).map(|number| strata.point(number)) {
                let (direction, gain) = cones.sample(u.xy());
                if gain > 0.0 {
                    let ray = Ray { origin: receiver.point, direction };
                    rays.push(&ray, reach(world.surfaces.hit(&ray, f32::INFINITY)));
                    jitters.push(u.z);
                    owners.push((owner, gain / taken as f32));
                }
            }
        }
        jitters.resize(jitters.len().next_multiple_of(LANES), 0.0);
        let stride = world.quality.glow_rays.strides[usize::from(kind == Kind::Matte)];
        let (inputs, mut marched) =
            (MarchInputs::for_glow(world, glow, stride), Marched::default());
        dispatch!(crate::simd::level(), simd => steps::march(simd, inputs, &rays.packets, &jitters, &mut marched));
        for ((owner, gain), radiance) in owners.into_iter().zip(marched.glow) {
            sums[owner] += radiance.extend(brightness(radiance)) * gain;
        }
    }
}

//! The light that reaches many points without scattering in smoke. `plain` is the plain twin.

use glam::{Vec3A, Vec4};

use super::aim::{LightRays, ReceiverPacket, Target, aim_in_batches};
use super::shadow::{BLOCKED, Pyramid, StepGrowth};
use crate::render::lanes::LANES;
use crate::render::light::{Light, Source, brightness};
use crate::render::random::{Random, Seed};
use crate::render::world::World;

/// Light is followed over at most this many surfaces in a row.
const MOST_SURFACES: u32 = 64;
/// A light that looks this many radians wide, or wider, takes every point that the counts allow.
const WIDE: f32 = 0.5;
/// Steps to each doubling of a shadow ray's step, toward a wide light and toward a sun.
const SOFT_STEPS: f32 = 3.0;
const SHARP_STEPS: f32 = 12.0;
/// Coarse voxels smear smoke into clean air. That is harmless up to this optical depth to a voxel.
const HARMLESS_DEPTH: f32 = 0.35;

/// What the points that ask for light are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Smoke,
    /// Surfaces that the camera sees, whose shadows must be sharp.
    SeenMatte,
    /// Surfaces that only light other things.
    Matte,
}

/// A point that asks for its light.
#[derive(Clone, Copy)]
pub(super) struct Receiver {
    pub point: Vec3A,
    /// The way that a camera ray goes through smoke, or a surface's normal.
    pub axis: Vec3A,
    /// Neighbours share a seed and are numbered in turn, so that they are stratified together.
    pub seed: Seed,
    pub member: u32,
    /// The least share, up to 1, of each light's points that it takes.
    pub share: f32,
}

/// How many points of each light a receiver takes.
#[derive(Clone, Copy, Debug)]
pub(super) struct SampleCounts {
    /// Of a wide quad.
    pub quad: u32,
    /// Small quads take fewer, unless the scene gave the number.
    pub is_exact: bool,
    /// Of the sky and the surfaces around.
    pub surroundings: u32,
}

impl SampleCounts {
    pub const LEAST: Self = Self { quad: 1, is_exact: true, surroundings: 1 };
}

#[derive(Clone, Copy)]
pub(super) struct Gatherer<'a> {
    pub world: &'a World<'a>,
    pub pyramid: &'a Pyramid<'a>,
    /// A shadow ray's first step, in voxels.
    pub first_step: f32,
}

impl Gatherer<'_> {
    /// For each receiver: the radiance that it passes on, at albedo 1, and last the brightness of
    /// its direct light were nothing in the way.
    ///
    /// Light may have come over up to `surfaces` matte surfaces.
    pub fn gather(
        &self,
        kind: Kind,
        receivers: &[Receiver],
        counts: SampleCounts,
        surfaces: u32,
    ) -> Vec<Vec4> {
        if receivers.is_empty() {
            return Vec::new();
        }
        let (world, sites) =
            (self.world, receivers.chunks(LANES).map(ReceiverPacket::new).collect::<Vec<_>>());
        let mut sums = vec![Vec4::ZERO; sites.len() * LANES];
        let phase = (kind == Kind::Smoke).then_some(world.medium.phase);
        let surroundings =
            Target { light: None, number: u32::MAX, points: counts.surroundings, phase };
        for (number, light) in (0..).zip(&world.lights) {
            if light.is_on() && !matches!(light.source, Source::Sky) {
                let width = self.width(light);
                let points = match light.source {
                    Source::Quad(_) if counts.is_exact => counts.quad,
                    _ => ((counts.quad as f32 * (width / WIDE).min(1.0)).ceil() as u32)
                        .next_power_of_two(),
                };
                let target = Target { light: Some(light), number, points, phase };
                let growth = self.step_growth_for(kind, width);
                aim_in_batches(&sites, target, &world.cancellation, |rays| {
                    self.add_light(light, rays, growth, &mut sums)
                });
            }
        }
        if let Some(glow) = world.glow {
            // The glow lies all around the smoke in it, so its light there is the noisiest.
            let points = counts.surroundings * if kind == Kind::Smoke { 2 } else { 1 };
            self.add_glow(
                glow,
                (kind, receivers),
                points,
                self.step_growth_for(kind, WIDE),
                &mut sums,
            );
        }
        let surfaces = if world.surfaces.is_empty() { 0 } else { surfaces.min(MOST_SURFACES) };
        if surfaces > 0 || world.sky() != Vec3A::ZERO {
            aim_in_batches(&sites, surroundings, &world.cancellation, |rays| {
                self.add_surroundings(kind, rays, surfaces, &mut sums)
            });
        }
        sums.truncate(receivers.len());
        sums
    }

    /// The steps of rays from smoke toward something that looks `width` radians wide.
    pub fn step_growth(&self, width: f32) -> StepGrowth {
        let density = &self.world.medium.density;
        let thickness = (density.typical * density.voxel / HARMLESS_DEPTH).max(1.0);
        let quality = (self.world.settings.samples as f32 / 4.0).max(1.0).powf(0.25);
        let steps = (SOFT_STEPS * WIDE / width).clamp(SOFT_STEPS, SHARP_STEPS);
        StepGrowth {
            first_step: self.first_step,
            steps_per_doubling: (steps * thickness * quality).round(),
        }
    }

    fn step_growth_for(&self, kind: Kind, width: f32) -> StepGrowth {
        let growth = self.step_growth(width);
        match kind {
            Kind::Smoke => growth,
            // A surface shows a shadow as sharp as the light makes it, however far the smoke is.
            Kind::SeenMatte => StepGrowth {
                steps_per_doubling: growth.steps_per_doubling.max(4.0 / width),
                ..growth
            },
            Kind::Matte => StepGrowth {
                first_step: 4.0 * growth.first_step.max(1.0),
                ..self.step_growth(WIDE)
            },
        }
    }

    /// In radians, from the middle of the smoke.
    fn width(&self, light: &Light) -> f32 {
        let Source::Quad(quad) = &light.source else { return 0.0 };
        quad.size.length() / quad.center.distance(self.world.medium.density.ball().0)
    }

    fn add_light(
        &self,
        light: &Light,
        rays: &mut LightRays,
        growth: StepGrowth,
        sums: &mut [Vec4],
    ) {
        let surfaces = &self.world.surfaces;
        if !surfaces.is_empty() {
            for packet in &mut rays.packets {
                for lane in 0..LANES {
                    if packet.length[lane] > 0.0
                        && surfaces.hit(&packet.ray(lane), packet.length[lane]).is_some()
                    {
                        packet.length[lane] = BLOCKED;
                    }
                }
            }
        }
        let through = self.pyramid.transmittances(&rays.packets, growth);
        rays.add(light.color, light.brightness, &through, sums);
    }

    /// Finds the sky, and the light of surfaces.
    fn add_surroundings(&self, kind: Kind, rays: &mut LightRays, surfaces: u32, sums: &mut [Vec4]) {
        let (world, sky) = (self.world, self.world.sky());
        let mut hits = Vec::new();
        for (number, packet) in rays.packets.iter_mut().enumerate() {
            for lane in 0..LANES {
                if packet.length[lane] <= 0.0 {
                    continue;
                }
                match world.surfaces.hit(&packet.ray(lane), f32::INFINITY) {
                    None if sky != Vec3A::ZERO => {}
                    Some(hit) if surfaces > 0 && hit.albedo != Vec3A::ZERO => {
                        packet.length[lane] = hit.distance;
                        hits.push((number, lane, hit));
                    }
                    _ => packet.length[lane] = BLOCKED,
                }
            }
        }
        let mut through = self.pyramid.transmittances(&rays.packets, self.step_growth(WIDE));

        let (mut receivers, mut gains) =
            (Vec::with_capacity(hits.len()), Vec::with_capacity(hits.len()));
        for (number, lane, hit) in hits {
            let (site, gain) = (rays.gains[number].0, rays.gains[number].1[lane]);
            let gain = gain * std::mem::take(&mut through[number][lane]);
            let seed = world
                .seed
                .with(hit.point.x.to_bits())
                .with(hit.point.z.to_bits() ^ hit.distance.to_bits());
            // Russian roulette, from one surface to the next.
            let survival = if kind == Kind::Smoke { 1.0 } else { hit.albedo.max_element() };
            if gain > 0.0 && (survival == 1.0 || Random::new(seed, 0).uniform() < survival) {
                receivers.push(Receiver {
                    point: hit.point,
                    axis: hit.normal,
                    seed,
                    member: 0,
                    share: 1.0,
                });
                gains.push((site * LANES + lane, hit.albedo * (gain / survival)));
            }
        }
        let lights =
            self.gather(Kind::Matte, &receivers, SampleCounts::LEAST, surfaces.saturating_sub(1));
        for ((owner, gain), light) in gains.into_iter().zip(lights) {
            sums[owner] += gain.extend(0.0) * light;
        }
        rays.add(sky, brightness(sky), &through, sums);
    }
}

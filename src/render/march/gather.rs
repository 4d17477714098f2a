//! The light that reaches many points without scattering in smoke.

use glam::{Vec3A, Vec4, Vec4Swizzles};

use super::shadow::{Pace, Pyramid};
use crate::render::camera::Ray;
use crate::render::lanes::Rays;
use crate::render::light::{Light, Source, brightness};
use crate::render::phase::Lobe;
use crate::render::random::{Seed, Strata};
use crate::render::world::World;

/// Light is followed over at most this many surfaces in a row.
const MOST_SURFACES: u32 = 64;
/// A light that looks this many radians wide, or wider, takes every point that the effort allows.
const WIDE: f32 = 0.5;
/// Steps to each doubling of a shadow ray's step, toward a wide light and toward a sun.
const SOFT_STEPS: f32 = 3.0;
const SHARP_STEPS: f32 = 12.0;
/// Coarse voxels smear smoke into clean air. That is harmless up to this optical depth to a voxel.
const HARMLESS_DEPTH: f32 = 0.35;

/// A point that asks for its light.
#[derive(Clone, Copy)]
pub(super) struct Receiver {
    pub point: Vec3A,
    pub lobe: Lobe,
    /// Neighbours share a seed and are numbered in turn, so that they are stratified together.
    pub seed: Seed,
    pub member: u32,
    /// The share, up to 1, of each light's points that it takes.
    pub share: f32,
}

/// How many points of each light a receiver takes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Effort {
    /// Of a wide quad.
    pub quad: u32,
    /// Small quads take fewer, unless the scene gave the number.
    pub is_exact: bool,
    /// Of the sky and the surfaces around.
    pub surroundings: u32,
}

impl Effort {
    pub const LEAST: Self = Self { quad: 1, is_exact: true, surroundings: 1 };
}

pub(super) struct Gatherer<'a> {
    pub world: &'a World<'a>,
    pub pyramid: &'a Pyramid<'a>,
    /// A shadow ray's first step, in voxels.
    pub first_step: f32,
}

impl Gatherer<'_> {
    /// For each receiver: the radiance that its lobe passes on, at albedo 1, and last the
    /// brightness of its direct light were nothing in the way.
    ///
    /// Light may have come over up to `surfaces` matte surfaces.
    pub fn gather(&self, receivers: &[Receiver], effort: Effort, surfaces: u32) -> Vec<Vec4> {
        let mut sums = vec![Vec4::ZERO; receivers.len()];
        if receivers.is_empty() {
            return sums;
        }
        for (number, light) in self.world.lights.iter().enumerate() {
            if light.is_on() && !matches!(light.source, Source::Sky) {
                self.add_light(number, receivers, effort, &mut sums);
            }
        }
        let surfaces = if self.world.surfaces.is_empty() { 0 } else { surfaces.min(MOST_SURFACES) };
        if surfaces > 0 || self.world.sky() != Vec3A::ZERO {
            self.add_surroundings(receivers, effort.surroundings, surfaces, &mut sums);
        }
        sums
    }

    /// The pace of rays toward something that looks `width` radians wide.
    pub fn pace(&self, width: f32) -> Pace {
        let density = &self.world.medium.density;
        let thickness = (density.typical * density.voxel / HARMLESS_DEPTH).max(1.0);
        let quality = (self.world.settings.samples as f32 / 4.0).max(1.0).powf(0.25);
        let steps = (SOFT_STEPS * WIDE / width).clamp(SOFT_STEPS, SHARP_STEPS);
        Pace {
            first_step: self.first_step,
            steps_per_doubling: (steps * thickness * quality).round(),
        }
    }

    /// In radians, from the middle of the smoke.
    fn width(&self, light: &Light) -> f32 {
        let Source::Quad(quad) = &light.source else { return 0.0 };
        quad.size.length() / quad.center.distance(self.world.medium.density.ball().0)
    }

    fn add_light(&self, number: usize, receivers: &[Receiver], effort: Effort, sums: &mut [Vec4]) {
        let light = &self.world.lights[number];
        let width = self.width(light);
        let points = match light.source {
            Source::Quad(_) if effort.is_exact => effort.quad,
            _ => ((effort.quad as f32 * (width / WIDE).min(1.0)).ceil() as u32).max(1),
        };
        let mut pace = self.pace(width);
        if let Lobe::Matte { .. } = receivers[0].lobe {
            // A surface shows a shadow as sharp as the light makes it, however far the smoke is.
            pace.steps_per_doubling = pace.steps_per_doubling.max(2.0 / width);
        }
        let (mut rays, mut gains) =
            (Rays::with_capacity(receivers.len()), Vec::with_capacity(receivers.len()));
        for point in 0..points {
            for (owner, receiver, strata, taken) in takers(receivers, number, point, points) {
                let Some(incident) = light.sample(receiver.point, strata.point(point).xy()) else {
                    continue;
                };
                let gain = incident.weight * receiver.lobe.pdf(incident.direction) / taken;
                let ray = Ray { origin: receiver.point, direction: incident.direction };
                sums[owner].w += gain * light.brightness;
                if gain > 0.0 && self.world.surfaces.hit(&ray, incident.distance).is_none() {
                    rays.push(&ray, incident.distance);
                    gains.push((owner, gain));
                }
            }
            for ((owner, gain), through) in
                gains.drain(..).zip(self.pyramid.transmittances(&rays, pace))
            {
                sums[owner] += (light.color * (gain * through)).extend(0.0);
            }
            rays.clear();
        }
    }

    /// Sends rays as each lobe asks, to find the sky and the light of surfaces.
    fn add_surroundings(
        &self,
        receivers: &[Receiver],
        points: u32,
        surfaces: u32,
        sums: &mut [Vec4],
    ) {
        let (world, sky) = (self.world, self.world.sky());
        let (mut rays, mut ends) =
            (Rays::with_capacity(receivers.len()), Vec::with_capacity(receivers.len()));
        let (mut lit_surfaces, mut gains) = (Vec::new(), Vec::new());
        for point in 0..points {
            for (owner, receiver, strata, taken) in
                takers(receivers, world.lights.len(), point, points)
            {
                let u = strata.point(point);
                let ray = Ray { origin: receiver.point, direction: receiver.lobe.sample(u.xy()) };
                sums[owner].w += brightness(sky) / taken;
                match world.surfaces.hit(&ray, f32::INFINITY) {
                    None if sky != Vec3A::ZERO => {
                        rays.push(&ray, f32::INFINITY);
                        ends.push((owner, sky / taken, None));
                    }
                    Some(hit) if surfaces > 0 => {
                        // Russian roulette, from one surface to the next.
                        let is_second = matches!(receiver.lobe, Lobe::Matte { .. });
                        let survival = if is_second { hit.albedo.max_element() } else { 1.0 };
                        if u.z < survival && hit.albedo != Vec3A::ZERO {
                            let (lobe, seed) = (hit.vertex().lobe, strata.seed(point));
                            let surface =
                                Receiver { point: hit.point, lobe, seed, member: 0, share: 1.0 };
                            rays.push(&ray, hit.distance);
                            ends.push((owner, hit.albedo / (survival * taken), Some(surface)));
                        }
                    }
                    _ => {}
                }
            }
            let through = self.pyramid.transmittances(&rays, self.pace(WIDE));
            for ((owner, gain, surface), through) in ends.drain(..).zip(through) {
                match surface {
                    None => sums[owner] += (gain * through).extend(0.0),
                    Some(surface) if through > 0.0 => {
                        lit_surfaces.push(surface);
                        gains.push((owner, gain * through));
                    }
                    Some(_) => {}
                }
            }
            // These are never seen, so their shadows may be as soft as the smoke's own.
            let blurred = Self { first_step: self.first_step.max(1.0) * 2.0, ..*self };
            let lights = blurred.gather(&lit_surfaces, Effort::LEAST, surfaces.saturating_sub(1));
            for ((owner, gain), light) in gains.drain(..).zip(lights) {
                sums[owner] += gain.extend(0.0) * light;
            }
            rays.clear();
            lit_surfaces.clear();
        }
    }
}

/// The receivers that take a light's `point`th point, each with its strata and how many it takes.
#[inline]
fn takers(
    receivers: &[Receiver],
    light: usize,
    point: u32,
    points: u32,
) -> impl Iterator<Item = (usize, &Receiver, Strata, f32)> {
    receivers.iter().enumerate().filter_map(move |(owner, receiver)| {
        let taken = ((points as f32 * receiver.share + 0.5) as u32).max(1);
        let strata = || Strata::new(receiver.seed.with(light as u32), receiver.member, points);
        (point < taken).then(|| (owner, receiver, strata(), taken as f32))
    })
}

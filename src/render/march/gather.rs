//! The light that reaches many points without scattering in smoke. `plain` is the plain twin.

use std::f32::consts::FRAC_1_PI;

use fearless_simd::dispatch;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use glam::{Vec2, Vec3A, Vec4};

use super::scatter;
use super::shadow::{BLOCKED, Pace, Pyramid};
use crate::render::lanes::{Floats, LANES, Packet, Stored, Vectors, chosen};
use crate::render::light::{Light, Source, brightness};
use crate::render::phase::HenyeyGreenstein;
use crate::render::random::{self, Random, Seed};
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
/// Packets that are aimed and then traced together.
const PACKETS_AT_ONCE: usize = 256;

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

#[derive(Clone, Copy)]
pub(super) struct Gatherer<'a> {
    pub world: &'a World<'a>,
    pub pyramid: &'a Pyramid<'a>,
    /// A shadow ray's first step, in voxels.
    pub first_step: f32,
}

/// Up to eight receivers.
#[derive(Clone, Copy, Default)]
struct Site {
    point: Stored,
    axis: Stored,
    seeds: [u32; LANES],
    members: [u32; LANES],
    count: usize,
    share: f32,
}

/// Rays toward one light, a packet for each point that a site takes.
#[derive(Default)]
struct Volley {
    packets: Vec<Packet>,
    /// Each packet's site, and what each of its rays counts for.
    gains: Vec<(usize, [f32; LANES])>,
}

/// One light, and how it is sampled.
#[derive(Clone, Copy)]
struct Target<'a> {
    /// Without one, rays go as the receivers' lobes ask.
    light: Option<&'a Light>,
    number: u32,
    points: u32,
    /// Without one, the receivers are matte.
    phase: Option<HenyeyGreenstein>,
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
        effort: Effort,
        surfaces: u32,
    ) -> Vec<Vec4> {
        if receivers.is_empty() {
            return Vec::new();
        }
        let (world, sites) =
            (self.world, receivers.chunks(LANES).map(Site::new).collect::<Vec<_>>());
        let mut sums = vec![Vec4::ZERO; sites.len() * LANES];
        let phase = (kind == Kind::Smoke).then_some(world.medium.phase);
        let surroundings =
            Target { light: None, number: u32::MAX, points: effort.surroundings, phase };
        for (number, light) in (0..).zip(&world.lights) {
            if light.is_on() && !matches!(light.source, Source::Sky) {
                let width = self.width(light);
                let points = match light.source {
                    Source::Quad(_) if effort.is_exact => effort.quad,
                    _ => ((effort.quad as f32 * (width / WIDE).min(1.0)).ceil() as u32)
                        .next_power_of_two(),
                };
                let target = Target { light: Some(light), number, points, phase };
                let pace = self.pace_for(kind, width);
                for_volleys(&sites, target, |volley| {
                    self.add_light(light, volley, pace, &mut sums)
                });
            }
        }
        let surfaces = if world.surfaces.is_empty() { 0 } else { surfaces.min(MOST_SURFACES) };
        if surfaces > 0 || world.sky() != Vec3A::ZERO {
            for_volleys(&sites, surroundings, |volley| {
                self.add_surroundings(kind, volley, surfaces, &mut sums)
            });
        }
        sums.truncate(receivers.len());
        sums
    }

    /// The pace of rays from smoke toward something that looks `width` radians wide.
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

    fn pace_for(&self, kind: Kind, width: f32) -> Pace {
        let pace = self.pace(width);
        match kind {
            Kind::Smoke => pace,
            // A surface shows a shadow as sharp as the light makes it, however far the smoke is.
            Kind::SeenMatte => {
                Pace { steps_per_doubling: pace.steps_per_doubling.max(4.0 / width), ..pace }
            }
            Kind::Matte => Pace { first_step: 4.0 * pace.first_step.max(1.0), ..self.pace(WIDE) },
        }
    }

    /// In radians, from the middle of the smoke.
    fn width(&self, light: &Light) -> f32 {
        let Source::Quad(quad) = &light.source else { return 0.0 };
        quad.size.length() / quad.center.distance(self.world.medium.density.ball().0)
    }

    fn add_light(&self, light: &Light, volley: &mut Volley, pace: Pace, sums: &mut [Vec4]) {
        let surfaces = &self.world.surfaces;
        if !surfaces.is_empty() {
            for packet in &mut volley.packets {
                for lane in 0..LANES {
                    if packet.length[lane] > 0.0
                        && surfaces.hit(&packet.ray(lane), packet.length[lane]).is_some()
                    {
                        packet.length[lane] = BLOCKED;
                    }
                }
            }
        }
        let through = self.pyramid.transmittances(&volley.packets, pace);
        let (color, unshadowed) = (light.color.extend(0.0), Vec4::W * light.brightness);
        for ((site, gains), through) in volley.gains.iter().zip(&through) {
            for (lane, sum) in sums[site * LANES..][..LANES].iter_mut().enumerate() {
                *sum += (color * through[lane] + unshadowed) * gains[lane];
            }
        }
    }

    /// Finds the sky, and the light of surfaces.
    fn add_surroundings(&self, kind: Kind, volley: &mut Volley, surfaces: u32, sums: &mut [Vec4]) {
        let (world, sky) = (self.world, self.world.sky());
        let mut hits = Vec::new();
        for (number, packet) in volley.packets.iter_mut().enumerate() {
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
        let mut through = self.pyramid.transmittances(&volley.packets, self.pace(WIDE));

        let (mut receivers, mut gains) =
            (Vec::with_capacity(hits.len()), Vec::with_capacity(hits.len()));
        for (number, lane, hit) in hits {
            let (site, gain) = (volley.gains[number].0, volley.gains[number].1[lane]);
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
            self.gather(Kind::Matte, &receivers, Effort::LEAST, surfaces.saturating_sub(1));
        for ((owner, gain), light) in gains.into_iter().zip(lights) {
            sums[owner] += gain.extend(0.0) * light;
        }
        let (color, unshadowed) = (sky.extend(0.0), Vec4::W * brightness(sky));
        for ((site, gains), through) in volley.gains.iter().zip(&through) {
            for (lane, sum) in sums[site * LANES..][..LANES].iter_mut().enumerate() {
                *sum += (color * through[lane] + unshadowed) * gains[lane];
            }
        }
    }
}

impl Site {
    fn new(receivers: &[Receiver]) -> Self {
        let mut site = Self { count: receivers.len(), ..Self::default() };
        // Spare lanes repeat the first, so that they hold no NaN.
        for (lane, receiver) in
            (0..LANES).map(|lane| (lane, receivers.get(lane).unwrap_or(&receivers[0])))
        {
            site.point.set(lane, receiver.point);
            site.axis.set(lane, receiver.axis);
            (site.seeds[lane], site.members[lane]) = (receiver.seed.0, receiver.member);
            site.share = site.share.max(receiver.share);
        }
        site
    }
}

/// Aims every site's rays at a target, and hands them to `trace` some at a time.
fn for_volleys(sites: &[Site], target: Target, mut trace: impl FnMut(&mut Volley)) {
    let (mut shots, mut volley) = (Vec::with_capacity(PACKETS_AT_ONCE), Volley::default());
    for (number, site) in sites.iter().enumerate() {
        // The nearest power of two is stratified best.
        let taken = (1 << ((target.points as f32 * site.share * 1.5) as u32).max(1).ilog2())
            .min(target.points);
        let taken = if site.share < 1.0 { taken } else { target.points };
        for point in 0..taken {
            shots.push(Shot { site: number, point, weight: (taken as f32).recip() });
            if shots.len() == PACKETS_AT_ONCE || (number + 1, point + 1) == (sites.len(), taken) {
                dispatch!(crate::simd::level(), simd => aim(simd, sites, target, &shots, &mut volley));
                trace(&mut volley);
                shots.clear();
                if crate::stop::requested() {
                    return;
                }
            }
        }
    }
}

/// One point of a light, for one site.
#[derive(Clone, Copy)]
struct Shot {
    site: usize,
    point: u32,
    weight: f32,
}

#[simd]
fn aim<S: Simd>(simd: S, sites: &[Site], target: Target, shots: &[Shot], volley: &mut Volley) {
    volley.packets.resize(shots.len(), Packet::default());
    volley.gains.resize(shots.len(), (0, [0.0; LANES]));
    let (zero, one) = (Floats::splat(simd, 0.0), Floats::splat(simd, 1.0));
    for ((shot, packet), gains) in shots.iter().zip(&mut volley.packets).zip(&mut volley.gains) {
        let site = &sites[shot.site];
        let (point, axis) = (site.point.load(simd), site.axis.load(simd));
        let [u, v] = random::strata_lanes(
            simd,
            [site.seeds, site.members],
            target.number,
            [shot.point, target.points],
        );
        let (mut length, mut gain) = (Floats::splat(simd, f32::INFINITY), one);
        let direction = match target.light {
            Some(Light { source: Source::Sun { toward }, .. }) => Vectors::splat(simd, *toward),
            Some(light @ Light { source: Source::Quad(quad), .. }) => {
                let from_center = point - Vectors::splat(simd, quad.center);
                let across = Vectors::splat(simd, quad.right * quad.size.x) * (u - 0.5);
                let offset = across.along(Vectors::splat(simd, quad.up * quad.size.y), v - 0.5)
                    - from_center;
                length = offset.dot(offset).sqrt();
                let inverse = length.recip();
                let height = from_center.dot(Vectors::splat(simd, quad.normal));
                gain = (inverse * quad.size.x) * (inverse * quad.size.y) * (inverse * height);
                let mut direction = (offset * inverse).store();
                for lane in chosen(from_center.dot(from_center).simd_lt(quad.size.length_squared()))
                {
                    let incident = light.sample(site.point.get(lane), Vec2::new(u[lane], v[lane]));
                    direction.set(lane, incident.map_or(Vec3A::X, |incident| incident.direction));
                    (length[lane], gain[lane]) =
                        incident.map_or((0.0, 0.0), |seen| (seen.distance, seen.weight));
                }
                direction.load(simd)
            }
            _ => match target.phase {
                Some(phase) => scatter::turn(axis, scatter::cos_turn(phase, u), v),
                None => scatter::turn(axis, (one - u).sqrt(), v),
            },
        };
        if target.light.is_some() {
            gain *= match target.phase {
                Some(phase) => scatter::phase(phase, axis.dot(direction)),
                None => axis.dot(direction).max(0.0) * FRAC_1_PI,
            };
        }
        let is_used =
            Floats::simd_from(simd, LANE_NUMBERS).simd_lt(site.count as f32) & gain.simd_gt(0.0);
        *packet = Packet {
            origin: site.point,
            direction: direction.store(),
            length: *is_used.select(length, zero),
        };
        *gains = (shot.site, *is_used.select(gain * shot.weight, zero));
    }
}

const LANE_NUMBERS: [f32; LANES] = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0];

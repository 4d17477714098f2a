//! Aims rays from many points at a light, sixteen at a time. `light` is the plain twin.

use std::f32::consts::FRAC_1_PI;

use fearless_simd::dispatch;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use glam::{Vec2, Vec3A, Vec4};

use super::scatter;
use super::sky_guide::SkyGuide;
use crate::cancellation::Cancellation;
use crate::render::lanes::{Floats, LANES, Packet, Stored};
use crate::render::light::{Light, brightness};
use crate::render::phase::HenyeyGreenstein;
use crate::render::random::{self, Seed};
use crate::render::surface::Hit;

/// Packets that are aimed and then traced together.
const PACKETS_AT_ONCE: usize = 256;
const LANE_NUMBERS: [f32; LANES] =
    [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0, 10.0, 11.0, 12.0, 13.0, 14.0, 15.0];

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

impl Receiver {
    /// On a surface, with all of each light's points.
    #[inline]
    pub fn on(hit: &Hit, seed: Seed, member: u32) -> Self {
        Self { point: hit.point, axis: hit.normal, seed, member, share: 1.0 }
    }
}

/// A *site*: up to sixteen receivers.
#[derive(Clone, Copy, Default)]
pub(super) struct ReceiverPacket {
    point: Stored,
    axis: Stored,
    seeds: [u32; LANES],
    members: [u32; LANES],
    count: usize,
    share: f32,
}

/// Rays toward one light, a packet for each point that a site takes.
#[derive(Default)]
pub(super) struct LightRays {
    pub packets: Vec<Packet>,
    /// Each packet's site, and what each of its rays counts for.
    pub gains: Vec<(usize, [f32; LANES])>,
    /// For each packet, what multiplies the light's colour. It is empty if that is 1 for all.
    pub tints: Vec<Stored>,
}

/// One light, and how it is sampled.
#[derive(Clone, Copy)]
pub(super) struct Target<'a> {
    pub toward: Toward<'a>,
    pub number: u32,
    pub points: u32,
    /// Without one, the receivers are matte.
    pub phase: Option<HenyeyGreenstein>,
}

#[derive(Clone, Copy)]
pub(super) enum Toward<'a> {
    Light(&'a Light),
    /// All around, as a guide asks.
    Sky(&'a SkyGuide),
    /// All around, as the receivers' lobes ask.
    Lobe,
}

impl LightRays {
    /// Adds a light to its receivers' sums, given each ray's transmittance.
    pub fn add(&self, color: Vec3A, through: &[[f32; LANES]], sums: &mut [Vec4]) {
        let with_brightness = |color: Vec3A| (color.extend(0.0), Vec4::W * brightness(color));
        let even = with_brightness(color);
        for (number, ((site, gains), through)) in self.gains.iter().zip(through).enumerate() {
            let tints = self.tints.get(number);
            for (lane, sum) in sums[site * LANES..][..LANES].iter_mut().enumerate() {
                let (color, unshadowed) =
                    tints.map_or(even, |it| with_brightness(color * it.get(lane)));
                *sum += (color * through[lane] + unshadowed) * gains[lane];
            }
        }
    }
}

impl ReceiverPacket {
    pub fn new(receivers: &[Receiver]) -> Self {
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
pub(super) fn aim_in_batches(
    sites: &[ReceiverPacket],
    target: Target,
    cancellation: &Cancellation,
    trace: &mut dyn FnMut(&mut LightRays),
) {
    let (mut samples, mut rays) = (Vec::with_capacity(PACKETS_AT_ONCE), LightRays::default());
    for (number, site) in sites.iter().enumerate() {
        // The nearest power of two is stratified best.
        let taken = (1 << ((target.points as f32 * site.share * 1.5) as u32).max(1).ilog2())
            .min(target.points);
        let taken = if site.share < 1.0 { taken } else { target.points };
        for point in 0..taken {
            samples.push(LightSample { site: number, point, weight: (taken as f32).recip() });
            if samples.len() == PACKETS_AT_ONCE || (number + 1, point + 1) == (sites.len(), taken) {
                dispatch!(crate::simd::level(), simd => aim(simd, sites, target, &samples, &mut rays));
                trace(&mut rays);
                samples.clear();
                if cancellation.is_cancelled() {
                    return;
                }
            }
        }
    }
}

/// One point of a light, for one site.
#[derive(Clone, Copy)]
struct LightSample {
    site: usize,
    point: u32,
    weight: f32,
}

#[simd]
fn aim<S: Simd>(
    simd: S,
    sites: &[ReceiverPacket],
    target: Target,
    samples: &[LightSample],
    rays: &mut LightRays,
) {
    rays.packets.resize(samples.len(), Packet::default());
    rays.gains.resize(samples.len(), (0, [0.0; LANES]));
    rays.tints.clear();
    let (zero, one) = (Floats::splat(simd, 0.0), Floats::splat(simd, 1.0));
    for ((sample, packet), gains) in samples.iter().zip(&mut rays.packets).zip(&mut rays.gains) {
        let site = &sites[sample.site];
        let (point, axis) = (site.point.load(simd), site.axis.load(simd));
        let [u, v] = random::strata_lanes(
            simd,
            [site.seeds, site.members],
            target.number,
            [sample.point, target.points],
        );
        let endless = Floats::splat(simd, f32::INFINITY);
        let (direction, length, gain) = match target.toward {
            Toward::Light(light) => {
                let found = light.sample_lanes(point, [u, v]);
                rays.tints.extend(found.tint);
                let passed = lobe(target.phase, axis.dot(found.direction));
                (found.direction, found.distance, found.weight * passed)
            }
            Toward::Sky(guide) => {
                let (mut directions, mut weight) = (Stored::default(), zero);
                for lane in 0..LANES {
                    let (direction, steradians) = guide.sample(Vec2::new(u[lane], v[lane]));
                    directions.set(lane, direction);
                    weight[lane] = steradians;
                }
                let direction = directions.load(simd);
                (direction, endless, weight * lobe(target.phase, axis.dot(direction)))
            }
            Toward::Lobe => {
                let cos = match target.phase {
                    Some(phase) => scatter::cos_turn(phase, u),
                    None => (one - u).sqrt(),
                };
                (scatter::turn(axis, cos, v), endless, one)
            }
        };
        let is_used =
            Floats::simd_from(simd, LANE_NUMBERS).simd_lt(site.count as f32) & gain.simd_gt(0.0);
        *packet = Packet {
            origin: site.point,
            direction: direction.store(),
            length: *is_used.select(length, zero),
        };
        *gains = (sample.site, *is_used.select(gain * sample.weight, zero));
    }
}

/// [`crate::render::phase::Lobe::pdf`], lane by lane.
#[inline(always)]
fn lobe<S: Simd>(phase: Option<HenyeyGreenstein>, cos: Floats<S>) -> Floats<S> {
    match phase {
        Some(phase) => scatter::phase(phase, cos),
        None => cos.max(0.0) * FRAC_1_PI,
    }
}

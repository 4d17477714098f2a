//! Aims rays from many points at a light, eight at a time. `light` is the plain twin.

use std::f32::consts::FRAC_1_PI;

use fearless_simd::dispatch;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use glam::{Vec2, Vec3A, Vec4};

use super::gather::Receiver;
use super::scatter;
use crate::cancellation::Cancellation;
use crate::render::lanes::{Floats, LANES, Packet, Stored, Vectors, chosen};
use crate::render::light::{Light, Source};
use crate::render::phase::HenyeyGreenstein;
use crate::render::random;

/// Packets that are aimed and then traced together.
const PACKETS_AT_ONCE: usize = 256;
const LANE_NUMBERS: [f32; LANES] = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0];

/// Up to eight receivers.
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
}

/// One light, and how it is sampled.
#[derive(Clone, Copy)]
pub(super) struct Target<'a> {
    /// Without one, rays go as the receivers' lobes ask.
    pub light: Option<&'a Light>,
    pub number: u32,
    pub points: u32,
    /// Without one, the receivers are matte.
    pub phase: Option<HenyeyGreenstein>,
}

impl LightRays {
    /// Adds a light to its receivers' sums, given each ray's transmittance.
    pub fn add(&self, color: Vec3A, brightness: f32, through: &[[f32; LANES]], sums: &mut [Vec4]) {
        let (color, unshadowed) = (color.extend(0.0), Vec4::W * brightness);
        for ((site, gains), through) in self.gains.iter().zip(through) {
            for (lane, sum) in sums[site * LANES..][..LANES].iter_mut().enumerate() {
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
    mut trace: impl FnMut(&mut LightRays),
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
        *gains = (sample.site, *is_used.select(gain * sample.weight, zero));
    }
}

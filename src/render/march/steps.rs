//! Camera rays through the smoke and its cached light, eight at a time. `plain` is the plain twin.

use fearless_simd::f32x4;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use glam::{Vec3A, Vec4};

use super::cache::LightCache;
use super::lattice::Lattice;
use crate::render::lanes::{self, Floats, LANES, Packet, chosen};
use crate::render::plain::OPAQUE;
use crate::render::volume::{Node, Places, read_lane};
use crate::render::world::Medium;

/// What camera rays read.
#[derive(Clone, Copy)]
pub(super) struct Scenery<'a> {
    pub medium: &'a Medium,
    /// Without it, the light is 1 everywhere.
    pub light: Option<(&'a Lattice, &'a LightCache)>,
    pub step_voxels: f32,
}

/// What camera rays found.
#[derive(Default)]
pub(super) struct Marched {
    /// For each ray: the radiance from its smoke, were the albedo 1, and then its transmittance.
    pub rays: Vec<Vec4>,
    pub gaps: Vec<Gap>,
}

/// A step whose direct light is not in the cache.
pub(super) struct Gap {
    pub ray: usize,
    pub distance: f32,
    /// What that light counts for.
    pub gain: Vec3A,
}

/// `jitters` holds the share of a step at which each ray begins.
#[simd]
pub(super) fn march<S: Simd>(
    simd: S,
    scenery: Scenery,
    packets: &[Packet],
    jitters: &[f32],
    marched: &mut Marched,
) {
    let (density, zero) = (&scenery.medium.density, Floats::splat(simd, 0.0));
    let has_gaps = scenery.light.is_some_and(|(_, cache)| cache.has_gaps);
    let to_lattice =
        scenery.light.map_or(density.world_to_local, |(lattice, _)| lattice.world_to_local);
    for (number, (packet, jitter)) in packets.iter().zip(jitters.chunks_exact(LANES)).enumerate() {
        let (origin, direction) = (packet.origin.load(simd), packet.direction.load(simd));
        let ray = density.cross_lanes(origin, direction, [zero, packet.length.simd_into(simd)]);
        let lattice_direction = direction.turned(&to_lattice.matrix3);
        let lattice_origin = origin.moved(&to_lattice).along(lattice_direction, ray.start);
        let per_step =
            ray.direction.dot(ray.direction).max(f32::MIN_POSITIVE).sqrt() / scenery.step_voxels;
        let step = per_step.recip();

        let mut distance = Floats::from_slice(simd, jitter) * step;
        let mut through = Floats::splat(simd, 1.0);
        let mut sums = [f32x4::splat(simd, 0.0); LANES];
        loop {
            let is_going = distance.simd_lt(ray.length) & through.simd_ge(OPAQUE);
            if !is_going.any_true() {
                break;
            }
            let places = density.tree.locate(ray.origin.along(ray.direction, distance));
            let here = distance;
            // The second term only tells on a ray so long that a step is lost to rounding.
            distance += step.max(distance * (2.0 * f32::EPSILON));
            if !(places.occupied() & is_going).any_true() {
                let skipped = (density.tree.exits(&places, ray.inverse) * per_step).floor();
                distance = skipped.mul_add(step, distance);
                continue;
            }
            let depth = is_going.select(density.read_lanes(&places) * step, zero);
            let is_smoke = depth.simd_gt(0.0);
            if !is_smoke.any_true() {
                continue;
            }
            let stopped = through - through * lanes::transmittance(depth);
            through -= stopped;

            let mut lights = [f32x4::splat(simd, 1.0); LANES];
            let mut weights = stopped;
            if let Some((lattice, cache)) = scenery.light {
                let places = lattice.tree.locate(lattice_origin.along(lattice_direction, here));
                weights = places.occupied().select(stopped, zero);
                lights = read_nodes(&cache.nodes, &places);
            }
            let mut tints = [Vec4::ONE; LANES];
            if let Some(tint) = &scenery.medium.tint {
                for (lane, amounts) in read_nodes(&tint.nodes, &places).into_iter().enumerate() {
                    let tint = amounts / amounts[3].max(f32::MIN_POSITIVE);
                    (lights[lane], tints[lane]) = (lights[lane] * tint, Vec4::from(*tint));
                }
            }
            for lane in 0..LANES {
                sums[lane] = lights[lane].mul_add(weights[lane], sums[lane]);
            }
            if has_gaps {
                for lane in chosen(is_smoke) {
                    let missing = lights[lane][3] * weights[lane];
                    if missing > 0.0 {
                        let (distance, gain) =
                            (ray.start[lane] + here[lane], Vec3A::from_vec4(tints[lane] * missing));
                        marched.gaps.push(Gap { ray: number * LANES + lane, distance, gain });
                    }
                }
            }
        }
        let through = through.simd_lt(OPAQUE).select(zero, through);
        for lane in 0..LANES {
            marched.rays.push(Vec4::from(*sums[lane]).with_w(through[lane]));
        }
    }
}

/// A lane that is in no brick reads the first one's.
#[inline(always)]
fn read_nodes<S: Simd>(nodes: &[Node], places: &Places<S>) -> [f32x4<S>; LANES] {
    let simd = places.peak.token();
    let first = places.occupied().select(places.first_nodes(), 0.simd_into(simd));
    let mut values = [f32x4::splat(simd, 0.0); LANES];
    for lane in 0..LANES {
        let fraction = [places.fraction.x[lane], places.fraction.y[lane], places.fraction.z[lane]];
        values[lane] = read_lane(simd, nodes, first[lane] as u32 as usize, fraction);
    }
    values
}

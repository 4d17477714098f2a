//! The glow that reaches the camera without scattering: ∫ transmittance × emission along each ray.
//!
//! The path tracer and the plain marcher find it in a pass of its own.

use glam::{DVec4, Vec3A};

use super::Glow;
use crate::render::camera::Ray;
use crate::render::film::Tile;
use crate::render::random::Random;
use crate::render::surface::reach;
use crate::render::world::World;
use crate::render::{Sightings, plain, tracking};
use crate::scene::look::{Integrator, RenderSettings};

/// Adds a tile's samples. Glow hides nothing, so it has no alpha.
pub(in crate::render) fn shade(
    world: &World,
    glow: &Glow,
    seen: &Sightings,
    tile: Tile,
    sums: &mut [DVec4],
) {
    let density = &world.medium.density;
    let mut steps = Vec::new();
    for pixel in tile.pixels().filter(|_| tile.has_smoke) {
        for sample in (0..tile.samples).take_while(|_| !world.is_cancelled()) {
            let (ray, jitter) = pixel.sample(world, sample);
            let limit = reach(pixel.sight(world, sample, &ray).0);
            let radiance = if world.settings.integrator == Integrator::Path {
                // A ray gets past a point without colliding as often as light does.
                let random = &mut Random::new(tile.seed_of(&pixel).with(u32::MAX), sample);
                let end = tracking::collision(density, &ray, limit, random.uniform(), random);
                march(glow, &ray, end.unwrap_or(limit), [1.0, random.uniform()], &mut steps);
                steps.iter().map(|&(_, radiance)| radiance).sum()
            } else {
                radiance(world, glow, (&ray, limit), jitter, &mut steps)
            };
            seen.note_smoke(radiance);
            sums[pixel.number as usize] += radiance.extend(0.0).as_dvec4();
        }
    }
}

/// Along the first metres of a ray, by marching. `steps` is left with the distance of each step, and
/// what it adds.
pub(in crate::render) fn radiance(
    world: &World,
    glow: &Glow,
    (ray, limit): (&Ray, f32),
    jitter: f32,
    steps: &mut Vec<(f32, Vec3A)>,
) -> Vec3A {
    let voxels = plain::step_voxels(world);
    // Light dims within a step of the smoke, so no step of the glow is longer.
    let finer = (world.medium.density.voxel / glow.brightness.values.voxel).min(1.0);
    march(glow, ray, limit, [(voxels * finer).max(RenderSettings::SMALLEST_STEP), jitter], steps);
    dimmed(world, ray, [voxels, jitter], steps)
}

/// Lists the distance and radiance of each step that glows. With a random `jitter`, their sum is
/// on average the integral.
fn march(
    glow: &Glow,
    ray: &Ray,
    limit: f32,
    [voxels, jitter]: [f32; 2],
    steps: &mut Vec<(f32, Vec3A)>,
) {
    steps.clear();
    let crossing = glow.brightness.values.cross(ray, limit).by_whole_bricks();
    let (start, length) = (crossing.start, voxels * crossing.voxel_length());
    let first_after = |distance: f32| (distance / length - jitter).ceil() as u64;
    for span in crossing.filter(|span| glow.brightness.share_of(span.majorant) > 0.0) {
        for step in first_after(span.from)..first_after(span.to) {
            let distance = start + (step as f32 + jitter) * length;
            let emission = glow.at(ray.at(distance));
            if emission != Vec3A::ZERO {
                steps.push((distance, emission * length));
            }
        }
    }
}

/// Dims each step by the smoke that lies in front of it, and gives their sum.
fn dimmed(world: &World, ray: &Ray, pace: [f32; 2], steps: &mut [(f32, Vec3A)]) -> Vec3A {
    let Some(&(last, _)) = steps.last() else { return Vec3A::ZERO };
    let density = &world.medium.density;
    let (mut waiting, mut through) = (steps.iter_mut().peekable(), 1.0);
    let limit = last + pace[0] * density.voxel;
    let left = plain::march(density, ray, limit, pace, |step| {
        let begin = step.distance - pace[1] * step.length;
        let kept = (1.0 - step.stopped / through).max(0.0);
        while let Some((distance, radiance)) = waiting.next_if(|it| it.0 < begin + step.length) {
            *radiance *= through * kept.powf(((*distance - begin) / step.length).max(0.0));
        }
        through -= step.stopped;
    });
    waiting.for_each(|(_, radiance)| *radiance *= left);
    steps.iter().map(|&(_, radiance)| radiance).sum()
}

//! The glow that reaches the camera without scattering: ∫ transmittance × emission along each ray.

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
    let (density, voxels) = (&world.medium.density, plain::step_voxels(world));
    // Light dims within a step of the smoke, so no step of the glow is longer.
    let glow_voxels = (voxels * (density.voxel / glow.strength.voxel).min(1.0))
        .max(RenderSettings::SMALLEST_STEP);
    let mut steps = Vec::new();
    for pixel in tile.pixels().filter(|_| tile.has_smoke) {
        for sample in (0..tile.samples).take_while(|_| !world.is_cancelled()) {
            let (ray, jitter) = pixel.sample(world, sample);
            let limit = reach(world.surfaces.hit(&ray, f32::INFINITY));
            let radiance = if world.settings.integrator == Integrator::Path {
                // A ray gets past a point without colliding as often as light does.
                let random = &mut Random::new(tile.seed_of(&pixel).with(u32::MAX), sample);
                let end = tracking::collision(density, &ray, limit, random.uniform(), random);
                march(glow, &ray, end.unwrap_or(limit), [1.0, random.uniform()], &mut steps);
                steps.iter().map(|&(_, radiance)| radiance).sum()
            } else {
                march(glow, &ray, limit, [glow_voxels, jitter], &mut steps);
                dimmed(world, &ray, [voxels, jitter], &steps)
            };
            seen.note_smoke(radiance);
            sums[pixel.number as usize] += radiance.extend(0.0).as_dvec4();
        }
    }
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
    let crossing = glow.strength.cross(ray, limit).by_whole_bricks();
    let (start, length) = (crossing.start, voxels * crossing.voxel_length());
    let first_after = |distance: f32| (distance / length - jitter).ceil() as u64;
    for span in crossing {
        for step in first_after(span.from)..first_after(span.to) {
            let distance = start + (step as f32 + jitter) * length;
            let emission = glow.at(ray.at(distance));
            if emission.w > 0.0 {
                steps.push((distance, Vec3A::from_vec4(emission) * length));
            }
        }
    }
}

/// The sum of the steps, each behind the smoke that lies in front of it.
fn dimmed(world: &World, ray: &Ray, pace: [f32; 2], steps: &[(f32, Vec3A)]) -> Vec3A {
    let Some(&(last, _)) = steps.last() else { return Vec3A::ZERO };
    let density = &world.medium.density;
    let (mut waiting, mut through, mut sum) = (steps.iter().peekable(), 1.0, Vec3A::ZERO);
    let limit = last + pace[0] * density.voxel;
    let left = plain::march(density, ray, limit, pace, |step| {
        let begin = step.distance - pace[1] * step.length;
        let kept = (1.0 - step.stopped / through).max(0.0);
        while let Some(&(distance, radiance)) = waiting.next_if(|it| it.0 < begin + step.length) {
            sum += radiance * (through * kept.powf(((distance - begin) / step.length).max(0.0)));
        }
        through -= step.stopped;
    });
    sum + waiting.map(|&(_, radiance)| radiance).sum::<Vec3A>() * left
}

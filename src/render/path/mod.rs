//! The path tracer: unbiased, and the ground truth for the ray marcher.

mod lights;
mod sampler;
mod walk;

use glam::{DVec4, Vec3A};

pub(super) use self::sampler::Sampler;
pub(super) use self::walk::{Path, Route, walk};
use super::film::Tile;
use super::surface::{Shows, reach};
use super::tracking::{Flights, Tracking};
use super::world::World;
use super::{Sightings, direct};

/// A tile's pixels are traced with this many samples each at a time.
pub(super) const SAMPLES_AT_ONCE: u32 = 32;

/// Adds a tile's samples. With more than one plane, the rest are the lights' own.
pub(super) fn shade(
    world: &World,
    seen: &Sightings,
    tile: Tile,
    sums: &mut [DVec4],
    planes: usize,
) {
    let mut add = |pixel: usize, layer: usize, radiance: Vec3A, alpha: f32| {
        let sums = &mut sums[pixel * planes..][..planes];
        sums[0] += radiance.extend(alpha).as_dvec4();
        if let Some(sum) = sums.get_mut(1 + layer) {
            *sum += radiance.extend(0.0).as_dvec4();
        }
    };
    let (mut flights, mut samples) = (Flights::default(), Vec::new());
    for numbers in tile.sample_runs(world, SAMPLES_AT_ONCE) {
        for pixel in tile.pixels() {
            for number in numbers.clone() {
                let mut sampler = Sampler::new(tile.seed_of(&pixel), number);
                let (ray, u) = pixel.ray_and_number(world, sampler.point());
                let (hit, onward) = pixel.sight(world, number, &ray);
                flights.push(&ray, reach(hit), u, sampler.random.seed());
                samples.push((pixel.number as usize, sampler, ray, hit, onward));
            }
        }
        let distances = flights.track(&world.medium.density, Tracking::Collisions(1));
        let (mut in_smoke, mut on_surfaces) = (Vec::with_capacity(samples.len()), Vec::new());
        for ((pixel, mut sampler, ray, hit, onward), distance) in samples.drain(..).zip(distances) {
            let alpha = match hit.map(|hit| (hit, hit.shows)) {
                _ if distance < f32::INFINITY => {
                    in_smoke.push(Path::new(pixel, world.medium.vertex(&ray, distance), sampler));
                    1.0
                }
                Some((hit, Shows::Itself)) => {
                    on_surfaces.push(Path::new(pixel, world.surfaces.vertex(&hit), sampler));
                    1.0
                }
                Some((hit, Shows::Shadow)) => direct::shadow_on(world, &hit, &mut sampler.random),
                Some((_, Shows::Nothing)) => 0.0,
                None => {
                    for sky in world.backdrops() {
                        add(pixel, sky.layer, sky.backdrop(onward), 0.0);
                    }
                    continue;
                }
            };
            add(pixel, 0, Vec3A::ZERO, alpha);
        }
        walk(world, in_smoke, Route::Direct, &mut |pixel, layer, radiance| {
            seen.note_smoke(radiance);
            add(pixel, layer, radiance, 0.0);
        });
        walk(world, on_surfaces, Route::Direct, &mut |pixel, layer, radiance| {
            add(pixel, layer, radiance, 0.0)
        });
    }
}

//! The tuned ray marcher: light is worked out once for each cell, and camera rays only read it.

mod aim;
mod cache;
mod catcher;
mod emission;
mod filter;
mod gather;
mod glow_cache;
mod glow_light;
mod glow_steps;
mod ground;
mod lattice;
mod layout;
mod lighting;
mod multiple;
mod near;
mod passes;
mod photons;
mod scatter;
mod shadow;
mod share;
mod sky_guide;
mod soft_light;
mod steps;
mod surfaces;
mod target;
#[cfg(test)]
pub(super) mod tests;

use fearless_simd::dispatch;
use glam::{DVec4, Vec3A, Vec4};

use self::lattice::Lattice;
pub(super) use self::layout::CacheLayout;
pub(super) use self::lighting::Lighting;
use self::soft_light::planes;
use self::steps::{MarchInputs, Marched};
use super::Sightings;
use super::camera::Ray;
use super::film::{Pixel, Tile};
use super::lanes::{LANES, Rays};
use super::surface::{Hit, Shows, reach};
use super::world::World;

/// A tile's pixels are marched with this many samples each at a time.
const SAMPLES_AT_ONCE: u32 = 8;

/// Makes a picture for each of some lightings of a world, with one march of each ray.
pub(super) struct Marcher<'a> {
    world: &'a World<'a>,
    lattice: &'a Lattice,
    pub lightings: Vec<Lighting<'a>>,
}

/// One camera ray.
struct Sample<'a> {
    pixel: Pixel,
    number: u32,
    ray: Ray,
    hit: Option<Hit<'a>>,
    /// The way that it leaves for the sky.
    onward: Vec3A,
}

/// Some samples of each of a tile's pixels, with what they found in the smoke.
#[derive(Default)]
struct SampleBatch<'a> {
    samples: Vec<Sample<'a>>,
    marched: Marched,
}

impl<'a> Marcher<'a> {
    /// Each of `lit` is the world with other lights.
    pub fn new(world: &'a World<'a>, lit: &'a [World<'a>], layout: &'a CacheLayout<'a>) -> Self {
        let lightings = lit.iter().map(|world| Lighting::new(world, layout)).collect();
        Self { world, lattice: &layout.lattice, lightings }
    }

    /// The sums that [`Self::shade`] keeps for each pixel.
    pub fn planes(&self) -> usize {
        self.lightings.len() * planes(self.world)
    }

    /// The pictures, from the means of those sums.
    pub fn resolve(&self, means: Vec<[f32; 4]>) -> Vec<Vec<[f32; 4]>> {
        let resolved = |means: Vec<_>| match planes(self.world) {
            1 => means,
            _ => soft_light::resolve(self.world, &means),
        };
        super::film::parted(means, self.lightings.len(), planes(self.world)).map(resolved).collect()
    }

    pub fn shade(&self, seen: &Sightings, whole: Tile, sums: &mut [DVec4]) {
        let (world, tile) = (self.world, whole.adapted(self.world));
        let inputs = MarchInputs::new(world).lit(self.lattice, &self.lightings);
        for mut batch in batches(world, inputs, tile) {
            for (layer, lighting) in self.lightings.iter().enumerate() {
                batch.light_uncached(tile, layer, lighting);
                let (behind, marched) = (lighting.light_surfaces(tile, &batch), &batch.marched);
                let glows =
                    if lighting.gatherer.world.glow.is_some() { &marched.glow[..] } else { &[] };
                for (ray, (sample, behind)) in batch.samples.iter().zip(behind).enumerate() {
                    let (glow, through) =
                        (glows.get(ray).unwrap_or(&Vec3A::ZERO), marched.through[ray]);
                    let smoke =
                        Vec3A::from_vec4(marched.lit[layer][ray]) * world.medium.albedo + glow;
                    seen.note_smoke(smoke * f32::from(lighting.gatherer.world.has_own_lights));
                    let first =
                        sample.pixel.number as usize * self.planes() + layer * planes(world);
                    sums[first] +=
                        (smoke.extend(1.0 - through) + behind.color * through).as_dvec4();
                    if let Some(soft) = behind.soft {
                        soft.add_to(&mut sums[first..], through);
                    }
                }
            }
        }
        sums.iter_mut().for_each(|sum| *sum *= f64::from(whole.samples) / f64::from(tile.samples));
    }
}

impl SampleBatch<'_> {
    /// Adds direct light at the steps where a lighting's cache leaves it out.
    fn light_uncached(&mut self, tile: Tile, layer: usize, lighting: &Lighting) {
        let Marched { lit, uncached, .. } = &mut self.marched;
        let uncached = uncached.iter().filter(|missing| missing.layer == layer);
        let points = uncached.clone().map(|missing| {
            let Sample { pixel, number, ray, .. } = &self.samples[missing.ray];
            (pixel, *number, ray, missing.distance)
        });
        for (missing, light) in uncached.zip(lighting.direct(tile, points)) {
            lit[layer][missing.ray] += missing.gain.extend(0.0) * light;
        }
    }
}

/// The `density` integrator: albedo × alpha, for smoke and for matte surfaces.
pub(super) fn shade_unlit(world: &World, seen: &Sightings, tile: Tile, sums: &mut [DVec4]) {
    for batch in batches(world, MarchInputs::new(world), tile) {
        let rays = batch.marched.lit[0].iter().zip(&batch.marched.through);
        for (sample, (&lit, &through)) in batch.samples.iter().zip(rays) {
            let smoke = Vec3A::from_vec4(lit) * world.medium.albedo;
            seen.note_smoke(Vec3A::splat(1.0 - through));
            let surface = sample.hit.filter(|hit| hit.shows == Shows::Itself);
            let behind = surface.map_or(Vec4::ZERO, |hit| world.surfaces.albedo(&hit).extend(1.0));
            sums[sample.pixel.number as usize] +=
                (smoke.extend(1.0 - through) + behind * through).as_dvec4();
        }
    }
}

/// Marches all of a tile's samples.
fn batches<'a>(
    world: &'a World,
    inputs: MarchInputs<'a>,
    tile: Tile,
) -> impl Iterator<Item = SampleBatch<'a>> {
    tile.sample_runs(world, SAMPLES_AT_ONCE).map(move |numbers| {
        let count = tile.pixel_count() * numbers.len();
        let (mut rays, mut jitters) = (Rays::with_capacity(count), Vec::with_capacity(count + LANES));
        let mut batch = SampleBatch { samples: Vec::with_capacity(count), ..SampleBatch::default() };
        for pixel in tile.pixels() {
            for number in numbers.clone() {
                let (ray, jitter) = pixel.sample(world, number);
                let (hit, onward) = pixel.sight(world, number, &ray);
                rays.push(&ray, reach(hit));
                jitters.push(jitter);
                batch.samples.push(Sample { pixel, number, ray, hit, onward });
            }
        }
        jitters.resize(count.next_multiple_of(LANES), 0.0);
        let marched = &mut batch.marched;
        if tile.has_smoke {
            dispatch!(crate::simd::level(), simd => steps::march(simd, inputs, &rays.packets, &jitters, marched));
        } else {
            marched.start(inputs, count);
        }
        batch
    })
}

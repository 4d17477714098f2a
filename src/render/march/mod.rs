//! The tuned ray marcher: light is worked out once for each cell, and camera rays only read it.

mod aim;
mod cache;
mod emission;
mod filter;
mod gather;
mod glow_cache;
mod glow_light;
mod glow_steps;
mod ground;
mod lattice;
mod multiple;
mod near;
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

use self::cache::LightCache;
use self::gather::{Gatherer, Kind, Lights, Receiver, SampleCounts};
use self::ground::GroundLight;
use self::lattice::{CACHE_BYTES, Lattice, Spacing};
use self::multiple::Averaging;
use self::near::NearLight;
use self::shadow::Pyramid;
use self::sky_guide::SkyGuide;
use self::steps::{MarchInputs, Marched};
use super::Sightings;
use super::camera::Ray;
use super::film::{Pixel, Tile};
use super::lanes::{LANES, Rays};
use super::surface::{Hit, Shows, reach};
use super::world::World;

/// A tile's pixels are marched with this many samples each at a time.
const SAMPLES_AT_ONCE: u32 = 8;

/// What the layers of all the lights share.
pub(super) struct Layout<'a> {
    pyramid: Pyramid<'a>,
    lattice: Lattice,
    wanted: Spacing,
    sky_guide: Option<SkyGuide>,
}

impl<'a> Layout<'a> {
    pub fn new(world: &World<'a>) -> Self {
        Self::within(world, CACHE_BYTES)
    }

    pub fn within(world: &World<'a>, bytes: usize) -> Self {
        let pyramid = Pyramid::new(&world.medium.density);
        let wanted = Spacing::suited_to(world, &pyramid);
        Self {
            lattice: Lattice::new(world, &pyramid, wanted, bytes),
            pyramid,
            wanted,
            sky_guide: SkyGuide::new(world),
        }
    }

    pub fn warning(&self) -> Option<String> {
        (self.lattice.spacing != self.wanted).then(|| {
            format!(
                "the light cache would take over {} MiB, so its cells were made larger and shadows \
                 are softer; `render.integrator = \"path\"` needs no cache",
                CACHE_BYTES >> 20
            )
        })
    }
}

/// A world with its light worked out.
pub(super) struct Marcher<'a> {
    gatherer: Gatherer<'a>,
    lattice: &'a Lattice,
    cache: LightCache,
    near: Option<NearLight>,
    ground: Option<GroundLight>,
}

/// One camera ray.
struct Sample<'a> {
    pixel: Pixel,
    number: u32,
    ray: Ray,
    hit: Option<Hit<'a>>,
}

/// Some samples of each of a tile's pixels, with what they found in the smoke.
#[derive(Default)]
struct SampleBatch<'a> {
    samples: Vec<Sample<'a>>,
    marched: Marched,
}

impl<'a> Marcher<'a> {
    pub fn new(world: &'a World<'a>, layout: &'a Layout<'a>) -> Self {
        let lattice = &layout.lattice;
        let gatherer = Gatherer {
            world,
            pyramid: &layout.pyramid,
            first_step: lattice.spacing.voxels(),
            sky_guide: layout.sky_guide.as_ref(),
        };
        let mut cache = LightCache::new(&gatherer, lattice);
        let scatters_again = world.settings.max_bounces > 1 && !cache.nodes.is_empty();
        let (mut near, mut ground) = (None, None);
        if scatters_again {
            let averaging = Averaging::new(&gatherer, lattice);
            ground = averaging.add_light(&gatherer, lattice, &mut cache.nodes);
            near = NearLight::new(world, averaging.near_reach);
        }
        Self { gatherer, lattice, cache, near, ground }
    }

    /// The sums that [`Self::shade`] keeps for each pixel.
    pub fn planes(&self) -> usize {
        if self.gatherer.world.surfaces.is_empty() { 1 } else { soft_light::PLANES }
    }

    /// The picture, from the means of those sums.
    pub fn resolve(&self, means: Vec<[f32; 4]>) -> Vec<[f32; 4]> {
        if self.planes() == 1 { means } else { soft_light::resolve(self.gatherer.world, &means) }
    }

    pub fn shade(&self, seen: &Sightings, whole: Tile, sums: &mut [DVec4]) {
        let world = self.gatherer.world;
        let tile = whole.adapted(world);
        let inputs =
            MarchInputs::new(world).lit(world, self.lattice, &self.cache, self.near.as_ref());
        for mut batch in batches(world, inputs, tile) {
            self.light_uncached(tile, &mut batch);
            let behind = self.light_surfaces(tile, &batch);

            let glows = batch.marched.glow.iter().chain(std::iter::repeat(&Vec3A::ZERO));
            let rays = batch.samples.iter().zip(&batch.marched.rays).zip(behind).zip(glows);
            for (((sample, &marched), behind), glow) in rays {
                let smoke = Vec3A::from_vec4(marched) * world.medium.albedo + *glow;
                seen.note_smoke(smoke);
                let sums = &mut sums[sample.pixel.number as usize * self.planes()..];
                sums[0] += (smoke.extend(1.0 - marched.w) + behind.color * marched.w).as_dvec4();
                if let Some(soft) = behind.soft {
                    soft.add_to(sums, marched.w);
                }
            }
        }
        sums.iter_mut().for_each(|sum| *sum *= f64::from(whole.samples) / f64::from(tile.samples));
    }

    /// Gathers direct light at the steps where the cache leaves it out.
    fn light_uncached(&self, tile: Tile, SampleBatch { samples, marched }: &mut SampleBatch) {
        let world = self.gatherer.world;
        let receivers = marched.uncached.iter().map(|missing| {
            let sample = &samples[missing.ray];
            let (seed, member) = tile.membership(&sample.pixel, sample.number);
            let (point, axis) = (sample.ray.at(missing.distance), sample.ray.direction);
            let seed = seed.with((missing.distance / self.lattice.cell) as u32);
            Receiver { point, axis, seed, member, share: 1.0 }
        });
        let counts =
            SampleCounts { wide: world.settings.light_samples.unwrap_or(1), ..SampleCounts::LEAST };
        let lights = self.gatherer.gather(
            (Kind::Smoke, Lights::All),
            &receivers.collect::<Vec<_>>(),
            counts,
            world.settings.max_bounces - 1,
        );
        for (missing, light) in marched.uncached.iter().zip(lights) {
            marched.rays[missing.ray] += missing.gain.extend(0.0) * light;
        }
    }
}

/// The `density` integrator: albedo × alpha, for smoke and for matte surfaces.
pub(super) fn shade_unlit(world: &World, seen: &Sightings, tile: Tile, sums: &mut [DVec4]) {
    for batch in batches(world, MarchInputs::new(world), tile) {
        for (sample, &marched) in batch.samples.iter().zip(&batch.marched.rays) {
            let smoke = Vec3A::from_vec4(marched) * world.medium.albedo;
            seen.note_smoke(Vec3A::splat(1.0 - marched.w));
            let surface = sample.hit.filter(|hit| hit.shows == Shows::Itself);
            let behind = surface.map_or(Vec4::ZERO, |hit| world.surfaces.albedo(&hit).extend(1.0));
            sums[sample.pixel.number as usize] +=
                (smoke.extend(1.0 - marched.w) + behind * marched.w).as_dvec4();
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
                let hit = world.surfaces.hit(&ray, f32::INFINITY);
                rays.push(&ray, reach(hit));
                jitters.push(jitter);
                batch.samples.push(Sample { pixel, number, ray, hit });
            }
        }
        jitters.resize(count.next_multiple_of(LANES), 0.0);
        if tile.has_smoke {
            let marched = &mut batch.marched;

            dispatch!(crate::simd::level(), simd => steps::march(simd, inputs, &rays.packets, &jitters, marched));
        }
        batch.marched.rays.resize(count, Vec4::W);
        batch
    })
}

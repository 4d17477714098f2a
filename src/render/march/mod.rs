//! The tuned ray marcher: light is worked out once for each cell, and camera rays only read it.

mod aim;
mod cache;
mod emission;
mod gather;
mod glow_light;
mod ground;
mod lattice;
mod multiple;
mod near;
mod photons;
mod scatter;
mod shadow;
mod steps;
#[cfg(test)]
mod tests;

use fearless_simd::dispatch;
use glam::{DVec4, Vec3A, Vec4};

use self::cache::LightCache;
use self::gather::{Gatherer, Kind, Receiver, SampleCounts};
use self::ground::GroundLight;
use self::lattice::{CACHE_BYTES, Lattice, Spacing};
use self::multiple::Averaging;
use self::near::NearLight;
use self::shadow::Pyramid;
use self::steps::{MarchInputs, Marched};
use super::camera::Ray;
use super::film::{Pixel, Tile};
use super::lanes::{LANES, Rays};
use super::path::{self, Route, Sampler};
use super::surface::{Hit, Shows, reach};
use super::world::World;
use super::{Sightings, plain};

/// A tile's pixels are marched with this many samples each at a time.
const SAMPLES_AT_ONCE: u32 = 8;
/// Rays toward the sky and other surfaces, for each sample. A solid has more uneven surroundings.
const GROUND_RAYS: u32 = 2;
const SOLID_RAYS: u32 = 8;
/// Paths that find the light of smoke on a solid, for each sample.
const SOLID_PATHS: u32 = 4;

/// What depends on the smoke and the camera, but not on the lights.
pub(super) struct Layout<'a> {
    pyramid: Pyramid<'a>,
    lattice: Lattice,
    wanted: Spacing,
}

impl<'a> Layout<'a> {
    pub fn new(world: &World<'a>) -> Self {
        Self::within(world, CACHE_BYTES)
    }

    pub fn within(world: &World<'a>, bytes: usize) -> Self {
        let pyramid = Pyramid::new(&world.medium.density);
        let wanted = Spacing::suited_to(world, &pyramid);
        Self { lattice: Lattice::new(world, &pyramid, wanted, bytes), pyramid, wanted }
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
struct Sample {
    pixel: Pixel,
    number: u32,
    ray: Ray,
    hit: Option<Hit>,
}

/// Some samples of each of a tile's pixels, with what they found in the smoke.
#[derive(Default)]
struct SampleBatch {
    samples: Vec<Sample>,
    marched: Marched,
}

impl<'a> Marcher<'a> {
    pub fn new(world: &'a World<'a>, layout: &'a Layout<'a>) -> Self {
        let lattice = &layout.lattice;
        let gatherer =
            Gatherer { world, pyramid: &layout.pyramid, first_step: lattice.spacing.voxels() };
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

    pub fn shade(&self, seen: &Sightings, tile: Tile, sums: &mut [DVec4]) {
        let world = self.gatherer.world;
        // With no smoke in view, the lattice has no nodes to read.
        let tile = Tile { has_smoke: tile.has_smoke && !self.cache.nodes.is_empty(), ..tile };
        let inputs = MarchInputs::new(world).lit(self.lattice, &self.cache, self.near.as_ref());
        for mut round in rounds(world, inputs, tile) {
            self.light_uncached(tile, &mut round);
            let behind = self.light_surfaces(tile, &round);

            for ((sample, &marched), behind) in
                round.samples.iter().zip(&round.marched.rays).zip(behind)
            {
                let smoke = Vec3A::from_vec4(marched) * world.medium.albedo;
                seen.note_smoke(smoke);
                sums[sample.pixel.number as usize] +=
                    (smoke.extend(1.0 - marched.w) + behind * marched.w).as_dvec4();
            }
        }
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
            SampleCounts { quad: world.settings.light_samples.unwrap_or(1), ..SampleCounts::LEAST };
        let lights = self.gatherer.gather(
            Kind::Smoke,
            &receivers.collect::<Vec<_>>(),
            counts,
            world.settings.max_bounces - 1,
        );
        for (missing, light) in marched.uncached.iter().zip(lights) {
            marched.rays[missing.ray] += missing.gain.extend(0.0) * light;
        }
    }

    /// The radiance and alpha of what is behind each sample's smoke.
    fn light_surfaces(&self, tile: Tile, round: &SampleBatch) -> Vec<Vec4> {
        let world = self.gatherer.world;
        let backdrop = world.backdrop().extend(0.0);
        let mut behind: Vec<_> = round
            .samples
            .iter()
            .map(|sample| if sample.hit.is_none() { backdrop } else { Vec4::ZERO })
            .collect();
        if world.surfaces.is_empty() {
            return behind;
        }
        for (shows, is_ground) in
            [(Shows::Itself, true), (Shows::Itself, false), (Shows::Shadow, true)]
        {
            let surroundings = if is_ground { GROUND_RAYS } else { SOLID_RAYS };
            let counts = SampleCounts {
                quad: world.settings.light_samples.unwrap_or(1),
                is_exact: true,
                surroundings,
            };
            let bounces = if shows == Shows::Itself { world.settings.max_bounces - 1 } else { 0 };
            let (mut owners, mut receivers) = (Vec::new(), Vec::new());
            for (owner, (sample, marched)) in
                round.samples.iter().zip(&round.marched.rays).enumerate()
            {
                if let Some(hit) = sample.hit.filter(|hit| {
                    (hit.shows, hit.is_ground) == (shows, is_ground) && marched.w > 0.0
                }) {
                    let (seed, member) = tile.membership(&sample.pixel, sample.number);
                    receivers.push(Receiver {
                        point: hit.point,
                        axis: hit.normal,
                        seed,
                        member,
                        share: 1.0,
                    });
                    owners.push((owner, hit));
                }
            }
            let lights = self.gatherer.gather(Kind::SeenMatte, &receivers, counts, bounces);
            for ((owner, hit), light) in owners.into_iter().zip(lights) {
                let gathered = Vec3A::from_vec4(light);
                behind[owner] = match shows {
                    Shows::Shadow => Vec4::W * plain::shadow_share(gathered, light.w),
                    _ => (hit.albedo * gathered
                        + self.light_from_smoke(tile, &round.samples[owner], &hit))
                    .extend(1.0),
                };
            }
        }
        behind
    }

    /// What a surface gives back of light that has scattered in smoke.
    fn light_from_smoke(&self, tile: Tile, sample: &Sample, hit: &Hit) -> Vec3A {
        let world = self.gatherer.world;
        match &self.ground {
            Some(ground) if hit.is_ground => hit.albedo * ground.at(hit.point),
            _ if world.settings.max_bounces == 1 || world.medium.density.filled == 0 => Vec3A::ZERO,
            _ => {
                let traced = |path: u32| {
                    let number = sample.number.wrapping_mul(SOLID_PATHS) + path;
                    let mut sampler = Sampler::new(tile.seed_of(&sample.pixel), number);
                    path::bounced_light(world, hit.vertex(), Route::ThroughSmoke, &mut sampler)
                };
                (0..SOLID_PATHS).map(traced).sum::<Vec3A>() / SOLID_PATHS as f32
            }
        }
    }
}

/// The `density` integrator: albedo × alpha, for smoke and for matte surfaces.
pub(super) fn shade_unlit(world: &World, seen: &Sightings, tile: Tile, sums: &mut [DVec4]) {
    for round in rounds(world, MarchInputs::new(world), tile) {
        for (sample, &marched) in round.samples.iter().zip(&round.marched.rays) {
            let smoke = Vec3A::from_vec4(marched) * world.medium.albedo;
            seen.note_smoke(Vec3A::splat(1.0 - marched.w));
            let surface = sample.hit.filter(|hit| hit.shows == Shows::Itself);
            let behind = surface.map_or(Vec4::ZERO, |hit| hit.albedo.extend(1.0));
            sums[sample.pixel.number as usize] +=
                (smoke.extend(1.0 - marched.w) + behind * marched.w).as_dvec4();
        }
    }
}

/// Marches all of a tile's samples.
fn rounds<'a>(
    world: &'a World,
    inputs: MarchInputs<'a>,
    tile: Tile,
) -> impl Iterator<Item = SampleBatch> {
    let firsts = (0..tile.samples).step_by(SAMPLES_AT_ONCE as usize);
    firsts.take_while(|_| !world.is_cancelled()).map(move |first| {
        let numbers = first..tile.samples.min(first.saturating_add(SAMPLES_AT_ONCE));
        let count = tile.pixel_count() * numbers.len();
        let (mut rays, mut jitters) = (Rays::with_capacity(count), Vec::with_capacity(count + LANES));
        let mut round = SampleBatch { samples: Vec::with_capacity(count), ..SampleBatch::default() };
        for pixel in tile.pixels() {
            for number in numbers.clone() {
                let (ray, jitter) = pixel.sample(world, number);
                let hit = world.surfaces.hit(&ray, f32::INFINITY);
                rays.push(&ray, reach(hit));
                jitters.push(jitter);
                round.samples.push(Sample { pixel, number, ray, hit });
            }
        }
        jitters.resize(count.next_multiple_of(LANES), 0.0);
        if tile.has_smoke {
            let marched = &mut round.marched;

            dispatch!(crate::simd::level(), simd => steps::march(simd, inputs, &rays.packets, &jitters, marched));
        }
        round.marched.rays.resize(count, Vec4::W);
        round
    })
}

//! Walks photons through the smoke, and sums what they send toward the camera along the way.
//!
//! It is the path tracer's walk run backward, so `path` is the plain twin. A hundred photons or so
//! take each part of a step together, so that their reads of memory overlap.

use fearless_simd::f32x4;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use glam::{IVec3, Vec2, Vec3A, Vec4};
use rayon::prelude::*;

use super::emission::PhotonStart;
use super::ground::GroundGrid;
use super::lattice::Lattice;
use super::scatter::{cos_turn, phase, turn};
use crate::grid::sparse::{BRICK_SIDE, cube};
use crate::render::camera::Ray;
use crate::render::lanes::{self, Floats, Ints, LANES, Mask, Stored, Vectors, chosen};
use crate::render::random::{Random, Seed, uniform_lanes};
use crate::render::surface::reach;
use crate::render::volume::{BRICK_NODES, Density, Lookup, Node};
use crate::render::world::World;

const BUNDLES: usize = 16;
/// Photons that set out along each line. Finding a line costs half as much as walking it.
pub(super) const PHOTONS_PER_LINE: u32 = 4;
/// Particles to a cell, real or not, at the least. Each is a sample, so faint smoke gets its share.
const FEWEST_PARTICLES: f32 = 0.25;
/// And at the most. Deeper smoke than this gives back the same light, from a thinner skin.
const MOST_PARTICLES: f32 = 4.0;
/// A photon is dropped after this many bounces. Of the light that enters endless white smoke, 2%
/// takes more.
const MOST_BOUNCES: u32 = 1 << 13;

/// What photons walk through.
#[derive(Clone, Copy)]
pub(super) struct PhotonScene<'a> {
    pub world: &'a World<'a>,
    /// The level that the lattice nests in.
    pub smoke: &'a Density,
    pub bytes: &'a ByteDensity,
    pub lattice: &'a Lattice,
    /// A bin is 2 to this power cells wide.
    pub bin_bits: u32,
    /// Its cells follow the bins.
    pub ground: Option<GroundGrid>,
}

/// The smoke at a byte a voxel. Photons read memory at random, and wait for it most of the time.
pub(super) struct ByteDensity {
    /// Each slot's 9³ voxels, in 255ths of its peak.
    voxels: Vec<u8>,
    /// For each slot, the highest peak of its brick and the 26 around it.
    majorants: Vec<f32>,
}

impl ByteDensity {
    pub fn new(smoke: &Density) -> Self {
        let tree = &smoke.tree;
        let mut voxels = vec![0; tree.bricks.len() * BRICK_NODES];
        let bricks = voxels.par_chunks_mut(BRICK_NODES).zip(&tree.bricks);
        let majorants = bricks.map(|(voxels, &index): (_, &IVec3)| {
            let entry = tree.find(index - tree.corner);
            for (byte, voxel) in voxels.iter_mut().zip(cube(BRICK_SIDE + 1)) {
                *byte = (smoke.voxel_of(entry, voxel) * (255.0 / entry.peak) + 0.5) as u8;
            }
            let around = cube(3).filter_map(|step| tree.get(index + step - 1));
            around.map(|entry| entry.peak).fold(0.0, f32::max)
        });
        Self { majorants: majorants.collect(), voxels }
    }
}

/// Eight photons.
#[derive(Clone, Copy, Default)]
struct Bundle {
    /// In the smoke's local coordinates.
    position: Stored,
    /// In the world.
    direction: Stored,
    power: [Vec4; LANES],
    /// Metres to the next surface.
    room: [f32; LANES],
    bounces: [f32; LANES],
    random: [u32; LANES],
    /// A bit for each lane that holds a photon.
    is_alive: u64,
    /// It has scattered in smoke, so the light cache does not have its light yet.
    has_scattered: u64,
    /// Its last flight ended at a particle.
    has_collided: u64,
    lookup: Lookup,
    /// One of the eight voxels around, and then its byte.
    voxel: [u32; LANES],
    byte: [i32; LANES],
    /// During its last flight, and for the next.
    majorant: [f32; LANES],
    next_majorant: [f32; LANES],
    deposit: Deposit,
}

/// What eight photons leave where they are.
#[derive(Clone, Copy, Default)]
struct Deposit {
    lookup: Lookup,
    cell: [i32; LANES],
    bin: [i32; LANES],
    gain: [f32; LANES],
    weight: [f32; LANES],
}

/// Adds to each bin: Σ power × phase toward the camera × track length × the cell's weight.
#[simd]
pub(super) fn walk<S: Simd>(
    simd: S,
    scene: PhotonScene,
    launches: &[PhotonStart],
    bins: &mut [Node],
) {
    let mut waiting =
        launches.iter().flat_map(|launch| (0..PHOTONS_PER_LINE).map(move |copy| (launch, copy)));
    let mut bundles = [Bundle::default(); BUNDLES];
    let mut busy = BUNDLES;
    while busy > 0 {
        for bundle in &mut bundles[..busy] {
            while let lane @ 0..LANES = bundle.is_alive.trailing_ones() as usize {
                let Some((launch, copy)) = waiting.next() else { break };
                bundle.start(lane, scene, launch, launch.seed.with(copy));
            }
        }
        for number in (0..busy).rev() {
            if bundles[number].is_alive == 0 {
                busy -= 1;
                bundles.swap(number, busy);
            }
        }
        for bundle in &mut bundles[..busy] {
            bundle.aim(simd, scene);
            bundle.aim_deposit(simd, scene);
        }
        for bundle in &mut bundles[..busy] {
            bundle.find_bricks(scene);
        }
        for bundle in &mut bundles[..busy] {
            bundle.place_deposit(simd, scene.bin_bits);
        }
        for bundle in &mut bundles[..busy] {
            bundle.load(scene);
        }
        for bundle in &mut bundles[..busy] {
            bundle.deposit(simd, bins);
        }
        for bundle in &mut bundles[..busy] {
            bundle.scatter(simd, scene);
        }
        for bundle in &mut bundles[..busy] {
            bundle.fly(simd, scene, bins);
        }
    }
}

impl Bundle {
    #[inline(always)]
    fn start(&mut self, lane: usize, scene: PhotonScene, launch: &PhotonStart, seed: Seed) {
        if let Some(entry) = self.enter(lane, scene, &launch.ray, launch.room) {
            self.power[lane] = launch.power.extend(0.0);
            (self.room[lane], self.bounces[lane]) = (launch.room - entry, launch.bounces as f32);
            self.random[lane] = seed.0;
            self.has_scattered &= !(1 << lane);
        }
    }

    /// Puts a photon where a ray enters the smoke's table, and returns how far along that is.
    #[inline]
    fn enter(&mut self, lane: usize, scene: PhotonScene, ray: &Ray, room: f32) -> Option<f32> {
        let crossing = scene.smoke.cross(ray, room);
        self.position.set(lane, crossing.entry()?);
        self.direction.set(lane, ray.direction);
        self.is_alive |= 1 << lane;
        self.has_collided &= !(1 << lane);
        Some(crossing.start)
    }

    fn ray(&self, lane: usize, scene: PhotonScene) -> Ray {
        let origin = scene.smoke.local_to_world.transform_point3a(self.position.get(lane));
        Ray { origin, direction: self.direction.get(lane) }
    }

    /// Picks one of the eight voxels around, with its trilinear weight as the odds. On average that
    /// is the interpolated extinction, which is all that delta tracking needs.
    #[inline(always)]
    fn aim<S: Simd>(&mut self, simd: S, scene: PhotonScene) {
        let [x, y, z] = scene.smoke.tree.aim(&mut self.lookup, self.position.load(simd));
        // One number's 24 bits serve the three axes.
        let u = uniform_lanes(simd, &mut self.random);
        let u = Vectors { x: u, y: (u * 256.0).fract(), z: (u * 65536.0).fract() + 1.0 / 512.0 };
        let rounded = self.lookup.fraction.load(simd) + u;
        let steps: [Ints<S>; 3] = [rounded.x.to_int(), rounded.y.to_int(), rounded.z.to_int()];
        self.voxel =
            *((z + steps[2].min(1)) * 81 + (y + steps[1].min(1)) * 9 + x + steps[0].min(1))
                .cast_unsigned();
    }

    #[inline(always)]
    fn find_bricks(&mut self, PhotonScene { smoke, bytes, lattice, .. }: PhotonScene) {
        for lane in 0..LANES {
            let entry = smoke.tree.entry(&self.lookup, lane);
            (self.lookup.slot[lane], self.lookup.peak[lane]) = (entry.slot as i32, entry.peak);
            // An empty cell's slot is no brick's. Its peak is not above zero, so nothing comes of it.
            let slot = (entry.slot as usize).min(bytes.majorants.len() - 1);
            self.voxel[lane] += (slot * BRICK_NODES) as u32;
            self.next_majorant[lane] = bytes.majorants[slot];
            let entry = lattice.tree.entry(&self.deposit.lookup, lane);
            let lookup = &mut self.deposit.lookup;
            (lookup.slot[lane], lookup.peak[lane]) = (entry.slot as i32, entry.peak);
        }
    }

    /// A particle, real or not, stands for one mean free path of the track.
    #[inline(always)]
    fn aim_deposit<S: Simd>(&mut self, simd: S, scene: PhotonScene) {
        let PhotonScene { world, smoke, lattice, bin_bits, .. } = scene;
        let position = self.position.load(simd);
        let shift =
            (smoke.tree.corner * lattice.spacing.divisions - lattice.tree.corner) * BRICK_SIDE;
        let divisions = Floats::splat(simd, lattice.spacing.divisions as f32);
        let local = Vectors::splat(simd, shift.as_vec3a()).along(position, divisions);
        let [x, y, z] = lattice.tree.aim(&mut self.deposit.lookup, local);
        let bits = 3 - bin_bits;
        self.deposit.cell = *((z << 3 | y) << 3 | x);
        self.deposit.bin = *(((z >> bin_bits) << bits | y >> bin_bits) << bits | x >> bin_bits);

        let camera = smoke.world_to_local.transform_point3a(world.camera.position);
        let toward =
            (Vectors::splat(simd, camera) - position).turned(&smoke.local_to_world.matrix3);
        let cos = toward.dot(self.direction.load(simd))
            / toward.dot(toward).max(f32::MIN_POSITIVE).sqrt();
        // In cells, so that the sums do not depend on the size of the scene.
        let gain = phase(world.medium.phase, cos)
            / (Floats::simd_from(simd, self.majorant) * lattice.cell);
        let counts =
            Mask::from_bitmask(simd, self.is_alive & self.has_collided & self.has_scattered);
        self.deposit.gain =
            *(counts & local.is_inside(lattice.tree.high)).select(gain, Floats::splat(simd, 0.0));
    }

    /// Makes the cells and bins count from the first brick's. Idle lanes add nothing to the very
    /// first, which is quicker than asking.
    #[inline(always)]
    fn place_deposit<S: Simd>(&mut self, simd: S, bin_bits: u32) {
        let Deposit { lookup, cell, bin, gain, .. } = &mut self.deposit;
        let (places, zero) = (lookup.places(simd), Ints::splat(simd, 0));
        let counts = places.occupied() & Floats::simd_from(simd, *gain).simd_gt(0.0);
        *cell = *counts.select(places.slot << 9 | Ints::simd_from(simd, *cell), zero);
        *bin =
            *counts.select(places.slot << (9 - 3 * bin_bits) | Ints::simd_from(simd, *bin), zero);
        *gain = *counts.select(Floats::simd_from(simd, *gain), Floats::splat(simd, 0.0));
    }

    /// The loads that miss the caches. With nothing else in their loop, many are under way at once.
    #[inline(always)]
    fn load(&mut self, PhotonScene { bytes, lattice, .. }: PhotonScene) {
        for lane in 0..LANES {
            self.byte[lane] = bytes.voxels[self.voxel[lane] as usize].into();
            self.deposit.weight[lane] = lattice.weight[self.deposit.cell[lane] as u32 as usize];
        }
    }

    #[inline(always)]
    fn deposit<S: Simd>(&self, simd: S, bins: &mut [Node]) {
        let Deposit { bin, gain, weight, .. } = &self.deposit;
        for lane in 0..LANES {
            let sum = &mut bins[bin[lane] as u32 as usize];
            *sum = *f32x4::simd_from(simd, self.power[lane].to_array())
                .mul_add(gain[lane] * weight[lane], *sum);
        }
    }

    #[inline(always)]
    fn scatter<S: Simd>(&mut self, simd: S, scene: PhotonScene) {
        let (world, medium) = (scene.world, scene.world.medium);
        let u = uniform_lanes(simd, &mut self.random) * Floats::simd_from(simd, self.majorant);
        let extinction = (Floats::simd_from(simd, self.lookup.peak)
            * (1.0 / 255.0)
            * Ints::simd_from(simd, self.byte).to_float::<Floats<S>>())
        .min(self.majorant);
        let is_real =
            Mask::from_bitmask(simd, self.is_alive & self.has_collided) & u.simd_lt(extinction);

        // Russian roulette with the albedo's own odds, so that a photon's power never grows.
        let mut survival = Floats::splat(simd, medium.albedo.max_element());
        if medium.tint.is_some() || medium.albedo != Vec3A::splat(medium.albedo.x) {
            for lane in chosen(is_real) {
                let tinted =
                    medium.tint.as_ref().map(|_| medium.albedo_at(self.ray(lane, scene).origin));
                let albedo = tinted.unwrap_or(medium.albedo);
                survival[lane] = albedo.max_element();
                self.power[lane] *= albedo.extend(0.0) / survival[lane].max(f32::MIN_POSITIVE);
            }
        }
        let bounces = Floats::simd_from(simd, self.bounces);
        let goes_on = is_real
            & u.simd_lt(extinction * survival)
            & (bounces + 1.0).simd_lt(bounce_limit(world));
        self.is_alive &= !(is_real & !goes_on).to_bitmask();
        self.has_scattered |= goes_on.to_bitmask();
        self.bounces = *goes_on.select(bounces + 1.0, bounces);
        let direction = self.direction.load(simd);
        let cos = cos_turn(medium.phase, uniform_lanes(simd, &mut self.random));
        let turned = turn(direction, cos, uniform_lanes(simd, &mut self.random));
        self.direction = turned.or(goes_on, direction).store();
        if !world.surfaces.is_empty() {
            for lane in chosen(goes_on) {
                self.room[lane] = reach(world.surfaces.hit(&self.ray(lane, scene), f32::INFINITY));
            }
        }
    }

    /// To the next particle or a surface, but no further than a brick's width or the empty space.
    #[inline(always)]
    fn fly<S: Simd>(&mut self, simd: S, scene: PhotonScene, bins: &mut [Node]) {
        let (tree, cell) = (&scene.smoke.tree, scene.lattice.cell);
        let position = self.position.load(simd);
        let places = self.lookup.places(simd);
        let direction = self.direction.load(simd).turned(&scene.smoke.world_to_local.matrix3);
        let room = Floats::simd_from(simd, self.room);
        let brick = Floats::splat(simd, BRICK_SIDE as f32)
            / direction.x.abs().max(direction.y.abs()).max(direction.z.abs());
        let limit =
            places.occupied().select(brick, tree.exits(&places, direction.inverse())).min(room);
        let majorant = Floats::simd_from(simd, self.next_majorant)
            .max(FEWEST_PARTICLES / cell)
            .min(MOST_PARTICLES / cell);
        let u = Floats::splat(simd, 1.0) - uniform_lanes(simd, &mut self.random);
        let flight = -lanes::logarithm(u) / majorant;
        let collides = places.occupied() & flight.simd_lt(limit);
        let length = collides.select(flight, limit);

        let is_alive = Mask::from_bitmask(simd, self.is_alive);
        let moved = position.along(direction, length);
        let leaves = is_alive & !(moved.is_inside(tree.high) & length.simd_lt(room));
        let stays = is_alive & !leaves;
        self.position = moved.or(stays, position).store();
        (self.room, self.majorant) = (*(room - length), *majorant);
        (self.has_collided, self.is_alive) = (collides.to_bitmask(), stays.to_bitmask());
        if !scene.world.surfaces.is_empty() {
            // Light that meets a surface before any smoke is emitted from that surface instead.
            for lane in chosen(leaves & Mask::from_bitmask(simd, self.has_scattered)) {
                self.rebound(lane, scene, bins);
            }
        }
    }

    /// Follows a photon over surfaces, until it is lost or comes back to the smoke.
    fn rebound(&mut self, lane: usize, scene: PhotonScene, bins: &mut [Node]) {
        let mut random = Random::new(Seed(self.random[lane]), 0);
        let mut next = scene.world.surfaces.hit(&self.ray(lane, scene), f32::INFINITY);
        while let Some(hit) = next {
            if let Some(cell) = scene.ground.and_then(|ground| ground.cell(&hit)) {
                let sum = &mut bins[(scene.lattice.weight.len() >> (3 * scene.bin_bits)) + cell];
                *sum = (Vec4::from(*sum) + self.power[lane]).into();
            }
            let survival = hit.albedo.max_element();
            self.bounces[lane] += 1.0;
            if random.uniform() >= survival || self.bounces[lane] >= bounce_limit(scene.world) {
                return;
            }
            self.power[lane] *= hit.albedo.extend(0.0) / survival;
            let direction = hit.vertex().lobe.sample(Vec2::new(random.uniform(), random.uniform()));
            let ray = Ray { origin: hit.point, direction };
            next = scene.world.surfaces.hit(&ray, f32::INFINITY);
            if let Some(entry) = self.enter(lane, scene, &ray, reach(next)) {
                self.room[lane] = reach(next) - entry;
                return;
            }
        }
    }
}

/// A photon with this many bounces has none left for turning to the camera.
#[inline(always)]
fn bounce_limit(world: &World) -> f32 {
    world.settings.max_bounces.min(MOST_BOUNCES) as f32
}

//! Walks photons through the smoke, and sums what they send toward the camera along the way.
//!
//! It is the path tracer's walk run backward, so `path` is the plain twin. A hundred photons or so
//! take each part of a step together, so that their reads of memory overlap.

use fearless_simd::f32x4;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use glam::{IVec3, Vec2, Vec3A, Vec4};

use super::emission::PhotonStart;
use super::ground::GroundGrid;
use super::lattice::Lattice;
use super::scatter::{cos_turn, phase, turn};
use crate::grid::sparse::{BRICK_SIDE, cube};
use crate::render::camera::Ray;
use crate::render::lanes::{self, Floats, Ints, LANES, Mask, Stored, Vectors, chosen};
use crate::render::phase::Vertex;
use crate::render::random::{Random, Seed, uniform_lanes};
use crate::render::surface::reach;
use crate::render::tracking::{Flights, Tracking};
use crate::render::volume::{BRICK_NODES, Density, Lookup, Node, node_offsets};
use crate::render::world::World;
use crate::tasks;

/// Bundles that step together.
const BUNDLES: usize = 8;
/// A brick is 2 to this power cells wide.
const BRICK_BITS: u32 = BRICK_SIDE.ilog2();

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
}

impl ByteDensity {
    pub fn new(smoke: &Density) -> Self {
        let tree = &smoke.tree;
        let mut voxels = vec![0; tree.bricks.len() * BRICK_NODES];
        let bricks = voxels.chunks_mut(BRICK_NODES).zip(&tree.bricks);
        tasks::each(bricks, |(voxels, &index): (_, &IVec3)| {
            let entry = tree.find(index - tree.corner);
            for (byte, voxel) in voxels.iter_mut().zip(cube(BRICK_SIDE + 1)) {
                *byte = (smoke.voxel_of(entry, voxel) * (255.0 / entry.peak) + 0.5) as u8;
            }
        });
        Self { voxels }
    }
}

/// Sixteen photons.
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
    /// It is at its first collision, whose light the cache already has.
    is_new: u64,
    /// Its last flight ended at a particle.
    has_collided: u64,
    lookup: Lookup,
    /// One of the eight voxels around, and then its byte.
    voxel: [u32; LANES],
    byte: [i32; LANES],
    /// During its last flight.
    majorant: [f32; LANES],
    deposit: Deposit,
}

/// What sixteen photons leave where they are.
#[derive(Clone, Copy, Default)]
struct Deposit {
    lookup: Lookup,
    cell: [i32; LANES],
    bin: [i32; LANES],
    gain: [f32; LANES],
    /// A bit for each lane that leaves anything.
    lanes: u64,
}

/// Adds to each bin: Σ power × phase toward the camera × track length × the cell's weight.
#[simd]
pub(super) fn walk<S: Simd>(
    simd: S,
    scene: PhotonScene,
    launches: &[PhotonStart],
    bins: &mut [Node],
) {
    let mut waiting = first_collisions(scene, launches).into_iter();
    let mut bundles = [Bundle::default(); BUNDLES];
    let mut busy = BUNDLES;
    while busy > 0 {
        for bundle in &mut bundles[..busy] {
            while let lane @ 0..LANES = bundle.is_alive.trailing_ones() as usize {
                let Some((launch, distance, seed)) = waiting.next() else { break };
                bundle.start(lane, scene, launch, distance, seed);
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
            bundle.load(scene);
        }
        for bundle in &mut bundles[..busy] {
            bundle.deposit(simd, scene, bins);
        }
        for bundle in &mut bundles[..busy] {
            bundle.scatter(simd, scene);
        }
        for bundle in &mut bundles[..busy] {
            bundle.fly(simd, scene, bins);
        }
    }
}

/// Each line is tracked once for all of its photons, which collide at stratified depths.
fn first_collisions<'a>(
    scene: PhotonScene,
    launches: &'a [PhotonStart],
) -> Vec<(&'a PhotonStart, f32, Seed)> {
    let (count, mut flights) = (scene.world.quality.photons.per_line, Flights::default());
    for launch in launches {
        let mut random = Random::new(launch.seed, 0);
        flights.push(&launch.ray, launch.room, random.uniform(), random.seed());
    }
    let distances = flights.track(scene.smoke, Tracking::Collisions(count));
    let mut found = Vec::with_capacity(distances.len());
    for (launch, distances) in launches.iter().zip(distances.chunks(count as usize)) {
        let collisions = (0..).zip(distances).take_while(|it| *it.1 < f32::INFINITY);
        found
            .extend(collisions.map(|(copy, &distance)| (launch, distance, launch.seed.with(copy))));
    }
    found
}

impl Bundle {
    #[inline(always)]
    fn start(
        &mut self,
        lane: usize,
        scene: PhotonScene,
        launch: &PhotonStart,
        distance: f32,
        seed: Seed,
    ) {
        self.position
            .set(lane, scene.smoke.world_to_local.transform_point3a(launch.ray.at(distance)));
        self.direction.set(lane, launch.ray.direction);
        (self.power[lane], self.random[lane]) = (launch.power.extend(0.0), seed.0);
        (self.room[lane], self.bounces[lane]) = (f32::INFINITY, launch.bounces as f32);
        self.is_alive |= 1 << lane;
        self.is_new |= 1 << lane;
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
        // One number's 24 bits serve the three axes, eight each. The last has no finer bits to
        // spread it over its step, so it is moved to the step's middle.
        let u = uniform_lanes(simd, &mut self.random);
        let u = Vectors { x: u, y: (u * 256.0).fract(), z: (u * 65536.0).fract() + 0.5 / 256.0 };
        let rounded = self.lookup.fraction.load(simd) + u;
        let steps: [Ints<S>; 3] = [rounded.x.to_int(), rounded.y.to_int(), rounded.z.to_int()];
        let voxel = [x + steps[0].min(1), y + steps[1].min(1), z + steps[2].min(1)];
        self.voxel = *node_offsets(voxel).cast_unsigned();
    }

    #[inline(always)]
    fn find_bricks(&mut self, scene: PhotonScene) {
        let tree = &scene.smoke.tree;
        for lane in 0..LANES {
            let entry = tree.entry(&self.lookup, lane);
            (self.lookup.slot[lane], self.lookup.peak[lane]) = (entry.slot as i32, entry.peak);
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
        let bits = BRICK_BITS - bin_bits;
        self.deposit.cell = *((z << BRICK_BITS | y) << BRICK_BITS | x);
        self.deposit.bin = *(((z >> bin_bits) << bits | y >> bin_bits) << bits | x >> bin_bits);

        let (eye, weight) = world.camera.eye();
        let origin = smoke.local_to_world.translation;
        let toward = Vectors::splat(simd, eye - weight * origin)
            - position.turned(&(smoke.local_to_world.matrix3 * weight));
        let cos = toward.dot(self.direction.load(simd))
            / toward.dot(toward).max(f32::MIN_POSITIVE).sqrt();
        // In cells, so that the sums do not depend on the size of the scene.
        let gain = phase(world.medium.phase, cos)
            / (Floats::simd_from(simd, self.majorant) * lattice.cell);
        self.deposit.gain = *gain;
        self.deposit.lanes = self.is_alive
            & self.has_collided
            & !self.is_new
            & local.is_inside(lattice.tree.high).to_bitmask();
    }

    /// These loads miss the caches. With nothing else in their loop, many are under way at once.
    #[inline(always)]
    fn load(&mut self, PhotonScene { bytes, .. }: PhotonScene) {
        for lane in 0..LANES {
            // An empty cell's slot is no brick's. Its peak is not above zero, so nothing comes of it.
            let offset =
                self.lookup.slot[lane] as u32 as usize * BRICK_NODES + self.voxel[lane] as usize;
            self.byte[lane] = bytes.voxels[offset.min(bytes.voxels.len() - 1)].into();
        }
    }

    #[inline(always)]
    fn deposit<S: Simd>(&self, simd: S, scene: PhotonScene, bins: &mut [Node]) {
        let (Deposit { lookup, cell, bin, gain, lanes }, lattice) = (&self.deposit, scene.lattice);
        for lane in lanes::bits(*lanes as u32).map(|lane| lane % LANES) {
            let entry = lattice.tree.entry(lookup, lane);
            let slot = (entry.slot as usize).min(lattice.tree.bricks.len() - 1);
            let cell = slot << (3 * BRICK_BITS) | cell[lane] as usize;
            // The lattice's bricks have a peak of 1, so this is zero only where it has none.
            let weight = lattice.weight[cell].get() * entry.peak.max(0.0);
            let sum = &mut bins[slot << (3 * (BRICK_BITS - scene.bin_bits)) | bin[lane] as usize];
            *sum = *f32x4::simd_from(simd, self.power[lane].to_array())
                .mul_add(gain[lane] * weight, *sum);
        }
    }

    #[inline(always)]
    fn scatter<S: Simd>(&mut self, simd: S, scene: PhotonScene) {
        let (world, medium) = (scene.world, scene.world.medium);
        let extinction = Floats::simd_from(simd, self.lookup.peak)
            * (1.0 / 255.0)
            * Ints::simd_from(simd, self.byte).to_float::<Floats<S>>();
        let (is_new, one) = (Mask::from_bitmask(simd, self.is_new), Floats::splat(simd, 1.0));
        let real_share =
            is_new.select(one, (extinction / Floats::simd_from(simd, self.majorant)).min(one));
        let u = uniform_lanes(simd, &mut self.random);
        let is_real = is_new
            | Mask::from_bitmask(simd, self.is_alive & self.has_collided) & u.simd_lt(real_share);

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
            & u.simd_lt(real_share * survival)
            & (bounces + 1.0).simd_lt(bounce_limit(world));
        self.is_alive &= !(is_real & !goes_on).to_bitmask();
        self.is_new = 0;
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

    /// To the next particle or a surface, but no further than the side of its brick or of the empty space.
    #[inline(always)]
    fn fly<S: Simd>(&mut self, simd: S, scene: PhotonScene, bins: &mut [Node]) {
        let (tree, cell) = (&scene.smoke.tree, scene.lattice.cell);
        let position = self.position.load(simd);
        let places = self.lookup.places(simd);
        let direction = self.direction.load(simd).turned(&scene.smoke.world_to_local.matrix3);
        let room = Floats::simd_from(simd, self.room);
        let limit = tree.exits(&places, direction.inverse()).min(room);
        let [fewest, most] = scene.world.quality.photons.collisions;
        let majorant = places.peak.max(fewest / cell).min(most / cell);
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
            for lane in chosen(leaves) {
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
            let Vertex { lobe, albedo, .. } = scene.world.surfaces.vertex(&hit);
            let survival = albedo.max_element();
            self.bounces[lane] += 1.0;
            if random.uniform() >= survival || self.bounces[lane] >= bounce_limit(scene.world) {
                return;
            }
            self.power[lane] *= albedo.extend(0.0) / survival;
            let direction = lobe.sample(Vec2::new(random.uniform(), random.uniform()));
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
    world.settings.max_bounces.min(world.quality.photons.most_bounces) as f32
}

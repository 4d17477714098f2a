//! Walks photons through the smoke, and sums what they send toward the camera along the way.
//!
//! It is the path tracer's walk run backward, so `path` is the plain twin. A few hundred photons
//! take each part of a step together, so that their reads of memory overlap.

use std::f32::consts::PI;

use fearless_simd::f32x4;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use glam::{Vec2, Vec3A};

use super::emission::Launch;
use super::lattice::Lattice;
use crate::grid::sparse::BRICK_SIDE;
use crate::render::camera::Ray;
use crate::render::lanes::{self, Floats, Ints, LANES, Mask, Stored, Vectors, chosen};
use crate::render::phase::HenyeyGreenstein;
use crate::render::random::{Random, Seed};
use crate::render::surface::reach;
use crate::render::volume::{Density, Node};
use crate::render::world::World;

const BUNDLES: usize = 16;
/// Photons that set out along each line. Finding a line costs as much as walking it.
pub(super) const PHOTONS_PER_LINE: u32 = 2;
/// Particles to a cell, real or not, at the least. Each is a sample, so faint smoke gets its share.
const FEWEST_PARTICLES: f32 = 0.25;
/// And at the most. Deeper smoke than this gives back the same light, from a thinner skin.
const MOST_PARTICLES: f32 = 4.0;
/// A photon is dropped after this many bounces. Of the light that enters endless white smoke, 2%
/// takes more.
const MOST_BOUNCES: u32 = 1 << 13;

/// What photons walk through.
#[derive(Clone, Copy)]
pub(super) struct Course<'a> {
    pub world: &'a World<'a>,
    /// The level that the lattice nests in.
    pub smoke: &'a Density,
    pub lattice: &'a Lattice,
    /// A bin is 2 to this power cells wide.
    pub bin_bits: u32,
}

/// Eight photons.
#[derive(Clone, Copy, Default)]
struct Bundle {
    /// In the smoke's local coordinates.
    position: Stored,
    /// In the world.
    direction: Stored,
    power: Stored,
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
    /// Where it is now.
    peak: [f32; LANES],
    slot: [i32; LANES],
    extinction: [f32; LANES],
    /// During its last flight.
    majorant: [f32; LANES],
}

/// Adds to each bin: Σ power × phase toward the camera × track length × the cell's weight.
#[simd]
pub(super) fn walk<S: Simd>(simd: S, course: Course, launches: &[Launch], bins: &mut [Node]) {
    let mut waiting =
        launches.iter().flat_map(|launch| (0..PHOTONS_PER_LINE).map(move |copy| (launch, copy)));
    let mut bundles = [Bundle::default(); BUNDLES];
    let mut busy = BUNDLES;
    while busy > 0 {
        for bundle in &mut bundles[..busy] {
            while let lane @ 0..LANES = bundle.is_alive.trailing_ones() as usize {
                let Some((launch, copy)) = waiting.next() else { break };
                bundle.start(lane, course, launch, launch.seed.with(copy));
            }
        }
        for number in (0..busy).rev() {
            if bundles[number].is_alive == 0 {
                busy -= 1;
                bundles.swap(number, busy);
            }
        }
        for bundle in &mut bundles[..busy] {
            bundle.read_smoke(simd, course);
        }
        for bundle in &mut bundles[..busy] {
            bundle.deposit(simd, course, bins);
        }
        for bundle in &mut bundles[..busy] {
            bundle.scatter(simd, course);
        }
        for bundle in &mut bundles[..busy] {
            bundle.fly(simd, course);
        }
    }
}

impl Bundle {
    #[inline(always)]
    fn start(&mut self, lane: usize, course: Course, launch: &Launch, seed: Seed) {
        if let Some(entry) = self.enter(lane, course, &launch.ray, launch.room) {
            self.power.set(lane, launch.power);
            (self.room[lane], self.bounces[lane]) = (launch.room - entry, launch.bounces as f32);
            self.random[lane] = seed.0;
            self.has_scattered &= !(1 << lane);
        }
    }

    /// Puts a photon where a ray enters the smoke's table, and returns how far along that is.
    #[inline]
    fn enter(&mut self, lane: usize, course: Course, ray: &Ray, room: f32) -> Option<f32> {
        let crossing = course.smoke.cross(ray, room);
        self.position.set(lane, crossing.entry()?);
        self.direction.set(lane, ray.direction);
        self.is_alive |= 1 << lane;
        self.has_collided &= !(1 << lane);
        Some(crossing.start)
    }

    fn ray(&self, lane: usize, course: Course) -> Ray {
        let origin = course.smoke.local_to_world.transform_point3a(self.position.get(lane));
        Ray { origin, direction: self.direction.get(lane) }
    }

    #[inline(always)]
    fn read_smoke<S: Simd>(&mut self, simd: S, course: Course) {
        let places = course.smoke.tree.locate(self.position.load(simd));
        (self.slot, self.peak) = (*places.slot, *places.peak);
        self.extinction = *course.smoke.read_lanes(&places);
    }

    /// A particle, real or not, stands for one mean free path of the track.
    #[inline(always)]
    fn deposit<S: Simd>(&self, simd: S, course: Course, bins: &mut [Node]) {
        let Course { world, smoke, lattice, bin_bits } = course;
        let position = self.position.load(simd);
        let shift =
            (smoke.tree.corner * lattice.spacing.divisions - lattice.tree.corner) * BRICK_SIDE;
        let divisions = Floats::splat(simd, lattice.spacing.divisions as f32);
        let local = Vectors::splat(simd, shift.as_vec3a()).along(position, divisions);
        let places = lattice.tree.locate(local);
        let counts =
            Mask::from_bitmask(simd, self.is_alive & self.has_collided & self.has_scattered)
                & places.occupied()
                & is_inside(local, lattice.tree.high);

        let camera = smoke.world_to_local.transform_point3a(world.camera.position);
        let toward =
            (Vectors::splat(simd, camera) - position).turned(&smoke.local_to_world.matrix3);
        let cos = toward.dot(self.direction.load(simd))
            / toward.dot(toward).max(f32::MIN_POSITIVE).sqrt();
        // In cells, so that the sums do not depend on the size of the scene.
        let gain = phase(world.medium.phase, cos)
            / (Floats::simd_from(simd, self.majorant) * lattice.cell);

        let [x, y, z] = [places.cell[0] & 7, places.cell[1] & 7, places.cell[2] & 7];
        let cell = ((places.slot << 3 | z) << 3 | y) << 3 | x;
        let bits = 3 - bin_bits;
        let bin =
            ((places.slot << bits | z >> bin_bits) << bits | y >> bin_bits) << bits | x >> bin_bits;
        // Idle lanes add nothing to the first bin, which is quicker than asking.
        let zero = Ints::splat(simd, 0);
        let (cell, bin) = (counts.select(cell, zero), counts.select(bin, zero));
        let gain = counts.select(gain, Floats::splat(simd, 0.0));
        for lane in 0..LANES {
            let power = f32x4::simd_from(simd, self.power.get(lane).extend(0.0).to_array());
            let sum = &mut bins[bin[lane] as u32 as usize];
            let gain = gain[lane] * lattice.weight[cell[lane] as u32 as usize];
            *sum = *power.mul_add(gain, *sum);
        }
    }

    #[inline(always)]
    fn scatter<S: Simd>(&mut self, simd: S, course: Course) {
        let (world, medium) = (course.world, course.world.medium);
        let u = lanes::uniform(simd, &mut self.random) * Floats::simd_from(simd, self.majorant);
        let extinction = Floats::simd_from(simd, self.extinction).min(self.majorant);
        let is_real =
            Mask::from_bitmask(simd, self.is_alive & self.has_collided) & u.simd_lt(extinction);

        // Russian roulette with the albedo's own odds, so that a photon's power never grows.
        let mut albedo = Vectors::splat(simd, medium.albedo);
        if medium.tint.is_some() {
            let mut albedos = Stored::default();
            for lane in chosen(is_real) {
                albedos.set(lane, medium.albedo_at(self.ray(lane, course).origin));
            }
            albedo = albedos.load(simd);
        }
        let survival = albedo.x.max(albedo.y).max(albedo.z);
        let bounces = Floats::simd_from(simd, self.bounces);
        let goes_on = is_real
            & u.simd_lt(extinction * survival)
            & (bounces + 1.0).simd_lt(bounce_limit(world));
        self.is_alive &= !(is_real & !goes_on).to_bitmask();
        self.has_scattered |= goes_on.to_bitmask();
        self.bounces = *goes_on.select(bounces + 1.0, bounces);
        let power = self.power.load(simd);
        self.power = (power * albedo * survival.recip()).or(goes_on, power).store();

        let direction = self.direction.load(simd);
        let cos = cos_turn(medium.phase, lanes::uniform(simd, &mut self.random));
        let turned = turn(direction, cos, lanes::uniform(simd, &mut self.random));
        self.direction = turned.or(goes_on, direction).store();
        if !world.surfaces.is_empty() {
            for lane in chosen(goes_on) {
                self.room[lane] = reach(world.surfaces.hit(&self.ray(lane, course), f32::INFINITY));
            }
        }
    }

    /// To the next particle, the side of the brick or a surface, whichever is nearest.
    #[inline(always)]
    fn fly<S: Simd>(&mut self, simd: S, course: Course) {
        let (tree, cell) = (&course.smoke.tree, course.lattice.cell);
        let position = self.position.load(simd);
        let places = tree.place(position, self.slot.simd_into(simd), self.peak.simd_into(simd));
        let direction = self.direction.load(simd).turned(&course.smoke.world_to_local.matrix3);
        let room = Floats::simd_from(simd, self.room);
        let limit = tree.exits(&places, direction.inverse()).min(room);
        let majorant = places.peak.max(FEWEST_PARTICLES / cell).min(MOST_PARTICLES / cell);
        let u = Floats::splat(simd, 1.0) - lanes::uniform(simd, &mut self.random);
        let flight = -lanes::logarithm(u) / majorant;
        let collides = places.occupied() & flight.simd_lt(limit);
        let length = collides.select(flight, limit);

        let is_alive = Mask::from_bitmask(simd, self.is_alive);
        let moved = position.along(direction, length);
        let leaves = is_alive & !(is_inside(moved, tree.high) & length.simd_lt(room));
        let stays = is_alive & !leaves;
        self.position = moved.or(stays, position).store();
        (self.room, self.majorant) = (*(room - length), *majorant);
        (self.has_collided, self.is_alive) = (collides.to_bitmask(), stays.to_bitmask());
        if !course.world.surfaces.is_empty() {
            // Light that meets a surface before any smoke is emitted from that surface instead.
            for lane in chosen(leaves & Mask::from_bitmask(simd, self.has_scattered)) {
                self.rebound(lane, course);
            }
        }
    }

    /// Follows a photon over surfaces, until it is lost or comes back to the smoke.
    fn rebound(&mut self, lane: usize, course: Course) {
        let mut random = Random::new(Seed(self.random[lane]), 0);
        let mut next = course.world.surfaces.hit(&self.ray(lane, course), f32::INFINITY);
        while let Some(hit) = next {
            let survival = hit.albedo.max_element();
            self.bounces[lane] += 1.0;
            if random.uniform() >= survival || self.bounces[lane] >= bounce_limit(course.world) {
                return;
            }
            self.power.set(lane, self.power.get(lane) * hit.albedo / survival);
            let direction = hit.vertex().lobe.sample(Vec2::new(random.uniform(), random.uniform()));
            let ray = Ray { origin: hit.point, direction };
            next = course.world.surfaces.hit(&ray, f32::INFINITY);
            if let Some(entry) = self.enter(lane, course, &ray, reach(next)) {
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

#[inline(always)]
fn is_inside<S: Simd>(local: Vectors<S>, high: Vec3A) -> Mask<S> {
    let inside = local.clamped(high);
    inside.x.simd_eq(local.x) & inside.y.simd_eq(local.y) & inside.z.simd_eq(local.z)
}

/// [`HenyeyGreenstein::pdf`], lane by lane.
#[inline(always)]
fn phase<S: Simd>(phase: HenyeyGreenstein, cos_turn: Floats<S>) -> Floats<S> {
    let g = phase.g;
    let base = cos_turn.mul_add(-2.0 * g, 1.0 + g * g).max(phase.least_base());
    Floats::splat(base.token(), (1.0 - g * g) / (4.0 * PI)) / (base * base.sqrt())
}

/// [`HenyeyGreenstein::cos_turn`], lane by lane.
#[inline(always)]
fn cos_turn<S: Simd>(HenyeyGreenstein { g }: HenyeyGreenstein, u: Floats<S>) -> Floats<S> {
    let even = u.mul_sub(2.0, 1.0);
    let bent = (even + g) / even.mul_add(g, 1.0);
    bent.mul_sub(bent, 1.0).mul_add(-0.5 * g, bent).max(-1.0).min(1.0)
}

/// [`crate::render::phase::turn`], lane by lane, with the axes of Duff et al. (2017).
#[inline(always)]
fn turn<S: Simd>(axis: Vectors<S>, cos: Floats<S>, around: Floats<S>) -> Vectors<S> {
    let Vectors { x, y, z } = axis;
    let sign = Floats::splat(x.token(), 1.0).copysign(z);
    let a = -(sign + z).recip();
    let b = x * y * a;
    let across = Vectors { x: (sign * x * x).mul_add(a, 1.0), y: sign * b, z: -sign * x };
    let up = Vectors { x: b, y: (y * y).mul_add(a, sign), z: -y };
    let (sin, side) = ((-cos).mul_add(cos, 1.0).sqrt(), lanes::on_circle(around));
    let turned = (axis * cos).along(across, side[0] * sin).along(up, side[1] * sin);
    turned * turned.dot(turned).mul_add(-0.5, 1.5)
}

//! Tracking of many rays at once. The parent module is the plain twin.
//!
//! A ray multiplies up its odds of passing each particle, and collides where that product falls
//! below a uniform number. So photons along one ray share its steps, and can be stratified.
//!
//! Rays differ a hundredfold in their number of steps, so a lane takes the next ray as soon as its
//! own ends. Each step goes to the next particle or to the side of a brick, whichever is nearer.

use fearless_simd::dispatch;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::DIM;
use crate::render::camera::Ray;
use crate::render::lanes::{self, Floats, LANES, Mask, Rays};
use crate::render::random::{Seed, uniform_lanes};
use crate::render::volume::{Course, Density, Probe};

/// Bundles that step together, so that their reads of memory overlap.
const BUNDLES: usize = 8;

/// Rays that wait to be tracked.
#[derive(Default)]
pub(in crate::render) struct Flights {
    rays: Rays,
    /// For each: a uniform number, which may be stratified, and a seed for its flights.
    numbers: Vec<f32>,
    seeds: Vec<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::render) enum Tracking {
    /// The distances at which so many photons along each ray first collide, in order. They are
    /// infinite for those that do not. Their number is a power of two, so that it divides 1 exactly.
    Collisions(u32),
    Transmittance,
}

impl Flights {
    #[inline]
    pub fn push(&mut self, ray: &Ray, limit: f32, u: f32, seed: Seed) {
        self.rays.push(ray, limit);
        self.numbers.push(u);
        self.seeds.push(seed.0);
    }

    /// The results for each ray, in order. The list is left empty.
    pub fn track(&mut self, density: &Density, tracking: Tracking) -> Vec<f32> {
        dispatch!(crate::simd::level(), simd => track(simd, self, density, tracking))
    }
}

/// Sixteen rays.
#[derive(Clone, Copy, Default)]
struct Bundle {
    probe: Probe,
    course: Course,
    reached: [f32; LANES],
    /// Of the last flight, if that ended at a particle, and otherwise zero.
    free_path: [f32; LANES],
    through: [f32; LANES],
    /// The ray's next photon collides, or the ray itself ends, once no more than this gets through.
    threshold: [f32; LANES],
    random: [u32; LANES],
    /// Where its next result goes.
    results: [usize; LANES],
    /// A bit for each lane that holds a ray.
    is_busy: u64,
}

#[simd]
pub(in crate::render) fn track<S: Simd>(
    simd: S,
    flights: &mut Flights,
    density: &Density,
    tracking: Tracking,
) -> Vec<f32> {
    let Flights { rays, numbers, seeds } = flights;
    let (count, unhindered, span) = match tracking {
        Tracking::Collisions(count) => (count as usize, f32::INFINITY, (count as f32).recip()),
        Tracking::Transmittance => (1, 1.0, DIM),
    };
    let highest = if count > 1 { 1.0 - span } else { 0.0 };
    let mut results = vec![unhindered; seeds.len() * count];
    let mut courses = Vec::with_capacity(rays.packets.len());
    for packet in &rays.packets {
        let range = [Floats::splat(simd, 0.0), packet.length.simd_into(simd)];
        courses.push(density.course(packet, range));
    }

    let mut waiting =
        (0..seeds.len()).filter(|ray| courses[ray / LANES].length[ray % LANES] > 0.0).fuse();
    let mut bundles = vec![Bundle::default(); BUNDLES.min(courses.len())];
    loop {
        for bundle in &mut bundles {
            for (lane, ray) in
                lanes::bits(!bundle.is_busy as u32 & ((1 << LANES) - 1)).zip(&mut waiting)
            {
                let lane = lane % LANES;
                bundle.course.copy_lane(lane, &courses[ray / LANES], ray % LANES);
                (bundle.through[lane], bundle.threshold[lane]) =
                    (1.0, (highest + span * numbers[ray]).min(1_f32.next_down()));
                (bundle.random[lane], bundle.results[lane]) = (seeds[ray], ray * count);
                bundle.is_busy |= 1 << lane;
            }
        }
        bundles.retain(|bundle| bundle.is_busy != 0);
        if bundles.is_empty() {
            break;
        }
        for bundle in &mut bundles {
            density.aim(&mut bundle.probe, bundle.course.at(bundle.reached.simd_into(simd)));
        }
        for bundle in &mut bundles {
            density.fetch(&mut bundle.probe);
        }
        for bundle in &mut bundles {
            bundle.step(simd, density, (tracking, span), &mut results);
        }
    }
    rays.clear();
    numbers.clear();
    seeds.clear();
    results
}

impl Bundle {
    /// Deals with the particle that a ray has come to, if any, and flies on. `span` is the range of
    /// one threshold.
    #[inline(always)]
    fn step<S: Simd>(
        &mut self,
        simd: S,
        density: &Density,
        (tracking, span): (Tracking, f32),
        results: &mut [f32],
    ) {
        let load = |lanes: [f32; LANES]| Floats::simd_from(simd, lanes);
        let (zero, reached) = (load([0.0; LANES]), load(self.reached));
        let real_share = density.extinctions(simd, &self.probe) * load(self.free_path);
        let through = load(self.through) * (-real_share + 1.0).max(0.0);
        self.through = *through;
        let mut stops = through.simd_le(self.threshold);
        if matches!(tracking, Tracking::Collisions(2..)) {
            for lane in lanes::bits((stops.to_bitmask() & self.is_busy) as u32) {
                let (lane, threshold) = (lane % LANES, &mut self.threshold[lane % LANES]);
                while through[lane] <= *threshold {
                    results[self.results[lane]] = self.course.start[lane] + reached[lane];
                    (*threshold, self.results[lane]) = (*threshold - span, self.results[lane] + 1);
                }
            }
            stops = load(self.threshold).simd_lt(0.0);
        }

        let depth = -lanes::logarithm(-uniform_lanes(simd, &mut self.random) + 1.0);
        let (majorant, exit) = density.majorants(simd, &self.probe, self.course.inverse.load(simd));
        let collides = depth.simd_lt(exit * majorant);
        let free_path = collides.select(majorant.recip(), zero);
        // The second term only tells on a ray so long that a step is lost to rounding.
        let moved = reached + collides.select(depth * free_path, exit).max(reached * f32::EPSILON);
        let goes_on =
            Mask::from_bitmask(simd, self.is_busy) & !stops & moved.simd_lt(self.course.length);
        self.reached = *goes_on.select(moved, zero);
        self.free_path = *goes_on.select(free_path, zero);

        let ended = self.is_busy & !goes_on.to_bitmask();
        let (result, has_result) = match tracking {
            Tracking::Collisions(1) => {
                (reached + load(self.course.start), ended & stops.to_bitmask())
            }
            Tracking::Collisions(_) => (zero, 0),
            // A ray that is left with less than the span got there with odds of what is left over it.
            Tracking::Transmittance => (stops.select(zero, through.max(span)), ended),
        };
        for lane in lanes::bits(has_result as u32) {
            results[self.results[lane % LANES]] = result[lane % LANES];
        }
        self.is_busy = goes_on.to_bitmask();
    }
}

//! The glow's part in the steps of sixteen rays. `glow/seen.rs` is the plain twin.

use fearless_simd::prelude::*;
use glam::Vec3A;

use crate::render::glow::{COLOR_STEPS, Glow, Ranged};
use crate::render::lanes::{Floats, Ints, LANES, Mask, Packet};
use crate::render::volume::{Course, Density, Probe};

/// Farther than any ray goes, in metres.
const FAR: f32 = 1e30;

#[derive(Clone, Copy, Default)]
pub(super) struct GlowWalker {
    /// Through the brightness, and through the tone.
    courses: [Course; 2],
    probes: [Probe; 2],
    in_smoke: Within,
    in_glow: Within,
    pub sums: [Vec3A; LANES],
}

/// The distances between which each ray is within a table.
#[derive(Clone, Copy, Default)]
struct Within {
    from: [f32; LANES],
    to: [f32; LANES],
}

impl Within {
    #[inline(always)]
    fn holds<S: Simd>(&self, here: Floats<S>) -> Mask<S> {
        here.simd_ge(self.from) & here.simd_lt(self.to)
    }

    /// The metres for which nothing is met, given those that hold within the table.
    #[inline(always)]
    fn clearance<S: Simd>(&self, here: Floats<S>, inside: Floats<S>) -> Floats<S> {
        let (from, far) =
            (Floats::simd_from(here.token(), self.from), Floats::splat(here.token(), FAR));
        here.simd_lt(from).select(from - here, here.simd_lt(self.to).select(inside, far))
    }
}

/// Where a course begins and ends. One that misses begins far away, and ends at once.
#[inline(always)]
fn ends<S: Simd>(simd: S, course: &Course) -> [Floats<S>; 2] {
    let (start, length) =
        (Floats::simd_from(simd, course.start), Floats::simd_from(simd, course.length));
    let (hits, zero) = (length.simd_gt(0.0), Floats::splat(simd, 0.0));
    [hits.select(start, zero + FAR), hits.select(start + length, zero)]
}

impl GlowWalker {
    /// Stretches the course through the smoke to take in the glow. If the smoke is only in the
    /// way, the course ends with the glow.
    #[inline(always)]
    pub fn start<S: Simd>(
        &mut self,
        simd: S,
        (glow, density): (&Glow, &Density),
        packet: &Packet,
        (course, is_only_in_the_way): (&mut Course, bool),
    ) {
        let zero = Floats::splat(simd, 0.0);
        let own = glow.brightness.values.course(packet, [zero, packet.length.simd_into(simd)]);
        let ([from, to], [smoke_from, smoke_to]) = (ends(simd, &own), ends(simd, course));
        let end = if is_only_in_the_way { to } else { to.max(smoke_to) };
        let start = from.min(smoke_from).min(end);
        *course = density.course_over(packet, start, end - start);
        self.courses[0] = glow.brightness.values.course_over(packet, start, end - start);
        if let Some(tone) = &glow.tone {
            self.courses[1] = tone.values.course_over(packet, start, end - start);
        }
        self.in_glow = Within { from: *(from - start), to: *(to - start) };
        self.in_smoke = Within { from: *(smoke_from - start), to: *(smoke_to - start) };
        self.sums = [Vec3A::ZERO; LANES];
    }

    #[inline(always)]
    pub fn aim<S: Simd>(&mut self, glow: &Glow, here: Floats<S>) {
        glow.brightness.values.aim(&mut self.probes[0], self.courses[0].at(here));
    }

    #[inline(always)]
    pub fn fetch(&mut self, glow: &Glow) {
        glow.brightness.values.fetch(&mut self.probes[0]);
    }

    /// The rays that are within the smoke's table, and those in a brick that glows.
    #[inline(always)]
    pub fn places<S: Simd>(&self, glow: &Glow, here: Floats<S>) -> [Mask<S>; 2] {
        let peak = Floats::simd_from(here.token(), self.probes[0].lookup.peak);
        let glows = share_of(&glow.brightness, peak).simd_gt(0.0);
        [self.in_smoke.holds(here), self.in_glow.holds(here) & glows]
    }

    /// For rays in neither: the metres to smoke or glow, given the exits from the smoke's bricks.
    #[inline(always)]
    pub fn clearance<S: Simd>(&self, glow: &Glow, here: Floats<S>, exits: Floats<S>) -> Floats<S> {
        let (simd, tree) = (here.token(), &glow.brightness.values.tree);
        let own =
            tree.exits(&self.probes[0].lookup.places(simd), self.courses[0].inverse.load(simd));
        let clearance = self.in_smoke.clearance(here, exits).min(self.in_glow.clearance(here, own));
        clearance.min(self.courses[0].length)
    }

    /// Adds the emission here, times the metres of it that are seen.
    #[inline(always)]
    pub fn add<S: Simd>(&mut self, glow: &Glow, here: Floats<S>, metres: Floats<S>) {
        let simd = here.token();
        let share =
            share_of(&glow.brightness, glow.brightness.values.extinctions(simd, &self.probes[0]));
        let gain = share * share * metres;
        if !gain.simd_gt(0.0).any_true() {
            return;
        }
        let mut place = share;
        if let Some(tone) = &glow.tone {
            tone.values.aim(&mut self.probes[1], self.courses[1].at(here));
            tone.values.fetch(&mut self.probes[1]);
            place = share_of(tone, tone.values.extinctions(simd, &self.probes[1]));
        }
        let steps: Ints<S> = place.mul_add(COLOR_STEPS as f32, 0.5).to_int();
        for ((sum, step), gain) in self.sums.iter_mut().zip(*steps).zip(*gain) {
            *sum += glow.colors[step as usize & COLOR_STEPS] * gain;
        }
    }
}

#[inline(always)]
fn share_of<S: Simd>(ranged: &Ranged, values: Floats<S>) -> Floats<S> {
    values.mul_add(ranged.slope, ranged.offset).max(0.0).min(1.0)
}
